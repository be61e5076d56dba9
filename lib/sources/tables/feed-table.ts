// Matches a feed with its source's columns, and names whatever is missing.
import type { Server } from '../../databases/database.ts';
import { DatabaseError, InputError } from '../../errors.ts';
import type { Column, Feed, TableOrigin } from '../../model/model.ts';
import { nameParts } from '../../model/name-parts.ts';
import { suggest } from '../../model/nearest.ts';
import { headerMatcher } from '../files/structure/match-header.ts';
import { findProcedure } from './find-procedure.ts';
import type { Selection } from './read-table.ts';
import { isTime, type SourceColumn } from './source-dialect.ts';
import { ask, describeTable, dialectOf, quoted, type SourceTable } from './source-table.ts';
import type { Sources } from './sources.ts';

export type TableFeed = Feed & { readonly origin: TableOrigin };

export const isTableFeed = (feed: Feed): feed is TableFeed => feed.origin.kind === 'table';

export interface FeedTable extends SourceTable {
  readonly db: Server;
  readonly feed: TableFeed;
  /** For each column of the feed, the source's. Null for a derived column, or an optional one that is absent. */
  readonly matched: readonly (SourceColumn | null)[];
  readonly splitBy: SourceColumn | null;
  /** The rowversion or modified column, or the parameter that gets the watermark. */
  readonly changes: SourceColumn | null;
  /** A procedure has no `text` to select from, and no columns until it is called. */
  readonly procedure?: { readonly name: string; readonly until: SourceColumn | null };
}

export const labelOf = ({ name, origin: { from } }: TableFeed): string =>
  'query' in from ? `${name} query` : 'table' in from ? from.table : from.procedure;

export const feedChanged = (): InputError =>
  new InputError('The feed has changed since this range was planned. The next load reads it afresh.');

/** Says which source a database's error came from, since the warehouse's read the same. */
export function fromSource(feed: TableFeed, error: unknown): unknown {
  if (!(error instanceof DatabaseError)) return error;
  const message = `Source ${feed.origin.source} could not read ${labelOf(feed)}. ${error.message}`;
  return new DatabaseError(message, { transient: error.transient, cause: error });
}

/** Throws an InputError for a missing table or column, and a DatabaseError for whatever the source refuses. */
export async function describeFeed(sources: Sources, feed: Feed): Promise<FeedTable> {
  if (!isTableFeed(feed)) throw new InputError(`The feed ${feed.name} does not read a table.`);
  const db = await sources.open(feed.origin.source);
  try {
    const { from: relation } = feed.origin;
    if ('procedure' in relation) return await describeProcedure(db, feed, relation.procedure);
    const table = matchColumns(feed, { ...(await describeTable(db, relation)), db });
    await refuseReadOnlyCopy(table);
    // Permissions may be granted column by column, so only a real SELECT can tell.
    const needed = new Set([...table.matched, table.splitBy, table.changes].filter((column) => column !== null));
    const list = [...needed].map((column) => quoted(table, column)).join(', ');
    await ask(table, (from) => `select ${list} from ${from} where 1 = 0`);
    return table;
  } catch (error) {
    throw fromSource(feed, error);
  }
}

async function describeProcedure(db: Server, feed: TableFeed, name: string): Promise<FeedTable> {
  const sql = dialectOf(db);
  const { changes } = feed.origin;
  const wanted = changes && 'since' in changes ? [changes.since, changes.until] : [];
  const found = await findProcedure(db, sql, name, wanted);
  const [since = null, until = null] = found.parameters;
  const unknown = { text: { before: '', from: '', after: '' }, columns: [], primaryKey: [], matched: [] };
  return { ...unknown, db, sql, feed, splitBy: null, changes: since, procedure: { name: found.name, until } };
}

async function refuseReadOnlyCopy({ db, sql, feed }: FeedTable): Promise<void> {
  if (!byVersion(feed.origin) || !sql.readOnlyCopy || (await db.query(sql.readOnlyCopy)).length === 0) return;
  throw new InputError(
    `Source ${feed.origin.source} is read-only, so it can't tell which rowversions are still to come, and changes to ${labelOf(feed)} ` +
      'would be missed. Read from the primary, or use changes.modified.',
  );
}

export const byVersion = ({ changes }: TableOrigin): boolean => changes !== null && 'rowversion' in changes;

/** Throws an InputError that names each column that is missing. */
export function matchColumns(feed: TableFeed, table: SourceTable & Pick<FeedTable, 'db'>): FeedTable {
  const names = table.columns.map(({ name }) => name);
  const problems: string[] = [];
  function match(wanted: readonly Column[]): (SourceColumn | null)[] {
    const { places } = headerMatcher(wanted)(names);
    return wanted.map(({ name, from, optional }, i) => {
      const alike = places[i]!.map((place) => table.columns[place]!);
      const found = alike.length === 1 ? alike[0] : alike.find((column) => from.includes(column.name));
      if (found || from.length === 0 || (optional && alike.length === 0)) return found ?? null;
      problems.push(
        alike.length > 0
          ? `${labelOf(feed)} has ${alike.map((column) => `"${column.name}"`).join(' and ')}, and either could be ${name}. Spell it as the source does.`
          : `${labelOf(feed)} has no column "${from.join('" or "')}"${from[0] === name ? '' : `, for ${name}`}.${suggest(from[0]!, names)}`,
      );
      return null;
    });
  }
  const setting = (name: string, column: string | null): SourceColumn | null =>
    column === null ? null : match([{ ...feed.columns[0]!, name, from: [column], optional: false }])[0]!;

  const { origin } = feed;
  const matched = match(feed.columns);
  const splitBy = setting('splitBy', origin.splitBy);
  const changes =
    origin.changes && !('since' in origin.changes) ? setting('changes', changesColumn(origin.changes)) : null;
  if (splitBy?.kind === 'other') problems.push(`splitBy can't use "${splitBy.name}", which is ${splitBy.type}.`);
  if (changes) problems.push(...changesProblems(origin, table, changes));
  if (problems.length === 0 && !matched.some(Boolean))
    problems.push(`${labelOf(feed)} has none of the feed's columns.`);
  if (problems.length > 0) throw new InputError(problems.join(' '));
  return { ...table, feed, matched, splitBy, changes };
}

export const changesColumn = (changes: NonNullable<TableOrigin['changes']>): string =>
  'rowversion' in changes ? changes.rowversion : 'modified' in changes ? changes.modified : changes.since;

function changesProblems({ changes, from }: TableOrigin, table: SourceTable, column: SourceColumn): string[] {
  const { name, kind, type } = column;
  if ('modified' in changes!) {
    return isTime(column) ? [] : [`changes.modified needs a date or a time, and "${name}" is ${type}.`];
  }
  const mssql = table.db.dialect.name === 'mssql';
  if (mssql && 'table' in from && nameParts(from.table).length > 2) {
    return ["Each database counts its own rowversions. Name the database in the source's URL, not in table."];
  }
  // An expression over rowversions, in a view or a query, is binary.
  if (kind === 'version' || (mssql && kind === 'binary' && table.primaryKey.length === 0)) return [];
  return [
    `changes.rowversion needs ${mssql ? 'a rowversion' : 'an xid8'} column, and "${name}" is ${type}. ` +
      'Any other counter would skip transactions that commit late. Use changes.modified instead.',
  ];
}

/** The source's column that a feed's is read from, unless the model may make one value of several that the source tells apart. */
export function comparableSource({ feed, matched }: FeedTable, column: Column): SourceColumn | null {
  const source = matched[feed.columns.indexOf(column)];
  // Under a format such as `MMM-yy`, all the days of a month are its first. A whole number is read by its digits.
  return !source || column.translate || (column.format && source.kind !== 'integer') ? null : source;
}

/** The columns that the feed needs, each selected once. */
export function selectionOf({ feed, matched }: FeedTable): Selection {
  const columns = [...new Set(matched.filter((column) => column !== null))];
  const isDay = (place: number): boolean => ['date', 'datetime'].includes(feed.columns[place]!.type.kind);
  return {
    columns,
    positions: matched.map((column) => column && columns.indexOf(column)),
    days: matched.filter((column, place): column is SourceColumn => column?.kind === 'integer' && isDay(place)),
  };
}
