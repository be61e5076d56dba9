// What is profiled: a file or a table as it is, or a feed as the model reads it.
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { listFiles, resolveFolder } from '../../discover/folder.ts';
import { type Converter, createConverter } from '../../flow/convert.ts';
import type { Outcome, Problem } from '../../flow/outcome.ts';
import { createRowFlow } from '../../flow/row-flow.ts';
import type { ColumnType } from '../../model/column-type.ts';
import { translationOf } from '../../model/lookups.ts';
import type { Column, Feed } from '../../model/model.ts';
import { Unfit } from '../../model/unfit.ts';
import { wallClock } from '../../model/wall-clock.ts';
import { readFileRecords } from '../../sources/files/read-file.ts';
import type { RecordBatch, SourceRecord } from '../../sources/records.ts';
import { showCell } from '../../sources/show-cell.ts';
import { callProcedure } from '../../sources/tables/call-procedure.ts';
import { describeFeed, isTableFeed, labelOf, selectionOf } from '../../sources/tables/feed-table.ts';
import { streamRecords } from '../../sources/tables/read-table.ts';
import type { Sources } from '../../sources/tables/sources.ts';
import { chooseType, declaredType, kindOf } from './choose-type.ts';
import { type Input, titleOf } from './inputs.ts';
import { type ColumnSurvey, glance, readingOf, surveying } from './survey.ts';

/** A column is taken to be of a kind when this share of its cells are, and the rest are listed as failures. */
const MOSTLY = 0.8;

export interface ConvertedBatch extends RecordBatch {
  readonly outcomes: readonly Pick<Outcome, 'values' | 'problems'>[];
}

export interface Part {
  readonly path: string;
  read(): AsyncIterable<ConvertedBatch>;
}

export interface Subject {
  readonly name: string;
  readonly kind: 'file' | 'table' | 'feed';
  readonly columns: readonly (Pick<Column, 'name' | 'type' | 'caseSensitive'> & { readonly title: string })[];
  readonly parts: readonly Part[];
  readonly notes: readonly string[];
  /** Where the types are a guess, gives the true ones once the parts are read. The parts stop short if the guess fails. */
  readonly verify?: () => { readonly subject: Subject; readonly wasRight: boolean };
}

export function unreadSheets({ label, sheets }: Input, sheet: string | null): string[] {
  const others = sheets.filter((name) => name !== sheet);
  if (others.length === 0) return [];
  return [`Only the sheet "${sheet}" of ${label} was read, not "${others.join('", "')}". FILE#SHEET chooses another.`];
}

/** No text is too long for the type that is chosen for it, so its length changes no value. */
const unbounded = (type: ColumnType): ColumnType => (type.kind === 'text' ? { ...type, length: null } : type);

function convertRecord(
  { cells, fault }: SourceRecord,
  converters: readonly Converter[],
): ConvertedBatch['outcomes'][number] {
  if (fault)
    return { values: converters.map(() => null), problems: [{ column: null, cell: null, value: null, reason: fault }] };
  let problems: Problem[] | null = null;
  const values = converters.map((convert, i) => {
    const value = convert(cells[i]);
    if (!(value instanceof Unfit)) return value;
    const reason = value.reason.replace("set the feed's locale", 'give --locale');
    (problems ??= []).push({ column: `${i}`, cell: null, value: showCell(cells[i]), reason });
    return null;
  });
  return { values, problems };
}

/** A file's types are guessed from its first rows, so that one reading both surveys and profiles it. */
export async function inputSubject(input: Input, locale: string | null): Promise<Subject> {
  const { grid, seen: atFirst } = await glance(input, locale);
  const { header, sheet } = grid;

  function subjectOf(types: readonly ColumnType[], batches: () => AsyncIterable<RecordBatch>): Subject {
    async function* read(): AsyncGenerator<ConvertedBatch> {
      let converters: Converter[] | undefined;
      for await (const batch of batches()) {
        const all = (converters ??= types.map((type) => createConverter(type, readingOf(batch.grid, locale))));
        yield { ...batch, outcomes: batch.records.map((record) => convertRecord(record, all)) };
      }
    }
    return {
      name: input.label,
      kind: input.table ? 'table' : 'file',
      columns: types.map((type, i) => ({ name: `${i}`, title: titleOf(header[i]!, i), type, caseSensitive: false })),
      parts: [{ path: input.label, read }],
      notes: unreadSheets(input, sheet),
    };
  }
  if (input.table)
    return subjectOf(
      input.table.columns.map((column) => declaredType(column)),
      () => input.read(),
    );

  const typesOf = (surveys: readonly ColumnSurvey[]): ColumnType[] =>
    surveys.map((column, i) => chooseType(column, header[i]!, kindOf(column, header[i]!, MOSTLY)));
  const guess = typesOf(atFirst).map(unbounded);
  const seen: ColumnSurvey[] = [];
  let wasRight = true;
  async function* whileRight(): AsyncGenerator<RecordBatch> {
    for await (const batch of surveying(input.read(), locale, '', seen)) {
      if ((wasRight &&= isDeepStrictEqual(typesOf(seen).map(unbounded), guess))) yield batch;
    }
  }
  return {
    ...subjectOf(guess, whileRight),
    verify: () => ({ subject: subjectOf(typesOf(seen), () => input.read()), wasRight }),
  };
}

export async function* tableRecords(sources: Sources, feed: Feed, timeZone = 'UTC'): AsyncGenerator<RecordBatch> {
  const table = await describeFeed(sources, feed);
  yield* table.procedure ? callProcedure(table, { since: null, timeZone }) : streamRecords(table, selectionOf(table));
}

/** An input's way through the feed's row flow, as in a load. */
export async function* throughFlow(
  feed: Feed,
  path: string,
  timeZone: string,
  batches: AsyncIterable<RecordBatch>,
): AsyncGenerator<ConvertedBatch> {
  const now = wallClock(Date.now(), timeZone);
  const flow = createRowFlow(feed, { path, timeZone, now, log: () => {}, lookups: new Map() });
  for await (const batch of batches) yield { ...batch, outcomes: flow.run(batch) };
}

/** A feed that keeps its codes, and leaves its taken columns empty, since lookup tables are in the warehouse. */
export function withoutLookups(feed: Feed): Feed {
  const asCode = (column: Column): Column => ({ ...column, translate: null, type: { kind: 'text', length: null } });
  const columns = feed.columns.map((column) => (translationOf(column) ? asCode(column) : column));
  if (!feed.lookups) return { ...feed, columns };
  // Any function may need a taken column, and what it made of an empty one would mislead.
  const emptied = (column: Column): Column => ({ ...column, required: false, translate: null, derive: () => null });
  return {
    ...feed,
    columns: columns.map((column) => (column.derive ? emptied(column) : column)),
    lookups: feed.lookups.map((lookup) => ({ ...lookup, missing: 'null' })),
    where: null,
    split: [],
  };
}

export function feedSubject(given: Feed, timeZone: string, folder: string, sources: Sources): Subject {
  const looksUp = given.columns.filter(translationOf);
  const unknown = given.columns.filter(({ taken, derive }) => taken ?? derive).map(({ name }) => name);
  const feed = withoutLookups(given);
  const part = (path: string, records: () => AsyncIterable<RecordBatch>): Part => ({
    path,
    read: () => throughFlow(feed, path, timeZone, records()),
  });
  const parts = isTableFeed(feed)
    ? [part(labelOf(feed), () => tableRecords(sources, feed, timeZone))]
    : listFiles(resolveFolder(folder), [feed]).map((path) =>
        part(path, () => readFileRecords(join(folder, path), feed)),
      );
  return {
    name: feed.name,
    kind: 'feed',
    columns: feed.columns.map((column) => ({ ...column, title: column.spelling ?? column.name })),
    parts,
    notes: [
      ...looksUp.map(({ name }) => `${name} is translated from a feed. It is shown as the codes that were delivered.`),
      ...(given.lookups ? [`Lookups are made only in a load, so these are shown empty: ${unknown.join(', ')}.`] : []),
    ],
  };
}
