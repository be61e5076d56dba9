// Which values a column of the user's table would not keep as they are.
import type { CatalogColumn } from '../databases/catalog.ts';
import type { Value } from '../model/column-type.ts';
import { plainDigits, significantDigits } from '../model/digits.ts';
import { narrow } from '../model/text.ts';
import { fits } from '../schema/widening.ts';

export interface Limit {
  /** Never asked about NULL. */
  readonly fails: (value: NonNullable<Value>) => boolean;
  /** What is wrong with the value, in words that the column's name follows. */
  readonly fault: string;
}

export const TOO_LONG = 'is too long for';
const OUT_OF_RANGE = 'is out of range for';
const ROUNDED = 'would be rounded by';

/** The types that are narrower than their digits tell, in units of their last place. */
const UNITS: Readonly<Record<string, readonly [least: bigint, most: bigint]>> = {
  tinyint: [0n, 255n],
  smallint: [-(2n ** 15n), 2n ** 15n - 1n],
  smallmoney: [-(2n ** 31n), 2n ** 31n - 1n],
  money: [-(2n ** 63n), 2n ** 63n - 1n],
};
const DAYS: Readonly<Record<string, readonly [first: string, last: string]>> = {
  datetime: ['1753-01-01', '9999-12-31'],
  smalldatetime: ['1900-01-01', '2079-06-06'],
};
const GUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

export function limitsOf(column: CatalogColumn, dialect: 'postgres' | 'mssql'): Limit[] {
  const { type, declared } = column;
  switch (type?.kind) {
    case 'text': {
      if (declared === 'uuid' || declared === 'uniqueidentifier')
        return [{ fault: 'is not a GUID, as it must be for', fails: (value) => !GUID.test(String(value)) }];
      const room = type.length ?? Infinity;
      // PostgreSQL counts characters, and SQL Server UTF-16 units.
      const fails = (text: string): boolean =>
        text.length > room && (dialect === 'mssql' || Array.from(text).length > room);
      return room === Infinity ? [] : [{ fault: TOO_LONG, fails: (value) => fails(String(value)) }];
    }
    case 'int':
    case 'bigint':
    case 'decimal':
      // A bare numeric has no limits.
      return declared === 'numeric' ? [] : exactLimits(column);
    case 'float':
      return [{ fault: ROUNDED, fails: (value) => !keepsAsFloat(value, declared === 'real') }];
    case 'date':
    case 'datetime':
      return timeLimits(column);
    default:
      return [];
  }
}

function digitsOf(value: NonNullable<Value>): string {
  if (typeof value === 'string') return value;
  return Number.isSafeInteger(Number(value)) ? String(Number(value)) : significantDigits(Number(value));
}

function exactLimits({ type, declared }: CatalogColumn): Limit[] {
  const scale = type!.kind === 'decimal' ? type!.scale : 0;
  const units = UNITS[declared];
  const isRounded = (digits: string): boolean =>
    digits.includes('.') && digits.length - digits.indexOf('.') > scale + 1;
  const isOutOfRange = (digits: string): boolean => {
    if (!units) return !fits(digits, type!);
    const count = BigInt(plainDigits(digits, scale)!);
    return count < units[0] || count > units[1];
  };
  return [
    { fault: ROUNDED, fails: (value) => isRounded(digitsOf(value)) },
    { fault: OUT_OF_RANGE, fails: (value) => !isRounded(digitsOf(value)) && isOutOfRange(digitsOf(value)) },
  ];
}

/** True when the column would show the same digits. */
function keepsAsFloat(value: NonNullable<Value>, isSingle: boolean): boolean {
  const number = Number(value);
  if (typeof value === 'string' && value.length > 15 && plainDigits(String(number)) !== value) return false;
  const stored = isSingle ? Math.fround(number) : number;
  if (stored === number) return true;
  const shown = [6, 7, 8, 9].map((digits) => Number(stored.toPrecision(digits)));
  return shown.find((each) => Math.fround(each) === stored) === number;
}

function timeLimits({ type, declared, fraction }: CatalogColumn): Limit[] {
  const limit = (fault: string, fails: (time: string) => boolean): Limit => ({
    fault,
    fails: (value) => fails(String(value)),
  });
  if (type!.kind === 'date')
    return [limit('would lose its time of day in', (time) => time.length > 10 && !time.endsWith('T00:00:00'))];
  const days = DAYS[declared];
  if (!days) return fraction >= 6 ? [] : [limit(ROUNDED, (time) => time.slice(20).length > fraction)];
  return [
    limit(OUT_OF_RANGE, (time) => time.slice(0, 10) < days[0] || time.slice(0, 10) > days[1]),
    limit(ROUNDED, (time) => (declared === 'datetime' ? !isTick(time.slice(20)) : Number(time.slice(17)) !== 0)),
  ];
}

/** A datetime counts 300ths of a second. It shows one as .003, and a datetime2 shows the same as .003333. */
function isTick(digits: string): boolean {
  const given = Number(`0.${digits}`);
  const tick = Math.round(given * 300) / 300;
  return tick < 1 && (Number(tick.toFixed(3)) === given || Math.abs(tick - given) < 1e-6);
}

/** True when a cell goes on after the microseconds of the time that was read from it. */
export function hasCutDigits(cell: string, time: string): boolean {
  const digits = narrow(cell);
  if (!/\d{7}/.test(digits)) return false;
  const kept = time.slice(20).padEnd(6, '0');
  return new RegExp(`(?:[.,:]|${time.slice(17, 19)})${kept}0*[1-9]`).test(digits);
}
