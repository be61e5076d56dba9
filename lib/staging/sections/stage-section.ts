// Copies one section's rows into its file's staging table, and keeps what the join needs to know of them.
import type { Use } from '../../ledger/lookup-uses.ts';
import type { Print, Span } from '../../ledger/part.ts';
import { finishSection, readSectionRow, type SectionId } from '../../ledger/sections.ts';
import type { Warehouse } from '../../ledger/warehouse.ts';
import type { Section } from '../../sources/files/delimited/sections.ts';
import type { PartReader } from '../part-reader.ts';
import type { RejectLog } from '../reject-log.ts';
import { beginStaging, copyRows } from '../stage.ts';
import { openCut, type SectionOptions } from './cut-file.ts';

/** What a section's reader knows at its end. */
export interface Findings {
  /** The section can't be read, or shows something that holds the file. */
  readonly failure: string | null;
  readonly habits: readonly [topic: string, habit: string][];
  readonly counts: PartReader['counts'];
  readonly print: Print;
  /** Of each row in order, as 32 bits in base 64. */
  readonly hashes: string;
  readonly keys: readonly { readonly column: string; readonly span: Span | null; readonly rising: boolean }[];
  readonly rejects: RejectLog['kept'];
  readonly reasons: RejectLog['reasons'];
  readonly uses: readonly (Pick<Use, 'dimension' | 'is_found'> & { readonly pieces: readonly string[] })[];
}

/** The section that this thread or worker committed last. A later one of that cut need not mention its members again. */
const lastStaged = new WeakMap<Warehouse, SectionId & Pick<PartReader, 'keyFunctions'>>();

/** The rows and the findings commit together, so a repeated call does no harm. */
export async function stageSection(warehouse: Warehouse, id: SectionId, options: SectionOptions): Promise<void> {
  const { db, ledger } = warehouse;
  const { readSection } = await import('../../sources/files/delimited/sections.ts');
  const keyFunctions = await db.transaction(async (tx) => {
    await tx.lock(`${id.table}.${id.number}`);
    const cut = await openCut(tx, warehouse, id);
    const section = await readSectionRow<Section>(tx, ledger, id, 'given');
    if (!cut || !section || (await readSectionRow(tx, ledger, id, 'findings'))) return null;

    const habits: [string, string][] = [];
    const staging = await beginStaging(tx, warehouse, cut.staged, [cut.part], {
      ...options,
      open: () => readSection(section, options.bytesOf(cut.part, section)),
      onHabit: (topic, habit) => habits.push([topic, habit]),
    });
    const { reader, lookups } = staging.inputs[0]!;
    const last = lastStaged.get(warehouse);
    lastStaged.delete(warehouse);
    if (last?.table === id.table && last.number < id.number) reader.keyFunctions = last.keyFunctions;
    reader.fingerprint.hashes = [];
    // Which reasons are listed depends on the sections before.
    reader.rejects.mostReasons = Infinity;
    await copyRows(tx, staging, options);
    const findings: Findings = {
      failure: reader.failure?.reason ?? null,
      habits,
      counts: reader.counts,
      print: reader.print,
      hashes: Buffer.from(Int32Array.from(reader.fingerprint.hashes).buffer).toString('base64'),
      keys: [...reader.keys].map(([column, { span, rising }]) => ({ column, span, rising })),
      rejects: reader.rejects.kept,
      reasons: reader.rejects.reasons,
      uses: lookups
        .usesOf(cut.part)
        .map(({ dimension, is_found, keys }) => ({ dimension, is_found, pieces: keys.pieces() })),
    };
    await finishSection(tx, ledger, id, findings);
    return reader.keyFunctions;
  });
  if (keyFunctions) lastStaged.set(warehouse, { ...id, keyFunctions });
}
