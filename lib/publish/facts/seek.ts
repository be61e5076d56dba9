// Staged rows come from several tables, so a planner knows little of them, and would read a whole fact to find their keys.
import type { FactLayout } from '../../schema/layout.ts';
import { factTable } from '../../schema/star-tables.ts';
import type { Batch } from '../batch.ts';
import { rowsOf } from '../inputs.ts';
import { shownRows } from './indexes.ts';

/** Seeking a key costs about as much as scanning this many rows. */
const ROWS_PER_SEEK = 4;

/**
 * A condition by which a row of the fact's table is sought in its index, for each record `s`. Those had best come in the order of
 * their keys. Null if the planner is better left to itself.
 */
export async function seekKey(batch: Batch, fact: FactLayout, alias: string): Promise<string | null> {
  const { tx, layout, parts } = batch;
  const { dialect } = tx;
  const { seeking } = dialect;
  const { schema, indexes } = factTable(layout, fact);
  const index = indexes.find(({ unique }) => unique);
  if (!seeking || !index || rowsOf(parts) * ROWS_PER_SEEK > (await shownRows(batch, fact))) return null;
  // The ledger would not know if someone had dropped the index, and each key would then cost a scan.
  if ((await tx.query(seeking.findIndex, [dialect.table({ schema, name: index.name })])).length === 0) return null;
  const columns = index.columns.map((name) => dialect.quote(name));
  return columns.map((name) => seeking.equals(`${alias}.${name}`, `s.${name}`)).join(' and ');
}
