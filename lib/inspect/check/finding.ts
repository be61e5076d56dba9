import type { Queryable, ResultRow } from '../../databases/database.ts';
import { bigCount } from '../../databases/sql.ts';
import { REPAIR } from './remedies.ts';

export const EXAMPLES = 5;

export type FindingKind =
  | 'missing-table'
  | 'overlapping-versions'
  | 'two-current-versions'
  | 'wrong-current-flag'
  | 'missing-version'
  | 'missing-member'
  | 'unknown-member'
  | 'orphaned-keys'
  | 'wrong-version'
  | 'row-count'
  | 'doubled-rows'
  | 'ledger-counts'
  | 'stuck-batch'
  | 'out-of-line'
  | 'unmoved-facts'
  | 'out-of-step'
  | 'ends-before-start'
  | 'no-current-version'
  | 'other-open-end'
  | 'type1-history';

/** Something that loading can't have left, so that a hand, another program or a bug has changed the warehouse. */
export interface Finding {
  readonly kind: FindingKind;
  /** With its schema. */
  readonly table: string;
  /** How many members, rows or inputs have the fault. */
  readonly count: number;
  readonly message: string;
  /** The first few of them. */
  readonly examples: readonly string[];
  /** The commands that mend it, in order. None if only a backup can. */
  readonly remedy: readonly string[];
}

export interface Search {
  readonly kind: FindingKind;
  readonly table: string;
  /** A query for the faults. */
  readonly faults: string;
  readonly orderBy: string;
  readonly message: (count: number) => string;
  readonly example: (row: ResultRow) => string;
  /** By default, `check --repair` is enough. */
  readonly remedy?: (faults: string) => Promise<string[]> | string[];
}

export async function runSearches(db: Queryable, searches: readonly Search[]): Promise<Finding[]> {
  const { dialect } = db;
  const findings: Finding[] = [];
  for (const { kind, table, faults, orderBy, message, example, remedy = (): string[] => [REPAIR] } of searches) {
    const rows = await db.query(
      dialect.limit(
        `select q.*, ${bigCount(dialect)} over () as _faults from (${faults}) q order by ${orderBy}`,
        EXAMPLES,
      ),
    );
    const count = Number(rows[0]?._faults ?? 0);
    if (count > 0)
      findings.push({
        kind,
        table,
        count,
        message: message(count),
        examples: rows.map(example),
        remedy: await remedy(faults),
      });
  }
  return findings;
}
