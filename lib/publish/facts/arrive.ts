// Logs a batch's parts as deliveries to a fact, and works out which of their rows are news.
import type { Materialize } from '../../databases/sql.ts';
import type { Part } from '../../ledger/part.ts';
import { type FactLayout, hasGroups, replacesAll, takesSnapshots } from '../../schema/layout.ts';
import { type Batch, type StagedSource, stagedSources } from '../batch.ts';
import { type Arrival, logArrivals, without } from '../deliveries/chains.ts';
import { countByPart, withoutEchoes } from '../deliveries/look-back.ts';
import { coversFrom, findPredecessors, rereadsFinal } from '../deliveries/standing.ts';
import { meetsOnlyEarlier } from './corrections.ts';
import { withoutEchoedGroups } from './groups.ts';
import { pairWithoutKey } from './keyless.ts';
import { meetByKey } from './meet.ts';
import { factRecords } from './records.ts';
import { everyRowStays, oncePerKey, sharesKeys, spareRejected, stagedFacts, withoutIdleRows } from './staged-facts.ts';

export interface Arrived {
  /** A table or subquery for the staged records that repeat none. */
  readonly rows: string;
  /** A subquery for all of them, repeats included. */
  readonly delivered: string;
  /** How many of the former each part has. */
  readonly counts: ReadonlyMap<number, number>;
  readonly met: string | undefined;
  /** Most of what they met can be corrected without being judged. */
  readonly corrects: boolean;
  readonly sharesKeys: boolean;
}

export async function arriveFacts(
  batch: Batch,
  fact: FactLayout,
  parts: readonly Part[],
  materialize: Materialize,
): Promise<Arrived | null> {
  const sources = stagedSources(batch, parts);
  const predecessors = await findPredecessors(batch, fact, parts);
  const arrivalsOf = (counts: ReadonlyMap<number, number>, continuing = new Set<number>()): Arrival[] =>
    parts.map((part) => ({
      part,
      rows: counts.get(part.part_id) ?? 0,
      coversFrom: coversFrom(
        part,
        predecessors.get(part.part_id),
        fact.reupload === 'replace' || continuing.has(part.part_id),
      ),
      isSnapshot:
        takesSnapshots(fact) && (part.kind === 'file' ? replacesAll(fact) : part.kind === 'read' && part.is_full),
      isFinal: rereadsFinal(part, predecessors.get(part.part_id)),
    }));
  if (sources.length === 0) {
    await logArrivals(batch, fact, arrivalsOf(new Map()), null);
    return null;
  }
  await spareRejected(batch, fact, sources);
  const { staged, counts } = await distinctRows(batch, fact, sources, materialize);

  const meeting = fact.key.length > 0 ? await meetByKey(batch, fact, staged, materialize) : null;
  const { pairs, continuing } =
    fact.key.length > 0
      ? { pairs: meeting?.pairs, continuing: undefined }
      : await pairWithoutKey(batch, fact, { parts, staged, counts, predecessors }, materialize);
  const { table, displaced } = factRecords(batch, fact);
  const repeats = await logArrivals(
    batch,
    fact,
    arrivalsOf(counts, continuing),
    pairs ? { rows: pairs, homes: [table, displaced] } : null,
  );
  const repeated = repeats ? await countByPart(batch, repeats) : null;
  // As a subquery, a planner may leave the repeats out after a join that it underrates, and read them all for each row.
  const withoutRepeats = async (name: string, rows: string): Promise<string> =>
    repeats ? (await materialize(name, `select * from ${without(batch.tx.dialect, rows, repeats)} s`)).name : rows;
  return {
    rows: await withoutRepeats('news', staged),
    delivered: staged,
    counts: new Map([...counts].map(([id, rows]) => [id, rows - (repeated?.get(id) ?? 0)])),
    met: meeting ? await withoutRepeats('met_news', meeting.met) : undefined,
    // A new link ends records after the meeting has copied them.
    corrects: !!meeting && !repeats && !fact.replaces && (await meetsOnlyEarlier(batch, fact, parts, meeting.met)),
    sharesKeys: await sharesKeys(batch, fact, sources),
  };
}

async function distinctRows(
  batch: Batch,
  fact: FactLayout,
  sources: readonly StagedSource[],
  materialize: Materialize,
): Promise<{ staged: string; counts: Map<number, number> }> {
  const parts = sources.flatMap((source) => source.parts);
  const all = stagedFacts(batch, fact, sources);
  let staged = all;
  if (fact.key.length > 0 && parts.some(({ has_repeats }) => has_repeats))
    staged = (await materialize('once', oncePerKey(batch, fact, all))).name;
  if (fact.key.length === 0 && hasGroups(fact) && !everyRowStays(fact, parts))
    staged = (await materialize('needed', withoutIdleRows(batch, fact, all))).name;
  if (hasGroups(fact)) staged = await withoutEchoedGroups(batch, fact, parts, staged, materialize);
  else if (fact.key.length > 0) {
    const { shown, displaced, identity, differs } = factRecords(batch, fact);
    staged = await withoutEchoes(
      batch,
      fact,
      parts,
      { staged, records: [shown, displaced], identity, differs },
      materialize,
    );
  }
  const counts =
    staged === all && everyRowStays(fact, parts)
      ? new Map(parts.map((part) => [part.part_id, part.rows_read - part.rows_rejected]))
      : await countByPart(batch, staged);
  return { staged, counts };
}
