/** Numbers hashes from 0, in the order in which they first come. A Map would allocate for each one. */
export class Numbering {
  size = 0;
  /** A hash and its number plus one in each slot. */
  #slots = new Float64Array(2 * 64);

  numberOf(hash: number): number {
    const at = this.#find(hash);
    if (this.#slots[at + 1] !== 0) return this.#slots[at + 1]! - 1;
    this.#slots[at] = hash;
    this.#slots[at + 1] = ++this.size;
    if (4 * this.size > this.#slots.length) this.#grow();
    return this.size - 1;
  }

  /** In no order. */
  *hashes(): Generator<number> {
    for (let at = 0; at < this.#slots.length; at += 2) if (this.#slots[at + 1] !== 0) yield this.#slots[at]!;
  }

  #find(hash: number): number {
    const slots = this.#slots;
    const mask = slots.length - 2;
    let at = hash & mask;
    while (slots[at + 1] !== 0 && slots[at] !== hash) at = (at + 2) & mask;
    return at;
  }

  #grow(): void {
    const old = this.#slots;
    this.#slots = new Float64Array(2 * old.length);
    for (let from = 0; from < old.length; from += 2) {
      if (old[from + 1] === 0) continue;
      const to = this.#find(old[from]!);
      this.#slots[to] = old[from]!;
      this.#slots[to + 1] = old[from + 1]!;
    }
  }
}
