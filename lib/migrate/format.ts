import type { Database, Transaction } from '../databases/database.ts';
import { ledgerOf } from '../ledger/ledger-tables.ts';
import { readState, withBothLocks } from '../ledger/warehouse.ts';
import { toFormat2 } from './format-2.ts';

export type Upgrade = (tx: Transaction, warehouse: string) => Promise<void>;

/** Entry n takes a ledger from format n + 1 to the next. A change to what is stored adds one. */
const UPGRADES: readonly Upgrade[] = [toFormat2];

export async function upgradeFormat(
  tx: Transaction,
  warehouse: string,
  stored: number,
  upgrades: readonly Upgrade[] = UPGRADES,
): Promise<void> {
  if (stored > upgrades.length) return;
  for (const upgrade of upgrades.slice(stored - 1)) await upgrade(tx, warehouse);
  await tx.execute(`update ${ledgerOf(tx.dialect, warehouse).starload} set format_version = ${upgrades.length + 1}`);
}

export const commitUpgrade = (db: Database, name: string): Promise<void> =>
  withBothLocks(db, name, async (tx) => upgradeFormat(tx, name, (await readState(tx, name)).formatVersion));
