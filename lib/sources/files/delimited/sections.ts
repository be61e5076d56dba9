// A large delimited file as sections that can be read apart. Which rows are data depends on all the rows around them, as
// with a total. So one pass over the whole file judges them in the usual way, and a section carries its verdicts.
import { crc32 } from 'node:zlib';
import { InputError } from '../../../errors.ts';
import { countPassedOver, type Grid, type RecordBatch, type SourceRecord } from '../../records.ts';
import { lineFeedIn } from './cutter.ts';
import type { Cutter, Stretch } from '../stretches.ts';
import { decode } from './decode.ts';
import { parseRows, withLineFeeds } from './parse-rows.ts';

export interface Section extends Stretch {
  readonly grid: Grid;
  /** The rows that are records, in order. */
  readonly runs: [first: number, last: number, fault?: string][];
}

/** Gives each section that has records to `take`. Returns the rest of what the file says, or null if it is not delimited. */
export async function cutIntoSections(
  open: (cutter: Cutter) => AsyncIterable<RecordBatch>,
  bytes: number,
  take: (section: Section) => Promise<void>,
): Promise<RecordBatch | null> {
  const cutter: Cutter = { bytes, stretches: [] };
  const { stretches } = cutter;
  const passedOver: Record<string, number> = {};
  let grid: Grid | undefined;
  let runs: Section['runs'] = [];
  let next = 0;
  async function finishSection(): Promise<void> {
    if (runs.length > 0) await take({ ...stretches[next]!, grid: grid!, runs });
    runs = [];
    next++;
  }
  for await (const batch of open(cutter)) {
    ({ grid } = batch);
    if (grid.format !== 'delimited') return null;
    countPassedOver(passedOver, batch);
    for (const { row, fault } of batch.records) {
      while (next < stretches.length && row > stretches[next]!.lastRow) await finishSection();
      const run = runs.at(-1);
      if (run && run[1] === row - 1 && run[2] === fault) run[1] = row;
      else runs.push(fault === undefined ? [row, row] : [row, row, fault]);
    }
  }
  await finishSection();
  return { grid: grid!, records: [], passedOver };
}

/** Throws an InputError, perhaps after some batches, unless `bytes` are those that were cut. */
export async function* readSection(section: Section, bytes: AsyncIterable<Uint8Array>): AsyncGenerator<RecordBatch> {
  const { grid, runs, encoding } = section;
  // With an empty line in front, no character is taken for a byte order mark.
  const lead = section.start > 0 ? [lineFeedIn(encoding)] : [];
  const offset = section.rowsBefore - lead.length;
  let [checksum, next] = [0, 0];
  async function* chunks(): AsyncGenerator<Buffer> {
    yield* lead;
    for await (const chunk of bytes) {
      checksum = crc32(chunk, checksum);
      yield chunk as Buffer;
    }
  }
  for await (const batch of parseRows(withLineFeeds(decode(chunks(), encoding, false)), grid.delimiter!)) {
    const records: SourceRecord[] = [];
    for (const { row: place, cells } of batch) {
      const row = offset + place;
      const run = runs[next];
      if (!run || row < run[0]) continue;
      records.push(run[2] === undefined ? { row, cells } : { row, cells, fault: run[2] });
      if (row === run[1]) next++;
    }
    if (records.length > 0) yield { grid, records };
  }
  if (checksum !== section.checksum || next < runs.length) throw new InputError('It changed while it was being read.');
}
