// A fact's arriving parts go in side by side, as slices, where none can affect another.
// Slices commit in the order of their inputs, so the ledger's record of progress is the same as if they had gone in turn.
import type { Dialect } from '../databases/dialect.ts';
import { among, anyRow, raw, sql } from '../databases/sql.ts';
import { idsOf, inputIdOf, type Part } from '../ledger/part.ts';
import type { FactLayout, Target } from '../schema/layout.ts';
import { type Batch, stagedSources } from './batch.ts';
import { fileOf, findVersions, logOf } from './deliveries/log.ts';
import { unindexed } from './facts/indexes.ts';
import { sharesKeys } from './facts/staged-facts.ts';
import { rowsOf } from './inputs.ts';
import { isSnapshot } from './is-snapshot.ts';

/** Fewer rows than this don't repay a connection of their own. */
export const laneRows = (stepRows: number): number => stepRows / 40;
/** Each slice searches the fact and its dimensions anew, so it takes more rows to repay one. */
const sliceRows = (stepRows: number): number => stepRows / 8;

export const takesSlices = (dialect: Dialect, target: Target): boolean =>
  dialect.sharesTables && target.kind === 'fact' && !target.table && !target.replaces;

/** Cuts the inputs into at most `most` runs of about the same size. Gives one if they have to go in turn. */
export async function cutSlices(
  batch: Batch,
  fact: FactLayout,
  inputs: readonly Part[][],
  most: number,
): Promise<Part[][]> {
  const parts = inputs.flat();
  const rows = rowsOf(parts);
  const count = Math.min(most, inputs.length, Math.round(rows / sliceRows(batch.stepRows)));
  if (count < 2 || !(await areApart(batch, fact, parts))) return [parts];
  const slices = Array.from({ length: count }, (): Part[] => []);
  let before = 0;
  for (const input of inputs) {
    const middle = before + rowsOf(input) / 2;
    slices[Math.min(count - 1, Math.floor((middle * count) / rows))]!.push(...input);
    before += rowsOf(input);
  }
  return slices.filter(({ length }) => length > 0);
}

/** True when no two share a key or a file, and none is a snapshot or follows an earlier version or reading. */
async function areApart(batch: Batch, fact: FactLayout, parts: readonly Part[]): Promise<boolean> {
  if (parts.some((part) => part.kind === 'read' || inputIdOf(part) !== part.part_id)) return false;
  if (parts.some((part) => isSnapshot(batch.layout, part)) || new Set(parts.map(fileOf)).size < parts.length)
    return false;
  if ((await findVersions(batch, fact, idsOf(parts))).length > 0 || (await unindexed(batch, fact)).length > 0)
    return false;
  return !(await readsAgain(batch, fact, parts)) && !(await sharesKeys(batch, fact, stagedSources(batch, parts)));
}

/** A table that is read whole again mostly repeats its rows, which slices would find out only after searching the fact. */
async function readsAgain(batch: Batch, fact: FactLayout, parts: readonly Part[]): Promise<boolean> {
  const ranges = parts.flatMap((part) => (part.kind === 'range' && part.is_full ? [part] : []));
  if (ranges.length === 0) return false;
  const [feeds, reads] = [new Set(ranges.map(({ feed }) => feed)), new Set(ranges.map(({ read_id }) => read_id))];
  return anyRow(
    batch.tx,
    sql`${raw(logOf(batch, fact))} l join ${raw(batch.ledger.parts)} p on p.part_id = l.part_id
      where p.kind = 'range' and p.feed in (${[...feeds]}) and not ${raw(among('p.read_id', [...reads]))}`,
  );
}
