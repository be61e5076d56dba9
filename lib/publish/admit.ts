// Chooses the next batch from the staged parts, and settles those that are not to be published.
import type { Transaction } from '../databases/database.ts';
import { analyze, raw } from '../databases/sql.ts';
import type { Ledger } from '../ledger/ledger-tables.ts';
import { findParts, idsOf, type Part, UNSETTLED, withIds } from '../ledger/part.ts';
import { rankParts } from '../ledger/tallies.ts';
import {
  admitParts,
  admitRecalled,
  holdTwins,
  recallParts,
  supersedeOverwritten,
  type Verdict,
} from '../ledger/transitions.ts';
import type { StoredWarehouse } from '../ledger/warehouse.ts';
import { chooseBatch, chooseEarlyBatch, isRecalled } from './choose-batch.ts';
import { judgeFiles } from './file-versions.ts';
import { dropUnusedStageTables } from './finish.ts';
import { byInput, isReadWhole, withTheirReads } from './inputs.ts';
import { isSnapshot } from './is-snapshot.ts';
import { snapshotRefusal } from './snapshot-guard.ts';
import { holdSplits } from './snapshot-parts.ts';

/**
 * The recalled parts, and the staged parts and finished reads that nothing has to precede. `p` is the part.
 * A file's versions go oldest first. Reloads go newest first, so that no row loses to one that is about to be taken back.
 */
export function publishable(ledger: Ledger): string {
  // The first line lets indexes pass over the settled parts.
  return `(p.state in ('staged', 'reading') or p.recalled_by is not null)
    and (p.state in ('loaded', 'reloaded') and p.recall is not null
    or p.state = 'staged' and p.kind <> 'file' and p.figures is null and (p.is_bound is null or ${isReadWhole(ledger)})
    or p.state = 'staged' and p.kind = 'file' and p.reloads_part is null and not exists (
      select 1 from ${ledger.parts} earlier
      where earlier.path_key = p.path_key and earlier.feed = p.feed and earlier.stamp <= p.stamp
        and (earlier.stamp < p.stamp or earlier.part_id < p.part_id)
        and (earlier.state = 'staged' or earlier.state = 'pending' and earlier.location = p.location))
    or p.state = 'staged' and p.kind = 'file' and p.reloads_part is not null and not exists (
      select 1 from ${ledger.parts} waiting
      where waiting.state = 'pending' and waiting.reloads_part is not null and waiting.stamp >= p.stamp and waiting.location = p.location and waiting.feed = p.feed)
    or p.state = 'reading' and not exists (
      select 1 from ${ledger.parts} r where r.read_id = p.part_id and (r.state in ${UNSETTLED} or r.state = 'held')))`;
}

export interface BatchBounds {
  readonly stepRows: number;
  readonly isEarly: boolean | undefined;
}

/** Returns the parts that it took up: in the state `publishing`, or settled. The caller holds both locks. */
export async function admitBatch(tx: Transaction, warehouse: StoredWarehouse, bounds: BatchBounds): Promise<Part[]> {
  const { ledger, layout } = warehouse;
  const { stepRows, isEarly } = bounds;
  const due = await findParts(tx, ledger, raw(`${publishable(ledger)}${isEarly ? ` or p.state = 'pending'` : ''}`));
  const { ready, settled } = await withTheirReads(tx, warehouse, due);
  if (settled.length > 0) return findParts(tx, ledger, withIds(idsOf(settled)));
  const chosen = (isEarly ? chooseEarlyBatch : chooseBatch)(warehouse, ready, stepRows);
  if (chosen.length === 0) return [];

  const partOf = new Map(chosen.map((part) => [part.part_id, part]));
  await admitRecalled(tx, ledger, chosen.filter(isRecalled));
  const verdicts: Verdict[] = [];
  const batch = { tx, ledger, layout, parts: chosen.filter((part) => !isRecalled(part)), stepRows };
  const { judged, copies } = await judgeFiles(batch);
  const verdictOf = new Map(judged.map((verdict) => [verdict.part_id, verdict]));
  for (const parts of byInput(judged.map(({ part_id }) => partOf.get(part_id)!))) {
    const [head, own] = [parts[0]!, parts.map(({ part_id }) => verdictOf.get(part_id)!)];
    const guarded = own[0]!.state === 'publishing' && isSnapshot(layout, head) && !head.is_forced;
    const reason = guarded ? await snapshotRefusal({ ...batch, parts }, head) : null;
    verdicts.push(...own.map((verdict): Verdict => (reason ? { ...verdict, state: 'held', reason } : verdict)));
  }
  await holdSplits(batch, warehouse, verdicts);
  await admitParts(tx, warehouse, verdicts);
  for (const { copy, original, reason } of copies) {
    if (verdicts.some(({ part_id, state }) => part_id === original.part_id && state === 'held')) continue;
    await recallParts(tx, ledger, [copy], `It is a copy of ${original.path}, which came before it.`, original.load_id);
    await holdTwins(tx, warehouse, [copy], { reason });
  }
  if (verdicts.length >= 100) await analyze(tx, ledger.parts);
  const admitted = verdicts.filter(({ state }) => state === 'publishing').map(({ part_id }) => partOf.get(part_id)!);
  await rankParts(tx, ledger, admitted);
  if (admitted.length < verdicts.length) {
    await supersedeOverwritten(tx, ledger);
    await dropUnusedStageTables(tx, warehouse, chosen);
  }
  return findParts(tx, ledger, withIds(idsOf([...chosen.filter(isRecalled), ...verdicts])));
}
