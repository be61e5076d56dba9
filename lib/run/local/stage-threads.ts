// Reading a file keeps one core busy, so a large load stages on worker threads, each with its own model and connection.
import { Worker } from 'node:worker_threads';
import { DatabaseError, StarloadError } from '../../errors.ts';
import { idsOf, type Part } from '../../ledger/part.ts';
import type { SectionId } from '../../ledger/sections.ts';
import type { StageOptions } from '../../staging/stage.ts';
import type { Stager } from '../stage-all.ts';
import type { SectionStager } from './stage-in-sections.ts';

/** What a thread needs to open the model and the database for itself. */
export interface ThreadSetup {
  readonly modelFile: string;
  readonly databaseUrl: string;
}

/** The ids of some parts, or a section. */
export type ThreadJob = number[] | SectionId;

export type ThreadMessage =
  | { readonly kind: 'rows'; readonly rows: number }
  | { readonly kind: 'log'; readonly part: Part; readonly message: string; readonly details: string | undefined }
  | { readonly kind: 'done' }
  | { readonly kind: 'failed'; readonly reason: string; readonly transient: boolean };

export interface StageThread {
  readonly stage: Stager;
  readonly stageSection: SectionStager;
  close(): Promise<unknown>;
}

export function startStageThread(setup: ThreadSetup, { log, onRows, signal }: Omit<StageOptions, 'open'>): StageThread {
  const worker = new Worker(new URL('./stage-thread.js', import.meta.url), { workerData: setup });
  let waiting: { resolve: (value: undefined) => void; reject: (error: unknown) => void } | undefined;
  let death: Error | undefined;
  const die = (error: Error): void => {
    death ??= error;
    waiting?.reject(death);
  };
  // Its connection goes with it, which rolls back what it was staging.
  const stop = (): void => void worker.terminate();
  signal?.addEventListener('abort', stop);
  worker.on('exit', () => signal?.removeEventListener('abort', stop));
  worker.on('error', die);
  worker.on('exit', () => die(new StarloadError('A staging thread stopped.')));
  worker.on('message', (message: ThreadMessage) => {
    if (message.kind === 'rows') onRows?.(message.rows);
    else if (message.kind === 'log')
      log?.(message.part, message.message, message.details && JSON.parse(message.details));
    else if (message.kind === 'done') waiting?.resolve(undefined);
    else waiting?.reject(new DatabaseError(message.reason, { transient: message.transient }));
  });
  const ask = (job: ThreadJob): Promise<undefined> =>
    new Promise((resolve, reject) => {
      waiting = { resolve, reject };
      if (death) reject(death);
      else worker.postMessage(job);
    });
  return { stage: (parts) => ask(idsOf(parts)), stageSection: ask, close: () => worker.terminate() };
}

/** The details of a model's `log` call as JSON, which has no bigints of its own. */
export function logDetails(details: Record<string, unknown> | undefined): string | undefined {
  return JSON.stringify(details, (_, value: unknown) => (typeof value === 'bigint' ? String(value) : value));
}
