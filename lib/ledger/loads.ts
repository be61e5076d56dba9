import type { Transaction } from '../databases/database.ts';
import { execute, raw, sql } from '../databases/sql.ts';
import { wallClock } from '../model/wall-clock.ts';
import { takeNumbers } from './counters.ts';
import { utc } from './ledger-tables.ts';
import { changeLedger, type StoredWarehouse } from './warehouse.ts';

export type LoadState = 'running' | 'loaded' | 'held' | 'failed';

export interface Load {
  readonly id: number;
  /** The model's wall clock. Rows with no `effective` take effect then. */
  readonly clock: string;
  readonly startedAt: string;
  /** Lets copies and shrunken snapshots through. */
  readonly force: boolean;
}

export interface NewLoad {
  /** What started it, in words for `status`. */
  readonly startedBy: string;
  readonly clock?: string | undefined;
  readonly force?: boolean | undefined;
  readonly command?: string | undefined;
  readonly messageId?: string | undefined;
  readonly notice?: string | undefined;
}

export function startLoad(warehouse: StoredWarehouse, options: NewLoad): Promise<Load> {
  return changeLedger(warehouse, (tx) => insertLoad(tx, warehouse, options));
}

/** The caller holds the ledger's lock. */
export async function insertLoad(
  tx: Transaction,
  { ledger, layout }: StoredWarehouse,
  options: NewLoad,
): Promise<Load> {
  const startedAt = utc();
  const clock = options.clock ?? deliveryClock(Date.now(), layout.timeZone);
  let id = 0;
  await takeNumbers(tx, ledger, 'loads', async (lastUsed) => {
    id = lastUsed + 1;
    const values = [
      id,
      'running',
      options.startedBy,
      clock,
      startedAt,
      options.command ?? null,
      options.messageId ?? null,
      options.notice ?? null,
    ];
    const columns = sql`load_id, state, started_by, clock, started_at, command, message_id, notice`;
    return execute(tx, sql`insert into ${raw(ledger.loads)} (${columns}) values (${values})`);
  });
  return { id, clock, startedAt, force: options.force ?? false };
}

export async function finishLoad(warehouse: StoredWarehouse, id: number, state: LoadState): Promise<void> {
  const finish = sql`update ${raw(warehouse.ledger.loads)} set state = ${state}, finished_at = ${utc()} where load_id = ${id}`;
  await changeLedger(warehouse, (tx) => execute(tx, finish));
}

export async function recordAfterFailure(warehouse: StoredWarehouse, id: number, reason: string): Promise<void> {
  const record = sql`update ${raw(warehouse.ledger.loads)} set after_failure = ${reason} where load_id = ${id}`;
  await changeLedger(warehouse, (tx) => execute(tx, record));
}

const HOUR_MS = 3_600_000;

/**
 * The wall clock at an instant, except that it waits out the hour that repeats when summer time ends.
 * A later delivery therefore never takes effect before an earlier one.
 */
export function deliveryClock(instantMs: number, timeZone: string): string {
  const now = wallClock(instantMs, timeZone);
  const anHourAgo = wallClock(instantMs - HOUR_MS, timeZone);
  return anHourAgo < now ? now : `${anHourAgo.slice(0, 13)}:59:59.999999`;
}
