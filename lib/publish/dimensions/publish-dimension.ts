// Brings a dimension in line with its standing deliveries, where a batch's parts arrive or leave.
import { among, analyze, anyRow, type Materialize, withTemporaries } from '../../databases/sql.ts';
import { buildIndexes } from '../../ledger/indexes.ts';
import { outdateUses } from '../../ledger/lookup-uses.ts';
import { findParts, idsOf, type Part, withIds } from '../../ledger/part.ts';
import { raiseRowsOverwrote } from '../../ledger/tallies.ts';
import { moment } from '../../schema/as-of.ts';
import { lineage, MATCH, PART, SINCE, VALID_TO } from '../../schema/columns.ts';
import { type DimensionLayout, fixedAttributes, referencesOf } from '../../schema/layout.ts';
import { membersOf } from '../../schema/members.ts';
import { deliveredTable, dimensionTable, logTable } from '../../schema/star-tables.ts';
import { ANALYZE_ROWS, type Batch, isOtherInput, recordMemberChanges, unlogged } from '../batch.ts';
import { recordsOf } from '../deliveries/chains.ts';
import { type Delivery, logOf, stands } from '../deliveries/log.ts';
import { turnDeliveries } from '../deliveries/standing.ts';
import { doubtMembersOf } from '../members/doubts.ts';
import { inferParents, restoreMembers } from '../members/infer.ts';
import { checkDelivery } from '../mirror/guard.ts';
import { applyVersions, valuesDiffer } from './apply-versions.ts';
import { arriveMembers, notErased } from './arrive.ts';
import { deriveVersions, type Scope } from './derive-versions.ts';
import { linkVersions } from './link-versions.ts';

/** One transaction, so that a file appears, is replaced or goes all at once. */
export function publishDimension(batch: Batch, dimension: DimensionLayout): Promise<void> {
  const { tx, layout } = batch;
  const members = membersOf(tx.dialect, layout, dimension);
  return withTemporaries(tx, async (materialize) => {
    const parts = await unlogged(batch, dimension);
    await checkDelivery(batch, dimension, parts);
    const arriving = await arriveMembers(batch, dimension, parts, materialize);
    await buildIndexes(tx, batch.ledger, logTable(layout, dimension));
    const turned = await turnDeliveries(batch, dimension, idsOf(batch.parts));
    const isArriving = (delivery: Delivery): boolean => parts.some(({ part_id }) => part_id === delivery.part_id);
    const causes = {
      arriving,
      arrivals: turned.filter(isArriving),
      others: turned.filter((each) => !isArriving(each)),
    };
    if (!arriving && !turned.some(({ is_snapshot, row_count }) => is_snapshot || row_count > 0)) return;

    if (causes.others.length > 0) await reviewParents(batch, dimension, causes.others, materialize);
    const wasEmpty = !(await anyRow(tx, `${members.table} v where ${members.isMember('v')}`));
    const everyMember = wasEmpty || causes.others.some(({ is_snapshot }) => is_snapshot);
    const affected = everyMember ? null : await findAffected(batch, dimension, causes, materialize);
    if (affected?.rows === 0) return;
    // A row that was rejected for a fixed value may have disagreed with a delivery that has fallen.
    if (causes.others.length > 0 && fixedAttributes(dimension).length > 0)
      await outdateUses(batch, dimension.name, {
        added: affected?.name ?? `${members.table} v where ${members.isMember('v')}`,
      });
    await rederiveMembers(batch, dimension, affected?.name ?? null, materialize);
    if (arriving && affected) await countOverwrites(batch, dimension, { parts, arriving, affected: affected.name });
    else if (arriving && parts.length > 1) await countOverwrites(batch, dimension, { parts, arriving, affected: null });
  });
}

/** Derives the versions of the members in a table of matches, or of all. */
export async function rederiveMembers(
  batch: Batch,
  dimension: DimensionLayout,
  affected: string | null,
  materialize: Materialize,
): Promise<void> {
  const { tx, ledger, layout } = batch;
  const { table, isMember } = membersOf(tx.dialect, layout, dimension);
  const isKept = await notErased(batch, dimension);
  const scope: Scope = (alias) =>
    `${affected ? `${alias}.${MATCH} in (select ${MATCH} from ${affected})` : isMember(alias)} and ${isKept(alias)}`;
  const derived = await deriveVersions(batch, dimension, scope, materialize);
  const { added, changed } = await applyVersions(batch, dimension, { derived, scope }, materialize);
  if ((await buildIndexes(tx, ledger, dimensionTable(layout, dimension))) || added + changed >= ANALYZE_ROWS)
    await analyze(tx, table);
  await recordMemberChanges(batch, dimension.name, { added, changed });
  await inferParents(batch, dimension);
  await linkVersions(batch, dimension, affected);
}

/** Parents may go with the deliveries that fell, and return with those that rose. */
async function reviewParents(
  batch: Batch,
  dimension: DimensionLayout,
  turned: readonly Delivery[],
  materialize: Materialize,
): Promise<void> {
  if (referencesOf(dimension).length === 0) return;
  await doubtMembersOf(batch, dimension);
  const risen = idsOf(turned.filter((each) => each.stands));
  if (risen.length === 0) return;
  const of = await recordsOf(batch, dimension, { where: among('l.part_id', risen), lastOnly: false }, materialize);
  const delivered = batch.tx.dialect.table(deliveredTable(batch.layout, dimension));
  await restoreMembers(batch, dimension, `(select r.* from ${of(delivered)})`);
}

interface Causes {
  readonly arriving: string | null;
  /** The deliveries that now stand for the first time, and those that fell or rose. */
  readonly arrivals: readonly Delivery[];
  readonly others: readonly Delivery[];
}

/** The members whose versions may change. Leaving out those that were merely delivered again keeps a daily full file cheap. */
async function findAffected(
  batch: Batch,
  dimension: DimensionLayout,
  { arriving, arrivals, others }: Causes,
  materialize: Materialize,
): ReturnType<Materialize> {
  const { tx, ledger, layout } = batch;
  const { dialect } = tx;
  const members = membersOf(dialect, layout, dimension);
  const delivered = dialect.table(deliveredTable(layout, dimension));
  const causes = [`select ${MATCH} from ${delivered} where 1 = 0`];
  if (arriving) {
    const latest = `select max(p.delivered_at) from ${logOf(batch, dimension)} l join ${ledger.parts} p on p.part_id = l.part_id where ${stands(tx, 'l')}`;
    const isLate = dimension.effective
      ? `exists (select 1 from ${delivered} d where d.${MATCH} = a.${MATCH} and d._effective > a._effective)`
      : `a._effective < (${latest})`;
    causes.push(`select a.${MATCH} from ${arriving} a
      left join ${members.table} v on v.${MATCH} = a.${MATCH} and ${members.isCurrent('v')} and ${members.isDelivered('v')}
      where case when v.${MATCH} is null or ${valuesDiffer(dialect, dimension, 'v', 'a')} then 1
        when a._effective < v.${SINCE} then 1 when ${isLate} then 1 else 0 end = 1`);
  }
  if (others.length > 0) {
    const where = among('l.part_id', idsOf(others));
    const of = await recordsOf(batch, dimension, { where, lastOnly: dimension.effective !== null }, materialize);
    causes.push(`select r.${MATCH} from ${of(delivered)}`);
  }
  for (const snapshot of batch.parts.filter((part) =>
    arrivals.some((each) => each.is_snapshot && each.part_id === part.part_id),
  )) {
    causes.push(`select v.${MATCH} from ${members.table} v
      where ${members.isMember('v')} and ${members.isDelivered('v')} and v.${VALID_TO} >= ${moment(dialect, snapshot.delivered_at)}
        and not exists (select 1 from ${await membersIn(batch, dimension, snapshot, materialize)} where r.${MATCH} = v.${MATCH})`);
  }
  return materialize('affected', `select distinct ${MATCH} from (${causes.join(' union all ')}) causes`);
}

/** The records `r` of a file, or of all the ranges of a read, as a FROM clause. */
export async function membersIn(
  batch: Batch,
  dimension: DimensionLayout,
  input: Part,
  materialize: Materialize,
): Promise<string> {
  const where = `${stands(batch.tx, 'l')} and (p.part_id = ${input.part_id} or p.read_id = ${input.part_id})`;
  const of = await recordsOf(batch, dimension, { where, lastOnly: false }, materialize);
  return of(batch.tx.dialect.table(deliveredTable(batch.layout, dimension)));
}

async function countOverwrites(
  batch: Batch,
  dimension: DimensionLayout,
  {
    parts,
    arriving,
    affected,
  }: { readonly parts: readonly Part[]; readonly arriving: string; readonly affected: string | null },
): Promise<void> {
  const { tx, ledger, layout } = batch;
  const counts = await tx.query<{ later: number; earlier: number; n: string }>(
    `select later, earlier, count(*) as n from (
       select a.${PART} as later, max(d.${PART}) as earlier from ${arriving} a
       join ${tx.dialect.table(deliveredTable(layout, dimension))} d on d.${MATCH} = a.${MATCH} and d._effective = a._effective
       join ${logOf(batch, dimension)} l on l.part_id = d.${PART} and ${stands(tx, 'l')}
       join ${ledger.parts} own on own.part_id = a.${PART} join ${ledger.parts} other on other.part_id = d.${PART}
       where other.precedence < own.precedence ${affected ? `and a.${MATCH} in (select ${MATCH} from ${affected})` : ''}
       group by ${lineage('a')}) overwriting
     group by later, earlier`,
  );
  if (counts.length === 0) return;
  const earlier = await findParts(tx, ledger, withIds([...new Set(counts.map((count) => count.earlier))]));
  const partOf = new Map(earlier.map((part) => [part.part_id, part]));
  for (const part of parts) {
    const own = counts.filter(
      (count) => count.later === part.part_id && isOtherInput(part, partOf.get(count.earlier)!),
    );
    await raiseRowsOverwrote(
      tx,
      ledger,
      part.part_id,
      own.reduce((sum, { n }) => sum + Number(n), 0),
    );
  }
}
