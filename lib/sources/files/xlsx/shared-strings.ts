import { LIMITS, MB, pastLimit } from '../limits.ts';
import { CellTexts, isPlain, textEnd, textStart } from './plain-text.ts';
import { cellTooLong, hasAt, XmlScanner } from './xml-scanner.ts';
import { decodeEscapes } from './xml-text.ts';

const KEPT_STRINGS = 150_000;
const KEPT_CHARACTERS = 8 * MB;
const PAGE_BYTES = 4 * MB;
const LONGEST_PACKED = 2000;

/**
 * A workbook's table of texts. The first entries, which hold the values that repeat, are kept as strings. The rest are
 * packed as UTF-8, which takes a third of the memory and gives the garbage collector nothing to walk.
 */
export class SharedStrings extends XmlScanner {
  readonly #texts = new CellTexts();
  readonly #kept: string[] = [];
  #keptCharacters = 0;
  /** By place. A packed text is copied for each cell that uses it, so long ones are not packed. */
  readonly #long = new Map<number, string>();
  readonly #pages: Buffer[] = [];
  /** Where each packed text ends, as page * PAGE_BYTES + offset. It starts where the one before ends, or its page starts. */
  #ends = new Uint32Array(0);
  #packed = 0;
  #used = PAGE_BYTES;
  #item = '';

  get(index: number): string | undefined {
    if (index < this.#kept.length) return this.#kept[index];
    const place = index - this.#kept.length;
    if (!(place < this.#packed)) return undefined;
    const end = this.#ends[place]!;
    const page = Math.floor(end / PAGE_BYTES);
    const base = page * PAGE_BYTES;
    const start = place === 0 ? 0 : Math.max(base, this.#ends[place - 1]!);
    if (start === end) return this.#long.get(place) ?? '';
    return this.#pages[page]!.toString('utf8', start - base, end - base);
  }

  protected override skim(bytes: Buffer, from: number): number {
    if (this.path.length !== 1) return from;
    let at = from;
    const prefixed = hasAt(bytes, at, '<x:');
    const head = prefixed ? '<x:si>' : '<si>';
    const tail = prefixed ? '</x:t></x:si>' : '</t></si>';
    while (hasAt(bytes, at, head)) {
      const start = textStart(bytes, at + head.length);
      const end = start < 0 ? -1 : textEnd(bytes, start, tail);
      if (end < 0) break;
      if (this.#packed > 0 && end - start <= LONGEST_PACKED && isPlain(bytes, start, end)) {
        const page = this.#pageFor(end - start);
        let used = this.#used;
        for (let i = start; i < end; i++) page[used++] = bytes[i]!;
        this.#endPacked(used);
      } else {
        this.#add(this.#texts.of(bytes, start, end));
      }
      at = end + tail.length;
    }
    return at;
  }

  protected open(name: string): void {
    if (name === 'si') this.#item = '';
    // The text under `rPh` is a pronunciation aid, not part of the value.
    else if (name === 't' && !this.path.includes('rPh')) this.text = '';
  }

  protected close(name: string): void {
    if (name === 'si') this.#add(this.#item);
    else if (name === 't') this.#item += decodeEscapes(this.takeText());
    if (this.#item.length > LIMITS.cellCharacters) throw cellTooLong();
  }

  #add(text: string): void {
    if (this.#kept.length < KEPT_STRINGS && this.#keptCharacters < KEPT_CHARACTERS) {
      this.#kept.push(text);
      this.#keptCharacters += text.length;
      return;
    }
    const isLong = text.length > LONGEST_PACKED;
    if (isLong) this.#long.set(this.#packed, text);
    const page = this.#pageFor(isLong ? 0 : Buffer.byteLength(text));
    this.#endPacked(this.#used + (isLong ? 0 : page.write(text, this.#used)));
  }

  #pageFor(length: number): Buffer {
    if (this.#used + length >= PAGE_BYTES) {
      this.#pages.push(Buffer.allocUnsafeSlow(PAGE_BYTES));
      this.#used = 0;
    }
    return this.#pages[this.#pages.length - 1]!;
  }

  #endPacked(used: number): void {
    if (this.#kept.length + this.#packed >= LIMITS.sharedStrings) {
      throw pastLimit('The workbook', LIMITS.sharedStrings, 'shared strings');
    }
    if (this.#packed === this.#ends.length) {
      const grown = new Uint32Array(Math.max(1024, this.#packed * 2));
      grown.set(this.#ends);
      this.#ends = grown;
    }
    this.#used = used;
    this.#ends[this.#packed++] = (this.#pages.length - 1) * PAGE_BYTES + used;
  }
}
