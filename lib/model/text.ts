import { Unfit } from './unfit.ts';

const SPACE = 0x20;
const TILDE = 0x7e;
/** Anything but printable Latin and currency signs, which no normal form changes. */
const NEEDS_CARE = /[^ -~\u00a1-\u02ff\u20a0-\u20c0]/;
export const NO_BREAK = '\u00a0\u2007\u202f';
const NO_BREAK_SPACES = new RegExp(`[${NO_BREAK}]`, 'g');
/** What `PADDING` matches, for SQL. NUL and the no-break spaces are left out. */
export const PADDING_CHARACTERS =
  ' \t\n\v\f\r\u0085\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2008\u2009\u200a\u200b\u200e\u200f\u2028\u2029\u205f\u2060\u3000\ufeff';
const PADDING = /[\s\0\u0085\u200b\u200e\u200f\u2060]/u;
const LONE_SURROGATE = /\p{Surrogate}/u;

const HAS_NUL = new Unfit('has a NUL character inside it');
const BROKEN_CHARACTER = new Unfit('has half of a Unicode character');

/** Short, printable ASCII with no space at either end, as most cells are. A loop beats a regular expression there. */
function isShortAndClean(text: string): boolean {
  const last = text.length - 1;
  if (last < 0 || last > 24) return false;
  for (let at = 0; at <= last; at++) {
    const unit = text.charCodeAt(at);
    if (unit < SPACE || unit > TILDE) return false;
  }
  return text.charCodeAt(0) !== SPACE && text.charCodeAt(last) !== SPACE;
}

/** Text as every database can store and compare it. Blank is null. */
export function cleanText(text: string): string | null | Unfit {
  if (isShortAndClean(text)) return text;
  if (!NEEDS_CARE.test(text)) return text.trim() || null;
  let start = 0;
  let end = text.length;
  while (start < end && PADDING.test(text[start]!)) start++;
  while (start < end && PADDING.test(text[end - 1]!)) end--;
  const trimmed = text.slice(start, end);
  if (trimmed.includes('\0')) return HAS_NUL;
  if (LONE_SURROGATE.test(trimmed)) return BROKEN_CHARACTER;
  return trimmed.replace(NO_BREAK_SPACES, ' ').normalize('NFC') || null;
}

export function textFitter(length: number | null): (text: string) => string | null | Unfit {
  if (length === null) return cleanText;
  const tooLong = new Unfit(`is longer than ${length} character${length === 1 ? '' : 's'}`);
  return (text) => {
    const clean = cleanText(text);
    return typeof clean === 'string' && clean.length > length ? tooLong : clean;
  };
}

/** Digits and signs as ASCII, where an East Asian keyboard typed them full-width. */
export const narrow = (text: string): string =>
  text.replace(/[\uff01-\uff5e\u3000\u2009]/g, (wide) => wide.normalize('NFKC'));
