// Values in PostgreSQL's text formats, shared by both drivers.
import type { Value } from '../../model/column-type.ts';
import type { Table } from '../table.ts';
import { postgresDialect } from './dialect.ts';

const isoTimestamp = (text: string): string => text.replace(' ', 'T');

/** Result parsers by type id. Every other type stays the text that the server sent, which is exact. */
export const PARSERS: Readonly<Record<number, (text: string) => Value>> = {
  16: (text) => text === 't',
  21: Number,
  23: Number,
  700: Number,
  701: Number,
  1114: isoTimestamp,
  1184: (text) => isoTimestamp(text).replace(/([+-]\d\d)$/, '$1:00'),
};

/** Settings of every transaction. Compiling a hundred joins takes far longer than running them. */
export const TRANSACTION_SETTINGS = `set local jit = off; set local work_mem = '64MB'; set local default_statistics_target = 10`;

export const LOCK = 'select pg_advisory_xact_lock(hashtextextended($1, 0))';
export const SHARED_LOCK = 'select pg_advisory_xact_lock_shared(hashtextextended($1, 0))';

export function copyInto(table: Table): string {
  return `copy ${postgresDialect.table(table)} (${table.columns.map(({ name }) => postgresDialect.quote(name)).join(', ')})`;
}

const TAB = 9;
const NEWLINE = 10;
const BACKSLASH = 92;
const ESCAPES: Readonly<Record<string, string>> = { '\\': '\\\\', '\t': '\\t', '\n': '\\n', '\r': '\\r' };
/** `\N`, as two bytes in the order in which they are written. */
const NULL_MARK = 0x5c4e;
/** By number below 10,000, its four digits in the order in which they are written. */
const FOUR_DIGITS = new Int32Array(10_000).map(
  (_, n) => 0x30303030 | ((n / 1000) << 24) | (((n / 100) % 10) << 16) | (((n / 10) % 10) << 8) | (n % 10),
);
/** A longer text repays a call out of compiled code. */
const LONGEST_LOOPED = 40;
/** Room for any number or boolean, and its separator. */
const SCALAR_BYTES = 32;

/** Rows are written here and copied out, since memory that is used again and again stays in the processor's cache. */
const scratch = Buffer.allocUnsafeSlow(256 * 1024);
const words = new DataView(scratch.buffer);

/** Rows in COPY's text format. Every staged value passes through here, so it writes bytes and builds no strings. */
export function encodeRows(table: Table, rows: readonly (readonly Value[])[]): Buffer {
  const width = table.columns.length;
  const pieces: Buffer[] = [];
  let end = 0;
  for (const row of rows) end = writeRow(row, width, end, pieces);
  return Buffer.concat([...pieces, scratch.subarray(0, end)]);
}

/** What no longer fits moves to `pieces`. */
function writeRow(row: readonly Value[], width: number, start: number, pieces: Buffer[]): number {
  let end = start;
  for (let column = 0; column < width; column++) {
    const value = row[column] ?? null;
    const room = SCALAR_BYTES + (typeof value === 'string' ? value.length * 3 : 0);
    if (end + room > scratch.length) {
      pieces.push(Buffer.from(scratch.subarray(0, end)));
      end = 0;
    }
    if (room > scratch.length) pieces.push(Buffer.from(escaped(value as string)));
    else if (typeof value === 'number' && value >= 0 && (value | 0) === value) end = writeDigits(end, value | 0);
    else if (value !== null) end = writeText(end, typeof value === 'string' ? value : String(value));
    else {
      words.setUint16(end, NULL_MARK);
      end += 2;
    }
    scratch[end++] = column + 1 < width ? TAB : NEWLINE;
  }
  return end;
}

const escaped = (text: string): string => text.replace(/[\\\t\n\r]/g, (character) => ESCAPES[character]!);

function writeText(start: number, text: string): number {
  const { length } = text;
  if (length > LONGEST_LOOPED) return start + scratch.write(escaped(text), start);
  for (let i = 0; i < length; i++) {
    const unit = text.charCodeAt(i);
    if (unit < 32 || unit > 127 || unit === BACKSLASH) return start + scratch.write(escaped(text), start);
    scratch[start + i] = unit;
  }
  return start + length;
}

function writeDigits(start: number, value: number): number {
  if (value < 10_000) {
    const zeros = value < 10 ? 3 : value < 100 ? 2 : value < 1000 ? 1 : 0;
    words.setInt32(start, FOUR_DIGITS[value]! << (8 * zeros));
    return start + 4 - zeros;
  }
  const end = writeDigits(start, (value / 10_000) | 0);
  words.setInt32(end, FOUR_DIGITS[value % 10_000]!);
  return end + 4;
}
