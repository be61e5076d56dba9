import { expect, test } from 'vitest';
import { auditWarehouse } from '../../lib/inspect/check/audit.ts';
import { LeaseLostError } from '../../lib/ledger/lease.ts';
import { migrate } from '../../lib/migrate/migrate.ts';
import { LARGE_FACT } from '../../lib/publish/facts/indexes.ts';
import { publishAll, publishStep } from '../../lib/publish/publish.ts';
import { INFERRED_IN_ONE_STEP } from '../../lib/publish/steps.ts';
import { runLoad } from '../../lib/run/local/run-load.ts';
import { onEachDatabase } from '../support/databases.ts';
import { ITEMS, ORDERS, PARTS, shop } from '../support/shop.ts';
import { ref, TestWarehouse } from '../support/warehouse.ts';
import { despiteKills, withFaults } from './faults.ts';
import { SEED } from './scenarios.ts';

/** Five rows are then enough for a slice. */
const stepRows = 40;

/** Two dimensions that move the same facts, and two facts with one feed. */
function model() {
  const base = shop();
  const { orders } = base.facts;
  const references = { ...orders.references, price: ref('price', 'sku') };
  return {
    ...base,
    dimensions: { ...base.dimensions, price: base.dimensions.item },
    facts: { orders: { ...orders, references }, copies: { ...orders, key: undefined, reupload: 'replace' } },
  };
}

function putOrders(w, name, from, amount = from) {
  const lines = [0, 1, 2].map((n) => `${from + n},${'ABC'[n]},2024-01-2${n},${amount + n}`);
  w.put(`orders/${name}.csv`, [ORDERS, ...lines].join('\n'));
}

function deliver(w) {
  w.put('items/1.csv', `${ITEMS}\nA,x,1,2024-01-01\nB,x,1,2024-01-01`);
  for (let file = 1; file <= 6; file++) putOrders(w, file, file * 10);
}

const contents = (w) =>
  Promise.all(
    [
      `select f.id, f.amount, d.item_key, d.cost, d.is_inferred, e.price_key, e.cost as price from $.fact_orders f
       join $.dim_item d on d.item_key = f.item_key join $.dim_price e on e.price_key = f.price_key`,
      'select item_key, amount from $.fact_copies',
      'select path, state, rows_loaded, rows_overwrote, rows_removed from $_etl.parts',
    ].map((query) => w.rows(query)),
  );

/** Stops a load once its batch is admitted. */
async function stageOnly(w) {
  const stopped = new AbortController();
  const onProgress = (activity) => activity.startsWith('Publishing') && stopped.abort();
  const load = runLoad({ ...w.db, connections: 1 }, w.model, { folder: w.inbox, onProgress, signal: stopped.signal });
  await expect(load).rejects.toThrow('aborted');
}

const eventually = (look) => expect.poll(look, { timeout: 60_000 });

/** Makes each of some pairs of writes wait for one another, so that a load ends only if they run at once. */
function pairing(db, pairs) {
  const [writing, unmet] = [new Map(), new Set(pairs)];
  const transaction = (work) =>
    db.transaction((tx) => {
      async function execute(statement, parameters) {
        const [, index, table] =
          /^(?:create (?:unique )?(index) \S+ on|insert into) \S+\.\W((?:fact|dim)_\w+)/.exec(statement) ?? [];
        if (table && !writing.has(tx)) {
          const own = index ? `index of ${table}` : table;
          for (const other of writing.values())
            unmet.delete([own, other].sort((a, b) => a.localeCompare(b)).join(' + '));
          writing.set(tx, own);
          await eventually(() => [...unmet].filter((pair) => pair.split(' + ').includes(own))).toEqual([]);
        }
        return tx.execute(statement, parameters);
      }
      return work({ ...tx, execute }).finally(() => writing.delete(tx));
    });
  return { db: { ...db, transaction }, unmet };
}

onEachDatabase(
  'side by side',
  (target) => {
    /** Loads each night's files into one warehouse in turn, and into another with `load`, and compares them. */
    async function compare(nights, load, prepare = async () => {}) {
      const [one, w] = [new TestWarehouse(target, model()), new TestWarehouse(target, model())];
      for (const each of [one, w]) await migrate(each.db, each.model).then(() => prepare(each));
      for (const night of nights) {
        for (const each of [one, w]) night(each);
        await runLoad({ ...one.db, connections: 1 }, one.model, { folder: one.inbox, stepRows });
        await load(w);
        expect(await contents(w)).toEqual(await contents(one));
      }
      expect(await auditWarehouse((await migrate(w.db, w.model)).warehouse)).toEqual([]);
      return w;
    }
    const plainly = (w) => runLoad(w.db, w.model, { folder: w.inbox, stepRows });

    function nextNight(w) {
      w.put('items/2.csv', `${ITEMS}\nA,y,2,2024-01-15\nB,x,1,2024-01-01\nC,z,3,2024-01-01`);
      putOrders(w, 7, 70);
      // These two repeat most of one file between them, and correct another.
      w.put('orders/8.csv', `${ORDERS}\n10,A,2024-01-20,10\n11,B,2024-01-21,11`);
      w.put('orders/9.csv', `${ORDERS}\n12,C,2024-01-22,12\n20,A,2024-01-20,99`);
    }

    test('tables and slices go at once, and give what they give in turn', async () => {
      const sharing = ['dim_item + dim_price', 'fact_orders + fact_orders'];
      const { db, unmet } = pairing(target.db, [
        'fact_copies + fact_orders',
        ...(target.db.dialect.sharesTables ? sharing : []),
      ]);
      const w = await compare([deliver, nextNight], (each) =>
        runLoad(db, each.model, { folder: each.inbox, stepRows }),
      );
      expect([...unmet]).toEqual([]);
      const slices = await w.rows(`select added from $_etl.fact_changes where load_id = 1 and fact = 'orders'`);
      expect(slices).toEqual(db.dialect.sharesTables ? ['9', '9'] : ['18']);
    });

    test('corrections in no order go in slices too, unless two files have the same key', async () => {
      const correct = (files) => (w) => {
        for (const [name, ids] of Object.entries(files))
          w.put(`orders/${name}.csv`, [ORDERS, ...ids.map((id) => `${id},A,2024-02-01,${id * name}`)].join('\n'));
      };
      const nights = [
        deliver,
        correct({ 7: [61, 10, 99], 8: [11, 60, 98], 9: [97, 12, 30] }),
        correct({ 10: [10, 31], 11: [31, 62], 12: [5, 99] }),
      ];
      let night = 0;
      await compare(nights, async (w) => {
        const meets = night++ === 1 && target.db.dialect.sharesTables;
        const { db, unmet } = pairing(target.db, meets ? ['fact_orders + fact_orders'] : []);
        await runLoad(db, w.model, { folder: w.inbox, stepRows });
        expect([...unmet]).toEqual([]);
      });
    });

    test('the members of many dimensions are inferred at once, and a refusal by one takes back those of all', async () => {
      const names = Array.from({ length: 2 * INFERRED_IN_ONE_STEP + 1 }, (_, n) => `d${n + 10}`);
      const each = (value) => Object.fromEntries(names.map((name) => [name, value(name)]));
      const [first, last] = [names[0], names.at(-1)];
      const w = new TestWarehouse(target, {
        feeds: { sales: { files: '*.csv', columns: { id: 'int', sold: 'date', ...each(() => 'text(9)') } } },
        dimensions: each(() => ({ key: ['label'] })),
        facts: {
          sales: {
            feed: 'sales',
            key: ['id'],
            references: { sold: ref('calendar', 'sold'), ...each((name) => ref(name, name)) },
          },
        },
      });
      const put = (id, label) =>
        w.put(`${id}.csv`, `id,sold,${names.join()}\n${id},180${id}-01-01,${names.map(() => label).join()}`);
      put(1, 'a');
      await migrate(w.db, w.model);
      const { db, unmet } = pairing(target.db, [`dim_${first} + dim_${names[INFERRED_IN_ONE_STEP - 1]}`]);
      await runLoad(db, w.model, { folder: w.inbox, stepRows });
      expect([...unmet]).toEqual([]);

      await w.rows(`alter table $.dim_${last} add constraint not_c check (label <> 'c')`);
      put(2, 'b');
      put(3, 'c');
      await plainly(w);
      await w.expect(`${PARTS} where state = 'held'`, '3.csv | held');
      for (const name of names)
        await w.expect(
          `select label, f.id, f.sold_key from $.dim_${name} d left join $.fact_sales f on f.${name}_key = d.${name}_key
           where label is not null`,
          'a | 1 | 18010101\nb | 2 | 18020101',
        );
      expect(await auditWarehouse((await migrate(w.db, w.model)).warehouse)).toEqual([]);
    });

    test('only a large fact gets the indexes that find its rows, and they are built at once', async () => {
      const w = new TestWarehouse(target, model());
      const indexes = `select name from $_etl.indexes where table_name = 'fact_orders'`;
      deliver(w);
      await plainly(w);
      await w.expect(indexes, 'key_fact_orders');

      await w.rows(`update $_etl.log_fact_orders set shown_rows = ${LARGE_FACT}`);
      putOrders(w, 7, 70);
      const pairs = target.db.dialect.sharesTables ? ['index of fact_orders + index of fact_orders'] : [];
      const { db, unmet } = pairing(target.db, pairs);
      await runLoad(db, w.model, { folder: w.inbox, stepRows });
      await w.expect(indexes, 'key_fact_orders\npart_fact_orders\nref0_fact_orders\nref2_fact_orders');
      expect([...unmet]).toEqual([]);
    });

    test('the later file is blamed for breaking a constraint, whichever slice gets there first', async () => {
      function clashing(w) {
        deliver(w);
        w.put('orders/5.csv', `${ORDERS}\n50,A,2024-01-05,20`);
      }
      const w = await compare([clashing], plainly, (each) =>
        each.rows('create unique index once on $.fact_orders (amount)'),
      );
      await w.expect(`${PARTS} where state <> 'loaded'`, 'orders/5.csv | held\norders/5.csv | refused');
    });

    test('two publishers that are killed at random lose and double nothing', async () => {
      const counted = [];
      await compare([deliver, nextNight], async (w) => {
        await stageOnly(w);
        const dbs = [0, 1].map((n) => withFaults(w.db, SEED + n + counted.length, (kind) => counted.push(kind)));
        await Promise.all(
          dbs.map((db, n) => despiteKills(() => publishAll(db, w.name, { stepRows, connections: 4 - n }))),
        );
      });
      expect(counted).toContain('killed in a transaction');
    });

    test('a lost lease stops every commit, and steps that run out of time together blame no input', async () => {
      await compare([deliver], async (w) => {
        await stageOnly(w);
        const inFacts =
          (act) =>
          async (_, { phase }) =>
            phase === 'facts' && act();
        const lose = () => Promise.reject(new LeaseLostError('Lost.'));
        await expect(publishAll(w.db, w.name, { stepRows, beforeCommit: inFacts(lose) })).rejects.toThrow('Lost.');
        await w.expect('select amount from $.fact_orders union all select amount from $.fact_copies', '');

        const time = new AbortController();
        const expire = () => (time.abort(), time.signal.throwIfAborted());
        const { overran } = await publishStep(w.db, w.name, {
          stepRows,
          deadline: time.signal,
          beforeCommit: inFacts(expire),
        });
        expect(overran).toBe('side by side');
        await publishStep(w.db, w.name, { stepRows, overran });
        const targets = [];
        await publishStep(w.db, w.name, { stepRows, onStep: ({ target: name }) => targets.push(name) });
        expect(targets).toEqual(['orders']);
        await publishAll(w.db, w.name, { stepRows });
      });
    });

    test('members and full batches are published while later files are read, and a copy is still the later file', async () => {
      let stagings = 0;
      // Files this large are staged one at a time, if a function may remember their rows.
      const ordersFeed = { where: () => stagings > 0 };
      const w = new TestWarehouse(target, shop({ orders: { key: undefined, reupload: 'append' }, ordersFeed }));
      w.put('items/1.csv', `${ITEMS}\nA,x,1,2024-01-01`);
      const padded = (lines) => [`${ORDERS},note`, ...lines.map((line) => `${line},${'x'.repeat(30_000)}`)].join('\n');
      const rows = (file) => Array.from({ length: 20 }, (_, n) => `${file * 100 + n},A,2024-01-20,${file * 100 + n}`);
      for (const [name, file] of [1, 2, 3, 4, 1].entries()) w.put(`orders/${name}.csv`, padded(rows(file)));
      // The first file of facts waits for the members, and the last for the first facts.
      const transaction = (work) =>
        w.db.transaction((tx) => {
          async function copy(table, batches) {
            if (/^stage_\d+_[\da-f]+$/.test(table.name)) {
              const earlier = stagings++;
              if (earlier === 1) await eventually(() => w.rows(`${PARTS} where state = 'loaded'`)).not.toEqual([]);
              if (earlier === 5) await eventually(() => w.rows('select amount from $.fact_orders')).not.toEqual([]);
            }
            return tx.copy(table, batches);
          }
          return work({ ...tx, copy });
        });
      const summary = await runLoad({ ...w.db, transaction }, w.model, { folder: w.inbox, stepRows: 10 });
      expect(summary.failures).toEqual([]);
      expect(stagings).toBe(6);
      await w.expect(`${PARTS} where state <> 'loaded'`, 'orders/4.csv | held');
      await w.expect('select count(*) as n from $.fact_orders', '80');
      expect(summary.phases.find(({ phase }) => phase === 'dimensions')).toMatchObject({ seconds: 0, rows: 1 });
    });
  },
  ['postgres', 'mssql'],
);
