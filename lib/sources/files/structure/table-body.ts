import type { RecordBatch, SourceRecord } from '../../records.ts';
import { isBlank, isBlankRow, type RawRow } from '../book.ts';
import { type Evidence, gather } from './evidence.ts';
import { mayBeWords, totalLabel } from './labels.ts';
import { RunningSums } from './running-sums.ts';
import type { TableEnd } from './table-end.ts';
import { SETTLE, type TableShape } from './table-shape.ts';
import { judge, type PassedOver, type Verdict } from './verdict.ts';

export interface BodyRules {
  readonly end: TableEnd;
  /** What the feed says of a row, which is the last word. */
  readonly ruling: ((row: RawRow) => PassedOver | null) | null;
  /** Whether any row can be a total or a note. */
  readonly judges: boolean;
  /** The feed would load without a rejected row, so a row in doubt has to hold the file itself. */
  readonly allowsRejects: boolean;
  /** Why a row of data can't be trusted. */
  readonly faultOf: ((row: RawRow) => string | undefined) | null;
  /** Sees every row in order, and gives it with the values that it takes from above. */
  readonly fillDown: ((row: RawRow, verdict: Verdict) => RawRow) | null;
}

/** Sorts the rows under a header into records and rows to pass over. Each is judged once the next is known. */
export class TableBody {
  records: SourceRecord[] = [];
  readonly #shape: TableShape;
  readonly #rules: BodyRules;
  readonly #sums: RunningSums;
  readonly #details: readonly number[];
  #passedOver: Partial<Record<PassedOver, number>> = {};
  #previous: RawRow | undefined;
  #current: RawRow | undefined;
  #apart = false;

  constructor(shape: TableShape, rules: BodyRules) {
    [this.#shape, this.#rules, this.#sums] = [shape, rules, new RunningSums(shape)];
    this.#details = shape.usual.filter((at) => !shape.steps.has(at));
  }

  passOver(kind: PassedOver, count = 1): void {
    if (count > 0) this.#passedOver[kind] = (this.#passedOver[kind] ?? 0) + count;
  }

  add(row: RawRow): void {
    if (isBlankRow(row.cells)) return;
    this.passOver('empty', row.row - (this.#current?.row ?? this.#shape.area.top - 1) - 1);
    if (this.#current) this.#settle(this.#current, row);
    this.#current = row;
  }

  end(): void {
    if (this.#current) this.#settle(this.#current, undefined);
    this.#sums.end();
  }

  take(): Omit<RecordBatch, 'grid'> {
    const [records, passedOver] = [this.records, this.#passedOver];
    [this.records, this.#passedOver] = [[], {}];
    return Object.keys(passedOver).length > 0 ? { records, passedOver } : { records };
  }

  #settle(row: RawRow, next: RawRow | undefined): void {
    const { ruling, faultOf, fillDown, end, judges, allowsRejects } = this.#rules;
    const shape = this.#shape;
    const sums = this.#sums;
    const ends = next?.row !== row.row + 1;
    const isClose = sums.read(row) || ends;
    let verdict: Verdict = ruling?.(row) ?? 'data';
    let seen: Evidence | undefined;
    if (verdict === 'data' && row.fault === undefined && (isClose || !this.#isPlain(row))) {
      seen = gather({ row, previous: this.#previous, next, apart: this.#apart, ends }, shape, sums);
      // Beside a delimited table there are no notes, only values that have shifted.
      if (seen.filled.length === 0) verdict = faultOf?.(row) ? 'data' : 'note';
      else verdict = end.judge(seen) ?? (judges ? judge(seen, shape) : 'data');
    }
    end.see(row, verdict, this.#apart || (!!seen && shape.isThin(row)));
    if (typeof verdict === 'object' && allowsRejects) shape.hold(row, verdict.doubt);
    sums.count(row, verdict, ends, judges ? seen : undefined);
    this.#apart = ends || (verdict !== 'data' && verdict !== 'skipped');
    this.#previous = row;

    const filled = fillDown ? fillDown(row, verdict) : row;
    if (typeof verdict === 'string' && verdict !== 'data') return this.passOver(verdict);
    const fault = row.fault ?? (verdict === 'data' ? faultOf?.(row) : `The row ${verdict.doubt}. ${SETTLE}`);
    this.records.push(fault === undefined ? filled : { ...filled, fault });
  }

  /** The quick test that nearly every row passes: it has enough of its details, and no label or new formula. */
  #isPlain({ cells, formulas }: RawRow): boolean {
    const above = this.#previous?.formulas;
    if (formulas && this.#sums.columns.some(({ at }) => formulas[at]?.text && formulas[at].text !== above?.[at]?.text))
      return false;
    const { isYoung } = this.#sums;
    if (isYoung && cells.some(totalLabel)) return false;
    let filled = 0;
    for (const at of this.#details) {
      const cell = cells[at];
      if (isBlank(cell)) continue;
      const mayBeLabel = (filled === 0 || this.#details.length <= 2) && mayBeWords(cell);
      if (mayBeLabel && (totalLabel(cell) || this.#rules.end.mayRepeatHeader(cell))) return false;
      // No total or note fills four of the usual columns with anything but amounts.
      if (++filled === 4) return true;
    }
    if (isYoung) return false;
    // An empty cell is ordinary, in a row that has more than a name.
    if (filled < this.#details.length)
      return filled > 0 && filled + this.#sums.numbered().length > 1 && !cells.some(totalLabel);
    return filled > 1 || !this.#shape.usual.some((at) => isBlank(cells[at]));
  }
}
