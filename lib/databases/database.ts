import type { Value } from '../model/column-type.ts';
import type { Dialect } from './dialect.ts';
import type { Table } from './table.ts';

export type ResultRow = Record<string, Value>;
export type RowBatches = AsyncIterable<readonly (readonly Value[])[]> | Iterable<readonly (readonly Value[])[]>;

export interface Queryable {
  readonly dialect: Dialect;
  /**
   * Parameters are written `$1`, `$2`. Results are exact: dates in ISO form, decimals and bigints as strings.
   * `count(*)` is a string on PostgreSQL and a number on SQL Server, so pass counts through `Number`.
   */
  query<Row = ResultRow>(sql: string, parameters?: readonly Value[]): Promise<Row[]>;
}

export interface Transaction extends Queryable {
  /** Runs one statement, and returns the number of rows that it changed. */
  execute(sql: string, parameters?: readonly Value[]): Promise<number>;
  /** Bulk-loads rows into the listed columns, exactly and with backpressure. An error from `batches` is rethrown as it is. */
  copy(table: Table, batches: RowBatches): Promise<void>;
  /** Waits for a lock, which the transaction holds to its end. Those who ask for a shared one can hold it together. */
  lock(name: string, mode?: 'shared'): Promise<void>;
}

export interface Database extends Queryable {
  /** How many transactions can run at once. */
  readonly connections: number;
  /**
   * Commits if `work` returns. After a deadlock or a lost connection `work` runs again, so it must be repeatable.
   * On a server, `signal` ends it even in mid-statement.
   */
  transaction<Result>(work: (tx: Transaction) => Promise<Result>, signal?: AbortSignal): Promise<Result>;
  /** Streams a query's rows in batches, as arrays and with backpressure. Leaving the loop cancels the query. */
  stream(sql: string, parameters?: readonly Value[]): AsyncIterable<Value[][]>;
  close(): Promise<void>;
}

export interface ResultBatch {
  /** One array for all the batches of a result set. `type` is the driver's name for it. */
  readonly columns: readonly { readonly name: string; readonly type: string }[];
  readonly rows: Value[][];
}

export interface Server extends Database {
  /** Streams each result set of the user's own code, in at least one batch. Whatever that code writes is rolled back. */
  call(sql: string, isolation?: string | null): AsyncIterable<ResultBatch>;
}
