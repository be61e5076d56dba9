// What the row flow makes of each record.
import type { Value } from '../model/column-type.ts';
import type { Feed } from '../model/model.ts';
import type { Cell, SourceRecord } from '../sources/records.ts';
import type { KnownValues } from './user-row.ts';

/** The branch of a row that fails `where`. */
export const FILTERED = -1;
/** The branch of a rejected row. */
export const REJECTED = -2;

export interface Problem {
  /** The feed's column, or null when the row as a whole is at fault. */
  readonly column: string | null;
  /** As in `B4`. Null for a derived column, a whole row or a table. */
  readonly cell: string | null;
  /** The value as delivered. */
  readonly value: string | null;
  /** Never quotes the value, so that rejects can be grouped by it. */
  readonly reason: string;
}

export interface Outcome {
  /** One for each column of the feed. A rejected row has those that converted, and null for the rest. */
  readonly values: Value[];
  /** An index into the feed's `split`, its length for the default branch, FILTERED or REJECTED. */
  readonly branch: number;
  /** Null unless the row is rejected. */
  readonly problems: readonly Problem[] | null;
}

/** A record on its way to an outcome. */
export interface Draft {
  readonly record: SourceRecord;
  readonly values: KnownValues;
  problems: Problem[] | null;
  /** With it, a sound draft of a feed that has no functions is its own outcome. */
  readonly branch: 0;
  /** How many of the feed's derived columns are done. */
  derived: number;
  /** What the next of them has returned, while that waits to be translated. */
  code: Cell | Problem | undefined;
}

/**
 * Told of all that the flow remembers from row to row, such as a column's decimal mark. While each topic has one habit,
 * no outcome depends on an earlier row, so the sections of a file can be read apart.
 */
export type OnHabit = (topic: string, habit: string) => void;

export function exceedsAllowance(
  { maxRejects: allowed }: Feed,
  { read, rejected }: { read: number; rejected: number },
): boolean {
  return 'count' in allowed ? rejected > allowed.count : rejected * 100 > allowed.percent * read;
}
