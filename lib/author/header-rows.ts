// The header of a table, which may be two rows high, or missing.
import { filledColumns, isBlank, type RawRow, textOf } from '../sources/files/book.ts';
import { guessHeader } from '../sources/files/structure/guess-header.ts';
import { headerKey } from '../sources/files/structure/match-header.ts';
import type { Cell } from '../sources/records.ts';
import { kindOfCell, kindOfColumn, type Kinds } from './cell-kind.ts';

export interface HeaderRows {
  /** The row in which a feed finds its columns. */
  readonly main: RawRow;
  /** These two are null unless a header takes two rows, one of which is the `main` one. */
  readonly upper: RawRow | null;
  readonly lower: RawRow | null;
}

/** The cells of a row whose text no other has. */
export function uniquelyNamed({ cells }: RawRow): number[] {
  const keys = new Map(filledColumns(cells).map((at) => [at, headerKey(textOf(cells[at])).close]));
  const counts = new Map<string, number>();
  for (const key of keys.values()) counts.set(key, (counts.get(key) ?? 0) + 1);
  return [...keys.keys()].filter((at) => counts.get(keys.get(at)!) === 1);
}

/** Words, and perhaps dates, over columns of numbers, which the row above leaves partly unnamed. */
function isSecondLine(line: RawRow, above: RawRow, below: readonly RawRow[]): boolean {
  const filled = filledColumns(line.cells);
  const numbers = filled.filter((at) => kindOfColumn(below, at) === 'number');
  const words = numbers.filter(
    (at) => kindOfCell(line.cells[at]) === 'text' && /\p{L}{3}/u.test(textOf(line.cells[at])),
  );
  const isTitle = (at: number): boolean => words.includes(at) || kindOfCell(line.cells[at]) === 'date';
  return (
    numbers.length > 1 && words.length > 0 && numbers.every(isTitle) && filled.some((at) => isBlank(above.cells[at]))
  );
}

const twoRows = (upper: RawRow, lower: RawRow): HeaderRows => ({
  main: uniquelyNamed(upper).length > uniquelyNamed(lower).length ? upper : lower,
  upper,
  lower,
});

/** Two rows that name a row's columns between them, though neither reaches across. The lower names the first. */
function isStaggered(upper: RawRow, lower: RawRow, first: RawRow, below: readonly RawRow[]): boolean {
  const [lines, filled] = [[upper, lower], filledColumns(first.cells)];
  if (isBlank(lower.cells[filled[0]!]) || lines.some(({ cells }) => filledColumns(cells).length < 2)) return false;
  const isNamed = (at: number): boolean => lines.some(({ cells }) => kindOfCell(cells[at]) === 'text');
  return filled.every(isNamed) && isData(first, below, new Map(filled.map((at) => [at, kindOfColumn(below, at)])));
}

export function headerRowsOf(rows: readonly RawRow[]): HeaderRows | null {
  const guessed = guessHeader(rows);
  if (!guessed) return null;
  const [earlier, before, after] = [-2, -1, 1].map((step) => rows.find(({ row }) => row === guessed.row + step));
  const under = (line: RawRow): RawRow[] => rows.filter(({ row }) => row > line.row);
  if (after && isSecondLine(after, guessed, under(after))) return twoRows(guessed, after);
  if (earlier && before && isStaggered(earlier, before, guessed, under(guessed))) return twoRows(earlier, before);
  // Headers that come again stand under those of their groups.
  const isGrouped =
    before &&
    filledColumns(before.cells).length > 1 &&
    uniquelyNamed(guessed).length < filledColumns(guessed.cells).length;
  return isGrouped ? { main: guessed, upper: before, lower: guessed } : { main: guessed, upper: null, lower: null };
}

/** What the header calls each column, as in `Opening Debit`. A cell of the upper row reaches right until the next. */
export function titlesOf({ main, upper, lower }: HeaderRows, places: readonly number[]): Map<number, string> {
  const [above, line] = [upper?.cells ?? [], lower ?? main];
  const unique = new Set(uniquelyNamed(line));
  let group = '';
  return new Map(
    places.map((at) => {
      const [over, own] = [textOf(above[at]).trim(), textOf(line.cells[at]).trim()];
      group = over || group;
      return [at, own === '' ? over : unique.has(at) ? own : `${group} ${own}`.trim()];
    }),
  );
}

/** Whether numbers are written unlike all those under them, as `10%` or `101` is above `12.50`. */
function isSpeltApart({ cells }: RawRow, below: readonly RawRow[], at: number): boolean {
  const marksOf = (cell: Cell | undefined): string => textOf(cell).replace(/[^%.,]|[.,](?=\d{3}\b)/g, '');
  const others = below.map((row) => row.cells[at]).filter((cell) => !isBlank(cell));
  const own = marksOf(cells[at]);
  return (own === '%' || (own === '' && others.length > 2)) && others.every((cell) => marksOf(cell) !== own);
}

/** Whether the row that stands where a header should is just like the rows under it. */
export function isData(row: RawRow, below: readonly RawRow[], kinds: Kinds): boolean {
  const { cells } = row;
  const filled = filledColumns(cells);
  if (below.length === 0) {
    return filled.some((at) => kindOfCell(cells[at]) === 'date' || /^-?\d+[.,]\d+$/.test(textOf(cells[at])));
  }
  const telling = filled.filter((at) => kinds.get(at) && kinds.get(at) !== 'text' && kindOfCell(cells[at]));
  if (telling.length === 0 || telling.some((at) => kindOfCell(cells[at]) !== kinds.get(at))) return false;
  if (telling.some((at) => kinds.get(at) !== 'number')) return true;

  // Numbers are headers too: years, sizes, rates and the numbers of shops.
  const numbers = telling.map((at) => Number(textOf(cells[at])));
  const countsUp = numbers.length > 2 && numbers.every((number, i) => number === numbers[0]! + i);
  const areYears = numbers.every((number) => /^(19|20)\d\d$/.test(`${number}`));
  const [corner] = kinds.keys();
  return !countsUp && !areYears && filled[0] === corner && !telling.every((at) => isSpeltApart(row, below, at));
}
