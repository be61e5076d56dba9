// Brings a fact in line with its standing deliveries, where a batch's parts arrive or leave.
import { analyze, INT, type Materialize, sql, withTemporaries } from '../../databases/sql.ts';
import { idsOf, type Part } from '../../ledger/part.ts';
import { STAYS } from '../../schema/columns.ts';
import { type FactLayout, hasGroups, takesSnapshots } from '../../schema/layout.ts';
import { displacedTable } from '../../schema/star-tables.ts';
import { ANALYZE_FACTS, type Batch, unlogged } from '../batch.ts';
import { without } from '../deliveries/chains.ts';
import { fileOf, findDeliveries } from '../deliveries/log.ts';
import { countByPart } from '../deliveries/look-back.ts';
import { turnDeliveries } from '../deliveries/standing.ts';
import { doubtMembersOf } from '../members/doubts.ts';
import { checkDelivery } from '../mirror/guard.ts';
import { findAbsent } from './absent.ts';
import { type Arrived, arriveFacts } from './arrive.ts';
import { recordFactChanges } from './changes.ts';
import { findContest } from './contest.ts';
import { rejoinVersions } from './continuations.ts';
import { applyCorrections } from './corrections.ts';
import { type Contest, judgeRecords, STAGED } from './judge.ts';
import { displaceRecords, showRecords } from './records.ts';
import { addShownRows, recountChains, type Settlement, settleRecords, shownRowsOf, total } from './settle.ts';
import { everyRowStays } from './staged-facts.ts';

/** One transaction, so that a file appears, is replaced or goes all at once. */
export function publishFact(batch: Batch, fact: FactLayout): Promise<void> {
  const { tx, layout } = batch;
  return withTemporaries(tx, async (materialize) => {
    const parts = await unlogged(batch, fact);
    await checkDelivery(batch, fact, parts);
    const arrived = await arriveFacts(batch, fact, parts, materialize);
    await rejoinVersions(batch, fact, materialize);
    const turned = await turnDeliveries(batch, fact, idsOf(batch.parts));
    const arriving = new Set(idsOf(parts));
    const others = turned.filter(({ part_id }) => !arriving.has(part_id));
    const standing = new Set(idsOf(turned));
    const covered = parts.filter(({ part_id }) => !standing.has(part_id));
    if (others.length + covered.length > 0) await doubtMembersOf(batch, fact);

    const contest = await findContest(batch, fact, { parts, arrived, covered, turned, others }, materialize);
    const { verdicts, settlement: judged } = contest ? await decide(batch, fact, contest, materialize) : NO_CONTEST;
    const corrected = arrived?.corrects
      ? await applyCorrections(batch, fact, { staged: arrived.rows, met: arrived.met!, verdicts })
      : [];
    const settlement = [...judged, ...corrected];
    const added = arrived ? await addUncontested(batch, fact, { parts, arrived, verdicts, settlement }) : 0;
    await batch.awaitTurn?.();
    await addShownRows(batch, fact, shownRowsOf(settlement));

    const restated = parts.filter((part) => part.kind === 'range' && part.is_full && takesSnapshots(fact));
    const succeeded = others.filter((other) => parts.some((part) => fileOf(part) === other.file));
    await recountChains(batch, fact, [
      ...idsOf(restated),
      ...(await readAgainWhole(batch, fact, parts)),
      ...idsOf(succeeded),
    ]);
    await recordFactChanges(batch, fact, settlement, { added, replaced: succeeded });
    if (total(settlement) >= ANALYZE_FACTS) await analyze(tx, tx.dialect.table(displacedTable(layout, fact)));
  });
}

/** Removes a bounded number of the rows that a snapshot lacks, or gives back those of one that fell. Returns true once none is left. */
export function settleAbsent(batch: Batch, fact: FactLayout): Promise<boolean> {
  const { tx, stepRows } = batch;
  return withTemporaries(tx, async (materialize) => {
    const absent = await findAbsent(batch, fact, materialize);
    const some = await materialize(
      'absent',
      tx.dialect.limit(`select * from (${absent}) a order by (select null)`, stepRows),
    );
    if (some.rows === 0) return true;
    await doubtMembersOf(batch, fact);
    const { settlement } = await decide(
      batch,
      fact,
      { suspects: `select * from ${some.name}`, reopens: true },
      materialize,
    );
    await addShownRows(batch, fact, shownRowsOf(settlement));
    await recordFactChanges(batch, fact, settlement, { added: 0, replaced: [] });
    return some.rows < stepRows;
  });
}

/** The deliveries whose lost rows `--full` has now brought back. */
async function readAgainWhole(batch: Batch, fact: FactLayout, parts: readonly Part[]): Promise<number[]> {
  const feeds = parts.filter((part) => part.kind === 'read' && part.detail.requested).map(({ feed }) => feed);
  return feeds.length > 0 ? idsOf(await findDeliveries(batch, fact, sql`p.feed in (${feeds})`)) : [];
}

interface Decided {
  readonly verdicts: string | null;
  readonly settlement: Settlement;
}

const NO_CONTEST: Decided = { verdicts: null, settlement: [] };

async function decide(batch: Batch, fact: FactLayout, contest: Contest, materialize: Materialize): Promise<Decided> {
  const verdicts = await judgeRecords(batch, fact, contest, materialize);
  return verdicts
    ? { verdicts, settlement: await settleRecords(batch, fact, verdicts, contest.staged?.rows) }
    : NO_CONTEST;
}

/** Most rows meet nothing, and go straight from staging to their place. Returns how many are shown. */
async function addUncontested(
  batch: Batch,
  fact: FactLayout,
  { parts, arrived, verdicts, settlement }: Decided & { readonly parts: readonly Part[]; readonly arrived: Arrived },
): Promise<number> {
  const { dialect } = batch.tx;
  const rows = without(dialect, without(dialect, arrived.rows, verdicts), arrived.corrects ? arrived.met! : null);
  const counts = [
    ...arrived.counts,
    ...settlement.filter(({ home }) => home === STAGED).map(({ part_id, n }) => [part_id, -n] as const),
  ];
  if (counts.reduce((sum, [, n]) => sum + n, 0) === 0) return 0;
  if ((fact.key.length > 0 || hasGroups(fact)) && !everyRowStays(fact, parts)) {
    const leaving = `(select * from ${rows} s where ${STAYS} = 0)`;
    counts.push(...[...(await countByPart(batch, leaving))].map(([id, n]) => [id, -n] as const));
    await displaceRecords(batch, fact, `${leaving} s`, dialect.cast('null', INT));
  }
  await addShownRows(batch, fact, counts);
  return showRecords(batch, fact, `(select * from ${rows} s where ${STAYS} = 1)`);
}
