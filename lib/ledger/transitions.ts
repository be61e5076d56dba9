// Every change of a part's state. The caller holds the ledger's lock.
import type { Transaction } from '../databases/database.ts';
import { among, execute, query, raw, Sql, sql } from '../databases/sql.ts';
import { takeNumbers } from './counters.ts';
import { type Ledger, utc } from './ledger-tables.ts';
import type { Load } from './loads.ts';
import { type Columns, copyRows, type Move, moveEach, update } from './part-rows.ts';
import {
  ADOPTION_FEED,
  byId,
  type FilePart,
  findFiles,
  idsOf,
  type InputPart,
  inputsOf,
  type Part,
  type PartState,
  pathKey,
  placeKey,
  type RangePart,
  type ReadPart,
  withIds,
} from './part.ts';
import { rankParts } from './tallies.ts';
import type { StoredWarehouse } from './warehouse.ts';

type Given = 'kind' | 'load_id' | 'feed' | 'location' | 'path' | 'stamp' | 'delivered_at' | 'is_forced';
export type NewFile = Pick<FilePart, Given | 'version' | 'signature' | 'bytes' | 'reloads_part'> &
  Partial<Pick<FilePart, 'path_key' | 'modified_ms' | 'moved_to' | 'is_dated' | 'doubt'>>;
export type NewRange = Pick<RangePart, Given | 'is_full' | 'detail' | 'read_id'>;
export type NewRead = Pick<ReadPart, Given | 'is_full' | 'detail' | 'reloads_part'>;
type NewPart = NewFile | NewRange | NewRead;

/** What became of a part when it was read. */
export type StagingResult = Move<'staged' | 'held' | 'superseded'> & Partial<InputPart>;
/** Whether a part enters a batch. */
export type Verdict = Move<'publishing' | 'unchanged' | 'held'> &
  Partial<Pick<FilePart, 'reason' | 'is_restated' | 'held_for'>>;

/** Why a file is held, and the other file that is the cause, if any. */
export type Refusal = { readonly reason: string; readonly held_for?: string };

type Hold = Refusal & { readonly revision?: string; readonly is_refused?: true };
type Parts = readonly Pick<Part, 'part_id'>[];

const COUNTS = ['rows_read', 'rows_loaded', 'rows_filtered', 'rows_rejected', 'rows_overwrote', 'rows_removed'];
const NO_COUNTS = Object.fromEntries(COUNTS.map((count) => [count, 0]));

/** The parts that a transition applies to: it passes over those that are not in a state that it may leave. */
const leaving = (states: readonly PartState[], parts: Parts): Sql =>
  sql`${withIds(idsOf(parts))} and state in (${states})`;

/** Records new parts, and returns their ids. A read starts as reading, and the others as pending. */
export async function insertParts(tx: Transaction, warehouse: StoredWarehouse, parts: NewPart[]): Promise<number[]> {
  let ids: number[] = [];
  if (parts.length === 0) return ids;
  await takeNumbers(tx, warehouse.ledger, 'parts', async (lastUsed) => {
    ids = parts.map((_, place) => lastUsed + place + 1);
    const defaults = { ...NO_COUNTS, is_full: false, has_repeats: false, queued_at: utc() };
    const rows = parts.map((part, place) => {
      const state = part.kind === 'read' ? 'reading' : 'pending';
      const keys = { path_key: pathKey(part.path), place_key: placeKey(part.path) };
      return Object.assign(keys, defaults, part, { state, part_id: ids[place] });
    });
    await copyRows(tx, warehouse, rows);
    return parts.length;
  });
  return ids;
}

/** Settles parts that only record where a known version now lies, and so need no reading. */
export async function settleMoved(tx: Transaction, ledger: Ledger, ids: readonly number[]): Promise<void> {
  const settled = { state: 'unchanged', settled_at: utc() };
  if (ids.length > 0) await update(tx, ledger, settled, sql`${withIds(ids)} and state = 'pending'`);
}

/** Records the rows that a table of the user's already has as a loaded part. It belongs to no load, so none can undo it. */
export async function insertAdoption(
  tx: Transaction,
  warehouse: Omit<StoredWarehouse, 'db'>,
  part: Pick<Part, 'path' | 'stamp' | 'delivered_at'>,
): Promise<number> {
  let part_id = 0;
  await takeNumbers(tx, warehouse.ledger, 'parts', async (lastUsed) => {
    part_id = lastUsed + 1;
    const given = { kind: 'adoption', feed: ADOPTION_FEED, location: '', is_full: false, queued_at: utc() };
    await copyRows(tx, warehouse, [{ ...NO_COUNTS, ...given, ...part, part_id, state: 'publishing' }]);
    return 1;
  });
  await rankParts(tx, warehouse.ledger, [part]);
  await update(tx, warehouse.ledger, { state: 'loaded', settled_at: utc() }, withIds([part_id]));
  return part_id;
}

export function markStaged(tx: Transaction, warehouse: StoredWarehouse, results: StagingResult[]): Promise<void> {
  return moveEach(tx, warehouse, results, leaving(['pending'], results));
}

export function admitParts(tx: Transaction, warehouse: StoredWarehouse, verdicts: Verdict[]): Promise<void> {
  return moveEach(tx, warehouse, verdicts, leaving(['staged', 'reading'], verdicts));
}

/** Ends a batch. For a read, this is also what moves the watermark. */
export async function finishParts(tx: Transaction, ledger: Ledger, parts: readonly Part[]): Promise<void> {
  const settled = { stage_table: null, key_spans: null, settled_at: utc() };
  const rows_loaded = sql`rows_read - rows_filtered - rows_rejected`;
  await update(tx, ledger, { ...settled, state: 'loaded', rows_loaded }, leaving(['publishing'], parts));
  if (parts.every((part) => part.state === 'publishing' && (part.kind !== 'file' || part.reloads_part === null)))
    return;
  await update(tx, ledger, { state: 'loaded' }, leaving(['restoring'], parts));
  const end = sql`case when is_refused is null then 'withdrawn' when kind = 'read' then 'held' else 'refused' end`;
  await update(tx, ledger, { ...settled, state: end }, leaving(['withdrawing'], parts));

  // Of the readings of one version, only the last that is in force counts as loaded.
  const sameVersion = sql`select 1 from ${raw(ledger.parts)} b
    where b.path_key = p.path_key and b.feed = p.feed and b.stamp = p.stamp and ${raw(among('b.part_id', idsOf(parts)))}`;
  const readings = await findFiles(tx, ledger, sql`state in ('loaded', 'reloaded') and exists (${sameVersion})`);
  const last = new Map(readings.toSorted(byId).map((part) => [`${part.feed}/${part.path_key}/${part.stamp}`, part]));
  await update(tx, ledger, { state: 'reloaded' }, leaving(['loaded'], readings));
  await update(tx, ledger, { state: 'loaded' }, leaving(['reloaded'], [...last.values()]));
}

/** Asks for parts to be taken back, once they are loaded. The publisher does the rest. */
export function recallParts(tx: Transaction, ledger: Ledger, parts: Parts, why: string, loadId: number): Promise<void> {
  return update(
    tx,
    ledger,
    { recall: why, recalled_by: loadId, reason: null },
    sql`${withIds(idsOf(parts))} and recall is null`,
  );
}

/** Takes back parts that have published nothing. Unlike a superseded file, such a one is not read again while it lies there. */
export function withdrawUnpublished(
  tx: Transaction,
  ledger: Ledger,
  parts: Parts,
  why: string,
  loadId: number,
): Promise<void> {
  const withdrawn = {
    state: 'withdrawn',
    recall: why,
    recalled_by: loadId,
    stage_table: null,
    key_spans: null,
    settled_at: utc(),
  };
  return update(tx, ledger, withdrawn, leaving(['pending', 'reading', 'staged', 'held', 'unchanged'], parts));
}

export async function admitRecalled(tx: Transaction, ledger: Ledger, parts: Parts): Promise<void> {
  if (parts.length > 0) await update(tx, ledger, { state: 'withdrawing' }, leaving(['loaded', 'reloaded'], parts));
}

/** Gives up taking parts back, since the database refuses that. */
export function restoreParts(tx: Transaction, ledger: Ledger, parts: Parts, reason: string): Promise<void> {
  return update(tx, ledger, { state: 'restoring', recall: null, reason }, leaving(['withdrawing'], parts));
}

/** Takes back parts whose rows the database refused. A read is then held itself, and any other leaves a held twin. */
export async function refuseParts(
  tx: Transaction,
  into: StoredWarehouse,
  parts: Part[],
  reason: string,
): Promise<void> {
  await update(tx, into.ledger, { state: 'withdrawing', is_refused: true, reason }, leaving(['publishing'], parts));
  await holdTwins(tx, into, inputsOf(parts), { is_refused: true, reason });
}

/** Records a held twin of each part that is being taken back. Its records keep its id, so it can't be read again under that. */
export async function holdTwins(
  tx: Transaction,
  into: Omit<StoredWarehouse, 'db'>,
  parts: Parts,
  why: Hold,
): Promise<void> {
  if (parts.length === 0) return;
  const { ledger } = into;
  const rows = await query(tx, sql`select * from ${raw(ledger.parts)} where ${withIds(idsOf(parts))} order by part_id`);
  const unpublished = { precedence: null, stage_table: null, key_spans: null, recall: null, recalled_by: null };
  const held = {
    ...unpublished,
    ...why,
    state: 'held',
    rows_loaded: 0,
    rows_overwrote: 0,
    rows_removed: 0,
    settled_at: utc(),
  };
  await takeNumbers(tx, ledger, 'parts', async (lastUsed) => {
    await copyRows(
      tx,
      into,
      rows.map((row, place) => ({ ...row, ...held, part_id: lastUsed + place + 1 })),
    );
    for (const [place, { part_id }] of rows.entries())
      for (const table of [ledger.rejects, ledger.reject_counts])
        await tx.execute(`update ${table} set part_id = ${lastUsed + place + 1} where part_id = ${part_id}`);
    return rows.length;
  });
  await supersedeOverwritten(tx, ledger);
}

/** Holds a part that can't be read. Under a `revision`, it is not tried again until that changes. */
export function holdPart(tx: Transaction, ledger: Ledger, part_id: number, why: Hold): Promise<void> {
  const held = { ...why, state: 'held', settled_at: utc() };
  return update(tx, ledger, held, leaving(['pending', 'reading'], [{ part_id }]));
}

/** Gives parts up. One that was held keeps the reason that held it. */
export async function supersedeParts(tx: Transaction, ledger: Ledger, parts: Parts, why?: string): Promise<void> {
  const superseded = { state: 'superseded', reason: sql`coalesce(reason, ${why ?? null})`, settled_at: utc() };
  if (parts.length > 0) await update(tx, ledger, superseded, leaving(['pending', 'reading', 'held'], parts));
}

/** A held file that has been overwritten can never load. */
export async function supersedeOverwritten(tx: Transaction, ledger: Ledger): Promise<void> {
  const overwritten = sql`state = 'held' and exists (
    select 1 from ${raw(ledger.parts)} later
    where later.path_key = p.path_key and later.feed = p.feed and later.stamp > p.stamp
      and (p.reloads_part is null or later.part_id > p.part_id))`;
  await supersedeParts(tx, ledger, await findFiles(tx, ledger, overwritten));
}

/** Gives parts to another load to read, under their own stamps. */
export async function requeueParts(
  tx: Transaction,
  ledger: Ledger,
  load: Pick<Load, 'id' | 'force'>,
  parts: Parts,
): Promise<void> {
  const owner = { first_load_id: sql`coalesce(first_load_id, load_id)`, load_id: load.id, is_forced: load.force };
  if (parts.length > 0) await startOver(tx, ledger, owner, leaving(['pending', 'held', 'superseded'], parts));
}

export function unstageParts(tx: Transaction, ledger: Ledger, parts: Parts): Promise<void> {
  return startOver(tx, ledger, { stage_table: null }, leaving(['staged'], parts));
}

/** Gives unfinished reads to another load. Under `--force` that lets them past the guard, even if it has held them. */
export async function resumeReads(tx: Transaction, ledger: Ledger, load: Load, reads: Parts): Promise<void> {
  if (reads.length === 0) return;
  const forced = { state: 'reading', is_forced: true, reason: null, settled_at: null };
  if (load.force) await update(tx, ledger, forced, leaving(['reading', 'held'], reads));
  const again = { state: 'reading', is_refused: null, reason: null, settled_at: null };
  await update(tx, ledger, again, sql`${leaving(['reading', 'held'], reads)} and is_refused is not null`);
  await update(tx, ledger, { load_id: load.id }, leaving(['reading'], reads));
}

type Amendable =
  | 'location'
  | 'signature'
  | 'load_id'
  | 'queued_at'
  | 'delivered_at'
  | 'is_forced'
  | 'revision'
  | 'reason'
  | 'key_spans';
type WorkerNotes = { unfinished_tries: number | null; announced_try: string };
type Amendment = Partial<
  Pick<FilePart, Amendable | 'modified_ms' | 'doubt'> &
    Pick<RangePart, 'detail' | 'figures'> &
    WorkerNotes & { state: never }
>;

/** Changes what can change about a part while its state stays. */
export const amendParts: (tx: Transaction, ledger: Ledger, values: Amendment, where: Sql) => Promise<void> = update;

async function startOver(tx: Transaction, ledger: Ledger, values: Columns, where: Sql): Promise<void> {
  const ids = sql`select part_id from ${raw(ledger.parts)} where ${where}`;
  for (const table of [ledger.rejects, ledger.reject_counts])
    await execute(tx, sql`delete from ${raw(table)} where part_id in (${ids})`);
  const pending = {
    ...NO_COUNTS,
    state: 'pending',
    reason: null,
    is_refused: null,
    held_for: null,
    figures: null,
    settled_at: null,
    queued_at: utc(),
  };
  await update(tx, ledger, { ...pending, ...values }, where);
}
