import { damaged, LIMITS, pastLimit } from '../limits.ts';
import { decodeEntities, literalText } from './xml-text.ts';

export const LESS = 0x3c;
const GREATER = 0x3e;
const SLASH = 0x2f;
const QUOTE = 0x22;
const SPACE = 0x20;
const EQUALS = 0x3d;
const APOSTROPHE = 0x27;
const COLON = 0x3a;
const BANG = 0x21;
const QUESTION = 0x3f;

const NOTHING = Buffer.alloc(0);
const INCOMPLETE = -1;
const SKIM_MARGIN = 300;
const MAX_DEPTH = 200;
const MAX_TOKEN_BYTES = 8 * LIMITS.cellCharacters;

/** Whether `expected` stands at `at`. */
export function hasAt(bytes: Buffer, at: number, expected: string): boolean {
  if (at + expected.length > bytes.length) return false;
  for (let i = 0; i < expected.length; i++) if (bytes[at + i] !== expected.charCodeAt(i)) return false;
  return true;
}

const knownNames = new Map<number, string>();

/** A part has a few dozen names, and finding one again is much quicker than making a string. */
function nameAt(bytes: Buffer, start: number, end: number): string {
  let hash = 0;
  for (let at = start; at < end; at++) hash = (hash * 31 + bytes[at]!) & 0xffffff;
  const known = knownNames.get(hash);
  if (known?.length === end - start && hasAt(bytes, start, known)) return known;
  const name = bytes.toString('latin1', start, end);
  if (knownNames.size < 2000 && name.length < 50) knownNames.set(hash, name);
  return name;
}

/** Reads UTF-8 XML from chunks cut anywhere. Names lose their namespace prefix. A DTD is refused. */
export abstract class XmlScanner {
  /** The open elements, outermost first. In `open` and `close`, the last is the parent. */
  protected readonly path: string[] = [];
  /** Character data is added to this unless it is null. */
  protected text: string | null = null;
  #rest: Buffer = NOTHING;
  #bytes: Buffer = NOTHING;
  #attributesStart = 0;
  #attributesEnd = 0;
  #sawRoot = false;

  protected abstract open(name: string): void;
  protected abstract close(name: string): void;

  /** A subclass's shortcut: reads whole elements of a common shape from `at`, and returns where it stopped. */
  protected skim(_bytes: Buffer, at: number): number {
    return at;
  }

  write(chunk: Buffer): void {
    this.#read(joined(this.#rest, chunk), SKIM_MARGIN);
  }

  /** What a shortcut leaves within `margin` of the end waits for the next chunk, with which it may get through. */
  #read(bytes: Buffer, margin: number): void {
    this.#bytes = bytes;
    let at = 0;
    while (at < bytes.length) {
      const from = at;
      at = this.skim(bytes, from);
      if (at > from && bytes.length - at < margin) break;
      const next = bytes[at] === LESS ? this.#markup(bytes, at) : this.#characters(bytes, at);
      if (next === INCOMPLETE) break;
      at = next;
    }
    this.#rest = bytes.subarray(at);
    if (this.#rest.length > MAX_TOKEN_BYTES) throw cellTooLong();
  }

  end(): void {
    this.#read(this.#rest, 0);
    if (!this.#sawRoot || this.path.length > 0 || this.#rest[0] === LESS) throw damaged('its XML is cut off');
  }

  /** An attribute of the element being opened. */
  protected attribute(name: string): string | undefined {
    const bytes = this.#bytes;
    const end = this.#attributesEnd;
    let at = this.#attributesStart;
    for (;;) {
      while (at < end && bytes[at]! <= SPACE) at++;
      if (at >= end) return undefined;
      const isDeclaration = hasAt(bytes, at, 'xmlns');
      let start = at;
      for (; at < end && bytes[at] !== EQUALS && bytes[at]! > SPACE; at++) if (bytes[at] === COLON) start = at + 1;
      const wanted = at - start === name.length && hasAt(bytes, start, name) && !isDeclaration;
      while (at < end && (bytes[at] === EQUALS || bytes[at]! <= SPACE)) at++;
      const quote = bytes[at++];
      if (quote !== QUOTE && quote !== APOSTROPHE) throw damaged('its XML has an attribute without quotes');
      start = at;
      while (at < end && bytes[at] !== quote) at++;
      if (wanted) return decodeEntities(literalText(bytes, start, at));
      at++;
    }
  }

  protected takeText(): string {
    const text = this.text ?? '';
    this.text = null;
    return text;
  }

  #addText(text: string): void {
    this.text += text;
    if (this.text!.length > LIMITS.cellCharacters) throw cellTooLong();
  }

  #characters(bytes: Buffer, at: number): number {
    if (at === bytes.length) return INCOMPLETE;
    const end = bytes.indexOf(LESS, at);
    if (this.text === null) return end < 0 ? bytes.length : end;
    if (end >= 0) this.#addText(decodeEntities(literalText(bytes, at, end)));
    return end;
  }

  #markup(bytes: Buffer, at: number): number {
    if (at + 1 === bytes.length) return INCOMPLETE;
    const second = bytes[at + 1];
    if (second === QUESTION) return after(bytes, '?>', at + 2);
    if (second !== BANG) return this.#tag(bytes, at, second === SLASH);
    if (hasAt(bytes, at, '<!--')) return after(bytes, '-->', at + 4);
    if (at + 9 > bytes.length) return INCOMPLETE;
    if (!hasAt(bytes, at, '<![CDATA[')) throw damaged('its XML has a DTD, which no workbook may have');
    const end = after(bytes, ']]>', at + 9);
    if (end !== INCOMPLETE && this.text !== null) this.#addText(literalText(bytes, at + 9, end - 3));
    return end;
  }

  #tag(bytes: Buffer, from: number, closing: boolean): number {
    const length = bytes.length;
    let nameStart = from + (closing ? 2 : 1);
    let at = nameStart;
    for (; at < length; at++) {
      const byte = bytes[at]!;
      if (byte <= SPACE || byte === GREATER || byte === SLASH) break;
      if (byte === COLON) nameStart = at + 1;
    }
    const nameEnd = at;
    for (let quote = 0; at < length; at++) {
      const byte = bytes[at]!;
      if (byte === LESS) throw damaged('its XML has a tag that is not closed');
      if (quote !== 0) quote = byte === quote ? 0 : quote;
      else if (byte === GREATER) break;
      else if (byte === QUOTE || byte === APOSTROPHE) quote = byte;
    }
    if (at >= length) return INCOMPLETE;

    const name = nameAt(bytes, nameStart, nameEnd);
    if (closing) {
      if (this.path.pop() !== name) throw damaged('its XML tags do not match');
      this.close(name);
      return at + 1;
    }
    const empty = bytes[at - 1] === SLASH;
    this.#attributesStart = nameEnd;
    this.#attributesEnd = empty ? at - 1 : at;
    this.#sawRoot = true;
    this.open(name);
    if (empty) this.close(name);
    else if (this.path.push(name) > MAX_DEPTH) throw damaged('its XML is nested too deeply');
    return at + 1;
  }
}

/** Chunks that lie side by side in memory need no copying. */
function joined(rest: Buffer, chunk: Buffer): Buffer {
  if (rest.length === 0) return chunk;
  const touch = rest.buffer === chunk.buffer && rest.byteOffset + rest.length === chunk.byteOffset;
  return touch ? Buffer.from(rest.buffer, rest.byteOffset, rest.length + chunk.length) : Buffer.concat([rest, chunk]);
}

function after(bytes: Buffer, terminator: string, from: number): number {
  const at = bytes.indexOf(terminator, from, 'latin1');
  return at < 0 ? INCOMPLETE : at + terminator.length;
}

export function cellTooLong(): Error {
  return pastLimit('A cell', LIMITS.cellCharacters, 'characters', 'Shorten it.');
}

export async function scan(scanner: XmlScanner, chunks: AsyncIterable<Buffer>): Promise<void> {
  for await (const chunk of chunks) scanner.write(chunk);
  scanner.end();
}
