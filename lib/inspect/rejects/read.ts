// Reads the rejects that the ledger keeps.
import { raw } from '../../databases/sql.ts';
import type { Problem } from '../../flow/outcome.ts';
import { findParts, type Part } from '../../ledger/part.ts';
import type { StoredWarehouse } from '../../ledger/warehouse.ts';
import { groupBy } from '../../model/group-by.ts';
import { wholeSheetNumber } from '../../sources/grid-cell.ts';
import type { Cell } from '../../sources/records.ts';
import type { RejectCount, RejectedInput, RejectedRow } from './input.ts';

interface StoredReject {
  readonly sheet_no: number;
  readonly row_no: number;
  readonly sheet: string | null;
  readonly column_name: string | null;
  readonly cell: string | null;
  readonly value: string | null;
  readonly reason: string;
  readonly cells: string | null;
}

export interface TroubledParts {
  /** Held, or the last version of a loaded input. */
  readonly current: readonly Part[];
  /** Since overwritten by another version, or taken back. */
  readonly earlier: readonly Part[];
}

/** The parts that are held, or whose rejects are still stored. */
export async function findTroubledParts({ db, ledger }: StoredWarehouse): Promise<TroubledParts> {
  const troubled = `(p.state = 'held' or (p.state not in ('reloaded', 'refused') and p.part_id in (select part_id from ${ledger.reject_counts})))`;
  const overwritten = `p.state <> 'held' and (p.state in ('superseded', 'withdrawn') or exists (
    select 1 from ${ledger.parts} later
    where later.path_key = p.path_key and later.feed = p.feed and later.stamp > p.stamp
      and later.kind = 'file' and later.state in ('loaded', 'unchanged')))`;
  return {
    current: await findParts(db, ledger, raw(`${troubled} and not (${overwritten})`)),
    earlier: await findParts(db, ledger, raw(`${troubled} and ${overwritten}`)),
  };
}

export async function readRejects({ db, ledger }: StoredWarehouse, part: Part): Promise<RejectedInput> {
  const stored = await db.query<StoredReject>(`select * from ${ledger.rejects} where part_id = ${part.part_id}`);
  const counts = await db.query<{ column_name: string | null; reason: string; row_count: number }>(
    `select * from ${ledger.reject_counts} where part_id = ${part.part_id} order by row_count desc, reason, column_name`,
  );
  const headers = part.kind === 'read' ? [] : (part.sheets ?? []);
  return {
    feed: part.feed,
    path: part.path,
    state: part.state,
    reason: part.reason,
    rowsRead: part.rows_read,
    rowsRejected: part.rows_rejected,
    counts: counts.map((count): RejectCount => ({
      column: count.column_name,
      reason: count.reason,
      rows: count.row_count,
    })),
    sheets: groupsInOrder(stored, ({ sheet_no }) => wholeSheetNumber(sheet_no)).map((rejects) => ({
      name: rejects[0]!.sheet,
      header: headers.find(({ number }) => number === rejects[0]!.sheet_no)?.header ?? [],
      rows: groupsInOrder(rejects, ({ row_no }) => row_no).flatMap((row) =>
        groupsInOrder(row, ({ sheet_no }) => sheet_no).map(rowOf),
      ),
    })),
  };
}

/** In ascending order of the number. */
function groupsInOrder(rejects: readonly StoredReject[], numberOf: (reject: StoredReject) => number): StoredReject[][] {
  const sorted = rejects.toSorted((a, b) => numberOf(a) - numberOf(b));
  return [...groupBy(sorted, numberOf).values()];
}

function rowOf(rejects: readonly StoredReject[]): RejectedRow {
  const problems = rejects.map(({ column_name, cell, value, reason }): Problem => ({
    column: column_name,
    cell,
    value,
    reason,
  }));
  return {
    row: rejects[0]!.row_no,
    cells: JSON.parse(rejects.find(({ cells }) => cells !== null)?.cells ?? '[]') as Cell[],
    problems: problems.sort(
      (a, b) => (a.cell?.length ?? 0) - (b.cell?.length ?? 0) || (a.cell ?? '').localeCompare(b.cell ?? '', 'en'),
    ),
  };
}
