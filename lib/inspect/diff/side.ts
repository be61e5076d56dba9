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
import { type Line, type Spelt, valuesOf } from './line.ts';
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

export interface SideRow {
  readonly row: number;
  /** As they are shown. */
  readonly values: readonly Spelt[];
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
    for (const record of records) this.#write(this.#spell(grid, record), record.row);
  }

  #spell(grid: Grid, { row, cells, fault }: SourceRecord): Spelt[] {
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

  /** The rest of a line is the row's number, and the values that are shown but are not compared as they are. */
  #write(values: readonly Spelt[], row: number): void {
    const { keyEnd, comparedEnd, ignoreCase } = this.recipe;
    const line = this.lines.startLine();
    for (let i = 0; i < comparedEnd; i++) {
      const value = values[i] ?? null;
      line.add(ignoreCase ? value && foldCase(value) : value);
      if (i + 1 === keyEnd) line.endPart(0);
    }
    line.endPart(1);
    line.add(String(row));
    for (let i = ignoreCase ? 0 : comparedEnd; i < values.length; i++) line.add(values[i] ?? null);
    line.endPart(2);
  }
}

const isUncalculated = (cell: Cell | undefined): boolean => typeof cell === 'object' && cell?.kind === 'uncalculated';

export function readLine(line: Line, comparedEnd: number, ignoreCase: boolean): SideRow {
  const values = valuesOf(line);
  const [row] = values.splice(comparedEnd, 1);
  return { row: Number(row), values: ignoreCase ? values.slice(comparedEnd) : values };
}
