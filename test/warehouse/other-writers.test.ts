import { expect, test } from 'vitest';
import { runAdopt } from '../../lib/run/local/run-adopt.ts';
import { onEachDatabase } from '../support/databases.ts';
import { ITEMS, ORDERS } from '../support/shop.ts';
import { runAll } from '../support/user-tables.ts';
import { apiOf, ref } from '../support/warehouse.ts';
import { addItems, addOrders, BOLT, everything, existing, findings, modelOf, SOLD } from './old-shop.ts';

const orders = (...ids) => [ORDERS, ...ids.map((id) => `${id},A,2024-01-05,${id}0`)].join('\n');

onEachDatabase('a table that something else still writes to', (target) => {
  /** The input waits, with the tables untouched, until they are adopted again. */
  async function heldUntilAdopted(w) {
    const before = await everything(w);
    expect((await w.load({ ends: 'held' })).text).toContain('starload adopt');
    expect(await everything(w)).toEqual(before);
    await runAdopt(w.db, w.model, { stepRows: 1 });
    await w.load();
    expect(await findings(w)).toEqual([]);
  }
  const empty = (w, table) =>
    w.rows(`truncate table $."${table}"${target.kind === 'mssql' ? '' : ' restart identity'}`);
  const sales = (...ids) => ids.map((id) => `(${id}, 1, 20240105, ${id}0)`).join(', ');

  test.for([
    ['corrected', [2, 1, 3], '1,A,2024-01-05,11', '1 | 1 | 11\n2 | 1 | 20\n3 | 1 | 30'],
    ['added again', [1, 2, 4], '4,A,2024-01-05,41', '1 | 1 | 10\n2 | 1 | 20\n4 | 1 | 41'],
    ['added again before the same last row', [4, 2, 3], '4,A,2024-01-05,41', '2 | 1 | 20\n3 | 1 | 30\n4 | 1 | 41'],
    ['given a known number', [3], '4,A,2024-01-05,41', '3 | 1 | 30\n4 | 1 | 41'],
  ])('no row of a reloaded fact is wrongly %s', async ([, ids, row, sold]) => {
    const w = await existing(target, BOLT, sales(1, 2, 3));
    await apiOf(w).adopt();
    await empty(w, 'Orders');
    await addOrders(w, sales(...(ids as number[])));
    w.put('orders/1.csv', [ORDERS, row as string].join('\n'));
    await heldUntilAdopted(w);
    await w.expect(SOLD, sold);
  });

  test('a reloaded dimension gets no fact at the wrong member, and no member twice', async () => {
    const [nut, cog] = ['B', 'C'].map((code) => BOLT.replace('A', code));
    const w = await existing(target, `${BOLT}, ${nut}`, null);
    await apiOf(w).adopt();
    await empty(w, 'Item');
    await addItems(w, `${nut}, ${BOLT}`);
    w.put('orders/1.csv', `${ORDERS}\n1,A,2024-01-05,10`);
    await heldUntilAdopted(w);
    await w.expect(SOLD, '1 | 2 | 10');
    await empty(w, 'Item');
    await addItems(w, `${cog}, ${BOLT}`);
    w.put('items/1.csv', `${ITEMS}\nC,Cog,10,2024-01-01`);
    await heldUntilAdopted(w);
    await w.expect('select "Code", label from $."Item"', 'A | Bolt\nC | Cog');
  });

  test.for([
    ['replaced', { replaces: ['sold'] }, '1,A,2024-01-05,10', '1 | 1 | 10'],
    ['corrected', { key: ['id', 'sku'] }, '2,A,2024-01-05,21', '1 | 1 | 10\n2 | 1 | 21'],
  ])('a row added to a fact without an identity is %s', async ([, settings, row, sold]) => {
    const w = await existing(target, `${BOLT}, ('A', 'Bolt', 9, '2022-01-01', '2023-01-01', null)`, null, {
      orders: settings,
    });
    await runAll(
      w,
      'drop table $."Orders"; create table $."Orders" (id int, "ItemKey" int, "DayKey" int, amount decimal(19,4))',
    );
    await addOrders(w, sales(1));
    await apiOf(w).adopt();
    await addOrders(w, '(2, 2, 20240105, 20)');
    w.put('orders/1.csv', [ORDERS, row as string].join('\n'));
    await heldUntilAdopted(w);
    await w.expect(SOLD, sold);
  });

  test('a new member gets no key that an orphaned fact holds', async () => {
    const w = await existing(target, BOLT, '(1, 2, 20240105, 10), (2, 4, 20240105, 20), (3, 2147483647, 20240105, 30)');
    await runAll(
      w,
      `drop table $."Item"; create table $."Item" ("ItemKey" int primary key, "Code" varchar(10), label varchar(30), cost decimal(19,4),
         "Starts" date, "Ends" date, "Status" varchar(7)); insert into $."Item" values (1, ${BOLT.slice(1)}`,
    );
    await apiOf(w).adopt();
    w.put('items/1.csv', `${ITEMS}\nB,Nut,1,2024-01-01\nC,Cog,2,2024-01-01`);
    await w.load();
    await w.expect('select "ItemKey" from $."Item"', '1\n5\n6');
  });

  test.for([
    ['first', [1, 2, 6, 7, 8, 9]],
    ['last', [9, 8, 7, 6, 2, 1]],
    ['in the middle', [9, 1, 2, 3, 8]],
    ['singly, among many repeats', [9, 9, 9, 3, 9, 9]],
  ])('a grown file is held when its adopted rows come %s', async ([, ids]) => {
    const w = await existing(target, BOLT, sales(1, 2, 3, 4, 5), {
      orders: { key: undefined, reupload: 'append', columns: ['id', 'amount'] },
    });
    await apiOf(w).adopt();
    w.put('orders/all.csv', orders(...(ids as number[])));
    expect((await w.load({ ends: 'held' })).text).toContain('already in');
    await w.expect('select count(*) from $."Orders"', '5');
  });

  const KEYLESS = { key: undefined, reupload: 'replace', columns: ['id', 'amount'] };
  const NUT = BOLT.replace('A', 'B');

  test('a later version of a keyless file is held when it gains an adopted row, but not once that was forced', async () => {
    const w = await existing(target, BOLT, sales(1), { orders: KEYLESS });
    await apiOf(w).adopt();
    w.put('orders/1.csv', orders(2));
    await w.load();
    w.put('orders/1.csv', orders(2, 1));
    expect((await w.load({ ends: 'held' })).text).toContain('already in');
    await w.load({ force: true });
    w.put('orders/1.csv', orders(2, 1, 3));
    await w.load();
    await w.expect('select id from $."Orders"', '1\n1\n2\n3');
  });

  test('a keyless file that the old packages have loaded since the adoption is not loaded twice', async () => {
    const w = await existing(target, BOLT, sales(1, 2, 3), { orders: KEYLESS });
    await apiOf(w).adopt();
    await empty(w, 'Orders');
    await addOrders(w, sales(4, 2, 3));
    w.put('orders/1.csv', orders(4));
    expect((await w.load({ ends: 'held' })).text).toContain('starload adopt');
    await apiOf(w).adopt();
    expect((await w.load({ ends: 'held' })).text).toContain('already in');
  });

  test('a text key is found however the old packages spell it', async () => {
    const settings = {
      ordersFeed: { columns: { note: 'text(9)' } },
      orders: { key: ['note'], columns: ['id', 'amount'] },
    };
    const w = await existing(target, BOLT, null, settings);
    await apiOf(w).adopt();
    for (const [id, spelt] of ['k0', ' K1'].entries()) {
      await w.rows(
        `insert into $."Orders" (id, "ItemKey", "DayKey", amount, note) values (${id}, 1, 20240105, 1, '${spelt}')`,
      );
      w.put(`orders/${id}.csv`, `${ORDERS},note\n${id},A,2024-01-05,2,K${id}`);
      await heldUntilAdopted(w);
    }
    await w.expect('select note, amount from $."Orders"', 'K0 | 2\nK1 | 2');
  });

  test.for([
    ['changed', 'update $."Orders" set amount = 11 where id = 1'],
    ['deleted', 'delete from $."Orders" where id = 1'],
  ])('a row that is delivered again is restored after it was %s', async ([, edit]) => {
    const w = await existing(target, BOLT, null);
    await apiOf(w).adopt();
    w.put('orders/1.csv', orders(1));
    await w.load();
    await w.rows(edit!);
    w.put('orders/2.csv', orders(1, 2));
    await heldUntilAdopted(w);
    await w.expect(SOLD, '1 | 1 | 10\n2 | 1 | 20');
  });

  test('a member that is delivered again meets the version that the old packages gave it', async () => {
    const w = await existing(target, `${BOLT}, ${NUT}`, null);
    await apiOf(w).adopt();
    await w.rows(`delete from $."Item" where "Code" = 'B'`);
    await addItems(w, `('a', 'Bolt', 12, '2024-01-01', null, 'Current')`);
    w.put('items/1.csv', `${ITEMS}\nA,Bolt,10,2024-02-01`);
    await heldUntilAdopted(w);
    await w.expect(`select cost from $."Item" where "Starts" = '2024-02-01'`, '10');
  });

  test('rows that a load neither touches nor could meet do not hold it', async () => {
    const w = await existing(target, BOLT, sales(1));
    await apiOf(w).adopt();
    await addItems(w, NUT);
    await addOrders(w, sales(2));
    w.put('orders/1.csv', orders(3));
    await w.load();
    expect(await findings(w)).toHaveLength(2);
    await apiOf(w).adopt();
    expect(await findings(w)).toEqual([]);
  });

  test.for([
    ['keyless', KEYLESS, [1, 7, 3]],
    ['keyed', {}, [1, 2, 3]],
  ])('withdrawing an input leaves a %s row that a reload has changed', async ([, settings, ids]) => {
    const w = await existing(target, BOLT, sales(1), { orders: settings });
    await apiOf(w).adopt();
    w.put('orders/1.csv', orders(2, 3));
    await w.load();
    await empty(w, 'Orders');
    await addOrders(w, sales(...(ids as number[])).replace(/[27]0\)/, '99)'));
    await apiOf(w).adopt();
    await apiOf(w).withdraw('orders/*');
    await w.expect('select amount from $."Orders"', '10\n99');
    expect(await findings(w)).toEqual([]);
  });

  test('the next version of a keyless file is held once a row of it has become an adopted one', async () => {
    const w = await existing(target, BOLT, null, { orders: KEYLESS });
    await apiOf(w).adopt();
    w.put('orders/1.csv', orders(1, 2));
    await w.load();
    await w.rows('update $."Orders" set amount = 11 where id = 1');
    await apiOf(w).adopt();
    w.put('orders/1.csv', orders(1, 2, 3));
    expect((await w.load({ ends: 'held' })).text).toContain('count twice');
    w.put('orders/1.csv', orders(2, 3));
    await w.load({ force: true });
    w.put('orders/1.csv', orders(2, 3, 4));
    await w.load();
    await w.expect('select amount from $."Orders"', '11\n20\n30\n40');
    expect(await findings(w)).toEqual([]);
  });

  test('a row that the old packages deleted stays away when the input that overwrote it is withdrawn', async () => {
    const w = await existing(target, BOLT, sales(1));
    await apiOf(w).adopt();
    w.put('orders/1.csv', `${ORDERS}\n1,A,2024-01-05,11`);
    await w.load();
    await w.rows('delete from $."Orders"');
    await apiOf(w).adopt();
    await apiOf(w).withdraw('orders/*');
    await w.expect(SOLD, '');
    expect(await findings(w)).toEqual([]);
  });

  test('a row that returns meets one that the old packages have added under its key', async () => {
    const w = await existing(target, BOLT, sales(1), { orders: { replaces: ['sold'] } });
    await apiOf(w).adopt();
    w.put('orders/1.csv', orders(2));
    await w.load();
    await addOrders(w, '(1, 1, 20240106, 11)');
    await apiOf(w)
      .withdraw('orders/*')
      .catch(() => {});
    await w.expect(SOLD, '1 | 1 | 11\n2 | 1 | 20');
    await apiOf(w).adopt();
    await apiOf(w).withdraw('orders/*');
    await w.expect(SOLD, '1 | 1 | 11');
  });

  test('a group that the old packages have added to returns whole', async () => {
    const w = await existing(target, BOLT, sales(1), {
      orders: { ...KEYLESS, reupload: undefined, replaces: ['sold'] },
    });
    await apiOf(w).adopt();
    w.put('orders/1.csv', orders(2, 3));
    await w.load();
    await addOrders(w, sales(4));
    await apiOf(w).adopt();
    const before = await everything(w);
    w.put('orders/2.csv', orders(5));
    await w.load();
    await w.expect(SOLD, '5 | 1 | 50');
    await apiOf(w).undo();
    expect(await everything(w)).toEqual(before);
    expect(await findings(w)).toEqual([]);
  });

  test("a fact's key follows a business key that has changed under its surrogate key", async () => {
    const w = await existing(target, BOLT, sales(1), { orders: { key: ['id', 'sku'] } });
    await apiOf(w).adopt();
    await w.rows(`update $."Item" set "Code" = 'B'`);
    w.put('orders/1.csv', `${ORDERS}\n1,B,2024-01-05,11`);
    await heldUntilAdopted(w);
    await w.expect(SOLD, '1 | 1 | 11');
  });

  test('an identity gives no new member the key of an orphaned fact', async () => {
    const w = await existing(target, BOLT, '(1, 2, 20240105, 10)');
    await apiOf(w).adopt();
    w.put('items/1.csv', `${ITEMS}\nB,Nut,1,2024-01-01`);
    expect((await w.load({ ends: 'held' })).text).toMatch(/orders already have/i);
    await w.load();
    await w.expect('select "ItemKey", "Code" from $."Item"', '1 | A\n3 | B');
  });

  test('a late change moves the facts that the old packages have added', async () => {
    const w = await existing(target, BOLT, null);
    await apiOf(w).adopt();
    await addOrders(w, sales(1));
    w.put('items/1.csv', `${ITEMS}\nA,Bolt,11,2024-01-01`);
    await heldUntilAdopted(w);
    await w.expect('select cost from $."Orders" o join $."Item" i on i."ItemKey" = o."ItemKey"', '11');
  });

  test("a member that the old packages' facts refer to outlasts its input", async () => {
    const w = await existing(target, BOLT, null);
    await apiOf(w).adopt();
    w.put('items/1.csv', `${ITEMS}\nB,Nut,1,2024-01-01`);
    await w.load();
    await addOrders(w, '(1, 2, 20240105, 10)');
    const sold = 'select id, "Code" from $."Orders" o join $."Item" i on i."ItemKey" = o."ItemKey"';
    await apiOf(w)
      .withdraw('items/*')
      .catch(() => {});
    await w.expect(sold, '1 | B');
    await apiOf(w).adopt();
    await apiOf(w).withdraw('items/*');
    await w.expect(sold, '1 | B');
    await w.expect(`select cost from $."Item" where "Code" = 'B'`, '∅');
    expect(await findings(w)).toEqual([]);
  });

  test.for(['3', '99', 'null'])('a fact that moves keeps another reference that was set to %s by hand', async (key) => {
    const references = { item: ref('item', 'sku'), spare: ref('item', 'spare'), sold: ref('calendar', 'sold') };
    const w = await existing(target, `${BOLT}, ${NUT}, ${BOLT.replace('A', 'C')}`, sales(1), {
      ordersFeed: { columns: { spare: 'text(10)' } },
      orders: { references },
    });
    await runAll(w, 'alter table $."Orders" add spare_key int; update $."Orders" set spare_key = 2');
    await apiOf(w).adopt();
    await w.rows(`update $."Orders" set spare_key = ${key}`);
    w.put('items/1.csv', `${ITEMS}\nA,Bolt,11,2024-01-01`);
    await heldUntilAdopted(w);
    await w.expect(
      'select cost, spare_key from $."Orders" o join $."Item" i on i."ItemKey" = o."ItemKey"',
      `11 | ${key.replace('null', '∅')}`,
    );
  });

  test('a fact moves although something else has loaded another of its dimensions', async () => {
    const w = await existing(target, BOLT, sales(1));
    await runAll(
      w,
      `alter table $."Orders" add shop_key int; update $."Orders" set shop_key = 1;
       create table $.shop (shop_key int primary key, code varchar(9), starts date, ends date); insert into $.shop values (1, 'S', '2020-01-01', null)`,
    );
    const model = modelOf({
      ordersFeed: { columns: { shop: 'text(9)' } },
      orders: { references: { item: ref('item', 'sku'), shop: ref('shop', 'shop'), sold: ref('calendar', 'sold') } },
    });
    const table = { name: 'shop', validFrom: 'starts', validTo: 'ends', openEnd: null, unknown: null, readOnly: true };
    w.setModel({ ...model, dimensions: { ...model.dimensions, shop: { key: ['code'], table } } });
    await apiOf(w).adopt();
    await runAll(w, `update $.shop set ends = '2024-06-01'; insert into $.shop values (2, 'S', '2024-06-01', null)`);
    w.put('items/1.csv', `${ITEMS}\nA,Bolt,11,2024-01-01`);
    await w.load();
    await w.expect('select "ItemKey", shop_key from $."Orders"', '2 | 1');
  });
});
