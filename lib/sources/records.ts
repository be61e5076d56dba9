// What every source hands to the row flow.

/** A string is text as typed, a number is a workbook's number cell, and null is an empty cell. */
export type Cell = null | string | number | boolean | TaggedCell;

export type TaggedCell =
  /** A number whose format pads its digits: `shown` is `00123`. */
  | { readonly kind: 'padded'; readonly value: number; readonly shown: string }
  /** A date or date-time, as `2024-01-31T09:30:00`, perhaps with a fraction and (from a table) an offset. With `day`, it is known to be that day's midnight. */
  | { readonly kind: 'date'; readonly iso: string; readonly day?: string }
  /** A time of day or a duration, as `255:10:10`. `days` is the number that the workbook stores. */
  | { readonly kind: 'time'; readonly clock: string; readonly days: number }
  /** A table's decimal, money or bigint as plain digits, which no locale applies to. */
  | { readonly kind: 'exact'; readonly digits: string }
  /** A table's float, which keeps all its digits where a workbook number keeps 15. */
  | { readonly kind: 'float'; readonly value: number }
  | { readonly kind: 'error'; readonly code: string }
  /** A formula with no stored result. */
  | { readonly kind: 'uncalculated' };

/** A column's `cell`, or the header of an unpivoted column. */
export interface FixedCell {
  readonly cell: Cell;
  readonly address: string;
}

/** The table that rows come from. All batches of one sheet, or of one unpivoted column, share one object. */
export interface Grid {
  readonly format: 'workbook' | 'delimited' | 'table';
  /** Null unless the input is a workbook. */
  readonly sheet: string | null;
  /** The sheet's place in its workbook, from 1. Other inputs have 1. For an unpivoted column, see `unpivotedNumber`. */
  readonly sheetNumber: number;
  /** The header row as delivered, aligned with each row's cells. */
  readonly header: readonly string[];
  /** For each column of the feed, the index of its cell. Null for a derived column, or an optional one that is absent. */
  readonly positions: readonly (number | null)[];
  /** By column of the feed, the cells that are the same for every record. Their position is -1. */
  readonly fixed?: readonly (FixedCell | undefined)[];
  /** The separator of a delimited file. */
  readonly delimiter: string | null;
  /** Plain numbers in date columns count from 1904. */
  readonly date1904: boolean;
}

export interface SourceRecord {
  /** The row's number as its sender sees it, from 1. */
  readonly row: number;
  /** Index 0 is column A. May be shorter than the header, and may have holes. */
  readonly cells: readonly (Cell | undefined)[];
  /** By cell, the unit that its number format shows, such as `€` or `Dr`. */
  readonly units?: readonly (string | undefined)[];
  /** Why the row as a whole can't be trusted, such as more cells than the header has. It is rejected. */
  readonly fault?: string;
}

export interface RecordBatch {
  readonly grid: Grid;
  readonly records: readonly SourceRecord[];
  /** Rows passed over since the previous batch, by what they were: `title`, `total` and so on. */
  readonly passedOver?: Readonly<Record<string, number>>;
}

/** Adds a batch's rows that were passed over to the counts of its input. */
export function countPassedOver(counts: Record<string, number>, { passedOver = {} }: RecordBatch): void {
  for (const [kind, rows] of Object.entries(passedOver)) counts[kind] = (counts[kind] ?? 0) + rows;
}
