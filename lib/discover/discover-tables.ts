// Plans the table feeds of a load: fixes each one's window, and records its read and its ranges.
import type { Transaction } from '../databases/database.ts';
import { query, raw, sql } from '../databases/sql.ts';
import { messageOf, StarloadError } from '../errors.ts';
import type { Load } from '../ledger/loads.ts';
import { byId, findParts, findRanges, nextStamp, type RangePart } from '../ledger/part.ts';
import { holdPart, insertParts, type NewRead, supersedeParts } from '../ledger/transitions.ts';
import { changeLedger, type Warehouse } from '../ledger/warehouse.ts';
import { memoize } from '../model/memoize.ts';
import type { Feed } from '../model/model.ts';
import { namesOf, targetsOf } from '../schema/layout.ts';
import { describeFeed, fromSource, isTableFeed, labelOf, type TableFeed } from '../sources/tables/feed-table.ts';
import type { Sources } from '../sources/tables/sources.ts';
import { losesUnread, needsOrder } from './cut-ranges.ts';
import { type NextRead, nextRead, type ReadOptions } from './next-read.ts';
import { coveredBefore, resume, type Standing, standingOf, supersedeUnfinished } from './open-reads.ts';
import { newRange, pathOf } from './ranges.ts';

export interface TablesRequest extends ReadOptions {
  /** Feeds of files are passed over. */
  readonly feeds: readonly Feed[];
  readonly sources: Sources;
}

export interface FeedFailure {
  readonly feed: string;
  readonly reason: string;
}

export interface TableFindings {
  /** The pending ranges: the new ones, and those that earlier loads left. Even with none, there may be a read to publish. */
  readonly parts: readonly RangePart[];
  readonly failures: readonly FeedFailure[];
}

export async function discoverTables(warehouse: Warehouse, load: Load, request: TablesRequest): Promise<TableFindings> {
  await forgetDroppedFeeds(warehouse);
  const parts: RangePart[] = [];
  const failures: FeedFailure[] = [];
  const reach = memoize((source: string) => request.sources.reach(source));
  for (const feed of request.feeds.filter(isTableFeed)) {
    try {
      // A source that is down is tried once, since each try takes its time-outs and retries.
      await reach(feed.origin.source);
      parts.push(...(await discoverFeed(warehouse, load, feed, request)));
    } catch (error) {
      failures.push({ feed: feed.name, reason: messageOf(error) });
    }
  }
  return { parts, failures };
}

async function discoverFeed(
  warehouse: Warehouse,
  load: Load,
  feed: TableFeed,
  request: TablesRequest,
): Promise<RangePart[]> {
  const { db, ledger } = warehouse;
  const table = await describeFeed(request.sources, feed);
  for (;;) {
    // The ledger is read before the source is, so that a concurrent plan's window can't look like a restore.
    const seen = await standingOf(db, ledger, feed.name);
    const next = await nextRead(warehouse, table, seen, request).catch((error: unknown) => {
      throw fromSource(feed, error);
    });
    const pending = await changeLedger(warehouse, async (tx) => {
      const standing = await standingOf(tx, ledger, feed.name);
      if (standing.last?.part_id !== seen.last?.part_id || standing.owed?.part_id !== seen.owed?.part_id) return null;
      const clock = await clockFor(tx, warehouse, load, feed);
      await record(tx, warehouse, { ...load, clock }, feed, standing, next);
      return (await findRanges(tx, ledger, sql`state = 'pending' and feed = ${feed.name}`)).sort(byId);
    });
    if (!pending) continue;
    if (next?.detail.restored) throw new StarloadError(restoredReason(feed));
    return pending;
  }
}

const restoredReason = (feed: TableFeed): string =>
  `Source ${feed.origin.source} is at an earlier rowversion than ${labelOf(feed)} was last read at. It may have been restored, ` +
  `or be another database. If it is the right one, run load --feed ${feed.name} --full.`;

/** A later read shows a later state of the table, so it never takes effect earlier, even if its load started first. */
async function clockFor(tx: Transaction, { ledger }: Warehouse, load: Load, feed: Feed): Promise<string> {
  const reads = sql`${raw(ledger.parts)} where feed = ${feed.name} and kind <> 'file'`;
  const [row] = await query<{ latest: string | null }>(tx, sql`select max(delivered_at) as latest from ${reads}`);
  return row!.latest !== null && row!.latest > load.clock ? row!.latest : load.clock;
}

async function record(
  tx: Transaction,
  warehouse: Warehouse,
  load: Load,
  feed: TableFeed,
  standing: Standing,
  next: NextRead | null,
): Promise<void> {
  const { ledger, layout } = warehouse;
  const restored = next?.detail.restored;
  if (restored && standing.last!.detail.restored) return;
  if (next?.isFull || restored) await supersedeUnfinished(tx, ledger, standing, next.detail.shape);
  else await resume(tx, warehouse, load, standing);
  if (!next) return;

  const { origin, window } = next.detail;
  const read: NewRead = {
    load_id: load.id,
    feed: feed.name,
    kind: 'read',

    location: feed.origin.source,
    path: restored ? labelOf(feed) : pathOf(feed, { window, bounds: [] }),
    detail: next.detail,
    stamp: await nextStamp(tx, ledger),
    delivered_at: load.clock,
    is_full: next.isFull,
    reloads_part: next.isFull || restored ? null : (standing.owed?.part_id ?? null),
    is_forced: load.force,
  };
  const [id] = (await insertParts(tx, warehouse, [read])) as [number];
  // The refusal is recorded, or it would lapse as soon as the source's counter had caught up.
  if (restored) await holdPart(tx, ledger, id, { reason: restoredReason(feed) });
  const covered = next.isFull ? [] : coveredBefore(standing, id);
  const targets = targetsOf(layout, feed.name);
  const ordered = needsOrder(targets);
  const removes = targets.some((target) => losesUnread(target, next.isFull));
  const ranges = next.ranges.map((bounds) =>
    newRange(feed, read, id, { origin, window, bounds, covered, ordered, removes }),
  );
  await insertParts(tx, warehouse, ranges);
}

export async function forgetDroppedFeeds(warehouse: Warehouse): Promise<void> {
  const { db, ledger, model } = warehouse;
  const kept = namesOf(model.feeds.filter(isTableFeed));
  const open = await findParts(db, ledger, sql`kind <> 'file' and state in ('pending', 'held', 'reading')`);
  const orphaned = open.filter(({ feed }) => !kept.includes(feed));
  if (orphaned.length > 0)
    await changeLedger(warehouse, (tx) =>
      supersedeParts(tx, ledger, orphaned, 'The model no longer reads this table.'),
    );
}
