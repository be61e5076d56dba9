// Most rows that meet a record simply correct it: they differ from the shown one, they are later, and nothing else has their key.
// Judging them would cost more than writing them.
import { anyRow, sameIn, selectList, takenFrom } from '../../databases/sql.ts';
import type { Part } from '../../ledger/part.ts';
import { BEATEN_BY, LINEAGE, PART, UNTIL } from '../../schema/columns.ts';
import type { FactLayout } from '../../schema/layout.ts';
import type { Batch } from '../batch.ts';
import { ranksOf, without } from '../deliveries/chains.ts';
import { latestSnapshot } from '../deliveries/log.ts';
import { SHOWN, STAGED } from './judge.ts';
import { displaceRecords, factRecords } from './records.ts';
import { overwriteRows, type Settlement } from './settle.ts';

/** True for a row `m` of a meeting that may be such a correction. */
export const MAY_CORRECT = 'm._is_shown = 1 and m._same = 0 and m._new_stays = 1';

/** The records of a meeting, under their own lineage, each with the part that would beat it. */
function recordsMet(batch: Batch, fact: FactLayout, met: string): string {
  const { dialect } = batch.tx;
  const values = {
    ...takenFrom(dialect, factRecords(batch, fact).columns, 'm'),
    ...Object.fromEntries(LINEAGE.map((name) => [name, `m._old${name}`])),
    [BEATEN_BY]: `m.${PART}`,
  };
  return `(select ${selectList(dialect, values)} from ${met} m)`;
}

/** True when each record that was met stands, is not absent, and was last delivered before any of the parts. */
export async function meetsOnlyEarlier(
  batch: Batch,
  fact: FactLayout,
  parts: readonly Part[],
  met: string,
): Promise<boolean> {
  const floor = (await latestSnapshot(batch, fact))?.precedence ?? 0;
  const first = parts.reduce((least, { precedence }) => Math.min(least, precedence!), Infinity);
  const ranks = ranksOf(batch, fact, `(select _old${PART} as ${PART}, ${UNTIL} from ${met} m)`);
  return !(await anyRow(batch.tx, `(${ranks}) k where k._last < ${floor} or k._last >= ${first}`));
}

/** Lets each staged row of `met` take the place of the record that it met, unless its key was judged. */
export async function applyCorrections(
  batch: Batch,
  fact: FactLayout,
  { staged, met, verdicts }: { readonly staged: string; readonly met: string; readonly verdicts: string | null },
): Promise<Settlement> {
  const { tx } = batch;
  const { identity } = factRecords(batch, fact);
  const corrections = without(tx.dialect, met, verdicts);
  const counted = await tx.query<{ winner: number; loser: number; n: string }>(
    `select ${PART} as winner, _old${PART} as loser, count(*) as n from ${corrections} m group by ${PART}, _old${PART}`,
  );
  if (counted.length === 0) return [];
  await displaceRecords(batch, fact, `${recordsMet(batch, fact, corrections)} s`, `s.${BEATEN_BY}`);
  const winners = `(select s.* from ${staged} s join ${corrections} m on ${sameIn(tx.dialect, identity, 'm', 's')})`;
  await overwriteRows(batch, fact, winners, true);
  return counted.flatMap(({ winner, loser, n }) => {
    const common = { had: 1, has: 1, n: Number(n) };
    return [
      { ...common, part_id: winner, home: STAGED, shows: 1, beaten_by: null, overwrites: loser },
      { ...common, part_id: loser, home: SHOWN, shows: 0, beaten_by: winner, overwrites: null },
    ];
  });
}
