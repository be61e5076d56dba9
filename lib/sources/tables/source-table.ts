// A table, view or query of a source, as its server describes it.
import type { Database } from '../../databases/database.ts';
import { DatabaseError, InputError } from '../../errors.ts';
import type { Relation } from '../../model/model.ts';
import { nameParts } from '../../model/name-parts.ts';
import { mssqlSource } from './mssql-source.ts';
import { postgresSource } from './postgres-source.ts';
import { type QueryText, selectFrom } from './query-text.ts';
import { qualified, type SourceColumn, type SourceDialect } from './source-dialect.ts';

export interface SourceTable {
  readonly db: Database;
  readonly sql: SourceDialect;
  readonly text: QueryText;
  readonly columns: readonly SourceColumn[];
  /** Empty for a view, a query or a table without one. */
  readonly primaryKey: readonly SourceColumn[];
}

export const dialectOf = (db: Database): SourceDialect => (db.dialect.name === 'mssql' ? mssqlSource : postgresSource);

export async function describeTable(db: Database, from: Relation): Promise<SourceTable> {
  const sql = dialectOf(db);
  const named = (name: string): QueryText => ({ before: '', from: `${name} q`, after: '' });
  if ('query' in from) {
    const text = sql.nest(from.query);
    return { db, sql, text, columns: await sql.describe(db, text), primaryKey: [] };
  }

  const parts = nameParts(from.table);
  const found = await sql.findTable(db, parts);
  if (found) {
    const { columns } = found;
    const primaryKey = found.primaryKey.map((key) => columns.find(({ name }) => name === key)!);
    return { db, sql, text: named(found.name), columns, primaryKey };
  }
  // The catalogue also lacks synonyms, and tables of other databases.
  const text = named(qualified(db, parts));
  await db.query(selectFrom(text, (table) => `select * from ${table} where 1 = 0`)).catch((error: unknown) => {
    if (!(error instanceof DatabaseError) || error.transient) throw error;
    throw new InputError(`The table ${from.table} is not there, or this login may not read it. ${error.message}`);
  });
  return { db, sql, text, columns: await sql.describe(db, text), primaryKey: [] };
}

export const quoted = ({ db }: SourceTable, { name }: Pick<SourceColumn, 'name'>): string =>
  `q.${db.dialect.quote(name)}`;

/** Text without its letter case and the spaces around it, as keys match. */
export const asKey = (text: string): string => `lower(ltrim(rtrim(${text})))`;

export const allOf = (conditions: readonly string[]): string => conditions.join(' and ') || '1 = 1';

/** Runs a SELECT that `build` makes around the table, which it must call `q`. */
export function ask<Row>({ db, text }: SourceTable, build: (from: string) => string): Promise<Row[]> {
  return db.query<Row>(selectFrom(text, build));
}
