// An idle stack leaves its database alone, so that a serverless one can pause. Sweeps follow work, and end with it.
import { anyRow, raw, sql } from '../../databases/sql.ts';
import { feedMatcher, folderMatcher, isFileFeed } from '../../discover/file-feeds.ts';
import { isLeased } from '../../ledger/lease.ts';
import { expectSweep, isSweepComing } from '../../ledger/next-sweep.ts';
import { runningLoads } from '../../ledger/open-loads.ts';
import type { StoredWarehouse } from '../../ledger/warehouse.ts';
import type { Model } from '../../model/model.ts';
import { hasWorkToPublish } from '../../publish/publish.ts';
import type { FileStore, Service } from './service.ts';

export const SWEEP_AFTER_SECONDS = 300;

/** It sends before it records, so a fault gives two sweeps and never none. */
export async function ensureSweep({ queues }: Service, warehouse: StoredWarehouse): Promise<void> {
  if (await isSweepComing(warehouse)) return;
  const dueMs = Date.now() + SWEEP_AFTER_SECONDS * 1000;
  await queues.sendPlan({ job: 'sweep' }, SWEEP_AFTER_SECONDS);
  await expectSweep(warehouse, dueMs);
}

/** True when nothing is under way that could be stranded. A held input waits for a person, and doesn't count. */
export async function isAtRest({ store }: Service, { db, ledger, layout }: StoredWarehouse): Promise<boolean> {
  const pending = sql`${raw(ledger.parts)} where state = 'pending' and (kind <> 'file' or location = ${store.location})`;
  return !(
    (await runningLoads(db, ledger)).length > 0 ||
    (await isLeased(db, ledger)) ||
    (await anyRow(db, pending)) ||
    (await hasWorkToPublish(db, layout.name))
  );
}

/** Asks only the store whether a feed's file has been uploaded or deleted since then. */
export async function hasChangedSince(store: FileStore, { feeds }: Model, sinceMs: number): Promise<boolean> {
  if (!feeds.some(isFileFeed)) return false;
  const feedsOf = feedMatcher(feeds);
  for await (const { path, uploads } of store.list(folderMatcher(feeds))) {
    const isRecent = uploads.some(({ uploadedMs, deletedMs }) => (deletedMs ?? uploadedMs) >= sinceMs);
    if (isRecent && feedsOf(path).length > 0) return true;
  }
  return false;
}
