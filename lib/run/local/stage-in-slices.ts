import { Readable } from 'node:stream';
import { localBytes, openLocalFile } from '../../discover/folder.ts';
import type { FilePart } from '../../ledger/part.ts';
import type { SliceId } from '../../ledger/slices.ts';
import type { Warehouse } from '../../ledger/warehouse.ts';
import { cutFile, type SliceOptions } from '../../staging/slices/cut-file.ts';
import { joinSlices } from '../../staging/slices/join-slices.ts';
import { stageSlice } from '../../staging/slices/stage-slice.ts';
import { stageParts } from '../../staging/stage.ts';

export type SliceStager = (slice: SliceId) => Promise<unknown>;

export const IN_FOLDER: Pick<SliceOptions, 'open' | 'bytesOf'> = {
  open: (part, feed, cutter) => openLocalFile(part as FilePart, feed, cutter),
  bytesOf: localBytes,
};

/** This thread cuts the file while the `others` stage its first slices, and then does its share. */
export async function stageInSlices(
  warehouse: Warehouse,
  part: FilePart,
  options: SliceOptions & { readonly sliceBytes: number },
  others: readonly SliceStager[],
): Promise<void> {
  const queue = new Readable({ objectMode: true, read() {} });
  // They all take from it, and the first that fails ends it.
  const slices: AsyncIterableIterator<SliceId> = queue[Symbol.asyncIterator]();
  let isWanted = true;
  async function work(stage: SliceStager): Promise<void> {
    for await (const slice of slices) if (isWanted) await stage(slice);
  }
  const cutting = cutFile(warehouse, part, options, (slice) => queue.push(slice));
  async function workHere(): Promise<void> {
    isWanted = (await cutting.catch(() => null)) !== null;
    queue.push(null);
    await work((slice) => stageSlice(warehouse, slice, options));
  }
  const ends = await Promise.allSettled([cutting, workHere(), ...others.map(work)]);
  for (const end of ends) if (end.status === 'rejected') throw end.reason;
  const cut = await cutting;
  if (cut) await joinSlices(warehouse, cut, options);
  // It is still pending if the slices can't stand for it.
  await stageParts(warehouse, [part.part_id], options);
}
