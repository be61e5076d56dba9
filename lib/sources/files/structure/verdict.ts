// What becomes of a row. The first line of the table that fits its evidence decides, and if none does, it is data.
import { FIT } from './claim.ts';
import type { Evidence } from './evidence.ts';
import { quoted } from './header-problems.ts';
import { isFiller, totalLabel } from './labels.ts';
import type { TableShape } from './table-shape.ts';

export type PassedOver = 'title' | 'empty' | 'total' | 'note' | 'heading' | 'skipped' | 'repeated header';

/** A row is data, or is passed over, or is rejected because nobody can tell. */
export type Verdict = 'data' | PassedOver | { readonly doubt: string };

export const doubt = (what: string, why: string): Verdict => ({ doubt: `may be ${what}: ${why}` });

export function judge(seen: Evidence, { isGrouped, hasFeed, steps, usual }: TableShape): Verdict {
  const { row, previous, next, apart, ends, isLast, formula, fit, label, words, isLone, isBare, isOdd } = seen;
  const { figures, filled, details, lacks, dated, misplaced, isRecord, isUndated, lastTotal } = seen;
  const inReport = isGrouped || lastTotal > 0;
  const isLabelled = label !== null && figures.length > 0;
  const isComplete = lacks === 0 && !misplaced;
  const mayBeName = isLabelled && isComplete && label !== 'whole' && !inReport;
  const canCheck = hasFeed && !figures.some(({ column }) => column.isUnsure);
  const isSetOff = (lacks > 0 && apart) || (inReport && details === 1);
  const isEmptier = apart || usual.some((at) => isFiller(row.cells[at]) && !isFiller(previous?.cells[at]));
  const isFooter = ends && (details === 0 ? apart || lacks > 1 : lacks > 0 && lastTotal === previous?.row);
  const plainFit = isRecord ? FIT.certain : isSetOff ? FIT.round : FIT.beyondChance;
  const neededFit = isBare || (isOdd && (ends || isLast)) ? FIT.repeats : plainFit;
  const isExtreme =
    !!figures[0]?.amount && figures.every(({ column, amount }) => [column.least, column.most].includes(amount));
  const lacksDetail = usual.some((at) => !steps.has(at) && isFiller(row.cells[at]));
  // A total may have a date, or words after its label, but it has no ID in front.
  const mayBeTotal = dated || totalLabel(row.cells[filled[0]!]) !== null;
  const labelledFit = inReport ? FIT.repeats : mayBeTotal ? FIT.round : FIT.likely;
  const isLargest = figures.some(({ column, amount }) => Math.abs(amount) > Math.max(column.most, -column.least));
  const saysTotal = doubt('a total', `it says ${quoted(seen.name)}`);
  const hasLittle = doubt('a note or a heading', `it has little but ${quoted(seen.name)}`);
  const table: [boolean, Verdict][] = [
    [formula === 'computed' || (formula === 'unclear' && label !== null), 'total'],
    [formula === 'unclear', doubt('a total', 'it is a formula over other rows')],
    // A label says only that the row must add up, and "Total Wine" may be a name like any other.
    [isRecord && label === 'whole' && mayBeTotal && (ends || isLast) && isLargest, saysTotal],
    [isLabelled && isRecord, fit >= labelledFit ? saysTotal : 'data'],
    [mayBeName && details > 0, fit > FIT.none ? saysTotal : 'data'],
    [mayBeName && fit < FIT.likely && (fit > FIT.none || !canCheck), saysTotal],
    [isLabelled && fit > FIT.none, 'total'],
    [isLabelled && isComplete && dated && !(ends && label === 'whole'), 'data'],
    [isLabelled, label === 'summary' ? saysTotal : 'total'],
    [label !== null && misplaced, 'total'],
    [label === 'whole' && details === 0 && (steps.size > 0 || filled.length > 1), saysTotal],
    // Without a label, the more a row looks like data, the better it has to add up.
    [details === 0 && ends && isEmptier && fit >= FIT.likely, 'total'],
    [fit >= neededFit, doubt('a total', 'it adds up other rows')],
    [isExtreme && apart && lacksDetail && !isRecord, doubt('a total', 'it is the largest or smallest amount again')],
    [isUndated && figures.length > 0, doubt('a total', 'it has no date, and its name is unlike the others')],
    [isFooter && !isRecord && figures.length > 0, doubt('a total', 'it stands last, and is not complete')],
    // Without amounts, the risk lies the other way: a real row that has only its first cell.
    [words === 'stray', 'note'],
    [words === 'prose' && ((isLast && (apart || lacks > 0)) || (misplaced && (isLast || !isLone))), 'note'],
    [isLone && isGrouped, next && (apart || row.spanned || misplaced || !previous) ? 'heading' : hasLittle],
    [words !== null || (isLone && (apart || !!row.spanned || (isOdd && !!next))), hasLittle],
  ];
  return table.find(([fits]) => fits)?.[1] ?? 'data';
}
