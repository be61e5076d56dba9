// What the stored tables hold, as far as that decides which changes they can take.
import type { Queryable } from '../databases/database.ts';
import { anyRow } from '../databases/sql.ts';
import { ledgerOf } from '../ledger/ledger-tables.ts';
import { ADOPTION_FEED, IN_FORCE } from '../ledger/part.ts';
import { MATCH, PART, STAYS, UNTIL } from '../schema/columns.ts';
import {
  type DimensionLayout,
  hasPast,
  idOf,
  type Layout,
  listOf,
  referrersOf,
  type Target,
  targetsIn,
} from '../schema/layout.ts';
import {
  deliveredTable,
  dimensionTable,
  displacedTable,
  factTable,
  logTable,
  type StarTable,
} from '../schema/star-tables.ts';
import type { Renaming } from './renames.ts';

const STATES_IN_FORCE = IN_FORCE.map((state) => `'${state}'`).join(', ');

export interface Contents {
  /** The targets that show delivered rows, or that taking a delivery back could make show some. */
  readonly filled: ReadonlySet<string>;
  /** By dimension: the attributes that are to move to another list, although some member's versions differ in them. */
  readonly varying: ReadonlyMap<string, readonly string[]>;
}

/** An older format has no log, and keeps only the records that stand. */
export async function filledTargets(db: Queryable, layout: Layout, isOutdated: boolean): Promise<Set<string>> {
  const { dialect } = db;
  const ledger = ledgerOf(dialect, layout.name);
  function evidenceOf(target: Target): string[] {
    const log = dialect.table(logTable(layout, target));
    const notWithdrawn = (
      records: StarTable,
    ): string => `${dialect.table(records)} r join ${log} o on o.part_id = r.${PART}
      join ${log} l on l.chain = o.chain and l.link >= o.link and (r.${UNTIL} is null or l.link < r.${UNTIL})
      join ${ledger.parts} p on p.part_id = l.part_id where p.state in (${STATES_IN_FORCE})`;
    if (target.kind === 'fact') {
      const shown = dialect.table(factTable(layout, target));
      return isOutdated ? [shown] : [shown, `${notWithdrawn(displacedTable(layout, target))} and r.${STAYS} = 1`];
    }
    const records = deliveredTable(layout, target);
    return isOutdated
      ? [dialect.table(records)]
      : [notWithdrawn(records), `${ledger.erased} where dimension = '${target.name}'`];
  }
  const filled = new Set<string>();
  for (const target of targetsIn(layout)) {
    for (const rows of evidenceOf(target))
      if (!filled.has(idOf(target)) && (await anyRow(db, rows))) filled.add(idOf(target));
  }
  return filled;
}

export async function varyingAttributes(
  db: Queryable,
  stored: Layout,
  { renamed }: Renaming,
  wanted: Layout,
): Promise<Contents['varying']> {
  const { dialect } = db;
  const varying = new Map<string, string[]>();
  for (const [place, { name, attributes }] of renamed.dimensions.entries()) {
    const old = stored.dimensions[place]!;
    const table = dialect.table(dimensionTable(stored, old));
    const next = wanted.dimensions.find((each) => each.name === name)?.attributes ?? [];
    const found: string[] = [];
    for (const [at, attribute] of attributes.entries()) {
      const becomes = next.find((each) => each.name === attribute.name);
      if (!hasPast(attribute) || !becomes || listOf(becomes) === listOf(attribute)) continue;
      const value = (alias: string): string => {
        const column = `${alias}.${dialect.quote(old.attributes[at]!.name)}`;
        return attribute.type.kind === 'text' ? dialect.binary(column) : column;
      };
      const differing = `${table} a join ${table} b on b.${MATCH} = a.${MATCH} where ${dialect.differs([[value('a'), value('b')]])}`;
      if (await anyRow(db, differing)) found.push(attribute.name);
    }
    varying.set(name, found);
  }
  return varying;
}

/** The user's tables that nothing has been delivered to, nor refers to. The ledger knows nothing of them that `adopt` can't read again. */
export async function onlyAdopted(db: Queryable, layout: Layout, filled: ReadonlySet<string>): Promise<Set<string>> {
  const { parts } = ledgerOf(db.dialect, layout.name);
  const ids = new Set<string>();
  for (const target of [...layout.facts, ...layout.dimensions].filter(({ mirror }) => mirror?.isCreated === false)) {
    const delivered = `${db.dialect.table(logTable(layout, target))} l join ${parts} p on p.part_id = l.part_id
      where p.feed <> '${ADOPTION_FEED}' and p.state in (${STATES_IN_FORCE})`;
    if (!(await anyRow(db, delivered))) ids.add(idOf(target));
  }
  const isNeeded = (dimension: DimensionLayout): boolean =>
    ids.has(idOf(dimension)) &&
    referrersOf(layout, dimension.name).some(({ target }) => filled.has(idOf(target)) && !ids.has(idOf(target)));
  // A dimension that stays needs its own parents in turn.
  for (let needed = layout.dimensions.find(isNeeded); needed; needed = layout.dimensions.find(isNeeded))
    ids.delete(idOf(needed));
  return ids;
}
