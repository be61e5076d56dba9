// What each step reads and writes, from which it follows which steps can run side by side.
import type { Dialect } from '../databases/dialect.ts';
import {
  type DimensionLayout,
  type FactLayout,
  fixedAttributes,
  idOf,
  type Layout,
  referencesOf,
  referrersOf,
  type Target,
} from '../schema/layout.ts';

export interface Claims {
  readonly reads: readonly string[];
  readonly writes: readonly string[];
}

const dimensionId = (name: string): string => `dimension ${name}`;
const referredBy = (target: Target): string[] => referencesOf(target).map(({ dimension }) => dimensionId(dimension));

/** It infers its parents and links its children. It claims no fact, since those wait for it and are moved under the common lock. */
export function dimensionClaims(dialect: Dialect, layout: Layout, dimension: DimensionLayout): Claims {
  const referrers = referrersOf(layout, dimension.name);
  const children = referrers.flatMap(({ target }) => (target.kind === 'dimension' ? target.name : []));
  const changesNotes =
    dimension.versioned ||
    dimension.lookup ||
    fixedAttributes(dimension).length > 0 ||
    referrers.some(({ reference }) => reference.missing);
  return {
    reads: [],
    writes: [
      ...[dimension.name, ...children].map(dimensionId),
      ...referredBy(dimension),
      ...(changesNotes && !dialect.sharesTables ? ['shrunken versions and uses'] : []),
    ],
  };
}

export const inferenceClaims = (dimensions: readonly string[]): Claims => ({
  reads: [],
  writes: dimensions.map(dimensionId),
});

export const factClaims = (fact: FactLayout): Claims => ({ reads: referredBy(fact), writes: [idOf(fact)] });

export const indexClaims = (dialect: Dialect, fact: FactLayout): Claims =>
  dialect.sharesTables ? { reads: [idOf(fact)], writes: [] } : factClaims(fact);

const writesInto = (one: Claims, other: Claims): boolean =>
  one.writes.some((name) => other.writes.includes(name) || other.reads.includes(name));

/** A step without claims needs the warehouse to itself. */
export const clash = (one: Claims | undefined, other: Claims | undefined): boolean =>
  !one || !other || writesInto(one, other) || writesInto(other, one);
