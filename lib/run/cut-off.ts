// A text file whose next version continues its last line was read while it was being written, and is taken back.
import { createHash } from 'node:crypto';
import { raw, sql } from '../databases/sql.ts';
import { InputError } from '../errors.ts';
import { type FilePart, findFiles, idsOf, IN_FORCE, withIds } from '../ledger/part.ts';
import { recallParts } from '../ledger/transitions.ts';
import { changeLedger, type Warehouse } from '../ledger/warehouse.ts';
import { groupBy } from '../model/group-by.ts';
import { fileOf } from '../publish/deliveries/log.ts';
import { findPruned } from '../publish/deliveries/standing.ts';

const REASON = 'It was cut off: the next version of the file continues its last line.';
const LINE_BREAKS = [0x0a, 0x0d];
const ZIP = 'PK\x03\x04';

export interface Contents {
  readonly bytesOf: (part: FilePart) => AsyncIterable<Uint8Array>;
  /** The SHA-256 of a version, in hexadecimal. */
  readonly digestOf: (part: FilePart) => Promise<string>;
}

/** Recalls the versions that these pending parts continue. It comes before they are staged, and can run twice. */
export async function recallCutOff(
  warehouse: Warehouse,
  parts: readonly FilePart[],
  contents: Contents,
): Promise<void> {
  const { db, ledger, layout } = warehouse;
  const arriving = parts.filter(({ reloads_part }) => reloads_part === null);
  if (arriving.length === 0) return;
  const files = sql`select path_key from ${raw(ledger.parts)} where ${withIds(idsOf(arriving))}`;
  const counting = sql`recall is null and state in (${['pending', 'staged', ...IN_FORCE]})`;
  const versions = groupBy(await findFiles(db, ledger, sql`${counting} and path_key in (${files})`), fileOf);
  for (const part of arriving) {
    const earlier = versions.get(fileOf(part))?.filter(({ stamp }) => stamp < part.stamp) ?? [];
    const last = earlier.at(-1);
    if (!last || last.bytes >= part.bytes) continue;
    const start = await digestUpToMidLine(contents.bytesOf(part), last.bytes).catch(unlessUnreadable);
    if (!start || start !== (await contents.digestOf(last).catch(unlessUnreadable))) continue;
    const readings = earlier.filter(({ stamp }) => stamp === last.stamp);
    await changeLedger(warehouse, async (tx) => {
      if ((await findPruned({ tx, ledger, layout }, readings)).length > 0) return;
      await recallParts(tx, ledger, readings, REASON, part.load_id);
    });
  }
}

/** Staging says what is wrong with such a file. */
function unlessUnreadable(error: unknown): null {
  if (error instanceof InputError) return null;
  throw error;
}

/** The digest of a text's first bytes, or null unless they end in the middle of a line. */
async function digestUpToMidLine(chunks: AsyncIterable<Uint8Array>, length: number): Promise<string | null> {
  const hash = createHash('sha256');
  // The two bytes on either side of the cut, which hold a character each in UTF-16.
  const around: number[] = [];
  let [offset, start] = [0, ''];
  for await (const chunk of chunks) {
    start ||= Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length).toString('latin1', 0, ZIP.length);
    if (start === ZIP) return null;
    hash.update(chunk.subarray(0, Math.max(0, length - offset)));
    around.push(...chunk.subarray(Math.max(0, length - 2 - offset), Math.max(0, length + 2 - offset)));
    offset += chunk.length;
    if (offset >= length + 2) break;
  }
  const isWide = /^(\xff\xfe|\xfe\xff)/.test(start) || around.includes(0);
  const touching = isWide ? around : around.slice(1, 3);
  return touching.some((byte) => LINE_BREAKS.includes(byte)) ? null : hash.digest('hex');
}

export async function digestOfBytes(chunks: AsyncIterable<Uint8Array>): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of chunks) hash.update(chunk);
  return hash.digest('hex');
}
