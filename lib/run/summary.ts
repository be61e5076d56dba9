// What the ledger says about some parts and the members that they changed, in the form that `load --json` prints.
import { among, bigSums, query, raw, Sql, sql } from '../databases/sql.ts';
import { findParts, idsOf, IN_FORCE, type Part, type PartState } from '../ledger/part.ts';
import type { StoredWarehouse } from '../ledger/warehouse.ts';

const EXAMPLES = 5;

export interface RejectExample {
  readonly sheet: string | null;
  readonly row: number;
  readonly cell: string | null;
  readonly column: string | null;
  readonly value: string | null;
  readonly reason: string;
}

export interface InputSummary {
  readonly part: number;
  readonly feed: string;
  readonly path: string;
  readonly state: PartState;
  /** Why it is held or superseded, was taken back, or could not be. */
  readonly reason: string | null;
  readonly read: number;
  readonly loaded: number;
  readonly filtered: number;
  readonly rejected: number;
  readonly overwrote: number;
  readonly removed: number;
  readonly passedOver: Readonly<Record<string, number>>;
  readonly rejectCounts: readonly { column: string | null; reason: string; rows: number }[];
  /** The first few rejects. */
  readonly rejects: readonly RejectExample[];
}

export interface DimensionSummary {
  readonly name: string;
  readonly added: number;
  readonly changed: number;
  readonly inferred: number;
  readonly removed: number;
  readonly factsMoved: number;
}

export interface FactSummary {
  readonly name: string;
  readonly added: number;
  readonly changed: number;
  readonly removed: number;
}

export async function summarizeInputs(
  { db, ledger }: StoredWarehouse,
  parts: readonly Part[],
): Promise<InputSummary[]> {
  const rejecting = idsOf(parts.filter(({ rows_rejected }) => rows_rejected > 0));
  const ask = async <Row>(statement: string): Promise<(Row & { part_id: number })[]> =>
    rejecting.length > 0 ? db.query(statement) : [];
  const counts = await ask<{ column_name: string | null; reason: string; row_count: number }>(
    `select * from ${ledger.reject_counts} where ${among('part_id', rejecting)} order by row_count desc, column_name, reason`,
  );
  const examples = await ask<Omit<RejectExample, 'row' | 'column'> & { row_no: number; column_name: string | null }>(
    `select * from (
       select part_id, sheet, row_no, cell, column_name, value, reason,
         row_number() over (partition by part_id order by sheet_no, row_no, cell) as nth
       from ${ledger.rejects} where ${among('part_id', rejecting)}) numbered
     where nth <= ${EXAMPLES} order by part_id, nth`,
  );
  return parts.map((part) => ({
    part: part.part_id,
    feed: part.feed,
    path: part.path,
    state: part.kind === 'file' && part.is_restated && part.state === 'loaded' ? 'unchanged' : part.state,
    reason: part.state === 'withdrawn' ? (part.recall ?? part.reason) : part.reason,
    read: part.rows_read,
    loaded: part.state === 'withdrawn' ? 0 : part.rows_loaded,
    filtered: part.rows_filtered,
    rejected: part.rows_rejected,
    overwrote: part.rows_overwrote,
    removed: part.rows_removed,
    passedOver: part.kind === 'read' ? {} : (part.passed_over ?? {}),
    rejectCounts: counts
      .filter(({ part_id }) => part_id === part.part_id)
      .map(({ column_name, reason, row_count }) => ({ column: column_name, reason, rows: row_count })),
    rejects: examples
      .filter(({ part_id }) => part_id === part.part_id)
      .map(({ sheet, row_no, cell, column_name, value, reason }) => ({
        sheet,
        row: row_no,
        cell,
        column: column_name,
        value,
        reason,
      })),
  }));
}

/** Sums the rows of `member_changes` that `where` picks. */
export async function summarizeDimensions(
  { db, ledger, layout }: StoredWarehouse,
  where: Sql,
): Promise<DimensionSummary[]> {
  const rows = await query(
    db,
    sql`select dimension, ${raw(bigSums('added', 'changed', 'inferred', 'removed', 'facts_moved'))}
     from ${raw(ledger.member_changes)} where ${where} group by dimension`,
  );
  return layout.dimensions
    .filter(({ lookup, retired }) => !lookup && !retired)
    .map(({ name }) => {
      const row = rows.find(({ dimension }) => dimension === name);
      const sum = (column: string): number => Number(row?.[column] ?? 0);
      return {
        name,
        added: sum('added'),
        changed: sum('changed'),
        inferred: sum('inferred'),
        removed: sum('removed'),
        factsMoved: sum('facts_moved'),
      };
    });
}

/** Sums the rows of `fact_changes` that `where` picks. */
export async function summarizeFacts({ db, ledger, layout }: StoredWarehouse, where: Sql): Promise<FactSummary[]> {
  const rows = await query(
    db,
    sql`select fact, ${raw(bigSums('added', 'changed', 'removed'))}
     from ${raw(ledger.fact_changes)} where ${where} group by fact`,
  );
  return layout.facts.flatMap(({ name, retired }) => {
    const row = rows.find(({ fact }) => fact === name);
    const sum = (column: string): number => Number(row?.[column] ?? 0);
    return retired && !row ? [] : { name, added: sum('added'), changed: sum('changed'), removed: sum('removed') };
  });
}

/** True for a part that was to be taken back, and that the database would not let go. */
export const isKept = ({ recalled_by, recall, state }: Part): boolean =>
  recalled_by !== null && recall === null && IN_FORCE.includes(state);

/** The inputs that a load could not take back, as its failures. */
export async function keptInputs(
  { db, ledger }: StoredWarehouse,
  loadId: number | null,
): Promise<{ input: string; reason: string }[]> {
  const recalled = await findParts(db, ledger, sql`recalled_by = ${loadId} and recall is null`);
  return recalled.filter(isKept).map(({ path, reason }) => ({ input: path, reason: reason! }));
}
