import type { Value } from '../../model/column-type.ts';

const WORD = 2 ** 32;
export const HASH_RANGE = 2 ** 53;

function finish(low: number, high: number): number {
  const a = Math.imul(low ^ (low >>> 16), 0x85ebca6b) ^ Math.imul(high ^ (high >>> 13), 0xc2b2ae35);
  const b = Math.imul(high ^ (high >>> 16), 0x85ebca6b) ^ Math.imul(a ^ (a >>> 13), 0xc2b2ae35);
  return (b >>> 11) * WORD + (a >>> 0) || 1;
}

/** 53 bits, and never 0. A cryptographic digest of every cell would take longer than reading the file. */
export function hashText(text: string): number {
  let low = 0x811c9dc5;
  let high = 0x41c6ce57;
  for (let i = 0; i < text.length; i++) {
    const unit = text.charCodeAt(i);
    low = Math.imul(low ^ unit, 0x9e3779b1);
    high = Math.imul(high ^ unit, 0x5f356495);
    high ^= high >>> 15;
  }
  return finish(low, high);
}

/** The same, of a row whose columns each keep to one type. */
export function hashRow(values: readonly Value[]): number {
  let hash = 1;
  for (const value of values) hash = hashPair(hash, value === null ? 0 : hashText(String(value)));
  return hash;
}

/** The hash of two hashes, in their order. */
export function hashPair(first: number, second: number): number {
  return finish(Math.imul(first, 0x9e3779b1) ^ second, Math.imul(first / WORD, 0x5f356495) + second / WORD);
}
