import type { Problem } from '../flow/outcome.ts';
import type { Value } from '../model/column-type.ts';
import type { SourceRecord } from '../sources/records.ts';

/** Rejects past these bounds are counted by column and reason, but not kept. */
export const KEPT_REJECTS = 1000;
const KEPT_CHARACTERS = 8_000_000;
const KEPT_REASONS = 50;
const LONGEST_TEXT = 1000;

/** The matches of the members that a row is or mentions, by dimension. One whose key could not be read is left out. */
export type RowMembers = Readonly<Record<string, readonly string[]>>;

export interface Place {
  readonly sheetNumber: number;
  readonly sheet: string | null;
  readonly row: number;
  readonly members: RowMembers;
}

interface KeptRow extends Place {
  problems: readonly Problem[];
  cells: string | null;
}

/** Text that any database can store. */
export function storable(text: string): string {
  const short = text.length > LONGEST_TEXT ? `${text.slice(0, LONGEST_TEXT)}…` : text;
  return Buffer.from(short.replaceAll('\0', '␀')).toString();
}

/** One part's rejected rows. */
export class RejectLog {
  readonly kept: KeptRow[] = [];
  mostReasons = KEPT_REASONS;
  readonly #counts = new Map<string, { column: string | null; reason: string; rows: number }>();
  #characters = 0;

  add(place: Place, problems: readonly Problem[], cells: SourceRecord['cells'] | null): void {
    for (const { column, reason } of problems) this.count(column, reason, 1);
    this.keep(place, problems, cells);
  }

  keep(place: Place, problems: readonly Problem[], cells: SourceRecord['cells'] | null): void {
    if (this.kept.length >= KEPT_REJECTS) return;
    const row = { ...place, problems, cells: null };
    this.kept.push(row);
    if (cells) this.attachCells(row, cells);
  }

  attachCells(row: KeptRow, cells: SourceRecord['cells']): void {
    if (this.#characters >= KEPT_CHARACTERS) return;
    row.cells = JSON.stringify(cells);
    this.#characters += row.cells.length;
  }

  count(column: string | null, reason: string, rows: number): void {
    // A user function can throw a new message for every row.
    const listed = this.#counts.size < this.mostReasons || this.#counts.has(`${column}:${reason}`);
    const entry = listed ? { column, reason, rows: 0 } : { column: null, reason: 'other reasons', rows: 0 };
    const id = `${entry.column}:${entry.reason}`;
    if (!this.#counts.has(id)) this.#counts.set(id, entry);
    this.#counts.get(id)!.rows += rows;
  }

  /** In the order in which they first came. */
  get reasons(): { column: string | null; reason: string; rows: number }[] {
    return [...this.#counts.values()];
  }

  /** Rows of the ledger's `rejects`. */
  rejectRows(partId: number): Value[][] {
    return this.kept.flatMap(({ sheetNumber, sheet, row, members, problems, cells }) =>
      problems.map(({ column, cell, value, reason }, place) => [
        partId,
        sheetNumber,
        row,
        sheet && storable(sheet),
        column,
        cell,
        value && storable(value),
        storable(reason),
        place === 0 ? cells : null,
        JSON.stringify(members),
      ]),
    );
  }

  /** Rows of the ledger's `reject_counts`. */
  countRows(partId: number): Value[][] {
    return this.reasons.map(({ column, reason, rows }) => [partId, column, storable(reason), rows]);
  }
}
