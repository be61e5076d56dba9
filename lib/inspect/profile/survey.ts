// What a column's cells could be, found by trying the row flow's own converters on them.
import { type Converter, createConverter } from '../../flow/convert.ts';
import { isDayCount } from '../../flow/convert-date.ts';
import type { Reading } from '../../flow/reading.ts';
import type { ColumnType, Value } from '../../model/column-type.ts';
import { cleanText } from '../../model/text.ts';
import { Unfit } from '../../model/unfit.ts';
import type { Cell, RecordBatch, Grid } from '../../sources/records.ts';
import { cellIn } from '../../sources/grid-cell.ts';
import { showCell } from '../../sources/show-cell.ts';
import { bareValue, DigitHabits } from './digit-habits.ts';
import { type Input, placeOf } from './inputs.ts';
import { KnownCells, roomAmong } from './known-cells.ts';

export type Kind = 'boolean' | 'number' | 'date';

/** Wide enough to change no number. */
const ANY_NUMBER: ColumnType = { kind: 'decimal', precision: 2000, scale: 1000 };
export const WIDEST: Readonly<Record<Kind, ColumnType>> = {
  boolean: { kind: 'boolean' },
  number: ANY_NUMBER,
  date: { kind: 'datetime' },
};

const KINDS = ['boolean', 'number', 'date'] as const;
const PLACEHOLDER = /^(n\/?a|n\.a\.|#n\/a|null|none|nan|tbd|tba)$/i;
/** Nothing but marks, as in `$ -`, or a date of nothing but zeros. */
const SAYS_NOTHING = /^(?:[\p{P}\p{Sc} −]+|0+(?:[-./]0+){2}[T0:. ]*)$/u;
const LONGEST_PLACEHOLDER = 26;
/** What follows a time's last digit in `22:30-05:00`. */
export const UTC_OFFSET = /(?<=:\d.*) ?(UTC|GMT)?[+-]\d\d(:?\d\d)?$/;
/** `007`, a telephone number, `R100` and `12E3` would convert, but to something that they are not. */
const CODE = /^(0\d|\+\d[\d ]{6,}$|\p{L}+\d+$|\d+\p{L}\d*$)/u;
const ONE_CODE = /^[^ \d]*\d[^ ]*$/;
const FIGURE = /^[^\p{L}\d]{0,4}\d[\d.,:' ]{0,30}\D{0,5}$/u;
const OTHER_LOCALES = 'en-GB en-US de-DE fr-FR es-ES it-IT pt-BR nl-NL sv-SE pl-PL ru-RU tr-TR'.split(' ');
/** A kind is given up once this many cells are not of it, and they outnumber those that are. */
const PATIENCE = 200;

export const isCode = (cell: Cell | undefined): boolean =>
  typeof cell === 'string'
    ? (cell[0] === '0' || Number.isNaN(bareValue(cell))) && CODE.test(cell.trim())
    : typeof cell === 'object' && cell?.kind === 'padded' && CODE.test(cell.shown);

function textOf(cell: Cell | undefined): string | null | Unfit {
  if (typeof cell === 'object' && cell?.kind === 'error') return null;
  const isClean = typeof cell === 'number' || (typeof cell === 'string' && bareValue(cell) >= 0);
  return isClean ? showCell(cell) : cleanText(showCell(cell) ?? '');
}

export interface Example {
  readonly place: string;
  readonly value: string;
}

export interface Evidence {
  fits: number;
  /** Cells that a locale, or another locale, would make fit. */
  doubts: number;
  misfits: number;
  doubt?: Example;
  misfit?: Example;
}

type Verdict = 'fits' | 'doubts' | 'misfits';
type Verdicts = Readonly<Record<Kind, Verdict>>;

const FITS_NOTHING: Verdicts = { boolean: 'misfits', number: 'misfits', date: 'misfits' };

const noEvidence = (): Evidence => ({ fits: 0, doubts: 0, misfits: 0 });

const isGivenUp = ({ fits, doubts, misfits }: Evidence): boolean => misfits >= PATIENCE && misfits > fits + doubts;

/** Says whether it counted the cell as one that fits. */
function weigh(evidence: Evidence, verdict: Verdict): boolean {
  if (verdict === 'misfits' || isGivenUp(evidence)) evidence.misfits++;
  else if (verdict === 'doubts') evidence.doubts++;
  else return ++evidence.fits > 0;
  return false;
}

export class ColumnSurvey {
  readonly evidence = { boolean: noEvidence(), number: noEvidence(), date: noEvidence() };
  /** Spellings of "no value", such as `n/a`. They are evidence of nothing. */
  readonly placeholders = new Set<string>();
  readonly currencies = new Set<string>();
  readonly digits = new DigitHabits();
  filled = 0;
  longest = 0;
  /** Some cell is not text to begin with, as a workbook's numbers and dates. */
  hasNative = false;
  hasCodes = false;
  /** Every cell is one word with a digit in it. */
  isCoded = true;
  /** Every cell is a figure, if only such as `7:30` or `12 kg`. */
  isFigures = true;
  leadingZeros = false;
  /** Some cell is a time of day or a duration. */
  hasClocks = false;
  wholeDigits = 0;
  scale = 0;
  /** Some number is written with a fraction, if only `.00`. */
  showsFraction = false;
  hasTime = false;
  hasOffset = false;
  /** Dates that are not also numbers. */
  plainDates = 0;
  /** Some cell says `true`, `false` or `yes` in full. */
  spellsTruth = false;
  readonly #truths = new Set<Value>();
  #known!: KnownCells<Verdicts>;
  /** No kind is left to try. */
  #isWords = false;
  #converters!: Record<Kind, Converter>;
  #reading!: Reading;
  #placeOf!: (row: number) => string;

  /** `F` alone may be a sex and `NO` a country, and 0 and 1 are numbers first. */
  get isYesOrNo(): boolean {
    const { boolean, number } = this.evidence;
    return this.spellsTruth || (this.#truths.size === 2 && number.fits < boolean.fits);
  }

  startInput(reading: Reading, placeOfRow: (row: number) => string, room = 0): void {
    const [boolean, number, date] = KINDS.map((kind) => createConverter(WIDEST[kind], reading));
    this.#converters = { boolean: boolean!, number: number!, date: date! };
    this.#known = new KnownCells(room);
    this.#reading = reading;
    this.#placeOf = placeOfRow;
  }

  add(cell: Cell | undefined, row: number): void {
    const isWord = this.#isWords && typeof cell === 'string' && this.#isMoreOfTheSame(cell);
    const verdicts = isWord ? FITS_NOTHING : (this.#known.get(cell) ?? this.#examine(cell, row));
    if (!verdicts) return;
    const { boolean, number, date } = this.evidence;
    if (++this.filled % PATIENCE === 0) this.#isWords = !this.isFigures && [boolean, number, date].every(isGivenUp);
    weigh(boolean, verdicts.boolean);
    const isNumber = weigh(number, verdicts.number);
    if (weigh(date, verdicts.date) && !isNumber) this.plainDates++;
  }

  /** Learns all that a cell shows by coming at all, however often. It gives nothing for one with no value. */
  #examine(cell: Cell | undefined, row: number): Verdicts | undefined {
    const text = textOf(cell);
    if (typeof text !== 'string') return undefined;
    this.longest = Math.max(this.longest, text.length);
    const startsWithFigure = text.charCodeAt(0) > 0x30 && text.charCodeAt(0) <= 0x39;
    if (typeof cell === 'string' && !startsWithFigure && this.#isPlaceholder(text, row))
      return void this.placeholders.add(text.toLowerCase());
    this.digits.add(text);
    this.isFigures &&= this.digits.isBare || FIGURE.test(text);
    this.isCoded &&= this.digits.isBare || ONE_CODE.test(text);
    this.hasNative ||= typeof cell !== 'string';
    this.leadingZeros ||= text[0] === '0' && /^0\d+$/.test(text);
    this.hasClocks ||= typeof cell === 'object' && cell?.kind === 'time';

    const { boolean, number, date } = this.evidence;
    const verdicts: Verdicts = {
      boolean: isGivenUp(boolean) ? 'misfits' : this.#tryBoolean(cell, text, row),
      number: isGivenUp(number) ? 'misfits' : this.#tryNumber(cell, text, row, startsWithFigure && this.digits.isBare),
      date: isGivenUp(date) ? 'misfits' : this.#tryDate(cell, text, row),
    };
    // What a fraction means, and whether it has a twin, depends on the cells before it.
    if (this.digits.isBare ? !this.digits.hasFraction : isGivenUp(number)) this.#known.set(cell, verdicts);
    return verdicts;
  }

  #tryBoolean(cell: Cell | undefined, text: string, row: number): Verdict {
    const value = this.#converters.boolean(cell, row);
    if (value === null || value instanceof Unfit) return this.#refuse('boolean', cell, text, row, value);
    this.#truths.add(value);
    this.spellsTruth ||= /^(true|false|yes)$/i.test(text);
    return 'fits';
  }

  #tryNumber(cell: Cell | undefined, text: string, row: number, isPlain: boolean): Verdict {
    const value = isPlain || this.#mayBeNumber(cell) ? this.#converters.number(cell, row) : null;
    if (value === null || value instanceof Unfit) return this.#refuse('number', cell, text, row, value);
    this.#measure(value as string, text);
    return 'fits';
  }

  #tryDate(cell: Cell | undefined, text: string, row: number): Verdict {
    // Most amounts could be days, and working out which would take longer than all the rest.
    if (typeof cell === 'number' && isDayCount(cell) && (this.hasTime || Number.isInteger(cell))) return 'fits';
    const value = this.#converters.date(cell, row);
    if (value === null || value instanceof Unfit) return this.#refuse('date', cell, text, row, value);
    this.hasTime ||= !(value as string).endsWith('T00:00:00');
    this.hasOffset ||= text.length > 16 && UTC_OFFSET.test(text);
    return 'fits';
  }

  #refuse(kind: Kind, cell: Cell | undefined, text: string, row: number, unfit: Unfit | null): Verdict {
    const isDoubt = unfit !== null && this.#fitsElsewhere(kind, cell, unfit);
    this.evidence[kind][isDoubt ? 'doubt' : 'misfit'] ??= { place: this.#placeOf(row), value: text.slice(0, 60) };
    return isDoubt ? 'doubts' : 'misfits';
  }

  /** Whether a text can't change what is known of a column of words. Most cells of most files can't. */
  #isMoreOfTheSame(text: string): boolean {
    const first = text.charCodeAt(0) | 0x20;
    // A placeholder is short, or starts with no letter.
    const isWord = first >= 0x61 && first <= 0x7a && text.length > 4 && text.charCodeAt(text.length - 1) > 0x20;
    return isWord && text.length <= this.longest && (!this.isCoded || ONE_CODE.test(text));
  }

  #isPlaceholder(text: string, row: number): boolean {
    if (text.length <= 4 && PLACEHOLDER.test(text)) return true;
    if (text.length > LONGEST_PLACEHOLDER || !SAYS_NOTHING.test(text)) return false;
    // An accountant's `$ -` is a zero.
    return this.#converters.number(text, row) instanceof Unfit;
  }

  #mayBeNumber(cell: Cell | undefined): boolean {
    if (typeof cell === 'boolean' || (typeof cell === 'object' && cell?.kind === 'time')) return false;
    if (!isCode(cell)) return true;
    this.hasCodes = true;
    return false;
  }

  #fitsElsewhere(kind: Kind, cell: Cell | undefined, { reason }: Unfit): boolean {
    if (kind === 'boolean' || !reason.includes('locale')) return false;
    // Any word between two numbers might be a month somewhere.
    if (!reason.includes('month')) return true;
    const fits = (locale: string): boolean =>
      !(createConverter(WIDEST[kind], { ...this.#reading, locale })(cell) instanceof Unfit);
    return OTHER_LOCALES.some(fits);
  }

  #measure(digits: string, text: string): void {
    const point = digits.indexOf('.');
    this.wholeDigits = Math.max(this.wholeDigits, (point < 0 ? digits.length : point) - Number(digits[0] === '-'));
    if (point >= 0) this.scale = Math.max(this.scale, digits.length - point - 1);
    if (text === digits) return;
    // Only a locale can have taken the point of `1.000` for a mark of thousands.
    this.showsFraction ||= /[.,](\d\d?|\d{4,})\D*$|%/.test(text) || (!this.#reading.locale && /\.\d{3}\D*$/.test(text));
    const currency = /\p{Sc}|[A-Z]{3}/u.exec(text)?.[0];
    if (currency) this.currencies.add(currency);
  }
}

export const readingOf = ({ delimiter, date1904 }: Grid, locale: string | null, timeZone = 'UTC'): Reading => ({
  locale,
  timeZone,
  delimiter,
  date1904,
});

/** Adds one input to a survey for each of its grid's positions, and passes each batch on once it is added. */
export async function* surveying(
  batches: AsyncIterable<RecordBatch>,
  locale: string | null,
  label: string,
  columns: ColumnSurvey[],
): AsyncGenerator<RecordBatch> {
  let current: Grid | undefined;
  for await (const batch of batches) {
    const { grid, records } = batch;
    for (const [i, position] of grid.positions.entries()) {
      const column = (columns[i] ??= new ColumnSurvey());
      if (position === null) continue;
      if (grid !== current) {
        const placeOfRow = (row: number): string => `${label} ${placeOf(grid, position, row)}`.trim();
        column.startInput(readingOf(grid, locale), placeOfRow, roomAmong(grid.positions.length));
      }
      addColumn(column, grid, i, records);
    }
    current = grid;
    yield batch;
  }
}

function addColumn(column: ColumnSurvey, grid: Grid, index: number, records: RecordBatch['records']): void {
  for (const record of records) if (record.fault === undefined) column.add(cellIn(grid, index, record), record.row);
}

export async function survey(
  batches: AsyncIterable<RecordBatch>,
  locale: string | null,
  label = '',
  columns: ColumnSurvey[] = [],
): Promise<ColumnSurvey[]> {
  for await (const _ of surveying(batches, locale, label, columns));
  return columns;
}

/** An input's grid, and a survey of its first batch, from which to guess what a survey of it all will find. */
export async function glance(input: Input, locale: string | null): Promise<{ grid: Grid; seen: ColumnSurvey[] }> {
  const seen: ColumnSurvey[] = [];
  for await (const { grid } of surveying(input.read(), locale, input.label, seen)) return { grid, seen };
  throw new Error('An input gave no batch.');
}
