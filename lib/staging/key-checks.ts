// The checks that a row must pass to belong to its targets, after the row flow has accepted its values.
import { typeName, type Value } from '../model/column-type.ts';
import { CALENDAR } from '../model/model.ts';
import { type Layout, named, namesOf, referencesFrom, type Target } from '../schema/layout.ts';
import { requiredColumns, type StageShape, takesBranch } from '../schema/stage-tables.ts';
import { END_OF_TIME } from '../schema/star-tables.ts';
import { fits, holds } from '../schema/widening.ts';
import type { TableChecks } from './table-checks.ts';

export interface KeyCheck {
  /** The place of the column in its feed. */
  readonly column: number;
  readonly fails: (value: Value) => boolean;
  /** For a fault that converting the cell has hidden. It is asked only about a value that `fails`. */
  readonly showsIn?: (cell: string, value: Value) => boolean;
  readonly reason: string;
}

const isEmpty = (value: Value): boolean => value === null;
const LAST_DAY = END_OF_TIME.slice(0, 10);

/** The checks for each branch of the feed. */
export function keyChecks(layout: Layout, shape: StageShape, tables: TableChecks): KeyCheck[][] {
  return shape.feed.branches.map((_, branch) =>
    shape.targets
      .filter((target) => takesBranch(target, shape.feed, branch))
      .flatMap((target) => [...checksOf(layout, shape, target), ...tables.of(target)]),
  );
}

function checksOf(layout: Layout, { feed }: StageShape, target: Target): KeyCheck[] {
  const placeOf = (name: string): number => namesOf(feed.columns).indexOf(name);
  const owner = target.kind === 'dimension' && target.lookup ? 'a lookup table' : target.name;
  const checks = requiredColumns(target).map((name): KeyCheck => {
    const role = namesOf(target.key).includes(name)
      ? 'in the key'
      : target.kind === 'fact'
        ? name === target.asOf?.name
          ? 'the asOf'
          : 'in the replaces'
        : 'the effective date';
    return { column: placeOf(name), fails: isEmpty, reason: `is empty, but is ${role} of ${owner}` };
  });
  if (target.kind === 'dimension' && target.effective) {
    const fails = (value: Value): boolean => value !== null && (value as string) >= LAST_DAY;
    checks.push({
      column: placeOf(target.effective),
      fails,
      reason: `can't take effect on ${LAST_DAY}, where history ends`,
    });
  }
  for (const { dimension, by } of referencesFrom(target, feed).filter(
    (reference) => reference.dimension !== CALENDAR,
  )) {
    named(layout.dimensions, dimension).key.forEach(({ type }, place) => {
      if (holds(type, named(feed.columns, by[place]!).type)) return;
      const fails = (value: Value): boolean => value !== null && !fits(value, type);
      checks.push({
        column: placeOf(by[place]!),
        fails,
        reason: `does not fit the key of ${dimension}, which is ${typeName(type)}`,
      });
    });
  }
  return checks;
}
