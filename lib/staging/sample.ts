// A few of an input's rows, chosen by their hashes, so that any two inputs choose the same ones of those that they share.

const SAMPLE_SIZE = 32;
const COUNTS = 256;

/** In ascending order. Each mark holds a row's hash and how often the row came, so rows that recur by chance seldom agree. */
export type Sample = readonly number[];

export class Sampler {
  #counts = new Map<number, number>();
  #most = Infinity;

  add(signedHash: number, times = 1): void {
    const hash = signedHash >>> 0;
    if (hash > this.#most) return;
    this.#counts.set(hash, (this.#counts.get(hash) ?? 0) + times);
    if (this.#counts.size < 2 * SAMPLE_SIZE) return;
    const least = this.#least();
    this.#counts = new Map(least);
    this.#most = least.at(-1)![0];
  }

  get sample(): Sample {
    return this.#least().map(([hash, count]) => hash * COUNTS + (count % COUNTS));
  }

  #least(): [hash: number, count: number][] {
    return [...this.#counts].sort(([one], [other]) => one - other).slice(0, SAMPLE_SIZE);
  }
}

/** The sample of two inputs' rows together. */
export function joinSamples(one: Sample, other: Sample): Sample {
  const sampler = new Sampler();
  for (const mark of [...one, ...other]) sampler.add(Math.floor(mark / COUNTS), mark % COUNTS);
  return sampler.sample;
}

/** In the range of hashes that both samples cover: how many rows they share, and how many the smaller input has. */
export function overlapOf(one: Sample, other: Sample): { shared: number; smaller: number } {
  const end = Math.min(...[one, other].map((sample) => sample[SAMPLE_SIZE - 1] ?? Infinity));
  const [ours, theirs] = [one.filter((mark) => mark <= end), other.filter((mark) => mark <= end)];
  return {
    shared: ours.filter((mark) => theirs.includes(mark)).length,
    smaller: Math.min(ours.length, theirs.length),
  };
}
