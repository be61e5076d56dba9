// The signs that a row is no data, and what each weighs.
import type { Observed } from './evidence.ts';
import { MARKED, outline, SENTENCE, standsOut, totalLabel } from './labels.ts';
import { isDate, type TableShape } from './table-shape.ts';

const weigh = (signs: readonly (readonly [isShown: boolean, weight: number])[]): number =>
  signs.reduce((sum, [isShown, weight]) => sum + Number(isShown) * weight, 0);

/** A weight counts as so many digits of a sum: the more a row looks like a total, the less well it has to add up. */
export function likeTotal(seen: Observed, { steps, sample, isGrouped }: TableShape): number {
  const { row, previous, isSetOff, ends, isLast, label, filled, lacks, details, dated, isRecord, figures } = seen;
  const lacksDate = lacks.some((at) => sample.some(({ cells }) => isDate(cells[at])));
  // An empty cell says nothing about a row that has an ID, a date or other cells of its own.
  const isBare = !isRecord && (seen.isNamed || details.length === 0);
  const gaps = isBare ? lacks.filter((at) => !steps.has(at)).length : 0;
  const closes = ends || isLast;
  const isUnlike = standsOut(seen.name, seen.otherNames);
  const isLargest = figures.some(({ column, amount }) => Math.abs(amount) > Math.max(column.most, -column.least));
  const extremes = figures.filter(({ column, amount }) => amount && [column.least, column.most].includes(amount));
  // A total may have a date, or words after its label, but it has no ID in front.
  const isTitled = label !== null && (dated || totalLabel(row.cells[filled[0]!]) !== null);
  return weigh([
    [isRecord, -2],
    [label !== null, isTitled ? 5 : 4],
    [isTitled && label === 'whole' && closes && isLargest, 5],
    [isUnlike, 3],
    [isUnlike && closes, lacksDate ? 7 : 1],
    [gaps > 0 && (lacksDate || details.length === 0), 3],
    [gaps > 0, 1],
    [gaps > 1 && details.length === 0, 1],
    [gaps > 0 && (isSetOff || !previous), extremes.length * 2 > figures.length ? 7 : 2],
    [gaps > 0 && closes, 3],
    [isBare && isSetOff && ends && !isGrouped, 4],
  ]);
}

/** For a row without figures, which may be a note or a heading, or a real row that has little but its first cell. */
export function likeNote(seen: Observed, { steps, loaded, usual }: TableShape): number {
  const { row, next, apart, name, otherNames, filled, lacks, misplaced } = seen;
  const lacksAmounts = usual.some((at) => steps.has(at) && loaded.has(at));
  const isFamiliar = !row.spanned && otherNames.some((other) => outline(other) === outline(name));
  const mayBeName = !apart && !misplaced && (!lacksAmounts || otherNames.some((other) => /\S\s+\S/.test(other)));
  return weigh([
    [isFamiliar && (!lacksAmounts || /\d/.test(name)), -4],
    [filled.length > 1, -3],
    [lacks.length === 0 && !misplaced, -2],
    [MARKED.test(name), 7],
    [SENTENCE.test(name), mayBeName ? 1 + Number(/\s\p{Ll}{4}/u.test(name)) : 3],
    [apart || !!row.spanned, 2],
    [!!next && standsOut(name, otherNames), 2],
    [misplaced || (lacksAmounts && lacks.length > 1), 1],
  ]);
}
