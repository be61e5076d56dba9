// Gives every member and day that facts or dimensions mention a row, so that each reference resolves.
import { analyze, columnList, INT, type Materialize, takenFrom, withTemporaries } from '../../databases/sql.ts';
import { buildIndexes } from '../../ledger/indexes.ts';
import { ledgerTable } from '../../ledger/ledger-tables.ts';
import { lockCommon } from '../../ledger/steps.ts';
import type { ColumnType } from '../../model/column-type.ts';
import { CALENDAR } from '../../model/model.ts';
import { calendarTable, insertDays } from '../../schema/calendar.ts';
import { CALENDAR_KEY, lineage, LINEAGE, MATCH, PART, ROW, SHEET } from '../../schema/columns.ts';
import { type DimensionLayout, named, namesOf, referencesOf, referrersOf, type Target } from '../../schema/layout.ts';
import { membersOf } from '../../schema/members.ts';
import { isMirrored } from '../../schema/mirror.ts';
import { dimensionNumber, spellingColumn } from '../../schema/stage-tables.ts';
import { dimensionTable, mentionColumn, spellingsTable } from '../../schema/star-tables.ts';
import { lookAtTheirs } from '../adopt/adopt-dimension.ts';
import {
  ANALYZE_ROWS,
  arrivesLate,
  type Batch,
  recordMemberChanges,
  type StagedSource,
  stagedSources,
  unionOf,
} from '../batch.ts';
import { insertVersions } from '../dimensions/apply-versions.ts';
import { doubtMembers } from './doubts.ts';

export async function inferMembers(batch: Batch, dimensions: readonly string[]): Promise<void> {
  const sources = stagedSources(batch, batch.parts);
  for (const name of dimensions) {
    const mentions = stagedMentions(batch, name, sources);
    if (!mentions) continue;
    if (name !== CALENDAR) await addMentioned(batch, named(batch.layout.dimensions, name), mentions);
    else
      await addDays(
        batch,
        `select ${guardedCast(batch, name, `m.${MATCH}`, INT)} as day_key, m.${PART} from ${mentions} m`,
      );
  }
}

/** Does so for a dimension's parents at once, since its new versions have to point at them. */
export async function inferParents(batch: Batch, child: DimensionLayout): Promise<void> {
  const arriving = { ...batch, parts: batch.parts.filter(({ state }) => state === 'publishing') };
  for (const name of new Set(referencesOf(child).map(({ dimension }) => dimension))) {
    const mentions = stagedMentions(arriving, name);
    if (mentions) await addMentioned(arriving, named(batch.layout.dimensions, name), mentions);
  }
}

const dimensionsOf = ({ shape }: StagedSource): string[] => shape.keys.flatMap(({ dimension }) => dimension ?? []);

/** SQL Server may convert a row before it has filtered it out, and other dimensions' mentions are in the same table. */
const guardedCast = ({ tx, layout }: Batch, dimension: string, value: string, type: ColumnType): string =>
  tx.dialect.cast(`case when m._dimension = ${dimensionNumber(layout, dimension)} then ${value} end`, type);

/** A subquery for the batch's mentions of a dimension's members, with their keys' columns. Null if it can have none. */
export function stagedMentions(batch: Batch, name: string, sources = stagedSources(batch, batch.parts)): string | null {
  const { tx, layout } = batch;
  const key = name === CALENDAR ? [] : named(layout.dimensions, name).key;
  const spelt = key.map(({ name: column, type }, place) => {
    const value = `m.${spellingColumn(place)}`;
    return `, ${type.kind === 'text' ? value : guardedCast(batch, name, value, type)} as ${tx.dialect.quote(column)}`;
  });
  const selects = sources
    .filter((source) => dimensionsOf(source).includes(name))
    .map(
      ({ mentions, ofParts }) => `select m._dimension, m.${MATCH}, ${lineage('m')}${spelt.join('')}
        from ${mentions} m where m._dimension = ${dimensionNumber(layout, name)} and ${ofParts}`,
    );
  return selects.length > 0 ? unionOf(selects) : null;
}

/** `mentions` is a query for each `day_key` and a part that has it. */
async function addDays({ tx, ledger, layout }: Batch, mentions: string): Promise<void> {
  const days = await tx.query<{ day_key: number; part_id: number }>(
    `select day_key, min(${PART}) as part_id from (${mentions}) m
     where not exists (select 1 from ${tx.dialect.table(calendarTable(layout))} c where c.${CALENDAR_KEY} = m.day_key) group by day_key`,
  );
  if (days.length === 0) return;
  await insertDays(
    tx,
    layout.name,
    layout.calendar!,
    days.map(({ day_key }) => day_key),
  );
  await tx.copy(ledgerTable(layout.name, 'added_days'), [days.map(({ day_key, part_id }) => [day_key, part_id])]);
  await analyze(tx, ledger.added_days);
}

async function addMentioned(batch: Batch, dimension: DimensionLayout, mentions: string): Promise<void> {
  const { tx, ledger, layout } = batch;
  const { dialect } = tx;
  if (isMirrored(dimension)) await lookAtTheirs(batch, dimension);
  const { table } = membersOf(dialect, layout, dimension);
  const columns = columnList(dialect, [MATCH, ...namesOf(dimension.key)]);
  const isNew = `not exists (select 1 from ${table} v where v.${MATCH} = m.${MATCH})`;
  await withTemporaries(tx, async (materialize) => {
    // Each part mentions much the same members, so the mentions are read again only for what is new.
    const spelt = await materialize(
      'spelt',
      `select ${columns}, count(*) as _uses from ${mentions} m group by ${columns}`,
    );
    await noteSpellings(batch, dimension, { mentions, spelt: spelt.name }, materialize);
    const lacking = await materialize('lacking', `select distinct ${MATCH} from ${spelt.name} m where ${isNew}`);
    if (lacking.rows === 0) return;
    const firstMentions = `(select * from (
      select m.*, row_number() over (partition by m.${MATCH} order by p.precedence, m.${SHEET}, m.${ROW}) as _nth
      from ${mentions} m join ${ledger.parts} p on p.part_id = m.${PART}
      where m.${MATCH} in (select ${MATCH} from ${lacking.name})) numbered where _nth = 1) n`;
    await addMembers(batch, dimension, firstMentions, takenFrom(dialect, LINEAGE, 'n'));
  });
}

/** `spelt` is a table of the distinct spellings among the mentions. */
async function noteSpellings(
  batch: Batch,
  dimension: DimensionLayout,
  { mentions, spelt }: { readonly mentions: string; readonly spelt: string },
  materialize: Materialize,
): Promise<void> {
  const { tx, ledger, layout } = batch;
  const { dialect } = tx;
  const kept = spellingsTable(layout, dimension);
  const spellings = dialect.table(kept);
  const key = namesOf(dimension.key);
  const columns = columnList(dialect, [MATCH, ...key]);
  const noted = await tx.execute(
    `insert into ${spellings} (${columns}) select ${columns} from (
       select m.*, row_number() over (partition by ${MATCH} order by _uses desc, ${columnList(dialect, key)}) as _nth from ${spelt} m
       where not exists (select 1 from ${spellings} b where b.${MATCH} = m.${MATCH})) n where _nth = 1`,
  );
  if ((await buildIndexes(tx, ledger, kept)) || noted >= ANALYZE_ROWS) await analyze(tx, spellings);
  if (!dimension.key.some(({ type, caseSensitive }) => type.kind === 'text' && !caseSensitive)) return;

  const differs = dialect.differs(key.map((name) => [`m.${dialect.quote(name)}`, `b.${dialect.quote(name)}`]));
  const isOdd = `b.${MATCH} = m.${MATCH} and b.${PART} is null and ${differs}`;
  const odd = await materialize('odd', `select distinct m.${MATCH} from ${spelt} m join ${spellings} b on ${isOdd}`);
  if (odd.rows > 0)
    await tx.execute(
      `insert into ${spellings} (${columns}, ${lineage()}) select ${columnList(dialect, [MATCH, ...key, ...LINEAGE], 'm')}
       from (select m.*, row_number() over (partition by m.${PART}, m.${MATCH} order by m.${SHEET}, m.${ROW}) as _nth
         from ${mentions} m where m.${MATCH} in (select ${MATCH} from ${odd.name})) m
       join ${spellings} b on ${isOdd}
       where m._nth = 1 and not exists (select 1 from ${spellings} o where o.${MATCH} = m.${MATCH} and o.${PART} = m.${PART})`,
    );
  // The first spelling by stamp is the one shown, even when it is published later.
  const feeds = referrersOf(layout, dimension.name).flatMap(({ target }) => target.feeds);
  if (
    await arrivesLate(
      batch,
      batch.parts.filter(({ feed }) => feeds.includes(feed)),
      feeds,
    )
  )
    await doubtMembers(batch, [dimension.name]);
}

/** `from` has the members' matches and keys, as `n`. */
async function addMembers(
  batch: Batch,
  dimension: DimensionLayout,
  from: string,
  origin: Record<string, string>,
): Promise<void> {
  const { tx, ledger, layout } = batch;
  const { table, always } = membersOf(tx.dialect, layout, dimension);
  const inferred = dimension.feeds.length > 0;
  const values = {
    ...takenFrom(tx.dialect, [MATCH, ...namesOf(dimension.key)], 'n'),
    ...origin,
    ...always({ inferred }),
  };
  const added = await insertVersions(batch, dimension, from, values);
  if (added === 0) return;
  if ((await buildIndexes(tx, ledger, dimensionTable(layout, dimension))) || added >= ANALYZE_ROWS)
    await analyze(tx, table);
  await recordMemberChanges(batch, dimension.name, inferred ? { inferred: added } : { added });
}

/** Brings back the members and days that went with some records, as those return. */
export async function restoreMembers(batch: Batch, target: Target, records: string): Promise<void> {
  const { tx, layout } = batch;
  const { dialect } = tx;
  await lockCommon(tx, batch.ledger);
  for (const reference of referencesOf(target)) {
    const column = `r.${dialect.quote(mentionColumn(target, reference))}`;
    if (reference.dimension === CALENDAR) {
      await addDays(batch, `select ${column} as day_key, r.${PART} from ${records} r where ${column} is not null`);
      continue;
    }
    const dimension = named(layout.dimensions, reference.dimension);
    const from = `${dialect.table(spellingsTable(layout, dimension))} n
      where n.${PART} is null and n.${MATCH} in (select ${column} from ${records} r)
        and not exists (select 1 from ${membersOf(dialect, layout, dimension).table} v where v.${MATCH} = n.${MATCH})`;
    await addMembers(batch, dimension, from, {});
  }
}
