// The SQL that differs between databases when a table is the user's, with types and defaults of its own.
import type { ColumnType, Value } from '../model/column-type.ts';
import type { CatalogColumn } from './catalog.ts';
import type { Dialect } from './dialect.ts';
import { mssqlUserTables } from './mssql/user-tables.ts';
import { postgresUserTables } from './postgres/user-tables.ts';

/** All quoted. */
export interface Insert {
  readonly table: string;
  readonly columns: string;
  readonly select: string;
}

export interface UserTableSql {
  readonly literal: (text: string) => string;
  /** The column's type and collation, for DDL. */
  readonly typeOf: (column: CatalogColumn) => string;
  /** Gives a quoted column of a quoted table the type of another. */
  readonly retype: (table: string, name: string, like: CatalogColumn) => string;
  /** Text of any length, in the column's collation. A cast to its own type would cut a long value in silence. */
  readonly uncut: (expression: string, column: CatalogColumn) => string;
  /** Exactly the column's type, so that its index can be used. */
  readonly exact: (expression: string, column: CatalogColumn) => string;
  /** True when a column's text is another, but for case and surrounding spaces. It is spelt so that an index can find it. */
  readonly isAlike: (own: string, other: string, column: CatalogColumn) => string;
  /** True for the values that `isAlike` misses for the sake of that index. Null if it misses none. */
  readonly isPadded: (own: string, column: CatalogColumn) => string | null;
  /** Text that compares as binary, cleaned as a feed's is. Blank is NULL. */
  readonly cleaned: (text: string) => string;
  /** Cuts a time as a feed's are cut, where a cast would round it. */
  readonly toMicroseconds: (time: string) => string;
  readonly length: (text: string) => string;
  readonly dayBefore: (date: string) => string;
  /** A date as the number yyyymmdd. */
  readonly dayKey: (date: string) => string;
  /** The type of a column that numbers its rows. */
  readonly identity: string;
  /** True when the numbers that a column gives follow the order of the SELECT. */
  readonly numbersInOrder: (column: CatalogColumn) => boolean;
  /** Fails if the login may not use the sequence of a column's default, and takes no number. Null if there is nothing to try. */
  readonly trySequence: (column: CatalogColumn) => string | null;
  /** Puts the new rows' values of a quoted column into a table, which comes with its list of one column. */
  readonly insertReturning: (insert: Insert, column: string, into: string) => string;
  /** Gives the table's identity its values. */
  readonly insertWithIdentity: (insert: Insert) => string;
}

export const userTableSql = ({ name }: Dialect): UserTableSql =>
  name === 'mssql' ? mssqlUserTables : postgresUserTables;

/** A value of the model's, as SQL of a type. Text that stands for a flag is spelt as SSIS spells it. */
export function literalOf(dialect: Dialect, value: Value, type: ColumnType): string {
  if (value === null) return dialect.cast('null', type);
  if (type.kind === 'boolean') return dialect.boolean(Boolean(value));
  const words = typeof value !== 'boolean' ? value : type.kind !== 'text' ? Number(value) : value ? 'True' : 'False';
  const quoted = userTableSql(dialect).literal(String(words));
  return type.kind === 'text' ? quoted : dialect.cast(quoted, type);
}
