import type { Queryable, Server } from '../../databases/database.ts';
import type { Value } from '../../model/column-type.ts';
import type { QueryText } from './query-text.ts';

/** `instant` is a date and time with an offset. `version` is SQL Server's rowversion or PostgreSQL's xid8. */
export type SourceKind =
  | 'integer'
  | 'decimal'
  | 'money'
  | 'float'
  | 'boolean'
  | 'date'
  | 'datetime'
  | 'instant'
  | 'text'
  | 'uuid'
  | 'binary'
  | 'version'
  | 'other';

export interface SourceColumn {
  readonly name: string;
  /** As the source spells it, such as `decimal(19,4)`. */
  readonly type: string;
  readonly kind: SourceKind;
  readonly collation?: string | null;
}

export const isTime = ({ kind }: SourceColumn): boolean => kind === 'date' || kind === 'datetime' || kind === 'instant';

export const qualified = ({ dialect }: Queryable, nameParts: readonly string[]): string =>
  nameParts.map((part) => dialect.quote(part)).join('.');

export interface Catalogued {
  /** Quoted. */
  readonly name: string;
  readonly columns: readonly SourceColumn[];
  readonly primaryKey: readonly string[];
}

export interface Procedure {
  /** Quoted. */
  readonly name: string;
  /** Named without `@`. */
  readonly parameters: readonly SourceColumn[];
}

export type Argument = readonly [parameter: SourceColumn, literal: string];

export interface SourceRows {
  /** One array for all the batches of a result set. */
  readonly columns: readonly SourceColumn[];
  readonly rows: Value[][];
}

/** The SQL that differs between source databases. */
export interface SourceDialect {
  /** Null if the catalogue shows no such table or view. */
  findTable(db: Queryable, nameParts: readonly string[]): Promise<Catalogued | null>;
  /** The procedures of that name, of which PostgreSQL may have several. */
  findProcedures(db: Queryable, nameParts: readonly string[]): Promise<Procedure[]>;
  /** Throws, at the latest after the last row, unless the procedure succeeds. */
  call(db: Server, name: string, given: readonly Argument[], isolation: string | null): AsyncIterable<SourceRows>;
  /** Puts a user's query into a form that can stand in a FROM clause. */
  nest(query: string): QueryText;
  describe(db: Queryable, query: QueryText): Promise<SourceColumn[]>;
  /** A value that compares with the column as the column's own values do. */
  literal(column: SourceColumn, value: NonNullable<Value>): string;
  /** The expression that selects a quoted column exactly. */
  exact(column: SourceColumn, quoted: string): string;
  versionLiteral(version: bigint): string;
  /** Selects as `version` the lowest that a transaction can still commit. */
  readonly lowestOpenVersion: string;
  /** Selects as `version` the last that was given out, where each database counts its own. */
  readonly lastVersion?: string;
  /** Selects a row if the database is one whose counter does not follow its rows. */
  readonly readOnlyCopy?: string;
  /** Selects the database's `name`. */
  readonly database: string;
  /** Selects the server's clock as `utc_clock` and `local_clock`. */
  readonly clocks: string;
}
