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

const [TAB, NEWLINE, BACKSLASH, ZERO] = [9, 10, 92, 48];
const ESCAPES: Readonly<Record<string, string>> = { '\\': '\\\\', '\t': '\\t', '\n': '\\n', '\r': '\\r' };
/** Room for any number or boolean, and its separator. */
const SCALAR_BYTES = 32;

/** Rows in COPY's text format. Every staged value passes through here, so it writes bytes and builds no strings. */
export function encodeRows(table: Table, rows: readonly (readonly Value[])[]): Buffer {
  const width = table.columns.length;
  let bytes = Buffer.allocUnsafe(rows.length * width * 10);
  let end = 0;
  for (const row of rows) {
    for (let column = 0; column < width; column++) {
      const value = row[column] ?? null;
      const room = end + SCALAR_BYTES + (typeof value === 'string' ? value.length * 3 : 0);
      if (room > bytes.length) bytes = Buffer.concat([bytes.subarray(0, end)], room * 2);
      if (typeof value === 'string') end = writeText(bytes, end, value);
      else if (typeof value === 'number' && value >= 0 && (value | 0) === value) end = writeDigits(bytes, end, value);
      else if (value === null) end += bytes.write('\\N', end, 'latin1');
      else end = writeText(bytes, end, String(value));
      bytes[end++] = column + 1 < width ? TAB : NEWLINE;
    }
  }
  return bytes.subarray(0, end);
}

function writeText(bytes: Buffer, start: number, text: string): number {
  for (let i = 0; i < text.length; i++) {
    const unit = text.charCodeAt(i);
    if (unit < 32 || unit > 127 || unit === BACKSLASH) {
      return (
        start +
        bytes.write(
          text.replace(/[\\\t\n\r]/g, (character) => ESCAPES[character]!),
          start,
        )
      );
    }
    bytes[start + i] = unit;
  }
  return start + text.length;
}

function writeDigits(bytes: Buffer, start: number, value: number): number {
  let end = start + 1;
  for (let power = 10; power <= value; power *= 10) end++;
  for (let at = end - 1, rest = value | 0; at >= start; at--, rest = (rest / 10) | 0) bytes[at] = ZERO + (rest % 10);
  return end;
}
