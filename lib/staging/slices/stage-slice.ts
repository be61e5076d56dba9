// Copies one slice's rows into its file's staging table, and keeps what the join needs to know of them.
import type { Use } from '../../ledger/lookup-uses.ts';
import type { Print, Span } from '../../ledger/part.ts';
import { finishSlice, readSliceRow, type SliceId } from '../../ledger/slices.ts';
import type { Warehouse } from '../../ledger/warehouse.ts';
import type { Slice } from '../../sources/files/delimited/slices.ts';
import type { PartReader } from '../part-reader.ts';
import type { RejectLog } from '../reject-log.ts';
import { beginStaging, copyRows } from '../stage.ts';
import { openCut, type SliceOptions } from './cut-file.ts';

/** What a slice's reader knows at its end. */
export interface Findings {
  /** The slice can't be read, or shows something that holds the file. */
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

/** The slice that this thread or worker committed last. A later one of that cut need not mention its members again. */
const lastStaged = new WeakMap<Warehouse, SliceId & Pick<PartReader, 'keyFunctions'>>();

/** The rows and the findings commit together, so a repeated call does no harm. */
export async function stageSlice(warehouse: Warehouse, id: SliceId, options: SliceOptions): Promise<void> {
  const { db, ledger } = warehouse;
  const { readSlice } = await import('../../sources/files/delimited/slices.ts');
  const keyFunctions = await db.transaction(async (tx) => {
    await tx.lock(`${id.table}.${id.number}`);
    const cut = await openCut(tx, warehouse, id);
    const slice = await readSliceRow<Slice>(tx, ledger, id, 'given');
    if (!cut || !slice || (await readSliceRow(tx, ledger, id, 'findings'))) return null;

    const habits: [string, string][] = [];
    const staging = await beginStaging(tx, warehouse, cut.staged, [cut.part], {
      ...options,
      open: () => readSlice(slice, options.bytesOf(cut.part, slice)),
      onHabit: (topic, habit) => habits.push([topic, habit]),
    });
    const { reader, lookups } = staging.inputs[0]!;
    const last = lastStaged.get(warehouse);
    lastStaged.delete(warehouse);
    if (last?.table === id.table && last.number < id.number) reader.keyFunctions = last.keyFunctions;
    reader.fingerprint.hashes = [];
    // Which reasons are listed depends on the slices before.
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
    await finishSlice(tx, ledger, id, findings);
    return reader.keyFunctions;
  });
  if (keyFunctions) lastStaged.set(warehouse, { ...id, keyFunctions });
}
