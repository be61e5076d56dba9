// Which columns of digits are codes, and which are amounts. Text changes no code, and an amount gets room to spare.
import type { ColumnType } from '../model/column-type.ts';
import { namesIdentifier, wordsOf } from '../inspect/profile/choose-type.ts';
import type { ColumnSurvey, Kind } from '../inspect/profile/survey.ts';

/** A `code` identifies something, a `label` describes it, and an `amount` may be added up. */
export type Role = 'code' | 'label' | 'amount' | 'year' | 'other';

export interface Surveyed {
  readonly header: string;
  readonly seen: ColumnSurvey;
  readonly kind: Kind | null;
}

/** These head a column of the thing's numbers as often as one of its amounts. */
const isVague = (header: string): boolean => /\b(line|invoice|order|account)$|^number$/.test(wordsOf(header));
const SHORTEST_CODE = 4;
const LONG_CODE = 8;
/** A workbook's number has 15 digits, so no later rate or formula is rounded in any way that shows. */
const PLACES = 15;
const WHOLE_DIGITS = 13;
const MOST_DIGITS = 38;

/** Codes are handed out in turn, or are long and all of one width, where amounts scatter. */
function isIssued({ digits, filled }: ColumnSurvey): boolean {
  const { least, most, isRound } = digits.range;
  if (!digits.isBare || digits.hasFraction || isRound || least === most) return false;
  const isSerial = most - least + 1 === filled && filled >= 10;
  return isSerial || digits.width >= LONG_CODE || (least >= 1000 && most - least < Math.max(least / 20, 2 * filled));
}

export function isNamedCode({ header, seen: { digits } }: Surveyed): boolean {
  return namesIdentifier(header) && !isVague(header) && digits.isBare && (digits.width > 0 || !digits.hasCents);
}

/** A table's only numbers may be its amounts, whatever they look like, and a dimension would overwrite those. */
function isPlacedAsCode(columns: readonly Surveyed[], i: number, roles: readonly Role[]): boolean {
  const { header, seen } = columns[i]!;
  const { digits } = seen;
  if (!digits.isBare || digits.hasCents) return false;
  const isFollowed = columns.slice(i + 1).some((column) => column.kind === 'number' && !isNamedCode(column));
  const isBeside = i === 0 || isFollowed || roles.includes('amount');
  if (isVague(header) && (isIssued(seen) || (digits.width > 0 && isBeside))) return true;
  if (digits.twins && (i === 0 || digits.width > 1)) return isFollowed || roles.includes('amount');
  // Codes stand before the amounts, and mostly first or before their names.
  const next = columns[i + 1];
  const leads = i === 0 || (next?.kind === null && next.seen.filled > 0);
  const looksLikeCode = (seen.filled > 2 && isIssued(seen)) || (digits.width >= SHORTEST_CODE && leads);
  return looksLikeCode && isFollowed && !roles.includes('amount');
}

export function rolesOf(columns: readonly Surveyed[]): Role[] {
  const roles: Role[] = [];
  function roleOf(column: Surveyed, i: number): Role {
    const { header, seen, kind } = column;
    if (seen.filled === 0 || kind === 'date') return 'other';
    if (kind === 'boolean') return 'label';
    if (isNamedCode(column)) return 'code';
    if (kind === 'number') {
      if (seen.digits.isYears) return 'year';
      return isPlacedAsCode(columns, i, roles) ? 'code' : 'amount';
    }
    if (namesIdentifier(header) || seen.digits.isBare || seen.leadingZeros) return 'code';
    // Amounts with units or with a stray word among them are text, but still amounts.
    if (seen.isFigures || seen.evidence.number.fits * 2 >= seen.filled) return 'amount';
    return seen.isCoded ? 'code' : 'label';
  }
  for (const [i, column] of columns.entries()) roles.push(roleOf(column, i));
  return roles;
}

/** Whole numbers too: nothing in a sample says that next month's will be. */
export function amountType({ wholeDigits, scale }: ColumnSurvey): ColumnType {
  const whole = Math.max(WHOLE_DIGITS, wholeDigits + 3);
  if (whole + Math.min(scale, PLACES) > MOST_DIGITS) return { kind: 'float' };
  const places = Math.min(Math.max(PLACES, scale + 2), MOST_DIGITS - whole);
  return { kind: 'decimal', precision: whole + places, scale: places };
}
