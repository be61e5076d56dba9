import { type Mark, readNumber, unsided } from '../../../model/typed-number.ts';
import { Unfit } from '../../../model/unfit.ts';
import type { Cell } from '../../records.ts';

/** A short cut for most typed amounts, whose decimal mark is the feed's. */
const USUAL = {
  '.': /^[-( \p{Sc}]*\d+(,\d{3})*(\.\d+)?[ )\p{Sc}]*$/u,
  ',': /^[-( \p{Sc}]*\d+(\.\d{3})*(,\d+)?[ )\p{Sc}]*$/u,
};

/** A cell's number, or NaN. It only serves to recognise totals, so it may guess a decimal mark: no value comes from it. */
export function amountOf(cell: Cell | undefined, decimalComma = false): number {
  if (typeof cell === 'number') return cell;
  if (typeof cell === 'string') return typedAmount(cell, decimalComma ? ',' : '.');
  if (typeof cell !== 'object' || cell === null) return Number.NaN;
  return cell.kind === 'padded' ? cell.value : cell.kind === 'time' ? cell.days : Number.NaN;
}

function typedAmount(text: string, mark: Mark): number {
  if (text.length === 0 || text.length > 40) return Number.NaN;
  const markCode = mark.charCodeAt(0);
  let digits = 0;
  let divisor = 0;
  let sign = 1;
  let isPlain = true;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code >= 0x30 && code <= 0x39) {
      digits = digits * 10 + code - 0x30;
      divisor *= 10;
    } else if (code === markCode && at > 0 && divisor === 0) divisor = 1;
    else isPlain = false;
    if (code === 0x2d || code === 0x28) sign = -1;
  }
  if (isPlain || USUAL[mark].test(text)) return (sign * digits) / (divisor || 1);
  const read = readNumber(unsided(text).replace(/\s+/g, ' ').trim());
  return read instanceof Unfit ? Number.NaN : Number(read[mark] ?? read['.'] ?? read[','] ?? Number.NaN);
}

/** The last place that a cell shows: 0.01 for `7.50`. */
export function stepOf(cell: Cell | undefined, amount: number): number {
  const typed = typeof cell === 'string' ? /[.,](\d\d?)\D*$/.exec(cell)?.[1] : undefined;
  return 10 ** -(typed?.length ?? placesOf(amount));
}

/** Without the noise of binary fractions. Rounding is slow, and a short number needs none. */
function placesOf(amount: number): number {
  const plain = String(amount);
  const digits = plain.length <= 12 ? plain : String(Number(amount.toPrecision(12)));
  return digits.includes('.') ? digits.length - digits.indexOf('.') - 1 : 0;
}

/** How unlikely it is that a sum comes to this amount by chance: its digits, without zeros at the end. */
export const weightOf = (amount: number): number => amount.toExponential(11).replace(/[-.]|[0.]*e.*/g, '').length;
