// Where a table ends: a header that comes again may start another page of it, or another table.
import { InputError } from '../../../errors.ts';
import type { Cell } from '../../records.ts';
import { cellAddress } from '../address.ts';
import { filledColumns, type RawRow, textOf } from '../book.ts';
import type { Evidence } from './evidence.ts';
import type { FoundTable } from './find-tables.ts';
import { quoted } from './header-problems.ts';
import { isFiller } from './labels.ts';
import { headerKey } from './match-header.ts';
import type { Wanted } from './read-table.ts';
import { isValue, type TableShape } from './table-shape.ts';
import { doubt, type Verdict } from './verdict.ts';

const PAGE_NUMBER = /\b(page|seite|p[áa]gina) \d+/gi;

const wordsOf = ({ cells }: RawRow): string =>
  filledColumns(cells)
    .map((at) => textOf(cells[at]).trim().replace(PAGE_NUMBER, '$1'))
    .join(' ');

export class TableEnd {
  readonly #table: FoundTable;
  readonly #shape: TableShape;
  readonly #wanted: Wanted | null;
  readonly #titles: ReadonlySet<string>;
  readonly #headerWords: ReadonlySet<string>;
  readonly #hasWordsAboveAmounts: boolean;
  /** The latest row that would be a new title if the header came again, and the rows since. */
  #title: RawRow | undefined;
  #sinceTitle = 0;
  #afterHeading = false;
  #firstOfGroup: string | undefined;

  constructor(table: FoundTable, shape: TableShape, titles: readonly RawRow[], wanted: Wanted | null) {
    this.#table = table;
    this.#shape = shape;
    this.#wanted = wanted;
    this.#titles = new Set(titles.map(wordsOf));
    const aboveAmounts = [...shape.steps.keys()].map((at) => table.header.cells[at]);
    this.#hasWordsAboveAmounts = aboveAmounts.some((cell) => !isFiller(cell) && !isValue(cell));
    this.#headerWords = new Set(
      Array.from(table.header.cells, (cell) => textOf(cell).trim().toLowerCase()).filter(Boolean),
    );
  }

  /** Words above the amounts give a repeated header away sooner. */
  mayRepeatHeader(cell: Cell | undefined): boolean {
    return !this.#hasWordsAboveAmounts && this.#isHeaderWord(cell);
  }

  #isHeaderWord(cell: Cell | undefined): boolean {
    return typeof cell === 'string' && this.#headerWords.has(cell.trim().toLowerCase());
  }

  /** Null for a row that is no header, title or totals row of an Excel table. */
  judge({ row, filled, lacks, next, apart }: Evidence): Verdict | null {
    const shape = this.#shape;
    const { excelTable } = this.#table;
    if (excelTable?.hasTotals && row.row === excelTable.bottom) return 'total';
    if (this.#repeatsHeader(row)) {
      if (filled.length === 1 && !shape.wordless.has(filled[0]!))
        return doubt('a repeated header', 'it reads the same');
      if (!this.#title || this.#sinceTitle >= Math.max(1, this.#titles.size)) return 'repeated header';
      const problem = `Another table starts in ${shape.placeOf(row.row)}, under ${quoted(wordsOf(this.#title))}`;
      throw this.#another(problem, this.#title);
    }
    // A report in pages repeats its titles along with its header.
    const isTitle = (each: RawRow): boolean => this.#titles.size > 0 && this.#titles.has(wordsOf(each));
    if (next && (lacks.length > 0 || apart) && isTitle(row) && (isTitle(next) || this.#repeatsHeader(next)))
      return 'title';
    const isHeader =
      apart &&
      lacks.length === 0 &&
      filled.length > 1 &&
      !row.cells.some(isValue) &&
      filled.some((at) => shape.wordless.has(at));
    if (isHeader && next?.cells.some(isValue))
      throw this.#another(`Another table seems to start in ${shape.placeOf(row.row)}`, row);
    return null;
  }

  /** Told of every row, once it is judged. */
  see(row: RawRow, verdict: Verdict, standsOut: boolean): void {
    const shape = this.#shape;
    const { excelTable } = this.#table;
    const isRecord = verdict === 'data' || typeof verdict === 'object';
    if (excelTable && isRecord && row.row > excelTable.bottom && shape.hasFeed) {
      throw this.#another(`The Excel table "${excelTable.name}" ends above ${shape.placeOf(row.row)}`, excelTable.name);
    }
    this.#sinceTitle++;
    const mayBeTitle = verdict === 'note' || verdict === 'heading' || (isRecord && standsOut);
    if (mayBeTitle) {
      this.#title = row;
      this.#sinceTitle = 0;
    } else if (verdict === 'repeated header') this.#title = undefined;

    // Groups that list the same things, such as Actual and Budget, differ only by their headings.
    if (verdict === 'data' && this.#afterHeading && !this.#wanted?.columns.some(({ fillDown }) => fillDown)) {
      const details = shape.usual.map((at) => (shape.steps.has(at) ? '' : textOf(row.cells[at]))).join();
      if (details === this.#firstOfGroup)
        throw this.#another(`The rows start again in ${shape.placeOf(row.row)}, under another heading`, row);
      this.#firstOfGroup ??= details;
    }
    this.#afterHeading = verdict === 'heading';
  }

  /** `end` is the first row that is not the table's, or the name that the workbook gives the table. */
  #another(problem: string, end: RawRow | string): InputError {
    const { left, right, top } = this.#shape.area;
    const range =
      typeof end === 'string' ? end : `${cellAddress(left, top - 1 || 1)}:${cellAddress(right, end.row - 1)}`;
    return new InputError(
      `${problem}. Say which rows to read with the feed's \`range\`. For the first table alone, write range: '${range}'.`,
    );
  }

  #repeatsHeader(row: RawRow): boolean {
    const { header, match, merges } = this.#table;
    const mayBe = row.cells.some((cell) => this.#isHeaderWord(cell)) || !row.cells.some(isValue);
    if (!mayBe || this.#headerWords.size === 0) return false;
    const keyAt = ({ cells }: RawRow, at: number): string => headerKey(textOf(cells[at])).close;
    const isWhole = filledColumns(header.cells).every((at) => keyAt(row, at) === keyAt(header, at));
    const again = match?.found ? this.#wanted!.matcher(row.cells) : null;
    if (!again?.complete) return isWhole;
    const inPlace = again.places.join(';') === match!.places.join(';');
    // One value may well be its column's name, but a merge repeats a header that is two rows high.
    const isSecondLine = inPlace && merges.length > 0 && row.row === header.row + 1;
    if (isWhole || isSecondLine || (inPlace && again.found > 1 && !this.#wanted!.settings.unpivot)) return true;
    if (again.found < 2 && !(inPlace && this.#wanted!.settings.unpivot)) return false;
    throw this.#another(
      `The header comes again in ${this.#shape.placeOf(row.row)}, with other columns or in another order`,
      row,
    );
  }
}
