// How a sheet is arranged, judged by its first rows: where its header is, if it has one, and what stands across and down.
import { columnLetters } from '../sources/files/address.ts';
import { filledColumns, isBlank, type Merge, type RawRow, textOf } from '../sources/files/book.ts';
import { totalLabel } from '../sources/files/structure/labels.ts';
import { namesIdentifier } from '../inspect/profile/choose-type.ts';
import type { Cell } from '../sources/records.ts';
import { type CellKind, kindOfCell, kindOfColumn, type Kinds } from './cell-kind.ts';
import { groupColumns } from './groups.ts';
import { headerRowsOf, isData, titlesOf, uniquelyNamed } from './header-rows.ts';
import { type Periods, periodsIn } from './periods.ts';

/** Enough to tell what a column holds. */
const KIND_ROWS = 30;

export interface SampleColumn {
  /** Its header, or a name made for it. */
  readonly text: string;
  /** What the sheet calls it, if anything. */
  readonly title: string;
  /** Its letters, if it has no header to be found by. */
  readonly at?: string;
  /** Its values are written once for several rows: at the start of a group, or in a merged range. */
  readonly spans?: 'group' | 'merge';
  /** The words under its header, which are the header's second line. */
  readonly secondLine?: string;
  /** Its first cells, without those that are unlike the rest. */
  readonly examples: readonly Cell[];
}

export interface Arrangement {
  /** The periods and what is `passedOver` are not among them. */
  readonly columns: readonly SampleColumn[];
  readonly headless: boolean;
  /** Whether rows stand above the table. */
  readonly isTitled: boolean;
  readonly periods: Periods | null;
  /** The headers of the other numbers among and after the periods, such as a total or a variance. */
  readonly passedOver: readonly string[];
  /** The letters of the columns with no header that are left out. */
  readonly unread: readonly string[];
  readonly rows: number;
  /** Whether some column holds numbers or dates. */
  readonly hasValues: boolean;
}

function examplesOf(rows: readonly RawRow[], at: number, kind: CellKind | null | undefined): Cell[] {
  const cells = rows.slice(0, KIND_ROWS).map((row) => row.cells[at] ?? null);
  return kind === 'number' || kind === 'date' ? cells.filter((cell) => kindOfCell(cell) === kind) : cells;
}

const NO_SERIES = { periods: null, passedOver: [] as number[] };

/** The periods of a header, and the cells of the other numbers after their start. */
function seriesAcross(
  { cells }: RawRow,
  kinds: Kinds,
  locale: string | null,
): { periods: Periods; passedOver: number[] } | null {
  const [, ...places] = kinds.keys();
  const numeric = places.filter((at) => !isBlank(cells[at]) && (kinds.get(at) ?? 'number') === 'number');
  const periods = periodsIn(
    cells,
    places.filter((at) => kinds.get(at) !== 'date'),
    locale,
  );
  const below = periods?.places.map((at) => kinds.get(at)).filter(Boolean) ?? [];
  if (!periods || below.length === 0 || below.filter((kind) => kind === 'number').length * 2 < below.length)
    return null;
  const others = numeric.filter((at) => !periods.places.includes(at));
  const passedOver = others.filter((at) => at > periods.places[0]!);
  // Among other figures, `May` is a name and `Mar` a margin.
  const { length } = periods.places;
  const rivals = (length > 2 ? passedOver : others).filter(
    (at) => kinds.get(at) && !totalLabel(cells[at]) && !namesIdentifier(textOf(cells[at])),
  );
  const unnamed = places.filter((at) => at > periods.places[0]! && isBlank(cells[at]) && kinds.get(at) === 'number');
  return rivals.length + unnamed.length < length + Number(periods.unit === 'date') ? { periods, passedOver } : null;
}

export function arrangementOf(
  rows: readonly RawRow[],
  merges: readonly Merge[],
  locale: string | null,
): Arrangement | null {
  const header = headerRowsOf(rows);
  if (!header) return null;
  const { main: top, upper, lower } = header;
  const below = rows.filter(({ row }) => row > (lower ?? top).row);
  const used = [...new Set([top, ...below].flatMap(({ cells }) => filledColumns(cells)))].sort((a, b) => a - b);
  const filledIn = (at: number): RawRow[] => below.filter(({ cells }) => !isBlank(cells[at]));
  const kinds: Kinds = new Map(used.map((at) => [at, kindOfColumn(filledIn(at).slice(0, KIND_ROWS), at)]));
  const ofKind = (...wanted: (CellKind | null)[]): number[] => used.filter((at) => wanted.includes(kinds.get(at)!));

  const named = filledColumns(top.cells);
  // Periods with a second line under them stand over different things.
  const { periods, passedOver } = (top !== upper && seriesAcross(top, kinds, locale)) || NO_SERIES;
  const hasHeader = periods !== null || lower !== null || !isData(top, below.slice(0, KIND_ROWS), kinds);
  const body = hasHeader ? below : [top, ...below];

  // Beyond the last header, values are notes in the margin or have shifted there.
  const titles = hasHeader ? titlesOf(header, used) : new Map<number, string>();
  const last = periods?.places[0] ?? Math.max(named.at(-1)!, ...used.filter((at) => titles.get(at)));
  const unread = hasHeader ? used.filter((at) => at > last && !named.includes(at)) : [];
  const byName = new Set(!hasHeader ? [] : upper ? uniquelyNamed(top) : named);
  const inTable = used.filter((at) => !unread.includes(at));
  const amounts = new Set(ofKind('number'));
  const groups = groupColumns(body, inTable, amounts, new Set(ofKind('date')));
  const merged = new Set(merges.filter((merge) => merge.bottom > Math.max(merge.top, top.row)).map(({ left }) => left));
  const columns = inTable
    .filter((at) => !periods?.places.includes(at) && !passedOver.includes(at))
    .map((at): SampleColumn => {
      const spans: SampleColumn['spans'] = groups.includes(at) ? 'group' : merged.has(at) ? 'merge' : undefined;
      const examples = examplesOf(body, at, kinds.get(at));
      const secondLine = top === upper && amounts.has(at) ? textOf(lower!.cells[at]).trim() || undefined : undefined;
      const column = { title: titles.get(at) ?? '', spans, secondLine, examples };
      if (byName.has(at)) return { ...column, text: textOf(top.cells[at]) };
      return { ...column, text: `Column ${columnLetters(at)}`, at: columnLetters(at) };
    });

  return {
    columns,
    headless: !hasHeader,
    isTitled: top !== rows[0],
    periods,
    passedOver: passedOver.map((at) => textOf(top.cells[at]).trim()),
    unread: unread.map(columnLetters),
    rows: body.length,
    hasValues: ofKind('number', 'date').length > 0,
  };
}
