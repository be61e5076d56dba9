// What a row shows, in its cells, its formulas and its sums. signs.ts weighs that, and verdict.ts says what follows.
import { isBlank, type RawRow, textOf } from '../book.ts';
import { amountOf } from './amounts.ts';
import { type Claim, FIT } from './claim.ts';
import { formulaOver } from './formula-reach.ts';
import { isFiller, type Label, standsOut, totalLabel } from './labels.ts';
import type { RunningSums } from './running-sums.ts';
import { likeNote, likeTotal } from './signs.ts';
import { isDate, isValue, type TableShape } from './table-shape.ts';

/** A row is `apart` after an empty row, a total or a heading, and `ends` before an empty row or the table's end. */
export type Place = Record<'previous' | 'next', RawRow | undefined> & { row: RawRow; apart: boolean; ends: boolean };

export interface Observed extends Readonly<Place>, Claim {
  readonly fit: number;
  readonly label: Label | null;
  /** It has a label, and nothing of its own in front of that but a date. */
  readonly isTitled: boolean;
  /** The words that it goes by, and what the first rows have in their place. */
  readonly name: string;
  readonly otherNames: readonly string[];
  /** Its name is written unlike the others, or is less indented than one beside it. */
  readonly isUnlike: boolean;
  readonly filled: readonly number[];
  /** The columns that most rows fill, and this one does not. */
  readonly lacks: readonly number[];
  /** The cells that are neither label nor figure. */
  readonly details: readonly number[];
  readonly dated: boolean;
  /** It has words where only a number or a date can stand. */
  readonly misplaced: boolean;
  /** It lacks nothing, and has nothing misplaced. */
  readonly isComplete: boolean;
  /** Its one cell of its own is a word, and no date or code. */
  readonly isNamed: boolean;
  /** Beside its label or name, it has cells of its own, such as an ID. */
  readonly isRecord: boolean;
  /** It stands apart from several rows, unlike those of a table that is spaced throughout. */
  readonly isSetOff: boolean;
  /** At most notes or a heading follow. */
  readonly isLast: boolean;
  /** The number of the latest row that was or may have been a total, or 0. */
  readonly lastTotal: number;
}

export interface Evidence extends Observed {
  readonly formula: 'computed' | 'unclear' | null;
  /** The weight of the signs that it is a total or, without figures, a note. */
  readonly oddness: number;
}

export function gather(place: Place, shape: TableShape, sums: RunningSums): Evidence {
  const { row, previous, next } = place;
  const { cells } = row;
  const filled = [...cells.keys()].filter((at) => at <= shape.area.right && !isBlank(cells[at]));
  const lacks = shape.usual.filter((at) => isBlank(cells[at]) || isFiller(cells[at]));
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
  const isComplete = lacks.length === 0 && !misplaced;

  const figures = sums.figures();
  const nameAt = labelAt ?? (figures.length > 0 ? (own[0] ?? details[0]) : filled[0]) ?? -1;
  const written = textOf(cells[nameAt]).slice(0, 200);
  const name = written.trim();
  // Another footer is no witness to how names are written.
  const needed = figures.length > 0 ? lacks : [];
  const others = shape.sample.filter((it) => it.row !== row.row && needed.every((at) => !isBlank(it.cells[at])));
  const otherNames = others.map((it) => textOf(it.cells[nameAt]));
  const isParent = /^\S/.test(written) && [previous, next].some((it) => /^\s+\S/.test(textOf(it?.cells[nameAt])));
  const isUnlike = isParent || standsOut(written, otherNames);
  const isNamed = /\p{L}{3}|[^\p{ASCII}]/u.test(name) && !dated && (own.length === 1 || details.length === 1);
  const isTitled = label !== null && own.every((at) => at > nameAt || isDate(cells[at]));
  const isRecord = label
    ? !misplaced && (own.length > lacks.length || (own[0]! < nameAt && isValue(cells[own[0]!])))
    : own.length > 1 || (dated && own.length > 0) || (lacks.length === 0 && !isNamed);

  const claim = { row, figures, isDeclared: label !== null || details.length === 0 };
  const fit = figures.length > 0 && (label || !isRecord || !shape.isJournal) ? sums.fit(claim, label, name) : FIT.none;
  const isLast = !next || shape.isThin(next);
  const { lastTotal } = sums;
  const isSetOff = place.apart && sums.rows - (sums.starts.at(-2)?.rows ?? Infinity) > 1;
  const form = { filled, lacks, details, dated, misplaced, isComplete, isRecord, isSetOff, isLast };
  // Spreading several objects into one takes longer than all of the above.
  const seen = Object.assign(form, place, claim, {
    fit,
    label,
    name,
    otherNames,
    isNamed,
    isUnlike,
    isTitled,
    lastTotal,
  });
  const oddness = figures.length > 0 ? likeTotal(seen, shape) : likeNote(seen, shape);
  return Object.assign(seen, { formula: row.formulas ? formulaOver(seen, shape) : null, oddness });
}
