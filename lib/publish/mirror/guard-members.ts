// The guard's checks of a dimension. They pass over the queued members, which were checked before they changed.
import { anyRow, withTemporaries } from '../../databases/sql.ts';
import { MATCH, THEIR_KEY } from '../../schema/columns.ts';
import type { DimensionLayout } from '../../schema/layout.ts';
import { membersOf } from '../../schema/members.ts';
import { queueTable } from '../../schema/mirror-tables.ts';
import type { Mirrored } from '../../schema/mirror.ts';
import { deliveredTable } from '../../schema/star-tables.ts';
import { unionOf } from '../batch.ts';
import type { Tables } from '../deliveries/log.ts';
import { notErased } from '../dimensions/arrive.ts';
import { driftOf, theirVersions } from './their-versions.ts';

const isUnqueued = ({ tx, layout }: Tables, dimension: DimensionLayout, alias: string): string =>
  `not exists (select 1 from ${tx.dialect.table(queueTable(layout, dimension))} q where q.${MATCH} = ${alias}.${MATCH})`;

/**
 * The rows that have these members' business keys, and those that are recorded as theirs, have to be the versions that
 * Starload takes them for. `wanted` is a table of matches and business keys.
 */
export async function checkMembers(
  tables: Tables,
  dimension: Mirrored<DimensionLayout>,
  wanted: string,
): Promise<void> {
  const { tx, layout } = tables;
  const { dialect } = tx;
  const { theirs, key, from, values, isMember } = await theirVersions(tables, dimension);
  const { validFrom, validTo, current } = dimension.table;
  const sought = dimension.key.map(({ name, type }) => ({
    column: dimension.mirror.columns[name]!,
    value: `p.${dialect.quote(name)}`,
    type,
  }));
  const own = theirs.of('u', key);
  const having = theirs
    .searches(sought, wanted)
    .map(
      ({ join, where }) =>
        `select ${own} as ${THEIR_KEY} from ${theirs.table} u ${join} where ${where} and ${isMember('u')}`,
    );
  const telling = [...sought.map(({ column }) => column), validFrom, validTo, current?.column].flatMap((name) =>
    name ? theirs.column(name).name : [],
  );
  const isOther = theirs.differs(telling.map((name) => [name, theirs.of('u', name), values.get(name)!]));
  const { table } = membersOf(dialect, layout, dimension);
  const recorded = `select ${THEIR_KEY} from ${table} where ${THEIR_KEY} is not null and ${MATCH} in (select ${MATCH} from ${wanted})`;
  await withTemporaries(tx, async (materialize) => {
    const met = await materialize('met', `select distinct * from ${unionOf([...having, recorded])} m`);
    if (met.rows === 0) return;
    const isIn = (home: string): string => `exists (select 1 from ${home} h where h.${THEIR_KEY} = m.${THEIR_KEY})`;
    await theirs.expectNone(tx, [
      `${met.name} m where not ${isIn(table)} and not ${isIn(dialect.table(queueTable(layout, dimension)))}`,
      `${from} where v.${THEIR_KEY} in (select ${THEIR_KEY} from ${met.name}) and ${isUnqueued(tables, dimension, 'v')} and ${isOther}`,
    ]);
  });
}

/** A snapshot decides about the members that it doesn't name. */
export async function checkEveryMemberKnown(tables: Tables, dimension: Mirrored<DimensionLayout>): Promise<void> {
  const versions = await theirVersions(tables, dimension);
  await versions.theirs.expectNone(tables.tx, [`(${driftOf(tables, dimension, versions).added}) a`]);
}

/** The mirror writes all of a member's rows, and would undo a change to any of them. `from` calls some of the versions `t`. */
export async function checkVersionsUnedited(
  tables: Tables,
  dimension: Mirrored<DimensionLayout>,
  from: string,
): Promise<void> {
  const { tx, layout } = tables;
  const isKept = await notErased(tables, dimension);
  // No adoption takes in the values of a member that was erased before, so they must not stand in the way of erasing it again.
  const hasRecords = `exists (select 1 from ${tx.dialect.table(deliveredTable(layout, dimension))} r where r.${MATCH} = m.${MATCH})`;
  const members = `(select t.${MATCH}, t.${THEIR_KEY} from ${from}) m
    where m.${THEIR_KEY} is not null and ${isUnqueued(tables, dimension, 'm')} and (${isKept('m')} or ${hasRecords})`;
  if (!(await anyRow(tx, members))) return;
  const versions = await theirVersions(tables, dimension);
  await versions.theirs.expectNone(tx, [
    `${versions.from} where v.${MATCH} in (select m.${MATCH} from ${members}) and ${versions.differs}`,
  ]);
}
