// A column's type, with room to grow.
import type { ColumnType } from '../../model/column-type.ts';
import type { SourceColumn } from '../../sources/tables/source-dialect.ts';
import type { ColumnSurvey, Kind } from './survey.ts';

const TEXT_LENGTHS = [20, 50, 100, 200, 400, 1000, 2000, 4000];
const MOST_DIGITS = 38;

/** What is written in digits, but may start with a zero next month. */
const LABEL = /\b(zip|zipcode|postal|postcode|plz|phone|telephone|tel|fax|iban|ean|upc|gtin|isbn|barcode|ssn)\b/;
/** What may be whole in a sample, but not for long. */
const MEASURE =
  /\b(amount|amt|price|cost|total|value|revenue|sales|tax|vat|net|gross|discount|balance|fee|rate|salary|margin|profit|weight|hours|betrag|preis|umsatz|montant|prix|importe|precio)\b/;
const IDENTIFIER =
  /(\b(id|no|nr|num|number|code|key|ref|sku|line|invoice|order|guid|uuid)|nummer|[a-z]{4}((?<!pa)id|nr)|#)$/;
const DAY = /\b(date|day|dt|datum|fecha)\b/;

/** `OrderNo.` and `order_no` are both `order no`. */
export function wordsOf(header: string): string {
  const parted = header.replace(/(\p{Ll})(\p{Lu})|(\p{Lu})(\p{Lu}\p{Ll}{2})/gu, '$1$3 $2$4');
  return (parted.toLowerCase().match(/[\p{L}\p{N}\p{M}]+|#/gu) ?? []).join(' ');
}

export const namesIdentifier = (header: string): boolean => IDENTIFIER.test(wordsOf(header));

/** The kind that at least this share of the cells have, or would have with the right locale. Null means text. */
export function kindOf(column: ColumnSurvey, header: string, share = 1): Kind | null {
  const holds = (kind: Kind): boolean =>
    column.filled > 0 && column.filled - column.evidence[kind].misfits >= column.filled * share;
  const words = wordsOf(header);
  if (holds('boolean') && column.isYesOrNo) return 'boolean';
  const { doubts } = column.evidence.date;
  const isCompactDay = column.wholeDigits === 8 && DAY.test(words);
  if (holds('date') && (column.plainDates + doubts > 0 || isCompactDay)) return 'date';
  if (!holds('number') || column.hasCodes || column.currencies.size > 1) return null;
  const isWhole = column.scale === 0 && !column.showsFraction;
  return isWhole && (column.wholeDigits > 18 || LABEL.test(words)) && !MEASURE.test(words) ? null : 'number';
}

export function textType(longest: number): ColumnType {
  return { kind: 'text', length: longest === 0 ? 200 : (TEXT_LENGTHS.find((length) => length >= 2 * longest) ?? null) };
}

function decimalType({ wholeDigits, scale }: ColumnSurvey): ColumnType {
  if (wholeDigits + scale > MOST_DIGITS) return { kind: 'float' };
  const places = Math.min(scale <= 4 ? 4 : scale + 2, MOST_DIGITS - wholeDigits);
  return { kind: 'decimal', precision: Math.min(MOST_DIGITS, Math.max(15, wholeDigits + 3) + places), scale: places };
}

export function chooseType(column: ColumnSurvey, header: string, kind: Kind | null): ColumnType {
  if (kind === null) return textType(column.longest);
  if (kind === 'boolean') return { kind };
  if (kind === 'date') return { kind: column.hasTime ? 'datetime' : 'date' };
  const isMeasure = column.currencies.size > 0 || (MEASURE.test(wordsOf(header)) && !namesIdentifier(header));
  if (column.scale > 0 || column.showsFraction || column.evidence.number.doubts > 0 || isMeasure) {
    return decimalType(column);
  }
  return { kind: column.wholeDigits <= 7 ? 'int' : 'bigint' };
}

/** The type that holds whatever a source's column can. Where the source sets no bounds, what was `seen` does. */
export function declaredType({ kind, type }: SourceColumn, seen?: ColumnSurvey): ColumnType {
  const [size, scale = 0] = /\((\d+)(?:, *(\d+))?\)/.exec(type)?.slice(1).filter(Boolean).map(Number) ?? [];
  switch (kind) {
    case 'integer':
      return { kind: /^(tinyint|smallint|int|integer)$/.test(type) ? 'int' : 'bigint' };
    case 'decimal':
      if (size && size <= MOST_DIGITS && scale <= size) return { kind, precision: size, scale };
      return seen ? decimalType(seen) : { kind, precision: MOST_DIGITS, scale: 12 };
    case 'money':
      return { kind: 'decimal', precision: 21, scale: 4 };
    case 'instant':
      return { kind: 'datetime' };
    case 'float':
    case 'boolean':
    case 'date':
    case 'datetime':
      return { kind };
    case 'uuid':
      return { kind: 'text', length: 36 };
    default: {
      // PostgreSQL counts an emoji once, and a model twice.
      const fits = kind === 'text' && size && size <= 4000 && size >= (seen?.longest ?? 0);
      return { kind: 'text', length: fits ? size : null };
    }
  }
}
