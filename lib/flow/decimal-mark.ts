// Decides which reading of a typed number is meant.
import { isUnpadded, NOT_A_NUMBER, withoutTrailingZeros } from '../model/digits.ts';
import { cleanText } from '../model/text.ts';
import { Unfit } from '../model/unfit.ts';
import { numberMarks } from './locale.ts';
import { type Mark, readNumber } from '../model/typed-number.ts';

/** Gives plain digits, or null for a blank. `row` only serves to name cells in a refusal. */
export type NumberReader = (text: string, row: number) => string | null | Unfit;

export interface Sighting {
  readonly text: string;
  readonly row: number;
}

export interface NumberSettings {
  readonly locale: string | null;
  /** Whether `1.234` may be taken for a decimal, when no locale says. */
  readonly trustPoint: boolean;
  /** Answers for a decimal comma that turns up after a number like `1.234` has been accepted. */
  readonly onDoubt: (accepted: Sighting, comma: Sighting) => Unfit;
  /** Told when the column first shows a decimal mark, or is taken to have one. */
  readonly onMark?: ((mark: Mark) => void) | undefined;
}

const LIKE_THOUSANDS = /^-?[1-9]\d{0,2}\.\d{3}$/;

const AMBIGUOUS = new Unfit("could be a decimal or thousands: set the feed's locale");
export const MIXED = new Unfit("the column mixes decimal points and decimal commas: set the feed's locale");

export function numberReader(settings: NumberSettings): NumberReader {
  return settings.locale ? localeReader(settings.locale) : columnReader(settings);
}

function localeReader(locale: string): NumberReader {
  const { decimal, groups } = numberMarks(locale);
  const [mark, other]: [Mark, Mark] = decimal === ',' ? [',', '.'] : ['.', ','];
  const markCode = mark.charCodeAt(0);
  const foreign = new Unfit(`is not a number as the feed's locale, ${locale}, writes it`);
  return (text) => {
    if (isUnpadded(text, markCode)) return withoutTrailingZeros(mark === '.' ? text : text.replace(',', '.'));
    const clean = cleanText(text);
    if (typeof clean !== 'string') return clean;
    const readings = readNumber(clean);
    if (readings instanceof Unfit) return readings;
    const [ours, theirs] = [readings[mark], readings[other]];
    if (ours === null) return theirs === null ? NOT_A_NUMBER : foreign;
    // French groups with spaces, so it has no reading of `1.234`.
    return theirs !== null && theirs !== ours && !groups.includes(other) && clean.includes(other) ? foreign : ours;
  };
}

/** With no locale, a number stands on its own, and the column as a whole must keep to one decimal mark. */
function columnReader({ trustPoint, onDoubt, onMark }: NumberSettings): NumberReader {
  const seen = { '.': false, ',': false };
  let assumed: Sighting | null = null;
  const see = (mark: Mark): void => {
    if (!seen[mark]) onMark?.(mark);
    seen[mark] = true;
  };
  return (text, row) => {
    if (isUnpadded(text)) {
      const point = text.indexOf('.');
      if (point < 0) return withoutTrailingZeros(text);
      if (!seen[','] && (point !== text.length - 4 || (trustPoint && assumed) || !LIKE_THOUSANDS.test(text))) {
        see('.');
        return withoutTrailingZeros(text);
      }
    }
    const clean = cleanText(text);
    if (typeof clean !== 'string') return clean;
    const readings = readNumber(clean);
    if (readings instanceof Unfit) return readings;
    const { '.': point, ',': comma } = readings;
    if (point === comma) return point ?? NOT_A_NUMBER;

    if (point !== null && comma !== null) {
      if (!trustPoint || clean.includes(',')) return AMBIGUOUS;
      if (seen[',']) return MIXED;
      if (!assumed) onMark?.('.');
      assumed ??= { text: clean, row };
      return point;
    }
    see(point === null ? ',' : '.');
    if (point === null && assumed) return onDoubt(assumed, { text: clean, row });
    return seen['.'] && seen[','] ? MIXED : (point ?? comma);
  };
}
