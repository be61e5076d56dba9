// Brings a dimension's table in line with the derived versions.
// A surrogate key stays with the version that takes effect at the same moment, or else with one that has its type 2 values.
import type { Dialect } from '../../databases/dialect.ts';
import {
  anyRow,
  columnList,
  countRows,
  exactOf,
  type Materialize,
  selectList,
  takenFrom,
} from '../../databases/sql.ts';
import { takeNumbers } from '../../ledger/counters.ts';
import { outdateUses } from '../../ledger/lookup-uses.ts';
import { LINEAGE, MATCH, PART, SERVES_TO, SINCE, VALID_FROM, VALID_TO } from '../../schema/columns.ts';
import { type DimensionLayout, type Layout, namesOf, referencesTo, referrersOf } from '../../schema/layout.ts';
import { membersOf } from '../../schema/members.ts';
import { type Batch, unionOf } from '../batch.ts';
import type { Tables } from '../deliveries/log.ts';
import { doubtMembers } from '../members/doubts.ts';
import { queueRows, updateRows } from '../mirror/queue.ts';
import type { Scope } from './derive-versions.ts';

interface Derived {
  readonly derived: string;
  readonly scope: Scope;
}

/** Counts of members. */
export interface Changes {
  readonly added: number;
  readonly changed: number;
}

/** True when staging asks for its members, and so has to hear of changes. */
export const isLookedIn = (layout: Layout, { name, lookup }: DimensionLayout): boolean =>
  Boolean(lookup) || referrersOf(layout, name).some(({ reference }) => reference.missing);

/** True when a row of the dimension's table differs from a working row in its key's spelling or an attribute. */
export function valuesDiffer(
  dialect: Dialect,
  { key, attributes }: Pick<DimensionLayout, 'key' | 'attributes'>,
  stored: string,
  working: string,
): string {
  return dialect.differs(
    [...key, ...attributes].map((each) => [exactOf(dialect, stored, each), `${working}.${dialect.quote(each.name)}`]),
  );
}

/** Gives each row of `from`, which is called `n`, the next surrogate key. Returns how many there were. */
export async function insertVersions(
  tables: Tables,
  dimension: DimensionLayout,
  from: string,
  given: Readonly<Record<string, string>>,
): Promise<number> {
  const { tx, ledger, layout } = tables;
  const { table, key, unlinked } = membersOf(tx.dialect, layout, dimension);
  const values = { ...given, ...unlinked };
  let inserted = 0;
  await takeNumbers(tx, ledger, `dim_${dimension.name}`, async (lastUsed) => {
    inserted = await tx.execute(
      `insert into ${table} (${key}, ${columnList(tx.dialect, Object.keys(values))})
       select ${lastUsed} + row_number() over (order by n.${MATCH}), ${Object.values(values).join(', ')} from ${from}`,
    );
    if (inserted > 0) await queueRows(tables, dimension, `${table} t where t.${key} > ${lastUsed}`);
    return inserted;
  });
  return inserted;
}

export async function applyVersions(
  batch: Batch,
  dimension: DimensionLayout,
  { derived, scope }: Derived,
  materialize: Materialize,
): Promise<Changes> {
  const { tx, layout } = batch;
  const { dialect } = tx;
  const { table, key, start, lasting, isMember, isDelivered } = membersOf(dialect, layout, dimension);
  const changeable = {
    ...takenFrom(dialect, [...namesOf([...dimension.key, ...dimension.attributes]), SINCE, ...LINEAGE], 'n'),
    ...lasting(`n.${VALID_FROM}`, `n.${VALID_TO}`, `n.${SERVES_TO}`),
  };
  const whole = { ...changeable, [MATCH]: `n.${MATCH}` };
  if (!(await anyRow(tx, `${table} v where ${isMember('v')}`))) {
    await insertVersions(batch, dimension, `(${derived}) n`, whole);
    if (isLookedIn(layout, dimension))
      await outdateUses(batch, dimension.name, { added: `${table} v where ${isMember('v')}` });
    return { added: await countRows(tx, `${table} v where ${isMember('v')} and ${VALID_FROM} = ${start}`), changed: 0 };
  }

  const { next, unmatched } = await matchVersions(batch, dimension, { derived, scope }, materialize);
  const [counts] = await tx.query(
    `select count(*) - count(v.${MATCH}) as added, count(v.${MATCH}) as changed from (
       select ${MATCH} from ${next} where _key is null or _differs = 1
       ${unmatched ? `union select ${MATCH} from ${unmatched} u` : `group by ${MATCH}`}) m
     left join (select distinct ${MATCH} from ${table} v where ${scope('v')}) v on v.${MATCH} = m.${MATCH}`,
  );
  if (isLookedIn(layout, dimension)) {
    const delivered = `select 1 from ${table} v where v.${MATCH} = n.${MATCH} and ${isDelivered('v')}`;
    const altered = `select ${MATCH} from ${next} n where exists (${delivered} and ${valuesDiffer(dialect, dimension, 'v', 'n')})`;
    const gone = `select ${MATCH} from ${unmatched} u where not exists (select 1 from ${next} n where n.${MATCH} = u.${MATCH})`;
    // A reference asks only whether its member is there.
    const changes = [...(dimension.lookup ? [altered] : []), ...(unmatched ? [gone] : [])];
    await outdateUses(batch, dimension.name, {
      added: `${next} n where not exists (${delivered})`,
      ...(changes.length > 0 && { changed: `${unionOf(changes)} c` }),
    });
  }
  if (unmatched) await retireVersions(batch, dimension, { next, unmatched }, materialize);
  if (dimension.versioned) {
    const lostFrom = `case when ${VALID_FROM} > _served_from then _served_from else ${SERVES_TO} end`;
    await queueShortened(
      batch,
      dimension,
      `_key, ${MATCH}, ${lostFrom} from ${next} where ${VALID_FROM} > _served_from or ${SERVES_TO} < _served_to`,
    );
  }
  const on = `n._key = t.${key} and (n._differs = 1 or ${dialect.differs([
    [`t.${PART}`, `n.${PART}`],
    [`t.${SINCE}`, `n.${SINCE}`],
  ])})`;
  await queueRows(batch, dimension, `${table} t join ${next} n on n._key = t.${key} where n._differs = 1`);
  await tx.execute(dialect.update({ table, set: changeable, from: `${next} n`, on }));
  await insertVersions(batch, dimension, `${next} n where n._key is null`, whole);
  return { added: Number(counts!.added), changed: Number(counts!.changed) };
}

interface Matched {
  /** The derived versions, each with the `_key` that it takes over and what that has served. */
  readonly next: string;
  /** A subquery for the stored versions that none takes over. */
  readonly unmatched: string | null;
}

async function matchVersions(
  { tx, layout }: Batch,
  dimension: DimensionLayout,
  { derived, scope }: Derived,
  materialize: Materialize,
): Promise<Matched> {
  const { dialect } = tx;
  const { table, key, isInferred } = membersOf(dialect, layout, dimension);
  const inherited = { _key: `v.${key}`, _served_from: `v.${VALID_FROM}`, _served_to: `v.${SERVES_TO}` };
  const moved = [VALID_FROM, VALID_TO, SERVES_TO].map((name) => `v.${name} <> n.${name}`).join(' or ');
  const differs = `case when ${isInferred('v')} or ${moved} or ${valuesDiffer(dialect, dimension, 'v', 'n')} then 1 else 0 end`;
  const { name: next } = await materialize(
    'versions',
    `select n.*, ${selectList(dialect, inherited)}, ${differs} as _differs
     from (${derived}) n left join ${table} v on v.${MATCH} = n.${MATCH} and v.${SINCE} = n.${SINCE}`,
  );
  const isLeft = `not exists (select 1 from ${next} n where n._key = v.${key})`;
  const left = await materialize(
    'leftovers',
    `select v.${key} as _key, v.${MATCH} from ${table} v where ${scope('v')} and ${isLeft}`,
  );
  if (left.rows === 0) return { next, unmatched: null };

  const attributes = dimension.attributes.filter(({ type2 }) => type2);
  const sameMeaning =
    attributes.length > 0
      ? `(${isInferred('v')} or not ${valuesDiffer(dialect, { key: [], attributes }, 'v', 'n')})`
      : '1 = 1';
  const heirs = `(select * from (
      select n.${MATCH}, n.${SINCE}, ${selectList(dialect, inherited)}, ${differs} as _differs,
        row_number() over (partition by v.${key} order by n.${VALID_FROM}) as _of_old,
        row_number() over (partition by n.${MATCH}, n.${SINCE} order by v.${VALID_FROM}, v.${key}) as _of_new
      from ${left.name} u join ${table} v on v.${key} = u._key join ${next} n on n.${MATCH} = u.${MATCH} and n._key is null
      where ${sameMeaning}) pairs where _of_old = 1 and _of_new = 1) h`;
  const set = takenFrom(dialect, [...Object.keys(inherited), '_differs'], 'h');
  const matched = await tx.execute(
    dialect.update({ table: next, set, from: heirs, on: `h.${MATCH} = t.${MATCH} and h.${SINCE} = t.${SINCE}` }),
  );
  // A member that is still inferred is as it should be, and so is a version that only waits for its facts to move.
  const unmatched = `(select u.* from ${left.name} u join ${table} v on v.${key} = u._key where ${isLeft} and v.${SINCE} is not null)`;
  return { next, unmatched: matched < left.rows ? unmatched : null };
}

/** A member with no rows left is inferred again, in its first version. Any other version stays until its facts have moved, covering nothing. */
async function retireVersions(
  batch: Batch,
  dimension: DimensionLayout,
  { next, unmatched }: Matched,
  materialize: Materialize,
): Promise<void> {
  const { tx, layout } = batch;
  const { dialect } = tx;
  const { table, key, lasting, always } = membersOf(dialect, layout, dimension);
  const { name: retired } = await materialize(
    'retired',
    `select u._key, u.${MATCH}, v.${VALID_FROM},
       case when exists (select 1 from ${next} n where n.${MATCH} = u.${MATCH}) then 0
         else row_number() over (partition by u.${MATCH} order by v.${VALID_FROM}, u._key) end as _nth
     from ${unmatched} u join ${table} v on v.${key} = u._key`,
  );
  const change = (set: Record<string, string>, where: string): Promise<number> =>
    updateRows(batch, dimension, {
      table,
      set: { ...set, [SINCE]: 'null' },
      from: `${retired} r`,
      on: `r._key = t.${key} and ${where}`,
    });
  const emptied = Object.fromEntries([...namesOf(dimension.attributes), ...LINEAGE].map((name) => [name, 'null']));
  if ((await change({ ...emptied, ...always({ inferred: true }) }, 'r._nth = 1')) > 0)
    await doubtMembers(batch, [dimension.name]);
  await change(lasting(`t.${VALID_FROM}`, `t.${VALID_FROM}`, `t.${VALID_FROM}`), 'r._nth <> 1');
  await queueShrunk(batch, dimension, `_key, ${MATCH}, ${VALID_FROM} from ${retired} where _nth <> 1`);
}

/** `select` gives versions whose facts have to move: the key, the member, and from when. */
async function queueShrunk({ tx, ledger }: Batch, { name }: DimensionLayout, select: string): Promise<void> {
  await tx.execute(
    `insert into ${ledger.shrunk_versions} (dimension, version_key, member, lost_from) select '${name}', ${select}`,
  );
}

/** The same for versions that stay, which matter only to facts. */
export async function queueShortened(batch: Batch, dimension: DimensionLayout, select: string): Promise<void> {
  if (referencesTo(batch.layout, dimension.name).length > 0) await queueShrunk(batch, dimension, select);
}
