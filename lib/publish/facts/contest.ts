// Finds the records whose place may change in a step, so that only those are judged.
import { among, columnList, type Materialize } from '../../databases/sql.ts';
import { idsOf, inputIdOf, type Part } from '../../ledger/part.ts';
import { BEATEN_BY, GROUP, PART, STAYS } from '../../schema/columns.ts';
import { type FactLayout, hasGroups } from '../../schema/layout.ts';
import { arrivesLate, type Batch } from '../batch.ts';
import { recordsOf } from '../deliveries/chains.ts';
import { type Delivery, latestSnapshot } from '../deliveries/log.ts';
import { restoreMembers } from '../members/infer.ts';
import { findAbsent } from './absent.ts';
import type { Arrived } from './arrive.ts';
import { MAY_CORRECT } from './corrections.ts';
import { findReplaced } from './groups.ts';
import { indexParts } from './indexes.ts';
import { type Contest, FALLEN } from './judge.ts';
import { factRecords } from './records.ts';

export interface Turn {
  /** The parts that arrive, their rows, and those of them that a later version already covers. */
  readonly parts: readonly Part[];
  readonly arrived: Arrived | null;
  readonly covered: readonly Part[];
  /** The deliveries that fell or rose, and those of them that did not just arrive. */
  readonly turned: readonly Delivery[];
  readonly others: readonly Delivery[];
}

export async function findContest(
  batch: Batch,
  fact: FactLayout,
  turn: Turn,
  materialize: Materialize,
): Promise<Contest | null> {
  const { parts, arrived, turned, others } = turn;
  const { displaced, identity } = factRecords(batch, fact);
  const keys = columnList(batch.tx.dialect, identity, 'r');
  const turning = await recordsThatTurn(batch, fact, others, materialize);
  const suspects = [
    ...(arrived ? await contestedArrivals(batch, fact, arrived, turn) : []),
    ...turning.map((records) => `select ${keys} from ${records}`),
  ];
  // A late row may have lost its key to one that was then replaced, and which it therefore doesn't meet.
  const hidesWinners =
    arrived && hasGroups(fact) && fact.key.length > 0 && (await arrivesLate(batch, parts, fact.feeds));
  if (hidesWinners) suspects.push(`select ${keys} from ${arrived.rows} r`);
  const reopens = others.length > 0 || hidesWinners === true;

  const touched = [...(arrived ? [`${arrived.delivered} r`] : []), ...turning];
  if (hasGroups(fact) && touched.length > 0) {
    const groups = touched.map((records) => `select r.${GROUP} from ${records}`).join(' union all ');
    suspects.push(...(await findReplaced(batch, fact, { groups, staged: arrived?.rows, reopens }, materialize)));
  }
  // What is replaced goes in the same transaction, so that a reader sees the old rows or the new.
  if (fact.replaces && turned.some(({ is_snapshot }) => is_snapshot))
    suspects.push(await findAbsent(batch, fact, materialize));
  if (fact.replaces && others.length > 0)
    suspects.push(`select ${keys} from ${displaced} r where ${among(`r.${BEATEN_BY}`, idsOf(others))}`);
  return suspects.length > 0 ? { suspects: suspects.join(' union all '), staged: arrived ?? undefined, reopens } : null;
}

/** Queries for the identities of the arriving rows that may not simply be added. */
async function contestedArrivals(
  batch: Batch,
  fact: FactLayout,
  { rows, met, corrects, sharesKeys: shared }: Arrived,
  { parts, covered }: Turn,
): Promise<string[]> {
  const keys = columnList(batch.tx.dialect, factRecords(batch, fact).identity);
  const floor = (await latestSnapshot(batch, fact))?.precedence ?? 0;
  const early = new Set(idsOf(parts.filter(({ precedence }) => precedence! < floor)));
  const late = [...covered, ...parts.filter((part) => early.has(part.part_id) || early.has(inputIdOf(part)))];
  return [
    ...(met ? [`select ${keys} from ${met} m ${corrects ? `where not (${MAY_CORRECT})` : ''}`] : []),
    ...(shared ? [`select ${keys} from ${rows} s group by ${keys} having count(*) > 1`] : []),
    ...(late.length > 0 ? [`select ${keys} from ${rows} s where ${among(PART, idsOf(late))}`] : []),
  ];
}

/** FROM clauses for the records `r` of deliveries that fell or rose. The members of those that rose are back by then. */
async function recordsThatTurn(
  batch: Batch,
  fact: FactLayout,
  turned: readonly Delivery[],
  materialize: Materialize,
): Promise<string[]> {
  if (turned.length === 0) return [];
  const { table, displaced } = factRecords(batch, fact);
  await indexParts(batch, fact);
  // A later range is not the later input if its read began earlier.
  const lastOnly = !fact.replaces || turned.every(({ kind }) => kind === 'file');
  const of = await recordsOf(batch, fact, { where: among('l.part_id', idsOf(turned)), lastOnly }, materialize);
  const risen = `(select r.* from ${of(displaced)} where r.${STAYS} = 1 and r.${BEATEN_BY} = ${FALLEN})`;
  if (turned.some((each) => each.stands)) await restoreMembers(batch, fact, risen);
  return [table, displaced].map(of);
}
