import { clipped } from '../../render/wording.ts';
import { HASH_RANGE, hashText } from './hash.ts';
import { Numbering } from './numbering.ts';

const LONGEST = 120;
const MOST_WAITING = 128;

export interface Frequent {
  readonly value: string;
  readonly count: number;
}

/** Whole characters, in a copy that keeps no chunk of a file alive. */
export const shortened = (text: string): string => Buffer.from(clipped(text, LONGEST)).toString();

/** Counts values exactly while they fit in `room`, and estimates from then on. */
export class Tally {
  readonly #room: number;
  // An open hash table, with a hash and a count in each slot. A Map would allocate for every cell of a file.
  #slots = new Float64Array(2 * 16);
  #values: (string | undefined)[] = Array.from({ length: 16 });
  #size = 0;
  /** Every hash below `#ceiling`: a fair sample of the distinct values. Null while the counts are complete. */
  #sample: Numbering | null = null;
  #ceiling = HASH_RANGE;
  // Values wait to be counted together, so that the processor can fetch their slots from memory side by side.
  readonly #waiting: string[] = [];
  readonly #hashes = new Float64Array(MOST_WAITING);
  readonly #times = new Float64Array(MOST_WAITING);
  readonly #fetched = new Float64Array(MOST_WAITING);
  #waiters = 0;

  constructor(room: number) {
    this.#room = room;
  }

  /** If so, `distinct` is an estimate and each count is a lower bound. */
  get estimated(): boolean {
    this.#settle();
    return this.#sample !== null;
  }

  /** Whether it may soon have to forget a value. */
  get isFull(): boolean {
    this.#settle();
    return this.#size === this.#room;
  }

  get distinct(): number {
    this.#settle();
    return this.#sample ? Math.round((this.#sample.size * HASH_RANGE) / this.#ceiling) : this.#size;
  }

  add(value: string, times = 1): void {
    const hash = hashText(value);
    if (this.#waiters > 0 && this.#hashes[this.#waiters - 1] === hash) {
      this.#times[this.#waiters - 1]! += times;
      return;
    }
    this.#waiting[this.#waiters] = value;
    this.#hashes[this.#waiters] = hash;
    this.#times[this.#waiters] = times;
    if (++this.#waiters === MOST_WAITING) this.#settle();
  }

  #settle(): void {
    const [hashes, mask] = [this.#hashes, this.#values.length - 1];
    for (let i = 0; i < this.#waiters; i++) this.#fetched[i] = this.#slots[2 * (hashes[i]! & mask)]!;
    for (let i = 0; i < this.#waiters; i++) this.#count(this.#waiting[i]!, hashes[i]!, this.#times[i]!);
    this.#waiters = 0;
  }

  #count(value: string, hash: number, times: number): void {
    let at = this.#find(hash);
    if (this.#slots[2 * at] === 0) {
      if (this.#size === this.#room) this.#forgetRarerHalf();
      else if (2 * this.#size >= this.#values.length) this.#rebuild(2 * this.#values.length, 0);
      at = this.#find(hash);
      this.#slots[2 * at] = hash;
      this.#size++;
      this.#addToSample(hash);
    }
    // Past the room most values come once and are forgotten, so their text is kept only when they come again.
    const before = this.#slots[2 * at + 1]!;
    this.#slots[2 * at + 1] = before + times;
    if (before <= 1 && (before + times > 1 || !this.#sample)) this.#values[at] ??= shortened(value);
  }

  top(limit: number): Frequent[] {
    const least = this.estimated ? 2 : 1;
    return this.#values
      .flatMap((value, at) =>
        this.#slots[2 * at + 1]! >= least ? [{ value: value!, count: this.#slots[2 * at + 1]! }] : [],
      )
      .sort((a, b) => b.count - a.count || (a.value < b.value ? -1 : 1))
      .slice(0, limit);
  }

  #find(hash: number): number {
    const mask = this.#values.length - 1;
    let at = hash & mask;
    while (this.#slots[2 * at] !== 0 && this.#slots[2 * at] !== hash) at = (at + 1) & mask;
    return at;
  }

  #addToSample(hash: number): void {
    if (!this.#sample || hash >= this.#ceiling) return;
    this.#sample.numberOf(hash);
    if (this.#sample.size <= this.#room) return;
    this.#ceiling /= 2;
    this.#resample(this.#sample.hashes());
  }

  #resample(hashes: Iterable<number>): void {
    this.#sample = new Numbering();
    for (const hash of hashes) if (hash < this.#ceiling) this.#sample.numberOf(hash);
  }

  #forgetRarerHalf(): void {
    if (!this.#sample) this.#resample(this.#slots.filter((hash, i) => i % 2 === 0 && hash !== 0));
    // Most counts are 1, and those need no sorting.
    const repeated: number[] = [];
    for (let i = 1; i < this.#slots.length; i += 2) if (this.#slots[i]! > 1) repeated.push(this.#slots[i]!);
    const middle = (this.#size >> 1) - (this.#size - repeated.length);
    this.#rebuild(this.#values.length, middle < 0 ? 1 : Float64Array.from(repeated).sort()[middle]!);
  }

  #rebuild(length: number, countsAbove: number): void {
    const [slots, values] = [this.#slots, this.#values];
    this.#slots = new Float64Array(2 * length);
    this.#values = Array<string | undefined>(length).fill(undefined);
    this.#size = 0;
    for (let from = 0; from < values.length; from++) {
      if (slots[2 * from + 1]! <= countsAbove) continue;
      const to = this.#find(slots[2 * from]!);
      this.#slots[2 * to] = slots[2 * from]!;
      this.#slots[2 * to + 1] = slots[2 * from + 1]!;
      this.#values[to] = values[from];
      this.#size++;
    }
  }
}
