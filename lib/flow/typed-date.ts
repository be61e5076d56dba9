// Dates as people type them: `31.01.2024`, `31-Jan-24`, `Jan 31, 2024 9:30 PM`, `31 de enero de 2024`.
import { memoize, memoizeText } from '../model/memoize.ts';
import { Unfit } from '../model/unfit.ts';
import { isoDate, readIso, timeOn } from '../model/wall-clock.ts';
import {
  bareWord,
  type DateNames,
  dateNames,
  type DateOrder,
  dateOrder,
  ENGLISH_NAMES,
  isGregorian,
} from './locale.ts';

const TIME =
  /(?:T|,? (?:at |um |à )?)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?(?: ?([ap])\.? ?m\.?| Uhr)?(?: ?(Z|UTC|GMT)?([+-]\d\d(?::?\d\d){0,2})?)$/i;
const COMPACT = /^((?:1[89]|2[01])\d\d|9999)(\d\d)(\d\d)(?:T?(\d\d)(\d\d)(\d\d)(Z?))?$/;
const NUMERIC = /^(\d{1,4})(?:([-/ ])|\. ?|[年년] ?)(\d\d?)(?:[-/ ]|\. ?|[月월] ?)(\d{1,4})[.日일]?$/;
/** Words between the parts of a date, and the endings of 1st, 2nd and 1er. */
const FILLERS = new Set(['st', 'nd', 'rd', 'th', 'of', 'the', 'de', 'del', 'den', 'er', 'º', 'r', 'г']);

export const NOT_A_DATE = new Unfit('is not a date');
const AMBIGUOUS = new Unfit("could be more than one date: set the feed's locale");
export const UNKNOWN_WORD = new Unfit("is not a date, or needs the feed's locale for its month's name");
// Text does not say which day the count starts from.
const DAY_COUNT = new Unfit('is not a date but may be a count of days: format its column as dates before saving');
export const OTHER_CALENDAR = new Unfit('needs a four-digit year of the Gregorian calendar');
const UNKNOWN_CENTURY = new Unfit('could be in either century: write the year with four digits');

/** The canonical datetime of clean text. */
export function readDate(text: string, locale: string | null, timeZone: string): string | Unfit {
  if (/^\d{5}([.,]\d+)?$/.test(text)) return DAY_COUNT;
  const compact = COMPACT.exec(text);
  if (compact) {
    const [, year, month, day, hour = '00', minute = '00', second = '00', zone = ''] = compact;
    return readIso(`${year}-${month}-${day}T${hour}:${minute}:${second}${zone}`, timeZone) ?? NOT_A_DATE;
  }
  const time = TIME.exec(text);
  const day = dayReader(locale)(time ? text.slice(0, time.index).trim() : text);
  if (day instanceof Unfit) return day;
  if (!time) return `${day}T00:00:00`;

  const [, hours, minute, second = '00', fraction, half, utc, offset = utc ? 'Z' : ''] = time;
  const hour = hourOf(hours!, half);
  return (hour && timeOn(day, { hour, minute: minute!, second, fraction, offset }, timeZone)) ?? NOT_A_DATE;
}

/** Two digits on the 24-hour clock. `half` is AM or PM, in any spelling. */
export function hourOf(hours: string, half: string | undefined): string | null {
  if (!half) return hours.padStart(2, '0');
  if (Number(hours) > 12) return null;
  return String((Number(hours) % 12) + (/^p/i.test(half) ? 12 : 0)).padStart(2, '0');
}

/** Days repeat even where times don't. */
const dayReader = memoize((locale: string | null) => memoizeText((text) => readDay(text, locale)));

function readDay(text: string, locale: string | null): string | Unfit {
  if (locale && !isGregorian(locale) && !/\b(19|20)\d\d\b/.test(text)) return OTHER_CALENDAR;
  const numeric = NUMERIC.exec(text);
  return numeric ? numericDay(numeric[1]!, numeric[3]!, numeric[4]!, locale) : namedDay(text, locale);
}

export function dayOf(year: string, month: number, day: string): string | Unfit | null {
  if (day.length > 2 || (year.length !== 2 && year.length !== 4)) return null;
  const number = Number(year);
  if (year.length === 4) return isoDate(number, month, Number(day));
  const date = isoDate(number + (number < 30 ? 2000 : 1900), month, Number(day));
  // Versions of Excel and Windows start the 1900s at 30 or at 50.
  return date && number >= 30 && number < 50 ? UNKNOWN_CENTURY : date;
}

function numericDay(first: string, second: string, third: string, locale: string | null): string | Unfit {
  const readings: Record<DateOrder, string | Unfit | null> = {
    dmy: dayOf(third, Number(second), first),
    mdy: first.length <= 2 ? dayOf(third, Number(first), second) : null,
    ymd: dayOf(first, Number(second), third),
  };
  const possible = [...new Set(Object.values(readings))].filter((reading) => reading !== null);
  if (possible.length === 0) return NOT_A_DATE;
  if (first.length === 4) return possible[0]!;
  if (!locale) return possible.length === 1 ? possible[0]! : AMBIGUOUS;
  const order = dateOrder(locale);
  // A locale that puts the year first says nothing about a date that ends with it.
  if (order === 'ymd' && third.length === 4 && possible.length === 1) return possible[0]!;
  return readings[order] ?? new Unfit(`is not a date as the feed's locale, ${locale}, writes it`);
}

/** The one month or weekday that a word spells or abbreviates, counted from 0. */
function indexOfName(word: string, names: readonly (readonly string[])[]): number {
  const exact = names.findIndex((spellings) => spellings.includes(word));
  if (exact >= 0 || word.length < 3) return exact;
  const starts = (spellings: readonly string[]): boolean => spellings.some((name) => name.startsWith(word));
  return names.filter(starts).length === 1 ? names.findIndex(starts) : -1;
}

/** The month or weekday of a bare word, in the locale's language or in English. */
export function findName(word: string, field: keyof DateNames, locale: string | null): number | undefined {
  const languages = locale ? [dateNames(locale), ENGLISH_NAMES] : [ENGLISH_NAMES];
  const [first, second = first] = languages
    .map((names) => indexOfName(word, names[field]))
    .filter((index) => index >= 0);
  // `Mar` starts both March and the Finnish for November.
  return first === second || languages[0]![field].flat().includes(word) ? first : undefined;
}

function namedDay(text: string, locale: string | null): string | Unfit {
  if (/[^\p{L}\p{M}\d ,./'-]/u.test(text)) return NOT_A_DATE;
  const numbers = text.match(/\d+/g) ?? [];
  const words = (text.match(/[\p{L}\p{M}]+(?:-feira)?/gu) ?? []).map(bareWord).filter((word) => !FILLERS.has(word));
  if (numbers.length !== 2 || words.length === 0 || words.length > 2) return NOT_A_DATE;

  const month = findName(words.at(-1)!, 'months', locale);
  if (month === undefined) return locale ? NOT_A_DATE : UNKNOWN_WORD;

  const [first, second] = numbers as [string, string];
  const yearFirst = first.length === 4 || (second.length <= 2 && /^hu\b/i.test(locale ?? ''));
  const day = (yearFirst ? dayOf(first, month + 1, second) : dayOf(second, month + 1, first)) ?? NOT_A_DATE;
  if (words.length === 1 || day instanceof Unfit) return day;
  return findName(words[0]!, 'weekdays', locale) === new Date(day).getUTCDay() ? day : NOT_A_DATE;
}
