const DOLLAR = 0x24;
const ZERO = 0x30;
const NINE = 0x39;
const COLON = 0x3a;
const CAPITAL_A = 0x41;
const CAPITAL_Z = 0x5a;
const BRACKET = 0x5b;
const HASH = 0x23;
const BANG = 0x21;
const AT_SIGN = 0x40;

const isOfAddress = (byte: number): boolean =>
  byte === DOLLAR || (byte >= ZERO && byte <= COLON) || (byte >= CAPITAL_A && byte <= CAPITAL_Z);

/**
 * False for most formulas that fill a column, such as `B5*C5` or `D4+C5` in row 5, at the cost of one look at each
 * byte. Only the others are kept for the search for totals.
 */
export function mayCombineRows(bytes: Buffer, start: number, end: number, row: number): boolean {
  let own = 0;
  let others = 0;
  let hasSheet = false;
  let hasRange = false;
  let hasColumn = false;
  for (let at = start; at < end; at++) {
    let byte = bytes[at]!;
    if (byte === COLON) hasRange = true;
    else if (byte === BANG) {
      hasSheet = true;
      while (at + 1 < end && isOfAddress(bytes[at + 1]!)) at++;
    } else if (byte === BRACKET) {
      // `[#This Row]` and `[@Amount]` are a table's ways to name the formula's own row.
      if (bytes[at + 1] === HASH || bytes[at + 1] === AT_SIGN) return false;
      hasColumn = true;
    } else if (byte >= ZERO && byte <= NINE) {
      // Excel writes capitals, but a program may not.
      const letter = bytes[at - 1]! & ~0x20;
      const isRow = bytes[at - 1] === DOLLAR || (letter >= CAPITAL_A && letter <= CAPITAL_Z);
      let number = 0;
      for (; at < end && byte >= ZERO && byte <= NINE; byte = bytes[++at]!) number = number * 10 + (byte - ZERO);
      at--;
      if (!isRow) continue;
      if (number === row) own++;
      else others++;
    }
  }
  // The sheet that it names may be its own.
  return hasColumn || ((hasSheet || hasRange) && own === 0) || others > (own > 0 && !hasRange ? 1 : 0);
}
