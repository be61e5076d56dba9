// The last thing that a step does is to make the user's tables show what it changed. A refusal there undoes all of it.
import { withTemporaries } from '../../databases/sql.ts';
import { idOf, inUse, parentsFirst, type Target } from '../../schema/layout.ts';
import { queueTable } from '../../schema/mirror-tables.ts';
import { isMirrored, type Mirrored } from '../../schema/mirror.ts';
import type { Tables } from '../deliveries/log.ts';
import { isThere } from './guard-rows.ts';
import { checkQueued } from './guard.ts';
import { mirrorDimension, type Unfinished } from './mirror-dimension.ts';
import { mirrorFact } from './mirror-fact.ts';
import { takeQueued } from './queue.ts';
import { notAdopted } from './their-table.ts';

/** `load` is the number that lineage columns get. Members come before the facts that need them, and go after. */
export async function mirrorChanges(tables: Tables, load: number): Promise<void> {
  const { tx, layout } = tables;
  const queued = takeQueued(tx);
  if (queued.size === 0) return;
  const isQueued = (target: Target): boolean => queued.has(idOf(target));
  const [dimensions, facts] = [
    parentsFirst(layout).filter(isMirrored).filter(isQueued),
    layout.facts.filter(isMirrored).filter(isQueued),
  ];
  const early = [...dimensions, ...facts].find(({ mirror }) => !mirror.isAdopted);
  if (early) throw notAdopted(early);
  await withTemporaries(tx, async (materialize) => {
    await checkQueued(tables, inUse<Mirrored>([...dimensions, ...facts]), materialize);
    const afterwards: (Unfinished | null)[] = [];
    for (const dimension of dimensions) afterwards.unshift(await mirrorDimension(tables, dimension, load, materialize));
    for (const rest of afterwards) await rest?.link();
    for (const fact of facts) {
      if (await isThere(tables, fact)) await mirrorFact(tables, fact, load, materialize);
      else await tx.execute(`delete from ${tx.dialect.table(queueTable(layout, fact))}`);
    }
    for (const rest of afterwards) await rest?.finish();
  });
  if (tx.dialect.checkDeferred) await tx.execute(tx.dialect.checkDeferred);
}
