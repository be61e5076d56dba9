import { availableParallelism } from 'node:os';
import { filesOf, idsOf, type Part } from '../../ledger/part.ts';
import type { Warehouse } from '../../ledger/warehouse.ts';
import { type StageOptions, stageParts } from '../../staging/stage.ts';
import { groupParts, stageAll, type Stager, type StagingFailure } from '../stage-all.ts';
import { startStageThread, type ThreadSetup } from './stage-threads.ts';

/** A thread takes a few tenths of a second to start and warm up, which less work than this doesn't repay. */
const BYTES_PER_THREAD = 2 << 20;

export interface HereOptions extends StageOptions {
  /** May start other work on so many of the connections. The promise tells of that work's end, and never rejects. */
  readonly onStaged?: ((group: readonly Part[], connections: number) => Promise<void>) | undefined;
}

/**
 * Stages files on this thread and, given `setup`, on as many more as the work, the cores and the connections allow.
 * Then ranges, side by side: each takes one connection to the warehouse, and one to its source.
 */
export async function stageHere(
  warehouse: Warehouse,
  parts: readonly Part[],
  { onStaged, ...options }: HereOptions,
  setup: ThreadSetup | undefined,
): Promise<StagingFailure[]> {
  const { connections } = warehouse.db;
  const { signal } = options;
  const here: Stager = async (group) => {
    signal?.throwIfAborted();
    await stageParts(warehouse, idsOf(group), options);
  };
  // With no connection to spare, a stager on this thread lends its own.
  const reporting = (stagers: readonly Stager[]): Stager[] =>
    stagers.map((stage) => async (group) => {
      await stage(group);
      const spare = connections - stagers.length;
      if (spare === 0 && stage === here) await onStaged?.(group, 1);
      else void onStaged?.(group, spare);
    });
  const files = filesOf(parts);
  const groups = groupParts(files);
  const bytes = files.reduce((sum, part) => sum + part.bytes, 0);
  const workers = Math.min(connections, availableParallelism(), groups.length, Math.ceil(bytes / BYTES_PER_THREAD));
  const threads = setup ? Array.from({ length: Math.max(0, workers - 1) }, () => startStageThread(setup, options)) : [];
  const ofFiles = await stageAll(groups, reporting([here, ...threads.map(({ stage }) => stage)]), signal);
  await Promise.all(threads.map((thread) => thread.close()));
  const ranges = groupParts(parts.filter(({ kind }) => kind === 'range'));
  const ofRanges = await stageAll(ranges, reporting(Array<Stager>(connections).fill(here)), signal);
  signal?.throwIfAborted();
  return [...ofFiles, ...ofRanges];
}
