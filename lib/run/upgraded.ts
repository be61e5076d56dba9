// Opens a warehouse in today's format, and leaves its tables as the last load's model made them.
import type { Database } from '../databases/database.ts';
import { rehearse } from '../databases/rehearse.ts';
import { FORMAT_VERSION, hasLedger, openStored, readState, type StoredWarehouse } from '../ledger/warehouse.ts';
import { commitUpgrade } from '../migrate/format.ts';

export async function openUpgraded(db: Database, name: string): Promise<StoredWarehouse> {
  const stored = await openStored(db, name);
  if ((await readState(db, name)).formatVersion === FORMAT_VERSION) return stored;
  await commitUpgrade(db, name);
  return openStored(db, name);
}

/** For work that only looks. An older format is upgraded for as long as that takes, so its own release can still load it. */
export async function lookAt<Result>(
  db: Database,
  name: string,
  work: (db: Database) => Promise<Result>,
): Promise<Result> {
  if (!(await hasLedger(db, name)) || (await readState(db, name)).formatVersion === FORMAT_VERSION) return work(db);
  return rehearse(db, async (rehearsed) => work((await openUpgraded(rehearsed, name)).db));
}
