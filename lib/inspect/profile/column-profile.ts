import { type ColumnType, typeName, type Value } from '../../model/column-type.ts';
import { matchPart } from '../../model/match.ts';
import type { Cell } from '../../sources/records.ts';
import { showCell } from '../../sources/show-cell.ts';
import { bareValue } from './digit-habits.ts';
import { type Bin, DateHistogram, NumberHistogram } from './histogram.ts';
import { KnownCells } from './known-cells.ts';
import type { Example } from './survey.ts';
import { type Frequent, shortened, Tally } from './tally.ts';

const LISTED = 8;
const EXAMPLES = 5;
const MOST_REASONS = 20;
const LONGEST_PATTERN = 30;

export interface Failure {
  readonly reason: string;
  readonly count: number;
  readonly examples: readonly Example[];
}

export interface ColumnProfile {
  readonly name: string;
  readonly type: string;
  readonly values: number;
  readonly nulls: number;
  readonly nullRatio: number;
  /** Text that is empty or all spaces. It loads as NULL. */
  readonly blanks: number;
  readonly blankRatio: number;
  readonly distinct: number;
  readonly distinctEstimated: boolean;
  readonly min: Value;
  readonly max: Value;
  /** Of the values as they were delivered, without surrounding spaces. */
  readonly lengths: { readonly min: number; readonly max: number; readonly mean: number } | null;
  readonly common: readonly Frequent[];
  /** The counts are then lower bounds. */
  readonly commonEstimated: boolean;
  readonly patterns: readonly Frequent[];
  readonly patternsEstimated: boolean;
  readonly histogram: { readonly of: 'values' | 'lengths'; readonly bins: readonly Bin[] } | null;
  readonly failed: number;
  readonly failures: readonly Failure[];
}

/** Failures by their reason, with the first few of each. */
export class Failures {
  count = 0;
  readonly #byReason = new Map<string, { reason: string; count: number; examples: Example[] }>();

  add(given: string, place: string, value: string | null): void {
    const reason = this.#byReason.has(given) || this.#byReason.size < MOST_REASONS ? given : 'fails for another reason';
    const failure = this.#byReason.get(reason) ?? { reason, count: 0, examples: [] };
    this.#byReason.set(reason, failure);
    this.count++;
    if (failure.count++ < EXAMPLES) failure.examples.push({ place, value: shortened(value ?? '') });
  }

  list(): Failure[] {
    return [...this.#byReason.values()].sort((a, b) => b.count - a.count);
  }
}

const symbolOf = (character: string): string =>
  /\p{Lu}/u.test(character) ? 'A' : /\p{L}/u.test(character) ? 'a' : /\d/.test(character) ? '9' : character;

const ASCII_SYMBOLS = Array.from({ length: 128 }, (_, code) => symbolOf(String.fromCharCode(code))).join('');

/** `AB-12x` is `AA-99a`. Most cells have the pattern that is `likely`, and then no new text is made. */
function patternOf(text: string, likely: string): string {
  let at = 0;
  while (
    at < likely.length &&
    text.charCodeAt(at) < 128 &&
    ASCII_SYMBOLS.charCodeAt(text.charCodeAt(at)) === likely.charCodeAt(at)
  )
    at++;
  if (at === text.length && at === likely.length) return likely;
  let pattern = '';
  for (const character of text) {
    if (pattern.length >= LONGEST_PATTERN) return `${pattern}…`;
    pattern += ASCII_SYMBOLS[character.charCodeAt(0)] ?? symbolOf(character);
  }
  return pattern;
}

/** Numbers that a double can't tell apart are told by their digits. */
function isSmaller(a: NonNullable<Value>, b: NonNullable<Value>): boolean {
  if (a === b) return false;
  const [first, second] = [a, b].map((digits) => {
    const [whole, fraction = ''] = String(digits).split('.');
    return BigInt(whole + fraction.padEnd(40, '0'));
  });
  return first! < second!;
}

/** A cell that is counted once so far, and how many `times` it has come since. */
interface Repeat {
  readonly text: string;
  readonly value: NonNullable<Value> | undefined;
  times: number;
}

export class ColumnProfiler {
  readonly failures = new Failures();
  readonly #name: string;
  readonly #type: ColumnType;
  readonly #isNumber: boolean;
  readonly #tally: Tally;
  readonly #patterns: Tally;
  /** By the length of the text. */
  readonly #latestPatterns = Array<string>(LONGEST_PATTERN + 1).fill('');
  readonly #histogram: NumberHistogram | DateHistogram;
  readonly #lengths = { min: Infinity, max: 0, sum: 0, count: 0 };
  readonly #known: KnownCells<Repeat>;
  #repeats: Repeat[] = [];
  #values = 0;
  #nulls = 0;
  #blanks = 0;
  #min: Value = null;
  #max: Value = null;
  /** The same two as numbers, which rule out most values at little cost. */
  #least = Infinity;
  #most = -Infinity;

  constructor(name: string, type: ColumnType, room: number, roomForCells: number) {
    this.#known = new KnownCells(roomForCells);
    this.#name = name;
    this.#type = type;
    this.#isNumber = ['int', 'bigint', 'decimal', 'float'].includes(type.kind);
    this.#tally = new Tally(room);
    this.#patterns = new Tally(Math.min(room, 2000));
    this.#histogram = type.kind.startsWith('date')
      ? new DateHistogram()
      : new NumberHistogram(type.kind !== 'decimal' && type.kind !== 'float');
  }

  /** `value` is undefined for a cell that failed to convert. */
  add(cell: Cell | undefined, value: Value | undefined): void {
    if (value === null) {
      if (typeof cell === 'string') this.#blanks++;
      else this.#nulls++;
      return;
    }
    const known = this.#known.get(cell);
    if (known && known.value === value) {
      known.times++;
      return;
    }
    // A tally that is full forgets its rarer values, so from then on each cell is counted as it comes.
    if (this.#known.isOpen && (this.#tally.isFull || this.#patterns.isFull)) this.#known.close();
    if (!this.#known.isOpen && this.#repeats.length > 0) this.#countRepeats();
    const text = (showCell(cell) ?? String(value ?? '')).trim();
    this.#count(text, value, 1);
    if (!this.#known.isOpen || known) return;
    // A slice of a file's chunk would keep the whole of it alive.
    const repeat = { text: structuredClone(text), value: structuredClone(value), times: 0 };
    if (this.#known.set(cell, repeat)) this.#repeats.push(repeat);
  }

  #countRepeats(): void {
    for (const { text, value, times } of this.#repeats) if (times > 0) this.#count(text, value, times);
    this.#repeats = [];
    this.#known.close();
  }

  #count(text: string, value: Repeat['value'], times: number): void {
    if (text !== '') {
      const length = Math.min(text.length, LONGEST_PATTERN);
      this.#patterns.add((this.#latestPatterns[length] = patternOf(text, this.#latestPatterns[length]!)), times);
      const lengths = this.#lengths;
      lengths.min = Math.min(lengths.min, text.length);
      lengths.max = Math.max(lengths.max, text.length);
      lengths.sum += text.length * times;
      lengths.count += times;
    }
    if (value === undefined) return;

    this.#values += times;
    const spelt = matchPart(value, true);
    this.#tally.add(spelt, times);
    const figure = this.#isNumber ? bareValue(spelt) || Number(value) : spelt.length;
    if (this.#histogram instanceof DateHistogram) this.#histogram.add(spelt, times);
    else this.#histogram.add(figure, times);
    if (this.#isNumber) return this.#widenRange(value, figure);
    if (this.#min === null || value < this.#min) this.#min = value;
    if (this.#max === null || value > this.#max) this.#max = value;
  }

  #widenRange(value: NonNullable<Value>, figure: number): void {
    if (figure < this.#least || (figure === this.#least && isSmaller(value, this.#min!))) this.#min = value;
    if (figure > this.#most || (figure === this.#most && isSmaller(this.#max!, value))) this.#max = value;
    this.#least = Math.min(this.#least, figure);
    this.#most = Math.max(this.#most, figure);
  }

  /** A key's distinct count is known exactly, however large. */
  result(isKey: boolean): ColumnProfile {
    this.#countRepeats();
    const rows = Math.max(1, this.#values + this.#nulls + this.#blanks + this.failures.count);
    const { min, max, sum, count } = this.#lengths;
    const { estimated, distinct } = this.#tally;
    const shown = (value: Value): Value => (typeof value === 'string' ? shortened(value) : value);
    const bins = this.#type.kind === 'boolean' ? [] : this.#histogram.bins();
    const usesKey = isKey && estimated && this.#values === rows;
    return {
      name: this.#name,
      type: typeName(this.#type),
      values: this.#values,
      nulls: this.#nulls,
      nullRatio: this.#nulls / rows,
      blanks: this.#blanks,
      blankRatio: this.#blanks / rows,
      distinct: usesKey ? this.#values : Math.min(distinct, this.#values),
      distinctEstimated: estimated && !usesKey,
      min: shown(this.#min),
      max: shown(this.#max),
      lengths: count > 0 ? { min, max, mean: Math.round((10 * sum) / count) / 10 } : null,
      common: this.#tally.top(LISTED),
      commonEstimated: estimated && !usesKey,
      patterns: this.#patterns.top(LISTED),
      patternsEstimated: this.#patterns.estimated,
      histogram: bins.length > 0 ? { of: this.#type.kind === 'text' ? 'lengths' : 'values', bins } : null,
      failed: this.failures.count,
      failures: this.failures.list(),
    };
  }
}
