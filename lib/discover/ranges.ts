// Reading one range of a table, and splitting one that is too large.
import { createHash } from 'node:crypto';
import { sql } from '../databases/sql.ts';
import { byId, findRanges, type RangeDetail, type RangePart, withIds } from '../ledger/part.ts';
import { insertParts, type NewRange, type NewRead, supersedeParts } from '../ledger/transitions.ts';
import { changeLedger, type Warehouse } from '../ledger/warehouse.ts';
import type { Feed } from '../model/model.ts';
import { named } from '../schema/layout.ts';
import type { RecordBatch } from '../sources/records.ts';
import { boundsInWords, countWhere } from '../sources/tables/bounds.ts';
import {
  byVersion,
  changesColumn,
  describeFeed,
  feedChanged,
  type FeedTable,
  fromSource,
  isTableFeed,
  labelOf,
  type TableFeed,
} from '../sources/tables/feed-table.ts';
import { conditionsOf, readRange } from '../sources/tables/read-range.ts';
import type { Sources } from '../sources/tables/sources.ts';
import { cutRange } from './cut-ranges.ts';

const SPLIT_PIECES = 4;

/** A function counts as its text, however that is indented. */
export function digestOf(value: unknown): string {
  const json = JSON.stringify(value, (_, item: unknown) => {
    if (typeof item === 'function') return item.toString().replace(/\s*\n\s*/g, '\n');
    return item instanceof Map ? [...item] : item;
  });
  return createHash('sha256').update(json).digest('hex').slice(0, 16);
}

export function originOf(feed: TableFeed): string {
  const { origin } = feed;
  const { source, from, changes } = origin;
  const words = 'query' in from ? from.query.trim().replaceAll('\r\n', '\n') : labelOf(feed);
  return digestOf([source, words, changes && changesColumn(changes), byVersion(origin)]);
}

export function pathOf(feed: TableFeed, { window, bounds }: Pick<RangeDetail, 'window' | 'bounds'>): string {
  return [labelOf(feed), ...(window.from === null ? [] : [`since ${window.from}`]), ...bounds.map(boundsInWords)].join(
    ' ',
  );
}

/** A range of a read, or in the place of another range. */
export function newRange(feed: TableFeed, like: NewRead | RangePart, read_id: number, detail: RangeDetail): NewRange {
  const { load_id, location, stamp, delivered_at, is_full, is_forced } = like;
  const own = { kind: 'range', path: pathOf(feed, detail), read_id, detail } as const;
  return { ...own, feed: feed.name, load_id, location, stamp, delivered_at, is_full, is_forced };
}

async function describeRange(sources: Sources, part: RangePart, feed: Feed): Promise<FeedTable> {
  // The range is held, not dropped, so that its read can't pass for complete.
  if (!isTableFeed(feed) || originOf(feed) !== part.detail.origin) throw feedChanged();
  return describeFeed(sources, feed);
}

export async function* openRange(sources: Sources, part: RangePart, feed: Feed): AsyncGenerator<RecordBatch> {
  const table = await describeRange(sources, part, feed);
  try {
    yield* readRange(table, part.detail);
  } catch (error) {
    throw fromSource(table.feed, error);
  }
}

/**
 * Replaces a pending range by smaller ones, and returns them: none if it is no longer pending.
 * Null means that it can't be split, because it has no key to cut by, or only one value of it.
 */
export async function splitRange(warehouse: Warehouse, sources: Sources, part: RangePart): Promise<RangePart[] | null> {
  const { ledger, layout, model } = warehouse;
  const table = await describeRange(sources, part, named(model.feeds, part.feed));
  if (table.procedure) return null;
  const where = conditionsOf(table, part.detail);
  const { bounds: outer, window } = part.detail;
  const cut = { bounds: outer, where, window, pieces: SPLIT_PIECES, isFull: part.is_full };
  const pieces = await countWhere(table, where)
    .then((rows) => (rows < 2 ? [] : cutRange(layout, table, { ...cut, rows })))
    .catch((error: unknown) => Promise.reject(fromSource(table.feed, error)));
  if (pieces.length < 2) return null;

  return changeLedger(warehouse, async (tx) => {
    const [current] = await findRanges(tx, ledger, sql`part_id = ${part.part_id} and state = 'pending'`);
    if (!current) return [];
    await supersedeParts(tx, ledger, [current], `It was split into ${pieces.length} ranges.`);
    const ranges = pieces.map((bounds) =>
      newRange(table.feed, current, current.read_id, { ...current.detail, bounds }),
    );
    return (await findRanges(tx, ledger, withIds(await insertParts(tx, warehouse, ranges)))).sort(byId);
  });
}
