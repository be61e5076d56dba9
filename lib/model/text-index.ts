import { hashOf } from './hash.ts';

/** A slot holds a text's hash, its number, and where it starts and ends. An empty one has the number -1. */
const [HASH, NUMBER, START, END, SLOT] = [0, 1, 2, 3, 4];

/**
 * Numbers texts in the order of their adding, for those that are looked up in every row. A `Map` takes several times
 * as long over a text that was just cut from a file, and keeps alive the whole chunk that it was cut from.
 */
export class TextIndex {
  size = 0;
  #slots = new Int32Array(16 * SLOT).fill(-1);
  #units = new Uint16Array(256);
  #used = 0;

  /** -1 if it was never added. */
  numberOf(text: string): number {
    const hash = hashOf(text);
    const slots = this.#slots;
    for (let at = firstSlot(slots, hash); ; at = nextSlot(slots, at)) {
      const number = slots[at + NUMBER]!;
      if (number < 0 || (slots[at + HASH] === hash && this.#holds(slots[at + START]!, slots[at + END]!, text)))
        return number;
    }
  }

  /** Takes a text that is not there yet. */
  add(text: string): void {
    const start = this.#used;
    this.#used += text.length;
    if (this.#used > this.#units.length || (this.size + 1) * SLOT > this.#slots.length * 0.7) this.#grow();
    for (let i = 0; i < text.length; i++) this.#units[start + i] = text.charCodeAt(i);
    fillSlot(this.#slots, hashOf(text), this.size++, start, this.#used);
  }

  #holds(start: number, end: number, text: string): boolean {
    if (end - start !== text.length) return false;
    for (let i = 0; i < text.length; i++) if (this.#units[start + i] !== text.charCodeAt(i)) return false;
    return true;
  }

  #grow(): void {
    const [units, slots] = [this.#units, this.#slots];
    if (this.#used > units.length) {
      this.#units = new Uint16Array(2 * this.#used);
      this.#units.set(units);
    }
    if ((this.size + 1) * SLOT <= slots.length * 0.7) return;
    this.#slots = new Int32Array(2 * slots.length).fill(-1);
    for (let at = 0; at < slots.length; at += SLOT) {
      if (slots[at + NUMBER]! >= 0)
        fillSlot(this.#slots, slots[at + HASH]!, slots[at + NUMBER]!, slots[at + START]!, slots[at + END]!);
    }
  }
}

const firstSlot = (slots: Int32Array, hash: number): number => hash & (slots.length - SLOT);
const nextSlot = (slots: Int32Array, at: number): number => (at + SLOT) & (slots.length - 1);

function fillSlot(slots: Int32Array, hash: number, number: number, start: number, end: number): void {
  let at = firstSlot(slots, hash);
  while (slots[at + NUMBER]! >= 0) at = nextSlot(slots, at);
  slots[at + HASH] = hash;
  slots[at + NUMBER] = number;
  slots[at + START] = start;
  slots[at + END] = end;
}
