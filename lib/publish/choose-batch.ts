// Which of the parts that are ready go together.
import { inputsOf, isReload, type Part } from '../ledger/part.ts';
import type { StoredWarehouse } from '../ledger/warehouse.ts';
import { type Layout, targetsOf } from '../schema/layout.ts';
import { byInput } from './inputs.ts';
import { isSnapshot } from './is-snapshot.ts';
import { takesSlices } from './slices.ts';

const MOST_PARTS = 1000;
/** Each staging table is one more branch of a union for the planner. */
const MOST_TABLES = 100;

export const isRecalled = ({ state }: Part): boolean => state === 'loaded' || state === 'reloaded';

export const feedsMembers = ({ dimensions }: Layout, part: Part): boolean =>
  dimensions.some(({ feeds }) => feeds.includes(part.feed));

export function chooseBatch({ db, layout }: StoredWarehouse, byStamp: readonly Part[], stepRows: number): Part[] {
  // What leaves goes in batches of its own, oldest first, so that no earlier version rises only to fall.
  // A snapshot that follows is then judged against what really stands.
  const recalled = byStamp.filter(isRecalled);
  const ready =
    recalled.length > 0
      ? recalled
      : [...byStamp.filter(isReload).reverse(), ...byStamp.filter((part) => !isReload(part))];
  // Any order gives the same warehouse, but with members first no fact has to be inferred and moved.
  const membersFirst = ready.toSorted(
    (one, other) => Number(feedsMembers(layout, other)) - Number(feedsMembers(layout, one)),
  );
  const maySlice = (part: Part): boolean =>
    !isRecalled(part) &&
    !isReload(part) &&
    targetsOf(layout, part.feed).every((target) => takesSlices(db.dialect, target));
  const batch: Part[] = [];
  const tables = new Set<string | null>();
  const closedFeeds = new Set<string>();
  let rows = 0;
  for (const input of byInput(membersFirst)) {
    const [part, size] = [input[0]!, input.reduce((sum, { rows_read }) => sum + rows_read, 0)];
    // A snapshot is judged against all that came before it, so it is its feed's only part in a batch.
    const snapshot = isSnapshot(layout, part) && !isRecalled(part);
    if (snapshot && batch.some(({ feed }) => feed === part.feed)) closedFeeds.add(part.feed);
    if (closedFeeds.has(part.feed)) continue;
    const mostRows = maySlice(part) ? stepRows * db.connections : stepRows;
    if (batch.length > 0 && (rows + size > mostRows || batch.length >= MOST_PARTS || tables.size >= MOST_TABLES)) break;
    if (snapshot) closedFeeds.add(part.feed);
    batch.push(...input);
    for (const { stage_table } of inputsOf(input)) tables.add(stage_table);
    rows += size;
  }
  return batch;
}

/**
 * While more is being staged: the members, once all of them are there, and then only full batches of facts.
 * Admission therefore meets the files in the order that it would if it had waited. `byStamp` has the pending parts too.
 */
export function chooseEarlyBatch(warehouse: StoredWarehouse, byStamp: readonly Part[], stepRows: number): Part[] {
  const isPending = ({ state }: Part): boolean => state === 'pending';
  const first = byStamp.filter((part) => isRecalled(part) || feedsMembers(warehouse.layout, part));
  if (first.length > 0) return first.some(isPending) ? [] : chooseBatch(warehouse, first, stepRows);
  // A range is stamped when it is read, so one that is pending comes after all of these.
  const facts = byStamp.filter((part) => !isPending(part) || part.kind === 'file');
  const batch = chooseBatch(warehouse, facts, stepRows);
  return batch.length < facts.length && !batch.some(isPending) ? batch : [];
}
