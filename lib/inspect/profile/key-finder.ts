// Which columns identify a row. Every row is checked, by hashes that are kept on disk.
import type { Value } from '../../model/column-type.ts';
import { matchPart } from '../../model/match.ts';
import type { Column } from '../../model/model.ts';
import { hashPair, hashText } from './hash.ts';
import { Numbering } from './numbering.ts';
import { ScratchFile } from './scratch-file.ts';

const BLOCK_ROWS = 2048;
const FIRST_BLOCKS = 4;
const MOST_COLUMNS = 40;
/** How many columns are tried in keys of one, two and three parts. */
const BREADTH = [MOST_COLUMNS, 12, 8];
const MOST_KEYS = 5;
const EMPTY = 0;

type KeyColumn = Pick<Column, 'type' | 'caseSensitive'>;

interface Block {
  readonly start: number;
  readonly rows: number;
  readonly input: number;
}

/** How the values of some columns are spread over the rows. Being empty counts as a value. */
export interface Spread {
  readonly distinct: number;
  /** The chance that two rows have the same value. */
  readonly agreement: number;
}

const canIdentify = ({ type }: KeyColumn): boolean =>
  type.kind === 'decimal' ? type.scale === 0 : type.kind !== 'float' && type.kind !== 'boolean';

function* combinations(items: readonly number[], size: number): Generator<number[]> {
  if (size === 0) return yield [];
  for (const [i, item] of items.entries()) {
    for (const rest of combinations(items.slice(i + 1), size - 1)) yield [item, ...rest];
  }
}

export class KeyFinder {
  rows = 0;
  /** The indexes of the columns that are followed. */
  readonly followed: readonly number[];
  /** By followed column, whether its values are matched as they are. */
  readonly #exact: readonly boolean[];
  readonly #rowsInMemory: number;
  readonly #gaps = new Set<number>();
  readonly #file = new ScratchFile();
  readonly #blocks: Block[] = [];
  readonly #pending: Float64Array[];
  readonly #previous: Value[] = [];
  #pendingRows = 0;
  #input = 0;

  constructor(columns: readonly KeyColumn[], rowsInMemory = 2_000_000) {
    this.#rowsInMemory = rowsInMemory;
    this.followed = [...columns.keys()].filter((i) => canIdentify(columns[i]!)).slice(0, MOST_COLUMNS);
    this.#exact = this.followed.map((i) => columns[i]!.caseSensitive || columns[i]!.type.kind !== 'text');
    this.#pending = this.followed.map(() => new Float64Array(BLOCK_ROWS));
  }

  add(values: readonly Value[]): void {
    for (let slot = 0; slot < this.followed.length; slot++) {
      const column = this.followed[slot]!;
      const value = values[column] ?? null;
      if (value === null) this.#gaps.add(column);
      const hashes = this.#pending[slot]!;
      // Neighbouring rows often agree, and comparing is far cheaper than folding and hashing.
      if (this.#pendingRows > 0 && value === this.#previous[slot])
        hashes[this.#pendingRows] = hashes[this.#pendingRows - 1]!;
      else hashes[this.#pendingRows] = value === null ? EMPTY : hashText(matchPart(value, this.#exact[slot]!));
      this.#previous[slot] = value;
    }
    this.rows++;
    if (++this.#pendingRows === BLOCK_ROWS) this.#flush();
  }

  /** Must follow each input's last row. */
  endInput(): void {
    this.#flush();
    this.#input++;
  }

  /** Whether the column is followed, and has a value in every row. */
  isFull(column: number): boolean {
    return this.followed.includes(column) && !this.#gaps.has(column);
  }

  /** Two keys with one hash would hide a key, never invent one. With `eachInput`, inputs may share a key. */
  isUnique(key: readonly number[], eachInput = false): boolean {
    if (key.length === 0 || !key.every((column) => this.isFull(column))) return false;
    // Most keys fail within the first few rows, for which a small table is far quicker to set up and to search.
    for (let blocks = FIRST_BLOCKS; blocks < this.#blocks.length / 4; blocks *= 8) {
      if (!this.#isUniqueIn(this.#blocks.slice(0, blocks), key, eachInput)) return false;
    }
    return this.#isUniqueIn(this.#blocks, key, eachInput);
  }

  #isUniqueIn(blocks: readonly Block[], key: readonly number[], eachInput: boolean): boolean {
    const rows = blocks.reduce((sum, block) => sum + block.rows, 0);
    const passes = Math.ceil(rows / this.#rowsInMemory);
    const size = 2 ** Math.ceil(Math.log2((1.5 * rows) / passes + 64));
    for (let pass = 0; pass < passes; pass++) {
      const table = new Float64Array(size);
      for (const block of blocks) {
        const parts = key.map((column) => this.#hashes(block, column));
        for (let row = 0; row < block.rows; row++) {
          let hash = eachInput ? block.input : 0;
          for (const part of parts) hash = hashPair(hash, part[row]!);
          if (passes > 1 && Math.floor(hash / size) % passes !== pass) continue;
          let at = hash & (size - 1);
          for (; table[at] !== EMPTY; at = (at + 1) & (size - 1)) if (table[at] === hash) return false;
          table[at] = hash;
        }
      }
    }
    return true;
  }

  /** Keys with no part to spare, the shortest and leftmost first. */
  find(among: readonly number[] = this.followed, most = MOST_KEYS): number[][] {
    const keys: number[][] = [];
    for (const [extra, breadth] of this.rows > 0 ? BREADTH.entries() : []) {
      const open = among.filter((column) => this.isFull(column) && !keys.some((key) => key.join() === `${column}`));
      for (const key of combinations(open.slice(0, breadth), extra + 1)) {
        if (keys.some((known) => known.every((column) => key.includes(column))) || !this.isUnique(key)) continue;
        if (keys.push(key) === most) return keys;
      }
    }
    return keys;
  }

  /** Of one column, or of a pair. Null if there are more than `most` values. */
  spread([column, other]: readonly [number, number?], most: number): Spread | null {
    const values = new Numbering();
    const counts: number[] = [];
    for (const block of this.#blocks) {
      const hashes = this.#hashes(block, column);
      const others = other === undefined ? null : this.#hashes(block, other);
      for (let row = 0; row < block.rows; row++) {
        const number = values.numberOf(others ? hashPair(hashes[row]!, others[row]!) : hashes[row]!) | 0;
        if (number === counts.length) counts.push(1);
        else counts[number]!++;
      }
      if (values.size > most) return null;
    }
    return { distinct: values.size, agreement: counts.reduce((sum, count) => sum + (count / this.rows) ** 2, 0) };
  }

  /** Those of the `others` in which all rows with one value of `column` agree. Its values must fit in memory. */
  determinedBy(column: number, others: readonly number[]): number[] {
    const members = new Numbering();
    const numbers = new Int32Array(BLOCK_ROWS);
    const agrees = (hashes: Float64Array, firsts: number[]): boolean => {
      for (let row = 0; row < hashes.length; row++) {
        if (numbers[row] === firsts.length) firsts.push(hashes[row]!);
        else if (firsts[numbers[row]!] !== hashes[row]) return false;
      }
      return true;
    };
    let open = others.map((other) => ({ other, firsts: [] as number[] }));
    for (const block of this.#blocks) {
      if (open.length === 0) break;
      const hashes = this.#hashes(block, column);
      for (let row = 0; row < block.rows; row++) numbers[row] = members.numberOf(hashes[row]!);
      open = open.filter(({ other, firsts }) => agrees(this.#hashes(block, other), firsts));
    }
    return open.map(({ other }) => other);
  }

  /** The hashes of a followed column's values, as they are matched. */
  *hashesOf(column: number): Generator<number> {
    for (const block of this.#blocks) for (const hash of this.#hashes(block, column)) if (hash !== EMPTY) yield hash;
  }

  close(): void {
    this.#file.close();
  }

  #hashes({ start, rows }: Block, column: number): Float64Array {
    return new Float64Array(this.#file.read(start + this.followed.indexOf(column) * rows * 8, rows * 8).buffer);
  }

  #flush(): void {
    const rows = this.#pendingRows;
    if (rows === 0) return;
    this.#blocks.push({ start: this.#file.size, rows, input: this.#input });
    for (const hashes of this.#pending) this.#file.append(new Uint8Array(hashes.buffer, 0, rows * 8));
    this.#pendingRows = 0;
  }
}
