// Figures and values as they are shown to people.
import { wallClock } from '../model/wall-clock.ts';

/** A number with its thousands marked. Digits in a string stay exact. */
export function figure(number: number | string): string {
  return String(number).replace(/^-?\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ','));
}

export const counted = (count: number, noun: string): string => `${figure(count)} ${noun}${count === 1 ? '' : 's'}`;

export function clipped(text: string, length: number): string {
  if (text.length <= length) return text;
  const characters = Array.from(text.slice(0, 2 * length + 2));
  return characters.length > length ? `${characters.slice(0, length - 1).join('')}…` : text;
}

/** The last line of a summary. */
export function closingLine(sentences: readonly (string | false)[], failures: number, dryRun: boolean): string {
  return [
    ...sentences,
    failures > 0 && `${counted(failures, 'failure')}.`,
    dryRun && 'This was a dry run, and changed nothing.',
  ]
    .filter(Boolean)
    .join(' ');
}

/** An instant to the minute, on the warehouse's clock. */
export const minuteOf = (instantMs: number, timeZone: string): string =>
  wallClock(instantMs, timeZone).slice(0, 16).replace('T', ' ');

export const madeAt = (timeZone: string): string => `as of ${minuteOf(Date.now(), timeZone)} ${timeZone}`;

/** A word of a command that the user is to type. */
export const shellWord = (word: string): string =>
  /^[\w./:-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
