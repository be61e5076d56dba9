// What becomes of a row. The first line of a table that fits its evidence decides, and if none does, it is data.
import { textOf } from '../book.ts';
import { FIT } from './claim.ts';
import type { Evidence } from './evidence.ts';
import { quoted } from './header-problems.ts';
import { isFiller, RULE } from './labels.ts';
import { isValue, type TableShape } from './table-shape.ts';

export type PassedOver = 'title' | 'empty' | 'total' | 'note' | 'heading' | 'skipped' | 'repeated header';

/** A row is data, or is passed over, or is rejected because nobody can tell. */
export type Verdict = 'data' | PassedOver | { readonly doubt: string };

export const doubt = (what: string, why: string): Verdict => ({ doubt: `may be ${what}: ${why}` });

/** The oddness from which a row may be a note, is one, and may be a total although it adds up nothing. */
const ODD = { mayBeNote: 2, note: 4, mayBeTotal: 8 };
/** What it weighs to have only a name, in a table with headings or totals. */
const IN_REPORT = 3;

const first = (table: readonly (readonly [boolean, Verdict])[]): Verdict => table.find(([fits]) => fits)?.[1] ?? 'data';
const saysTotal = ({ name }: Evidence): Verdict => doubt('a total', `it says ${quoted(name)}`);

export function judge(seen: Evidence, shape: TableShape): Verdict {
  const { formula, label, figures } = seen;
  if (formula) return formula === 'computed' || label ? 'total' : doubt('a total', 'it is a formula over other rows');
  return figures.length > 0 ? withFigures(seen, shape) : withoutFigures(seen, shape);
}

function withFigures(seen: Evidence, { isGrouped, hasFeed }: TableShape): Verdict {
  const { previous, apart, ends, fit, oddness, label, lacks, details, dated, isComplete, isRecord, figures } = seen;
  const inReport = isGrouped || seen.lastTotal > 0;
  // A label says only that the row must add up, and "Total Wine" may be a name like any other.
  const mayBeName = isComplete && label !== 'whole' && !inReport;
  const isClaim = label !== null && !isRecord && !(mayBeName && details.length > 0);
  const canCheck = hasFeed && !figures.some(({ column }) => column.isUnsure);
  const isEmptier = apart || lacks.some((at) => !isFiller(previous?.cells[at]));
  const weight = oddness + (inReport && details.length === 1 ? IN_REPORT : 0);
  const byLabel = saysTotal(seen);
  return first([
    [isClaim && mayBeName && fit < FIT.likely && (fit > FIT.none || !canCheck), byLabel],
    [isClaim && fit > FIT.none, 'total'],
    [isClaim && isComplete && dated && !(ends && label === 'whole'), 'data'],
    [isClaim, label === 'summary' ? byLabel : 'total'],
    [details.length === 0 && ends && isEmptier && fit >= FIT.likely, 'total'],
    [fit > FIT.none && fit + weight >= FIT.beyondChance, doubt('a total', 'it adds up other rows')],
    [oddness >= ODD.mayBeTotal, label ? byLabel : doubt('a total', 'it stands out from the other rows')],
  ]);
}

function withoutFigures(seen: Evidence, { isGrouped, steps, usual, loaded }: TableShape): Verdict {
  const { row, previous, next, apart, isLast, oddness, label, name, filled, lacks, details, misplaced } = seen;
  const isRule = filled.length + lacks.length > 1 && filled.every((at) => RULE.test(textOf(row.cells[at])));
  const isStray = filled.length * 2 <= usual.length && !filled.some((at) => loaded.has(at));
  const isWords = /\p{L}/u.test(name) && !isValue(row.cells[filled[0]!]);
  // In a table of one column, every row is complete.
  const isOrdinary = seen.isComplete && (filled.length > 1 || !isLast);
  const mayHead = isGrouped && filled.length === 1 && oddness >= 0;
  return first([
    [label !== null && misplaced, 'total'],
    [label === 'whole' && details.length === 0 && (steps.size > 0 || filled.length > 1), saysTotal(seen)],
    [isRule || isStray, 'note'],
    [!isWords || isOrdinary, 'data'],
    [oddness >= ODD.note && (isLast ? apart || lacks.length > 0 || misplaced : misplaced && filled.length > 1), 'note'],
    [mayHead && !!next && (apart || !!row.spanned || misplaced || !previous), 'heading'],
    [mayHead || oddness >= ODD.mayBeNote, doubt('a note or a heading', `it has little but ${quoted(name)}`)],
  ]);
}
