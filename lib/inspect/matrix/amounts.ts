// Exact arithmetic on plain digits.
import { spellUnits } from '../../model/digits.ts';

const placesOf = (digits: string): number => digits.split('.')[1]?.length ?? 0;

/** The digits as a whole number of the last of `places` decimal places. */
function unitsOf(digits: string, places: number): bigint {
  const [whole, fraction = ''] = digits.split('.');
  return BigInt(whole + fraction.padEnd(places, '0'));
}

export function addAmounts(a: string, b: string): string {
  const places = Math.max(placesOf(a), placesOf(b));
  return spellUnits(unitsOf(a, places) + unitsOf(b, places), places);
}

export function compareAmounts(a: string, b: string): number {
  const places = Math.max(placesOf(a), placesOf(b));
  return Math.sign(Number(unitsOf(a, places) - unitsOf(b, places)));
}

/** The decimal places that an amount can't do without. */
export const placesNeeded = (digits: string): number => placesOf(digits.replace(/0+$/, ''));

/** Adds or drops trailing zeros. `places` is at least what the amount needs, so nothing is rounded. */
export function withPlaces(digits: string, places: number): string {
  const [whole, fraction = ''] = digits.split('.');
  return places === 0 ? whole! : `${whole}.${fraction.slice(0, places).padEnd(places, '0')}`;
}
