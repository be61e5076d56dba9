// What a row shows, in its formulas, its sums, its words and its shape. verdict.ts says what follows from that.
import { isBlank, type RawRow, textOf } from '../book.ts';
import { amountOf } from './amounts.ts';
import { type Claim, FIT } from './claim.ts';
import { formulaOver } from './formula-reach.ts';
import { isFiller, type Label, MARKED, outline, RULE, SENTENCE, standsOut, totalLabel } from './labels.ts';
import type { RunningSums } from './running-sums.ts';
import { isDate, isValue, type TableShape } from './table-shape.ts';

/** A row is `apart` after an empty row, a total or a heading, and `ends` before an empty row or the table's end. */
export type Place = Record<'previous' | 'next', RawRow | undefined> & { row: RawRow; apart: boolean; ends: boolean };

export interface Evidence extends Readonly<Place>, Claim {
  readonly formula: 'computed' | 'unclear' | null;
  readonly fit: number;
  readonly label: Label | null;
  /** The words that it goes by. */
  readonly name: string;
  /** A drawn line and cells that aren't loaded are `stray`. Only a row without amounts is `prose`, or may be. */
  readonly words: 'stray' | 'prose' | 'unclear' | null;
  readonly filled: readonly number[];
  /** How many of the columns that most rows fill are empty. */
  readonly lacks: number;
  /** How many cells are neither label nor figure. */
  readonly details: number;
  readonly dated: boolean;
  /** It has words where only a number or a date can stand. */
  readonly misplaced: boolean;
  /** Beside its label or name, it has cells of its own, such as an ID. */
  readonly isRecord: boolean;
  /** It has nothing but a name, where other rows have more. */
  readonly isLone: boolean;
  /** It has figures, but lacks the name or the date that other rows have. */
  readonly isBare: boolean;
  /** It is bare or written unlike the others, or has only a name and figures, and is incomplete or stands alone. */
  readonly isOdd: boolean;
  /** It lacks the date that other rows have, and its name is written unlike theirs. */
  readonly isUndated: boolean;
  /** At most notes or a heading follow. */
  readonly isLast: boolean;
  /** The number of the latest row that was or may have been a total, or 0. */
  readonly lastTotal: number;
}

export function gather(place: Place, shape: TableShape, sums: RunningSums): Evidence {
  const { row, previous, next, apart, ends } = place;
  const { cells } = row;
  const filled = [...cells.keys()].filter((at) => at <= shape.area.right && !isBlank(cells[at]));
  const lacks = shape.usual.filter((at) => isBlank(cells[at]) || isFiller(cells[at])).length;
  const labels = filled.filter((at) => totalLabel(cells[at]));
  const labelAt = labels.find((at) => totalLabel(cells[at]) === 'whole') ?? labels[0];
  const label = totalLabel(cells[labelAt ?? -1]);
  const isCount = (at: number): boolean => at > (labelAt ?? at) && sums.rows > 1 && amountOf(cells[at]) === sums.rows;
  const isAmount = (at: number): boolean => shape.steps.has(at) && (isValue(cells[at]) || !!row.formulas?.[at]);
  const details = filled.filter((at) => !labels.includes(at) && !isAmount(at) && !isFiller(cells[at]) && !isCount(at));
  // A subtotal repeats the details of its group.
  const own = details.filter((at) => [previous, next].every((other) => textOf(other?.cells[at]) !== textOf(cells[at])));
  const dated = details.some((at) => isDate(cells[at]));
  const misplaced = (label ? [labelAt!] : filled).some((at) => shape.wordless.has(at) && !isValue(cells[at]));
  const isLast = !next || shape.isThin(next);

  const figures = sums.figures();
  const nameAt = labelAt ?? (figures.length > 0 ? (own[0] ?? details[0]) : filled[0]) ?? -1;
  const name = textOf(cells[nameAt]).trim().slice(0, 200);
  const others = (): string[] => shape.sample.filter((it) => it.row !== row.row).map((it) => textOf(it.cells[nameAt]));
  const isNamed = /\p{L}{3}|[^\p{ASCII}]/u.test(name) && !dated && (own.length === 1 || details.length === 1);
  const isRecord = label
    ? !misplaced && (own.length > lacks || (own[0]! < nameAt && isValue(cells[own[0]!])))
    : own.length > 1 || (dated && own.length > 0) || (lacks === 0 && !isNamed);
  const isAlone = apart && ends && sums.rows - (sums.starts.at(-2)?.rows ?? Infinity) > 1;
  const lacksDate = shape.usual.some((at) => isBlank(cells[at]) && shape.sample.some((it) => isDate(it.cells[at])));
  const isUnlike = (isNamed || (lacksDate && !dated && name !== '')) && standsOut(textOf(cells[nameAt]), others());
  const isUndated = isUnlike && lacksDate;
  const isBare = figures.some(({ amount }) => amount) && lacks > 0 && (details.length === 0 || (isNamed && lacksDate));
  const isOdd = isBare || isUnlike || (figures.length > 0 && isNamed && (lacks > 0 || isAlone));

  const isWords = figures.length === 0 && !isValue(cells[nameAt]) && /\p{L}/u.test(name);
  const isNew = isWords && !others().some((other) => outline(other) === outline(name));
  const lacksAmounts = shape.usual.some((at) => shape.steps.has(at) && shape.loaded.has(at));
  const isName = !isNew && !row.spanned && (!lacksAmounts || /\d/.test(name));
  const isLone = isWords && filled.length === 1 && lacks > 0 && !isName;
  const isSetOff = apart || (isLone && (misplaced || (lacksAmounts && lacks > 1)));
  const mayBeNote = isNew && (lacks > 0 || misplaced || (filled.length === 1 && isLast));
  const isOneMoreName = mayBeNote && !apart && !misplaced && others().some((other) => /\S\s+\S/.test(other));
  const isProse = mayBeNote && (MARKED.test(name) || (isSetOff && !isOneMoreName && SENTENCE.test(name)));
  const isUnclear = isNew && isLone && SENTENCE.test(name) && (isSetOff || /\s\p{Ll}{4}/u.test(name));
  const isRule = filled.length + lacks > 1 && filled.every((at) => RULE.test(textOf(cells[at])));
  const isStray = isRule || (filled.length * 2 <= shape.usual.length && !filled.some((at) => shape.loaded.has(at)));
  const words: Evidence['words'] = isStray ? 'stray' : isProse ? 'prose' : isUnclear ? 'unclear' : null;

  const claim = { row, figures, isDeclared: label !== null || details.length === 0 };
  const fit = figures.length > 0 && (label || !isRecord || !dated) ? sums.fit(claim, label, name) : FIT.none;
  const form = { filled, lacks, details: details.length, dated, misplaced, isRecord, isLone, isBare, isOdd, isLast };
  // Spreading several objects into one takes longer than all of the above.
  const seen = Object.assign(form, place, claim, { fit, label, name, words, isUndated, lastTotal: sums.lastTotal });
  return Object.assign(seen, { formula: row.formulas ? formulaOver(seen, shape) : null });
}
