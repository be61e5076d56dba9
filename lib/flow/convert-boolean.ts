import { cleanText } from '../model/text.ts';
import { Unfit } from '../model/unfit.ts';
import { showCell } from '../sources/show-cell.ts';
import { bareWord } from './locale.ts';
import { memoizeText } from '../model/memoize.ts';
import type { CellReader } from './reading.ts';

const NOT_BOOLEAN = new Unfit('is not yes or no');

/** Whole words, none of which means the opposite in another language. */
const YES =
  'true t yes y 1 on ja oui si sim tak ano igen kylla wahr vrai verdadero verdadeiro vero waar sant sand prawda';
const NO =
  'false f no n 0 off nein non nao nee nej nei nie ne nem ei falsch faux falso onwaar falskt falsk usann fałsz';
const WORDS = new Map([
  ...YES.split(' ').map((word) => [word, true] as const),
  ...NO.split(' ').map((word) => [word, false] as const),
]);
/** Initials mean yes only in their own language. */
const INITIALS: Readonly<Record<string, RegExp>> = {
  j: /^(de|nl|sv|da|n[bno])\b/i,
  o: /^fr\b/i,
  s: /^(es|it|pt|ca)\b/i,
};

export function booleanReader(locale: string | null): CellReader {
  const read = (text: string): boolean | null | Unfit => {
    const clean = cleanText(text);
    if (typeof clean !== 'string') return clean;
    const word = /\d/.test(clean) ? clean.replace(/^0*([01])(\.0{1,2}|\.0{4,})?$/, '$1') : bareWord(clean);
    return WORDS.get(word) ?? (word.length === 1 && INITIALS[word]?.test(locale ?? '') ? true : NOT_BOOLEAN);
  };
  const remembered = memoizeText(read);
  return (cell) => {
    if (typeof cell === 'boolean') return cell;
    const text = showCell(cell)!;
    return text.length > 20 ? read(text) : remembered(text);
  };
}
