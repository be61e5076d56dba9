import { mayCombineRows } from './other-rows.ts';
import { CellTexts, textEnd, textStart } from './plain-text.ts';
import { SheetScanner } from './sheet-scanner.ts';
import { hasAt } from './xml-scanner.ts';

// Written out, not imported: V8 folds a module's own constants, and this file is the hot path.
const LESS = 0x3c;
const GREATER = 0x3e;
const SLASH = 0x2f;
const QUOTE = 0x22;
const SPACE = 0x20;
const EQUALS = 0x3d;
const COLON = 0x3a;
const MINUS = 0x2d;
const POINT = 0x2e;
const ZERO = 0x30;
const NINE = 0x39;
const CAPITAL_A = 0x41;
const CAPITAL_Z = 0x5a;
const C = 0x63;
const F = 0x66;
const I = 0x69;
const N = 0x6e;
const R = 0x72;
const S = 0x73;
const T = 0x74;
const V = 0x76;
const X = 0x78;

const POWERS_OF_TEN = Array.from({ length: 16 }, (_, power) => Number(`1e${power}`));
const GIVE_UP = -1;
const SHARED_STRING = -1;

/** Skips the `x:` that programs built on Microsoft's Open XML SDK put before every name. */
function name(bytes: Buffer, at: number): number {
  return bytes[at] === X && bytes[at + 1] === COLON ? at + 2 : at;
}

/** The place after the tag `<letter>`, if that stands at `from`. */
function opening(bytes: Buffer, from: number, letter: number): number {
  const at = name(bytes, from + 1);
  return bytes[from] === LESS && bytes[at] === letter && bytes[at + 1] === GREATER ? at + 2 : GIVE_UP;
}

function closing(bytes: Buffer, from: number, letter: number): number {
  if (from === GIVE_UP || bytes[from] !== LESS || bytes[from + 1] !== SLASH) return GIVE_UP;
  const at = name(bytes, from + 2);
  return bytes[at] === letter && bytes[at + 1] === GREATER ? at + 2 : GIVE_UP;
}

/**
 * Reads rows and cells as Excel, LibreOffice and most libraries spell them, straight from the bytes. A step either
 * reads a whole tag or cell, or changes nothing and leaves it to the general scanner.
 */
export class FastSheetScanner extends SheetScanner {
  readonly #texts = new CellTexts();
  #measured: Buffer | null = null;
  /** Steps start before the last `<`, so that every loop ends at that one or earlier. */
  #last = 0;

  protected override skim(bytes: Buffer, from: number): number {
    const { path } = this;
    if (path.length < 2 || path.length > 3 || path[1] !== 'sheetData') return from;
    if (path.length === 3 && path[2] !== 'row') return from;
    if (bytes !== this.#measured) this.#last = bytes.lastIndexOf(LESS);
    this.#measured = bytes;
    // Reading past a buffer's end would make V8 give up its quickest code, so the last cells are left.
    return this.#steps(bytes, from, this.#last - 100);
  }

  #steps(bytes: Buffer, from: number, last: number): number {
    const { path } = this;
    let at = from;
    while (at < last && bytes[at] === LESS) {
      const start = name(bytes, at + 1);
      let next: number;
      if (path.length === 2) next = this.#rowStart(bytes, start);
      else if (bytes[start] === C) next = this.#wholeCell(bytes, start + 1);
      else next = this.#rowEnd(bytes, at);
      if (next === GIVE_UP) break;
      at = next;
    }
    return at;
  }

  #rowStart(bytes: Buffer, from: number): number {
    if (!hasAt(bytes, from, 'row r="')) return GIVE_UP;
    let at = from + 7;
    let number = 0;
    let byte = bytes[at]!;
    for (; byte >= ZERO && byte <= NINE; byte = bytes[++at]!) number = number * 10 + (byte - ZERO);
    if (byte !== QUOTE) return GIVE_UP;
    while (byte !== GREATER && byte !== LESS) byte = bytes[++at]!;
    if (byte === LESS || bytes[at - 1] !== QUOTE || bytes[at + 1] !== LESS) return GIVE_UP;
    this.startRow(number);
    this.path.push('row');
    return at + 1;
  }

  #rowEnd(bytes: Buffer, from: number): number {
    const at = name(bytes, from + 2);
    if (bytes[from + 1] !== SLASH || !hasAt(bytes, at, 'row>')) return GIVE_UP;
    this.path.pop();
    return at + 4;
  }

  #wholeCell(bytes: Buffer, from: number): number {
    let at = from;
    let column = this.column + 1;
    let style = 0;
    let type = N;
    let byte = bytes[at]!;
    while (byte === SPACE && bytes[at + 2] === EQUALS && bytes[at + 3] === QUOTE) {
      const attribute = bytes[at + 1];
      at += 4;
      byte = bytes[at]!;
      if (attribute === R) {
        let letters = 0;
        for (; byte >= CAPITAL_A && byte <= CAPITAL_Z; byte = bytes[++at]!)
          letters = letters * 26 + (byte - CAPITAL_A + 1);
        let row = 0;
        for (; byte >= ZERO && byte <= NINE; byte = bytes[++at]!) row = row * 10 + (byte - ZERO);
        if (letters === 0 || row !== this.row.row) return GIVE_UP;
        column = letters - 1;
      } else if (attribute === S) {
        for (; byte >= ZERO && byte <= NINE; byte = bytes[++at]!) style = style * 10 + (byte - ZERO);
      } else if (attribute === T) {
        // `s`, `n`, and by their first and second letters `inlineStr` and `str`.
        const isWord = bytes[at + 1] !== QUOTE;
        if (isWord ? !hasAt(bytes, at, byte === I ? 'inlineStr' : 'str') : byte !== S && byte !== N) return GIVE_UP;
        type = isWord && byte === S ? T : byte;
        at += type === I ? 9 : type === T ? 3 : 1;
        byte = bytes[at]!;
      } else return GIVE_UP;
      if (byte !== QUOTE) return GIVE_UP;
      byte = bytes[++at]!;
    }
    if (byte !== GREATER) return this.#emptyCell(bytes, byte === SPACE ? at + 1 : at, column);
    if (type === I) return this.#inlineText(bytes, at + 1, column);
    let start = opening(bytes, at + 1, V);
    if (start === GIVE_UP) start = this.#valueAfterFormula(bytes, at + 1, column);
    if (start === GIVE_UP) return GIVE_UP;
    if (type === T) return this.#storedText(bytes, start, column);
    return this.#storedNumber(bytes, start, column, type === S ? SHARED_STRING : style);
  }

  #emptyCell(bytes: Buffer, at: number, column: number): number {
    if (bytes[at] !== SLASH || bytes[at + 1] !== GREATER) return GIVE_UP;
    this.column = column;
    this.put(null);
    return at + 2;
  }

  /** Reads a formula and the `<v>` after it. The general scanner would note the same formula again, which does no harm. */
  #valueAfterFormula(bytes: Buffer, from: number, column: number): number {
    if (this.context.placeholderZeros || bytes[from] !== LESS) return GIVE_UP;
    const tag = name(bytes, from + 1);
    if (hasAt(bytes, tag, 'f t="shared" si="')) {
      let at = tag + 17;
      let index = 0;
      for (; bytes[at]! >= ZERO && bytes[at]! <= NINE; at++) index = index * 10 + (bytes[at]! - ZERO);
      if (!hasAt(bytes, at, '"/>')) return GIVE_UP;
      this.putFormula(this.sharedFormulas.size > 0 ? this.sharedFormulas.get(index) : undefined, column);
      return opening(bytes, at + 3, V);
    }
    const start = hasAt(bytes, tag, 'f aca="false">') ? tag + 14 : opening(bytes, from, F);
    if (start === GIVE_UP) return GIVE_UP;
    let at = start;
    while (at < this.#last && bytes[at] !== LESS) at++;
    const { row } = this.row;
    const isKept = mayCombineRows(bytes, start, at, row);
    this.putFormula(isKept ? { text: this.#texts.of(bytes, start, at), row, column } : undefined, column);
    const end = closing(bytes, at, F);
    return end === GIVE_UP ? GIVE_UP : opening(bytes, end, V);
  }

  #storedNumber(bytes: Buffer, start: number, column: number, style: number): number {
    const negative = bytes[start] === MINUS;
    const first = negative ? start + 1 : start;
    let at = first;
    let value = 0;
    let byte = bytes[at]!;
    for (; byte >= ZERO && byte <= NINE; byte = bytes[++at]!) value = value * 10 + (byte - ZERO);
    const point = at;
    if (byte === POINT) {
      for (byte = bytes[++at]!; byte >= ZERO && byte <= NINE; byte = bytes[++at]!) value = value * 10 + (byte - ZERO);
    }
    const end = closing(bytes, closing(bytes, at, V), C);
    if (end === GIVE_UP || point === first || at - first > 300) return GIVE_UP;
    if (style === SHARED_STRING && (negative || at !== point)) return GIVE_UP;

    this.column = column;
    if (style === SHARED_STRING) {
      this.put(this.sharedString(value));
      return end;
    }
    // Up to 15 digits and their power of ten are both exact, so one division rounds as parsing the text would.
    if (at - first > 15) value = Number(bytes.toString('latin1', first, at));
    else if (at !== point) value /= POWERS_OF_TEN[at - point - 1]!;
    this.put(this.styledNumber(negative ? 0 - value : value, style));
    return end;
  }

  #storedText(bytes: Buffer, start: number, column: number): number {
    const at = textEnd(bytes, start, '<');
    const end = closing(bytes, closing(bytes, at, V), C);
    if (end !== GIVE_UP) this.#putText(this.#texts.of(bytes, start, at), column);
    return end;
  }

  #inlineText(bytes: Buffer, from: number, column: number): number {
    const prefixed = hasAt(bytes, from, '<x:is>');
    const start = prefixed || hasAt(bytes, from, '<is>') ? textStart(bytes, from + (prefixed ? 6 : 4)) : GIVE_UP;
    const tail = prefixed ? '</x:t></x:is></x:c>' : '</t></is></c>';
    const end = start === GIVE_UP ? GIVE_UP : textEnd(bytes, start, tail);
    if (end === GIVE_UP) return GIVE_UP;
    this.#putText(this.#texts.of(bytes, start, end), column);
    return end + tail.length;
  }

  #putText(text: string, column: number): void {
    this.column = column;
    this.characters += text.length;
    this.put(text);
  }
}
