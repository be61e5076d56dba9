// A part is one version of one file, or one key range of a table. A `read` stands for all the ranges of one extraction.
import type { Queryable, ResultRow } from '../databases/database.ts';
import { among, query, raw, type Sql, sql } from '../databases/sql.ts';
import type { Value } from '../model/column-type.ts';
import { foldCase, matchKey } from '../model/match.ts';
import type { RangeRequest } from '../sources/tables/read-range.ts';
import type { Window } from '../sources/tables/window.ts';
import type { Ledger } from './ledger-tables.ts';

/**
 * The main path is pending, staged, publishing, loaded. A read starts as `reading`, and is published after its ranges.
 * - `held`: bad data, or waiting for `--force`.
 * - `unchanged`: the same rows as the file's last loaded version.
 * - `superseded`: never loaded, and no longer there to load.
 * - `reloaded`: once loaded, and since read again as another part.
 * - `withdrawing`, then `withdrawn`: taken back. If the database refuses that, it is `restoring`, and then loaded again.
 * - `refused`: taken back because the database refused its rows. A held part with the same stamp carries on for it.
 */
export type PartState =
  | 'pending'
  | 'reading'
  | 'staged'
  | 'publishing'
  | 'loaded'
  | 'held'
  | 'unchanged'
  | 'superseded'
  | 'reloaded'
  | 'withdrawing'
  | 'restoring'
  | 'withdrawn'
  | 'refused';

/** The feed of the parts that stand for a table's adopted rows. No model's feed can have this name. */
export const ADOPTION_FEED = '(adopted)';

export const UNSETTLED = `('pending', 'staged', 'publishing', 'withdrawing', 'restoring')`;
export const IN_BATCH = `('publishing', 'withdrawing', 'restoring')`;
/** The states of a part that was delivered, and has not been taken back. */
export const IN_FORCE: readonly PartState[] = ['publishing', 'loaded', 'reloaded', 'restoring'];

interface AnyPart {
  readonly part_id: number;
  /** The load that last queued it. */
  readonly load_id: number;
  /** The load that brought it, once another has tried it again. */
  readonly first_load_id: number | null;
  readonly feed: string;
  readonly state: PartState;
  /** Why it is held or superseded. */
  readonly reason: string | null;
  /** The folder, bucket or source that holds it. */
  readonly location: string;
  /** A file's path under its location, or words for a range. */
  readonly path: string;
  /** Microseconds since 1970. The later stamp wins, and then the later path. */
  readonly stamp: number;
  readonly precedence: number | null;
  readonly delivered_at: string;
  readonly is_forced: boolean;
  readonly rows_read: number;
  readonly rows_loaded: number;
  readonly rows_filtered: number;
  readonly rows_rejected: number;
  /** Rows that took the place of another input's. */
  readonly rows_overwrote: number;
  /** Fact rows that it took away. */
  readonly rows_removed: number;
  readonly queued_at: string;
  readonly settled_at: string | null;
  /** Why it is to be taken back, or was, and the load that asked for that. */
  readonly recall: string | null;
  readonly recalled_by: number | null;
  /** The database refused its rows. The cause may lie there, so every load tries it again. */
  readonly is_refused: boolean | null;
}

/** What staging found out. */
interface Staging {
  /** The revision of the model, and of its lookup tables, that last read it. */
  readonly revision: string | null;
  readonly stage_table: string | null;
  readonly has_repeats: boolean;
  /** While it is staged: the least and greatest value in the first column of each key. */
  readonly key_spans: Readonly<Record<string, Span | null>> | null;
  readonly fingerprint: Print | null;
  readonly sheets: readonly SheetRecord[] | null;
  /** Counts of rows that were not data, by what they were. */
  readonly passed_over: Readonly<Record<string, number>> | null;
}

export interface FilePart extends AnyPart, Staging {
  readonly kind: 'file';
  /** With its feed, this says which file it is a version of. It is opaque: a file keeps it wherever it goes. */
  readonly path_key: string;
  /** A local file's digest, or an object's version id. */
  readonly version: string;
  /** What the file system or the store said of it when its version was taken. */
  readonly signature: string | null;
  readonly bytes: number;
  /** When the file was written or uploaded. */
  readonly modified_ms: number | null;
  /** Where a version that is read again now lies, if not at the path under which it was delivered. */
  readonly moved_to: string | null;
  /** The feed's `dated` gave it its stamp and its clock. */
  readonly is_dated: boolean | null;
  readonly doubt: Doubt | null;
  readonly held_for: string | null;
  readonly reloads_part: number | null;
  /** It has the very rows that it replaces. It changes nothing, but keeps them if the other input is taken back. */
  readonly is_restated: boolean | null;
}

/** What discovery could not tell about a file. It is held for this: until `--force`, unless it has no clock. */
export interface Doubt {
  readonly about: 'identity' | 'order' | 'clock';
  readonly reason: string;
}

export interface RangePart extends AnyPart, Staging {
  readonly kind: 'range';
  readonly read_id: number;
  readonly is_full: boolean;
  readonly detail: RangeDetail;
  /** In JSON, while it waits for its read's checks. */
  readonly figures: string | null;
  /** It replaces rows, so it is published and taken back only together with its read and the other ranges. */
  readonly is_bound: true | null;
}

export interface ReadPart extends AnyPart {
  readonly kind: 'read';
  /** It sees every row of its source. */
  readonly is_full: boolean;
  readonly detail: ReadDetail;
  /** It reads again the changes of the reads that were undone, from this one on. */
  readonly reloads_part: number | null;
}

/** A part that has rows of its own to stage. */
export type InputPart = FilePart | RangePart;
export type Part = InputPart | ReadPart;

export type Span = readonly [least: NonNullable<Value>, greatest: NonNullable<Value>];

export interface Print {
  /** 64 bits over whole rows, in any order. */
  readonly rows: string;
  /** Also depends on the rows' order. */
  readonly sequence: number;
  /** The rows depend on when they were read, since future dates were erased. */
  readonly cleaned: boolean;
  /** 32 bits over each column that is taken as delivered, to compare inputs that different models read. */
  readonly columns: Readonly<Record<string, number>>;
  /** A sample of the rows, where a fact counts each file's. */
  readonly sample?: readonly number[];
  /** A sample of a snapshot's members. */
  readonly members?: readonly number[];
}

export interface SheetRecord {
  readonly number: number;
  readonly name: string | null;
  /** Kept only when the part has rejects. */
  readonly header?: readonly string[];
}

export const filesOf = (parts: readonly Part[]): FilePart[] => parts.filter((part) => part.kind === 'file');
export const inputsOf = (parts: readonly Part[]): InputPart[] => parts.filter((part) => part.kind !== 'read');
export const idsOf = (parts: readonly Pick<Part, 'part_id'>[]): number[] => parts.map(({ part_id }) => part_id);
export const withIds = (ids: readonly number[]): Sql => raw(among('part_id', ids));
/** The same for the parts that count as one input. */
export const inputIdOf = (part: Part): number => (part.kind === 'range' && part.is_bound ? part.read_id : part.part_id);
export const byId = (one: Part, other: Part): number => one.part_id - other.part_id;
export const pathKey = (path: string): string => matchKey([`${path}|`]);
export const placeKey = (path: string): string => pathKey(foldCase(path.normalize()));

/** Picks the parts at these paths, in any case unless format 1 recorded them. */
export const atPaths = (paths: readonly string[]): Sql =>
  sql`(place_key in (${paths.map(placeKey)}) or place_key is null and path in (${paths}))`;

function partOf(row: ResultRow): Part {
  const part: Record<string, unknown> = Object.assign(row, { stamp: Number(row.stamp), bytes: Number(row.bytes) });
  part.modified_ms &&= Number(row.modified_ms);
  for (const column of ['doubt', 'detail', 'key_spans', 'fingerprint', 'sheets', 'passed_over'])
    part[column] &&= JSON.parse(row[column] as string);
  return part as unknown as Part;
}

/** `where` may call the table `p`. The parts come in the order of their stamps. */
export async function findParts(db: Queryable, ledger: Ledger, where: Sql): Promise<Part[]> {
  const rows = await query(
    db,
    sql`select p.* from ${raw(ledger.parts)} p where ${where} order by stamp, path, part_id`,
  );
  return rows.map(partOf);
}

const finderOf =
  <Found extends Part>(kind: Sql) =>
  (db: Queryable, ledger: Ledger, where: Sql): Promise<Found[]> =>
    findParts(db, ledger, sql`${kind} and (${where})`) as Promise<Found[]>;

export const findFiles = finderOf<FilePart>(sql`kind = 'file'`);
export const findRanges = finderOf<RangePart>(sql`kind = 'range'`);
export const findReads = finderOf<ReadPart>(sql`kind = 'read'`);

/** A stamp later than every other, whatever this machine's clock says. */
export async function nextStamp(db: Queryable, ledger: Ledger): Promise<number> {
  const [row] = await db.query(`select max(stamp) as latest from ${ledger.parts}`);
  return Math.max(Date.now() * 1000, Number(row!.latest) + 1);
}

export interface ReadDetail {
  /** A digest of the source, the table or query, and the changes column. A window means nothing under another. */
  readonly origin: string;
  /** A digest of whatever else decides what a row becomes, and where it goes. When it changes, every row is read again. */
  readonly shape: string;
  readonly changes: { readonly kind: 'rowversion' | 'modified'; readonly column: string } | null;
  readonly window: Window;
  /** A digest of the rows that the next read will look back at, taken before this one read them. */
  readonly lookBack?: string | null;
  /** `--full` asked for it. */
  readonly requested?: boolean;
  /** For each table that may lose rows to a full read, how many it had before. */
  readonly before?: Readonly<Record<string, number>>;
  /** It reads nothing, and stands for the refusal of a source that went back in time. */
  readonly restored?: true;
}

export interface RangeDetail extends Pick<ReadDetail, 'origin'>, RangeRequest {}

export const isReload = (part: Part): boolean => part.kind === 'file' && part.reloads_part !== null;
