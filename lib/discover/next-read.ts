// Decides what a feed reads next, and asks its source for the window and the ranges. Nothing is recorded here.
import { anyRow, countRows, raw, sql } from '../databases/sql.ts';
import type { ReadDetail } from '../ledger/part.ts';
import type { Warehouse } from '../ledger/warehouse.ts';
import type { Column } from '../model/model.ts';
import { IS_CURRENT, IS_INFERRED, MATCH } from '../schema/columns.ts';
import {
  groupColumns,
  type Layout,
  namesOf,
  replacesAll,
  replacesRows,
  type Target,
  targetsOf,
} from '../schema/layout.ts';
import { dimensionTable, factTable } from '../schema/star-tables.ts';
import { boundedColumn, type Bounds, countWhere } from '../sources/tables/bounds.ts';
import { byVersion, comparableSource, type FeedTable } from '../sources/tables/feed-table.ts';
import { comparedInSource } from '../sources/tables/groups.ts';
import { lookBackDigest } from '../sources/tables/look-back.ts';
import { inWindow, nextWindow, type Window } from '../sources/tables/window.ts';
import { cutRange } from './cut-ranges.ts';
import { closesMembers, type Standing } from './open-reads.ts';
import { digestOf, originOf } from './ranges.ts';

const RANGE_ROWS = 100_000;
/** Without an index each range scans the whole table, so past this many the ranges grow instead, up to a limit. */
const USUAL_RANGES = 32;
const LARGEST_RANGE_ROWS = 1_000_000;

export interface ReadOptions {
  /** Ignore the watermarks. */
  readonly full?: boolean | undefined;
  /** About how many rows a range should have. By default it depends on the table's size. */
  readonly rangeRows?: number | undefined;
}

export interface NextRead {
  readonly isFull: boolean;
  readonly detail: ReadDetail;
  readonly ranges: readonly (readonly Bounds[])[];
}

/** Null when there is nothing to add to the unfinished ranges. */
export async function nextRead(
  warehouse: Warehouse,
  table: FeedTable,
  standing: Standing,
  options: ReadOptions,
): Promise<NextRead | null> {
  const { feed, changes } = table;
  const { timeZone } = warehouse.layout;
  const kind = byVersion(feed.origin) ? 'rowversion' : 'modified';
  const basics = {
    origin: originOf(feed),
    shape: await shapeOf(warehouse, table),
    changes: changes && ({ kind, column: changes.name } as const),
  };
  const together = groupingOf(warehouse.layout, table);
  const takesChanges = changes !== null && together !== null;
  const windowFrom = async (watermark: string | null): Promise<Window> => ({
    ...(await nextWindow(table, watermark, timeZone)),
    ...(together && together.length > 0 && { together }),
  });
  const last = standing.last?.detail.restored ? standing.last.detail : standing.base?.detail;
  if (last?.origin === basics.origin) {
    const window = await windowFrom(last.window.to);
    const restored = last.restored ?? (kind === 'rowversion' && BigInt(window.to!) < BigInt(last.window.to!));
    if (restored && !options.full) return { isFull: false, detail: { ...last, restored }, ranges: [] };

    const goesOn = !restored && last.shape === basics.shape && !wantsFull(takesChanges, standing, options);
    if (goesOn && (await canGoOn(warehouse, table, standing))) {
      // A procedure's unfinished range reads up to the moment of its call, and so takes the newer changes too.
      if (!takesChanges || (table.procedure && standing.ranges.length > 0)) return null;
      const quiet = window.to === last.window.to && !standing.owed;
      const lookBack = await digestLookBack(table, window, quiet);
      if (quiet && lookBack !== null && lookBack === last.lookBack) return null;
      const ranges = await cutWindow(warehouse, table, window, false, options);
      if (quiet && ranges.length === 0 && lookBack === null) return null;
      return { isFull: false, detail: { ...basics, window, lookBack }, ranges };
    }
  }
  const window = await windowFrom(null);
  const lookBack = await digestLookBack(table, window, false);
  const before = await sizesBefore(warehouse, table, standing);
  const detail = { ...basics, window, lookBack, before, requested: options.full ?? false };
  return { isFull: true, detail, ranges: await cutWindow(warehouse, table, window, true, options) };
}

/**
 * An input replaces whole groups, so a changed row has to bring the rest of its own. Returns the source's columns that
 * tell which rows those are. Null where that would not be enough: then every read is a full one.
 */
function groupingOf(layout: Layout, table: FeedTable): string[] | null {
  const facts = targetsOf(layout, table.feed.name).filter(replacesRows);
  if (facts.some(replacesAll)) return null;
  if (facts.length === 0 || table.procedure) return [];
  const isIn = (fact: Target, { name }: Column): boolean => namesOf(groupColumns(fact)).includes(name);
  // A row that has moved doesn't say which group it left, so without a key it would be counted in both.
  const editable = table.feed.columns.filter((column) => !table.primaryKey.includes(comparableSource(table, column)!));
  if (facts.some((fact) => fact.key.length === 0 && editable.some((column) => isIn(fact, column)))) return null;
  const shared = table.feed.columns.filter((column) => facts.every((fact) => isIn(fact, column)));
  const together = namesOf(shared.filter((column) => comparedInSource(table, column) !== null));
  return together.length > 0 ? together : null;
}

/** An interrupted full read is finished first. Under `--full`, only if that began it: another may have read rows that are now stale. */
function wantsFull(takesChanges: boolean, { open, ranges }: Standing, { full }: ReadOptions): boolean {
  const interrupted = open.filter(
    (read) => read.is_full && ranges.some(({ state, read_id }) => state === 'pending' && read_id === read.part_id),
  );
  return full ? !interrupted.some((read) => read.detail.requested) : !takesChanges && interrupted.length === 0;
}

/** It comes before the rows are counted or read, so that it can't stand for one that was never loaded. */
async function digestLookBack(table: FeedTable, window: Window, quiet: boolean): Promise<string | null> {
  // On a quiet source it saves loading these rows. Otherwise it is extra work, so it must be little.
  return window.now ? lookBackDigest(table, window, quiet ? LARGEST_RANGE_ROWS : RANGE_ROWS) : null;
}

async function shapeOf({ model }: Warehouse, { db, sql: dialect, feed, matched }: FeedTable): Promise<string> {
  const { name, columns, locale, clean, where, split, lookups = [] } = feed;
  const targets = [...model.dimensions, ...model.facts]
    .filter(({ feeds }) => feeds.includes(name))
    .map((target) => ({ ...target, feeds: null, reupload: null }));
  const source = [await db.query(dialect.database), matched.map((column) => column?.name)];
  return digestOf([source, model.timeZone, columns, locale, clean, where, split, targets, ...lookups]);
}

/** Whether the reads so far, once finished, leave no row out. */
async function canGoOn(warehouse: Warehouse, table: FeedTable, { ranges, hasGap }: Standing): Promise<boolean> {
  const unbounded = ranges.some((range) => range.detail.bounds.some((each) => !boundedColumn(table, each)));
  if (hasGap || unbounded) return false;
  // Such a range takes effect at its read's time, so today's rows would enter history before changes already loaded.
  const held = ranges.find(({ state, is_full }) => state === 'held' && is_full);
  if (!held || !closesMembers(warehouse, held.feed)) return true;
  const later = sql`${raw(warehouse.ledger.parts)} where read_id > ${held.read_id} and feed = ${held.feed} and state = 'loaded' and rows_loaded > 0`;
  return !(await anyRow(warehouse.db, later));
}

async function cutWindow(
  { layout }: Warehouse,
  table: FeedTable,
  window: Window,
  isFull: boolean,
  { rangeRows }: ReadOptions,
): Promise<NextRead['ranges']> {
  if (table.procedure || (isFull && !table.splitBy && table.primaryKey.length === 0)) return [[]];
  const where = inWindow(table, window);
  const rows = await countWhere(table, where);
  if (rows === 0 && !isFull) return [];
  const size = rangeRows ?? Math.min(Math.max(RANGE_ROWS, Math.ceil(rows / USUAL_RANGES)), LARGEST_RANGE_ROWS);
  return cutRange(layout, table, { bounds: [], where, rows, pieces: Math.ceil(rows / size), isFull, window });
}

/** A read's own new rows are published before it is judged, and must not make its losses look small. */
async function sizesBefore(
  { db, layout }: Warehouse,
  { feed }: FeedTable,
  { open }: Standing,
): Promise<Record<string, number>> {
  const { dialect } = db;
  const refused = open.findLast(({ state, is_full }) => state === 'held' && is_full);
  const sizes = { ...(refused && refused.detail.before) };
  for (const target of targetsOf(layout, feed.name).filter(({ missing }) => missing !== 'keep')) {
    sizes[`${target.kind} ${target.name}`] ??= await countRows(
      db,
      target.kind === 'fact'
        ? dialect.table(factTable(layout, target))
        : `${dialect.table(dimensionTable(layout, target))} where ${MATCH} is not null
            and ${IS_CURRENT} = ${dialect.boolean(true)} and ${IS_INFERRED} = ${dialect.boolean(false)}`,
    );
  }
  return sizes;
}
