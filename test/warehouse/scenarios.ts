// Random models and deliveries for the property tests. Few keys and values, so that they collide.
import fc from 'fast-check';
import { migrate } from '../../lib/migrate/migrate.ts';
import { ITEMS, ORDERS, shop } from '../support/shop.ts';
import { TestWarehouse } from '../support/warehouse.ts';
import { adoptTables, tablesFor } from './mappings.ts';

export const SEED = Number(process.env.STARLOAD_TEST_SEED ?? 20240229);
export const where = (row) => Number(row.amount) !== 0;
export const dayOf = (n) => `2024-01-${String(n).padStart(2, '0')}`;

const REFUSED = 666;
const day = fc.integer({ min: 1, max: 8 }).map(dayOf);
const sku = fc.constantFrom('a', 'A', 'b', 'B', 'c', 'd');
const ROWS = {
  items: fc.record({ sku, label: fc.constantFrom('x', 'X', null), cost: fc.constantFrom(10, 20, null), since: day }),
  orders: fc.record({
    id: fc.integer({ min: 1, max: 7 }),
    sku: fc.oneof(sku, fc.constantFrom('y', 'Y', 'z', 'Z', null)),
    sold: fc.oneof({ weight: 5, arbitrary: day }, fc.constantFrom('2031-05-05', '2032-05-05')),
    amount: fc.constantFrom(0, 100, 100, 250),
  }),
};

/** A row that the database refuses. No other has its key, so it reaches the table in any order. */
const refusedRow = (feed, n) =>
  feed === 'items'
    ? { sku: `bad${n}`, label: 'x', cost: REFUSED, since: dayOf(1) }
    : { id: 100 + n, sku: `lost${n}`, sold: `2040-01-${10 + n}`, amount: REFUSED };

const edit = (feed) =>
  fc.record({
    name: fc.constantFrom('p', 'p', 'q', 'r'),
    // Most deliveries repeat most of an earlier one, so that chains form.
    base: fc.constantFrom('none', 'own', 'own', 'own', 'own', 'older', 'any', 'any'),
    pick: fc.nat(100),
    dropped: fc.option(fc.nat(5), { freq: 2 }),
    fresh: fc.array(ROWS[feed], { minLength: 2, maxLength: 5 }),
    added: fc.constantFrom(0, 1, 1, 2),
    isBad: fc.nat(7).map((n) => n === 3),
    fate: fc.constantFrom(
      [],
      [],
      [],
      [],
      ['withdraw'],
      ['withdraw'],
      ['reload'],
      ['reload', 'withdraw'],
      ['reload', 'undo'],
    ),
  });

function deliveriesOf(feed, edits, { dimension, fact }) {
  const identity = (row) =>
    feed === 'items' ? row.sku.toLowerCase() + (dimension.effective ? row.since : '') : fact.key ? row.id : row;
  // A row with an empty value in `replaces` would be rejected.
  const filled = (row) => (Array.isArray(fact.replaces) && row.sku === null ? { ...row, sku: 'a' } : row);
  const distinct = (rows) => [...new Map(rows.map((row) => [identity(row), filled(row)])).values()];
  const deliveries = [];
  for (const [place, { name, base, pick, dropped, fresh, added, isBad, fate }] of edits.entries()) {
    const file = `${feed}/${name}.csv`;
    const own = deliveries.filter((each) => each.file === file);
    const earlier = { own: own.at(-1) ?? deliveries.at(-1), older: own.at(-2), any: deliveries[pick % place] }[base];
    const kept = earlier?.sound.filter((_, row) => row !== dropped);
    const sound = distinct(kept ? [...kept, ...fresh.slice(0, added)] : fresh);
    // Under 'all', a row that is published late never reaches the table.
    const isRefused = isBad && (feed === 'items' || fact.replaces !== 'all');
    const rows = isRefused ? [...sound, refusedRow(feed, place)] : sound;
    // A mended model may make other rows of the same version.
    const reloaded = fact.reupload === 'append' || pick % 2 === 0 ? sound : distinct([...sound.slice(1), fresh.at(-1)]);
    deliveries.push({ file, feed, day: dayOf(place + 1), rows, sound, reloaded, isRefused, fate });
  }
  return deliveries;
}

const editsOf = (feed, most) => fc.array(edit(feed), { minLength: 2, maxLength: most, size: 'max' });

export const scenario = fc
  .record({
    dimension: fc.constantFrom(
      { effective: 'since' },
      { effective: 'since', reupload: 'replace' },
      { effective: undefined },
      { effective: undefined, missing: 'close' },
      { effective: undefined, missing: 'close', reupload: 'replace' },
    ),
    fact: fc.constantFrom(
      { key: ['id'] },
      { key: ['id'], reupload: 'replace' },
      { key: undefined, reupload: 'replace' },
      { key: undefined, reupload: 'append' },
      { key: undefined, replaces: ['sku'] },
      { key: ['id'], replaces: ['sku'] },
      { key: undefined, replaces: ['sold', 'sku'], reupload: 'replace' },
      { key: undefined, replaces: 'all' },
      { key: ['id'], replaces: 'all' },
    ),
    items: editsOf('items', 5),
    orders: editsOf('orders', 7),
    // Each number picks what happens next, and to which delivery.
    moves: fc.array(fc.noBias(fc.nat(100_000)), { minLength: 20, maxLength: 120, size: 'max' }),
    // With 40 a batch has room for every delivery, and with 8 one row is enough for a slice.
    stepRows: fc.constantFrom(1, 4, 8, 40),
  })
  .map(({ items, orders, ...settings }) => ({
    ...settings,
    deliveries: [...deliveriesOf('items', items, settings), ...deliveriesOf('orders', orders, settings)],
  }));

export function csvOf(feed, rows) {
  const header = feed === 'items' ? ITEMS : ORDERS;
  const lines = rows.map((row) =>
    header
      .split(',')
      .map((name) => row[name] ?? '')
      .join(),
  );
  return [header, ...lines, ''].join('\n');
}

/** An empty warehouse for a scenario, with constraints of the user's own. */
export async function warehouseFor(target, given, adopted) {
  const { dimension, fact, mapping } = given;
  const tables = mapping ? tablesFor(mapping) : {};
  const w = new TestWarehouse(
    target,
    shop({
      calendar: { from: '2024-01-01', to: '2024-01-31', table: tables.calendar },
      item: { ...dimension, table: tables.item },
      // Rows that nothing else dates can be replaced only in files that have dates of their own.
      itemsFeed: dimension.reupload && !dimension.effective ? { dated: () => dayOf(1) } : {},
      orders: { ...fact, columns: ['id', 'amount'], table: tables.orders },
      ordersFeed: { where },
    }),
  );
  if (mapping) await adoptTables(w, given, adopted);
  const { warehouse } = await migrate(w.db, w.model);
  const checked = mapping ? { Item: 'Unit Cost', 'An Order': 'Net' } : { dim_item: 'cost', fact_orders: 'amount' };
  for (const [place, [table, column]] of Object.entries(checked).entries())
    await w.rows(`alter table $."${table}" add constraint $_${place} check ("${column}" <> ${REFUSED})`);
  return { w, warehouse };
}
