// Brings a dimension in line with its standing deliveries, where a batch's parts arrive or leave.
import { among, analyze, anyRow, type Materialize, withTemporaries } from '../../databases/sql.ts';
import { buildIndexes } from '../../ledger/indexes.ts';
import { outdateUses } from '../../ledger/lookup-uses.ts';
import { idsOf, type Part } from '../../ledger/part.ts';
import { moment } from '../../schema/as-of.ts';
import { MATCH, VALID_TO } from '../../schema/columns.ts';
import { type DimensionLayout, fixedAttributes, referencesOf } from '../../schema/layout.ts';
import { membersOf } from '../../schema/members.ts';
import { deliveredTable, dimensionTable, logTable } from '../../schema/star-tables.ts';
import { ANALYZE_ROWS, type Batch, recordMemberChanges, unionOf, unlogged } from '../batch.ts';
import { recordsOf } from '../deliveries/chains.ts';
import { type Delivery, stands } from '../deliveries/log.ts';
import { turnDeliveries } from '../deliveries/standing.ts';
import { doubtMembersOf } from '../members/doubts.ts';
import { inferParents, restoreMembers } from '../members/infer.ts';
import { checkDelivery } from '../mirror/guard.ts';
import { addFirstMembers, appendRows } from './append-rows.ts';
import { applyVersions, type Changes } from './apply-versions.ts';
import { arriveMembers, notErased } from './arrive.ts';
import { countOverwrites } from './count-overwrites.ts';
import { deriveVersions, type Scope } from './derive-versions.ts';
import { linkVersions } from './link-versions.ts';
import { findNews, historyBefore, type News, partsInOrder, UNCLEAR } from './news.ts';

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
    const [arrivals, others] = [turned.filter(isArriving), turned.filter((each) => !isArriving(each))];
    if (!arriving && !turned.some(({ is_snapshot, row_count }) => is_snapshot || row_count > 0)) return;

    if (others.length > 0) await reviewParents(batch, dimension, others, materialize);
    const history = await historyBefore(batch, dimension, parts);
    const inOrder = others.length > 0 ? [] : partsInOrder(batch, arrivals, history);
    const hasSnapshot = arrivals.some(({ is_snapshot }) => is_snapshot);
    const allMembers = `${members.table} v where ${members.isMember('v')}`;
    const wasEmpty = !(await anyRow(tx, allMembers));
    // A row that was rejected for a fixed value may have disagreed with a delivery that has fallen.
    const outdateRejects = async (added: string): Promise<void> => {
      if (others.length > 0 && fixedAttributes(dimension).length > 0)
        await outdateUses(batch, dimension.name, { added });
    };

    let affected: string | null = null;
    const changes: Changes[] = [];
    if (arriving && wasEmpty && history.isBlank && inOrder.length === parts.length) {
      if (arriving.recurring) changes.push(await derive(batch, dimension, arriving.recurring, materialize));
      changes.push(await addFirstMembers(batch, dimension, arriving));
    } else if (wasEmpty || others.some(({ is_snapshot }) => is_snapshot)) {
      await outdateRejects(allMembers);
      changes.push(await derive(batch, dimension, null, materialize));
    } else {
      const source = arriving && { arriving, history, inOrder, hasSnapshot };
      const news = source && (await findNews(batch, dimension, source, materialize));
      const unclear = await findUnclear(batch, dimension, { news, arrivals, others }, materialize);
      if (unclear) {
        await outdateRejects(unclear);
        changes.push(await derive(batch, dimension, unclear, materialize));
      }
      if (news) changes.push(await appendRows(batch, dimension, news));
      const tables = [unclear, news?.rows].flatMap((table) => (table ? `select ${MATCH} from ${table}` : []));
      if (tables.length === 0) return;
      affected = `${unionOf(tables)} affected`;
    }
    await settleMembers(batch, dimension, affected, changes);
    if (arriving) await countOverwrites(batch, dimension, { parts, arriving, history, affected });
  });
}

export async function rederiveMembers(
  batch: Batch,
  dimension: DimensionLayout,
  materialize: Materialize,
): Promise<void> {
  await settleMembers(batch, dimension, null, [await derive(batch, dimension, null, materialize)]);
}

/** Derives the versions of the members in a table of matches, or of all. */
async function derive(
  batch: Batch,
  dimension: DimensionLayout,
  affected: string | null,
  materialize: Materialize,
): Promise<Changes> {
  const { isMember } = membersOf(batch.tx.dialect, batch.layout, dimension);
  const isKept = await notErased(batch, dimension);
  const scope: Scope = (alias) =>
    `${affected ? `${alias}.${MATCH} in (select ${MATCH} from ${affected})` : isMember(alias)} and ${isKept(alias)}`;
  const derived = await deriveVersions(batch, dimension, scope, materialize);
  return applyVersions(batch, dimension, { derived, scope }, materialize);
}

/** What follows any change of versions. */
async function settleMembers(
  batch: Batch,
  dimension: DimensionLayout,
  affected: string | null,
  changes: readonly Changes[],
): Promise<void> {
  const { tx, ledger, layout } = batch;
  const table = dimensionTable(layout, dimension);
  const total = (count: keyof Changes): number => changes.reduce((sum, each) => sum + each[count], 0);
  const [added, changed] = [total('added'), total('changed')];
  if ((await buildIndexes(tx, ledger, table)) || added + changed >= ANALYZE_ROWS)
    await analyze(tx, tx.dialect.table(table));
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
  readonly news: News | null;
  /** The deliveries that now stand for the first time, and those that fell or rose. */
  readonly arrivals: readonly Delivery[];
  readonly others: readonly Delivery[];
}

/** A table of the members that have to be derived from their records. Null when there are none. */
async function findUnclear(
  batch: Batch,
  dimension: DimensionLayout,
  { news, arrivals, others }: Causes,
  materialize: Materialize,
): Promise<string | null> {
  const { tx, layout } = batch;
  const { dialect } = tx;
  const members = membersOf(dialect, layout, dimension);
  const delivered = dialect.table(deliveredTable(layout, dimension));
  const causes = news?.count(UNCLEAR) ? [`select ${MATCH} from ${news.rows} where _effect = ${UNCLEAR}`] : [];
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
  if (causes.length === 0) return null;
  const unclear = await materialize('unclear', `select distinct ${MATCH} from ${unionOf(causes)} causes`);
  return unclear.rows > 0 ? unclear.name : null;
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
