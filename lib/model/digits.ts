// Exact numbers, held as plain digits: `-12.5`, with no padding zeros, exponent or negative zero.
import { type ColumnType, typeName } from './column-type.ts';
import { Unfit } from './unfit.ts';

const SCIENTIFIC = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d{1,3}))?$/i;
const MINUS = 45;
const POINT = 46;
const ZERO = 48;
const NINE = 57;

export const NOT_A_NUMBER = new Unfit('is not a number');
const NOT_WHOLE = new Unfit('is not a whole number');

const UNPADDED = Array.from({ length: 1000 }, (_, value) => String(value));
const PADDED = UNPADDED.map((digits) => digits.padStart(3, '0'));

/** As `String` does, but V8 keeps each result in a cache, which costs more than it saves where numbers seldom repeat. */
export function spellNumber(value: number): string {
  if (value < 0 || (value | 0) !== value) return String(value);
  let digits = '';
  let rest = value | 0;
  for (; rest >= 1000; rest = (rest / 1000) | 0) digits = PADDED[rest % 1000]! + digits;
  return UNPADDED[rest]! + digits;
}

/** The plain digits of a number as a program writes it, times 10 to the power of `shift`. Null for anything else. */
export function plainDigits(text: string, shift = 0): string | null {
  if (shift === 0 && isUnpadded(text)) return withoutTrailingZeros(text);
  const parts = SCIENTIFIC.exec(text);
  if (!parts) return null;
  const [, sign, whole = '', fraction = '', exponent = '0'] = parts;
  return placePoint(sign === '-', whole + fraction, whole.length + Number(exponent) + shift);
}

/** `-12` or `0.50`, with no zero in front and a digit on each side of any point. On so short a text, a loop is quickest. */
export function isUnpadded(text: string, mark = POINT): boolean {
  const first = text.length > 1 && text.charCodeAt(0) === MINUS ? 1 : 0;
  let point = text.length;
  for (let at = first; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === mark && point === text.length) point = at;
    else if (code < ZERO || code > NINE) return false;
  }
  return point > first && point !== text.length - 1 && (point === first + 1 || text.charCodeAt(first) !== ZERO);
}

/** The plain digits of an unpadded number. */
export function withoutTrailingZeros(text: string): string {
  let end = text.length;
  if (text.charCodeAt(end - 1) !== ZERO) return text;
  if (text.includes('.')) {
    while (text.charCodeAt(end - 1) === ZERO) end--;
    if (text.charCodeAt(end - 1) === POINT) end--;
  }
  const digits = text.slice(0, end);
  return digits === '-0' ? '0' : digits;
}

function placePoint(negative: boolean, digits: string, point: number): string {
  let start = 0;
  let end = digits.length;
  while (start < end && digits.charCodeAt(start) === ZERO) start++;
  while (start < end && digits.charCodeAt(end - 1) === ZERO) end--;
  if (start === end) return '0';
  const sign = negative ? '-' : '';
  if (point <= start) return `${sign}0.${'0'.repeat(start - point)}${digits.slice(start, end)}`;
  if (point >= end) return sign + digits.slice(start, end) + '0'.repeat(point - end);
  return `${sign}${digits.slice(start, point)}.${digits.slice(point, end)}`;
}

/** A whole number of the last of `places` decimal places, with all of them: 1990 and 2 give `19.90`. */
export function spellUnits(units: bigint, places: number): string {
  if (places === 0) return String(units);
  const digits = String(units < 0n ? -units : units).padStart(places + 1, '0');
  return `${units < 0n ? '-' : ''}${digits.slice(0, -places)}.${digits.slice(-places)}`;
}

/** A finite number's first 15 significant digits, which leaves out the noise of binary fractions. */
export function significantDigits(value: number): string {
  const shortest = spellNumber(value);
  return shortest.length <= 15 && !shortest.includes('e') ? shortest : plainDigits(value.toPrecision(15))!;
}

/** Rounds half away from zero. */
export function roundDigits(digits: string, scale: number): string {
  const point = digits.indexOf('.');
  if (point < 0 || digits.length - point - 1 <= scale) return digits;
  const negative = digits.startsWith('-');
  let kept = digits.slice(negative ? 1 : 0, point) + digits.slice(point + 1, point + 1 + scale);
  if (digits[point + 1 + scale]! >= '5') kept = String(kept.length < 16 ? Number(kept) + 1 : BigInt(kept) + 1n);
  return placePoint(negative, kept, kept.length - scale);
}

function wholeLength(digits: string): number {
  const start = digits.startsWith('-') ? 1 : 0;
  if (digits.charCodeAt(start) === ZERO) return 0;
  const point = digits.indexOf('.');
  return (point < 0 ? digits.length : point) - start;
}

/** Turns plain digits into a value of a numeric type. */
export function digitsFitter(type: ColumnType): (digits: string) => string | number | Unfit {
  const outOfRange = new Unfit(`is out of range for ${typeName(type)}`);
  switch (type.kind) {
    case 'decimal': {
      const room = type.precision - type.scale;
      return (digits) => {
        const point = digits.indexOf('.');
        if (point < 0 ? digits.length <= room : point <= room && digits.length - point - 1 <= type.scale) return digits;
        if (digits.length > 80 && wholeLength(digits) > room) return outOfRange;
        const rounded = roundDigits(digits, type.scale);
        return wholeLength(rounded) > room ? outOfRange : rounded;
      };
    }
    case 'int':
      return (digits) => {
        const negative = digits.charCodeAt(0) === MINUS;
        let value = 0;
        for (let at = negative ? 1 : 0; at < digits.length; at++) {
          const code = digits.charCodeAt(at);
          if (code === POINT) return NOT_WHOLE;
          value = value * 10 + (code - ZERO);
        }
        if (negative) value = -value;
        return (value | 0) === value ? value | 0 : outOfRange;
      };
    case 'bigint':
      return (digits) => {
        if (digits.includes('.')) return NOT_WHOLE;
        if (digits.length < 19) return digits;
        return digits.length <= 20 && BigInt.asIntN(64, BigInt(digits)) === BigInt(digits) ? digits : outOfRange;
      };
    default:
      return (digits) => {
        const value = Number(digits);
        // SQL Server's float has no subnormal numbers.
        const fits = Number.isFinite(value) && (digits === '0' || Math.abs(value) >= 2.23e-308);
        return fits ? value : outOfRange;
      };
  }
}
