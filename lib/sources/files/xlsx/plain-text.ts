// Shortcuts for the commonest markup. Each gives up on anything else, and the general scanner takes over.
import { LIMITS } from '../limits.ts';
import { hasAt, LESS } from './xml-scanner.ts';
import { decodeEntities, decodeEscapes, literalText } from './xml-text.ts';

const AMPERSAND = 0x26;
const UNDERSCORE = 0x5f;
const RETURN = 0x0d;
/** V8 copies a slice this short. A longer one would keep its whole chunk in memory. */
const LONGEST_COPIED = 12;
const TEXT_TAGS = ['<t>', '<t xml:space="preserve">', '<x:t>', '<x:t xml:space="preserve">'];

/** Where the content of a `<t>` at `at` starts, or -1. */
export function textStart(bytes: Buffer, at: number): number {
  for (const tag of TEXT_TAGS) if (hasAt(bytes, at, tag)) return at + tag.length;
  return -1;
}

/** Where the text from `start` ends, if `closing` follows it. Otherwise -1. */
export function textEnd(bytes: Buffer, start: number, closing: string): number {
  const limit = Math.min(bytes.length, start + LIMITS.cellCharacters);
  let at = start;
  while (at < limit && bytes[at] !== LESS) at++;
  return hasAt(bytes, at, closing) ? at : -1;
}

/** True if the bytes are their own text, with nothing to decode. */
export function isPlain(bytes: Buffer, start: number, end: number): boolean {
  for (let at = start; at < end; at++) {
    const byte = bytes[at]!;
    if (byte >= 0x80 || byte === AMPERSAND || byte === UNDERSCORE || byte === RETURN) return false;
  }
  return true;
}

export class CellTexts {
  #bytes: Buffer | null = null;
  #characters = '';

  of(bytes: Buffer, start: number, end: number): string {
    if (!isPlain(bytes, start, end)) return decodeEscapes(decodeEntities(literalText(bytes, start, end)));
    if (end - start > LONGEST_COPIED) return bytes.toString('latin1', start, end);
    // Cutting a string is several times as quick as making one from bytes.
    if (bytes !== this.#bytes) this.#characters = bytes.toString('latin1');
    this.#bytes = bytes;
    return this.#characters.slice(start, end);
  }
}
