// What a row's words show. A word alone never decides: see signs.ts.

const TOTAL_WORDS = [
  '(?:grand|sub|gran|sous|net|page|overall|report)?[ -]?tota(?:l|ls|les|ux|le|li|is|al|alt)',
  '(?:eind|sub)totaal|total (?:général|general|geral|générale)|totale (?:generale|complessivo|parziale)',
  '(?:gesamt|zwischen|end|teil)?(?:summe|ergebnis)|(?:ins)?gesamt|gesamtbetrag',
  'sum|(?:del|total)?summa|suma|somme|somma|soma|som|i alt|yhteensä|razem|ogółem|łącznie|celkem|spolu|součet',
  '(?:mind)?összesen|végösszeg|ukupno|skupaj|kokku|kopā|iš viso|(?:genel |ara )?toplam|jumlah|tổng(?: cộng)?',
  'итого?|всего|общий итог|разом|всього|общо|σύνολο|סה"כ|المجموع|الإجمالي|कुल|รวม',
  '[总總合小]计|[总總総合小]計|総合計|汇总|집계|합계|총계|소계',
].join('|');
const SUMMARY_WORDS = 'average|avg|mean|count|mittelwert|moyenne|promedio';

const WHOLE = new RegExp(`^[\\s*=>(-]*(?:${TOTAL_WORDS})[\\s*:.=)-]*$`, 'iu');
const PART = new RegExp(
  `^[\\s*=>(-]*(?:${TOTAL_WORDS}|${SUMMARY_WORDS})(?![\\p{L}\\p{N}])|[\\s(-](?:${TOTAL_WORDS})[\\s*:.)]*$`,
  'iu',
);
const SUMMARY = new RegExp(`^\\W*(?:${SUMMARY_WORDS})`, 'iu');
const COMPANY =
  /\s(ltd|limited|inc|llc|llp|plc|corp|co|gmbh|ag|s\.?a\.?s?|s\.?l|s\.?r\.?l|b\.?v|n\.?v|oy|ab|se)\.?\s*$/i;
const LONGEST_LABEL = 80;

/** `whole` for "Grand total:", `summary` for "Average", and `part` for "North Total" or "Total Wine". */
export type Label = 'whole' | 'part' | 'summary';

export function totalLabel(text: unknown): Label | null {
  if (typeof text !== 'string' || text.length > LONGEST_LABEL || !PART.test(text)) return null;
  if (WHOLE.test(text)) return 'whole';
  return COMPANY.test(text) ? null : SUMMARY.test(text) ? 'summary' : 'part';
}

const isDigit = (code: number): boolean => code >= 0x30 && code <= 0x39;

/** The quickest way to tell most typed numbers and dates from a label. */
export const mayBeWords = (cell: unknown): boolean =>
  typeof cell === 'string' && !(isDigit(cell.charCodeAt(0)) && isDigit(cell.charCodeAt(cell.length - 1)));

/** Nothing, or a dash or the like, typed to show that a cell has no value. */
export const isFiller = (cell: unknown): boolean =>
  cell === undefined || cell === null || (typeof cell === 'string' && /^[\s*=_.:–—-]*$/.test(cell));

/** `AB-123` and `XYZ-9` have one outline. */
export const outline = (text: string): string =>
  text
    .slice(0, 100)
    .trim()
    .replace(/\p{L}+/gu, 'a')
    .replace(/\d+/g, '9');

/** No digit, a colon at the end, capitals, or no indent. */
const STYLES = [/^\D*$/, /:\s*$/, /^\P{Ll}*\p{Lu}{5}\P{Ll}*$/u, /^\S/];

export const standsOut = (name: string, others: readonly string[]): boolean =>
  others.length > 1 && STYLES.some((style) => style.test(name) && !others.some((other) => style.test(other)));

/** A line drawn with characters, as under the header of a query's output. */
export const RULE = /^\s*[-=_`]{2,}\s*$/;
/** `* Provisional`, `(3 rows)` and `Source: ERP` show by their punctuation that they are no values. */
export const MARKED = /^(?:[*†‡©¹²³#]+\s|[*†‡©¹²³([].*\s|\d\)\s|[^:\d]{1,40}:(?:\s|$))/u;
/** Three words or more, of which a later one is in lower case or a number. */
export const SENTENCE = /^\S+(?=\s+\S+\s+\S).*\s[\p{Ll}\d]/u;
