// A feed's `unpivot`. Each unpivoted column is a grid of its own over the same rows, so no cell is copied or moved.
import { InputError } from '../../../errors.ts';
import { unpivotedNumber } from '../../grid-cell.ts';
import type { Grid, RecordBatch, SourceRecord } from '../../records.ts';
import { cellAddress } from '../address.ts';
import { filledColumns, isBlank, type RawRow, textOf } from '../book.ts';
import { LIMITS, pastLimit } from '../limits.ts';
import { amountOf, weightOf } from '../structure/amounts.ts';
import type { FoundTable } from '../structure/find-tables.ts';
import { placeOf, quoted } from '../structure/header-problems.ts';
import { totalLabel } from '../structure/labels.ts';
import { headerKey } from '../structure/match-header.ts';
import type { Wanted } from '../structure/read-table.ts';
import { isDate } from '../structure/table-shape.ts';

/** The digits that must agree before a column with no label is suspected of being a total, and is taken for one. */
const WEIGHT = { doubtful: 4, sure: 8 };
const EXCEPT = "list it in unpivot's `except`";

export class Unpivot {
  readonly grids: readonly Grid[];
  readonly #table: FoundTable;
  readonly #places: readonly number[];
  /** The columns that the feed reads or has a header for. A number in any other would be lost. */
  readonly #known: ReadonlySet<number>;
  #isFirst = true;

  constructor(grid: Grid, table: FoundTable, wanted: Wanted, firstRows: readonly RawRow[]) {
    const { header, sheet } = table;
    const read = grid.positions.filter((at): at is number => at !== null && at >= 0);
    const except = new Set(wanted.settings.unpivot!.except.map((text) => headerKey(text).close));
    const named = filledColumns(header.cells);
    const spare = named.filter((at) => !read.includes(at) && !except.has(headerKey(grid.header[at]!).close));
    const what = `The header in ${placeOf(sheet, header.row)}`;
    if (spare.length > LIMITS.unpivotedColumns)
      throw pastLimit(what, LIMITS.unpivotedColumns, 'columns to unpivot', '');
    this.#table = table;
    this.#known = new Set([...read, ...named]);
    this.#places = this.#withoutTotals(spare, firstRows, wanted);
    if (this.#places.length === 0) throw new InputError(`${what} has no column to unpivot.`);
    const keys = this.#places.map((at) => headerKey(grid.header[at]!).close);
    const again = this.#places.find((_, i) => keys.indexOf(keys[i]!) < i);
    if (again !== undefined)
      throw this.#problem(
        again,
        "comes twice, so its rows can't be told apart. Rename one, or leave it out with `range`",
      );

    const roles = wanted.columns.map(({ unpivoted }) => unpivoted);
    this.grids = this.#places.map((at) => ({
      ...grid,
      sheetNumber: unpivotedNumber(grid.sheetNumber, at),
      positions: grid.positions.map((position, i) => (roles[i] ? (roles[i] === 'value' ? at : -1) : position)),
      fixed: roles.map((role, i) =>
        role === 'header' ? { cell: header.cells[at]!, address: cellAddress(at, header.row) } : grid.fixed?.[i],
      ),
    }));
  }

  /** A batch for each column that has filled cells, and at first for all, so that every header is converted. */
  *split({ records, passedOver }: Omit<RecordBatch, 'grid'>): Generator<RecordBatch> {
    for (const record of records) this.#refuseUnnamed(record);
    const empty = records.filter(({ cells }) => this.#places.every((at) => isBlank(cells[at]))).length;
    let counts = empty > 0 ? { ...passedOver, empty: empty + (passedOver?.empty ?? 0) } : passedOver;
    for (const [i, grid] of this.grids.entries()) {
      const filled = records.filter(({ cells }) => !isBlank(cells[this.#places[i]!]));
      if (filled.length > 0 || counts || this.#isFirst)
        yield { grid, records: filled, ...(counts && { passedOver: counts }) };
      counts = undefined;
    }
    this.#isFirst = false;
  }

  #refuseUnnamed({ row, cells, fault }: SourceRecord): void {
    if (fault !== undefined) return;
    for (let at = this.#places[0]!; at < cells.length; at++) {
      if (this.#known.has(at) || Number.isNaN(amountOf(cells[at]))) continue;
      throw new InputError(
        `The number in ${this.#address(at, row)} has no header to unpivot. Give it one, or leave it out with \`range\`.`,
      );
    }
  }

  #withoutTotals(spare: readonly number[], rows: readonly RawRow[], { decimalComma, settings }: Wanted): number[] {
    const { cells: headers } = this.#table.header;
    const amounts = new Map(spare.map((at) => [at, rows.map(({ cells }) => amountOf(cells[at], decimalComma) || 0)]));
    const plain = spare.filter((at) => !totalLabel(headers[at]));
    const kept: number[] = [];
    for (const at of spare) {
      const label = totalLabel(headers[at]);
      const sides = [kept.toReversed(), plain.filter((other) => other > at)];
      const isPeriod = isDate(headers[at]);
      const weight = isPeriod
        ? -1
        : Math.max(
            ...sides.map((side) =>
              weightAsSum(
                amounts.get(at)!,
                side.map((other) => amounts.get(other)!),
              ),
            ),
          );
      if (label === 'whole' || (label && weight >= 0) || weight >= WEIGHT.sure) continue;
      if ((label || weight >= WEIGHT.doubtful) && !settings.totals)
        throw this.#problem(at, `may be a total. If so, ${EXCEPT}. If it is data, set \`totals: 'none'\``);
      kept.push(at);
    }
    return kept;
  }

  #address(at: number, row: number): string {
    const { name } = this.#table.sheet;
    return cellAddress(at, row) + (name === null ? '' : ` of sheet ${quoted(name)}`);
  }

  #problem(at: number, problem: string): InputError {
    const { header } = this.#table;
    return new InputError(
      `The column ${quoted(textOf(header.cells[at]))} in ${this.#address(at, header.row)} ${problem}.`,
    );
  }
}

/** How unlikely it is that a column is by chance, in every row, the sum of the nearest of the others. -1 if it is not. */
function weightAsSum(column: readonly number[], others: readonly (readonly number[])[]): number {
  const sums = column.map(() => ({ sum: 0, terms: 0 }));
  for (const other of others) {
    for (const [i, each] of sums.entries()) {
      each.sum += other[i]!;
      if (other[i] !== 0) each.terms++;
    }
    if (!sums.every(({ sum }, i) => Math.abs(sum - column[i]!) < 0.0051)) continue;
    return sums.reduce((weight, { terms }, i) => weight + (terms > 1 ? weightOf(column[i]!) : 0), 0);
  }
  return -1;
}
