// From format 1, which overwrote facts in place and kept every row that a dimension was ever delivered.
import type { Transaction } from '../databases/database.ts';
import { columnList, createTable, tablesIn } from '../databases/sql.ts';
import { buildIndexes, builtIndexes } from '../ledger/indexes.ts';
import { type Ledger, LEDGER_INDEXES, LEDGER_TABLES, ledgerOf, ledgerTable, utc } from '../ledger/ledger-tables.ts';
import { idsOf } from '../ledger/part.ts';
import { sameStep, saveProgress, type StepId } from '../ledger/steps.ts';
import type { Value } from '../model/column-type.ts';
import {
  type DimensionLayout,
  type FactLayout,
  type Layout,
  named,
  namesOf,
  referencesTo,
  type Target,
  targetsIn,
} from '../schema/layout.ts';
import { membersOf } from '../schema/members.ts';
import {
  deliveredTable,
  dimensionTable,
  displacedTable,
  factMatchColumns,
  logTable,
  NOTHING_KNOWN,
  spellingsTable,
  type StarTable,
  unknownList,
  workingSchema,
} from '../schema/star-tables.ts';
import { tablesOf, withoutDroppedTables } from '../schema/target-tables.ts';

interface OldPart {
  readonly part_id: number;
  readonly kind: string;
  readonly state: string;
  readonly feed: string;
  readonly path_key: string;
  readonly stamp: string;
  readonly is_full: boolean;
  readonly reloads_part: number | null;
  readonly accepted: number;
}

interface Upgrading {
  readonly tx: Transaction;
  readonly ledger: Ledger;
  readonly layout: Layout;
  readonly parts: readonly OldPart[];
  readonly finished: readonly StepId[];
}

const LEDGER_INDEXES_OF_FORMAT_1 = [
  'counters_name',
  'loads_id',
  'parts_id',
  'parts_state',
  'parts_path',
  'parts_stamp',
  'parts_read',
  'rejects_part',
  'reject_counts_part',
];

export async function toFormat2(tx: Transaction, name: string): Promise<void> {
  const ledger = ledgerOf(tx.dialect, name);
  const [state] = await tx.query<{ layout: string; next_step: number }>(`select * from ${ledger.starload}`);
  const stored = JSON.parse(state!.layout) as Layout;
  const layout = await withoutDroppedTables(tx, stored);
  const parts = await tx.query<OldPart>(
    `select part_id, kind, state, feed, path_key, stamp, is_full, reloads_part, rows_read - rows_filtered - rows_rejected as accepted
     from ${ledger.parts} where state in ('publishing', 'loaded', 'reloaded') order by precedence`,
  );
  const finished = stepsOfFormat1(
    layout,
    parts.filter((part) => part.state === 'publishing'),
  ).slice(0, state!.next_step);
  const upgrading = { tx, ledger, layout, parts, finished };

  const ledgerTables = LEDGER_TABLES.map((each) => ({
    ...ledgerTable(name, each),
    indexes: LEDGER_INDEXES[each] ?? [],
  }));
  for (const table of ledgerTables) await complete(tx, table);
  for (const table of targetsIn(layout).flatMap((target) => tablesOf(layout, target)))
    await complete(tx, { ...table, indexes: [] });
  for (const dimension of layout.dimensions) await upgradeDimension(upgrading, dimension);
  for (const fact of layout.facts) await upgradeFact(upgrading, fact);
  // Also of the facts whose own tables the user has dropped.
  for (const table of stored.facts.flatMap((fact) => [`counts_${fact.name}`, `departed_${fact.name}`])) {
    await tx.execute(`drop table if exists ${tx.dialect.table({ schema: workingSchema(name), name: table })}`);
    await tx.execute(`delete from ${ledger.indexes} where table_name = $1`, [table]);
  }
  // Inferring is done again, since it now also notes how members are spelt.
  for (const step of finished.filter((each) => each.name !== 'infer'))
    await saveProgress(tx, ledger, { ...step, done_to: 0, most_parts: null, most_rows: null, is_done: true });
  await tx.execute(`drop table ${tx.dialect.table({ schema: workingSchema(name), name: 'snapshots' })}`);
  await tx.execute(`alter table ${ledger.starload} drop column next_step`);
  for (const column of ['replaces_part', 'is_outdated'])
    await tx.execute(`alter table ${ledger.parts} drop column ${column}`);
}

/** Format 1 recorded its place as an index into this list. */
function stepsOfFormat1({ dimensions, facts }: Layout, batch: readonly OldPart[]): StepId[] {
  const stepsOf = ({ name: target, feeds }: Target, names: readonly string[]): StepId[] =>
    batch.some(({ feed }) => feeds.includes(feed)) ? names.map((name) => ({ name, target })) : [];
  return [
    ...dimensions.flatMap((each) => stepsOf(each, each.versioned ? ['versions', 'move'] : ['versions'])),
    { name: 'infer', target: '' },
    ...facts.flatMap((each) => stepsOf(each, ['rows', ...(each.missing === 'delete' ? ['absent'] : []), 'indexes'])),
  ];
}

/** Creates a table, or adds the columns and indexes that it lacks. */
async function complete(tx: Transaction, table: StarTable): Promise<void> {
  const { dialect } = tx;
  if (!(await tablesIn(tx, table.schema)).has(table.name)) {
    for (const statement of [
      createTable(dialect, table),
      ...table.indexes.map((index) => dialect.createIndex(table, index)),
    ])
      await tx.execute(statement);
    return;
  }
  const present = await tx.query<{ name: string }>(
    'select lower(COLUMN_NAME) as name from INFORMATION_SCHEMA.COLUMNS where TABLE_SCHEMA = $1 and TABLE_NAME = $2',
    [table.schema, table.name],
  );
  for (const column of table.columns.filter(({ name }) => !namesOf(present).includes(name)))
    await tx.execute(dialect.addColumn(table, column));
  for (const index of table.indexes.filter(({ name }) => !LEDGER_INDEXES_OF_FORMAT_1.includes(name)))
    await tx.execute(dialect.createIndex(table, index));
}

async function upgradeDimension(upgrading: Upgrading, dimension: DimensionLayout): Promise<void> {
  const { tx, layout } = upgrading;
  const { dialect } = tx;
  const { table, start } = membersOf(dialect, layout, dimension);
  const delivered = dialect.table(deliveredTable(layout, dimension));
  const from = `(select _match, min(_effective) as earliest from ${delivered}
    where coalesce(_unknown, '') not like '${unknownList([NOTHING_KNOWN])}%' group by _match) d`;
  const set = { _since: `case when t.valid_from = ${start} then d.earliest else t.valid_from end` };
  await tx.execute(dialect.update({ table, set, from, on: 'd._match = t._match and t._serves_to > t.valid_from' }));
  if (referencesTo(layout, dimension.name).length > 0) {
    const columns = columnList(dialect, ['_match', ...namesOf(dimension.key)]);
    await tx.execute(
      `insert into ${dialect.table(spellingsTable(layout, dimension))} (${columns})
       select ${columns} from ${table} where _match is not null and valid_from = ${start}`,
    );
  }
  await rebuildIndex(upgrading, dimensionTable(layout, dimension), `match_dim_${dimension.name}`);
  const snapshots = await tx.query<{ part_id: number }>(
    `select part_id from ${dialect.table({ schema: workingSchema(layout.name), name: 'snapshots' })} where dimension = $1`,
    [dimension.name],
  );
  await writeLog(
    upgrading,
    dimension,
    `select _part, count(*) as n from ${delivered} group by _part`,
    new Set(idsOf(snapshots)),
  );
}

async function rebuildIndex({ tx, ledger }: Upgrading, table: StarTable, name: string): Promise<void> {
  if (!(await builtIndexes(tx, ledger, table)).includes(name)) return;
  await tx.execute(tx.dialect.dropIndex(table, { name }));
  await tx.execute(tx.dialect.createIndex(table, named(table.indexes, name)));
}

async function upgradeFact(upgrading: Upgrading, fact: FactLayout): Promise<void> {
  const { tx, layout, parts, finished } = upgrading;
  const { dialect } = tx;
  const old = (prefix: string): string =>
    dialect.table({ schema: workingSchema(layout.name), name: `${prefix}_${fact.name}` });
  // Earlier full reads have removed their rows for good.
  const isRemoving =
    fact.missing === 'delete' && !finished.some((step) => sameStep(step, { name: 'absent', target: fact.name }));
  const removing = parts.filter(
    ({ state, kind, is_full }) => isRemoving && state === 'publishing' && kind === 'read' && is_full,
  );
  await writeLog(
    upgrading,
    fact,
    `select _part, sum(row_count) as n from ${old('counts')} group by _part`,
    new Set(idsOf(removing)),
  );
  if (fact.key.length > 0) {
    const keys = columnList(dialect, namesOf(factMatchColumns(fact)));
    await tx.execute(
      `insert into ${dialect.table(displacedTable(layout, fact))} (${keys}, _part, _sheet, _row, _stays, _beaten_by)
       select ${keys}, _part, 0, row_number() over (partition by _part order by ${keys}), 0,
         case when exists (select 1 from ${dialect.table(logTable(layout, fact))} l where l.part_id = d._part and l.stands = ${dialect.boolean(true)})
           then null else 0 end
       from ${old('departed')} d`,
    );
  }
}

/** `counts` is a query for the rows that each part still has. What format 1 replaced or overwrote can't be brought back. */
async function writeLog(
  { tx, ledger, layout, parts, finished }: Upgrading,
  target: Target,
  counts: string,
  snapshots: ReadonlySet<number>,
): Promise<void> {
  const rowsOf = new Map(
    (await tx.query<{ _part: number; n: string }>(counts)).map(({ _part, n }) => [_part, Number(n)]),
  );
  const step = { name: target.kind === 'fact' ? 'rows' : 'versions', target: target.name };
  const delivered = parts.filter(({ part_id, state, feed }) =>
    state === 'publishing'
      ? target.feeds.includes(feed) && finished.some((each) => sameStep(each, step))
      : target.feeds.includes(feed) || rowsOf.has(part_id) || snapshots.has(part_id),
  );
  const [latest, entries] = [new Map<string, Record<string, Value>>(), [] as Record<string, Value>[]];
  const reloaded = new Set(delivered.map(({ reloads_part }) => reloads_part));
  for (const { part_id, kind, feed, path_key, stamp, accepted } of delivered) {
    const file = kind === 'file' ? `${feed}/${path_key}` : String(part_id);
    const [before, rows] = [latest.get(file), rowsOf.get(part_id) ?? 0];
    const replaces = kind === 'file' && target.reupload === 'replace' && !before?.row_count && !before?.is_snapshot;
    let covers_from = replaces ? (before?.covers_from ?? before?.stamp ?? '0') : null;
    if (before?.stamp === stamp) covers_from = before.covers_from!;
    if (before && replaces) before.stands = false;
    const entry = {
      part_id,
      chain: part_id,
      link: 1,
      row_count: rows,
      shown_rows: target.kind === 'fact' ? rows : 0,
      covers_from,
    };
    entries.push({
      ...entry,
      is_snapshot: snapshots.has(part_id),
      stands: !reloaded.has(part_id),
      changed_at: utc(),
      stamp,
      accepted,
    });
    latest.set(file, entries.at(-1)!);
  }
  // Which delivery overwrote a lost row was not recorded, so it may have been any later one.
  let hasLostRows = false;
  for (const entry of entries) {
    entry.is_pruned = !entry.stands;
    entry.is_final = hasLostRows;
    hasLostRows ||=
      target.kind === 'fact' && target.key.length > 0 && entry.stands === true && entry.row_count! < entry.accepted!;
  }
  const log = logTable(layout, target);
  await tx.copy(log, [entries.map((entry) => log.columns.map(({ name }) => entry[name] ?? null))]);
  for (const table of entries.length > 0 ? tablesOf(layout, target) : []) await buildIndexes(tx, ledger, table);
}
