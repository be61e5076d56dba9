const MOST_REMEMBERED = 5000;

const EXACT_DIGITS = 15;

/** The value of digits with at most a point between them, or else NaN. A loop is far quicker than a pattern and `Number`. */
export function bareValue(text: string): number {
  let digits = 0;
  let divisor = 0;
  for (let at = 0; at < text.length; at++) {
    const digit = text.charCodeAt(at) - 0x30;
    if (digit >= 0 && digit <= 9) {
      digits = digits * 10 + digit;
      divisor *= 10;
    } else if (text[at] === '.' && divisor === 0 && at > 0) divisor = 1;
    else return NaN;
  }
  if (text === '' || divisor === 1) return NaN;
  return text.length > EXACT_DIGITS ? Number(text) : digits / (divisor || 1);
}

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
    const value = this.isBare ? bareValue(text) : NaN;
    if (!(this.isBare = value >= 0)) return;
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
