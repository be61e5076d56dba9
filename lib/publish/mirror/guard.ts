// Something else may write to the user's tables, and even reload them with other keys. Each row that a step touches, or
// could collide with, has to be as the ledger records it. Adopting again makes it so. Other rows are not looked at.
import { analyze, columnList, type Materialize, sameIn, withTemporaries } from '../../databases/sql.ts';
import type { Part } from '../../ledger/part.ts';
import { keyColumn, LINEAGE, MATCH } from '../../schema/columns.ts';
import { idOf, inUse, namesOf, referencesOf, takesSnapshots, type Target } from '../../schema/layout.ts';
import { membersOf } from '../../schema/members.ts';
import { identityColumns, linksTable, queueTable } from '../../schema/mirror-tables.ts';
import { isMirrored, type Mirrored } from '../../schema/mirror.ts';
import { tablesOf } from '../../schema/target-tables.ts';
import { type Batch, unionOf } from '../batch.ts';
import type { Tables } from '../deliveries/log.ts';
import { arrivingRows } from '../dimensions/arriving-rows.ts';
import { isSnapshot } from '../is-snapshot.ts';
import { checkDeliveredFacts } from './guard-facts.ts';
import { checkEveryMemberKnown, checkMembers, checkVersionsUnedited } from './guard-members.ts';
import { notAdopted } from './their-table.ts';

/** Before a target's parts arrive. A row that only repeats its record writes nothing, and still has to be there. */
export async function checkDelivery(batch: Batch, target: Target, parts: readonly Part[]): Promise<void> {
  if (parts.length === 0 || !isMirrored(target)) return;
  if (!target.mirror.isAdopted) throw notAdopted(target);
  const isWhole = takesSnapshots(target) && parts.some((part) => isSnapshot(batch.layout, part));
  if (target.kind === 'fact') return checkDeliveredFacts(batch, target, parts, isWhole);
  if (isWhole) await checkEveryMemberKnown(batch, target);
  const rows = arrivingRows(batch, target, parts);
  if (!rows) return;
  await withTemporaries(batch.tx, async (materialize) => {
    const columns = columnList(batch.tx.dialect, [MATCH, ...namesOf(target.key)]);
    const { name } = await materialize('delivered', `select distinct ${columns} from ${rows} r`);
    await checkMembers(batch, target, name);
    const { table } = membersOf(batch.tx.dialect, batch.layout, target);
    await checkVersionsUnedited(batch, target, `${table} t where t.${MATCH} in (select ${MATCH} from ${name})`);
  });
}

/** A FROM clause for a target's queued rows `t`. A fact that only moves takes on no member, and is left out. */
function referringRows({ tx: { dialect }, layout }: Tables, target: Target): string {
  const identity = target.kind === 'fact' ? namesOf(identityColumns(target)) : [MATCH];
  const [queue, table] = [queueTable(layout, target), tablesOf(layout, target)[0]!].map((each) => dialect.table(each));
  const rows = `${queue} q join ${table} t on ${sameIn(dialect, identity, 'q', 't')}`;
  if (target.kind === 'dimension') return rows;
  const isSame = sameIn(dialect, [...new Set([...identity, ...LINEAGE])], 'l', 't');
  return `${rows} where not exists (select 1 from ${dialect.table(linksTable(layout, target))} l where ${isSame})`;
}

/** Before anything is mirrored: the members that are queued, and those that queued rows refer to. */
export async function checkQueued(
  tables: Tables,
  targets: readonly Mirrored[],
  materialize: Materialize,
): Promise<void> {
  const { tx, layout } = tables;
  const { dialect } = tx;
  const queueOf = (target: Target): string => dialect.table(queueTable(layout, target));
  for (const target of targets) await analyze(tx, queueOf(target));
  for (const dimension of inUse(layout.dimensions).filter(isMirrored)) {
    const { table, key, isMember } = membersOf(dialect, layout, dimension);
    const versions = `select ${columnList(dialect, [MATCH, ...namesOf(dimension.key)], 'v')} from ${table} v where ${isMember('v')}`;
    const selects = targets.flatMap((target) => {
      const rows = referringRows(tables, target);
      const referring = referencesOf(target)
        .filter((each) => each.dimension === dimension.name && keyColumn(each) in target.mirror.columns)
        .map((each) => `${versions} and v.${key} in (select t.${dialect.quote(keyColumn(each))} from ${rows})`);
      const isOwn = idOf(target) === idOf(dimension);
      return isOwn
        ? [...referring, `${versions} and v.${MATCH} in (select ${MATCH} from ${queueOf(target)})`]
        : referring;
    });
    if (selects.length === 0) continue;
    const met = await materialize('met', `select distinct * from ${unionOf(selects)} m`);
    if (met.rows > 0) await checkMembers(tables, dimension, met.name);
  }
}
