import { findParts, type Part, withIds } from '../../ledger/part.ts';
import { raiseRowsOverwrote } from '../../ledger/tallies.ts';
import { MATCH, PART } from '../../schema/columns.ts';
import type { DimensionLayout } from '../../schema/layout.ts';
import { deliveredTable } from '../../schema/star-tables.ts';
import { type Batch, isOtherInput } from '../batch.ts';
import { logOf, stands } from '../deliveries/log.ts';
import type { Arriving } from './arrive.ts';
import type { History } from './news.ts';

export interface Overwriting {
  readonly parts: readonly Part[];
  readonly arriving: Arriving;
  readonly history: History;
  /** A table or subquery for the members that may have changed, or null for all. */
  readonly affected: string | null;
}

/** Counts the rows of each part that take effect at the same moment as a row of another input, and so overwrite it. */
export async function countOverwrites(
  batch: Batch,
  dimension: DimensionLayout,
  { parts, arriving, history, affected }: Overwriting,
): Promise<void> {
  const { tx, ledger, layout } = batch;
  if (history.isBlank && parts.length === 1) return;
  const again = parts.length > 1 && arriving.recurring;
  const precedence = `select other.precedence from ${logOf(batch, dimension)} l join ${ledger.parts} other on other.part_id = l.part_id
    where l.part_id = d.${PART} and ${stands(tx, 'l')}`;
  // It stops at the first record that it finds, however often that moment has been overwritten.
  const overwritten = tx.dialect.limit(
    `select d.${PART} from ${tx.dialect.table(deliveredTable(layout, dimension))} d
     where d.${MATCH} = a.${MATCH} and d._effective = a._effective and d.${PART} <> a.${PART} and (${precedence}) < own.precedence
     order by d.${PART} desc`,
    1,
  );
  const counts = await tx.query<{ later: number; earlier: number | null; n: string }>(
    `select later, earlier, count(*) as n from (
       select a.${PART} as later, (${overwritten}) as earlier
       from ${arriving.rows} a join ${ledger.parts} own on own.part_id = a.${PART}
       ${again ? `left join ${again} again on again.${MATCH} = a.${MATCH}` : ''}
       where (not ${history.follows('>')} ${again ? `or again.${MATCH} is not null` : ''})
         ${affected ? `and a.${MATCH} in (select ${MATCH} from ${affected})` : ''}) overwriting
     group by later, earlier`,
  );
  const ids = new Set(counts.flatMap(({ earlier }) => earlier ?? []));
  if (ids.size === 0) return;
  const partOf = new Map((await findParts(tx, ledger, withIds([...ids]))).map((part) => [part.part_id, part]));
  for (const part of parts) {
    const own = counts.filter(
      ({ later, earlier }) => later === part.part_id && earlier !== null && isOtherInput(part, partOf.get(earlier)!),
    );
    await raiseRowsOverwrote(
      tx,
      ledger,
      part.part_id,
      own.reduce((sum, { n }) => sum + Number(n), 0),
    );
  }
}
