// The columns of a feed's staging tables. They follow from the layout alone, so the publisher works out the same.
import type { Dialect } from '../databases/dialect.ts';
import { INT, text } from '../databases/sql.ts';
import type { Index, Table, TableColumn } from '../databases/table.ts';
import { CALENDAR } from '../model/model.ts';
import { LINEAGE_COLUMNS, MATCH_COLUMN } from './columns.ts';
import {
  type FactLayout,
  type FeedLayout,
  groupColumns,
  hasGroups,
  inUse,
  type Layout,
  type LayoutColumn,
  named,
  namesOf,
  type ReferenceLayout,
  referencesFrom,
  type Target,
  targetsOf,
} from './layout.ts';
import { exact, matchesAsText, workingSchema } from './star-tables.ts';

/** A staged column that stands for some of the feed's: a key in its matching form, or a calendar key. */
export interface StagedKey {
  readonly name: string;
  readonly by: readonly string[];
  /** The key that it has to match, or null for the calendar's. */
  readonly key: readonly LayoutColumn[] | null;
  /** The dimension whose members it mentions, if it is a reference. */
  readonly dimension: string | null;
  readonly missing?: ReferenceLayout['missing'];
}

export interface StageShape {
  readonly feed: FeedLayout;
  readonly targets: readonly Target[];
  /** The feed's columns that some target stores. */
  readonly plain: readonly LayoutColumn[];
  readonly keys: readonly StagedKey[];
  /** Rows say which attributes their input lacked. */
  readonly tracksUnknown: boolean;
  /** The staged columns by which a target's rows are the same row. */
  matchColumns(target: Target): string[];
  referenceColumn(reference: ReferenceLayout): string;
  groupColumn(fact: FactLayout): string;
}

export function stageShape(layout: Layout, feedName: string): StageShape {
  const feed = named(layout.feeds, feedName);
  const targets = targetsOf(layout, feedName);
  const keys = new Map<string, StagedKey>();

  function stagedKey(
    by: readonly string[],
    key: StagedKey['key'],
    dimension: string | null,
    missing?: StagedKey['missing'],
  ): string {
    const id = JSON.stringify([by, dimension, missing]);
    if (!keys.has(id)) keys.set(id, { name: `_k${keys.size}`, by, key, dimension, missing });
    return keys.get(id)!.name;
  }
  function matchColumns(target: Target): string[] {
    const key = namesOf(target.key);
    return target.kind === 'fact' && !matchesAsText(target) ? key : [stagedKey(key, target.key, null)];
  }
  function referenceColumn({ by, dimension, missing }: ReferenceLayout): string {
    return stagedKey(by, dimension === CALENDAR ? null : named(layout.dimensions, dimension).key, dimension, missing);
  }
  const groupColumn = (target: Target): string => stagedKey(namesOf(groupColumns(target)), groupColumns(target), null);

  for (const target of targets) {
    matchColumns(target);
    referencesFrom(target, feed).forEach(referenceColumn);
    if (hasGroups(target)) groupColumn(target);
  }
  const stored = new Set(targets.flatMap(storedColumns));
  return {
    feed,
    targets,
    plain: feed.columns.filter(({ name }) => stored.has(name)),
    keys: [...keys.values()],
    tracksUnknown: targets.some(({ kind }) => kind === 'dimension'),
    matchColumns,
    referenceColumn,
    groupColumn,
  };
}

/** The columns that a row needs a value in to belong to a target. */
export function requiredColumns(target: Target): string[] {
  const time = target.kind === 'fact' ? target.asOf?.name : target.effective;
  return [...namesOf(target.key), ...(time ? [time] : []), ...namesOf(groupColumns(target))];
}

function storedColumns(target: Target): string[] {
  return [...requiredColumns(target), ...namesOf(inUse(target.kind === 'fact' ? target.columns : target.attributes))];
}

/** A filtered row takes its key, or the earlier rows of its group, out of a fact. */
export const needsFiltered = ({ targets }: StageShape): boolean =>
  targets.some((target) => target.kind === 'fact' && (target.key.length > 0 || hasGroups(target)));

export function takesBranch(target: Target, feed: FeedLayout, branch: number): boolean {
  return target.branch === null || feed.branches[branch] === target.branch;
}

export function rowsTable(layout: Layout, shape: StageShape, name: string): Table {
  const keys = shape.keys.map(({ name, key }): TableColumn => (key ? { ...MATCH_COLUMN, name } : { name, type: INT }));
  return {
    schema: workingSchema(layout.name),
    name,
    isFilledInBulk: true,
    columns: [
      ...LINEAGE_COLUMNS,
      { name: '_branch', type: INT },
      ...shape.plain.map(exact),
      ...keys,
      ...(shape.tracksUnknown ? [{ name: '_unknown', type: text(), binary: true }] : []),
    ],
  };
}

/** Each member that a part's rows refer to, once, with its key as first spelt. Null when the feed has no references. */
export function mentionsTable(layout: Layout, shape: StageShape, rowsTableName: string): Table | null {
  const references = shape.keys.filter(({ dimension }) => dimension !== null);
  if (references.length === 0) return null;
  const spellings = Array.from({ length: Math.max(...references.map(({ by }) => by.length)) }, (_, place) =>
    spellingColumn(place),
  );
  return {
    schema: workingSchema(layout.name),
    name: `${rowsTableName}_mentions`,
    isFilledInBulk: true,
    columns: [
      ...LINEAGE_COLUMNS,
      { name: '_dimension', type: INT },
      MATCH_COLUMN,
      ...spellings.map((name) => ({ name, type: text(), binary: true })),
    ],
  };
}

/** Each dimension picks out its own mentions, and past this many an index costs less than their scans. */
const MOST_SCANNING_DIMENSIONS = 10;

export function mentionsIndex({ keys }: StageShape, { name }: Table): Index | null {
  const dimensions = new Set(keys.flatMap(({ dimension }) => dimension ?? []));
  return dimensions.size > MOST_SCANNING_DIMENSIONS ? { name: `by_${name}`, columns: ['_dimension'] } : null;
}

export const spellingColumn = (place: number): string => `_spelt${place}`;

/** How the mentions table names a dimension. The calendar is -1. */
export const dimensionNumber = (layout: Layout, name: string): number => namesOf(layout.dimensions).indexOf(name);

export function dropStageTables(dialect: Dialect, warehouse: string, name: string): string[] {
  const schema = workingSchema(warehouse);
  return [name, `${name}_mentions`].map((table) => `drop table if exists ${dialect.table({ schema, name: table })}`);
}
