// Dates and times as a clock on the wall shows them. Nothing here reads the machine's time zone.
import { UsageError } from '../errors.ts';

const ISO =
  /^(\d{4})-(\d\d)-(\d\d)(?:[T ](\d\d):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?(?: ?(Z|[+-]\d\d(?::?\d\d){0,2}))?)?$/i;
const MONTH_LENGTHS = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
const DAY_MS = 86_400_000;
const FURTHEST_ZONE_MS = 14 * 3_600_000;

const pad = (value: number, width: number): string => String(value).padStart(width, '0');

function isDay(year: number, month: number, day: number): boolean {
  const leap = year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0);
  const length = month === 2 && leap ? 29 : (MONTH_LENGTHS[month - 1] ?? 0);
  return year >= 1 && year <= 9999 && day >= 1 && day <= length;
}

/** `2024-01-31`, or null if there is no such day in the years 1 to 9999. */
export function isoDate(year: number, month: number, day: number): string | null {
  return isDay(year, month, day) ? `${pad(year, 4)}-${pad(month, 2)}-${pad(day, 2)}` : null;
}

/** A second's fraction, cut to microseconds. Rounding could move it into the next day, or past the year 9999. */
function fractionOf(digits: string): string {
  const kept = digits.slice(0, 6).replace(/0+$/, '');
  return kept && `.${kept}`;
}

/** Seconds east of Greenwich, from `Z`, `+02`, `-0530` or `+05:30`. */
function offsetSeconds(offset: string): number {
  const [hours = 0, minutes = 0, seconds = 0] = (offset.match(/\d\d?/g) ?? []).map(Number);
  if (hours > 15 || minutes > 59 || seconds > 59) return NaN;
  return (/[-−]/.test(offset) ? -1 : 1) * (hours * 3600 + minutes * 60 + seconds);
}

const zones = new Map<string, { readonly format: Intl.DateTimeFormat; readonly days: Map<number, number> }>();

function zoneOffsetMs(instantMs: number, timeZone: string): number {
  if (timeZone === 'UTC') return 0;
  let zone = zones.get(timeZone);
  if (!zone) {
    zone = { format: new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' }), days: new Map() };
    zones.set(timeZone, zone);
  }
  const { format, days } = zone;
  const at = (ms: number): number => offsetSeconds(format.format(ms).split('GMT')[1]!) * 1000;
  const atStartOf = (day: number): number => days.get(day) ?? days.set(day, at(day * DAY_MS)).get(day)!;
  // Intl is slow, so it is asked about the instant itself only on a day when the clocks change.
  const day = Math.floor(instantMs / DAY_MS);
  return atStartOf(day) === atStartOf(day + 1) ? atStartOf(day) : at(instantMs);
}

/** An instant as a canonical datetime in a time zone. */
export function wallClock(instantMs: number, timeZone: string): string {
  const iso = new Date(instantMs + zoneOffsetMs(instantMs, timeZone)).toISOString();
  return iso.slice(0, 19) + fractionOf(iso.slice(20, 23));
}

/** ISO 8601 text as a canonical datetime, moved to the time zone if it has an offset. Null if it is no such time. */
export function readIso(text: string, timeZone: string): string | null {
  const parts = ISO.exec(text);
  if (!parts) return null;
  const [, year, month, day, hour = '00', minute = '00', second = '00', fraction, offset] = parts;
  if (!isDay(Number(year), Number(month), Number(day))) return null;
  return timeOn(text.slice(0, 10), { hour, minute, second, fraction, offset }, timeZone);
}

/** Each part as ISO 8601 spells it. */
interface Time {
  readonly hour: string;
  readonly minute: string;
  readonly second: string;
  readonly fraction: string | undefined;
  readonly offset: string | undefined;
}

/** The same, for a time on a day that is known to exist. */
export function timeOn(
  date: string,
  { hour, minute, second, fraction, offset }: Time,
  timeZone: string,
): string | null {
  if (hour > '23' || minute > '59' || second > '59') return null;
  let clock = `${date}T${hour}:${minute}:${second}`;
  if (offset) {
    const instantMs = Date.parse(`${clock}Z`) - offsetSeconds(offset) * 1000;
    if (Number.isNaN(instantMs)) return null;
    const moved = wallClock(instantMs, timeZone);
    // The first and last days stand for "always" and "never", so they stay when a zone would push them out of range.
    if (/^(?!0000)\d{4}-/.test(moved)) clock = moved;
  }
  return fraction ? clock + fractionOf(fraction) : clock;
}

/** True for a wall-clock time that no time zone has reached. Whoever wrote it may be in another zone than the model. */
export const isFuture = (clock: string): boolean => clock > wallClock(Date.now() + FURTHEST_ZONE_MS, 'UTC');

/** The time that a user gives with `--at`. */
export function parseClock(text: string, timeZone: string): string {
  const clock = readIso(text.trim(), timeZone);
  if (clock && isFuture(clock))
    throw new UsageError(`--at ${text} is in the future. No later change could become current.`);
  if (clock) return clock;
  throw new UsageError(`"${text}" is not a time. Write it as 2024-01-31, 2024-01-31T09:30 or 2024-01-31T09:30:00Z.`);
}
