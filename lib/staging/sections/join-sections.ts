// The last step for a large file: from here on, it is staged as if it had been read in one piece.
import { Readable } from 'node:stream';
import type { Part } from '../../ledger/part.ts';
import { findSections, forgetCut, readSectionRow, type SectionId } from '../../ledger/sections.ts';
import type { Warehouse } from '../../ledger/warehouse.ts';
import type { RecordBatch } from '../../sources/records.ts';
import { beginStaging, copyRows, finishStaging, type StageOptions } from '../stage.ts';
import { openCut } from './cut-file.ts';
import { JoinedReader } from './joined-reader.ts';
import type { Findings } from './stage-section.ts';

export interface Joining {
  /** The part, if this call settled or staged it. */
  readonly parts: readonly Part[];
  /** Why the sections can't stand for the file, which has to be read in one piece. */
  readonly doubt?: string;
}

/** Does nothing unless the cut is of use and all its sections are staged. */
export function joinSections(warehouse: Warehouse, id: SectionId, options: StageOptions): Promise<Joining> {
  const { db, ledger } = warehouse;
  return db.transaction(async (tx) => {
    await tx.lock(id.table);
    const cut = await openCut(tx, warehouse, id);
    const steps = (await findSections(tx, ledger, id.part)).filter(({ table }) => table === id.table);
    if (!cut || steps.some(({ isDone }) => !isDone)) return { parts: [] };

    const rest = (await readSectionRow<RecordBatch>(tx, ledger, steps[0]!, 'findings'))!;
    const open = (): AsyncIterable<RecordBatch> => Readable.from([rest]);
    const staging = await beginStaging(tx, warehouse, cut.staged, [cut.part], { ...options, open }, JoinedReader);
    const { reader, lookups } = staging.inputs[0]!;
    await copyRows(tx, staging, options);
    const uses = lookups.usesOf(cut.part);
    const habits = new Map<string, string>();
    // One at a time, since each may have megabytes of rejects.
    for (const section of steps.slice(1)) {
      const findings = (await readSectionRow<Findings>(tx, ledger, section, 'findings'))!;
      if (findings.failure) return { parts: [], doubt: findings.failure };
      for (const [topic, habit] of findings.habits) {
        if ((habits.get(topic) ?? habit) !== habit) return { parts: [], doubt: `Its rows differ in the ${topic}.` };
        habits.set(topic, habit);
      }
      (reader as JoinedReader).join(findings);
      for (const { dimension, is_found, pieces } of findings.uses) {
        const { keys } = uses.find((use) => use.dimension === dimension && use.is_found === is_found)!;
        for (const piece of pieces) keys.addPiece(piece);
      }
    }
    await forgetCut(tx, ledger, id.table);
    return { parts: await finishStaging(tx, warehouse, { ...staging, revision: cut.revision }, options) };
  });
}
