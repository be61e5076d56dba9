// Exact counts in bins of a round width, without knowing the range beforehand.
export interface Bin {
  readonly from: string;
  /** The next bin's `from`. */
  readonly below: string;
  readonly count: number;
}

const MOST_BINS = 32;
const FINE_BINS = 2000;
const DAY_MS = 86_400_000;

function increase(counts: Map<number, number>, at: number, by: number): void {
  counts.set(at, (counts.get(at) ?? 0) + by);
}

function regroup(counts: ReadonlyMap<number, number>, factor: number): Map<number, number> {
  const wider = new Map<number, number>();
  for (const [at, count] of counts) increase(wider, Math.floor(at / factor), count);
  return wider;
}

function spanOf(counts: ReadonlyMap<number, number>): [number, number] {
  let [low, high] = [Infinity, -Infinity];
  for (const at of counts.keys()) [low, high] = [Math.min(low, at), Math.max(high, at)];
  return [low, high];
}

/** Groups by the first factor that leaves few enough bins. */
function binsOf(counts: ReadonlyMap<number, number>, factors: readonly number[], edge: (at: number) => string): Bin[] {
  const [low, high] = spanOf(counts);
  const factor = factors.find((each) => Math.floor(high / each) - Math.floor(low / each) < MOST_BINS);
  if (counts.size === 0 || !factor) return [];
  const [grouped, first] = [regroup(counts, factor), Math.floor(low / factor)];
  return Array.from({ length: Math.floor(high / factor) - first + 1 }, (_, i) => ({
    from: edge((first + i) * factor),
    below: edge((first + i + 1) * factor),
    count: grouped.get(first + i) ?? 0,
  }));
}

const ROUND_FACTORS = Array.from({ length: 16 }, (_, power) => [1, 2, 5].map((step) => step * 10 ** power)).flat();

export class NumberHistogram {
  #counts = new Map<number, number>();
  /** A fine bin is ten to this power wide. */
  #power = 0;
  #width = 1;
  #binsPerUnit = 1;

  constructor(whole: boolean) {
    if (!whole) this.#setPower(-6);
  }

  add(value: number, times = 1): void {
    while (Math.abs(value) / this.#width > 1e13 || this.#counts.size > FINE_BINS) {
      this.#counts = regroup(this.#counts, 10);
      this.#setPower(this.#power + 1);
    }
    const scaled = this.#power < 0 ? value * this.#binsPerUnit : value / this.#width;
    // 0.29 times 100 falls just short of 29.
    increase(this.#counts, Math.floor(scaled + Math.abs(scaled) * 4e-16), times);
  }

  #setPower(power: number): void {
    [this.#power, this.#width, this.#binsPerUnit] = [power, 10 ** power, 10 ** -power];
  }

  bins(): Bin[] {
    return binsOf(this.#counts, ROUND_FACTORS, (at) => String(Number(`${at}e${this.#power}`)));
  }
}

export class DateHistogram {
  readonly #months = new Map<number, number>();
  /** Stops growing once there are too many to draw. */
  readonly #days = new Map<number, number>();

  add(iso: string, times = 1): void {
    increase(this.#months, Number(iso.slice(0, 4)) * 12 + Number(iso.slice(5, 7)) - 1, times);
    if (this.#days.size <= MOST_BINS) increase(this.#days, Date.parse(iso.slice(0, 10)) / DAY_MS, times);
  }

  bins(): Bin[] {
    const days = binsOf(this.#days, [1], (day) => new Date(day * DAY_MS).toISOString().split('T')[0]!);
    const month = (at: number): string =>
      `${String(Math.floor(at / 12)).padStart(4, '0')}-${String((at % 12) + 1).padStart(2, '0')}`;
    return days.length > 0 ? days : binsOf(this.#months, [1, 3, ...ROUND_FACTORS.map((years) => years * 12)], month);
  }
}
