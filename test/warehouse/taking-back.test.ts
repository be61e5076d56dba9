import { expect, test } from 'vitest';
import { auditWarehouse } from '../../lib/inspect/check/audit.ts';
import { utc } from '../../lib/ledger/ledger-tables.ts';
import { openStored } from '../../lib/ledger/warehouse.ts';
import { pruneRecords } from '../../lib/publish/deliveries/prune.ts';
import { runTakeBack } from '../../lib/run/local/run-take-back.ts';
import { onEachDatabase } from '../support/databases.ts';
import { AMOUNTS, ITEMS, ORDERS, shop } from '../support/shop.ts';
import { TestWarehouse } from '../support/warehouse.ts';

const MEMBERS = 'select sku, is_inferred from $.dim_item where item_key <> -1';
const ADDED_DAYS = 'select calendar_date from $.dim_calendar where calendar_key > 20241231';
const DISPLACED = 'select amount from $_etl.displaced_orders';
const [REPLACE, APPEND] = ['replace', 'append'].map((reupload) => ({ key: undefined, reupload }));

const withdraw = (w, file, options) => runTakeBack(w.db, w.model, { command: 'withdraw', files: [file], ...options });
const undo = (w, load) => runTakeBack(w.db, w.model, { command: 'undo', load });
const outliveRetention = async (w) => pruneRecords(await openStored(w.db, w.name), utc(Date.now() + 1000));
const expectSound = async (w) => expect(await auditWarehouse(await openStored(w.db, w.name))).toEqual([]);

async function run(w, ...statements) {
  for (const statement of statements) await w.db.query(statement.replaceAll('$.', `${w.name}.`));
}

/** Loads a file of orders, given as their amounts by id. */
function loadOrders(w, name, amounts, request) {
  const lines = Object.entries(amounts).map(([id, amount]) => `${id},A,2024-01-05,${String(amount)}`);
  w.put(`orders/${name}.csv`, [ORDERS, ...lines].join('\n'));
  return w.load(request);
}

const ALLOWED = [
  'create table $.allowed (id int primary key)',
  'insert into $.allowed values (1), (2), (3), (4), (5), (6)',
];
const FOREIGN_KEY = 'alter table $.fact_orders add constraint no_13 foreign key (id) references $.allowed (id)';
const CHECK = 'alter table $.fact_orders add constraint no_13 check (id <> 13)';
const REFUSALS = {
  'a constraint': { postgres: [CHECK], mssql: [CHECK] },
  'a foreign key': { postgres: [...ALLOWED, FOREIGN_KEY], mssql: [...ALLOWED, FOREIGN_KEY] },
  'a deferred constraint': { postgres: [...ALLOWED, `${FOREIGN_KEY} deferrable initially deferred`] },
  'a trigger': {
    postgres: [
      `create function $.guard() returns trigger language plpgsql as 'begin if new.id = 13 then raise ''no_13''; end if; return new; end'`,
      'create trigger guard before insert on $.fact_orders for each row execute function $.guard()',
    ],
    mssql: [
      `create trigger $.guard on $.fact_orders after insert as if exists (select 1 from inserted where id = 13) throw 50000, 'no_13', 1`,
    ],
  },
};

onEachDatabase('taking back', (target) => {
  const dialect = target.kind === 'mssql' ? 'mssql' : 'postgres';

  async function refusing(statements) {
    const w = new TestWarehouse(target, shop());
    await w.load();
    await run(w, ...statements);
    for (const id of [1, 2, 3, 4, 5]) w.put(`orders/${id}.csv`, `${ORDERS}\n${id},A,2024-01-05,${id}`);
    w.put('orders/3.csv', `${ORDERS}\n3,A,2024-01-05,3\n13,Z,2031-01-05,13`);
    return w;
  }

  test.each(Object.keys(REFUSALS).filter((name) => REFUSALS[name][dialect]))(
    'a file that %s refuses is held and leaves nothing, while the others load',
    async (name) => {
      const w = await refusing(REFUSALS[name][dialect]);
      const { inputs } = await w.load({ ends: 'held' });
      expect(inputs.filter(({ state }) => state !== 'loaded')).toMatchObject([
        { path: 'orders/3.csv', state: 'held', reason: expect.stringContaining('no_13') },
      ]);
      await w.expect(AMOUNTS, '1\n2\n4\n5');
      await w.expect(MEMBERS, 'A | true');
      await w.expect(ADDED_DAYS, '');
      await loadOrders(w, 3, { 3: 3, 6: 6 });
      await w.expect(AMOUNTS, '1\n2\n3\n4\n5\n6');
      await expectSound(w);
      await run(w, 'drop table $.fact_orders');
      if (dialect === 'postgres') await run(w, 'drop function if exists $.guard');
    },
  );

  test('a dry run meets the refusal, and changes nothing', async () => {
    const w = await refusing(REFUSALS['a deferred constraint'][dialect] ?? [CHECK]);
    const said = await w.load({ ends: 'held', dryRun: true }).then(
      ({ text }) => text,
      ({ message }) => message,
    );
    expect(said).toContain('no_13');
    expect(said).toContain('orders/3.csv');
    await w.expect('select path from $_etl.parts', '');
    await w.expect(AMOUNTS, '');
    await run(w, 'drop table $.fact_orders');
  });

  test('a file stays whole when the database refuses to let one of its tables go', async () => {
    const model = shop({ itemsFeed: { files: 'orders/*' } });
    model.dimensions.item = { feed: 'orders', key: ['sku'], type1: ['amount'] };
    delete model.feeds.items;
    const w = new TestWarehouse(target, model);
    await loadOrders(w, 'a', { 1: 10 });
    await run(w, 'alter table $.dim_item add constraint known check (item_key = -1 or amount is not null)');
    const { inputs, failures } = await withdraw(w, 'orders/a.csv');
    expect(inputs).toMatchObject([{ state: 'loaded' }]);
    expect(failures).toMatchObject([{ input: 'orders/a.csv', reason: expect.stringContaining('known') }]);
    await w.expect(AMOUNTS, '10');
    await w.expect(MEMBERS, 'A | false');
    await expectSound(w);
    await run(w, 'alter table $.dim_item drop constraint known');
    await withdraw(w, 'orders/a.csv');
    await w.expect(AMOUNTS, '');
    await w.expect(MEMBERS, '');
  });

  test("a member that the user's own table refers to stays, and fails no later load", async () => {
    const w = new TestWarehouse(target, shop());
    await loadOrders(w, 'a', { 1: 10 });
    await run(
      w,
      'alter table $.dim_item add constraint one_key unique (item_key)',
      'create table $.notes (item_key int references $.dim_item (item_key))',
      'insert into $.notes values (1)',
    );
    expect((await withdraw(w, 'orders/a.csv')).failures).toHaveLength(1);
    await w.expect(MEMBERS, 'A | true');
    w.put('items/a.csv', `${ITEMS}\nB,x,1,2024-01-01`);
    await w.load();
    await run(w, 'drop table $.notes');
  });

  test('a day that only a withdrawn file brought goes', async () => {
    const w = new TestWarehouse(target, shop());
    w.put('orders/a.csv', `${ORDERS}\n1,A,2031-01-05,1\n2,A,2032-01-05,2`);
    await w.load();
    w.put('orders/b.csv', `${ORDERS}\n3,A,2032-01-05,3`);
    await w.load();
    await withdraw(w, 'orders/a.csv');
    await w.expect(ADDED_DAYS, '2032-01-05');
  });

  test('overwritten rows are pruned, and then their return is refused, even after a reload', async () => {
    const w = new TestWarehouse(target, shop());
    await loadOrders(w, 'a', { 1: 10, 2: 20 });
    await loadOrders(w, 'b', { 1: 11, 3: 30 });
    await loadOrders(w, 'c', { 4: 40 });
    await w.expect(DISPLACED, '10');
    await outliveRetention(w);
    await w.expect(DISPLACED, '');
    await expect(withdraw(w, 'orders/b.csv')).rejects.toThrow('no longer kept');
    const { load } = await w.load({ reload: 'orders/b.csv' });
    await expect(withdraw(w, 'orders/b.csv')).rejects.toThrow('no longer kept');
    await undo(w, load);
    await withdraw(w, 'orders/c.csv');
    await w.expect(AMOUNTS, '11\n20\n30');
    await expectSound(w);
  });

  test('under replace, an overwritten row outlives retention, and a replaced version does not', async () => {
    const w = new TestWarehouse(target, shop({ orders: { reupload: 'replace' } }));
    await loadOrders(w, 'a', { 1: 10, 2: 20 });
    await loadOrders(w, 'a', { 1: 10, 2: 21 });
    await loadOrders(w, 'b', { 1: 30 });
    await outliveRetention(w);
    await w.expect(DISPLACED, '10');
    await expect(withdraw(w, 'orders/a.csv', { last: true })).rejects.toThrow('no longer kept');
    await loadOrders(w, 'b', { 3: 30 });
    await w.expect(AMOUNTS, '10\n21\n30');
  });

  test.each([
    ['a key', {}],
    ['no key', REPLACE],
    ['no key, as it grows', APPEND],
  ])('a row that is delivered again unchanged is not rewritten, with %s', async (_, orders) => {
    const w = new TestWarehouse(target, shop({ orders }));
    const stored = `select _part, _row ${dialect === 'postgres' ? ', cast(xmin as text)' : ''} from $.fact_orders where amount < 30`;
    await loadOrders(w, 'a', { 1: 10, 2: 20 });
    const before = await w.rows(stored);
    await loadOrders(w, 'a', { 1: 10, 2: 20, 3: 30 });
    expect(await w.rows(stored)).toEqual(before);
    await w.expect(AMOUNTS, '10\n20\n30');
    await w.expect(DISPLACED, '');
  });

  test('a file that grows is not doubled by a version that was taken back, before the next or after it', async () => {
    const w = new TestWarehouse(target, shop({ orders: APPEND }));
    await loadOrders(w, 'a', { 1: 10, 2: 20 });
    await loadOrders(w, 'a', { 1: 10, 2: 20, 3: 99 });
    await undo(w);
    await loadOrders(w, 'a', { 1: 10, 2: 20, 3: 30 });
    await w.expect(AMOUNTS, '10\n20\n30');
    const { load } = await loadOrders(w, 'a', { 9: 90 });
    await loadOrders(w, 'a', { 1: 10, 2: 20, 3: 30, 4: 40 });
    await undo(w, load);
    await w.expect(AMOUNTS, '10\n20\n30\n40');
  });

  test('a file that grows is not doubled by a new column', async () => {
    const w = new TestWarehouse(target, shop({ orders: APPEND }));
    await loadOrders(w, 'a', { 1: 10, 2: 20 });
    w.setModel(
      shop({
        orders: { ...APPEND, columns: ['amount', 'twice'] },
        ordersFeed: { columns: { twice: { type: 'int', derive: (row) => row.id * 2 } } },
      }),
    );
    await loadOrders(w, 'a', { 1: 10, 2: 20, 3: 30 });
    await w.expect('select amount, twice from $.fact_orders', '10 | 2\n20 | 4\n30 | 6');
  });

  test('daily files store only what has changed', async () => {
    const w = new TestWarehouse(target, shop({ item: { effective: undefined, missing: 'close' }, orders: REPLACE }));
    const ids = Array.from({ length: 50 }, (_, id) => id);
    for (const day of [1, 2, 3, 4]) {
      const price = (id) => (id < day ? 2 : 1);
      w.put('items/all.csv', [ITEMS, ...ids.map((id) => `${id},x,${price(id)},`)].join('\n'));
      await loadOrders(w, 'all', ids.map(price), { at: `2024-01-0${day}` });
    }
    await w.expect('select count(*) as n from $_etl.rows_item', '53');
    await w.expect('select count(*) as n from $_etl.displaced_orders', '3');
    await w.expect('select count(*) as n, sum(amount) as amount from $.fact_orders', '50 | 54');
  });
});
