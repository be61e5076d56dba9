import { createHash } from 'node:crypto';
import type { Database, Queryable, Transaction } from '../databases/database.ts';
import { tablesIn } from '../databases/sql.ts';
import { NoWarehouseError, UsageError } from '../errors.ts';
import type { Model } from '../model/model.ts';
import { type Layout, layoutOf } from '../schema/layout.ts';
import { workingSchema } from '../schema/star-tables.ts';
import { type Ledger, ledgerOf } from './ledger-tables.ts';

/** A change to what is stored raises this, and adds an upgrade to `migrate/format.ts`. */
export const FORMAT_VERSION = 2;

/** A warehouse as its ledger describes it. */
export interface StoredWarehouse {
  readonly db: Database;
  readonly ledger: Ledger;
  readonly layout: Layout;
}

/** A warehouse together with the model that fills it. */
export interface Warehouse extends StoredWarehouse {
  readonly model: Model;
}

export interface LedgerState {
  readonly formatVersion: number;
  readonly layout: Layout;
  readonly modelHash: string;
}

export function modelHash(model: Model): string {
  return createHash('sha256')
    .update(JSON.stringify(layoutOf(model)))
    .digest('hex');
}

export async function hasLedger(db: Queryable, name: string): Promise<boolean> {
  return (await tablesIn(db, workingSchema(name))).has('starload');
}

function checkFormat(warehouse: string, stored: number): void {
  if (!(stored >= 1))
    throw new UsageError(`The table ${warehouse}_etl.starload is not a Starload ledger. Give the model another name.`);
  if (stored > FORMAT_VERSION) {
    throw new UsageError(
      `The warehouse "${warehouse}" has ledger format ${stored}, and this Starload knows formats up to ${FORMAT_VERSION}. Upgrade Starload.`,
    );
  }
}

export async function readState(db: Queryable, name: string): Promise<LedgerState> {
  const [row] = await db.query(`select * from ${ledgerOf(db.dialect, name).starload}`);
  const formatVersion = Number(row?.format_version);
  checkFormat(name, formatVersion);
  return {
    formatVersion,
    layout: JSON.parse(row!.layout as string) as Layout,
    modelHash: row!.model_hash as string,
  };
}

/** Opens a warehouse as it stands, and changes nothing. */
export async function openStored(db: Database, name: string): Promise<StoredWarehouse> {
  if (!(await hasLedger(db, name)))
    throw new NoWarehouseError(`This database has no warehouse "${name}" yet. Run starload load.`);
  return { db, ledger: ledgerOf(db.dialect, name), layout: (await readState(db, name)).layout };
}

/** Held briefly by whatever changes the states of parts or takes an id. Take it after the publisher's lock, never before. */
export const lockLedger = (tx: Transaction, name: string): Promise<void> => tx.lock(`starload.${name}.ledger`);

/** Held for a whole step by whatever changes the warehouse's tables, and lost with the connection. Steps that run side by side share it. */
export const lockPublisher = (tx: Transaction, name: string, mode?: 'shared'): Promise<void> =>
  tx.lock(`starload.${name}.publisher`, mode);

/** A short transaction that has the ledger to itself. */
export function changeLedger<Result>(
  { db, layout }: StoredWarehouse,
  work: (tx: Transaction) => Promise<Result>,
): Promise<Result> {
  return db.transaction(async (tx) => {
    await lockLedger(tx, layout.name);
    return work(tx);
  });
}

/** A transaction that has the ledger and the warehouse's tables to itself. */
export function withBothLocks<Result>(
  db: Database,
  name: string,
  work: (tx: Transaction) => Promise<Result>,
): Promise<Result> {
  return db.transaction(async (tx) => {
    await lockPublisher(tx, name);
    await lockLedger(tx, name);
    return work(tx);
  });
}
