import type { ColumnType } from '../model/column-type.ts';
import { digitsFitter, NOT_A_NUMBER, plainDigits, significantDigits, spellNumber } from '../model/digits.ts';
import { Unfit } from '../model/unfit.ts';
import { MIXED, numberReader } from './decimal-mark.ts';
import type { CellReader, Reading } from './reading.ts';

/** As Excel saves zero from an accounting format with no currency. Any other lone dash may mean "not known". */
const PADDED_ZERO = ' -   ';
const A_DATE = new Unfit('is a date, not a number');

/** By cents: nothing, `.01` and so on. */
const FRACTIONS = Array.from({ length: 100 }, (_, cents) => String(cents / 100).slice(1));

/** Most amounts are whole cents, and whole numbers are much quicker to print than fractions. */
function centsDigits(value: number): string | null {
  const cents = Math.round(Math.abs(value) * 100);
  if (cents > 1e11 || cents / 100 !== Math.abs(value)) return null;
  const whole = Math.floor(cents / 100);
  const digits = spellNumber(whole) + FRACTIONS[cents - whole * 100]!;
  return value < 0 ? `-${digits}` : digits;
}

export function numericReader(type: ColumnType, reading: Reading): CellReader {
  const { locale, delimiter, onDoubt = () => MIXED, onMark } = reading;
  const fit = digitsFitter(type);
  const isInt = type.kind === 'int';
  const whole = isInt || type.kind === 'bigint' || (type.kind === 'decimal' && type.scale === 0);
  const readText = numberReader({ locale, trustPoint: !whole && delimiter !== ';', onDoubt, onMark });

  const fromWorkbook = (value: number): string | number | Unfit => {
    if (isInt && (value | 0) === value) return value | 0;
    return Number.isFinite(value) ? fit(centsDigits(value) ?? significantDigits(value)) : NOT_A_NUMBER;
  };
  const fromProgram = (text: string): string | number | Unfit => {
    const digits = plainDigits(text);
    return digits === null ? NOT_A_NUMBER : fit(digits);
  };

  return (cell, row) => {
    if (typeof cell === 'number') return fromWorkbook(cell);
    if (typeof cell === 'string') {
      const digits = cell === PADDED_ZERO ? '0' : readText(cell, row);
      return typeof digits === 'string' ? fit(digits) : digits;
    }
    if (typeof cell === 'boolean') return fit(cell ? '1' : '0');
    switch (cell.kind) {
      case 'exact':
        return fromProgram(cell.digits);
      case 'float':
        return fromProgram(String(cell.value));
      case 'padded':
        return fromWorkbook(cell.value);
      case 'time':
        return fromWorkbook(cell.days);
      case 'date':
        return A_DATE;
    }
  };
}
