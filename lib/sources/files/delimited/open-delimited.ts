import { setImmediate } from 'node:timers/promises';
import { InputError } from '../../../errors.ts';
import type { Book, RawRow } from '../book.ts';
import { type Content, firstOf } from '../content.ts';
import { LIMITS } from '../limits.ts';
import type { Cutter } from '../stretches.ts';
import { rowsWithCuts } from './cutter.ts';
import { decodeAs, encodingOf } from './decode.ts';
import { parseRows, parseText, withLineFeeds } from './parse-rows.ts';

export interface DelimitedOptions {
  readonly encoding?: string | null;
  readonly separator?: string | undefined;
  /** The feed's locale writes numbers with a comma, so a file of one column is not cut at commas. */
  readonly decimalComma?: boolean;
  /** Settles the separator: the right one is that which gives a header. */
  readonly isHeader?: (cells: readonly string[]) => boolean;
  /** Watches the rows go by. */
  readonly cutter?: Cutter | undefined;
}

/** On a tie the first wins, as a comma is the likeliest to stand inside a value. */
const SEPARATORS = ['\t', ';', ',', '|'];
const SEPARATOR_LINE = /^"?sep=([^\n"])"?[,;\t]*\n/i;

export async function openDelimited(file: Content, options: DelimitedOptions): Promise<Book> {
  const encoding = await encodingOf(file, options.encoding ?? null);
  const text = (): AsyncIterable<string> => withLineFeeds(decodeAs(file, encoding));
  const start = (await firstOf(text())) ?? '';
  if (start.split('\0').length > 3 + start.length / 4) {
    throw new InputError(
      'The file is not a workbook or CSV. If it is UTF-16 text, set `encoding` to utf-16le or utf-16be.',
    );
  }
  const declared = SEPARATOR_LINE.exec(start)?.[1];
  const delimiter = declared ?? options.separator ?? chooseSeparator(start, options);

  async function* rows(): AsyncGenerator<RawRow[]> {
    const { cutter } = options;
    for await (const batch of cutter ? rowsWithCuts(cutter, file, encoding, delimiter) : parseRows(text(), delimiter)) {
      if (declared && batch[0]?.row === 1) batch.shift();
      if (batch.length > 0) yield batch;
      // Reading is synchronous, and sockets and timers need their turn.
      await setImmediate();
    }
  }

  const sheet = { name: null, number: 1, hidden: false, rows, merges: async () => [] };
  return { format: 'delimited', delimiter, date1904: false, sheets: [sheet], close: () => file.close() };
}

function chooseSeparator(start: string, { isHeader, decimalComma }: DelimitedOptions): string {
  const sample = start.split('\n', 2 * LIMITS.headerRows).join('\n');
  const trials = SEPARATORS.filter((separator) => sample.includes(separator)).map((separator) => {
    const rows = parseText(sample, separator, true).data;
    const header = isHeader ? rows.find(isHeader) : undefined;
    return { separator, headerWidth: header?.length ?? 0, evenRows: countEvenRows(rows) };
  });
  // A header of one cell shows that the file has no separator, whatever its values hold.
  const splitting = trials.filter(({ headerWidth }) => headerWidth > 1);
  if (splitting.length === 0 && trials.some(({ headerWidth }) => headerWidth === 1)) return decimalComma ? ';' : ',';
  const ranked = (splitting.length > 0 ? splitting : trials).toSorted((a, b) => b.evenRows - a.evenRows);
  return ranked[0]?.evenRows ? ranked[0].separator : ',';
}

/** How many rows have the commonest width above one. */
function countEvenRows(rows: readonly string[][]): number {
  const counts = new Map<number, number>();
  for (const { length } of rows) if (length > 1) counts.set(length, (counts.get(length) ?? 0) + 1);
  return Math.max(0, ...counts.values());
}
