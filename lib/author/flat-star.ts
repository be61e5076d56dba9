// The dimensions in one flat sheet: each code with the columns that it determines, and each label that repeats.
import type { Spread } from '../inspect/profile/key-finder.ts';
import type { TriedDraft } from './draft.ts';
import { columnsWhere, isTime } from './keys.ts';
import { subjectOf } from './names.ts';

/** A column with more values than this stays in the fact. */
const MOST_MEMBERS = 100_000;
/** A dependence that is less likely than this to be an accident of the sample is believed. */
const CHANCE = 0.001;

export interface FlatDimension {
  readonly key: number;
  readonly attributes: readonly number[];
  /** The attributes that the code may determine only by chance, or that may be amounts. The fact keeps them too. */
  readonly unsure: readonly number[];
}

interface Dependence {
  readonly key: number;
  readonly attribute: number;
  /** As `Customer Name` is after `Customer ID`. */
  readonly isNamedAfter: boolean;
  readonly isSure: boolean;
}

/** `linked` are the columns that already refer to another feed's dimension. */
export function flatDimensions(draft: TriedDraft, linked: readonly number[]): FlatDimension[] {
  const { finder, columns, sheetRows } = draft;
  const spreads = new Map<number, Spread>();
  for (const i of finder.followed) {
    const column = columns[i]!;
    const mayGroup = isTime(column) || column.role === 'code' || column.role === 'label';
    const spread = mayGroup ? finder.spread([i], MOST_MEMBERS) : null;
    if (spread && spread.distinct < finder.rows) spreads.set(i, spread);
  }
  const distinct = (i: number): number => spreads.get(i)!.distinct;
  const varies = (i: number): boolean => !spreads.has(i) || distinct(i) > 1;
  const dates = columnsWhere(draft, (column, i) => isTime(column) && finder.followed.includes(i) && varies(i));
  const labels = [...spreads.keys()].filter((i) => !isTime(columns[i]!) && !linked.includes(i));

  /** `repeats` is how often the dependence could have failed. */
  const isNoAccident = (attribute: number, repeats: number): boolean =>
    spreads.get(attribute)!.agreement ** repeats < CHANCE;

  /** Null for the number of a document, such as an order: it has one date, and may come again for another. */
  function dependencesOf(key: number): Dependence[] | null {
    const determined = finder.determinedBy(key, [...dates, ...labels.filter((i) => i !== key && varies(i))]);
    if (dates.length > 0 && dates.every((date) => determined.includes(date))) return null;
    const attributes = determined.filter((i) => labels.includes(i));
    if (attributes.length === 0) return [];
    // The lines of one order agree on nearly everything, so only another day is another chance to differ.
    const date = dates.find((each) => !determined.includes(each));
    const days = date === undefined ? null : finder.spread([key, date], 2 * distinct(key) + 1000);
    const repeats = Math.min(sheetRows, days?.distinct ?? sheetRows) - distinct(key);
    const subject = subjectOf(columns[key]!.name);
    return attributes.map((attribute) => {
      const isNamedAfter = subject !== '' && `_${columns[attribute]!.name}_`.includes(`_${subject}_`);
      const isSure = !columns[attribute]!.mayBeAmount && (isNamedAfter || isNoAccident(attribute, repeats));
      return { key, attribute, isNamedAfter, isSure };
    });
  }

  const staying = new Set<number>();
  // The calendar already has the month's name, and another feed's dimension has its members' names.
  for (const i of [...dates, ...linked].filter((each) => spreads.has(each))) {
    const repeats = sheetRows - distinct(i);
    for (const label of finder.determinedBy(i, labels)) if (isNoAccident(label, repeats)) staying.add(label);
  }
  const dependences = labels
    .filter(
      (i) => columns[i]!.role === 'code' && !staying.has(i) && finder.isFull(i) && !columns[i]!.optional && varies(i),
    )
    .flatMap((key) => {
      const found = dependencesOf(key);
      if (!found) staying.add(key);
      return found ?? [];
    });

  // Names go first, so that a code with a name of its own is no attribute of another. The coarsest code is the likeliest.
  const isCode = ({ attribute }: Dependence): number => Number(columns[attribute]!.role === 'code');
  dependences.sort(
    (a, b) =>
      isCode(a) - isCode(b) || Number(b.isNamedAfter) - Number(a.isNamedAfter) || distinct(a.key) - distinct(b.key),
  );
  const chosen: Dependence[] = [];
  const isAttribute = (i: number): boolean => chosen.some(({ attribute }) => attribute === i);
  const isKey = (i: number): boolean => chosen.some(({ key }) => key === i);
  for (const dependence of dependences) {
    const { key, attribute } = dependence;
    if (!isAttribute(attribute) && !isKey(attribute) && !isAttribute(key)) chosen.push(dependence);
  }

  const repeatsEnough = (i: number): boolean => 2 * distinct(i) <= finder.rows && !staying.has(i);
  return labels
    .filter((i) => isKey(i) || (!isAttribute(i) && repeatsEnough(i)))
    .map((key) => {
      const own = chosen.filter((each) => each.key === key).sort((a, b) => a.attribute - b.attribute);
      const attributes = own.map(({ attribute }) => attribute);
      return { key, attributes, unsure: attributes.filter((_, i) => !own[i]!.isSure) };
    });
}
