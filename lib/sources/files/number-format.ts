// What a number format says about its cell's value: ECMA-376 part 1, 18.8.30 and 18.8.31.
import type { Cell } from '../records.ts';
import { dateCell, timeCell } from './serial-date.ts';

/** Null stands for a format that leaves the number a plain number. */
export type NumberReader = ((value: number) => Cell) | null;

const LITERALS = /"[^"]*"|\\.|[_*]./g;
const BUILT_IN_DATES = [
  [14, 22],
  [27, 36],
  [45, 47],
  [50, 58],
  [71, 81],
] as const;

const RECENT_DAYS = 4096;
const [READ_DATE, READ_DATE_1904] = [dateReader(false), dateReader(true)];

/** The code of a format that a workbook names by number alone. Only its kind matters here. */
export function builtInFormat(id: number): string {
  if (id === 46 || id === 79) return '[h]:mm:ss';
  return BUILT_IN_DATES.some(([first, last]) => id >= first && id <= last) ? 'yyyy-mm-dd' : 'General';
}

export function numberReader(format: string, date1904: boolean): NumberReader {
  // Excel's own limit is 255 characters.
  const code = format.slice(0, 255);
  const section = code.replace(LITERALS, '').split(';')[0]!;
  if (/\[(h+|m+|s+)\]/i.test(section)) return timeCell;
  const symbols = section.replace(/\[[^\]]*\]|General|Standard|E[+-]/gi, '');
  // Unquoted currency names, as in `0.00 USD`, hold date letters too.
  const hasDigits = /[#?0]/.test(symbols.replace(/s[.,]0+/gi, 's'));
  if ((hasDigits ? /yy|dd|h:mm/i : /[dmyhs]/i).test(symbols)) return date1904 ? READ_DATE_1904 : READ_DATE;
  return paddedReader(code);
}

/**
 * What a format shows beside a positive number, such as `€` or `Dr`. A second section, as in `0" Dr";0" Cr"`, only
 * spells the minus sign, so it changes no unit.
 */
export function unitOfFormat(format: string): string | undefined {
  const tokens: string[] = format.slice(0, 255).match(/"[^"]*"|\[[^\]]*\]|[\\_*].|General|Standard|E[+-]|./gi) ?? [];
  const end = tokens.indexOf(';');
  const shown = tokens.slice(0, end < 0 ? undefined : end).map((token) => {
    if (token.startsWith('[')) return /^\[\$([^\]-]*)/.exec(token)?.[1] ?? '';
    return /^([_*]|General|Standard|E[+-])/i.test(token) ? '' : token;
  });
  const text = shown.join('');
  return (/[#?0]/.test(text) || /General/i.test(format) ? text.replace(/[^\p{L}\p{Sc}%]/gu, '') : '') || undefined;
}

/** Each whole day has one cell, which all its rows share. Days that are eleven years apart take turns. */
function dateReader(date1904: boolean): NumberReader {
  const serials = new Int32Array(RECENT_DAYS).fill(-1);
  const cells = Array<Cell>(RECENT_DAYS).fill(null);
  return (serial) => {
    if ((serial | 0) !== serial || serial < 0) return dateCell(serial, date1904);
    const place = serial & (RECENT_DAYS - 1);
    if (serials[place] !== serial) {
      serials[place] = serial;
      cells[place] = dateCell(serial, date1904);
    }
    return cells[place]!;
  };
}

/** Formats for codes, such as `00000` and `000-00-0000`, whose zeros and separators belong to the code. */
function paddedReader(code: string): NumberReader {
  const tokens =
    code
      .replace(/^(\[[^\]<>=]*\])+/, '')
      .split(';')[0]!
      .match(/"[^"]*"|[\\_*].|./g) ?? [];
  const shown = tokens.filter((token) => !/^[_*]/.test(token));
  const places = shown.filter((token) => token === '0').length;
  if (places < 2 || !shown.every((token) => /^(["\\].+|[-0 ()/])$/.test(token))) return null;
  const literals: string[] = [''];
  for (const token of shown) {
    if (token === '0') literals.push('');
    else literals[literals.length - 1] += token.startsWith('"') ? token.slice(1, -1) : token.at(-1)!;
  }
  return (value) => {
    if (!Number.isSafeInteger(value) || value < 0) return value;
    const digits = String(value).padStart(places, '0');
    const extra = digits.length - places;
    let text = literals[0]! + digits.slice(0, extra);
    for (let place = 0; place < places; place++) text += digits[extra + place]! + literals[place + 1]!;
    return text === String(value) ? value : { kind: 'padded', value, shown: text };
  };
}
