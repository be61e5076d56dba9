// What the ledger says about a warehouse, in the form that `status --json` prints. Times are UTC.
import type { ResultRow } from '../../databases/database.ts';
import { among, bigSums, raw, sql } from '../../databases/sql.ts';
import type { LoadState } from '../../ledger/loads.ts';
import { findParts, type Part, type PartState, UNSETTLED } from '../../ledger/part.ts';
import type { StoredWarehouse } from '../../ledger/warehouse.ts';
import { readWatermarks, type Watermark } from '../../ledger/watermarks.ts';
import { type InputSummary, summarizeInputs } from '../../run/summary.ts';
import { type InferredMembers, readInferred, readSizes, type TableSize } from './tables.ts';

const MOST_SUPERSEDED = 50;
const MOST_TAKEN_BACK = 50;

export interface LoadStatus {
  readonly id: number;
  readonly state: LoadState;
  readonly startedBy: string;
  /** What was asked for, if it was not to load: `undo`, for one. */
  readonly command: string | null;
  readonly startedAt: string;
  /** Null for a load that is running, or was killed. */
  readonly seconds: number | null;
  readonly inputs: number;
  readonly read: number;
  readonly loaded: number;
  readonly filtered: number;
  readonly rejected: number;
}

export interface StoppedInput extends InputSummary {
  readonly since: string;
}

export interface TakenBack {
  readonly feed: string;
  readonly path: string;
  /** `withdrawn`. Any other state means that it is on its way, or that the database would not let it go. */
  readonly state: PartState;
  readonly why: string;
  readonly at: string;
  /** The load that brought it, and the one that took it back. */
  readonly load: number;
  readonly by: number;
}

export interface Status {
  readonly warehouse: string;
  readonly timeZone: string;
  readonly at: string;
  /** The latest first. */
  readonly loads: readonly LoadStatus[];
  readonly held: readonly StoppedInput[];
  /** The latest of the files that never loaded, and have since been overwritten or deleted. */
  readonly superseded: readonly StoppedInput[];
  /** The latest first. A table's read stands for its ranges. */
  readonly takenBack: readonly TakenBack[];
  readonly erased: readonly { readonly dimension: string; readonly members: number; readonly lastAt: string }[];
  /** Inputs that are on their way, or that the next load will finish. */
  readonly waiting: readonly { readonly feed: string; readonly state: string; readonly inputs: number }[];
  readonly watermarks: readonly Watermark[];
  readonly inferred: readonly InferredMembers[];
  readonly tables: readonly TableSize[];
}

const instant = (utc: unknown): string => new Date(`${String(utc)}Z`).toISOString();

export async function readStatus(stored: StoredWarehouse, mostLoads: number, nowMs = Date.now()): Promise<Status> {
  const { db, ledger, layout } = stored;
  const superseded = db.dialect.limit(
    `select part_id from ${ledger.parts} where state = 'superseded' and kind = 'file' and reloads_part is null order by part_id desc`,
    MOST_SUPERSEDED,
  );
  const waiting = await db.query<{ feed: string; state: string; n: string }>(
    `select feed, state, count(*) as n from ${ledger.parts} where state in ${UNSETTLED} group by feed, state order by feed, state`,
  );
  const erased = await db.query<{ dimension: string; n: string; latest: string }>(
    `select dimension, count(*) as n, max(erased_at) as latest from ${ledger.erased} group by dimension order by dimension`,
  );
  return {
    warehouse: layout.name,
    timeZone: layout.timeZone,
    at: new Date(nowMs).toISOString(),
    loads: await readLoads(stored, mostLoads),
    held: await stopped(stored, await findParts(db, ledger, sql`state = 'held'`)),
    superseded: await stopped(stored, await findParts(db, ledger, sql`part_id in (${raw(superseded)})`)),
    takenBack: await readTakenBack(stored),
    erased: erased.map(({ dimension, n, latest }) => ({ dimension, members: Number(n), lastAt: instant(latest) })),
    waiting: waiting.map(({ feed, state, n }) => ({ feed, state, inputs: Number(n) })),
    watermarks: (await readWatermarks(stored)).map((mark) => ({
      ...mark,
      movedAt: mark.movedAt && instant(mark.movedAt),
    })),
    inferred: await readInferred(stored, nowMs),
    tables: await readSizes(stored),
  };
}

async function stopped(stored: StoredWarehouse, parts: readonly Part[]): Promise<StoppedInput[]> {
  return (await summarizeInputs(stored, parts)).map((input, place) => ({
    ...input,
    since: instant(parts[place]!.settled_at ?? parts[place]!.queued_at),
  }));
}

async function readTakenBack({ db, ledger }: StoredWarehouse): Promise<TakenBack[]> {
  const rows = await db.query<Part & { asked_at: string | null }>(
    db.dialect.limit(
      `select p.feed, p.path, p.state, p.recall, p.reason, p.load_id, p.recalled_by, p.settled_at, p.queued_at, l.started_at as asked_at
       from ${ledger.parts} p left join ${ledger.loads} l on l.load_id = p.recalled_by
       where p.recalled_by is not null and (p.kind <> 'range' or p.recall is null) order by p.recalled_by desc, p.part_id desc`,
      MOST_TAKEN_BACK,
    ),
  );
  return rows.map(({ feed, path, state, recall, reason, load_id, recalled_by, settled_at, queued_at, asked_at }) => ({
    feed,
    path,
    state,
    why: (recall ?? reason)!,
    at: instant((state === 'withdrawn' ? null : asked_at) ?? settled_at ?? queued_at),
    load: load_id,
    by: recalled_by!,
  }));
}

async function readLoads({ db, ledger }: StoredWarehouse, most: number): Promise<LoadStatus[]> {
  const loads = await db.query(db.dialect.limit(`select * from ${ledger.loads} order by load_id desc`, most));
  const ids = loads.map(({ load_id }) => Number(load_id));
  const sums = bigSums('rows_read', 'rows_loaded', 'rows_filtered', 'rows_rejected');
  const counts = await db.query(
    `select load_id, count(*) as inputs, ${sums} from ${ledger.parts}
     where kind <> 'read' and state <> 'refused' and ${among('load_id', ids)} group by load_id`,
  );
  return loads.map((load) => {
    const own: ResultRow = counts.find(({ load_id }) => load_id === load.load_id) ?? {};
    const startedAt = instant(load.started_at);
    return {
      id: Number(load.load_id),
      state: load.state as LoadState,
      startedBy: String(load.started_by),
      command: load.command as string | null,
      startedAt,
      seconds:
        load.finished_at === null ? null : (Date.parse(instant(load.finished_at)) - Date.parse(startedAt)) / 1000,
      inputs: Number(own.inputs ?? 0),
      read: Number(own.rows_read ?? 0),
      loaded: Number(own.rows_loaded ?? 0),
      filtered: Number(own.rows_filtered ?? 0),
      rejected: Number(own.rows_rejected ?? 0),
    };
  });
}
