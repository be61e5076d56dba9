import { Readable } from 'node:stream';
import { localBytes, openLocalFile } from '../../discover/folder.ts';
import type { FilePart } from '../../ledger/part.ts';
import type { SectionId } from '../../ledger/sections.ts';
import type { Warehouse } from '../../ledger/warehouse.ts';
import { cutFile, type SectionOptions } from '../../staging/sections/cut-file.ts';
import { joinSections } from '../../staging/sections/join-sections.ts';
import { stageSection } from '../../staging/sections/stage-section.ts';
import { stageParts } from '../../staging/stage.ts';

export type SectionStager = (section: SectionId) => Promise<unknown>;

export const IN_FOLDER: Pick<SectionOptions, 'open' | 'bytesOf'> = {
  open: (part, feed, cutter) => openLocalFile(part as FilePart, feed, cutter),
  bytesOf: localBytes,
};

/** This thread cuts the file while the `others` stage its first sections, and then does its share. */
export async function stageInSections(
  warehouse: Warehouse,
  part: FilePart,
  options: SectionOptions & { readonly sectionBytes: number },
  others: readonly SectionStager[],
): Promise<void> {
  const queue = new Readable({ objectMode: true, read() {} });
  // They all take from it, and the first that fails ends it.
  const sections: AsyncIterableIterator<SectionId> = queue[Symbol.asyncIterator]();
  let isWanted = true;
  async function work(stage: SectionStager): Promise<void> {
    for await (const section of sections) if (isWanted) await stage(section);
  }
  const cutting = cutFile(warehouse, part, options, (section) => queue.push(section));
  async function workHere(): Promise<void> {
    isWanted = (await cutting.catch(() => null)) !== null;
    queue.push(null);
    await work((section) => stageSection(warehouse, section, options));
  }
  const ends = await Promise.allSettled([cutting, workHere(), ...others.map(work)]);
  for (const end of ends) if (end.status === 'rejected') throw end.reason;
  const cut = await cutting;
  if (cut) await joinSections(warehouse, cut, options);
  // It is still pending if the sections can't stand for it.
  await stageParts(warehouse, [part.part_id], options);
}
