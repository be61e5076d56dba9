import { isDeepStrictEqual } from 'node:util';
import { InputError, UsageError } from '../../errors.ts';
import type { Input } from '../profile/inputs.ts';
import { counted } from '../../render/wording.ts';
import { classify } from './classify.ts';
import { type ColumnChoices, pairColumns, type Pairing } from './columns.ts';
import { AS_TEXT, ruleFor } from './comparable.ts';
import { matchRows } from './match-rows.ts';
import { guessSide, type LineRecipe, LineWriter, type Side, surveySide } from './side.ts';

export interface DiffOptions extends ColumnChoices {
  readonly ignoreCase?: boolean;
  readonly keepSpaces?: boolean;
  readonly oldLocale?: string;
  readonly newLocale?: string;
  readonly timeZone?: string;
  /** Report the unchanged rows too. */
  readonly all?: boolean;
  /** Report only so many rows. The rest are just counted, which is much quicker. */
  readonly limit?: number;
  /** How many bytes of each side are sorted in memory. */
  readonly room?: number;
}

export type Status = 'unchanged' | 'new' | 'deleted' | 'updated';
export type Values = Readonly<Record<string, string | null>>;

export interface RowDiff {
  readonly status: Status;
  readonly key: Values;
  readonly repeatedKey: boolean;
  /** Where it is on each side. */
  readonly oldRow: number | null;
  readonly newRow: number | null;
  /** The first group in which a column changed. */
  readonly group: string | null;
  readonly changes: readonly { readonly column: string; readonly old: string | null; readonly new: string | null }[];
  /** The row as it now is, but for the columns that keep their old values. A deleted row is as it was. */
  readonly values: Values;
}

export interface DiffSummary extends Record<Status, number> {
  readonly same: boolean;
  readonly oldRows: number;
  readonly newRows: number;
  /** Updated rows, by their group and by each column that changed. */
  readonly groups: Readonly<Record<string, number>>;
  readonly columns: Readonly<Record<string, number>>;
  readonly onlyOld: readonly string[];
  readonly onlyNew: readonly string[];
  readonly repeatedKeys: number;
  readonly nullKeys: number;
  readonly warnings: readonly string[];
}

export type Report = (row: RowDiff) => void | Promise<void>;

/** How two sides are compared. */
interface Plan {
  readonly pairing: Pairing;
  readonly recipes: readonly LineRecipe[];
  readonly warnings: readonly string[];
}

function planFor(old: Side, now: Side, options: DiffOptions): Plan {
  const pairing = pairColumns([old.headings, now.headings], options);
  const { key, compared, ignored, onlyOld, onlyNew } = pairing;
  const pairs = [...key, ...compared, ...ignored];
  const comparedEnd = key.length + compared.length;
  const rules = pairs.map(({ title, positions, asText }, i) =>
    asText || i >= comparedEnd ? AS_TEXT : ruleFor(title, [old.natures[positions[0]]!, now.natures[positions[1]]!]),
  );
  const { ignoreCase = false, keepSpaces = false, timeZone = 'UTC' } = options;
  const recipes = [0, 1].map((s) => {
    const columns = pairs.map(({ positions }, i) => ({ position: positions[s]!, rule: rules[i]! }));
    return { columns, keyEnd: key.length, comparedEnd, ignoreCase, keepSpaces, timeZone };
  });
  const warnings = [
    ...(onlyOld.length > 0 ? [`Only ${old.input.label} has these columns: ${onlyOld.join(', ')}.`] : []),
    ...(onlyNew.length > 0 ? [`Only ${now.input.label} has these columns: ${onlyNew.join(', ')}.`] : []),
    ...pairs
      .filter(
        ({ asText, positions: [a, b] }, i) =>
          i < comparedEnd && !asText && old.natures[a]!.doubt && now.natures[b]!.doubt,
      )
      .map(({ title }) => `${title} was compared as text. Give --locale to compare what its values mean.`),
    ...(compared.length === 0 ? ['Only the keys were compared.'] : []),
  ];
  return { pairing, recipes, warnings };
}

/** What a guess runs into may not be so, and is met again if it is. */
function unlessRefused<Result>(work: () => Result, otherwise = (): void => {}): Result | undefined {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof UsageError || error instanceof InputError)) throw error;
    otherwise();
    return undefined;
  }
}

/**
 * Fills `writers`, which the caller closes. A file's lines are written while it is surveyed, by the plan that the
 * first rows suggest. It is read again only if the whole of both sides calls for another.
 */
async function sortSides(
  guessed: readonly [Side, Side],
  options: DiffOptions,
  writers: (LineWriter | undefined)[],
): Promise<Plan> {
  const guess = unlessRefused(() => planFor(...guessed, options));
  const discard = (s: number): void => {
    writers[s]?.lines.close();
    writers[s] = undefined;
  };
  const sides: Side[] = [];
  for (const [s, side] of guessed.entries()) {
    if (guess && !side.input.table) writers[s] = new LineWriter(side, guess.recipes[s]!, options.room);
    sides[s] = await surveySide(side, (batch) => {
      unlessRefused(
        () => writers[s]?.add(batch),
        () => discard(s),
      );
    });
  }

  const plan = planFor(sides[0]!, sides[1]!, options);
  for (const [s, side] of sides.entries()) {
    if (isDeepStrictEqual(writers[s]?.recipe, plan.recipes[s])) continue;
    discard(s);
    const writer = (writers[s] = new LineWriter(side, plan.recipes[s]!, options.room));
    for await (const batch of side.input.read()) writer.add(batch);
  }
  return plan;
}

/** Reads both inputs to their ends before it reports any row. */
export async function diff(
  oldInput: Input,
  newInput: Input,
  options: DiffOptions,
  report: Report,
): Promise<DiffSummary> {
  const guessed = [
    await guessSide(oldInput, options.oldLocale ?? null),
    await guessSide(newInput, options.newLocale ?? null),
  ] as const;
  const writers: (LineWriter | undefined)[] = [];
  try {
    const plan = await sortSides(guessed, options, writers);
    const [old, now] = writers as [LineWriter, LineWriter];
    const warnings = [...plan.warnings, ...old.warnings, ...now.warnings];
    const counts = await classify(matchRows(old.lines, now.lines), plan.pairing, options, report);
    const { unchanged, updated, deleted, repeatedKeys, nullKeys } = counts;
    if (repeatedKeys > 0) {
      warnings.push(
        `The key is not unique: rows share ${counted(repeatedKeys, 'key')}. ` +
          'Of those rows, equal ones are unchanged, and the rest are deleted or new, never updated.',
      );
    }
    if (nullKeys > 0) warnings.push(`NULL is part of ${counted(nullKeys, 'key')}. There it matches only NULL.`);
    const [oldRows, newRows] = [unchanged + updated + deleted, unchanged + updated + counts.new];
    const same = updated + deleted + counts.new === 0;
    const { onlyOld, onlyNew } = plan.pairing;
    return { same, oldRows, newRows, ...counts, onlyOld, onlyNew, warnings };
  } finally {
    for (const writer of writers) writer?.lines.close();
  }
}
