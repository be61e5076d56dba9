import { availableParallelism } from 'node:os';
import { expect, test } from 'vitest';
import { tablesIn } from '../../lib/databases/sql.ts';
import { migrate } from '../../lib/migrate/migrate.ts';
import { applyRetention } from '../../lib/ledger/retention.ts';
import { runLoad } from '../../lib/run/local/run-load.ts';
import { onEachDatabase } from '../support/databases.ts';
import { AMOUNTS, COSTED, ITEMS, ORDERS, PARTS, shop, VERSIONS } from '../support/shop.ts';
import { TestWarehouse } from '../support/warehouse.ts';

onEachDatabase('loading', (target) => {
  test('a dry run reports what a load would do, and changes nothing', async () => {
    const w = new TestWarehouse(target, shop({ ordersFeed: { rejects: { max: 1 } } }));
    w.put('items/1.csv', `${ITEMS}\nK,Kettle,20,2024-01-01`);
    w.put('orders/1.csv', `${ORDERS}\n1,K,2024-01-05,10\n2,NEW,2024-01-05,20\n3,K,2024-01-05,ten`);
    const rehearsal = await w.load({ dryRun: true });
    expect(await tablesIn(w.db, `${w.name}_etl`)).toEqual(new Set());
    const real = await w.load();
    expect(real.dimensions).toEqual([{ name: 'item', added: 1, changed: 0, inferred: 1, removed: 0, factsMoved: 0 }]);
    expect([rehearsal.inputs, rehearsal.dimensions]).toEqual([real.inputs, real.dimensions]);
  });

  test('a load with nothing new reads no file, not even a held one', async () => {
    let rowsSeen = 0;
    const w = new TestWarehouse(target, shop({ ordersFeed: { where: () => ++rowsSeen > 0 } }));
    w.put('orders/1.csv', `${ORDERS}\n1,K,2024-01-05,10`);
    w.put('orders/2.csv', `${ORDERS}\n2,K,2024-01-05,20\n3,K,2024-01-05,ten`);
    await w.load({ ends: 'held' });
    await w.load({ ends: 'held' });
    expect(rowsSeen).toBe(2);
  });

  test('a reload takes the place of the first reading, under its stamp', async () => {
    const model = (locale) => shop({ itemsFeed: { locale }, ordersFeed: { locale } });
    const w = new TestWarehouse(target, model('en-US'));
    w.put('items/1.csv', `${ITEMS}\nK,Kettle,20,01/01/2024\nK,Kettle,25,01/03/2024`);
    w.put('orders/1.csv', `${ORDERS}\n1,K,01/02/2024,10\n2,K,02/02/2024,20`);
    await w.load();
    w.put('orders/0.csv', `${ORDERS}\n2,K,2024-04-01,21`);
    await w.load();
    w.setModel(model('en-GB'));
    await w.load({ reload: '*/1.csv' });
    await w.load({ reload: '*/1.csv' });
    await w.expect(
      VERSIONS,
      'K | Kettle | 20 | 1900-01-01 | 2024-03-01 | false\nK | Kettle | 25 | 2024-03-01 | 9999-12-31 | true',
    );
    await w.expect(COSTED, '1 | K | 20\n2 | K | 25');
    await w.expect(AMOUNTS, '10\n21');
  });

  test('a reload doubles no appended row, and one that is held leaves the old rows', async () => {
    const model = (derive) =>
      shop({
        orders: { key: undefined, reupload: 'append', columns: ['net'] },
        ordersFeed: { columns: { net: { type: 'int', derive } } },
      });
    const nets = 'select net from $.fact_orders';
    const w = new TestWarehouse(
      target,
      model((row) => row.id),
    );
    w.put('orders/a.csv', `${ORDERS}\n1,K,2024-01-05,10`);
    await w.load();
    w.put('orders/a.csv', `${ORDERS}\n2,K,2024-01-05,10`);
    await w.load();
    w.put('orders/a.csv', `${ORDERS}\n2,K,2024-01-05,10.00`);
    await w.load();
    w.setModel(model(() => 'no number'));
    await w.load({ reload: '**', ends: 'held' });
    await w.expect(nets, '1\n2');
    w.setModel(model((row) => row.id * 100));
    await w.load();
    await w.expect(nets, '1\n200');
    expect((await w.load()).inputs).toEqual([]);
  });

  test('a translation can come from a feed, and a new code releases what it held', async () => {
    const w = new TestWarehouse(target, {
      feeds: {
        costs: {
          files: 'costs/*',
          columns: {
            id: 'int',
            centre: { type: 'text(20)', translate: { feed: 'centres', key: 'code', value: 'title' } },
          },
        },
        centres: { files: 'centres/*', columns: { code: 'text(4)', title: 'text(20)' } },
      },
      facts: { costs: { feed: 'costs', key: ['id'], columns: ['centre'] } },
    });
    w.put('centres/all.csv', 'code,title\nS,Sales');
    w.put('costs/1.csv', 'id,centre\n1,s');
    w.put('costs/2.csv', 'id,centre\n2,R');
    await w.load({ ends: 'held' });
    w.put('centres/all.csv', 'code,title\nS,Sales\nR,Research');
    await w.load();
    await w.expect('select id, centre from $.fact_costs', '1 | Sales\n2 | Research');
  });

  test('several feeds fill one fact, and the later stamp wins between them', async () => {
    const definition = shop({ orders: { feed: ['orders', 'web'] } });
    definition.feeds.web = { ...definition.feeds.orders, files: 'web/*' };
    const w = new TestWarehouse(target, definition);
    w.put('orders/1.csv', `${ORDERS}\n1,K,2024-01-05,10\n2,K,2024-01-05,20`);
    w.put('web/1.csv', `${ORDERS}\n2,K,2024-01-05,21\n3,K,2024-01-05,30`);
    await w.load();
    await w.expect(AMOUNTS, '10\n21\n30');
  });

  test('`after` runs when a load succeeds, and only then', async () => {
    const w = new TestWarehouse(target, shop());
    await w.load();
    await w.db.query(`create table ${w.name}.totals (amount decimal(19,4))`);
    const after = [
      `delete from ${w.name}.totals`,
      `insert into ${w.name}.totals select sum(amount) from ${w.name}.fact_orders`,
    ];
    w.setModel(shop({ after }));
    w.put('orders/1.csv', `${ORDERS}\n1,K,2024-01-05,10`);
    await w.load();
    w.put('orders/2.csv', `${ORDERS}\n2,K,2024-01-05,20`);
    w.put('orders/3.csv', `${ORDERS}\n3,K,2024-01-05,ten`);
    await w.load({ ends: 'held' });
    w.remove('orders/3.csv');
    w.setModel(shop({ after: [...after, 'select * from nowhere'] }));
    expect((await w.load({ ends: 'failed' })).text).toContain('after[2] failed');
    await w.expect('select amount from $.totals', '10');
  });

  test('`after` waits for a held input of a feed that the load leaves out', async () => {
    const w = new TestWarehouse(target, shop());
    await w.load();
    await w.db.query(`create table ${w.name}.totals (amount decimal(19,4))`);
    w.setModel(shop({ after: [`insert into ${w.name}.totals select sum(amount) from ${w.name}.fact_orders`] }));
    w.put('items/1.csv', `${ITEMS}\nK,Kettle,twenty,2024-01-01`);
    await w.load({ ends: 'held' });
    w.put('orders/1.csv', `${ORDERS}\n1,K,2024-01-05,10`);
    expect((await w.load({ feeds: ['Orders'], ends: 'held' })).text).toContain('They wait for items/1.csv');
    await w.expect('select amount from $.totals', '');
    w.remove('items/1.csv');
    await w.load();
    await w.expect('select amount from $.totals', '10');
  });

  test.each([
    ['Looking', ''],
    ['Reading', 'orders/1.csv | pending'],
    ['Publishing: facts', 'orders/1.csv | publishing'],
  ])('a load that is stopped at "%s" rejects with the reason, and the next carries on', async (moment, parts) => {
    const w = new TestWarehouse(target, shop());
    w.put('orders/1.csv', `${ORDERS}\n1,K,2024-01-05,10`);
    const [stop, reason] = [new AbortController(), new Error('Enough')];
    const onProgress = (activity) => activity.startsWith(moment) && stop.abort(reason);
    await expect(w.load({ signal: stop.signal, onProgress })).rejects.toBe(reason);
    await w.expect(PARTS, parts);
    await w.load();
    await w.expect(AMOUNTS, '10');
    await w.expect('select load_id, state from $_etl.loads', '1 | failed\n2 | loaded');
  });

  test.runIf(target.kind !== 'embedded' && availableParallelism() > 1)(
    'stopping a load stops its staging threads',
    async () => {
      const derive = (_row, input) => {
        if (process.getBuiltinModule('node:worker_threads').isMainThread) return 1;
        input.log('Stuck');
        for (;;);
      };
      const w = new TestWarehouse(target, shop({ ordersFeed: { columns: { amount: { type: 'int', derive } } } }));
      for (const id of [1, 2])
        w.put(`orders/${id}.csv`, `${ORDERS},a,b,c\n${`${id},K,2024-01-05,1,${'x'.repeat(1000)},,\n`.repeat(8500)}`);
      // A thread can only run the built code.
      const built = await import('../../dist/lib/run/local/run-load.js');
      const [stop, reason] = [new AbortController(), new Error('Enough')];
      const threads = { modelFile: w.modelFile(), databaseUrl: target.setting };
      const request = { folder: w.inbox, threads, signal: stop.signal, log: () => stop.abort(reason) };
      await expect(built.runLoad(w.db, w.model, request)).rejects.toBe(reason);
      await w.load();
      await w.expect(AMOUNTS, '1\n1');
    },
  );

  /** Four files, each of which is a group of its own, with a name in its first row alone. */
  function regions(settings) {
    const columns = { id: 'int', name: 'text(10)', ...settings.columns };
    const w = new TestWarehouse(target, {
      feeds: { sales: { files: '*.csv', ...settings, columns } },
      facts: { sales: { feed: 'sales', key: ['id'], columns: Object.keys(columns).slice(1) } },
    });
    for (const file of [1, 2, 3, 4]) {
      const rows = Array.from({ length: 3000 }, (_, i) => `${file * 10_000 + i},${i ? 'x' : file},${'x'.repeat(250)}`);
      w.put(`${file}.csv`, ['id,name,unread', ...rows, ''].join('\n'));
    }
    return w;
  }

  test.runIf(target.kind !== 'embedded')('one thread stages two files at once', async () => {
    const w = regions({});
    const copying = new Set();
    const transaction = (work) =>
      w.db.transaction((tx) => {
        async function copy(table, rows) {
          if (table.name.startsWith('stage_')) {
            copying.add(table.name);
            await expect.poll(() => copying.size, { timeout: 60_000 }).toBeGreaterThan(1);
          }
          return tx.copy(table, rows);
        }
        return work({ ...tx, copy });
      });
    await runLoad({ ...w.db, transaction }, w.model, { folder: w.inbox });
    await w.expect('select count(*) as n from $.fact_sales', '12000');
  });

  test('a function that remembers a row sees one file at a time', async () => {
    let last;
    const region = { type: 'text(10)', derive: ({ name }) => (name === 'x' ? last : (last = name)) };
    const derived = regions({ columns: { region } });
    await derived.load();
    await derived.expect(
      'select region, count(*) as n from $.fact_sales where cast(region as int) = id / 10000 group by region',
      '1 | 3000\n2 | 3000\n3 | 3000\n4 | 3000',
    );
    const skipped = regions({ skip: ({ name }) => (name === 'x' ? last : (last = name)) === '1' });
    await skipped.load();
    await skipped.expect('select min(id) as least_id, count(*) as n from $.fact_sales', '20000 | 9000');
  });

  test('retention forgets old rejects and loads, but never that a file was loaded', async () => {
    const w = new TestWarehouse(
      target,
      shop({ orders: { key: undefined, reupload: 'append' }, ordersFeed: { rejects: { max: 1 } } }),
    );
    w.put('orders/1.csv', `${ORDERS}\n1,K,2024-01-05,10\n2,K,2024-01-05,ten`);
    w.put('orders/2.csv', `${ORDERS}\n3,K,2024-01-05,six\n4,K,2024-01-05,two`);
    await w.load({ ends: 'held' });
    await applyRetention((await migrate(w.db, w.model)).warehouse, Date.now() + 91 * 86_400_000);
    await w.expect('select value from $_etl.rejects', 'six\ntwo');
    await w.expect('select load_id from $_etl.loads', '');
    await w.load({ ends: 'held' });
    await w.expect(AMOUNTS, '10');
  });

  test('only the chosen feeds load, globs ignore case, and litter is passed over', async () => {
    const w = new TestWarehouse(target, shop({ ordersFeed: { files: './orders/**/*.csv' } }));
    w.put('items/1.csv', `${ITEMS}\nK,Kettle,20,2024-01-01`);
    w.put('Orders/2024/JAN.CSV', `${ORDERS}\n1,K,2024-01-05,10`);
    for (const litter of ['Orders/~$jan.csv', 'Orders/.jan.csv', 'Orders/.trash/jan.csv', 'Orders/notes.txt'])
      w.put(litter, 'litter');
    await w.load({ feeds: ['orders'] });
    await w.expect(PARTS, 'Orders/2024/JAN.CSV | loaded');
    await expect(w.load({ feeds: ['order'] })).rejects.toThrow('no feed "order"');
  });

  test('a reload after a fix to a key brings back what the wrong keys overwrote, and drops their members', async () => {
    const model = (derive) => ({
      feeds: { tills: { files: '*', columns: { id: 'int', amount: 'int', shop: { type: 'text(9)', derive } } } },
      dimensions: { shop: { key: ['shop'] } },
      facts: {
        orders: {
          feed: 'tills',
          key: ['shop', 'id'],
          columns: ['amount'],
          references: { at: { dimension: 'shop', by: ['shop'] } },
        },
      },
    });
    const w = new TestWarehouse(
      target,
      model((_, input) => (input.row === 2 ? 'hull' : 'typo')),
    );
    w.put('hull.csv', 'id,amount\n1,10\n2,20');
    w.put('york.csv', 'id,amount\n1,30\n2,40');
    await w.load();
    w.setModel(model((_, input) => input.name.split('.')[0]));
    await w.load({ reload: '*', stepRows: 1 });
    await w.expect(AMOUNTS, '10\n20\n30\n40');
    await w.expect('select shop from $.dim_shop', '∅\nhull\nyork');
  });

  test('a reload says what it could not reach', async () => {
    const w = new TestWarehouse(target, shop());
    w.put('orders/1.csv', `${ORDERS}\n1,K,2024-01-05,10`);
    await w.load();
    expect((await w.load({ reload: 'orders/*' })).notices).toEqual([]);
    expect((await w.load({ reload: '*.csv' })).text).toContain('No loaded file matches');
    w.remove('orders/1.csv');
    expect((await w.load({ reload: '**' })).text).toContain('no longer has every loaded version of orders/1.csv');
  });

  test('codes are not kept untranslated because their table is held', async () => {
    const translate = { feed: 'centres', key: 'code', value: 'title', other: 'keep' };
    const w = new TestWarehouse(target, {
      feeds: {
        costs: { files: 'costs/*', columns: { id: 'int', centre: { type: 'text(20)', translate } } },
        centres: { files: 'centres/*', columns: { code: 'text(4)', title: 'text(20)' } },
      },
      facts: { costs: { feed: 'costs', key: ['id'], columns: ['centre'] } },
    });
    w.put('centres/all.csv', 'code,title\nS,Sales\nTOO LONG,Research');
    w.put('costs/1.csv', 'id,centre\n1,S');
    await w.load({ ends: 'held' });
    w.put('centres/all.csv', 'code,title\nS,Sales');
    await w.load();
    await w.expect('select centre from $.fact_costs', 'Sales');
  });

  test('a query keeps columns that have the same name', async () => {
    expect(await target.db.query('select 1 as n, 2 as n, 3 as n_2')).toEqual([{ n: 1, n_3: 2, n_2: 3 }]);
  });

  test('a feed that fills nothing is not read, and its files load once it does', async () => {
    const { facts: _, ...withoutFacts } = shop();
    const w = new TestWarehouse(target, withoutFacts);
    w.put('orders/1.csv', `${ORDERS}\n1,K,2024-01-05,10`);
    expect((await w.load()).text).toContain('The feed orders was not read');
    w.setModel(shop());
    await w.load();
    await w.expect(AMOUNTS, '10');
  });
});
