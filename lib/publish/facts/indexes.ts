// When a fact gets its indexes. Those by which rows are moved and taken back make each write dearer, so they wait until they pay.
import { analyze, anyRow } from '../../databases/sql.ts';
import { buildIndexes, missingIndexes } from '../../ledger/indexes.ts';
import { PART } from '../../schema/columns.ts';
import type { FactLayout } from '../../schema/layout.ts';
import { factTable, type StarTable } from '../../schema/star-tables.ts';
import { tablesOf } from '../../schema/target-tables.ts';
import { logOf, type Tables } from '../deliveries/log.ts';

/** Scanning fewer rows than this takes a few tenths of a second. */
export const LARGE_FACT = 2_000_000;

export async function shownRows(tables: Tables, fact: FactLayout): Promise<number> {
  const [sum] = await tables.tx.query<{ n: string | null }>(
    `select sum(cast(shown_rows as bigint)) as n from ${logOf(tables, fact)}`,
  );
  return Number(sum!.n);
}

export const isLarge = async (tables: Tables, fact: FactLayout): Promise<boolean> =>
  (await shownRows(tables, fact)) >= LARGE_FACT;

export async function indexIfLarge(tables: Tables, fact: FactLayout): Promise<void> {
  const { tx, ledger, layout } = tables;
  const [table] = await missingIndexes(tx, ledger, [factTable(layout, fact)]);
  if (table!.indexes.length > 0) await buildIndexes(tx, ledger, table!, { deferredToo: await isLarge(tables, fact) });
}

/** Taking rows back searches by part several times, and a fact that has needed it once usually does again. */
export async function indexParts({ tx, ledger, layout }: Tables, fact: FactLayout): Promise<void> {
  const table = factTable(layout, fact);
  const indexes = table.indexes.filter(({ columns, deferred }) => !deferred || columns[0] === PART);
  await buildIndexes(tx, ledger, { ...table, indexes }, { deferredToo: true });
}

/** Those of a fact's tables that have rows, and lack an index that can't be put off. */
export async function unindexed({ tx, ledger, layout }: Tables, fact: FactLayout): Promise<StarTable[]> {
  const tables = [];
  for (const table of await missingIndexes(tx, ledger, tablesOf(layout, fact)))
    if (table.indexes.some(({ deferred }) => !deferred) && (await anyRow(tx, tx.dialect.table(table))))
      tables.push(table);
  return tables;
}

/** For work that looks for a fact's rows before the steps that index it have come. */
export async function indexNow(tables: Tables, fact: FactLayout): Promise<void> {
  const { tx, ledger } = tables;
  for (const table of await unindexed(tables, fact)) {
    await buildIndexes(tx, ledger, table);
    await analyze(tx, tx.dialect.table(table));
  }
}
