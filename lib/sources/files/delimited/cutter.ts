// Notes where a delimited file can be cut, while it is parsed from its start. So no cut falls inside a quoted value.
import { crc32 } from 'node:zlib';
import type { RawRow } from '../book.ts';
import type { Content } from '../content.ts';
import type { Cutter } from '../stretches.ts';
import { decodeAs } from './decode.ts';
import { parseRows, withLineFeeds } from './parse-rows.ts';

const [LINE_FEED, RETURN] = [0x0a, 0x0d];

export function lineFeedIn(encoding: string): Buffer {
  const wide: Record<string, number[]> = { 'utf-16le': [LINE_FEED, 0], 'utf-16be': [0, LINE_FEED] };
  return Buffer.from(wide[new TextDecoder(encoding).encoding] ?? [LINE_FEED]);
}

/** The file's rows, as `parseRows` gives them. A second pass over them finds the same stretches. */
export async function* rowsWithCuts(
  { bytes, stretches }: Cutter,
  file: Content,
  encoding: string,
  delimiter: string,
): AsyncGenerator<RawRow[]> {
  const lineFeed = lineFeedIn(encoding);
  // Its meaning depends on an escape that may be many lines back.
  const isStateful = new TextDecoder(encoding).encoding === 'iso-2022-jp';
  let [nth, start, end, checksum, rowsBefore] = [0, 0, 0, 0, 0];
  let mayCut = false;
  const cut = (lastRow: number): void => {
    stretches[nth++] = { start, end, checksum, encoding, rowsBefore, lastRow };
    [start, checksum, rowsBefore, mayCut] = [end, 0, lastRow, false];
  };
  // The parser takes a piece only once it is done with the one before.
  async function* pieces(): AsyncGenerator<Buffer> {
    for await (let chunk of file.chunks()) {
      while (chunk.length > 0) {
        const lineEnd = isStateful ? 0 : endOfLine(chunk, Math.max(0, start + bytes - end), lineFeed);
        const piece = chunk.subarray(0, lineEnd || undefined);
        chunk = chunk.subarray(piece.length);
        [end, checksum, mayCut] = [end + piece.length, crc32(piece, checksum), lineEnd > 0];
        yield piece;
      }
    }
    if (end > start) cut(Number.MAX_SAFE_INTEGER);
  }
  yield* parseRows(withLineFeeds(decodeAs(file, encoding, pieces())), delimiter, (row) => mayCut && cut(row));
}

/** The place after the first line end from `from` on, or 0. The chunk starts with a whole character if those are wide. */
function endOfLine(chunk: Buffer, from: number, lineFeed: Buffer): number {
  let at = chunk.indexOf(lineFeed, from);
  while (at >= 0 && at % lineFeed.length !== 0) at = chunk.indexOf(lineFeed, at + 1);
  if (at >= 0) return at + lineFeed.length;
  // A return at the chunk's end may have its line feed in the next.
  return lineFeed.length === 1 ? chunk.subarray(0, -1).indexOf(RETURN, from) + 1 : 0;
}
