// Runs every few minutes while there is work, and picks up whatever a lost message, a dead worker or a change of model has left behind.
import { raw, sql } from '../../databases/sql.ts';
import { forgetDroppedFeeds } from '../../discover/discover-tables.ts';
import { isFileFeed } from '../../discover/file-feeds.ts';
import { retryHeldFiles, staleHolds } from '../../ledger/holds.ts';
import { utc } from '../../ledger/ledger-tables.ts';
import { instantOf, planLoad, runningLoads } from '../../ledger/open-loads.ts';
import { findParts, idsOf, inputsOf, type Part, withIds } from '../../ledger/part.ts';
import { amendParts } from '../../ledger/transitions.ts';
import { changeLedger, type Warehouse } from '../../ledger/warehouse.ts';
import { namesOf } from '../../schema/layout.ts';
import { isTableFeed } from '../../sources/tables/feed-table.ts';
import { checkReads } from '../../staging/checks/check-inputs.ts';
import { findRereads, FOLLOWS_LOOKUP, GONE, goneNotice, staleTables } from '../read-again.ts';
import { planReloads } from '../reload.ts';
import { closeFinishedUploads } from './close-uploads.ts';
import { catchUpOnAfter } from './finish-loads.ts';
import { forgetUnwanted, isIn } from './plan-files.ts';
import { aboutPart, queueParts, type Service } from './service.ts';

const MINUTE_MS = 60_000;
/** A queue's counts lag by up to a minute. */
const WHEN_EMPTY_MS = 2 * MINUTE_MS;
/** Longer than a worker can run. */
const WHEN_BUSY_MS = 30 * MINUTE_MS;
/** A load in one process is left its parts for this long. A worker might give up a file that it is still reading. */
const LOCAL_LOAD_MS = 12 * 60 * MINUTE_MS;

export async function sweep(service: Service, warehouse: Warehouse): Promise<void> {
  const { db, ledger, model } = warehouse;
  const isOurs = (part: Part): boolean => part.kind !== 'file' || part.location === service.store.location;
  const [oldest] = await runningLoads(db, ledger);
  const waitedMs = oldest ? Date.now() - instantOf(oldest.started_at) : 0;
  service.measure('OldestLoadMinutes', Math.floor(waitedMs / MINUTE_MS));

  await closeFinishedUploads(service, warehouse);
  await forgetUnwanted(service, warehouse);
  await forgetDroppedFeeds(warehouse);
  await changeLedger(warehouse, (tx) => checkReads(tx, warehouse));
  const local = sql`select load_id from ${raw(ledger.loads)}
    where state = 'running' and open_until is null and started_at > ${utc(Date.now() - LOCAL_LOAD_MS)}`;
  await requeueStranded(
    service,
    warehouse,
    (await findParts(db, ledger, sql`state = 'pending' and load_id not in (${local})`)).filter(isOurs),
  );

  const held = (await findParts(db, ledger, sql`state = 'held'`)).filter(isOurs);
  service.measure('HeldInputs', held.length);
  const stale = await staleHolds(db, warehouse, inputsOf(held));
  const changed = model.feeds.filter(({ name }) => stale.some(({ feed }) => feed === name));
  const startedBy = 'a change to the model or a lookup table';
  if (changed.some(isFileFeed)) {
    const isDue = (part: Part): boolean => isOurs(part) && namesOf(changed).includes(part.feed);
    await planLoad(warehouse, { startedBy }, async (load) =>
      queueParts(service, await retryHeldFiles(warehouse, load, isDue)),
    );
  }
  await readStaleAgain(service, warehouse);
  const [table, ...tables] = changed.filter(isTableFeed).map(({ name }) => name);
  if (table !== undefined) await service.queues.sendPlan({ feeds: [table, ...tables], startedBy });
  await catchUpOnAfter(warehouse);
}

/** Reads the inputs again whose looked-up values have changed. */
async function readStaleAgain(service: Service, warehouse: Warehouse): Promise<void> {
  const { store, queues, model } = service;
  const startedBy = FOLLOWS_LOOKUP;
  const { versions, gone } = await findRereads(warehouse, model.feeds, { isThere: isIn(store), looksAgain: false });
  const notice = gone.length > 0 ? goneNotice(gone) : undefined;
  if (versions.length > 0 || notice)
    await planLoad(warehouse, { startedBy, notice }, async (load) =>
      queueParts(service, await planReloads(warehouse, load, versions, '**')),
    );
  for (const part of gone) service.log(GONE, aboutPart(part));
  const [table, ...tables] = namesOf(await staleTables(warehouse, model.feeds));
  if (table !== undefined) await queues.sendPlan({ feeds: [table, ...tables], full: true, startedBy });
}

/** A second message for a part does no harm, but behind a long queue every part would get one. */
async function requeueStranded(service: Service, warehouse: Warehouse, pending: readonly Part[]): Promise<void> {
  for (const kind of ['file', 'range'] as const) {
    const own = pending.filter((part) => part.kind === kind);
    if (own.length === 0) continue;
    const { waiting, hidden } = await service.queues.backlog(kind);
    const before = Date.now() - (hidden > 0 ? WHEN_BUSY_MS : WHEN_EMPTY_MS);
    const stranded = waiting > 0 ? [] : own.filter(({ queued_at }) => instantOf(queued_at) < before);
    if (stranded.length === 0) continue;
    await queueParts(service, stranded);
    const where = sql`state = 'pending' and ${withIds(idsOf(stranded))}`;
    await changeLedger(warehouse, (tx) => amendParts(tx, warehouse.ledger, { queued_at: utc() }, where));
    service.log('Queued stranded parts again', { kind, parts: stranded.length });
  }
}
