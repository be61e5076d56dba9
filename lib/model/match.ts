import { createHash } from 'node:crypto';
import type { Value } from './column-type.ts';
import { spellNumber } from './digits.ts';
import type { Column } from './model.ts';

/** Short enough for an index key on SQL Server. */
export const MATCH_LENGTH = 200;

/** The form in which text keys are compared. It is computed here so that no database's collation has a say. */
export function foldCase(text: string): string {
  const lower = text.toLowerCase();
  // Lower-casing spells a capital sigma by its place in the word.
  return lower.includes('ς') ? lower.replaceAll('ς', 'σ') : lower;
}

export function matchPart(value: NonNullable<Value>, caseSensitive: boolean): string {
  if (typeof value !== 'string') return typeof value === 'number' ? spellNumber(value) : String(value);
  return caseSensitive ? value : foldCase(value);
}

/** One string that is equal exactly when two business keys match. Warehouses store it, so it must never change. */
export function matchKey(parts: readonly string[]): string {
  return shortened(parts.length === 1 ? parts[0]! : parts.map((part) => `${part.length}:${part}`).join(''));
}

function shortened(joined: string): string {
  // Only a digest is ever exactly this long, so no short key can equal one.
  if (joined.length < MATCH_LENGTH) return joined;
  return createHash('sha256').update(joined).digest('hex').padEnd(MATCH_LENGTH, '#');
}

/** Makes the match of a key whose parts are at these places of a row. It is null if any of them is empty. */
export function matcherOf(
  key: readonly Pick<Column, 'type' | 'caseSensitive'>[],
  places: readonly number[],
): (values: readonly (Value | undefined)[]) => string | null {
  // Only text is folded: the T of a datetime stays as it is.
  const exact = key.map(({ type, caseSensitive }) => caseSensitive || type.kind !== 'text');
  if (places.length === 1) {
    return (values) => {
      const value = values[places[0]!] ?? null;
      return value === null ? null : shortened(matchPart(value, exact[0]!));
    };
  }
  return (values) => {
    const parts: string[] = [];
    for (let i = 0; i < places.length; i++) {
      const value = values[places[i]!] ?? null;
      if (value === null) return null;
      parts.push(matchPart(value, exact[i]!));
    }
    return matchKey(parts);
  };
}
