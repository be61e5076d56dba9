// What a row's formulas take from the other rows of its table.
import { columnIndex } from '../address.ts';
import type { RawRow } from '../book.ts';
import type { Evidence, Observed } from './evidence.ts';
import type { TableShape } from './table-shape.ts';

/** `pattern` is equal for formulas that were filled down. `rows` has the first and last row of each reference. */
type Reach = { pattern: string; rows: number[] } & Record<'combines' | 'scales' | 'inOwnColumn', boolean>;

const ELSEWHERE = /"[^"]*"|\bROWS?\([^()]*\)|(?:'[^']*'|[\p{L}\p{N}_.[\]]+)![\w$:]+/gu;
const REFERENCE = /(?<![\w.])(\$?[A-Z]{1,3})(\$?\d+)(?::(\$?[A-Z]{1,3})(\$?\d+))?(?![\w(])/g;
const WHOLE_COLUMN = /(?<![\w$])(\$?[A-Z]{1,3}):\1(?![\w$(])/g;
const TABLE_TOTAL = /^SUBTOTAL\(\d+,[^[@]*\[[^[\]@]+\]\)$/;
/** A rate or an amount of its own, once other rows read `#` and all other references `x`. A percentage is no rate. */
const SCALING = /[\dx%][-+*/^]|[-+*/^](?!100\b)[\dx]|#\*#/;

/** Null for a typed cell, and for a formula that takes nothing from other rows or, as a balance does, builds on its own. */
export function reachOf(row: RawRow | undefined, at: number, { area, sheet }: TableShape): Reach | null {
  const formula = row?.formulas?.[at];
  if (!row || !formula?.text) return null;
  const text = formula.text.slice(0, 8192).replaceAll(`'${sheet.name}'!`, '').replaceAll(`${sheet.name}!`, '');
  if (TABLE_TOTAL.test(text)) return { pattern: text, rows: [], combines: true, scales: false, inOwnColumn: true };
  const moved = (given: string, read: (text: string) => number, by: number): number =>
    given[0] === '$' ? read(given.slice(1)) : read(given) + by;
  const [rows, ownColumn] = [[] as number[], new Set<number>()];
  let [offsets, usesOwnRow] = ['', false];
  const local = text.toUpperCase().replace(ELSEWHERE, 'x').replace(WHOLE_COLUMN, '$1$$1:$1$$9999999');
  const marked = local.replace(REFERENCE, (all, c1: string, r1: string, c2: string = c1, r2: string = r1) => {
    const [left = 0, right = 0] = [c1, c2].map((given) => moved(given, columnIndex, at - formula.column));
    const [top = 0, bottom = 0] = [r1, r2].map((given) => moved(given, Number, row.row - formula.row));
    if (bottom < area.top || right < area.left || left > area.right) return 'x';
    // Down its own column, a cell names itself in a circular sum, or to find its neighbours as in `OFFSET(B4,-1,0)`.
    const takesOwnRow = top <= row.row && row.row <= bottom && (left !== at || right !== at);
    usesOwnRow ||= takesOwnRow;
    if (takesOwnRow || (top === row.row && bottom === top)) return 'x';
    rows.push(top, bottom);
    for (const given of [r1, r2]) offsets += given[0] === '$' ? given : `,${Number(given) - formula.row}`;
    if (left <= at && at <= right) ownColumn.add(top).add(bottom);
    return all.includes(':') ? '#:#' : '#';
  });
  if (rows.length === 0 || (usesOwnRow && ownColumn.size < 2)) return null;
  const form = marked.replace(/\s|\*-1\b|,-\d+\b/g, '');
  const [combines, scales] = [new Set(rows).size > 1 || /#:#|SUM\(#/.test(form), SCALING.test(form)];
  // Each step of a forecast may have a rate of its own.
  const pattern = scales && !combines ? 'step' : form.replace(/[\d.]+/g, '9') + offsets;
  return { pattern, rows, combines, scales, inOwnColumn: ownColumn.size > 0 };
}

/** What a row's formulas make of it. A series doesn't count, and unloaded cells do only if no loaded amount is typed. */
export function formulaOver(seen: Observed, shape: TableShape): Evidence['formula'] {
  const { row, previous, next, lacks, dated, lastTotal } = seen;
  const amounts = seen.figures.filter(({ column }) => shape.loaded.has(column.at));
  const isDerived = amounts.length > 0 && amounts.every(({ column }) => row.formulas?.[column.at]);
  const isTyped = amounts.some(({ column: { at, last }, amount }) => !row.formulas?.[at] && amount && amount !== last);
  const odd = [...shape.steps.keys()].flatMap((at) => {
    const reach = reachOf(row, at, shape);
    if (!reach || !(shape.loaded.has(at) ? !isTyped || reach.inOwnColumn : isDerived && reach.combines)) return [];
    const { pattern, rows, scales, combines } = reach;
    // A series moves along with its rows, where a summary goes over the same rows again.
    const beside = [previous, next].map((other) => reachOf(other, at, shape));
    const isAlike = beside.some((it) => it?.pattern === pattern && (!combines || it.rows.join() !== rows.join()));
    const follows = rows.includes(previous?.row ?? 0) || rows.includes(next?.row ?? 0);
    const isSeries = pattern === 'step' ? isAlike || follows : isAlike && (follows || scales);
    const takesTotal = !combines && rows[0] === lastTotal;
    return isSeries && !takesTotal ? [] : { combines, isComputed: !scales && (combines || takesTotal) };
  });
  // With a date or a typed amount of its own, a complete row may be a record that someone worked out.
  if (lacks.length === 0 && (dated || isTyped)) return odd.some(({ combines }) => combines) ? 'unclear' : null;
  return odd.length === 0 ? null : odd.some(({ isComputed }) => isComputed) ? 'computed' : 'unclear';
}
