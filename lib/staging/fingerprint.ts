// Tells whether two inputs have the same rows, however they were saved and in whatever order.
// Warehouses store fingerprints, so the arithmetic must never change.
import type { Print } from '../ledger/part.ts';
import type { Value } from '../model/column-type.ts';
import { scramble } from '../model/hash.ts';
import { matchPart } from '../model/match.ts';
import type { Column } from '../model/model.ts';
import type { LayoutColumn } from '../schema/layout.ts';

const seedOf = (name: string): number => Buffer.from(name).reduce((hash, byte) => scramble(hash + byte), 1);

export class Fingerprint {
  /** If set, it gets each row's hash, which `joinPrints` needs of a section. */
  hashes: number[] | null = null;
  readonly #columns: readonly Column[];
  readonly #names: readonly string[];
  readonly #seeds: Int32Array;
  readonly #isDatetime: readonly boolean[];
  readonly #columnSums: Int32Array;
  #high = 0;
  #low = 0;
  #sequence = 0;
  #rowHigh = 0;
  #rowLow = 0;
  #cleaned = false;

  constructor(columns: readonly Column[], stored: readonly LayoutColumn[] = []) {
    this.#columns = columns;
    this.#names = columns.map(({ name }) => stored.find((column) => column.name === name)?.printedAs ?? name);
    this.#seeds = Int32Array.from(this.#names, seedOf);
    this.#isDatetime = columns.map(({ type }) => type.kind === 'datetime');
    this.#columnSums = new Int32Array(columns.length);
  }

  /** Returns the row's hash. */
  add(values: readonly Value[]): number {
    this.#rowHigh = 1;
    this.#rowLow = 0;
    for (let column = 0; column < values.length; column++) {
      const value = values[column]!;
      if (value !== null) this.#addCell(column, typeof value === 'string' ? value : matchPart(value, true));
    }
    const high = scramble(this.#rowHigh ^ scramble(this.#rowLow));
    this.#high = (this.#high + high) | 0;
    this.#low = (this.#low + scramble(this.#rowLow + high)) | 0;
    this.#sequence = scramble(this.#sequence + high);
    this.hashes?.push(high);
    return high;
  }

  /** Counts a date that was erased for lying in the future, as a later reading of the same file will keep it. */
  addErased(column: string, value: string): void {
    this.#cleaned = true;
    this.#addCell(
      this.#columns.findIndex(({ name }) => name === column),
      value,
    );
  }

  #addCell(column: number, text: string): void {
    // A date keeps its print when its column is widened to a datetime.
    const length = this.#isDatetime[column] && text.endsWith('T00:00:00') ? 10 : text.length;
    let high = this.#seeds[column]!;
    let low = ~high;
    for (let i = 0; i < length; i++) {
      const unit = text.charCodeAt(i);
      high = Math.imul(high ^ unit, 0x01000193);
      low = Math.imul(low + unit, 0x5bd1e995);
      low ^= low >>> 15;
    }
    high = scramble(high);
    this.#columnSums[column] = this.#columnSums[column]! + high;
    this.#rowHigh = (this.#rowHigh + high) | 0;
    this.#rowLow = (this.#rowLow + scramble(low)) | 0;
  }

  get print(): Print {
    const delivered = this.#columns.flatMap(({ derive, translate, taken }, place): [string, number][] =>
      derive || translate || taken === 'table' ? [] : [[this.#names[place]!, this.#columnSums[place]!]],
    );
    return {
      rows: `${this.#high}:${this.#low}`,
      sequence: this.#sequence,
      cleaned: this.#cleaned,
      columns: Object.fromEntries(delivered),
    };
  }
}

/** True when the delivered columns that both prints have agree. */
export function sameColumns(one: Print, other: Print): boolean {
  let shared = 0;
  for (const name in one.columns) {
    if (!Object.hasOwn(other.columns, name)) continue;
    if (one.columns[name] !== other.columns[name]) return false;
    shared++;
  }
  return shared > 0;
}
