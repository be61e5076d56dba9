import Papa from 'papaparse';
import { InputError } from '../../../errors.ts';
import type { RawRow } from '../book.ts';
import { LIMITS, pastLimit } from '../limits.ts';
import { withoutTextMark } from '../text-mark.ts';

const LONG_ROW = 16_000;
const QUOTE_ADVICE = 'Put the whole value in quotes, and double each quote inside it.';

export function parseText(text: string, delimiter: string, complete: boolean): Papa.ParseResult<string[]> {
  // Its fast mode is the slower one, as it splits every line with a call out of compiled code.
  return new Papa.Parser({ delimiter, newline: '\n', fastMode: false }).parse(text, 0, !complete) as Papa.ParseResult<
    string[]
  >;
}

/** The text with one kind of line end, since a file may mix them and the parser takes one. */
export async function* withLineFeeds(pieces: AsyncIterable<string>): AsyncGenerator<string> {
  let afterReturn = false;
  for await (const piece of pieces) {
    if (piece === '') continue;
    const text: string = afterReturn && piece.startsWith('\n') ? piece.slice(1) : piece;
    afterReturn = text.endsWith('\r');
    yield text.includes('\r') ? text.replace(/\r\n?/g, '\n') : text;
  }
}

/**
 * Rows are numbered as a spreadsheet would show them: a value with line breaks stays in one row.
 * `onRowEnd` is told the number of the last row whenever the pieces taken so far end where that row does.
 */
export async function* parseRows(
  pieces: AsyncIterable<string>,
  delimiter: string,
  onRowEnd?: (row: number) => void,
): AsyncGenerator<RawRow[]> {
  let rest = '';
  let count = 0;
  let waitFor = 0;

  function parse(complete: boolean): RawRow[] {
    // A quote at the end of a piece may yet be closed, so only whole lines are judged.
    const text = complete ? rest : rest.slice(0, rest.lastIndexOf('\n') + 1);
    const { data, errors, meta } = parseText(text, delimiter, complete);
    const marksText = text.includes('="');
    const rows = data.map((cells): RawRow => ({ row: ++count, cells: marksText ? cells.map(withoutTextMark) : cells }));
    for (const error of errors) judgeQuotes(rows[error.row!], count + 1, error.code);
    for (const row of rows) checkSize(row, text.length);
    if (text.includes('"')) for (const row of rows) if (hasLineBreak(row)) row.multiline = true;
    rest = rest.slice(meta.cursor);
    if (rest === '') onRowEnd?.(count);
    return rows;
  }

  for await (const piece of pieces) {
    rest += piece;
    if (rest.length < waitFor) continue;
    yield parse(false);
    if (rest.length > LIMITS.rowCharacters) {
      throw pastLimit(`Row ${count + 1}`, LIMITS.rowCharacters, 'characters', 'Look for a quote that is never closed.');
    }
    // A long row is parsed again only once it has doubled, which keeps the work linear.
    waitFor = rest.length < LONG_ROW ? 0 : Math.min(2 * rest.length, LIMITS.rowCharacters);
  }
  yield parse(false);
  // DOS programs end a file with Ctrl-Z.
  if (rest.endsWith('\x1a')) rest = rest.slice(0, -1);
  if (rest !== '') yield parse(true).map((row) => ({ ...row, unended: true }));
}

const hasLineBreak = ({ cells }: RawRow): boolean => cells.some((cell) => (cell as string).includes('\n'));

function judgeQuotes(row: RawRow | undefined, unfinished: number, code: string): void {
  if (row && code !== 'MissingQuotes' && !hasLineBreak(row)) {
    row.fault = `A quoted value has a stray quote in it. ${QUOTE_ADVICE}`;
    return;
  }
  throw new InputError(
    `Row ${row?.row ?? unfinished} has a quote that is not closed at the end of its value, so the rows from there on ` +
      `can't be told apart. ${QUOTE_ADVICE}`,
  );
}

function checkSize({ row, cells }: RawRow, textLength: number): void {
  if (cells.length > LIMITS.columns) throw pastLimit(`Row ${row}`, LIMITS.columns, 'columns', '');
  if (textLength > LIMITS.cellCharacters && cells.some((cell) => (cell as string).length > LIMITS.cellCharacters)) {
    throw pastLimit(`A cell of row ${row}`, LIMITS.cellCharacters, 'characters', 'Shorten it.');
  }
}
