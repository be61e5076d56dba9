import { statSync } from 'node:fs';
import type { Command } from 'commander';
import { InputError, UsageError } from '../../errors.ts';
import { clipped } from '../../render/wording.ts';
import { columnLetters } from '../../sources/files/address.ts';
import { type Book, isBlankRow, PLACEHOLDER_ZERO, type RawRow, type Sheet, textOf } from '../../sources/files/book.ts';
import { openBook } from '../../sources/files/open-book.ts';
import { timeCell } from '../../sources/files/serial-date.ts';
import type { Cell } from '../../sources/records.ts';
import { addCommand, type CommonOptions } from '../options.ts';
import { formatTable, printable, write } from '../../render/terminal.ts';

const SHOWN_ROWS = 20;
const SHOWN_COLUMNS = 30;
const SHOWN_CHARACTERS = 40;
const PIECE_CHARACTERS = 1_000_000;

export function register(program: Command): void {
  addCommand(
    program,
    'peek <file>',
    "Show a file's cells as the reader sees them.",
    'starload peek inbox/sales/may.xlsx',
  )
    .option('--json', 'print every cell of every sheet')
    .option('--encoding <name>', 'the encoding of a CSV file that is not Unicode, such as windows-1250')
    .action(async (file: string, options: CommonOptions & { readonly encoding?: string }) => {
      if (!statSync(file, { throwIfNoEntry: false })?.isFile()) throw new UsageError(`There is no file ${file}.`);
      let book: Book | undefined;
      try {
        book = await openBook(file, { encoding: options.encoding });
        if (options.json) await printCells(book);
        else for (const sheet of book.sheets) await printStart(sheet);
      } catch (error) {
        throw error instanceof InputError ? new InputError(`${file}: ${error.message}`) : error;
      } finally {
        book?.close();
      }
    });
}

async function printStart(sheet: Sheet): Promise<void> {
  const rows: RawRow[] = [];
  for await (const batch of sheet.rows()) {
    rows.push(...batch.filter(({ cells }) => !isBlankRow(cells)).slice(0, SHOWN_ROWS + 1));
    if (rows.length > SHOWN_ROWS) break;
  }
  const shown = rows.slice(0, SHOWN_ROWS);
  const width = Math.max(0, ...shown.map(({ cells }) => cells.length));
  const columns = Array.from({ length: Math.min(width, SHOWN_COLUMNS) }, (_, index) => index);
  const table = shown.map(({ row, cells }) => [
    row,
    ...columns.map((index) => clipped(textOf(cells[index]), SHOWN_CHARACTERS)),
  ]);
  if (sheet.name !== null) console.log(`Sheet ${printable(sheet.name)}${sheet.hidden ? ' (hidden)' : ''}`);
  console.log(shown.length > 0 ? formatTable(['', ...columns.map(columnLetters)], table) : 'No cells.');
  console.log(rows.length > SHOWN_ROWS || width > SHOWN_COLUMNS ? '… and more; --json prints every cell.\n' : '');
}

/** Written as it is read, since a full sheet is too long for one string. */
async function printCells(book: Book): Promise<void> {
  await write('{"sheets": [');
  for (const [index, sheet] of book.sheets.entries()) {
    await write(
      `${index > 0 ? ',' : ''}\n{"name": ${JSON.stringify(sheet.name)}, "hidden": ${sheet.hidden}, "rows": [`,
    );
    let written = 0;
    for await (const batch of sheet.rows()) {
      let text = '';
      for (const { row, cells } of batch) {
        const values = Array.from(cells, jsonOf);
        values.length = values.findLastIndex((value) => value !== null) + 1;
        if (values.length === 0) continue;
        text += `${written > 0 ? ',' : ''}\n${'[],'.repeat(row - written - 1)}${JSON.stringify(values)}`;
        written = row;
        if (text.length < PIECE_CHARACTERS) continue;
        await write(text);
        text = '';
      }
      await write(text);
    }
    await write('\n]}');
  }
  await write('\n]}\n');
}

function jsonOf(cell: Cell | undefined): unknown {
  if (cell === undefined || cell === null || cell === '') return null;
  if (typeof cell !== 'object') return cell;
  if (cell === PLACEHOLDER_ZERO) return 0;
  if (cell.kind === 'padded') return cell.value;
  if (cell.kind === 'error') return { error: cell.code };
  if (cell.kind === 'time') return { time: textOf(timeCell(Math.round(cell.days * 86_400) / 86_400)) };
  if (cell.kind !== 'date') return null;
  const wallClock = Date.parse(`${cell.iso.replace(/[+-]\d\d:\d\d$/, '')}Z`);
  return { date: new Date(Math.round(wallClock / 1000) * 1000).toISOString().slice(0, 19) };
}
