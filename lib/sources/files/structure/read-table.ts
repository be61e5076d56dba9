import { isNumeric } from '../../../model/column-type.ts';
import type { Column, SheetSettings } from '../../../model/model.ts';
import { recodes } from '../../../model/recodes.ts';
import type { Grid, RecordBatch } from '../../records.ts';
import { BATCH_ROWS, type Book, type RawRow, textOf } from '../book.ts';
import { LIMITS } from '../limits.ts';
import { downFiller } from '../reshape/fill-down.ts';
import { withFixedCells } from '../reshape/fixed-cells.ts';
import { rulingOf } from '../reshape/ruling.ts';
import { Unpivot } from '../reshape/unpivot.ts';
import type { FoundTable } from './find-tables.ts';
import type { HeaderMatcher } from './match-header.ts';
import { type Covers, isName, mergeFiller } from './merged-cells.ts';
import { raggedCheck } from './ragged-rows.ts';
import { SheetCursor } from './sheet-cursor.ts';
import { TableBody } from './table-body.ts';
import { TableEnd } from './table-end.ts';
import { type FeedHints, TableShape } from './table-shape.ts';

const SAMPLE_ROWS = 40;

/** What a feed asks of a table. */
export interface Wanted extends Omit<FeedHints, 'columns'> {
  readonly columns: readonly Column[];
  readonly settings: SheetSettings;
  readonly matcher: HeaderMatcher;
  readonly allowsRejects: boolean;
}

export async function* readTable(book: Book, table: FoundTable, wanted: Wanted | null): AsyncGenerator<RecordBatch> {
  const cursor = table.cursor ?? new SheetCursor(table.sheet);
  try {
    const { sheet, header, merges } = table;
    const start = await cursor.look(LIMITS.headerRows + SAMPLE_ROWS);
    const titles = start.filter(({ row }) => row < header.row);
    const firstRows = start.filter(({ row }) => row > header.row).slice(0, SAMPLE_ROWS);
    const grid = await withFixedCells(gridOf(book, table, wanted), table, wanted?.columns ?? []);
    const unpivot = wanted?.settings.unpivot && new Unpivot(grid, table, wanted, firstRows);
    const hints = wanted && { ...wanted, columns: columnsByCell(unpivot?.grids ?? [grid], wanted.columns) };
    const covers = coverRule(header.row, hints);
    const sample = [...titles, header, ...firstRows].map(mergeFiller(merges, covers)).slice(titles.length + 1);

    const shape = new TableShape(sheet, header, sample, hints);
    const body = new TableBody(shape, {
      end: new TableEnd(table, shape, titles, wanted),
      ruling: wanted && rulingOf(wanted, grid, hints!.columns),
      judges: wanted?.settings.totals !== 'none',
      allowsRejects: wanted?.allowsRejects ?? false,
      faultOf:
        book.delimiter === null
          ? null
          : raggedCheck(grid.header.length, book.delimiter, sample, Math.max(-1, ...shape.steps.keys())),
      fillDown: hints && downFiller(hints.columns),
    });
    const take = (): Iterable<RecordBatch> => (unpivot ? unpivot.split(body.take()) : [{ grid, ...body.take() }]);
    body.passOver('title', titles.length);
    const fill = merges.length > 0 ? mergeFiller(merges, covers) : null;
    for await (const batch of cursor.read()) {
      for (let at = 0; at < batch.length;) {
        at = addRows(body, batch, at, header.row, fill);
        if (body.records.length >= BATCH_ROWS) yield* take();
      }
      // Few rows may be many bytes, so a batch does not outlast what was read in one go.
      if (body.records.length > 0 && batch.length < BATCH_ROWS / 10 && !start.includes(batch[0]!)) yield* take();
    }
    body.end();
    yield* take();
  } finally {
    await cursor.close();
  }
}

/** Stops at a full batch, and says where. Inside the generator, this loop would take V8 several times as long to compile. */
function addRows(
  body: TableBody,
  rows: readonly RawRow[],
  first: number,
  headerRow: number,
  fill: ((row: RawRow) => RawRow) | null,
): number {
  let at = first;
  for (; at < rows.length && body.records.length < BATCH_ROWS; at++) {
    const row = fill ? fill(rows[at]!) : rows[at]!;
    if (row.row > headerRow) body.add(row);
  }
  return at;
}

function gridOf(
  { format, delimiter, date1904 }: Book,
  { sheet, header, match }: FoundTable,
  wanted: Wanted | null,
): Grid {
  const texts = Array.from(header.cells, textOf);
  return {
    format: format === 'delimited' ? 'delimited' : 'workbook',
    sheet: sheet.name,
    sheetNumber: sheet.number,
    header: texts,
    positions: match ? match.places.map(([at], i) => at ?? wanted?.columns[i]!.at ?? null) : [...texts.keys()],
    delimiter,
    date1904,
  };
}

function columnsByCell(grids: readonly Grid[], columns: readonly Column[]): Map<number, Column> {
  return new Map(
    grids.flatMap(({ positions }) =>
      positions.flatMap((at, i) => (at === null || at < 0 ? [] : [[at, columns[i]!] as const])),
    ),
  );
}

function coverRule(headerRow: number, hints: FeedHints | null): Covers {
  return (merge, value) => {
    const column = merge.top > headerRow ? hints?.columns.get(merge.left) : undefined;
    if (!column) return isName(value);
    return !isNumeric(column.type) || recodes(column) || hints!.identifiers.has(column.name);
  };
}
