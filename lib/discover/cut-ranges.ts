// Chooses the column by which rows are cut into ranges, and cuts them.
import {
  groupColumns,
  inUse,
  type Layout,
  namesOf,
  replacesRows,
  takesSnapshots,
  type Target,
  targetsOf,
} from '../schema/layout.ts';
import { type Bounds, cutPoints, piecesOf } from '../sources/tables/bounds.ts';
import { anyDisagree, type Identity } from '../sources/tables/disagreement.ts';
import { comparableSource, type FeedTable } from '../sources/tables/feed-table.ts';
import { needsOwnOrder } from '../sources/tables/read-range.ts';
import type { SourceColumn } from '../sources/tables/source-dialect.ts';
import type { Window } from '../sources/tables/window.ts';

export interface Cut {
  /** The range to cut, and all the conditions on its rows. */
  readonly bounds: readonly Bounds[];
  readonly where: readonly string[];
  readonly rows: number;
  readonly pieces: number;
  readonly isFull: boolean;
  readonly window: Window;
}

/** True if a row that a read misses is closed or removed. */
export const losesUnread = (target: Target, isFull: boolean): boolean =>
  replacesRows(target) || (isFull && takesSnapshots(target));

export const needsOrder = (targets: readonly Target[]): boolean =>
  targets.some(({ duplicates }) => duplicates === 'last');

/** Returns the range alone if it can't be cut. */
export async function cutRange(layout: Layout, table: FeedTable, cut: Cut): Promise<(readonly Bounds[])[]> {
  let best: (readonly Bounds[])[] = [cut.bounds];
  const targets = targetsOf(layout, table.feed.name);
  if (cut.pieces < 2 || (needsOwnOrder(table) && needsOrder(targets))) return best;
  for (const column of await candidates(targets, table, cut)) {
    const points = await cutPoints(table, column, cut.where, Math.ceil(cut.rows / cut.pieces));
    if (points.length >= best.length) best = piecesOf(cut.bounds, column, points);
    // The first column of a composite key may have only a few values.
    if (best.length * 2 > cut.pieces) break;
  }
  return best;
}

async function candidates(targets: readonly Target[], table: FeedTable, cut: Cut): Promise<SourceColumn[]> {
  const { splitBy, primaryKey } = table;
  const keyOf = (target: Target): SourceColumn[] => identityOf(table, target).map(({ column }) => column);
  const keys = [...new Set([...primaryKey, ...targets.flatMap(keyOf)])].filter(({ kind }) => kind !== 'other');

  // A row whose value changed in mid-read could slip from an unread range into a read one, and be taken for deleted.
  const removing = targets.filter((target) => losesUnread(target, cut.isFull));
  // A group that changed between two ranges would be read in part, so a read of changes is cut only between groups.
  const together = cut.isFull ? undefined : cut.window.together;
  const groups = together?.flatMap((name) => table.matched[namesOf(table.feed.columns).indexOf(name)] ?? []);
  const isSteady = (column: SourceColumn): boolean =>
    groups?.includes(column) ??
    (primaryKey.includes(column) ||
      removing.every((target) => keyOf(target).includes(column) || namesGroup(table, target, column)));
  let columns = groups ?? keys.filter((column) => primaryKey.includes(column));
  if (splitBy) columns = isSteady(splitBy) ? [splitBy] : (groups ?? keys.filter(isSteady));

  // Rows that disagree under one key are only found out within one range.
  const keepsTogether = (target: Target) => (column: SourceColumn) => isExactKey(table, target, column);
  const keyed = targets.filter(({ key }) => key.length > 0);
  const repeating = keyed.filter((target) => primaryKey.length === 0 || !primaryKey.every(keepsTogether(target)));
  for (const target of repeating.filter((each) => !columns.every(keepsTogether(each)))) {
    const [key, content] = [identityOf(table, target), contentOf(table, target)];
    // The source can't compare a key that the model computes, so only the user can say that it is safe to cut.
    if (key.length === 0 && !splitBy) return [];
    if (key.length === 0 || content.length === 0 || !(await anyDisagree(table, key, content, cut.where))) continue;
    return keys.filter((column) => isSteady(column) && repeating.every((each) => keepsTogether(each)(column)));
  }
  return columns;
}

/** The parts of a target's key that come straight from the source. */
function identityOf(table: FeedTable, target: Target): (Identity & { readonly kind: string })[] {
  const names = [...namesOf(target.key), target.kind === 'dimension' ? target.effective : null];
  return table.feed.columns.flatMap((part) => {
    const column = comparableSource(table, part);
    if (!column || !names.includes(part.name)) return [];
    const { kind } = part.type;
    return { column, kind, asDay: kind === 'date' && ['datetime', 'instant'].includes(column.kind) };
  });
}

const namesGroup = ({ feed, matched }: FeedTable, target: Target, column: SourceColumn): boolean =>
  feed.columns.some(({ name }, place) => matched[place] === column && namesOf(groupColumns(target)).includes(name));

/** True when rows with one key can't differ in the column, as they can in a text's case or a rounded number's digits. */
function isExactKey(table: FeedTable, target: Target, column: SourceColumn): boolean {
  const part = identityOf(table, target).find((each) => each.column === column);
  return part !== undefined && part.kind !== 'boolean' && ['integer', 'uuid', 'date'].includes(column.kind);
}

function contentOf({ feed, matched }: FeedTable, target: Target): SourceColumn[] {
  const attributes =
    target.kind === 'dimension' ? inUse(target.attributes).flatMap(({ name, parent }) => parent?.by ?? name) : null;
  // A function or a lookup may go by any column.
  const all =
    !attributes || feed.columns.some(({ name, derive, taken }) => (derive ?? taken) && attributes.includes(name));
  return [...new Set(feed.columns.flatMap(({ name }, i) => ((all || attributes.includes(name)) && matched[i]) || []))];
}
