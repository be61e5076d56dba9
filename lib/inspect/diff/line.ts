// A row as one sortable line of UTF-8, since millions of strings take far longer to make, sort and collect.
// After three lengths come its key's values, its compared values and the rest, each in JSON and followed by a tab.
export type Spelt = string | null;

/** A stretch of bytes that is never changed. */
export interface Line {
  readonly bytes: Buffer;
  readonly start: number;
  readonly keyEnd: number;
  readonly contentEnd: number;
  readonly end: number;
}

export const HEAD = 12;
const [TAB, QUOTE, BACKSLASH] = [0x09, 0x22, 0x5c];

export class LineBuffer {
  bytes = Buffer.allocUnsafe(1 << 16);
  size = 0;
  /** Where each line's head is. */
  readonly heads: number[] = [];

  startLine(): void {
    this.#reserve(HEAD);
    this.heads.push(this.size);
    this.size += HEAD;
  }

  /** Ends the key, the content or the rest. */
  endPart(part: 0 | 1 | 2): void {
    const head = this.heads[this.heads.length - 1]!;
    this.bytes.writeInt32LE(this.size - head, head + 4 * part);
  }

  add(value: Spelt): void {
    if (value !== null && this.#addPlain(value)) return;
    if (value === null) {
      this.#reserve(NULL.length);
      for (const byte of NULL) this.bytes[this.size++] = byte;
    } else {
      const json = `${JSON.stringify(value)}\t`;
      this.#reserve(3 * json.length);
      this.size += this.bytes.write(json, this.size);
    }
  }

  #addPlain(value: string): boolean {
    this.#reserve(value.length + 3);
    const { bytes } = this;
    let at = this.size;
    bytes[at++] = QUOTE;
    for (let i = 0; i < value.length; i++) {
      const code = value.charCodeAt(i);
      if (code < 0x20 || code > 0x7e || code === QUOTE || code === BACKSLASH) return false;
      bytes[at++] = code;
    }
    bytes[at++] = QUOTE;
    bytes[at++] = TAB;
    this.size = at;
    return true;
  }

  #reserve(more: number): void {
    if (this.size + more > this.bytes.length) this.bytes = Buffer.concat([this.bytes], 2 * (this.size + more));
  }
}

const NULL = Buffer.from('null\t');

/** With its head. */
export const lengthAt = (bytes: Buffer, head: number): number => bytes.readInt32LE(head + 8);

export const lineAt = (bytes: Buffer, head: number): Line => ({
  bytes,
  start: head + HEAD,
  keyEnd: head + bytes.readInt32LE(head),
  contentEnd: head + bytes.readInt32LE(head + 4),
  end: head + lengthAt(bytes, head),
});

/** Puts UTF-8 in the order of JavaScript's strings, where an emoji comes before U+E000. */
const rank = (byte: number): number => (byte === 0xee || byte === 0xef ? byte + 0x10 : byte);

/** Of two stretches that hold as many values, so that neither can be the start of the other. */
export function compareBytes(one: Buffer, from: number, to: number, other: Buffer, otherFrom: number): number {
  for (let at = from, otherAt = otherFrom; at < to; at++, otherAt++) {
    if (one[at] !== other[otherAt]) return rank(one[at]!) - rank(other[otherAt]!);
  }
  return 0;
}

export const compareLines = (a: Line, b: Line): number => compareBytes(a.bytes, a.start, a.end, b.bytes, b.start);
export const compareKeys = (a: Line, b: Line): number => compareBytes(a.bytes, a.start, a.keyEnd, b.bytes, b.start);
export const compareContents = (a: Line, b: Line): number =>
  compareBytes(a.bytes, a.keyEnd, a.contentEnd, b.bytes, b.keyEnd);

function valueEnd(bytes: Buffer, start: number): number {
  let at = start;
  while (bytes[at] !== TAB) at++;
  return at + 1;
}

export function hasNullKey({ bytes, start, keyEnd }: Line): boolean {
  for (let at = start; at < keyEnd; at = valueEnd(bytes, at)) if (bytes[at] !== QUOTE) return true;
  return false;
}

/** The places of the compared values that differ. */
export function changedValues(old: Line, now: Line): number[] {
  const changed: number[] = [];
  for (let at = old.keyEnd, other = now.keyEnd, nth = 0; at < old.contentEnd; nth++) {
    const end = valueEnd(old.bytes, at);
    if (compareBytes(old.bytes, at, end, now.bytes, other) !== 0) changed.push(nth);
    at = end;
    other = valueEnd(now.bytes, other);
  }
  return changed;
}

export function valuesOf({ bytes, start, end }: Line): Spelt[] {
  const unquoted = (json: string): Spelt =>
    json[0] !== '"' || json.includes('\\') ? (JSON.parse(json) as Spelt) : json.slice(1, -1);
  return bytes
    .toString('utf8', start, end - 1)
    .split('\t')
    .map(unquoted);
}
