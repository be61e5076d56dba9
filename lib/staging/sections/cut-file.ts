// The first step for a large file: an empty staging table, and the sections that are to fill it.
import { createHash } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import type { Queryable } from '../../databases/database.ts';
import { sql } from '../../databases/sql.ts';
import { InputError } from '../../errors.ts';
import { type FilePart, findFiles, type InputPart } from '../../ledger/part.ts';
import { addSection, CUTTING, finishSection, readSectionRow, type SectionId } from '../../ledger/sections.ts';
import type { Warehouse } from '../../ledger/warehouse.ts';
import type { Feed } from '../../model/model.ts';
import { remembersRows } from '../../model/remembers.ts';
import { named } from '../../schema/layout.ts';
import type { ByteRange, Cutter } from '../../sources/files/stretches.ts';
import type { RecordBatch } from '../../sources/records.ts';
import type { Staged } from '../reject-staged.ts';
import { newStageName, withStageTables } from '../stage-transaction.ts';
import { beginStaging, stagedIn, type StageOptions, stageParts, tablesOf } from '../stage.ts';

export interface SectionOptions extends StageOptions {
  readonly open: (part: InputPart, feed: Feed, cutter?: Cutter) => AsyncIterable<RecordBatch>;
  readonly bytesOf: (part: FilePart, range: ByteRange) => AsyncIterable<Uint8Array>;
}

/** What all the steps of a cut have to agree on. */
interface Basis {
  /** A digest of the model and the layout. Under another, the cut is of no use. */
  readonly model: string;
  /** That of the first step. If a lookup table changes after it, the part is read again as any other is. */
  readonly revision: string;
}

const digestOf = ({ model, layout }: Warehouse): string =>
  createHash('sha256').update(model.revision).update(JSON.stringify(layout)).digest('hex');

/** Says from its feed and its first bytes whether a file is worth trying to cut. */
export async function mayBeCut(
  { model }: Warehouse,
  part: FilePart,
  { bytesOf }: Pick<SectionOptions, 'bytesOf'>,
): Promise<boolean> {
  const feed = named(model.feeds, part.feed);
  const { origin, columns, lookups = [] } = feed;
  // Under these, a record is more than one row as it stands in the file.
  const isReshaped =
    origin.kind !== 'files' || origin.unpivot || origin.range || columns.some(({ fillDown }) => fillDown);
  if (isReshaped || lookups.some(({ within }) => within) || remembersRows(feed)) return false;
  const { isPacked } = await import('../../sources/files/open-book.ts');
  try {
    return !isPacked(await buffer(bytesOf(part, { start: 0, end: 8 })));
  } catch (error) {
    if (error instanceof InputError) return false;
    throw error;
  }
}

/**
 * Gives each section to `take` as soon as it can be staged. Returns null if there is nothing to join: the file is then
 * settled, or else has to be staged in one piece.
 */
export async function cutFile(
  warehouse: Warehouse,
  part: FilePart,
  options: SectionOptions & { readonly sectionBytes: number },
  take: (section: SectionId) => void,
): Promise<SectionId | null> {
  const { db, ledger, model } = warehouse;
  const feed = named(model.feeds, part.feed);
  const cut = { part: part.part_id, table: newStageName(part.part_id), number: CUTTING };
  const staged = stagedIn(warehouse, feed, cut.table);
  const { revision, inputs } = await db.transaction((tx) => beginStaging(tx, warehouse, staged, [part], options));
  if (inputs[0]!.reader.failure) return null;
  const basis: Basis = { model: digestOf(warehouse), revision };
  await withStageTables(warehouse, tablesOf(staged), (tx) => addSection(tx, ledger, cut, basis));

  async function* open(cutter: Cutter): AsyncGenerator<RecordBatch> {
    for await (const batch of options.open(part, feed, cutter)) {
      options.signal?.throwIfAborted();
      yield batch;
    }
  }
  const { cutIntoSections } = await import('../../sources/files/delimited/sections.ts');
  let number = CUTTING;
  try {
    const rest = await cutIntoSections(open, options.sectionBytes, async (section) => {
      const id = { ...cut, number: ++number };
      await db.transaction((tx) => addSection(tx, ledger, id, section));
      take(id);
    });
    if (rest) await db.transaction((tx) => finishSection(tx, ledger, cut, rest));
    return rest && cut;
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    const refuse = (): never => {
      throw error;
    };
    await stageParts(warehouse, [part.part_id], { open: refuse });
    return null;
  }
}

export interface Cut {
  readonly part: FilePart;
  readonly staged: Staged;
  readonly revision: string;
}

/** Null unless the cut is still of use. */
export async function openCut(db: Queryable, warehouse: Warehouse, id: SectionId): Promise<Cut | null> {
  const { ledger, model } = warehouse;
  const [part] = await findFiles(db, ledger, sql`part_id = ${id.part} and state = 'pending'`);
  const basis = await readSectionRow<Basis>(db, ledger, { ...id, number: CUTTING }, 'given');
  if (!part || basis?.model !== digestOf(warehouse)) return null;
  return { part, staged: stagedIn(warehouse, named(model.feeds, part.feed), id.table), revision: basis.revision };
}
