import type { Feed, SheetSettings } from '../../model/model.ts';
import type { RecordBatch } from '../records.ts';
import type { Cutter } from './stretches.ts';
import { openBook } from './open-book.ts';
import { findFeedTables, guessTables } from './structure/find-tables.ts';
import { headerMatcher } from './structure/match-header.ts';
import { readTable } from './structure/read-table.ts';

export interface TableOptions {
  readonly sheet?: string | null;
  readonly encoding?: string | null;
}

/**
 * The records of a local file, whatever its name. A file that can't be read as it is gives an InputError, perhaps
 * after some batches. Each sheet gives at least one batch, which may have no records.
 */
export async function* readFileRecords(file: string, feed: Feed, cutter?: Cutter): AsyncIterable<RecordBatch> {
  const settings: TableOptions & SheetSettings = feed.origin.kind === 'files' ? feed.origin : {};
  const { sheet = null, encoding, separator } = settings;
  const { columns } = feed;
  const identifiers = new Set(feed.identifiers);
  const matcher = headerMatcher(columns);
  const decimalComma = feed.locale !== null && (0.5).toLocaleString(feed.locale).includes(',');
  const book = await openBook(file, {
    encoding,
    separator,
    cutter,
    decimalComma,
    isHeader: (cells) => matcher(cells).complete,
  });
  const allowsRejects = ('count' in feed.maxRejects ? feed.maxRejects.count : feed.maxRejects.percent) > 0;
  const wanted = { columns, settings, matcher, identifiers, decimalComma, allowsRejects };
  try {
    for (const table of await findFeedTables(book, sheet, wanted)) yield* readTable(book, table, wanted);
  } finally {
    book.close();
  }
}

/** A file's table when there is no feed: the header is guessed, and the grid's positions are all its cells. */
export async function* readFileTable(file: string, options: TableOptions = {}): AsyncIterable<RecordBatch> {
  const book = await openBook(file, { encoding: options.encoding });
  try {
    for (const table of await guessTables(book, options.sheet ?? null)) yield* readTable(book, table, null);
  } finally {
    book.close();
  }
}
