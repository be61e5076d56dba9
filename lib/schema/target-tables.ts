// All the tables of a dimension or a fact.
import type { Queryable } from '../databases/database.ts';
import { tablesIn } from '../databases/sql.ts';
import { type Layout, type Target, targetsIn } from './layout.ts';
import { adoptedTable, foundTable, linksTable, overtakenTable, queueTable } from './mirror-tables.ts';
import {
  deliveredTable,
  dimensionTable,
  displacedTable,
  factTable,
  logTable,
  sparedTable,
  spellingsTable,
  type StarTable,
} from './star-tables.ts';

function mirrorTables(layout: Layout, target: Target): StarTable[] {
  if (!target.table) return [];
  const own =
    target.kind === 'fact'
      ? [linksTable(layout, target), overtakenTable(layout, target)]
      : [adoptedTable(layout, target)];
  return [...own, queueTable(layout, target), foundTable(layout, target)];
}

/** The table of its members or facts comes first. */
export function tablesOf(layout: Layout, target: Target): StarTable[] {
  const log = logTable(layout, target);
  if (target.kind === 'dimension')
    return [
      dimensionTable(layout, target),
      deliveredTable(layout, target),
      spellingsTable(layout, target),
      log,
      ...mirrorTables(layout, target),
    ];
  const spared = target.key.length > 0 ? [sparedTable(layout, target)] : [];
  return [factTable(layout, target), displacedTable(layout, target), log, ...spared, ...mirrorTables(layout, target)];
}

/** A target that the model has dropped is still kept in line, until the user drops its table. */
export async function withoutDroppedTables(db: Queryable, layout: Layout): Promise<Layout> {
  if (!targetsIn(layout).some(({ retired }) => retired)) return layout;
  const tables = await tablesIn(db, layout.name);
  const isThere = (target: Target): boolean => {
    const { schema, name } = tablesOf(layout, target)[0]!;
    return !target.retired || schema !== layout.name || tables.has(name);
  };
  return { ...layout, dimensions: layout.dimensions.filter(isThere), facts: layout.facts.filter(isThere) };
}
