// The working tables that a target has because a table of the user's mirrors it.
import { createHash } from 'node:crypto';
import { BIGINT, BOOLEAN, DATETIME, INT } from '../databases/sql.ts';
import type { TableColumn, TableName } from '../databases/table.ts';
import {
  GROUP,
  IS_INFERRED,
  LINEAGE_COLUMNS,
  MATCH,
  MATCH_COLUMN,
  PART,
  SERVES_TO,
  SINCE,
  THEIR_KEY,
  VALID_FROM,
  VALID_TO,
} from './columns.ts';
import { type DimensionLayout, type FactLayout, type Layout, namesOf, type Target } from './layout.ts';
import { type Mirrored, tableLabel } from './mirror.ts';
import { dimensionTable, factMatchColumns, type StarTable, workingSchema } from './star-tables.ts';

/** The columns by which a fact's records compete. Without a key, no two do. */
export const identityColumns = (fact: FactLayout): readonly TableColumn[] =>
  fact.key.length > 0 ? factMatchColumns(fact) : LINEAGE_COLUMNS;

export const locatorColumn = (place: number): string => `_at${place}`;

const THEIR_KEY_COLUMN: TableColumn = { name: THEIR_KEY, type: BIGINT };

function working(layout: Layout, target: Target, role: string, columns: readonly TableColumn[]): StarTable {
  const name = `${role}_${target.kind === 'fact' ? 'fact' : 'dim'}_${target.name}`;
  return { schema: workingSchema(layout.name), name, columns, indexes: [] };
}

/** The members or facts that a step has changed, until its end. */
export const queueTable = (layout: Layout, target: Target): StarTable =>
  working(layout, target, 'queue', target.kind === 'fact' ? identityColumns(target) : [MATCH_COLUMN, THEIR_KEY_COLUMN]);

/** Each row of the user's fact: where it is, and which record it shows. */
export function linksTable(layout: Layout, fact: FactLayout): StarTable {
  const locator = (fact.mirror?.locator ?? []).map(({ type }, place) => ({ name: locatorColumn(place), type }));
  const identity = identityColumns(fact);
  const table = working(layout, fact, 'links', [...new Set([...identity, ...LINEAGE_COLUMNS]), ...locator]);
  const byPlace = locator.slice(0, 1).filter(({ type }) => type.kind !== 'text');
  return {
    ...table,
    indexes: [
      { name: `key_${table.name}`, columns: namesOf(identity), unique: true, clustered: true },
      ...byPlace.map(({ name }) => ({ name: `at_${table.name}`, columns: [name] })),
    ],
  };
}

/** The deliveries to a fact without a key that have lost rows to something else. */
export const overtakenTable = (layout: Layout, fact: FactLayout): StarTable =>
  working(layout, fact, 'overtaken', [{ name: PART, type: INT }]);

/** The versions as they were adopted. While a version still has one of these values, the user's row keeps its own. */
export function adoptedTable(layout: Layout, dimension: DimensionLayout): StarTable {
  const table = working(layout, dimension, 'adopted', dimensionTable(layout, dimension).columns);
  return {
    ...table,
    indexes: [
      { name: `key_${table.name}`, columns: [THEIR_KEY], unique: true, clustered: true },
      { name: `match_${table.name}`, columns: [MATCH] },
    ],
  };
}

/** What one step of adopting has worked out outside the database. */
export function foundTable(layout: Layout, target: Target): StarTable {
  const times = [SINCE, VALID_FROM, VALID_TO, SERVES_TO].map((name) => ({ name, type: DATETIME }));
  const columns =
    target.kind === 'fact'
      ? [{ name: '_n', type: INT }, MATCH_COLUMN, { ...MATCH_COLUMN, name: GROUP }]
      : [
          MATCH_COLUMN,
          THEIR_KEY_COLUMN,
          { name: '_key', type: INT },
          { name: '_latest', type: BIGINT },
          { name: IS_INFERRED, type: BOOLEAN },
          ...times,
        ];
  return working(layout, target, 'found', columns);
}

/** Adopted rows as the user's table had them. It has that table's types, so it is made when it is first needed. */
export function originalsTable(layout: Layout, { kind, table }: Mirrored): TableName {
  const digest = createHash('sha256').update(tableLabel(table)).digest('hex').slice(0, 12);
  return { schema: workingSchema(layout.name), name: `originals_${kind}_${digest}` };
}
