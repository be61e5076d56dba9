import { existsSync, realpathSync } from 'node:fs';
import { z } from 'zod/v3';
import { isEmbedded } from '../../databases/open.ts';
import { AbortError, UsageError } from '../../errors.ts';
import { parseClock } from '../../model/wall-clock.ts';
import { type LoadRequest, type LoadSummary, runLoad } from '../../run/local/run-load.ts';
import { aCallback, aFlag, aText, aTextList, checkOptions } from '../check-options.ts';
import type { Session } from '../session.ts';
import { loadPlatform } from '../stack/platform.ts';

const BUCKET = /^s3:\/\/([^/]*)\/?(.*)$/is;

/** What one of the model's functions gave to `input.log`. */
export interface LogEntry {
  readonly path: string;
  readonly message: string;
  readonly details: Record<string, unknown> | undefined;
}

export interface LoadOptions {
  /** Where the feeds' globs start, or `s3://bucket/prefix` for the files of a stack's bucket that have that prefix. @default '.' */
  readonly folder?: string | undefined;
  /** @default every feed */
  readonly feeds?: readonly string[] | undefined;
  /** Reads source tables whole, ignoring their watermarks. */
  readonly full?: boolean | undefined;
  /** The load's clock, as in `2024-01-31T18:00`. */
  readonly at?: string | undefined;
  /** Loads inputs that are held as copies, or as snapshots that lack too much. */
  readonly force?: boolean | undefined;
  /** A glob of loaded files to read again, under their original stamps. */
  readonly reload?: string | undefined;
  /** Reports what would happen, and changes nothing. */
  readonly dryRun?: boolean | undefined;
  /** Stops the load with an AbortError. The next load carries on. */
  readonly signal?: AbortSignal | undefined;
  /** Is told what is going on, in words for people. */
  readonly onProgress?: ((activity: string) => void) | undefined;
  readonly onLog?: ((entry: LogEntry) => void) | undefined;
}

const OPTIONS = {
  folder: aText,
  feeds: aTextList,
  full: aFlag,
  at: aText,
  force: aFlag,
  reload: aText,
  dryRun: aFlag,
  signal: z.instanceof(AbortSignal, { message: 'must be an AbortSignal.' }).optional(),
  onProgress: aCallback,
  onLog: aCallback,
};

export async function load(session: Session, options: LoadOptions): Promise<LoadSummary> {
  checkOptions('load', options, OPTIONS);
  const { folder = '.', at, signal: given, onProgress, onLog, ...choices } = options;
  if (BUCKET.test(folder) && at !== undefined)
    throw new UsageError("--at doesn't go with a bucket, whose files take effect when they were uploaded.");
  // Worker threads read the model for themselves, and must find the same one.
  const sharedFile = isEmbedded(session.setting) ? undefined : await session.unchangedModelFile();
  const model = await session.model();
  const clock = at === undefined ? undefined : parseClock(at, model.timeZone);

  // A callback's fault stops the load. Thrown into the engine, it would pass for the fault of a row or an input.
  const faults = new AbortController();
  const signal = AbortSignal.any([faults.signal, ...(given ? [given] : [])]);
  function tell<News>(callback: ((news: News) => void) | undefined, news: News): void {
    try {
      callback?.(news);
    } catch (error) {
      faults.abort(error);
    }
  }

  try {
    signal.throwIfAborted();
    tell(onProgress, 'Opening the database');
    const { modelFile } = session;
    const summary = await withFolder(folder, signal, async (place) =>
      runLoad(await session.database(), model, {
        ...choices,
        folder: place,
        at: clock,
        startedBy: session.startedBy,
        signal,
        modelFile: modelFile !== undefined && existsSync(modelFile) ? realpathSync(modelFile) : undefined,
        threads: sharedFile === undefined ? undefined : { modelFile: sharedFile, databaseUrl: session.setting },
        sourceUrls: session.sourceUrls,
        onProgress: (activity) => tell(onProgress, activity),
        log: ({ path }, message, details) => tell(onLog, { path, message, details }),
      }),
    );
    faults.signal.throwIfAborted();
    return summary;
  } catch (error) {
    if (!signal.aborted) throw error;
    throw new AbortError('The load was stopped. The next one carries on.', { cause: signal.reason });
  }
}

async function withFolder(
  folder: string,
  signal: AbortSignal,
  work: (place: LoadRequest['folder']) => Promise<LoadSummary>,
): Promise<LoadSummary> {
  const [, bucket, prefix = ''] = BUCKET.exec(folder) ?? [];
  if (bucket === undefined) return work(folder);
  // What a worker had no time or memory for may fit here.
  return (await loadPlatform()).withBucket(bucket, signal, (store) => work({ store, prefix, retry: '**' }));
}
