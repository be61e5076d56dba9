// Gives equal values one spelling, whether they come from a workbook, a CSV file or either kind of database.
import { UsageError } from '../../errors.ts';
import { createConverter } from '../../flow/convert.ts';
import type { Reading } from '../../flow/reading.ts';
import { plainDigits, significantDigits } from '../../model/digits.ts';
import { cleanText } from '../../model/text.ts';
import { Unfit } from '../../model/unfit.ts';
import type { Cell } from '../../sources/records.ts';
import { showCell } from '../../sources/show-cell.ts';
import type { SourceColumn, SourceKind } from '../../sources/tables/source-dialect.ts';
import { kindOf } from '../profile/choose-type.ts';
import { type ColumnSurvey, type Example, isCode, type Kind, WIDEST } from '../profile/survey.ts';

type Form = Kind | 'uuid' | 'binary' | 'time' | 'text';

/** What one side knows about a column. */
export interface Nature {
  /** Null when it has no values. */
  readonly form: Form | null;
  /** Its type is stored with it, and not guessed from text. */
  readonly typed: boolean;
  /** The bits of a floating-point column. */
  readonly float?: 32 | 64;
  /** The one that its numbers are written with. */
  readonly currency?: string;
  /** A value that can't be read without a locale. */
  readonly doubt?: Example;
}

export interface Rule {
  readonly form: Form;
  /** Numbers are compared to 15 significant digits. */
  readonly rounded: boolean;
}

export type Speller = (cell: Cell | undefined) => string | null;

const PRECEDENCE: readonly Form[] = ['date', 'boolean', 'uuid', 'binary', 'time', 'number'];
const FORMS: Partial<Record<SourceKind, Form>> = {
  integer: 'number',
  decimal: 'number',
  money: 'number',
  float: 'number',
  boolean: 'boolean',
  date: 'date',
  datetime: 'date',
  instant: 'date',
  uuid: 'uuid',
  binary: 'binary',
  version: 'binary',
};
const CLOCK = /^0*(\d+):(\d\d)(?::(\d\d)(?:\.(\d+))?)?$/;
const MIDNIGHT = 'T00:00:00';
export const AS_TEXT: Rule = { form: 'text', rounded: false };

export function declaredNature({ kind, type }: SourceColumn): Nature {
  const form = FORMS[kind] ?? (/^time\b/.test(type) ? 'time' : 'text');
  return { form, typed: form !== 'text', float: kind === 'float' ? (type === 'real' ? 32 : 64) : undefined };
}

export function surveyedNature(seen: ColumnSurvey, header: string, locale: string | null): Nature {
  // Cells that don't convert are compared as text, so half of them are enough.
  const kind = kindOf(seen, header, 0.5);
  const typed = seen.hasNative;
  // As codes, `F` and `N` differ.
  if (kind === 'boolean' && !seen.spellsTruth) return { form: 'text', typed: false };
  const [currency] = seen.currencies;
  if (kind) return { form: kind, typed, currency, doubt: locale ? undefined : seen.evidence[kind].doubt };
  return { form: seen.filled === 0 ? null : seen.hasClocks ? 'time' : 'text', typed: seen.hasClocks };
}

export function ruleFor(title: string, sides: readonly [Nature, Nature]): Rule {
  const [old, now] = sides;
  const agreed = old.form === now.form || old.form === null || now.form === null;
  const forms = sides.filter(({ typed }) => typed || agreed).map(({ form }) => form);
  const form = PRECEDENCE.find((each) => forms.includes(each)) ?? 'text';
  if (old.currency && now.currency && old.currency !== now.currency) return AS_TEXT;
  // Two files that are typed alike can be compared without knowing what they mean.
  if (old.doubt && now.doubt) return AS_TEXT;
  const doubt = old.doubt ?? now.doubt;
  if (doubt && form !== 'text' && old.form !== null && now.form !== null) {
    throw new UsageError(
      `"${doubt.value}" in ${doubt.place} can be read in more than one way. ` +
        `Give --${old.doubt ? 'old' : 'new'}-locale, as in en-GB or de-DE, or compare with --text "${title}".`,
    );
  }
  return { form, rounded: (old.float === undefined) !== (now.float === undefined) };
}

/** The shortest decimal that a 32-bit float stands for: 0.1, and not 0.10000000149. */
function shortestSingle(value: number): number {
  for (let digits = 1; digits < 9; digits++) {
    const shorter = Number(value.toPrecision(digits));
    if (Math.fround(shorter) === Math.fround(value)) return shorter;
  }
  return Number(value.toPrecision(9));
}

export function speller({ form, rounded }: Rule, { float }: Nature, reading: Reading, keepSpaces: boolean): Speller {
  const asText: Speller = (cell) => {
    const text = showCell(cell);
    if (text === null || keepSpaces) return text === '' && reading.delimiter ? null : text;
    const clean = cleanText(text);
    return clean instanceof Unfit ? text : clean;
  };
  if (form === 'text') return asText;
  if (form === 'uuid')
    return (cell) =>
      asText(cell)
        ?.toLowerCase()
        .replace(/^\{(.*)\}$/, '$1') ?? null;
  if (form === 'binary') return (cell) => asText(cell)?.toLowerCase().replace(/^\\x/, '0x') ?? null;
  if (form === 'time') {
    const clock = (_: string, hours: string, minutes: string, seconds = '00', fraction = ''): string =>
      `${hours.padStart(2, '0')}:${minutes}:${seconds}${plainDigits(`0.${fraction}`)!.slice(1)}`;
    return (cell) => asText(cell)?.replace(CLOCK, clock) ?? null;
  }

  const convert = createConverter(WIDEST[form], reading);
  return (given) => {
    const isSingle = float === 32 && typeof given === 'object' && given?.kind === 'float';
    const cell = isSingle ? { ...given, value: shortestSingle(given.value) } : given;
    if (form === 'number' && isCode(cell)) return asText(cell);
    const value = convert(cell);
    if (value === null || value instanceof Unfit) return asText(cell);
    if (form === 'date')
      return (value as string).endsWith(MIDNIGHT) ? (value as string).slice(0, -MIDNIGHT.length) : (value as string);
    // A whole number that lost digits to a float has changed.
    const rounds = rounded && form === 'number' && (value as string).includes('.');
    return rounds ? significantDigits(Number(value)) : String(value);
  };
}
