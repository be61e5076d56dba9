import { cleanText, narrow } from '../model/text.ts';
import { Unfit } from '../model/unfit.ts';
import { readIso } from '../model/wall-clock.ts';
import { dateCell } from '../sources/files/serial-date.ts';
import { showCell } from '../sources/show-cell.ts';
import { memoize, memoizeText } from '../model/memoize.ts';
import { dateFormat } from './patterned-date.ts';
import type { CellReader, Reading } from './reading.ts';
import { NOT_A_DATE, readDate } from './typed-date.ts';

type DateKind = 'date' | 'datetime';
type TextReader = (text: string) => string | null | Unfit;

const LONGEST = 100;
const LAST_SERIAL = 2_958_465;
/** A real time in any year, which leaves only 29 February for the calendar to judge. */
const PLAIN_DATETIME =
  /^[1-9]\d{3}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)[T ](?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d$/;

const NO_DAY = new Unfit('is a time with no date');
const UNLIKELY_SERIAL = new Unfit('is a number that does not look like a date');

/** A column's dates are few and repeat from file to file, so inputs share what has been read. */
const textReader = memoize((settings: string): TextReader => {
  const [kind, timeZone, locale] = settings.split(' ') as [string, string, string];
  const read: TextReader = (text) => {
    const clean = cleanText(text);
    if (typeof clean !== 'string') return clean;
    if (clean.length > LONGEST) return NOT_A_DATE;
    const clock = readIso(clean, timeZone) ?? readDate(narrow(clean), locale || null, timeZone);
    return kind === 'date' && typeof clock === 'string' ? clock.slice(0, 10) : clock;
  };
  const remembered = memoizeText(read);
  return (text) => {
    if (text.length !== 19 || !PLAIN_DATETIME.test(text)) return text.length > LONGEST ? read(text) : remembered(text);
    if (kind === 'date') return text.slice(0, 10);
    return text[10] === 'T' ? text : `${text.slice(0, 10)}T${text.slice(11)}`;
  };
});

/** 40, 2024 and 202401 are far more likely a quantity, a year and a month than days in 1900, 1905 and 2454. */
export const isDayCount = (serial: number): boolean => serial >= 10_000 && serial < 100_000;

export function dateReader(kind: DateKind, reading: Reading): CellReader {
  return reading.format ? formattedReader(kind, reading.format, reading) : freeReader(kind, reading);
}

/** A format says how to read text and digits. A date cell needs none, but gives its month where the format names one. */
function formattedReader(kind: DateKind, pattern: string, reading: Reading): CellReader {
  const format = dateFormat(pattern, reading.locale, reading.timeZone);
  const readFree = freeReader('datetime', reading);
  const fromText = memoizeText((text: string) => {
    const clean = cleanText(text);
    return typeof clean === 'string' ? format.read(narrow(clean)) : clean;
  });
  const read: CellReader = (cell, row) => {
    const text = showCell(cell)!;
    if (text.length > LONGEST) return text.trim() === '' ? null : format.mismatch;
    const countsDays = typeof cell === 'number' && isDayCount(cell) && !format.spells(text);
    if (countsDays || (typeof cell === 'object' && (cell.kind === 'date' || cell.kind === 'time'))) {
      const clock = readFree(cell, row);
      return typeof clock === 'string' ? format.startOf(clock) : clock;
    }
    // The number 2024.1 may have been typed as 2024.10.
    return typeof cell !== 'string' && text.includes('.') ? format.mismatch : fromText(text);
  };
  return (cell, row) => {
    const clock = read(cell, row);
    return kind === 'date' && typeof clock === 'string' ? clock.slice(0, 10) : clock;
  };
}

function freeReader(kind: DateKind, { locale, timeZone, date1904 = false }: Reading): CellReader {
  const fromText = textReader(`${kind} ${timeZone} ${locale ?? ''}`);
  // A workbook's count of days, in a cell that has lost its date format, or a day typed as 20240131.
  const fromNumber = memoize((serial: number) => {
    if (serial >= LAST_SERIAL + 1) return fromText(String(serial));
    const cell = (isDayCount(serial) || serial >= LAST_SERIAL) && dateCell(serial, date1904);
    return cell && typeof cell === 'object' && cell.kind === 'date' ? fromText(cell.iso) : UNLIKELY_SERIAL;
  });
  return (cell) => {
    if (typeof cell === 'string') return fromText(cell);
    if (typeof cell === 'number') return fromNumber(cell);
    if (typeof cell === 'boolean') return NOT_A_DATE;
    switch (cell.kind) {
      case 'date':
        return (kind === 'date' ? cell.day : cell.day && cell.iso) ?? fromText(cell.iso);
      case 'time':
        return NO_DAY;
      case 'padded':
        return fromText(cell.shown);
      default:
        // Tables keep days as 20240131, but never as a workbook's count.
        return fromText(cell.kind === 'exact' ? cell.digits : String(cell.value));
    }
  };
}
