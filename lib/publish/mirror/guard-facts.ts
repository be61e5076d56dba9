// Which rows of a fact a delivery, a return or a move could collide with.
import { among, anyRow, columnList, type Materialize, sameIn } from '../../databases/sql.ts';
import { idsOf, type Part } from '../../ledger/part.ts';
import { CALENDAR } from '../../model/model.ts';
import { GROUP, keyColumn, PART, STAYS } from '../../schema/columns.ts';
import {
  type FactLayout,
  groupColumns,
  hasGroups,
  inUse,
  namesOf,
  type ReferenceLayout,
  replacesAll,
} from '../../schema/layout.ts';
import { queueTable } from '../../schema/mirror-tables.ts';
import { isMirrored, type Mirrored } from '../../schema/mirror.ts';
import { factTable } from '../../schema/star-tables.ts';
import { type Batch, stagedSources } from '../batch.ts';
import type { Tables } from '../deliveries/log.ts';
import { factRecords } from '../facts/records.ts';
import { stagedFacts } from '../facts/staged-facts.ts';
import { checkRecorded, type Guarded, guarded, guarding, isThere } from './guard-rows.ts';
import type { TheirFacts } from './their-facts.ts';

/** `isWhole` says that a snapshot is among the parts, which decides about the rows that it doesn't name. */
export async function checkDeliveredFacts(
  batch: Batch,
  fact: Mirrored<FactLayout>,
  parts: readonly Part[],
  isWhole: boolean,
): Promise<void> {
  const { tx, ledger, layout } = batch;
  const { dialect } = tx;
  const sources = stagedSources(batch, parts);
  await guarding(batch, fact, async (guard) => {
    const { theirs, links, identity, isAt, materialize } = guard;
    if (isWhole)
      await theirs.expectNone(tx, [
        `${theirs.table} u where not exists (select 1 from ${links} l where ${isAt('u', 'l')})`,
      ]);
    if (sources.length === 0) return;
    const staged = stagedFacts(batch, fact, sources);
    if (await anyRow(tx, theirs.table)) await checkRivals(guard, staged);

    const sameFile = `select o.part_id from ${ledger.parts} n join ${ledger.parts} o on o.feed = n.feed and o.path_key = n.path_key
      where ${among('n.part_id', idsOf(parts))}`;
    const shared = fact.key.length > 0 ? identity : hasGroups(fact) ? [GROUP] : null;
    const mayRepeat = shared
      ? `exists (select 1 from ${staged} s where ${sameIn(dialect, shared, 's', 'c')})`
      : replacesAll(fact)
        ? '1 = 1'
        : `c.${PART} in (${sameFile})`;
    const repeated = await materialize(
      'repeated',
      `select ${columnList(dialect, identity, 'c')} from ${dialect.table(factTable(layout, fact))} c where ${mayRepeat}`,
    );
    if (repeated.rows > 0) await checkRecorded(guard, repeated.name);
  });
}

/** Before the queued rows are mirrored: those that come back, as an input is taken back. */
export async function checkReturningFacts(
  tables: Tables,
  fact: Mirrored<FactLayout>,
  facts: TheirFacts,
  materialize: Materialize,
): Promise<void> {
  const { tx, ledger, layout } = tables;
  const { dialect } = tx;
  const returning = await materialize(
    'returning',
    `select r.* from ${factRecords(tables, fact).shown} r join ${dialect.table(queueTable(layout, fact))} q on ${sameIn(dialect, facts.identity, 'q', 'r')}
     where r.${PART} not in (select part_id from ${ledger.parts} where state = 'publishing')
       and not exists (select 1 from ${facts.links} l where ${sameIn(dialect, facts.identity, 'l', 'q')})`,
  );
  if (returning.rows > 0) await checkRivals(guarded(tables, fact, facts, materialize), returning.name);
}

/** The columns by which rows compete. With neither key nor group, a row of the same day may be the same row. */
function decidingColumns(fact: FactLayout): (readonly string[])[] {
  const named = [fact.key, groupColumns(fact)].filter(({ length }) => length > 0).map(namesOf);
  if (named.length > 0 || fact.replaces) return named;
  return [
    fact.asOf ? [fact.asOf.name] : (inUse(fact.references).find(({ dimension }) => dimension === CALENDAR)?.by ?? []),
  ];
}

/** Checks the user's rows that have the key or the group of any of some records. A column that the table doesn't tell narrows nothing. */
async function checkRivals(guard: Guarded, records: string): Promise<void> {
  const { tables, fact, theirs, columns, references, from, mentions, isStrange, materialize } = guard;
  const { dialect } = tables.tx;
  for (const names of decidingColumns(fact)) {
    const own = columns.filter(({ name }) => names.includes(name));
    const told = references.filter(
      ({ reference: { by, retired } }) =>
        !retired && by.every((name) => names.includes(name)) && by.some((name) => !namesOf(own).includes(name)),
    );
    const selected = columnList(dialect, [...namesOf(own), ...told.map(({ ours }) => ours), STAYS], 's');
    const wanted = await materialize('wanted', `select distinct ${selected} from ${records} s`);
    const searches = theirs.searches(
      own.map(({ name, type, column }) => ({ column, type, value: `p.${dialect.quote(name)}` })),
      wanted.name,
      told.map(({ ours }) => `${mentions[ours]} = p.${dialect.quote(ours)}`),
    );
    await theirs.expectNone(
      tables.tx,
      searches.map(({ join, where }) => `${from} ${join} where ${where} and ${isStrange}`),
    );
  }
}

/** Before facts move from some versions `q`. One that Starload doesn't know would stay behind. */
export async function checkMovable(
  tables: Tables,
  { fact, reference }: { readonly fact: FactLayout; readonly reference: ReferenceLayout },
  shrunk: string,
): Promise<void> {
  if (!isMirrored(fact) || !(keyColumn(reference) in fact.mirror.columns) || !(await isThere(tables, fact))) return;
  await guarding(tables, fact, async ({ theirs, from, versions, dated, isStrange }) => {
    // A row that has no date stays with its version.
    if (!dated) return;
    const moving = `${from} join (select q.version_key, q.lost_from from ${shrunk}) s on s.version_key = ${versions[keyColumn(reference)]}`;
    await theirs.expectNone(tables.tx, [
      `${moving} where coalesce(${dated}, s.lost_from) >= s.lost_from and ${isStrange}`,
    ]);
  });
}
