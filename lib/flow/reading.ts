import type { Value } from '../model/column-type.ts';
import type { Unfit } from '../model/unfit.ts';
import type { Cell } from '../sources/records.ts';
import type { NumberSettings } from './decimal-mark.ts';

/** What a column's cells mean, apart from its type. */
export interface Reading {
  readonly locale: string | null;
  readonly timeZone: string;
  /** A date column's pattern. */
  readonly format?: string;
  /** What a feed loads the column as. Text that is only looked at, or looked up, has no role, and may say anything. */
  readonly role?: 'key' | 'value';
  /** The separator of a delimited file. */
  readonly delimiter?: string | null;
  readonly date1904?: boolean;
  /** By default, only the cell with the comma is unfit. */
  readonly onDoubt?: NumberSettings['onDoubt'];
  readonly onMark?: NumberSettings['onMark'];
}

/** A cell that holds something. */
export type FilledCell = Exclude<Cell, null | { readonly kind: 'error' | 'uncalculated' }>;

export type CellReader = (cell: FilledCell, row: number) => Value | Unfit;
