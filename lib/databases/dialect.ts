import type { ColumnType } from '../model/column-type.ts';
import type { Storage } from '../model/model.ts';
import type { Index, TableColumn, TableName } from './table.ts';

export interface JoinedChange {
  /** The quoted table to change. The other clauses call it `t`. */
  readonly table: string;
  /** One table or subquery, with its alias. */
  readonly from: string;
  readonly on: string;
}

export interface JoinedUpdate extends JoinedChange {
  /** Expressions by unquoted column name. */
  readonly set: Readonly<Record<string, string>>;
  /** Changes at most this many rows. `on` must then stop matching a row once it has changed. */
  readonly limit?: number;
}

/** The SQL that differs between databases. Every algorithm is written once, on top of this. */
export interface Dialect {
  readonly name: 'postgres' | 'mssql';

  quote(identifier: string): string;
  table(name: TableName): string;
  type(column: Pick<TableColumn, 'type' | 'binary'>): string;
  cast(expression: string, type: ColumnType): string;
  boolean(value: boolean): string;
  /** Text as an expression that compares by its code points. */
  binary(expression: string): string;
  /** True when any pair differs, where NULL equals only NULL. Text must already compare as binary. */
  differs(pairs: readonly (readonly [string, string])[]): string;
  contains(text: string, part: string): string;
  /** The last microsecond of a date. */
  endOfDay(date: string): string;
  /** LEAD accepts a frame, and so can share one pass over the rows with functions that need one. */
  readonly leadTakesFrame: boolean;
  /** A transaction can go back to a savepoint after a statement has failed. */
  readonly hasSavepoints: boolean;
  /** Checks now, and from now on, the constraints that would wait for the commit. Null where none can wait. */
  readonly checkDeferred: string | null;
  /** Until a new table is committed, others wait when they list the database's tables. */
  readonly newTableBlocksCatalog: boolean;
  /** Transactions that write different rows of one table, or build different indexes on it, never wait for each other. */
  readonly sharesTables: boolean;
  /** Ends the CREATE TABLE of a table that `isOverwritten`. */
  readonly roomToOverwrite: string;
  /** The first rows of a query that ends in ORDER BY. */
  limit(orderedQuery: string, rows: number): string;
  /** A query whose rows are best written in the order of some columns, as an index grows much faster that way. No result may depend on it. */
  inIndexOrder(query: string, columns: string): string;
  /** Null where the planner needs no help to use an index. */
  readonly seeking: {
    /** A query with a row if the index `$1`, quoted as a table is, can be used. */
    readonly findIndex: string;
    /** A test of equality that only the column's index can serve. */
    readonly equals: (column: string, value: string) => string;
  } | null;

  update(change: JoinedUpdate): string;
  delete(change: JoinedChange): string;

  /** The name by which statements refer to a table that only this connection sees. */
  temporary(name: string): string;
  /** Fills a new temporary table from a query that has no WITH clause. */
  createTemporary(name: string, query: string): string;
  createSchema(name: string): string;
  createIndex(table: TableName, index: Index): string;
  /** Makes a unique index the primary key, which keeps others out of the table for less time than building one. */
  readonly makePrimary: ((table: TableName, index: string) => string) | null;
  dropIndex(table: TableName, index: Pick<Index, 'name' | 'primary'>): string;
  /** Gives a table a storage, or takes it away. Null where the database has no such thing. A columnstore needs a table with no clustered index. */
  readonly setStorage: ((table: TableName, storage: Storage, isOn: boolean) => string) | null;
  addColumn(table: TableName, column: TableColumn): string;
  /** Gives a column that has no index a new type, and sets whether it takes NULL. */
  alterColumn(table: TableName, column: TableColumn): string;
  renameColumn(table: TableName, from: string, to: string): string;
  /** Renames a table within its schema, and these indexes of it, each given by its old name. */
  renameTable(table: TableName, to: string, indexes: ReadonlyMap<string, Index>): string[];
  /** Lists the `name` of each table and view in the schema `$1`. */
  readonly listTables: string;
  /** Refreshes the planner's statistics on a quoted table. Null where the server can't, or sees to it itself. */
  analyze(table: string): string | null;
}
