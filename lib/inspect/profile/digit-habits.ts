const BARE = /^\d+(?:\.\d+)?$/;
const MOST_REMEMBERED = 5000;

/** How a column's digits are written, which is what tells codes from amounts. */
export class DigitHabits {
  /** Every cell is digits, with at most a point: no sign, unit or mark of thousands. The rest holds only while it is. */
  isBare = true;
  /** Every cell has two places, as money has. */
  hasCents = true;
  hasFraction = false;
  /** Two cells that are one number, such as `4000.1` and `4000.10`. */
  twins: readonly [string, string] | null = null;
  #least = Infinity;
  #most = 0;
  #fractions = 0;
  #isRound = true;
  readonly #spellings = new Map<number, string>();

  /** The digits before the point, if every cell has as many. Otherwise 0. */
  get width(): number {
    const [least, most] = [this.#least, this.#most].map((value) => String(Math.floor(value)).length);
    return this.isBare && least === most ? most! : 0;
  }

  get range(): { least: number; most: number; isRound: boolean } {
    return { least: this.#least, most: this.#most, isRound: this.#isRound };
  }

  get isSmallAndWhole(): boolean {
    return this.isBare && !this.hasFraction && this.#most < 100;
  }

  /** A column of nothing but 2000 and 2050 is more likely the rent. */
  get isYears(): boolean {
    return this.isBare && !this.hasFraction && this.#least >= 1900 && this.#most <= 2100 && !this.#isRound;
  }

  add(text: string): void {
    if (!(this.isBare &&= BARE.test(text))) return;
    const value = Number(text);
    const point = text.indexOf('.');
    this.#least = Math.min(this.#least, value);
    this.#most = Math.max(this.#most, value);
    this.#isRound &&= value % 50 === 0;
    this.hasCents &&= point >= 0 && point === text.length - 3;
    if (point < 0) return;
    this.hasFraction = true;
    if (this.twins || ++this.#fractions > MOST_REMEMBERED) return;
    const other = this.#spellings.get(value) ?? text;
    if (other !== text) this.twins = [other, text];
    this.#spellings.set(value, text);
  }
}
