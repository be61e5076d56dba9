// Puts a dimension's table back to what the ledger's records give. Each function returns words for what it mended.
import { anyRow, countRows, withTemporaries } from '../../databases/sql.ts';
import { addNotAvailable } from '../../migrate/table-changes.ts';
import { calendarTable, fillCalendar, insertDays } from '../../schema/calendar.ts';
import {
  AS_OF,
  CALENDAR_KEY,
  IS_CURRENT,
  keyColumn,
  MATCH,
  SERVES_TO,
  SINCE,
  VALID_FROM,
  VALID_TO,
} from '../../schema/columns.ts';
import { type DimensionLayout, referencesOf, referencesTo, referrersOf } from '../../schema/layout.ts';
import { membersOf } from '../../schema/members.ts';
import { deliveredTable, factTable } from '../../schema/star-tables.ts';
import type { Batch } from '../batch.ts';
import { ranksOf, sameSpan } from '../deliveries/chains.ts';
import { notErased } from '../dimensions/arrive.ts';
import { linkVersions, mislinked } from '../dimensions/link-versions.ts';
import { rederiveMembers } from '../dimensions/publish-dimension.ts';
import { doubtMembersOf } from '../members/doubts.ts';
import { restoreMembers } from '../members/infer.ts';

export async function repairVersions(batch: Batch, dimension: DimensionLayout): Promise<string[]> {
  const { tx, ledger, layout } = batch;
  const { dialect } = tx;
  const { table, key, unknownKey, isMember, isCurrent, end } = membersOf(dialect, layout, dimension);
  const lacksRow = !(await anyRow(tx, `${table} where ${key} = ${unknownKey}`));
  if (lacksRow) for (const statement of addNotAvailable(dialect, layout, dimension)) await tx.execute(statement);

  const before = await countRows(tx, ledger.member_changes);
  await restoreParents(batch, dimension);
  let wasMislinked = false;
  for (const reference of referencesOf(dimension))
    wasMislinked ||= await anyRow(tx, `(${mislinked(dialect, layout, dimension, reference)}) m`);
  // Of two copies of a version the later is matched with none, and so is retired.
  const from = `(select ${MATCH}, ${SINCE}, min(${key}) as _key from ${table} group by ${MATCH}, ${SINCE} having count(*) > 1) c`;
  const on = `c.${MATCH} = t.${MATCH} and c.${SINCE} = t.${SINCE} and t.${key} > c._key`;
  await tx.execute(dialect.update({ table, set: { [SINCE]: 'null' }, from, on }));
  await withTemporaries(tx, (materialize) => rederiveMembers(batch, dimension, materialize));
  const [yes, no] = [dialect.boolean(true), dialect.boolean(false)];
  const changed =
    (await countRows(tx, ledger.member_changes)) -
    before +
    (await closeGaps(batch, dimension)) +
    (await tx.execute(
      dialect.update({
        table,
        set: { [IS_CURRENT]: `case when t.${VALID_TO} = ${end} then ${yes} else ${no} end` },
        from: '(select 1 as n) once',
        on: `${isMember('t')} and (${isCurrent('t')} and t.${VALID_TO} <> ${end} or not ${isCurrent('t')} and t.${VALID_TO} = ${end})`,
      }),
    ));
  await linkVersions(batch, dimension, null);
  await queueMisplaced(batch, dimension);
  return [
    ...(lacksRow ? ['put back its Not Available row'] : []),
    ...(changed > 0 ? ['derived its versions again'] : []),
    ...(wasMislinked ? ['pointed its versions at their parents'] : []),
  ];
}

/** Every version has to find its parent, in this dimension and in those that refer to it, as soon as either is derived. */
async function restoreParents(batch: Batch, dimension: DimensionLayout): Promise<void> {
  const { tx, layout } = batch;
  for (const child of new Set([dimension, ...referrersOf(layout, dimension.name).map(({ target }) => target)])) {
    if (child.kind === 'fact') continue;
    const records = tx.dialect.table(deliveredTable(layout, child));
    await restoreMembers(
      batch,
      child,
      `(select d.* from ${records} d join (${ranksOf(batch, child, records)}) k on ${sameSpan('k', 'd')})`,
    );
    await doubtMembersOf(batch, child);
  }
}

/** An erased or inferred member has no records to derive from, so the versions that it has left are stretched to meet. */
async function closeGaps(batch: Batch, dimension: DimensionLayout): Promise<number> {
  const { tx, layout } = batch;
  const { table, key, start, end, isMember, isInferred } = membersOf(tx.dialect, layout, dimension);
  const isKept = await notErased(batch, dimension);
  const inOrder = `over (partition by ${MATCH} order by ${VALID_FROM}, ${key})`;
  const from = `(select ${key} as _key, case when row_number() ${inOrder} = 1 then ${start} else ${VALID_FROM} end as _from,
      coalesce(lead(${VALID_FROM}) ${inOrder}, ${end}) as _to
    from ${table} v where ${isMember('v')} and ${SERVES_TO} > ${VALID_FROM}
      and (not ${isKept('v')} or ${isInferred('v')} or ${dimension.feeds.length} = 0 and ${SINCE} is null)) n`;
  const on = `n._key = t.${key} and (t.${VALID_FROM} <> n._from or t.${SERVES_TO} <> n._to or t.${VALID_TO} > n._to
    ${dimension.missing === 'close' || dimension.table ? '' : `or t.${VALID_TO} < n._to`})`;
  return tx.execute(
    tx.dialect.update({ table, set: { [VALID_FROM]: 'n._from', [VALID_TO]: 'n._to', [SERVES_TO]: 'n._to' }, from, on }),
  );
}

/** Has `moveFacts` look at every version that has a fact of another time. */
async function queueMisplaced({ tx, ledger, layout }: Batch, dimension: DimensionLayout): Promise<void> {
  const { dialect } = tx;
  const { table, key, start, isMember, serves } = membersOf(dialect, layout, dimension);
  for (const { fact, reference } of dimension.versioned ? referencesTo(layout, dimension.name) : []) {
    if (reference.retired) continue;
    await tx.execute(
      `insert into ${ledger.shrunk_versions} (dimension, version_key, member, lost_from)
       select '${dimension.name}', v.${key}, v.${MATCH}, ${start} from ${table} v
       where ${isMember('v')} and exists (select 1 from ${dialect.table(factTable(layout, fact))} f
         where f.${dialect.quote(keyColumn(reference))} = v.${key} and not (${serves('v', `f.${AS_OF}`)}))`,
    );
  }
}

export async function repairCalendar({ tx, ledger, layout }: Batch): Promise<string[]> {
  const table = tx.dialect.table(calendarTable(layout));
  const before = await countRows(tx, table);
  await fillCalendar(tx, layout.name, layout.calendar!);
  const lost = await tx.query<{ day_key: number }>(
    `select distinct day_key from ${ledger.added_days} a where not exists (select 1 from ${table} c where c.${CALENDAR_KEY} = a.day_key)`,
  );
  await insertDays(
    tx,
    layout.name,
    layout.calendar!,
    lost.map(({ day_key }) => day_key),
  );
  return (await countRows(tx, table)) > before ? ['put back the rows that it lacked'] : [];
}
