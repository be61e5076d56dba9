import type { ColumnType } from '../model/column-type.ts';

export interface TableName {
  readonly schema: string;
  readonly name: string;
}

export interface TableColumn {
  readonly name: string;
  readonly type: ColumnType;
  /** Text that compares by its code points, whatever the database's collation. */
  readonly binary?: boolean;
  readonly notNull?: boolean;
}

export interface Table extends TableName {
  readonly columns: readonly TableColumn[];
  /** Nothing but bulk copies fills it, so each may lock all of it. Copies into a table with no index share that lock. */
  readonly isFilledInBulk?: boolean;
  /** One transaction may update all its rows, in columns that have no index. */
  readonly isOverwritten?: boolean;
}

export interface Index {
  /** Unique within the schema. */
  readonly name: string;
  readonly columns: readonly string[];
  readonly unique?: boolean;
  /** It is declared as the table's primary key. Its columns are NOT NULL. */
  readonly primary?: boolean;
  /** The order to store the table in, where the database has such a thing. At most one for a table. */
  readonly clustered?: boolean;
}
