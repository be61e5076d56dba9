// A table gets its indexes after its first rows, since building one is much cheaper than growing it.
import type { Queryable, Transaction } from '../databases/database.ts';
import { query, raw, sql } from '../databases/sql.ts';
import { namesOf } from '../schema/layout.ts';
import type { StarTable } from '../schema/star-tables.ts';
import type { Ledger } from './ledger-tables.ts';

export async function builtIndexes(db: Queryable, ledger: Ledger, table: Pick<StarTable, 'name'>): Promise<string[]> {
  const rows = await db.query<{ name: string }>(`select name from ${ledger.indexes} where table_name = $1`, [
    table.name,
  ]);
  return rows.map(({ name }) => name);
}

/** The tables, each with only the indexes that it lacks. */
export async function missingIndexes(
  db: Queryable,
  ledger: Ledger,
  tables: readonly StarTable[],
): Promise<StarTable[]> {
  const built = await query<{ table_name: string; name: string }>(
    db,
    sql`select table_name, name from ${raw(ledger.indexes)} where table_name in (${namesOf(tables)})`,
  );
  return tables.map((table) => ({
    ...table,
    indexes: table.indexes.filter(
      ({ name }) => !built.some((each) => each.table_name === table.name && each.name === name),
    ),
  }));
}

/** Builds the indexes that a table lacks, and says whether there were any. */
export async function buildIndexes(
  tx: Transaction,
  ledger: Ledger,
  table: StarTable,
  { deferredToo = false } = {},
): Promise<boolean> {
  const [lacking] = await missingIndexes(tx, ledger, [table]);
  const missing = lacking!.indexes.filter(({ deferred }) => deferredToo || !deferred);
  // A table whose checks are still waiting can't be indexed.
  if (missing.length > 0 && tx.dialect.checkDeferred) await tx.execute(tx.dialect.checkDeferred);
  for (const index of missing) {
    const makePrimary = index.primary && tx.dialect.makePrimary;
    await tx.execute(tx.dialect.createIndex(table, makePrimary ? { ...index, primary: false } : index));
    if (makePrimary) await tx.execute(makePrimary(table, index.name));
    await tx.execute(`insert into ${ledger.indexes} (table_name, name) values ($1, $2)`, [table.name, index.name]);
  }
  return missing.length > 0;
}
