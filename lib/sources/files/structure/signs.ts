// The signs that a row is no data, and what each weighs.
import type { Observed } from './evidence.ts';
import { isFiller, MARKED, outline, SENTENCE } from './labels.ts';
import { isDate, type TableShape } from './table-shape.ts';

const weigh = (signs: readonly (readonly [isShown: boolean, weight: number])[]): number =>
  signs.reduce((sum, [isShown, weight]) => sum + Number(isShown) * weight, 0);

/** A weight counts as so many digits of a sum: the more a row looks like a total, the less well it has to add up. */
export function likeTotal(seen: Observed, { steps, sample, isGrouped }: TableShape): number {
  const { previous, next, apart, ends, label, lacks, details, figures } = seen;
  const { isRecord, isSetOff, isUnlike, isTitled } = seen;
  const isBare = !isRecord && (seen.isNamed || details.length === 0);
  // An empty cell says nothing about a row that has an ID, a date or other cells of its own.
  const hasGap = isBare && lacks.length > 0;
  const lacksDate = lacks.some((at) => sample.some(({ cells }) => isDate(cells[at])));
  const isAnonymous = hasGap && (lacksDate || details.length === 0);
  const lacksDetail = hasGap && lacks.some((at) => !steps.has(at));
  const closes = ends || seen.isLast;
  const isLargest = figures.some(({ column, amount }) => Math.abs(amount) > Math.max(column.most, -column.least));
  const extremes = figures.filter(({ column, amount }) => amount && [column.least, column.most].includes(amount));
  const leadsFooter = lacksDetail && isSetOff && lacks.every((at) => isFiller(next?.cells[at]));
  return weigh([
    [isRecord, -2],
    [label !== null, isTitled ? 5 : 4],
    [isTitled && label === 'whole' && closes && isLargest, 5],
    [isUnlike && !label && !hasGap, closes ? 4 : 3],
    [isUnlike && lacks.length > 0 && seen.name.endsWith(':'), 7],
    [hasGap, closes ? 4 : 1],
    [hasGap && isSetOff, 2],
    [hasGap && !previous, 3],
    [hasGap && closes && seen.lastTotal === previous?.row, 4],
    [isAnonymous, closes && (lacks.length > 1 || (apart && !lacksDate)) ? 4 : 3],
    [leadsFooter && extremes.length * 2 > figures.length, 5],
    // A line of a budget may stand alone, and lack a month.
    [isBare && isSetOff && ends && !isGrouped && hasGap === lacksDetail, 4],
  ]);
}

/** For a row without figures, which may be a note or a heading, or a real row that has little but its first cell. */
export function likeNote(seen: Observed, { steps, loaded, usual }: TableShape): number {
  const { row, next, apart, name, otherNames, filled, lacks, misplaced } = seen;
  const lacksAmounts = usual.some((at) => steps.has(at) && loaded.has(at));
  const isSentence = SENTENCE.test(name);
  const ownOutline = outline(name);
  const isFamiliar = !row.spanned && otherNames.some((other) => outline(other) === ownOutline);
  const amongPhrases = !misplaced && otherNames.some((other) => /\S\s+\S/.test(other));
  const mayBeName = !apart && (amongPhrases || !(lacksAmounts || misplaced));
  return weigh([
    [isFamiliar && (!lacksAmounts || /\d/.test(name)), -4],
    [isFamiliar && isSentence, -2],
    [filled.length > 1 && !misplaced, -3],
    [seen.isComplete, amongPhrases ? -2 : -1],
    [MARKED.test(name) && !isFamiliar, 7],
    [isSentence, mayBeName ? 1 + Number(/\s\p{Ll}{4}/u.test(name)) : 3],
    [apart || !!row.spanned, 2],
    [seen.isUnlike && !!next, 2],
    [misplaced || (lacksAmounts && lacks.length > 1), 1],
  ]);
}
