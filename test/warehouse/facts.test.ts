import { expect, test } from 'vitest';
import { runLoad } from '../../lib/run/local/run-load.ts';
import { onEachDatabase } from '../support/databases.ts';
import { AMOUNTS, ORDERS, PARTS, shop } from '../support/shop.ts';
import { ref, TestWarehouse } from '../support/warehouse.ts';

onEachDatabase('facts', (target) => {
  test('the later file wins a key, and the summary counts what it overwrote', async () => {
    const w = new TestWarehouse(target, shop());
    w.put('orders/a.csv', `${ORDERS}\n1,K,2024-01-05,10\n2,K,2024-01-05,20`);
    w.put('orders/b.csv', `${ORDERS}\n2,K,2024-01-05,21\n3,K,2024-01-05,30`);
    expect((await w.load()).inputs.map(({ overwrote }) => overwrote)).toEqual([0, 1]);
    w.put('orders/b.csv', `${ORDERS}\n1,K,2024-01-05,11\n3,K,2024-01-05,31`);
    expect((await w.load()).inputs).toMatchObject([{ path: 'orders/b.csv', loaded: 2, overwrote: 1 }]);
    await w.expect(AMOUNTS, '11\n21\n31');
  });

  test('a released older file does not bring back a row that a newer one took out', async () => {
    const where = (row) => row.amount !== '0';
    const w = new TestWarehouse(target, shop({ ordersFeed: { where } }));
    w.put('orders/old.csv', `${ORDERS}\n1,K,01/02/2024,10\n2,K,01/02/2024,20`);
    await w.load({ ends: 'held' });
    w.put('orders/new.csv', `${ORDERS}\n1,K,2024-02-01,0`);
    await w.load({ ends: 'held' });
    w.setModel(shop({ ordersFeed: { where, locale: 'en-GB' } }));
    await w.load();
    await w.expect(AMOUNTS, '20');
  });

  test('with a key and replace, only rows that still come from the old version go', async () => {
    const w = new TestWarehouse(target, shop({ orders: { reupload: 'replace' } }));
    w.put('orders/a.csv', `${ORDERS}\n1,K,2024-01-05,10\n2,K,2024-01-05,20\n3,K,2024-01-05,30`);
    w.put('orders/b.csv', `${ORDERS}\n2,K,2024-01-05,22`);
    await w.load();
    w.put('orders/a.csv', `${ORDERS}\n3,K,2024-01-05,33`);
    expect((await w.load()).inputs).toMatchObject([{ loaded: 1, removed: 1 }]);
    await w.expect(AMOUNTS, '22\n33');
  });

  test('rows that disagree are rejected, and infer no member', async () => {
    const w = new TestWarehouse(target, shop({ ordersFeed: { rejects: { max: '50%' } } }));
    w.put('orders/a.csv', `${ORDERS}\n1,X,1999-01-05,10\n1,K,2024-01-05,10\n2,K,2024-01-05,20\n2,k,2024-01-05,20.00`);
    expect((await w.load()).inputs).toMatchObject([{ read: 4, loaded: 2, rejected: 2 }]);
    await w.expect(AMOUNTS, '20');
    await w.expect('select sku from $.dim_item where item_key <> -1', 'K');
    await w.expect('select count(*) as n from $.dim_calendar', '367');
  });

  test('a file saved again, or sorted, is the same file', async () => {
    const w = new TestWarehouse(target, shop({ orders: { key: undefined, reupload: 'append' } }));
    w.put('orders/a.csv', `${ORDERS}\n1,K,2024-01-05,10\n2,K,2024-01-06,20`);
    await w.load();
    w.put('orders/a.csv', 'amount;sold;sku;id\n20;6 Jan 2024;K;2\n10;5 Jan 2024;K;1');
    expect((await w.load()).inputs).toMatchObject([{ state: 'unchanged' }]);
    w.put('orders/a.csv', `${ORDERS}\n1,K,2024-01-06,10\n2,K,2024-01-05,20`);
    await w.load();
    w.put('orders/a.csv', `${ORDERS}\n1,K,2024-01-05,10\n2,K,2024-01-06,20`);
    expect((await w.load({ ends: 'held' })).text).toContain('an earlier version of this file');
    await w.expect(AMOUNTS, '10\n10\n20\n20');
  });

  test('a file saved again after a new column is not appended twice', async () => {
    const appended = { key: undefined, reupload: 'append' };
    const w = new TestWarehouse(target, shop({ orders: appended }));
    w.put('orders/a.csv', `${ORDERS},note\n1,K,2024-01-05,10,rush`);
    await w.load();
    w.setModel(
      shop({ orders: { ...appended, columns: ['amount', 'note'] }, ordersFeed: { columns: { note: 'text' } } }),
    );
    w.put('orders/a.csv', `${ORDERS},note\n1,K,2024-01-05,10.0,rush`);
    await w.load({ ends: 'held' });
    await w.expect(AMOUNTS, '10');
  });

  test('rows that are replaced can arrive under another name in the same load', async () => {
    const w = new TestWarehouse(target, shop({ orders: { key: undefined, reupload: 'replace' } }));
    const february = `${ORDERS}\n2,K,2024-02-05,20`;
    w.put('orders/current.csv', february);
    await w.load();
    w.put('orders/current.csv', `${ORDERS}\n1,K,2024-03-05,10`);
    w.put('orders/2024-02.csv', february);
    await w.load();
    await w.expect(AMOUNTS, '10\n20');
  });

  test('a held file that is overwritten or deleted stays listed, as superseded', async () => {
    const w = new TestWarehouse(target, shop());
    w.put('orders/a.csv', `${ORDERS}\n1,K,2024-01-05,ten`);
    w.put('orders/b.csv', `${ORDERS}\n2,K,2024-01-05,ten`);
    await w.load({ ends: 'held' });
    w.put('orders/a.csv', `${ORDERS}\n3,K,2024-01-05,30`);
    w.remove('orders/b.csv');
    await w.load();
    await w.expect(PARTS, 'orders/a.csv | superseded\norders/a.csv | loaded\norders/b.csv | superseded');
  });

  test('every row can be traced to its file and row, and no staged row is left', async () => {
    const w = new TestWarehouse(target, shop());
    w.put("orders/o'neil $1 é.csv", `Orders\n${ORDERS}\n7,K,2024-01-05,10`);
    w.put('orders/bad.csv', 'nothing,useful');
    await w.load({ ends: 'held' });
    await w.expect(
      'select f.id, p.path, f._row from $.fact_orders f join $_etl.parts p on p.part_id = f._part',
      "7 | orders/o'neil $1 é.csv | 3",
    );
    const tables = await w.db.query(w.db.dialect.listTables, [`${w.name}_etl`]);
    expect(tables.filter(({ name }) => name.startsWith('stage_'))).toEqual([]);
  });

  test('a file in which every row fails keeps a bounded number of rejects, and counts them all', async () => {
    const w = new TestWarehouse(target, shop());
    w.put('orders/a.csv', [ORDERS, ...Array.from({ length: 3000 }, (_, id) => `${id},K,2024-01-05,x${id}`)].join('\n'));
    const { inputs, text } = await w.load({ ends: 'held' });
    expect(inputs[0].rejectCounts).toMatchObject([{ column: 'amount', rows: 3000 }]);
    expect(text.split('\n').length).toBeLessThan(20);
    await w.expect('select count(*) as n from $_etl.rejects', '1000');
  });

  test('a file that two feeds of one fact both take loads once', async () => {
    const definition = shop({ orders: { feed: ['orders', 'web'], key: undefined, reupload: 'append' } });
    definition.feeds.web = { ...definition.feeds.orders, files: '*/web*' };
    const w = new TestWarehouse(target, definition);
    w.put('orders/web.csv', `${ORDERS}\n1,K,2024-01-05,10`);
    await w.load({ ends: 'held' });
    await w.expect(AMOUNTS, '10');
  });

  test("columns may have the names that Starload's own statements use", async () => {
    const names = ['variant', 'target', 'nth', 'precedence', 'state', 'path', 'n', 'part_id'];
    const w = new TestWarehouse(target, {
      feeds: {
        rows: { files: '*', rejects: { max: 2 }, columns: Object.fromEntries(names.map((name) => [name, 'int'])) },
      },
      dimensions: { thing: { feed: 'rows', key: ['variant'], type1: names.slice(1) } },
      facts: { rows: { feed: 'rows', key: names.slice(0, 4), columns: names.slice(4) } },
    });
    const row = (key, value) => [key, 1, 1, 1, value, 1, 1, 1].join();
    for (const value of [5, 6]) {
      w.put(`${value}.csv`, [names.join(), row(1, value), row(1, value), row(2, 1), row(2, 2)].join('\n'));
      await w.load();
    }
    await w.expect('select variant, state from $.fact_rows', '1 | 6');
  });

  test.each([
    { key: ['line'], isDropped: false },
    { key: ['line'], isDropped: true },
    { key: ['line', 'day'], isDropped: false },
    { key: ['code', 'line'], isDropped: false },
  ])('a few rows correct a far larger fact, by $key, with its key dropped: $isDropped', async ({ key, isDropped }) => {
    const w = new TestWarehouse(target, {
      feeds: { rows: { files: '*', columns: { line: 'int', code: 'text(5)', day: 'date', amount: 'int' } } },
      facts: { rows: { feed: 'rows', key, columns: ['amount'] } },
    });
    const csv = (numbers, code, amount) =>
      ['line,code,day,amount', ...numbers.map((line) => `${line},${code},2024-01-05,${amount}`)].join('\n');
    w.put('a.csv', csv([...Array(40).keys()], 'k', 1));
    await w.load();
    if (isDropped) await w.rows('alter table $.fact_rows drop constraint key_fact_rows');
    w.put('b.csv', csv([50, 7, 3], 'K', 2));
    await w.load();
    await w.expect('select line from $.fact_rows where amount = 2', '3\n50\n7');
    await w.expect('select count(*) as n from $.fact_rows', '41');
  });

  /** A warehouse whose fact has a dozen references, and a way to deliver rows to it. */
  function withDozenReferences() {
    const names = Array.from({ length: 12 }, (_, place) => `d${place}`);
    const each = (valueOf) => Object.fromEntries(names.map((name) => [name, valueOf(name)]));
    const w = new TestWarehouse(target, {
      feeds: { rows: { files: '*', columns: { id: 'int', ...each(() => 'text(10)') } } },
      dimensions: each(() => ({ key: ['label'] })),
      facts: { rows: { feed: 'rows', key: ['id'], references: each((name) => ref(name, name)) } },
    });
    const row = (id) => [id, ...names.map((name) => `${name}-${id}`)];
    return { w, put: (path, ids) => w.put(path, [['id', ...names], ...ids.map(row)].join('\n')) };
  }

  test.skipIf(target.kind === 'mssql')('keys are sought in the index, however many references a fact has', async () => {
    const { w, put } = withDozenReferences();
    put('a.csv', [...Array(2000).keys()]);
    await w.load();
    put(
      'b.csv',
      [...Array(200).keys()].map((id) => 1950 + id),
    );
    const plans = [];
    const transaction = (work) =>
      w.db.transaction((tx) => {
        async function execute(statement, parameters) {
          if (statement.includes('any(array[')) plans.push(JSON.stringify(await tx.query(`explain ${statement}`)));
          return tx.execute(statement, parameters);
        }
        return work({ ...tx, execute });
      });
    await runLoad({ ...w.db, transaction }, w.model, { folder: w.inbox });
    expect(plans).not.toEqual([]);
    for (const plan of plans) expect(plan).toMatch(/Index Cond: \(id = ANY/);
    await w.expect('select count(*) as n from $.fact_rows', '2150');
  });

  test('a fact of a dozen references finds each member in its own dimension', async () => {
    const { w, put } = withDozenReferences();
    put('a.csv', [1, 2]);
    await w.load();
    await w.expect(
      'select f.id, d.label from $.fact_rows f join $.dim_d11 d on d.d11_key = f.d11_key',
      '1 | d11-1\n2 | d11-2',
    );
    await w.expect('select label from $.dim_d0 where d0_key > 0', 'd0-1\nd0-2');
  });

  test('a file saved again once its future dates have passed is not appended twice', async () => {
    const ordersFeed = { clean: { futureDates: 'null' }, columns: { paid: 'date' } };
    const w = new TestWarehouse(target, shop({ orders: { key: undefined, reupload: 'append' }, ordersFeed }));
    w.put('orders/a.csv', `${ORDERS},paid\n1,K,2024-01-05,10,2024-02-01`);
    await w.load({ at: '2024-01-06' });
    w.put('orders/a.csv', `${ORDERS},paid\n1,K,2024-01-05,10.0,2024-02-01`);
    await w.load({ at: '2024-03-01', ends: 'held' });
    await w.expect(AMOUNTS, '10');
  });
});
