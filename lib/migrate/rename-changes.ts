// The statements that rename things, in the warehouse's tables and wherever the ledger keeps a name.
// A model's names have no quotes in them, so they can stand in the plain text that `plan --sql` prints.
import { LEDGER_TABLES, ledgerTable, renameFeedInLedger } from '../ledger/ledger-tables.ts';
import { type FeedLayout, namesOf, type Target } from '../schema/layout.ts';
import { tableLabel } from '../schema/mirror.ts';
import { asType1, deliveredTable, type StarTable, unknownList } from '../schema/star-tables.ts';
import { tablesOf } from '../schema/target-tables.ts';
import type { Renaming } from './renames.ts';
import { about, type Change, type ChangeContext } from './table-changes.ts';

type Item = { readonly name: string };

/** The items whose names differ from those in the same places, each with its old name. */
const changed = <Each extends Item>(before: readonly Each[], after: readonly Each[]): [string, Each][] =>
  after.flatMap((item, place) => (item.name === before[place]!.name ? [] : [[before[place]!.name, item]]));

const reword = (table: string, column: string, from: string, to: string): string =>
  `update ${table} set ${column} = '${to}' where ${column} = '${from}'`;

function tablePairs(
  { stored }: ChangeContext,
  { renamed }: Renaming,
  [old, target]: readonly [Target, Target],
): [StarTable, StarTable][] {
  const before = tablesOf(stored, old);
  return tablesOf(renamed, target).map((table, place) => [before[place]!, table]);
}

/** The names that the built indexes have after the renames. */
export function builtAfter(context: ChangeContext, renaming: Renaming): Set<string> {
  const tables = renaming.targets.flatMap((pair) => tablePairs(context, renaming, pair));
  const names = new Map(tables.flatMap(([before, after]) => changed(before.indexes, after.indexes)));
  return new Set([...context.built].map((name) => names.get(name)?.name ?? name));
}

export function renameChanges(context: ChangeContext, renaming: Renaming): Change[] {
  const feeds = renaming.feeds.flatMap(([old, feed]) => renameInFeed(context, old, feed));
  const targets = renaming.targets.flatMap((pair) => [
    ...tablePairs(context, renaming, pair).flatMap(([before, after], place) =>
      renameInTable(context, before, after).map((change) => (place === 0 ? change : { ...change, description: null })),
    ),
    { description: null, statements: [...renameInLedger(context, ...pair), ...renameInLists(context, ...pair)] },
  ]);
  return [...feeds, ...targets].filter(({ statements }) => statements.length > 0);
}

function renameInFeed({ ledger }: ChangeContext, old: FeedLayout, feed: FeedLayout): Change[] {
  const ofFeed = `part_id in (select part_id from ${ledger.parts} where feed = '${old.name}')`;
  const rejects = changed(old.columns, feed.columns).flatMap(([from, { name }]) =>
    [ledger.rejects, ledger.reject_counts].map((table) => `${reword(table, 'column_name', from, name)} and ${ofFeed}`),
  );
  const files = old.name === feed.name ? [] : renameFeedInLedger(ledger, old.name, feed.name);
  return [
    { description: null, statements: rejects },
    { description: `rename the feed ${old.name} to ${feed.name}`, statements: files },
  ];
}

function renameInTable({ dialect, ledger, built }: ChangeContext, before: StarTable, after: StarTable): Change[] {
  const changes = changed(before.columns, after.columns).map(([from, { name }]) => ({
    description: about(name, `rename ${tableLabel(before)}.${from} to ${name}`),
    statements: [dialect.renameColumn(before, from, name)],
  }));
  if (before.name === after.name) return changes;
  const indexes = changed(before.indexes, after.indexes).filter(([name]) => built.has(name));
  const statements = [
    ...dialect.renameTable(before, after.name, new Map(indexes)),
    reword(ledger.indexes, 'table_name', before.name, after.name),
    ...indexes.map(([from, { name }]) => reword(ledger.indexes, 'name', from, name)),
  ];
  return [...changes, { description: `rename ${tableLabel(before)} to ${after.name}`, statements }];
}

/** The ledger's tables name a target in a column that is called after its kind. */
function renameInLedger(
  { ledger, stored }: ChangeContext,
  { kind, name: from }: Target,
  { name: to }: Target,
): string[] {
  if (from === to) return [];
  const naming = LEDGER_TABLES.filter((table) => namesOf(ledgerTable(stored.name, table).columns).includes(kind));
  const statements = naming.map((table) => reword(ledger[table], kind, from, to));
  if (kind === 'fact') return statements;
  // A dimension that the user dropped may have left its counter under the new name.
  return [
    ...statements,
    `delete from ${ledger.counters} where name = 'dim_${to}'`,
    reword(ledger.counters, 'name', `dim_${from}`, `dim_${to}`),
  ];
}

function renameInLists({ dialect, stored }: ChangeContext, old: Target, target: Target): string[] {
  if (old.kind === 'fact' || target.kind === 'fact') return [];
  const records = dialect.table(deliveredTable(stored, target));
  return changed(old.attributes, target.attributes)
    .flatMap(([from, { name }]) => [[from, name] as const, [asType1(from), asType1(name)] as const])
    .map(([from, to]) => {
      const listed = `'${unknownList([from])}'`;
      return `update ${records} set _unknown = replace(_unknown, ${listed}, '${unknownList([to])}') where ${dialect.contains('_unknown', listed)}`;
    });
}
