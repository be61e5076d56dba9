// The ledger: Starload's only state, kept beside the warehouse in the schema `<name>_etl`.
import type { Dialect } from '../databases/dialect.ts';
import { BIGINT, BOOLEAN, DATETIME, INT, text } from '../databases/sql.ts';
import type { Index, Table, TableColumn } from '../databases/table.ts';
import type { ColumnType } from '../model/column-type.ts';
import { MATCH_LENGTH } from '../model/match.ts';
import { workingSchema } from '../schema/star-tables.ts';

const NAME = text(128);

// Times are UTC, except `clock` and `delivered_at`, which are the model's wall clock.
const COLUMNS = {
  /** One row. */
  starload: {
    format_version: INT,
    layout: text(),
    /** A digest of the layout of the model that was last applied. */
    model_hash: NAME,
  },
  /** How far the batch that is being published has got. */
  steps: { name: NAME, target: NAME, done_to: INT, most_parts: INT, most_rows: INT, is_done: BOOLEAN },
  /** One row: the publisher that a workflow has chosen. */
  lease: { holder: NAME, expires_at: DATETIME },
  /** One row: until then, a sweep that has been sent for is still to come. */
  next_sweep: { coming_until: DATETIME },
  counters: { name: NAME, last_used: INT },
  /** The indexes that have been built on the warehouse's tables. */
  indexes: { table_name: NAME, name: NAME },
  loads: {
    load_id: INT,
    state: NAME,
    started_by: text(),
    clock: DATETIME,
    started_at: DATETIME,
    /** Until then more parts may join a load that queued workers carry out. NULL when one process runs it all. */
    open_until: DATETIME,
    /** Uploads may join it even after that, until the queue has been seen empty. */
    takes_uploads: BOOLEAN,
    /** Why such a load will end as failed. */
    failure: text(),
    /** Why its `after` failed, for whoever waits for it. */
    after_failure: text(),
    /** Why a step of publishing its parts was left out, for which it ends as failed too. */
    step_failure: text(),
    finished_at: DATETIME,
    /** What was asked for, if it was not to load: `undo`, for one. */
    command: text(),
    /** The call that asked for that, which may come twice. */
    message_id: NAME,
    /** When a queued publisher ran the model's `before` for it. */
    before_ran_at: DATETIME,
    /** What its event has to tell, though it does not fail for it. */
    notice: text(),
  },
  parts: {
    part_id: INT,
    load_id: INT,
    feed: NAME,
    kind: NAME,
    state: NAME,
    location: text(),
    path: text(),
    path_key: text(MATCH_LENGTH),
    version: text(),
    signature: text(),
    bytes: BIGINT,
    read_id: INT,
    detail: text(),
    is_full: BOOLEAN,
    stamp: BIGINT,
    /** The part's place among published parts, by stamp and then path. Rows are compared by this. */
    precedence: INT,
    delivered_at: DATETIME,
    is_forced: BOOLEAN,
    reloads_part: INT,
    revision: NAME,
    reason: text(),
    stage_table: NAME,
    has_repeats: BOOLEAN,
    key_spans: text(),
    fingerprint: text(),
    sheets: text(),
    passed_over: text(),
    figures: text(),
    is_bound: BOOLEAN,
    is_restated: BOOLEAN,
    rows_read: INT,
    rows_loaded: INT,
    rows_filtered: INT,
    rows_rejected: INT,
    rows_overwrote: INT,
    rows_removed: INT,
    queued_at: DATETIME,
    settled_at: DATETIME,
    /** Tries at staging it alone that have begun and not ended, as when it kills its worker. */
    unfinished_tries: INT,
    /** The `queued_at` of the try whose hold has been announced. */
    announced_try: DATETIME,
    recall: text(),
    recalled_by: INT,
    is_refused: BOOLEAN,
    first_load_id: INT,
    modified_ms: BIGINT,
    moved_to: text(),
    is_dated: BOOLEAN,
    doubt: text(),
    /** Finds the part by its path, in any case. NULL in parts of format 1. */
    place_key: text(MATCH_LENGTH),
    /** The `path_key` of the file that it is held because of. It is tried again when that is withdrawn or given up. */
    held_for: text(MATCH_LENGTH),
  },
  /** The sections of the large files that are being staged. See `sections.ts`. */
  sections: { stage_table: NAME, section_no: INT, part_id: INT, given: text(), findings: text(), tries: INT },
  /** Finds the files that share rows. See `shared-rows.ts`. */
  row_marks: { mark: BIGINT, part_id: INT },
  /** When a feed first looked in a store that keeps versions. What was overwritten or deleted before then is not loaded. */
  watches: { feed: NAME, location: text(), pattern: text(), since: DATETIME },
  rejects: {
    part_id: INT,
    sheet_no: INT,
    row_no: INT,
    sheet: text(),
    column_name: NAME,
    cell: NAME,
    value: text(),
    reason: text(),
    /** The row's cells as delivered, in JSON. Only the first of a row's rejects has them. */
    cells: text(),
    /** The members that the row is or mentions, in JSON, by dimension. A dimension is left out if its key could not be read. */
    members: text(),
  },
  /** Counts every reject, where `rejects` keeps a bounded number. */
  reject_counts: { part_id: INT, column_name: NAME, reason: text(), row_count: INT },
  /** The keys that a part looked up, and found or missed. See `lookup-uses.ts`. */
  lookup_uses: { part_id: INT, dimension: NAME, is_found: BOOLEAN, hashes: text(), staleness: NAME },
  member_changes: {
    load_id: INT,
    dimension: NAME,
    added: INT,
    changed: INT,
    inferred: INT,
    removed: INT,
    facts_moved: INT,
    published_at: DATETIME,
  },
  fact_changes: { load_id: INT, fact: NAME, added: INT, changed: INT, removed: INT, published_at: DATETIME },
  /** The days outside the calendar's range, each with a part that mentions it. */
  added_days: { day_key: INT, part_id: INT },
  /** The dimensions in which a member may have lost its last mention, until the batch's end. */
  doubts: { dimension: NAME },
  /** The members whose attributes no delivery may fill. */
  erased: {
    dimension: NAME,
    member: text(MATCH_LENGTH),
    erased_at: DATETIME,
    /** Lists in JSON: the values of its key, and the parts that were known to hold its attributes. */
    key_values: text(),
    inputs: text(),
  },
  /** Versions that no longer cover all their facts, until those have moved. */
  shrunk_versions: { dimension: NAME, version_key: INT, member: text(MATCH_LENGTH), lost_from: DATETIME },
} satisfies Record<string, Record<string, ColumnType>>;

export type LedgerTableName = keyof typeof COLUMNS;
export const LEDGER_TABLES = Object.keys(COLUMNS) as LedgerTableName[];

export const LEDGER_INDEXES: Partial<Record<LedgerTableName, readonly Index[]>> = {
  counters: [{ name: 'counters_name', columns: ['name'], unique: true, clustered: true }],
  loads: [{ name: 'loads_id', columns: ['load_id'], unique: true, clustered: true }],
  parts: [
    { name: 'parts_id', columns: ['part_id'], unique: true, clustered: true },
    { name: 'parts_state', columns: ['state', 'feed'] },
    { name: 'parts_path', columns: ['path_key'] },
    { name: 'parts_stamp', columns: ['stamp'] },
    { name: 'parts_read', columns: ['read_id'] },
    { name: 'parts_place', columns: ['place_key'] },
    { name: 'parts_bytes', columns: ['bytes'] },
    { name: 'parts_rows', columns: ['rows_rejected', 'rows_read'] },
    { name: 'parts_recalled', columns: ['recalled_by'] },
    { name: 'parts_load', columns: ['load_id'] },
  ],
  sections: [{ name: 'sections_no', columns: ['stage_table', 'section_no'], unique: true, clustered: true }],
  row_marks: [{ name: 'row_marks_mark', columns: ['mark'], clustered: true }],
  lookup_uses: [
    { name: 'lookup_uses_part', columns: ['part_id'], clustered: true },
    { name: 'lookup_uses_stale', columns: ['staleness'] },
  ],
  rejects: [{ name: 'rejects_part', columns: ['part_id'], clustered: true }],
  reject_counts: [{ name: 'reject_counts_part', columns: ['part_id'], clustered: true }],
};

export function ledgerTable(warehouse: string, name: LedgerTableName): Table {
  const columns = Object.entries(COLUMNS[name]).map(([column, type]): TableColumn => ({
    name: column,
    type,
    binary: type.kind === 'text',
  }));
  return { schema: workingSchema(warehouse), name, columns };
}

/** The quoted name of each ledger table. */
export type Ledger = Readonly<Record<LedgerTableName, string>>;

export function ledgerOf(dialect: Dialect, warehouse: string): Ledger {
  const schema = workingSchema(warehouse);
  return Object.fromEntries(LEDGER_TABLES.map((name) => [name, dialect.table({ schema, name })])) as Ledger;
}

/** An instant as the ledger stores it. */
export const utc = (instantMs: number = Date.now()): string => new Date(instantMs).toISOString().slice(0, -1);

/** Statements as plain text, which `plan --sql` prints. The model allows no quote in a feed's name. */
export const renameFeedInLedger = (ledger: Ledger, from: string, to: string): string[] =>
  [ledger.parts, ledger.watches].map((table) => `update ${table} set feed = '${to}' where feed = '${from}'`);
