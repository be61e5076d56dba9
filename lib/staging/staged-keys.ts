// Computes the staged columns by which rows find their members and each other, and notes each member that is mentioned.
import type { Value } from '../model/column-type.ts';
import { matcherOf } from '../model/match.ts';
import { TextIndex } from '../model/text-index.ts';
import { dayKey } from '../schema/calendar.ts';
import { type Layout, namesOf } from '../schema/layout.ts';
import { dimensionNumber, type StageShape } from '../schema/stage-tables.ts';
import { NOT_AVAILABLE_KEY } from '../schema/star-tables.ts';

/** Forgetting a member only means that it is mentioned again. */
const REMEMBERED_MEMBERS = 250_000;

/** Adds the rows of the mentions table, for the staged row that it is set to. */
export class Mentioner {
  row = 0;
  readonly sheet: number;
  readonly #mentions: Value[][];
  readonly #partId: number;

  constructor(mentions: Value[][], partId: number, sheet: number) {
    this.#mentions = mentions;
    this.#partId = partId;
    this.sheet = sheet;
  }

  /** The key is spelt by the `values` at the `places`. */
  add(dimension: number, match: string, values: readonly Value[], places: readonly number[]): void {
    const head: Value[] = [this.#partId, this.sheet, this.row, dimension, match];
    // Many wait in memory, and an array that was pushed to has room for four times its values.
    this.#mentions.push(head.concat(places.map((place) => String(values[place]))));
  }
}

/** `mentioner` is null for a row that no fact takes by this reference. */
export type KeyFunction = (values: readonly Value[], mentioner: Mentioner | null) => Value;

/** The functions remember what they have mentioned, so each part needs its own. */
export function compileKeys(layout: Layout, shape: StageShape): KeyFunction[] {
  const names = namesOf(shape.feed.columns);
  const memory = Math.ceil(REMEMBERED_MEMBERS / Math.max(1, shape.keys.filter(({ key }) => key).length));
  return shape.keys.map((staged) => {
    const places = staged.by.map((name) => names.indexOf(name));
    if (!staged.key) return calendarKey(layout, places[0]!);
    const match = matcherOf(staged.key, places);
    return staged.dimension === null
      ? match
      : memberKey(dimensionNumber(layout, staged.dimension), match, places, memory);
  });
}

function memberKey(
  dimension: number,
  match: (values: readonly Value[]) => string | null,
  places: readonly number[],
  memory: number,
): KeyFunction {
  let mentioned = new TextIndex();
  // A member's first mention is that on the lowest sheet, and the sheets of an unpivoted table take turns.
  const sheets: number[] = [];
  return (values, mentioner) => {
    if (!mentioner) return null;
    const found = match(values);
    if (found === null) return null;
    let number = mentioned.numberOf(found);
    if (number >= 0 && sheets[number]! <= mentioner.sheet) return found;
    if (number < 0) {
      if (mentioned.size >= memory) mentioned = new TextIndex();
      number = mentioned.size;
      mentioned.add(found);
    }
    sheets[number] = mentioner.sheet;
    mentioner.add(dimension, found, values, places);
    return found;
  };
}

/** Days within the calendar's range are known to exist, and need no mention. */
function calendarKey({ calendar }: Layout, place: number): KeyFunction {
  const [first, last] = [dayKey(calendar!.from), dayKey(calendar!.to)];
  const mentioned = new Set<number>();
  return (values, mentioner) => {
    const day = values[place] as string | null;
    if (day === null || !mentioner) return NOT_AVAILABLE_KEY;
    const key = dayKey(day);
    if ((key < first || key > last) && !mentioned.has(key)) {
      mentioned.add(key);
      mentioner.add(-1, String(key), values, []);
    }
    return key;
  };
}
