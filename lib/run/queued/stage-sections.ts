// A large file in many workers. Its own message cuts it and queues the sections, and comes again to join them.
import { NotReadyError } from '../../errors.ts';
import { type FilePart, idsOf, type Part } from '../../ledger/part.ts';
import { countTries, findSections, type SectionId, type SectionState } from '../../ledger/sections.ts';
import type { Warehouse } from '../../ledger/warehouse.ts';
import { groupBy } from '../../model/group-by.ts';
import { cutFile, mayBeCut, openCut } from '../../staging/sections/cut-file.ts';
import { joinSections } from '../../staging/sections/join-sections.ts';
import { stageSection } from '../../staging/sections/stage-section.ts';
import { stageParts } from '../../staging/stage.ts';
import { SECTION_BYTES } from '../stage-all.ts';
import { aboutPart, queueParts, type Service } from './service.ts';
import { giveUp, type Job, partsJob, stageInTime } from './stage-in-time.ts';

const CUT_FROM_BYTES = 2 * SECTION_BYTES;
export const TOO_SLOW =
  "It can't be read in the time that a worker has. Split it into smaller files, or load it from the command line with starload load s3://BUCKET.";

const allStaged = (steps: readonly SectionState[]): boolean => steps.every(({ isDone }) => isDone);

/** Stages a group of files, or takes the next step for a large one. */
export const filesJob = (service: Service, warehouse: Warehouse, parts: readonly FilePart[]): Job => ({
  ...partsJob(warehouse, parts),
  async run(options) {
    const part = parts[0]!;
    const inOnePiece = (): Promise<Part[]> => stageParts(warehouse, idsOf(parts), options);
    if (part.bytes <= CUT_FROM_BYTES || !(await mayBeCut(warehouse, part, options))) return inOnePiece();
    let steps = await furthestCut(warehouse, part);
    if (!steps && !(await cutFile(warehouse, part, { ...options, sectionBytes: SECTION_BYTES }, () => {})))
      return inOnePiece();
    steps ??= await furthestCut(warehouse, part);
    if (!steps) throw new NotReadyError(`The sections of ${part.path} were dropped while it was being cut.`);
    if (!allStaged(steps)) {
      const due = steps.filter(({ isDone }) => !isDone);
      await service.queues.sendSections(due);
      service.log('Queued the sections of a file', { ...aboutPart(part), sections: due.length });
      return [];
    }
    const { parts: joined, doubt } = await joinSections(warehouse, steps[0]!, options);
    if (!doubt) return joined;
    return inOnePiece().catch(async (error: unknown) => {
      if (!service.deadline.aborted) throw error;
      await giveUp(warehouse, part, `${doubt} So it has to be read in one piece. ${TOO_SLOW}`);
      return [];
    });
  },
});

/** A message that came twice may have had it cut twice. */
async function furthestCut(warehouse: Warehouse, part: FilePart): Promise<SectionState[] | undefined> {
  const { db, ledger } = warehouse;
  const cuts = [...groupBy(await findSections(db, ledger, part.part_id), ({ table }) => table).values()];
  const done = (steps: readonly SectionState[]): number => steps.filter(({ isDone }) => isDone).length;
  for (const steps of cuts.sort((one, other) => done(other) - done(one)))
    if (steps[0]!.isDone && (await openCut(db, warehouse, steps[0]!))) return steps;
  return undefined;
}

/** The tries at a section that began and never ended. */
export async function deathsOfSection({ db, ledger }: Warehouse, id: SectionId): Promise<number> {
  const steps = await findSections(db, ledger, id.part);
  return steps.find(({ table, number }) => table === id.table && number === id.number)?.tries ?? 0;
}

/** A section of a cut that is no longer of use is dropped. If its file is still pending, the sweep queues that again. */
export async function stageQueuedSection(
  service: Service,
  warehouse: Warehouse,
  id: SectionId,
  deaths: number | null,
): Promise<void> {
  const { db, ledger } = warehouse;
  const cut = await openCut(db, warehouse, id);
  if (!cut) return;
  const job: Job = {
    part: cut.part,
    count: (tries) => db.transaction((tx) => countTries(tx, ledger, id, tries ?? 0)),
    run: (options) => stageSection(warehouse, id, options).then(() => []),
  };
  if (!(await stageInTime(service, warehouse, job, deaths))) return giveUp(warehouse, cut.part, TOO_SLOW);
  const steps = (await findSections(db, ledger, id.part)).filter(({ table }) => table === id.table);
  if (steps.length > 0 && allStaged(steps)) await queueParts(service, [cut.part]);
}
