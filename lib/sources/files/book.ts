// A file of any format as sheets of raw rows, before any header is looked for.
import type { Area } from '../../model/area.ts';
import type { Cell, SourceRecord } from '../records.ts';
import { showCell } from '../show-cell.ts';

/** A formula as it is written in one cell. The cells that share it move its references along with them. */
export interface Formula {
  /** In A1 notation. */
  readonly text: string;
  readonly row: number;
  readonly column: number;
}

export interface RawRow extends SourceRecord {
  readonly cells: (Cell | undefined)[];
  fault?: string;
  /** By cell. A reader may give no text for those that combine no other rows, or leave out a row's if all are such. */
  formulas?: (Formula | undefined)[];
  /** By cell, from `unitOfFormat`. */
  units?: (string | undefined)[];
  /** A merged range reaches across its columns. */
  spanned?: boolean;
  /** The last line of a delimited file, with no line end. */
  unended?: boolean;
  /** A row of a delimited file with a line break in a value. */
  multiline?: boolean;
}

export type Merge = Area;

/** An Excel table, or a defined name that stands for one range. */
export interface NamedArea extends Area {
  readonly name: string;
  readonly isTable: boolean;
  /** Its last row is the table's totals row. */
  readonly hasTotals?: boolean;
}

export interface Sheet {
  /** Null for a delimited file or a web page. */
  readonly name: string | null;
  readonly number: number;
  readonly hidden: boolean;
  /** In batches and in order. Rows without cells may be left out. Each call starts from the top. */
  rows(): AsyncIterable<RawRow[]>;
  merges(): Promise<readonly Merge[]>;
  /** Absent in formats that have none. */
  namedAreas?(): Promise<readonly NamedArea[]>;
}

export interface Book {
  readonly format: 'xlsx' | 'xlsb' | 'xls' | 'ods' | 'xml' | 'html' | 'delimited';
  readonly delimiter: string | null;
  readonly date1904: boolean;
  readonly sheets: readonly Sheet[];
  close(): void;
}

export const BATCH_ROWS = 1000;

/** A formula whose stored 0 was never calculated. */
export const PLACEHOLDER_ZERO: Cell = { kind: 'uncalculated' };

export function isBlank(cell: Cell | undefined): boolean {
  if (typeof cell !== 'string') return cell === undefined || cell === null;
  const first = cell.charCodeAt(0);
  return cell === '' || (!(first > 0x20 && first < 0x7f) && /^[\s\p{Cc}\p{Cf}]*$/u.test(cell));
}

/** A cell as words, for headers and messages. */
export function textOf(cell: Cell | undefined): string {
  return showCell(cell) ?? '';
}

export function filledColumns(cells: readonly (Cell | undefined)[]): number[] {
  // Unlike a loop over the indexes, this costs nothing for the holes before a far cell.
  return Object.keys(cells)
    .map(Number)
    .filter((at) => !isBlank(cells[at]));
}

export function isBlankRow(cells: readonly (Cell | undefined)[]): boolean {
  if (!isBlank(cells[cells.length - 1])) return false;
  return cells.every(isBlank);
}
