// Numbers as people type them: `1.234,56`, `(1,234.56)`, `1234-`, `€ 12`, `12%`.
import { NOT_A_NUMBER, plainDigits } from './digits.ts';
import { memoizeText } from './memoize.ts';
import { narrow } from './text.ts';
import type { Unfit } from './unfit.ts';

export type Mark = '.' | ',';

/** A number's plain digits if its decimal mark is a point, and if it is a comma. Null where it can't be. */
export type Readings = Readonly<Record<Mark, string | null>>;

const ZERO: Readings = { '.': '0', ',': '0' };
const TYPED_SIDE = /(?<=[\d)])\s*[dc]r\.?\s*$|^\s*[dc]r\.?\s*(?=[\d(])/i;
const LONGEST = 400;
const PARTS = /^(\D*?)([.,]?\d(?:[\d.,'’ ]*\d)?[.,]?)(e[+-]?\d{1,3})?(\D*)$/i;
/** Letters may name a sign's country, but `K€` and `M$` are multiples, and must not pass. */
const CURRENCY_SIGN =
  /^([^\P{Sc}¢]|(US?|CA?|AU?|NZ|HK|SG?|R|MX|NT|AR|CL|COL|RD)\$|(CN|JP)¥|[Kk]r\.?|zł|Kč|Ft|S?Fr\.?|lei|лв\.?|руб\.?|грн\.?|Rs\.?|Rp|RM|R|円|元)$/u;

/** Groups of three digits, or India's groups of two before the last three. */
const grouped = (group: string, decimal: string): RegExp =>
  new RegExp(
    `^(\\d*|[1-9]\\d{0,2}([${group}'’ ])\\d{3}(?:\\2\\d{3})*|[1-9]\\d?(?:,\\d\\d)+,\\d{3}(?=\\.|$))(?:[${decimal}](\\d*))?$`,
  );
const GRAMMAR = { '.': grouped(',', '.'), ',': grouped('.', ',') };

let currencyCodes: ReadonlySet<string> | undefined;

function isCurrency(text: string): boolean {
  if (CURRENCY_SIGN.test(text)) return true;
  return /^[A-Z]{3}$/.test(text) && (currencyCodes ??= new Set(Intl.supportedValuesOf('currency'))).has(text);
}

/** Accounting formats show zero as a dash beside the currency: `$ -` or `- €`. */
function isAccountingZero(text: string): boolean {
  const unit = text.replace(/^[-–−] *| *[-–−]$/, '');
  return unit !== text && isCurrency(unit);
}

/** The sign and the power of ten that the text around a `0` stands for. Null if it is anything else. */
const readAffixes = memoizeText((typed: string): { sign: string; shift: number } | null => {
  const around = typed.replace(/[−–]/g, '-');
  const units = around.split(/[-+() 0]+/).filter(Boolean);
  const [unit] = units;
  if (units.length > 1 || (unit && unit !== '%' && !isCurrency(unit))) return null;
  const signs = around.replace(/[^-+()0]/g, '');
  if (!['0', '+0', '0+', '-0', '0-', '(0)'].includes(signs)) return null;
  return { sign: /[-(]/.test(signs) ? '-' : '', shift: unit === '%' ? -2 : 0 };
});

/** Drops a typed Dr or Cr. */
export const unsided = (text: string): string => text.replace(TYPED_SIDE, '');

/** Takes clean text. */
export function readNumber(text: string): Readings | Unfit {
  const parts = text.length <= LONGEST && PARTS.exec(narrow(text).replace(/^(\D*\p{L})\.(?=\d)/u, '$1. '));
  if (!parts) return text.length <= LONGEST && isAccountingZero(text) ? ZERO : NOT_A_NUMBER;
  const [, before = '', body = '', exponent = '', after = ''] = parts;
  // In many countries `12,-` is a round price, not a negative one.
  if (/[.,]$/.test(body) && /^[-–]/.test(after)) return NOT_A_NUMBER;
  const affixes = readAffixes(`${before}0${after}`);
  if (!affixes) return NOT_A_NUMBER;

  const readWith = (mark: Mark): string | null => {
    const [, whole, group, fraction = ''] = GRAMMAR[mark].exec(body) ?? [];
    if (whole === undefined || (group && exponent) || (mark === ',' && whole.includes(','))) return null;
    return plainDigits(`${affixes.sign}${whole.replace(/\D/g, '')}.${fraction}${exponent}`, affixes.shift);
  };
  return { '.': readWith('.'), ',': readWith(',') };
}
