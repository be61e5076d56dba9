// Stages a load's pending parts, several at a time.
import { openRange } from '../discover/ranges.ts';
import { DatabaseError, NotReadyError } from '../errors.ts';
import { type FilePart, isReload, type Part } from '../ledger/part.ts';
import { groupBy } from '../model/group-by.ts';
import { fixingFeedsOf } from '../model/lookups.ts';
import type { Feed, Model } from '../model/model.ts';
import type { Cutter } from '../sources/files/stretches.ts';
import type { RecordBatch } from '../sources/records.ts';
import type { Sources } from '../sources/tables/sources.ts';
import type { SectionOptions } from '../staging/sections/cut-file.ts';

/** Small files share a transaction and a staging table, up to these bounds. */
const GROUP_FILES = 100;
const GROUP_BYTES = 1 << 20;

/** Of a large file, at most. */
export const SECTION_BYTES = 16 << 20;

export type Stager = (parts: readonly Part[]) => Promise<unknown>;

export interface StagingFailure {
  readonly part: Part;
  readonly error: unknown;
}

/** Reads a file from its store, and a range from its source. */
export function inputOpener(
  sources: Sources,
  openFile: (part: FilePart, feed: Feed, cutter?: Cutter) => AsyncIterable<RecordBatch>,
): SectionOptions['open'] {
  return (part, feed, cutter) => (part.kind === 'file' ? openFile(part, feed, cutter) : openRange(sources, part, feed));
}

export function groupParts(parts: readonly Part[]): Part[][] {
  const groups: Part[][] = [];
  const open = new Map<string, { parts: Part[]; bytes: number }>();
  for (const part of parts) {
    const bytes = part.kind === 'file' ? part.bytes : Infinity;
    let group = open.get(part.feed);
    if (!group || group.parts.length >= GROUP_FILES || group.bytes + bytes > GROUP_BYTES) {
      group = { parts: [], bytes: 0 };
      open.set(part.feed, group);
      groups.push(group.parts);
    }
    group.parts.push(part);
    group.bytes += bytes;
  }
  return groups;
}

/** What is staged and published in one go. An input of a feed with fixed attributes waits for those before it. */
export function inTurns(model: Model, parts: readonly Part[]): Part[][] {
  const isFixing = ({ feed }: Part): boolean => fixingFeedsOf(model, feed).length > 0;
  const waiting = parts
    .filter((part) => isFixing(part) && !isReload(part))
    .sort((one, other) => one.stamp - other.stamp);
  const ranges = waiting.filter((part) => part.kind === 'range');
  const turns = [
    parts.filter((part) => isFixing(part) && isReload(part)),
    ...groupParts(waiting.filter(({ kind }) => kind === 'file')),
    ...groupBy(ranges, ({ read_id }) => read_id).values(),
  ].filter(({ length }) => length > 0);
  return [...turns.slice(0, -1), [...(turns.at(-1) ?? []), ...parts.filter((part) => !isFixing(part))]];
}

/**
 * Each stager takes one group at a time. A group that fails is tried part by part, unless the fault is no one part's.
 * A part that fails stays pending, and the others go on.
 */
export async function stageAll(
  groups: readonly (readonly Part[])[],
  stagers: readonly Stager[],
  signal: AbortSignal | undefined,
): Promise<StagingFailure[]> {
  const queue = [...groups];
  const failures: StagingFailure[] = [];
  async function work(stage: Stager): Promise<void> {
    for (let group = queue.shift(); group; group = queue.shift()) {
      try {
        await stage(group);
      } catch (error) {
        const shared =
          signal?.aborted || error instanceof NotReadyError || (error instanceof DatabaseError && error.transient);
        if (group.length > 1 && !shared) queue.unshift(...group.map((part) => [part]));
        else failures.push(...group.map((part) => ({ part, error })));
      }
    }
  }
  await Promise.all(stagers.map(work));
  return failures;
}
