// The plan worker.
import { sql } from '../../databases/sql.ts';
import { discoverTables, type TableFindings, type TablesRequest } from '../../discover/discover-tables.ts';
import { StarloadError } from '../../errors.ts';
import type { Load } from '../../ledger/loads.ts';
import { planLoad, runningLoads } from '../../ledger/open-loads.ts';
import { findParts, idsOf, withIds } from '../../ledger/part.ts';
import { amendParts } from '../../ledger/transitions.ts';
import { changeLedger, type Warehouse } from '../../ledger/warehouse.ts';
import { openMigrated } from '../../migrate/migrate.ts';
import { groupBy } from '../../model/group-by.ts';
import type { Feed } from '../../model/model.ts';
import { chooseFeeds } from '../feeds.ts';
import { startCommand } from './commands.ts';
import { planFiles, scanStore } from './plan-files.ts';
import { PlanRequest, readCommandRequest, readRequest, readsTables } from './plan-request.ts';
import { queueParts, type Service } from './service.ts';
import { sweep } from './sweep.ts';
import { wakePublisher } from './wake-publisher.ts';

export async function plan(service: Service, message: unknown, messageId?: string): Promise<void> {
  const { model } = service;
  const command = readCommandRequest(message);
  if (command) return startCommand(service, command, messageId);
  const request = readRequest(PlanRequest, message);
  const feeds = chooseFeeds(model, request.feeds);
  const { job = 'load' } = request;
  if (job === 'load') return tryAgain(service, request, feeds, (await planRequested(service, request)).failures);
  const warehouse = await openMigrated(service.db, model);
  try {
    if (job === 'scan') await queueParts(service, await scanStore(service, warehouse, model.feeds));
    await sweep(service, warehouse);
  } finally {
    await wakePublisher(service, warehouse, { hasSwept: true });
  }
}

type FeedFailures = TableFindings['failures'];

const reasonOf = (failures: FeedFailures): string => failures.map(({ feed, reason }) => `${feed}: ${reason}`).join(' ');

/** Starts a load, and queues its parts. It will end as failed if some feeds could not be planned. */
export async function planRequested(
  service: Service,
  request: PlanRequest,
): Promise<{ load: number; failures: FeedFailures }> {
  const { startedBy = 'operator', force } = request;
  const feeds = chooseFeeds(service.model, request.feeds);
  const warehouse = await openMigrated(service.db, service.model);
  const planned = { load: 0, failures: [] as FeedFailures };
  try {
    await planLoad(warehouse, { startedBy, force: force === true }, async (load) => {
      planned.load = load.id;
      planned.failures = await planFeeds(service, warehouse, load, feeds, request);
      if (planned.failures.length > 0) throw new UnplannedError(reasonOf(planned.failures));
    });
  } catch (error) {
    if (!(error instanceof UnplannedError)) throw error;
  } finally {
    await wakePublisher(service, warehouse);
  }
  return planned;
}

class UnplannedError extends StarloadError {}

async function tryAgain(
  { queues, log }: Service,
  request: PlanRequest,
  feeds: readonly Feed[],
  failures: FeedFailures,
): Promise<void> {
  const [first, ...others] = failures.map(({ feed }) => feed);
  if (first === undefined) return;
  const reason = reasonOf(failures);
  if (failures.length === feeds.length) throw new StarloadError(reason);
  // Another try of the whole request would start the other feeds' reads over.
  await queues.sendPlan({ ...request, feeds: [first, ...others] });
  log('Some feeds could not be planned, and will be tried again', { reason });
}

async function planFeeds(
  service: Service,
  warehouse: Warehouse,
  load: Load,
  feeds: readonly Feed[],
  request: PlanRequest,
): Promise<FeedFailures> {
  const files = await planFiles(service, warehouse, load, feeds, request);
  const tables = readsTables(request) ? feeds : [];
  const { parts, failures } = await planRanges(service, warehouse, load, { ...request, feeds: tables });
  // Nothing is sent until all is recorded, so that rows wait for a translation table of the same load.
  await queueParts(service, [...files, ...parts]);
  service.log('Planned a load', { load: load.id, files: files.length, ranges: parts.length });
  return failures;
}

/**
 * Plans table feeds, and returns the ranges to queue. A plan takes over the ranges that it finds unfinished, but here
 * a running load's are still in the queue. They go back to that load, or it would be announced half done.
 */
async function planRanges(
  { sources }: Service,
  warehouse: Warehouse,
  load: Load,
  request: Omit<TablesRequest, 'sources'>,
): Promise<TableFindings> {
  const { db, ledger } = warehouse;
  const unfinished = await findParts(db, ledger, sql`kind <> 'file' and state in ('pending', 'reading')`);
  const { parts, failures } = await discoverTables(warehouse, load, { ...request, sources });
  const returned = await changeLedger(warehouse, async (tx) => {
    const running = new Set((await runningLoads(tx, ledger)).map(({ load_id }) => load_id));
    const underWay = unfinished.filter(({ load_id }) => running.has(load_id));
    const alike = groupBy(underWay, ({ load_id, queued_at }) => `${load_id} ${queued_at}`);
    for (const group of alike.values()) {
      const { load_id, queued_at } = group[0]!;
      await amendParts(tx, ledger, { load_id, queued_at }, sql`load_id = ${load.id} and ${withIds(idsOf(group))}`);
    }
    return new Set(idsOf(underWay));
  });
  return { parts: parts.filter(({ part_id }) => !returned.has(part_id)), failures };
}
