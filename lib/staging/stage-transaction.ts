// The life of a staging table until the ledger names it.
import { randomBytes } from 'node:crypto';
import type { Transaction } from '../databases/database.ts';
import { anyRow, createTable, raw, sql, tablesIn } from '../databases/sql.ts';
import type { Table } from '../databases/table.ts';
import { DatabaseError } from '../errors.ts';
import { findCuts, forgetCut } from '../ledger/sections.ts';
import type { Warehouse } from '../ledger/warehouse.ts';
import { dropStageTables } from '../schema/stage-tables.ts';
import { workingSchema } from '../schema/star-tables.ts';

const NAME = /^(stage_(\d+)_[\da-f]+)(_mentions)?$/;

/** It has the first part's id, by which a table that nobody fills any more is known. */
export const newStageName = (partId: number): string => `stage_${partId}_${randomBytes(8).toString('hex')}`;

/** Runs `fill` in a transaction in which the tables exist. */
export async function withStageTables<Result>(
  warehouse: Warehouse,
  tables: readonly Table[],
  fill: (tx: Transaction) => Promise<Result>,
): Promise<Result> {
  const { db } = warehouse;
  const { schema, name } = tables[0]!;
  let tries = 0;
  const create = async (tx: Transaction): Promise<void> => {
    // A commit whose answer was lost is run again, and finds its tables.
    if (tries++ > 0 && (await tablesIn(tx, schema)).has(name)) return;
    for (const table of tables) await tx.execute(createTable(db.dialect, table));
  };
  if (!db.dialect.newTableBlocksCatalog) return db.transaction((tx) => create(tx).then(() => fill(tx)));

  await db.transaction(create);
  try {
    return await db.transaction((tx) => tx.lock(name).then(() => fill(tx)));
  } catch (error) {
    // What can't be dropped now is left to the sweep.
    if (!(error instanceof DatabaseError && error.transient))
      await db.transaction((tx) => dropUnlessUsed(tx, warehouse, name)).catch(() => {});
    throw error;
  }
}

/** Drops the tables that killed loads left. One whose first part is still pending may be being filled. */
export async function sweepStageTables(warehouse: Warehouse): Promise<void> {
  const { db, ledger, model } = warehouse;
  await dropDeadCuts(warehouse);
  if (!db.dialect.newTableBlocksCatalog) return;
  const found = [...(await tablesIn(db, workingSchema(model.name)))]
    .map((table) => NAME.exec(table))
    .filter((match) => match !== null);
  if (found.length === 0) return;
  const live = await db.query(
    `select part_id, state, stage_table from ${ledger.parts} where state = 'pending' or stage_table is not null`,
  );
  const kept = new Set(
    live.map(({ part_id, state, stage_table }) => (state === 'pending' ? String(part_id) : stage_table)),
  );
  const orphans = found.filter(([, name, partId]) => !kept.has(name) && !kept.has(partId));
  for (const name of new Set(orphans.map((match) => match[1]!)))
    await db.transaction((tx) => dropUnlessUsed(tx, warehouse, name));
}

export async function dropDeadCuts(warehouse: Warehouse): Promise<void> {
  const { db, ledger } = warehouse;
  for (const name of await findCuts(db, ledger, 'dead')) await db.transaction((tx) => dropCut(tx, warehouse, name));
}

type Stored = Pick<Warehouse, 'ledger' | 'layout'>;

export async function dropCut(tx: Transaction, warehouse: Stored, name: string): Promise<void> {
  await dropUnlessUsed(tx, warehouse, name);
  await forgetCut(tx, warehouse.ledger, name);
}

export async function dropUnlessUsed(tx: Transaction, { ledger, layout }: Stored, name: string): Promise<void> {
  // A worker that is filling the table holds this lock until the ledger names it.
  await tx.lock(name);
  if (await anyRow(tx, sql`${raw(ledger.parts)} where stage_table = ${name}`)) return;
  for (const statement of dropStageTables(tx.dialect, layout.name, name)) await tx.execute(statement);
}
