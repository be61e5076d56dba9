// A row that points at a key which its dimension lacks would join whichever member is given that key.
import { findColumn, readCatalog } from '../../databases/catalog.ts';
import { keyColumn, THEIR_KEY } from '../../schema/columns.ts';
import { type DimensionLayout, referrersOf } from '../../schema/layout.ts';
import { originalsTable } from '../../schema/mirror-tables.ts';
import { isMirrored, type Mirrored, tableLabel } from '../../schema/mirror.ts';
import type { Tables } from '../deliveries/log.ts';
import { NAMED, refusal, TheirTable } from './their-table.ts';

interface Referrer {
  /** The user's table, as they call it. */
  readonly label: string;
  /** Quoted, as is its column of the alias `u`. */
  readonly table: string;
  readonly key: string;
}

/** The mapped columns that hold a dimension's keys. `keptToo` adds the copies of adopted rows, which may come back. */
async function referrers({ tx, layout }: Tables, dimension: DimensionLayout, keptToo: boolean): Promise<Referrer[]> {
  const found: Referrer[] = [];
  for (const { target, reference } of referrersOf(layout, dimension.name)) {
    const name = target.mirror?.columns[keyColumn(reference)];
    if (!name || !isMirrored(target)) continue;
    for (const home of keptToo ? [target.table, originalsTable(layout, target)] : [target.table]) {
      const catalog = await readCatalog(tx, home);
      if (!catalog || !findColumn(catalog, name)) continue;
      const theirs = new TheirTable(tx.dialect, catalog);
      found.push({ label: tableLabel(target.table), table: theirs.table, key: theirs.of('u', name) });
    }
  }
  return found;
}

/** The lowest number, from `floor` on, after which no mapped table refers to any of the next `count` keys. */
export async function skipOrphanedKeys(
  tables: Tables,
  dimension: Mirrored<DimensionLayout>,
  floor: number,
  count: number,
): Promise<number> {
  if (dimension.mirror.isCreated) return floor;
  const held: number[] = [];
  for (const { table, key } of await referrers(tables, dimension, true))
    for (const row of await tables.tx.query(`select distinct ${key} as held from ${table} u where ${key} > ${floor}`))
      held.push(Number(row.held));
  return held.sort((one, other) => one - other).reduce((last, key) => (key <= last + count ? key : last), floor);
}

/** The first table that refers to any `_their_key` of a table, with some of those keys. */
async function findReferring(
  { tx }: Tables,
  among: readonly Referrer[],
  keys: string,
): Promise<{ label: string; held: string } | null> {
  for (const { label, table, key } of among) {
    const rows = await tx.query<{ held: number | string }>(
      `select distinct ${key} as held from ${table} u where ${key} in (select ${THEIR_KEY} from ${keys}) order by held`,
    );
    const held = rows.slice(0, NAMED).map((row) => row.held);
    if (rows.length > 0) return { label, held: `${held.join(', ')}${rows.length > NAMED ? ' and more' : ''}` };
  }
  return null;
}

/** After the table itself has given keys. It doesn't give them again, although the step is rolled back. */
export async function checkKeysFree(tables: Tables, dimension: Mirrored<DimensionLayout>, keys: string): Promise<void> {
  const found = await findReferring(tables, await referrers(tables, dimension, true), keys);
  if (found)
    throw refusal(
      `${tableLabel(dimension.table)} gave new rows keys that orphaned rows of ${found.label} already have: ${found.held}. ` +
        'Load again for the next keys, or reseed the table above the orphans.',
    );
}

/** After versions have been deleted, where no foreign key may be there to object. */
export async function checkKeysUnused(
  tables: Tables,
  dimension: Mirrored<DimensionLayout>,
  keys: string,
): Promise<void> {
  const found = await findReferring(tables, await referrers(tables, dimension, false), keys);
  if (found)
    throw refusal(
      `Rows of ${tableLabel(dimension.table)} would go, and ${found.label} refers to their keys: ${found.held}. ` +
        'If something else has loaded it, run starload adopt to catch up.',
    );
}
