import type { Cell } from '../records.ts';

const DAY = 86_400_000;
const UNIX_EPOCH_SERIAL = 25_569;
const LAST_SERIAL = 2_958_465;
const DAYS_TO_1904 = 1462;

const TWO_DIGITS = Array.from({ length: 60 }, (_, value) => String(value).padStart(2, '0'));
const two = (value: number): string => TWO_DIGITS[value] ?? String(value);

function clockOf(milliseconds: number): string {
  const seconds = Math.floor(milliseconds / 1000);
  const clock = `${two(Math.floor(seconds / 3600))}:${two(Math.floor(seconds / 60) % 60)}:${two(seconds % 60)}`;
  const fraction = milliseconds % 1000;
  return fraction === 0 ? clock : clock + String(fraction / 1000).slice(1);
}

export function timeCell(days: number): Cell {
  if (Math.abs(days) > LAST_SERIAL) return days;
  const milliseconds = Math.round(Math.abs(days) * DAY);
  return { kind: 'time', clock: (days < 0 && milliseconds > 0 ? '-' : '') + clockOf(milliseconds), days };
}

const dayNames = new Map<number, string>();

function dayName(serial: number): string {
  let name = dayNames.get(serial);
  if (name === undefined) {
    if (dayNames.size > 50_000) dayNames.clear();
    // Excel counts a 29 February 1900 that never was, so the days before it are one off.
    name = new Date((serial + (serial < 60 ? 1 : 0) - UNIX_EPOCH_SERIAL) * DAY).toISOString().slice(0, 10);
    dayNames.set(serial, name);
  }
  return name;
}

/** A number under a date format. One that names no day stays a number, or is a time of day if below 1. */
export function dateCell(serial: number, date1904: boolean): Cell {
  const milliseconds = Math.round(serial * DAY);
  if (milliseconds >= 0 && milliseconds < DAY) return timeCell(serial);
  const wholeDays = Math.floor(milliseconds / DAY);
  const day = wholeDays + (date1904 ? DAYS_TO_1904 : 0);
  if (day < 1 || day === 60 || day > LAST_SERIAL) return serial;
  const [name, time] = [dayName(day), milliseconds - wholeDays * DAY];
  const iso = `${name}T${clockOf(time)}`;
  return time === 0 ? { kind: 'date', iso, day: name } : { kind: 'date', iso };
}

/** The ISO 8601 text of a strict workbook's date cell. What is not a date or time stays text. */
export function isoCell(text: string): Cell {
  const date = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?))?(?:Z|([+-]\d\d:\d\d))?$/.exec(text);
  if (date) {
    const midnight = Date.parse(date[1]!);
    if (Number.isNaN(midnight) || !new Date(midnight).toISOString().startsWith(date[1]!)) return text;
    const instant = new Date(midnight + Math.round(daysOf(date[2] ?? '0:0') * DAY));
    return { kind: 'date', iso: instant.toISOString().replace(/\.?0*Z$/, '') + (date[3] ?? '') };
  }
  const time = /^T?(\d\d:\d\d(?::\d\d(?:\.\d+)?)?)Z?$/.exec(text);
  if (time) return timeCell(daysOf(time[1]!));
  const span = /^P(?:(\d+)D)?T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d+)?)S)?$/.exec(text);
  return span ? timeCell(Number(span[1] ?? 0) + daysOf(`${span[2] ?? 0}:${span[3] ?? 0}:${span[4] ?? 0}`)) : text;
}

function daysOf(clock: string): number {
  const [hours = 0, minutes = 0, seconds = 0] = clock.split(':').map(Number);
  return (hours * 3600 + minutes * 60 + seconds) / 86_400;
}
