// A load that queued workers carry out is complete when no more parts can join it, and those that did have settled.
import type { Queryable, Transaction } from '../databases/database.ts';
import { among, execute, raw, sql } from '../databases/sql.ts';
import { messageOf } from '../errors.ts';
import { type Ledger, utc } from './ledger-tables.ts';
import { insertLoad, type Load, type NewLoad } from './loads.ts';
import { IN_BATCH, type Part, UNSETTLED } from './part.ts';
import { changeLedger, type StoredWarehouse } from './warehouse.ts';

const UPLOADS = 'uploads';
/** Uploads share a load until there is a pause this long, and no more of them wait in the queue, */
const UPLOAD_PAUSE_MS = 20_000;
/** or for this long in all. */
const UPLOADS_FOR_MS = 60 * 60_000;
/** A load that is closed must be so by every machine's clock. */
const CLOCK_MARGIN_MS = 5000;
/** Longer than any plan, so it only ends the load of one that died. */
const PLANNING_MS = 16 * 60_000;

export interface RunningLoad {
  readonly load_id: number;
  readonly started_by: string;
  readonly started_at: string;
  readonly open_until: string;
  readonly takes_uploads: boolean | null;
  readonly failure: string | null;
  readonly step_failure: string | null;
  readonly command: string | null;
  readonly notice: string | null;
  readonly is_settled: 0 | 1;
}

export const instantOf = (utcTime: string): number => Date.parse(`${utcTime}Z`);

function keepOpen(tx: Transaction, ledger: Ledger, id: number, forMs: number, failure?: string): Promise<number> {
  const values = sql`open_until = ${utc(Date.now() + forMs)}, failure = ${failure || null}`;
  return execute(tx, sql`update ${raw(ledger.loads)} set ${values} where load_id = ${id}`);
}

/** The id of the load that an upload belongs to. The caller holds the ledger's lock. */
export async function joinUploads(tx: Transaction, warehouse: StoredWarehouse): Promise<number> {
  const { ledger } = warehouse;
  const [open] = await tx.query<{ load_id: number }>(
    `select load_id from ${ledger.loads} where state = 'running' and takes_uploads = $1 and started_at > $2`,
    [true, utc(Date.now() - UPLOADS_FOR_MS)],
  );
  const id = open?.load_id ?? (await insertLoad(tx, warehouse, { startedBy: UPLOADS })).id;
  const values = sql`open_until = ${utc(Date.now() + UPLOAD_PAUSE_MS)}, takes_uploads = ${true}`;
  await execute(tx, sql`update ${raw(ledger.loads)} set ${values} where load_id = ${id}`);
  return id;
}

export const isTakingUploads = ({ takes_uploads, started_at }: RunningLoad): boolean =>
  takes_uploads === true && instantOf(started_at) > Date.now() - UPLOADS_FOR_MS;

/** True for a load of uploads that has settled and paused, and is not closed yet. */
export const wouldClose = (load: RunningLoad): boolean =>
  load.takes_uploads === true && load.is_settled === 1 && instantOf(load.open_until) <= Date.now();

/** A load that an upload has joined since it was read stays open. */
export async function closeUploads(warehouse: StoredWarehouse, loads: readonly RunningLoad[]): Promise<void> {
  for (const { load_id, open_until } of loads) {
    const unchanged = sql`load_id = ${load_id} and open_until = ${open_until}`;
    const close = sql`update ${raw(warehouse.ledger.loads)} set takes_uploads = ${false} where ${unchanged}`;
    await changeLedger(warehouse, (tx) => execute(tx, close));
  }
}

/** Starts a load that stays open while `plan` gives it parts. If that throws, the load fails once those have settled. */
export async function planLoad(
  warehouse: StoredWarehouse,
  options: NewLoad,
  plan: (load: Load) => Promise<void>,
): Promise<void> {
  const { ledger } = warehouse;
  const load = await changeLedger(warehouse, async (tx) => {
    const started = await insertLoad(tx, warehouse, options);
    await keepOpen(tx, ledger, started.id, PLANNING_MS, 'Its plan stopped before it was complete.');
    return started;
  });
  let failure: string | undefined;
  try {
    await plan(load);
  } catch (error) {
    failure = messageOf(error);
    throw error;
  } finally {
    await changeLedger(warehouse, (tx) => keepOpen(tx, ledger, load.id, -CLOCK_MARGIN_MS, failure));
  }
}

/** Starts a load that no more parts join. The caller holds the ledger's lock. */
export async function insertClosedLoad(tx: Transaction, warehouse: StoredWarehouse, options: NewLoad): Promise<Load> {
  const load = await insertLoad(tx, warehouse, options);
  await keepOpen(tx, warehouse.ledger, load.id, -CLOCK_MARGIN_MS);
  return load;
}

/** Leaves the end of a load to queued workers, also if a process began it by itself. */
export async function handOverLoad(warehouse: StoredWarehouse, id: number): Promise<void> {
  await changeLedger(warehouse, (tx) => keepOpen(tx, warehouse.ledger, id, -CLOCK_MARGIN_MS));
}

/** Makes the loads that wait for a batch end as failed. The caller holds the ledger's lock. */
export async function recordStepFailure(
  tx: Transaction,
  ledger: Ledger,
  batch: readonly Part[],
  reason: string,
): Promise<void> {
  const ids = batch.map(({ state, load_id, recalled_by }) =>
    state === 'publishing' ? load_id : (recalled_by ?? load_id),
  );
  const waiting = sql`state = 'running' and step_failure is null and ${raw(among('load_id', [...new Set(ids)]))}`;
  await execute(tx, sql`update ${raw(ledger.loads)} set step_failure = ${reason} where ${waiting}`);
}

/** The running loads that queued workers carry out, oldest first. */
export function runningLoads(db: Queryable, ledger: Ledger): Promise<RunningLoad[]> {
  // A read with a held range waits for a later load.
  const unsettled = `select 1 from ${ledger.parts} p where p.load_id = l.load_id and (p.state in ${UNSETTLED}
    or p.state = 'reading' and not exists (select 1 from ${ledger.parts} r where r.read_id = p.part_id and r.state = 'held'))`;
  const leaving = `select 1 from ${ledger.parts} p where p.recalled_by = l.load_id
    and (p.state in ${IN_BATCH} or p.state in ('loaded', 'reloaded') and p.recall is not null)`;
  return db.query(
    `select l.*, case when exists (${unsettled}) then 0 when l.command is not null and exists (${leaving}) then 0 else 1 end as is_settled
     from ${ledger.loads} l where l.state = 'running' and l.open_until is not null order by l.load_id`,
  );
}

/** True for a load that has settled, and can take no more parts. */
export const isComplete = (load: RunningLoad): boolean =>
  load.is_settled === 1 && !load.takes_uploads && instantOf(load.open_until) <= Date.now();
