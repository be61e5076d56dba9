import { anyRow } from '../../databases/sql.ts';
import { lockCommon } from '../../ledger/steps.ts';
import { AS_OF, keyColumn, MATCH, SERVES_TO, VALID_FROM } from '../../schema/columns.ts';
import { type DimensionLayout, referencesTo } from '../../schema/layout.ts';
import { membersOf } from '../../schema/members.ts';
import { factTable } from '../../schema/star-tables.ts';
import { isUnpinned } from '../adopt/adopted-versions.ts';
import { type Batch, loadOf, recordMemberChanges } from '../batch.ts';
import { indexIfLarge } from '../facts/indexes.ts';
import { checkMovable } from '../mirror/guard-facts.ts';
import { mirrorChanges } from '../mirror/mirror.ts';
import { deleteRows, updateRows } from '../mirror/queue.ts';

/** Moves a bounded number of facts from shrunken versions to those that now cover them. Returns true once none is left. */
export async function moveFacts(batch: Batch, dimension: DimensionLayout): Promise<boolean> {
  const { tx, ledger, layout, stepRows } = batch;
  const { dialect } = tx;
  const queued = `${ledger.shrunk_versions} where dimension = '${dimension.name}'`;
  if (!dimension.versioned || !(await anyRow(tx, queued))) return true;
  const members = membersOf(dialect, layout, dimension);
  const moves = `(select q.version_key as old_key, v.${members.key} as new_key, v.${VALID_FROM}, v.${SERVES_TO}
    from (select * from ${queued}) q
    join ${members.table} v on v.${MATCH} = q.member and v.${SERVES_TO} > q.lost_from and v.${SERVES_TO} > v.${VALID_FROM}
    where v.${members.key} <> q.version_key) m`;

  let factsMoved = 0;
  for (const { fact, reference } of referencesTo(layout, dimension.name)) {
    const table = factTable(layout, fact);
    await checkMovable(batch, { fact, reference }, `(select * from ${queued}) q`);
    if (factsMoved >= stepRows || !(await anyRow(tx, dialect.table(table)))) continue;
    await lockCommon(tx, ledger);
    await indexIfLarge(batch, fact);
    const set = { [keyColumn(reference)]: 'm.new_key' };
    const on = `t.${dialect.quote(keyColumn(reference))} = m.old_key and ${members.serves('m', `t.${AS_OF}`)}
      and ${await isUnpinned(batch, { fact, reference }, `(select * from ${queued}) q`)}`;
    factsMoved += await updateRows(batch, fact, {
      table: dialect.table(table),
      set,
      from: moves,
      on,
      limit: stepRows - factsMoved,
    });
  }
  await recordMemberChanges(batch, dimension.name, { factsMoved });
  if (factsMoved >= stepRows) return false;

  // A table that mirrors another may have a foreign key to this one.
  if (!dimension.table) await mirrorChanges(batch, loadOf(batch));
  const emptied = `q.version_key = t.${members.key} and t.${SERVES_TO} = t.${VALID_FROM}`;
  await deleteRows(batch, dimension, { table: members.table, from: `(select * from ${queued}) q`, on: emptied });
  await tx.execute(`delete from ${queued}`);
  return true;
}
