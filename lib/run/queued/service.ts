// Starload as a service: plan, stage and publish run in separate, short-lived workers that share only queues and the ledger.
// This is all that they ask of the platform under them.
import type { Database } from '../../databases/database.ts';
import type { FileHistory } from '../../discover/discover-uploads.ts';
import { NotReadyError } from '../../errors.ts';
import type { FilePart, Part } from '../../ledger/part.ts';
import type { SectionId } from '../../ledger/sections.ts';
import type { StoredWarehouse, Warehouse } from '../../ledger/warehouse.ts';
import { openMigrated } from '../../migrate/migrate.ts';
import type { Feed, Model } from '../../model/model.ts';
import type { ByteRange, Cutter } from '../../sources/files/stretches.ts';
import type { RecordBatch } from '../../sources/records.ts';
import type { Sources } from '../../sources/tables/sources.ts';
import type { PlanRequest } from './plan-request.ts';

export interface Service {
  readonly model: Model;
  readonly db: Database;
  readonly sources: Sources;
  readonly store: FileStore;
  readonly queues: Queues;
  /** Starts the workflow that calls `takeStep` until it says to stop. */
  readonly startPublisher: (lease: string) => Promise<void>;
  readonly announce: (type: 'Load Finished' | 'Input Held', detail: Details) => Promise<void>;
  /** Draws a part's rejected rows for their sender. */
  readonly rejectsWorkbook: (warehouse: StoredWarehouse, part: Part) => Promise<Uint8Array>;
  readonly log: (message: string, details?: Details) => void;
  readonly measure: (metric: Metric, value: number) => void;
  /** Fires shortly before the worker is stopped. */
  readonly deadline: AbortSignal;
  /** The share of the worker's time that has passed. */
  readonly timeUsed: () => number;
}

export type Details = Readonly<Record<string, unknown>>;

export type Metric = 'RowsRead' | 'RowsLoaded' | 'RowsRejected' | 'HeldInputs' | 'FailedAfter' | 'OldestLoadMinutes';

export interface FileStore {
  readonly location: string;
  /** Has no uploads if there is no such file. */
  history(path: string): Promise<FileHistory>;
  /** Every file in the top folder, and in the folders below it that `enters` allows. */
  list(enters: (folder: string) => boolean): AsyncIterable<FileHistory>;
  /** Reads the version that the part records, and throws InputGoneError if that is no longer there. */
  open(part: FilePart, feed: Feed, cutter?: Cutter): AsyncIterable<RecordBatch>;
  /** The bytes of that version. */
  bytes(part: FilePart, range?: ByteRange): AsyncIterable<Uint8Array>;
  /** Keeps a workbook where no feed takes it, and says where. */
  keepRejects(name: string, workbook: Uint8Array): Promise<Details>;
  /** Removes for good the versions of kept workbooks that `chosen` picks, and returns how many there were. */
  removeRejects(chosen: (name: string, isLatest: boolean) => boolean): Promise<number>;
}

export type PartKind = 'file' | 'range';

export interface Backlog {
  /** Messages that no worker has taken yet. */
  readonly waiting: number;
  /** Messages that a worker has, or that are put off. */
  readonly hidden: number;
}

export interface Queues {
  /** One message for each part. */
  sendParts(kind: PartKind, ids: readonly number[]): Promise<void>;
  /** One message for each section, to the files' queue. */
  sendSections(sections: readonly SectionId[]): Promise<void>;
  sendPlan(request: PlanRequest, delaySeconds?: number): Promise<void>;
  backlog(kind: PartKind): Promise<Backlog>;
}

/** Null until the worker's model has been applied. */
export function openIfMigrated({ db, model }: Service): Promise<Warehouse | null> {
  return openMigrated(db, model).catch((error: unknown) => {
    if (error instanceof NotReadyError) return null;
    throw error;
  });
}

export async function queueParts({ queues }: Service, parts: readonly Part[]): Promise<void> {
  for (const kind of ['file', 'range'] as const) {
    const ids = parts.filter((part) => part.kind === kind).map(({ part_id }) => part_id);
    if (ids.length > 0) await queues.sendParts(kind, ids);
  }
}

/** What every log line about a part says. */
export const aboutPart = ({ load_id, part_id, feed, path }: Part): Details => ({
  load: load_id,
  part: part_id,
  feed,
  path,
});
