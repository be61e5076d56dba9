// What a table's ordinary rows look like, learnt from the feed's types and the first rows under the header.
import { InputError } from '../../../errors.ts';
import type { Area } from '../../../model/area.ts';
import { isNumeric } from '../../../model/column-type.ts';
import type { Column } from '../../../model/model.ts';
import { recodes } from '../../../model/recodes.ts';
import type { Cell } from '../../records.ts';
import { filledColumns, isBlank, type RawRow, type Sheet } from '../book.ts';
import { amountOf, stepOf } from './amounts.ts';
import { reachOf } from './formula-reach.ts';
import { usualColumns } from './guess-header.ts';
import { placeOf } from './header-problems.ts';
import { totalLabel } from './labels.ts';

/** What a feed says about a table's cells. */
export interface FeedHints {
  /** The feed's column for each cell that it reads. */
  readonly columns: ReadonlyMap<number, Column>;
  /** The names of columns whose numbers identify something, and so are no amounts. */
  readonly identifiers: ReadonlySet<string>;
  readonly decimalComma: boolean;
}

export const SETTLE =
  "If it is no data, pass over it with the feed's `skip`. If every row is data, set `totals: 'none'`.";

export const isDate = (cell: Cell | undefined): boolean =>
  typeof cell === 'string'
    ? /^\s*\d{1,4}[-./](\d\d?|\p{L}{3})[-./]\d{1,4}(?!\d)/u.test(cell)
    : typeof cell === 'object' && cell?.kind === 'date';
const isNumber = (cell: Cell | undefined): boolean => !Number.isNaN(amountOf(cell));
export const isValue = (cell: Cell | undefined): boolean => isNumber(cell) || isDate(cell);

export class TableShape {
  /** From the row under the header, and from its first cell to its last. */
  readonly area: Area;
  readonly sheet: Sheet;
  readonly hasFeed: boolean;
  readonly decimalComma: boolean;
  /** Without a feed, every cell. */
  readonly loaded: ReadonlySet<number>;
  /** The first rows, without those that are plainly totals or lone cells. */
  readonly sample: readonly RawRow[];
  /** The columns that most rows fill, in order. */
  readonly usual: readonly number[];
  /** For each column that a total may add up, unlike keys and postcodes, the last place that it shows. */
  readonly steps = new Map<number, number>();
  /** The columns of numbers or dates, where words can't be a value. */
  readonly wordless = new Set<number>();
  /** Its rows stand under headings, from the first on. */
  readonly isGrouped: boolean;
  /** It has dates, and so entries, of which a payment may well be the sum of others. */
  readonly isJournal: boolean;

  constructor(sheet: Sheet, header: RawRow, firstRows: readonly RawRow[], hints: FeedHints | null) {
    this.sheet = sheet;
    this.hasFeed = hints !== null;
    this.decimalComma = hints?.decimalComma ?? false;
    this.loaded = new Set(hints ? hints.columns.keys() : filledColumns(header.cells));
    const named = [...new Set([...filledColumns(header.cells), ...this.loaded])].sort((a, b) => a - b);
    const left = named[0]!;
    this.area = { top: header.row + 1, bottom: Infinity, left, right: named.at(-1)! };
    const plain = firstRows.filter(({ cells }) => !cells.some((cell) => totalLabel(cell) === 'whole'));
    const wide = plain.filter(({ cells }) => cells.some((cell, at) => at > left && !isBlank(cell)));
    this.sample = wide.length > 0 ? wide : plain;
    const ownCells = named.filter((at) => !hints?.columns.get(at)?.fillDown);
    // Among a few rows, totals may outnumber the data, but they have no dates.
    const dated = wide.filter(({ cells }) => cells.some(isDate));
    this.isJournal = dated.length > 0;
    const common = usualColumns(this.isJournal && wide.length < 10 ? dated : this.sample);
    const usual = ownCells.filter((at, i) => common.includes(at) || (i === 0 && this.loaded.has(at)));
    this.usual = usual.length > 0 ? usual : [left];
    for (const at of named.toReversed()) this.#learnColumn(at, hints);

    const isTotal = (row: RawRow): boolean =>
      row.cells.some(totalLabel) || named.some((at) => reachOf(row, at, this)?.combines);
    const isData = (row: RawRow): boolean => !isTotal(row) && this.usual.every((at) => !isBlank(row.cells[at]));
    const headings = firstRows.filter((row) => this.isThin(row) && filledColumns(row.cells).length === 1);
    const isMarked = headings.length > 1 || headings[0]?.spanned || usual.length > 2 || firstRows.some(isTotal);
    const startsWithOne = headings.includes(firstRows.find((row) => headings.includes(row) || isData(row))!);
    this.isGrouped = startsWithOne && isMarked && wide.length > 0 && this.steps.size > 0;
  }

  placeOf(row: number): string {
    return placeOf(this.sheet, row);
  }

  /** Without a feed nothing is loaded, and the rows are still worth a look. */
  hold({ row }: RawRow, problem: string): void {
    if (this.hasFeed) throw new InputError(`R${this.placeOf(row).slice(1)} ${problem}. ${SETTLE}`);
  }

  /** It has few cells, and no number or date. */
  isThin({ cells }: RawRow): boolean {
    return this.usual.filter((at) => !isBlank(cells[at])).length * 2 <= this.usual.length && !cells.some(isValue);
  }

  /** From the right, so that the first column can be told from the amounts beside it. */
  #learnColumn(at: number, hints: FeedHints | null): void {
    const column = hints?.columns.get(at);
    // A translated column's type is that of its results, and says nothing about its cells.
    const type = column && !recodes(column) && column.type.kind !== 'text' ? column.type : null;
    const cells = this.sample.map((row) => row.cells[at]).filter((cell) => !isBlank(cell));
    const mostly = (is: typeof isValue): boolean => is(cells[0]) && cells.filter(is).length * 3 >= cells.length * 2;
    if (column ? type && type.kind !== 'boolean' && !(column.translate && isNumeric(type)) : mostly(isValue))
      this.wordless.add(at);
    if (!(type ? isNumeric(type) : mostly(isNumber)) || hints?.identifiers.has(column?.name ?? '')) return;
    const step = Math.min(1, ...cells.filter(isNumber).map((cell) => stepOf(cell, amountOf(cell, this.decimalComma))));
    // Whole numbers are IDs if they are read as text, or stand first and count up or have amounts beside them.
    const countsUp = amountOf(cells[1]) === amountOf(cells[0]) + 1;
    const isId = (column && !type) || (at === this.usual[0] && !column?.unpivoted && (countsUp || this.steps.size > 0));
    if (step < 1 || !isId) this.steps.set(at, step);
  }
}
