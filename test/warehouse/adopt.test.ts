import { expect, test } from 'vitest';
import { openDatabase } from '../../lib/databases/open.ts';
import { checkWarehouse } from '../../lib/inspect/check/warehouse.ts';
import { runAdopt } from '../../lib/run/local/run-adopt.ts';
import { onEachDatabase } from '../support/databases.ts';
import { ITEMS, ORDERS, shop } from '../support/shop.ts';
import { runAll } from '../support/user-tables.ts';
import { apiOf, ref, TestWarehouse } from '../support/warehouse.ts';
import {
  addItems,
  addOrders,
  BOLT,
  everything,
  existing,
  findings,
  ITEM_TABLE,
  modelOf,
  ROWS,
  SOLD,
} from './old-shop.ts';

onEachDatabase('adopting', (target) => {
  test('untidy history is listed, stays until its own member changes, and comes back exactly', async () => {
    const w = await existing(
      target,
      `('back', 'x', 1, '2023-01-01', '2019-01-01', null), ('back', 'x', 2, '2023-06-01', '2019-06-01', null),
       ('over', 'x', 1, '2023-01-01', '2023-09-01', null), ('over', 'x', 1, '2023-06-01', null, 'Current'),
       ('two', 'old', 1, '2023-01-01', null, 'Current'), ('TWO', 'new', 2, '2023-01-01', null, 'Current'),
       (null, 'nobody', 0, null, null, null)`,
      `(1, 1, 20230201, 1), (2, 3, 20240301, 2), (3, 99, 20230201, 3), (4, 7, 20230201, 4), (5, 6, 20240301, 5)`,
    );
    const before = await everything(w);
    const { oddities } = await apiOf(w).adopt();
    expect(oddities.map(({ kind, count }) => `${kind} ${count}`)).toEqual([
      'ends-before-start 2',
      'overlapping-versions 2',
      'two-current-versions 1',
      'no-current-version 1',
      'type1-history 1',
      'unknown-member 1',
      'orphaned-keys 1',
      'wrong-version 1',
    ]);
    w.put('items/same.csv', `${ITEMS}\nback,x,2,2023-06-01\nover,x,1,2024-01-01\nTWO,new,2,2024-01-01`);
    await w.load();
    expect(await everything(w)).toEqual(before);

    w.put('items/new.csv', `${ITEMS}\nback,x,2,2024-02-01\nover,x,5,2023-03-01\nTWO,new,3,2024-02-01`);
    w.put('orders/1.csv', `${ORDERS}\n3,back,2023-07-01,30\n4,,2023-02-01,40`);
    await w.load();
    await w.expect(
      ROWS,
      `1  | back | x      | 1 | 2023-01-01 | 2019-01-01 | ∅
       2  | back | x      | 2 | 2023-06-01 | 2019-06-01 | ∅
       3  | over | x      | 1 | 2023-01-01 | 2023-03-01 | ∅
       4  | over | x      | 1 | 2023-06-01 | ∅          | Current
       5  | two  | old    | 1 | 2023-01-01 | 2023-01-01 | ∅
       6  | TWO  | new    | 2 | 2023-01-01 | 2024-02-01 | ∅
       7  | ∅    | nobody | 0 | ∅          | ∅          | ∅
       8  | back | x      | 2 | 2024-02-01 | ∅          | Current
       9  | over | x      | 5 | 2023-03-01 | 2023-06-01 | ∅
       10 | TWO  | new    | 3 | 2024-02-01 | ∅          | Current`,
    );
    await w.expect(SOLD, '1 | 1 | 1\n2 | 3 | 2\n3 | 2 | 30\n4 | ∅ | 40\n5 | 10 | 5');
    expect(await findings(w)).toEqual([]);
    await apiOf(w).undo();
    expect(await everything(w)).toEqual(before);
    await apiOf(w).undo();
    expect((await apiOf(w).undo()).inputs).toEqual([]);
    expect(await everything(w)).toEqual(before);
  });

  test('a new version carries on unknown columns, and a replaced row returns with its key and them', async () => {
    const w = await existing(target, BOLT, '(1, 1, 20240105, 10), (1, 1, 20240105, 10)', {
      orders: { key: undefined, replaces: ['id'], columns: ['id', 'amount'] },
    });
    await runAll(w, `update $."Item" set note = 'mine'; update $."Orders" set note = 'mine'`);
    const before = await everything(w);
    await apiOf(w).adopt();
    w.put('items/1.csv', `${ITEMS}\nA,Bolt,11,2024-02-01`);
    w.put('orders/1.csv', `${ORDERS}\n1,Z,2024-02-05,7`);
    await w.load();
    await w.expect(
      'select "Code", label, cost, note from $."Item"',
      'A | Bolt | 10 | mine\nA | Bolt | 11 | mine\nZ | Not Available | ∅ | ∅',
    );
    await w.expect('select * from $."Orders"', '3 | 1 | 3 | 20240205 | 7 | ∅');
    expect((await apiOf(w).report({ rows: ['item'], sum: ['amount'] })).fact).toBe('orders');
    expect(JSON.stringify(await apiOf(w).status())).toContain('"members":2');
    await apiOf(w).undo();
    expect(await everything(w)).toEqual(before);
  });

  test('a row that was removed, and then delivered anew, returns as it was adopted', async () => {
    const w = await existing(target, BOLT, '(1, 1, 20240105, 10)', { orders: { replaces: ['sold'] } });
    await w.rows(`update $."Orders" set note = 'mine'`);
    const before = await everything(w);
    await apiOf(w).adopt();
    w.put('orders/1.csv', `${ORDERS}\n2,A,2024-01-05,20`);
    await w.load();
    w.put('orders/2.csv', `${ORDERS}\n1,A,2024-01-06,11`);
    await w.load();
    await apiOf(w).withdraw('orders/*');
    expect(await everything(w)).toEqual(before);
  });

  test('a load is held once something else has written, until adopt catches up in small steps', async () => {
    const w = await existing(target, BOLT, '(1, 1, 20240105, 10), (2, 1, 20240305, 20)');
    await apiOf(w).adopt();
    w.put('orders/1.csv', `${ORDERS}\n3,A,2024-03-05,30`);
    await w.load();
    await runAll(
      w,
      `update $."Item" set "Ends" = '2024-03-01', "Status" = null; delete from $."Orders" where id = 1; update $."Orders" set amount = 21 where id = 2`,
    );
    await addItems(
      w,
      `('A', 'Bolt', 12, '2024-03-01', null, 'Current'), ('B', 'Nut', 5, '2024-03-01', null, 'Current')`,
    );
    await addOrders(w, '(4, 3, 20240306, 40), (5, 3, 20240306, 50)');
    const before = await everything(w);
    expect(await findings(w)).toHaveLength(5);
    w.put('orders/2.csv', `${ORDERS}\n4,B,2024-03-06,41\n6,A,2024-03-06,60`);
    expect((await w.load({ ends: 'held' })).text).toContain('starload adopt');

    expect((await apiOf(w).adopt({ dryRun: true })).tables).toHaveLength(2);
    const { tables } = await runAdopt(w.db, w.model, { stepRows: 1 });
    expect(tables[1]).toMatchObject({ added: 2, changed: 1, removed: 1 });
    expect(await everything(w)).toEqual(before);
    expect(await findings(w)).toEqual([]);
    await w.load();
    await w.expect(SOLD, '2 | 1 | 21\n3 | 1 | 30\n4 | 3 | 41\n5 | 3 | 50\n6 | 2 | 60');
    await apiOf(w).withdraw('orders/2.csv');
    expect(await everything(w)).toEqual(before);
  });

  test("a load doesn't undo a correction that was made by hand", async () => {
    const w = await existing(target, `('A', 'Bolt', 9, '2022-01-01', '2023-01-01', null), ${BOLT}`, null);
    await apiOf(w).adopt();
    await w.rows('update $."Item" set cost = 8 where cost = 9');
    w.put('items/1.csv', `${ITEMS}\nA,Bolt,11,2024-02-01`);
    expect((await w.load({ ends: 'held' })).text).toContain('starload adopt');
    await apiOf(w).adopt();
    await w.load();
    await w.expect('select cost from $."Item"', '8\n10\n11');
  });

  test('every mistake of a mapping is reported together, and nothing is made', async () => {
    const w = await existing(target, BOLT, null, {
      item: { type1: [] },
      itemTable: { validFrom: 'Start', lineage: 'Status' },
      orders: { key: undefined, reupload: 'append' },
      orderTable: { name: 'Bare' },
    });
    await w.rows('create table $."Bare" ("ItemKey" int, "DayKey" date, amount decimal(9,2))');
    const { mistakes } = await apiOf(w)
      .adopt()
      .catch((error) => error);
    expect(mistakes.map(({ path, message }) => `${path} ${message}`.toLowerCase())).toEqual(
      [
        /validfrom .*"starts"/,
        /lineage .*already taken/,
        /"label" is not null/,
        /sold .*is date/,
        /add this one column: alter table .*orders_id/,
      ].map((words) => expect.stringMatching(words)),
    );
    await w.expect(`select table_name from information_schema.tables where table_schema = '$_etl'`, '');
  });

  test('a key that repeats is refused, and the model can then be mended', async () => {
    const w = await existing(target, BOLT, '(1, 1, 20240105, 10), (2, 1, 20240105, 10), (2, 1, 20240106, 20)');
    await expect(runAdopt(w.db, w.model, { stepRows: 1 })).rejects.toThrow(/id is empty or repeated .* such as 2/);
    await expect(w.load()).rejects.toThrow('starload adopt');
    w.setModel(modelOf({ orders: { key: ['id', 'sold', 'sku'] } }));
    await apiOf(w).adopt();
    w.put('orders/1.csv', `${ORDERS}\n2,a,2024-01-06,21`);
    await w.load();
    await w.expect(SOLD, '1 | 1 | 10\n2 | 1 | 10\n2 | 1 | 21');
  });

  test('a newly mapped column is adopted before anything writes to it', async () => {
    const w = await existing(target, BOLT, '(1, 1, 20240105, 10)');
    await w.rows(`update $."Item" set note = 'mine'`);
    await apiOf(w).adopt();
    w.put('items/1.csv', `${ITEMS}\nA,Bolt,11,2024-02-01`);
    await w.load();
    w.setModel(
      modelOf({
        item: { type1: ['label', 'note'] },
        itemsFeed: { columns: { note: { type: 'text(9)', optional: true } } },
      }),
    );
    await expect(w.load()).rejects.toThrow('starload adopt');
    await apiOf(w).adopt();
    w.put('items/2.csv', `${ITEMS}\nA,Hex,11,2024-03-01`);
    await w.load();
    await w.expect('select label, cost, note from $."Item"', 'Hex | 10 | mine\nHex | 11 | mine');
  });

  test("a new fact gets the keys of a dimension that something else loads, and can't add to it", async () => {
    const w = await existing(target, BOLT, null);
    const model = modelOf({ orders: { table: undefined, references: { item: ref('item', 'sku') } } });
    w.setModel({ ...model, dimensions: { item: { key: ['sku'], table: { ...ITEM_TABLE, readOnly: true } } } });
    w.put('orders/1.csv', `${ORDERS}\n1,a,2024-03-05,10`);
    w.put('orders/2.csv', `${ORDERS}\n2,B,2024-03-05,20\n3,A,2024-03-05,30\n4,,2024-03-05,40`);
    expect((await w.load({ ends: 'held' })).text).toContain('lacks these members: B');
    await w.rows(`update $."Item" set "Ends" = '2024-03-01', "Status" = null`);
    await addItems(
      w,
      `('A', 'Bolt', 12, '2024-03-01', null, 'Current'), ('B', 'Nut', 5, '2024-03-01', null, 'Current')`,
    );
    const before = await w.rows(ROWS);
    await w.load();
    await w.expect('select id, item_key from $.fact_orders', '1 | 1\n2 | 3\n3 | 2\n4 | ∅');
    expect(await findings(w)).toEqual([]);
    await apiOf(w).withdraw('orders/*');
    expect(await w.rows(ROWS)).toEqual(before);
  });

  test('erase empties the table and what was kept of it', async () => {
    const w = await existing(target, `('A', 'Secret', 10, '2023-01-01', null, 'Current')`, '(1, 1, 20240105, 10)');
    await apiOf(w).adopt();
    await apiOf(w).erase('item', ['A']);
    await w.expect(ROWS, '1 | A | Not Available | ∅ | 2023-01-01 | ∅ | Current');
    for (const name of await w.rows(`select table_name from information_schema.tables where table_schema = '$_etl'`))
      expect((await w.rows(`select * from $_etl.${name}`)).join()).not.toContain('Secret');
    expect(await findings(w)).toEqual([]);
  });

  test('a member that the old packages have filled in again can be erased again', async () => {
    const w = await existing(target, `('A', 'Secret', 10, '2023-01-01', null, 'Current')`, null);
    await apiOf(w).adopt();
    await apiOf(w).erase('item', ['A']);
    await w.rows(`update $."Item" set label = 'Secret', cost = 10`);
    await apiOf(w).adopt();
    await apiOf(w).erase('item', ['A']);
    await w.expect(ROWS, '1 | A | Not Available | ∅ | 2023-01-01 | ∅ | Current');
    expect(await findings(w)).toEqual([]);
  });

  // Only PostgreSQL can be made to give keys out of order at will.
  test.skipIf(target.kind === 'mssql')(
    'each new row is known by its own key, in whatever order they come',
    async () => {
      const w = await existing(target, BOLT, null);
      for (const [table, key] of [
        ['Item', 'ItemKey'],
        ['Orders', 'RowKey'],
      ])
        await runAll(
          w,
          `create sequence $.${key}; alter table $."${table}" alter "${key}" drop identity;
         alter table $."${table}" alter "${key}" set default 10 + nextval('$.${key}') * 5 % 7`,
        );
      await apiOf(w).adopt();
      w.put('items/1.csv', `${ITEMS}\nB,Nut,1,2024-01-01\nC,Cog,2,2024-01-01\nD,Pin,3,2024-01-01`);
      w.put('orders/1.csv', `${ORDERS}\n1,B,2024-02-01,10\n2,C,2024-02-01,20\n3,D,2024-02-01,30`);
      await w.load();
      const sold = 'select id, "Code", amount from $."Orders" o join $."Item" i on i."ItemKey" = o."ItemKey"';
      await w.expect(sold, '1 | B | 10\n2 | C | 20\n3 | D | 30');
      w.put('orders/2.csv', `${ORDERS}\n1,B,2024-02-01,11`);
      await w.load();
      await w.expect(sold, '1 | B | 11\n2 | C | 20\n3 | D | 30');
    },
  );

  test('a parent that a loaded dimension refers to is not adopted afresh', async () => {
    const withKind = (key) => {
      const model = modelOf({
        item: { references: { kind: ref('kind', ...key.map((name) => `kind_${name}`)) } },
        itemTable: { columns: { sku: 'Code', kind: 'KindKey' } },
        itemsFeed: { columns: { kind_code: 'text(9)' } },
      });
      const kind = { feed: 'kinds', key, table: { name: 'Kind', key: 'KindKey', unknown: null } };
      return {
        ...model,
        feeds: { ...model.feeds, kinds: { files: 'kinds/*', columns: { code: 'text(9)' } } },
        dimensions: { ...model.dimensions, kind },
      };
    };
    const w = await existing(target, BOLT, null);
    await runAll(
      w,
      `alter table $."Item" add "KindKey" int; create table $."Kind" ("KindKey" int primary key, code varchar(9), alias varchar(9));
       insert into $."Kind" values (7, 'K', 'L')`,
    );
    const model = withKind(['code']);
    w.setModel(model);
    await apiOf(w).adopt();
    w.put('items/1.csv', `${ITEMS},kind_code\nB,Nut,1,2024-01-01,K`);
    await w.load();
    const kinds = { files: 'kinds/*', columns: { code: { type: 'text(9)', caseSensitive: true } } };
    w.setModel({ ...model, feeds: { ...model.feeds, kinds } });
    await expect(apiOf(w).adopt()).rejects.toThrow('refused');
    w.setModel(model);
    await w.expect('select "Code", "KindKey" from $."Item"', 'A | ∅\nB | 7');
    expect(await findings(w)).toEqual([]);
  });

  test('text that a feed would clean starts no version when it is delivered again, and stays as it is', async () => {
    const w = await existing(target, BOLT.replace('Bolt', '\tBolt\u00a0M8\r'), null, {
      item: { type1: [], type2: ['label', 'cost'] },
    });
    const before = await everything(w);
    await apiOf(w).adopt();
    w.put('items/1.csv', `${ITEMS}\nA,Bolt\u00a0M8,10,2024-02-01`);
    await w.load();
    expect(await everything(w)).toEqual(before);
  });

  test('was renames what is adopted, which keeps its rows, its keys and its way back', async () => {
    const w = await existing(target, BOLT, '(1, 1, 20240105, 10), (2, 1, 20240305, 20)');
    const before = await everything(w);
    await apiOf(w).adopt();
    w.put('items/1.csv', `${ITEMS}\nA,Hex,11,2024-02-01`);
    w.put('orders/1.csv', `${ORDERS}\n1,A,2024-01-05,11`);
    await w.load();

    const was = (old, type) => ({ type, from: old, was: old });
    const { calendar, feeds } = modelOf();
    const { sku, cost, ...itemColumns } = feeds.items.columns;
    const { id, amount, ...orderColumns } = feeds.orders.columns;
    w.setModel({
      calendar,
      feeds: {
        items: { ...feeds.items, columns: { ...itemColumns, code: was('sku', sku), price: was('cost', cost) } },
        orders: { ...feeds.orders, columns: { ...orderColumns, nr: was('id', id), total: was('amount', amount) } },
      },
      dimensions: {
        product: {
          was: 'item',
          feed: 'items',
          key: ['code'],
          type1: ['label'],
          type2: ['price'],
          effective: 'since',
          table: { ...ITEM_TABLE, columns: { price: 'cost' } },
        },
      },
      facts: {
        sales: {
          was: 'orders',
          feed: 'orders',
          key: ['nr'],
          asOf: 'sold',
          columns: ['total'],
          references: { product: { ...ref('product', 'sku'), was: 'item' }, sold: ref('calendar', 'sold') },
          table: { name: 'Orders', columns: { nr: 'id', total: 'amount', product: 'ItemKey', sold: 'DayKey' } },
        },
      },
    });
    w.put('items/2.csv', `${ITEMS}\nA,Hex,12,2024-03-01`);
    w.put('orders/2.csv', `${ORDERS}\n3,A,2024-02-05,30`);
    await w.load();
    await w.expect(SOLD, '1 | 1 | 11\n2 | 3 | 20\n3 | 2 | 30');
    expect(await findings(w)).toEqual([]);
    await apiOf(w).undo();
    await apiOf(w).undo();
    expect(await everything(w)).toEqual(before);
  });

  test("check tries the user's tables, and takes no key", async () => {
    const w = await existing(target, BOLT, null);
    const { checks } = await checkWarehouse(w.db, w.model);
    expect(checks[1]).toMatchObject({ check: 'permissions', state: 'ok' });
    await addOrders(w, '(1, 1, 20240105, 10)');
    await w.expect('select "RowKey" from $."Orders"', '1');
  });

  test.runIf(target.kind === 'postgres')("check names what a login may not do to the user's tables", async () => {
    const w = await existing(target, BOLT, null);
    await runAll(
      w,
      `create sequence $.keys; alter table $."Item" alter "ItemKey" drop identity, alter "ItemKey" set default nextval('$.keys');
       create role $ login password 'test'; grant usage on schema $ to $; grant all on $."Item" to $; grant select, insert, update on $."Orders" to $`,
    );
    const login = await openDatabase(
      Object.assign(new URL(target.setting), { username: w.name, password: 'test' }).href,
    );
    try {
      const { detail } = (await checkWarehouse(login, w.model)).checks[1];
      expect(detail).toContain(`can't use the sequence of ${w.name}.Item.`);
      expect(detail).toContain(`can't delete from ${w.name}.Orders.`);
    } finally {
      await login.close();
      await runAll(w, 'drop owned by $; drop role $');
    }
  });

  test('a table that Starload made follows the model', async () => {
    const tables = (columns) => ({ item: { table: { name: 'Item', columns } }, orders: { table: 'Orders' } });
    const w = new TestWarehouse(target, shop(tables({})));
    w.put('items/1.csv', `${ITEMS}\nA,Bolt,10,2024-01-01`);
    await w.load();
    const more = tables({ label: 'The Label' });
    const itemsFeed = { columns: { label: 'text(40)', size: { type: 'int', optional: true } } };
    w.setModel(shop({ ...more, item: { ...more.item, type1: ['label', 'size'] }, itemsFeed }));
    w.put('items/2.csv', `${ITEMS},size\nB,${'n'.repeat(40)},5,2024-01-01,3`);
    await w.load();
    await w.expect(
      'select item_key, "The Label", size from $."Item"',
      `-1 | Not Available | ∅\n1 | Bolt | ∅\n2 | ${'n'.repeat(40)} | 3`,
    );
    w.setModel(shop({ item: { type1: ['label', 'size'] }, itemsFeed }));
    await expect(w.load()).rejects.toThrow('The stored rows are in');
  });
});
