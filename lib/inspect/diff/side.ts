// One of the two things that are compared, and how its rows become sortable lines.
import { InputError } from '../../errors.ts';
import { foldCase } from '../../model/match.ts';
import { MATCH, PART } from '../../schema/columns.ts';
import type { Cell, Grid, RecordBatch, SourceRecord } from '../../sources/records.ts';
import { type Input, placeOf, titleOf } from '../profile/inputs.ts';
import { unreadSheets } from '../profile/subjects.ts';
import { type ColumnSurvey, glance, readingOf, surveying } from '../profile/survey.ts';
import { passedOverOf } from '../profile/words.ts';
import type { Heading } from './columns.ts';
import { declaredNature, type Nature, type Rule, type Speller, speller, surveyedNature } from './comparable.ts';
import type { Line } from './match-rows.ts';
import { SortedLines } from './sorted-lines.ts';

export interface Side {
  readonly input: Input;
  readonly locale: string | null;
  readonly grid: Grid;
  readonly headings: Heading[];
  readonly natures: readonly Nature[];
}

export interface LineRecipe {
  /** The key's columns, then the compared, then the ignored. */
  readonly columns: readonly { readonly position: number; readonly rule: Rule }[];
  readonly keyEnd: number;
  readonly comparedEnd: number;
  readonly ignoreCase: boolean;
  readonly keepSpaces: boolean;
  readonly timeZone: string;
}

type Spelt = (string | null)[];

export interface SideRow {
  readonly row: number;
  /** As they are shown, and as they are compared. The second stops before the ignored columns. */
  readonly values: readonly (string | null)[];
  readonly compared: readonly (string | null)[];
}

function sideOf(input: Input, locale: string | null, grid: Grid, seen: readonly ColumnSurvey[]): Side {
  const { header } = grid;
  const natures =
    input.table?.columns.map(declaredNature) ?? seen.map((column, i) => surveyedNature(column, header[i]!, locale));
  const isOurs = input.table && (header.includes(MATCH) || header.includes(PART));
  const headings = header.flatMap((text, position) => {
    const isNothing = text.trim() === '' && natures[position]!.form === null;
    return isNothing || (isOurs && text.startsWith('_')) ? [] : [{ title: titleOf(text, position), position }];
  });
  return { input, locale, grid, headings, natures };
}

/** A table as it is declared, or a file as its first rows suggest. */
export async function guessSide(input: Input, locale: string | null): Promise<Side> {
  const { grid, seen } = await glance(input, locale);
  return sideOf(input, locale, grid, seen);
}

/** Reads a file to its end for what its columns truly are. A table is not read. */
export async function surveySide(side: Side, onBatch: (batch: RecordBatch) => void): Promise<Side> {
  const { input, locale, grid } = side;
  if (input.table) return side;
  const seen: ColumnSurvey[] = [];
  for await (const batch of surveying(input.read(), locale, input.label, seen)) onBatch(batch);
  return sideOf(input, locale, grid, seen);
}

/** Turns a side's rows into sorted lines. */
export class LineWriter {
  readonly lines: SortedLines;
  readonly recipe: LineRecipe;
  readonly #side: Side;
  readonly #spellers: readonly Speller[];
  readonly #passedOver: Record<string, number> = {};

  constructor(side: Side, recipe: LineRecipe, room?: number) {
    const reading = readingOf(side.grid, side.locale, recipe.timeZone);
    this.lines = new SortedLines(room);
    this.recipe = recipe;
    this.#side = side;
    this.#spellers = recipe.columns.map(({ position, rule }) =>
      speller(rule, side.natures[position]!, reading, recipe.keepSpaces),
    );
  }

  /** What the user should know about how the side was read. */
  get warnings(): string[] {
    const { input, grid } = this.#side;
    const passed = passedOverOf(this.#passedOver);
    return [...unreadSheets(input, grid.sheet), ...(passed ? [`Passed over in ${input.label}: ${passed}.`] : [])];
  }

  add({ grid, records, passedOver = {} }: RecordBatch): void {
    for (const [what, rows] of Object.entries(passedOver)) {
      if (what !== 'empty') this.#passedOver[what] = (this.#passedOver[what] ?? 0) + rows;
    }
    for (const record of records) this.lines.add(this.#lineOf(this.#valuesOf(grid, record), record.row));
  }

  #valuesOf(grid: Grid, { row, cells, fault }: SourceRecord): (string | null)[] {
    const { label } = this.#side.input;
    if (fault !== undefined) throw new InputError(`${label} ${placeOf(grid, -1, row)}: ${fault}`);
    return this.recipe.columns.map(({ position }, i) => {
      if (i < this.recipe.comparedEnd && isUncalculated(cells[position])) {
        const place = `${label} ${placeOf(grid, position, row)}`;
        throw new InputError(`${place} is a formula with no stored result. Open the workbook in Excel and save it.`);
      }
      return this.#spellers[i]!(cells[position]);
    });
  }

  #lineOf(values: readonly (string | null)[], row: number): string {
    const { keyEnd, comparedEnd, ignoreCase } = this.recipe;
    const compared = ignoreCase ? values.map((value) => value && foldCase(value)) : values;
    const others = values.slice(ignoreCase ? 0 : comparedEnd);
    const rest = others.length > 0 ? JSON.stringify([row, ...others]) : `[${row}]`;
    return [JSON.stringify(compared.slice(0, keyEnd)), JSON.stringify(compared.slice(keyEnd, comparedEnd)), rest].join(
      '\t',
    );
  }
}

const isUncalculated = (cell: Cell | undefined): boolean => typeof cell === 'object' && cell?.kind === 'uncalculated';

export function readLine({ key, content, rest }: Line, ignoreCase: boolean): SideRow {
  const parts = JSON.parse(`[${key},${content},${rest}]`) as [Spelt, Spelt, [number, ...Spelt]];
  const [compared, others] = [parts[0].concat(parts[1]), parts[2].slice(1) as Spelt];
  return { row: parts[2][0], compared, values: ignoreCase ? others : compared.concat(others) };
}
