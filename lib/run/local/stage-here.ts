import { availableParallelism } from 'node:os';
import { type FilePart, filesOf, idsOf, type Part } from '../../ledger/part.ts';
import type { Warehouse } from '../../ledger/warehouse.ts';
import { mayInterleave } from '../../model/remembers.ts';
import { mayBeCut } from '../../staging/sections/cut-file.ts';
import { type StageOptions, stageParts } from '../../staging/stage.ts';
import { groupParts, SECTION_BYTES, stageAll, type Stager, type StagingFailure } from '../stage-all.ts';
import { IN_FOLDER, stageInSections } from './stage-in-sections.ts';
import { startStageThread, type ThreadSetup } from './stage-threads.ts';

/** A thread takes about a second of a core to start and warm up, which less work than this doesn't repay. */
const BYTES_PER_THREAD = 8 << 20;
/** From here a lone thread takes a second connection, and reads one group while the database ends another. */
const OVERLAP_FROM_BYTES = 2 << 20;
/** Cutting parses a file twice, which pays only if it is so many times a thread's share of the work. */
const CUT_FROM_SHARES = 1.5;
/** So many, that the threads end at about the same time. */
const SECTIONS_PER_THREAD = 6;

export interface HereOptions extends StageOptions {
  /** May start other work on so many of the connections. The promise tells of that work's end, and never rejects. */
  readonly onStaged?: ((group: readonly Part[], connections: number) => Promise<void>) | undefined;
}

/**
 * Stages files on this thread and, given `setup`, on as many more as the work, the cores and the connections allow.
 * A file that would keep one of them busy long after the rest is shared out in sections.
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
  const bytes = files.reduce((sum, part) => sum + part.bytes, 0);
  const most = setup ? Math.min(connections, availableParallelism(), Math.floor(bytes / BYTES_PER_THREAD) || 1) : 1;
  const large: FilePart[] = [];
  for (const part of files.filter((each) => each.bytes > (CUT_FROM_SHARES * bytes) / most))
    if (await mayBeCut(warehouse, part, IN_FOLDER)) large.push(part);
  const groups = groupParts(files.filter((part) => !large.includes(part)));
  const workers = large.length > 0 ? most : Math.min(most, groups.length);
  const threads = Array.from({ length: workers - 1 }, () => startStageThread(setup!, options));
  const overlaps =
    workers === 1 && connections > 1 && bytes > OVERLAP_FROM_BYTES && warehouse.model.feeds.every(mayInterleave);
  const beside = overlaps ? [here] : threads.map(({ stage }) => stage);
  const ofFiles = await stageAll(groups, reporting([here, ...beside]), signal);
  const inSections: Stager = async (group) => {
    const part = group[0] as FilePart;
    const sectionBytes = Math.min(SECTION_BYTES, Math.ceil(part.bytes / workers / SECTIONS_PER_THREAD));
    const others = threads.map(({ stageSection }) => stageSection);
    await stageInSections(warehouse, part, { ...options, ...IN_FOLDER, sectionBytes }, others);
    void onStaged?.(group, connections - workers);
  };
  const ofLarge = await stageAll(groupParts(large), [inSections], signal);
  await Promise.all(threads.map((thread) => thread.close()));
  const ranges = groupParts(parts.filter(({ kind }) => kind === 'range'));
  const ofRanges = await stageAll(ranges, reporting(Array<Stager>(connections).fill(here)), signal);
  signal?.throwIfAborted();
  return [...ofFiles, ...ofLarge, ...ofRanges];
}
