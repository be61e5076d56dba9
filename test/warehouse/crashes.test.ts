import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { openDatabase } from '../../lib/databases/open.ts';
import { tablesIn } from '../../lib/databases/sql.ts';
import { runLoad } from '../../lib/run/local/run-load.ts';
import { embeddedCopy, onEachDatabase, scratchFolder } from '../support/databases.ts';
import { ITEMS, ORDERS, shop } from '../support/shop.ts';
import { runCli, startCli, TestWarehouse } from '../support/warehouse.ts';

const FILES = 4;
/** So few that, on a server, each file is a slice and the members are published while the facts are staged. */
const stepRows = 40;
const STAR = `select d.sku, d.cost, d.valid_from, d.is_inferred, count(*) as n, sum(f.amount) as amount
  from $.fact_orders f left join $.dim_item d on d.item_key = f.item_key group by d.sku, d.cost, d.valid_from, d.is_inferred`;

// Appended, so that a file which is published twice shows.
const model = () => shop({ orders: { key: undefined, reupload: 'append' } });

function deliver(w, rows) {
  w.put(
    'items/1.csv',
    [ITEMS, ...['A', 'B', 'C'].flatMap((sku) => [`${sku},x,1,2024-01-01`, `${sku},x,2,2024-01-15`])].join('\n'),
  );
  for (let file = 0; file < FILES; file++) {
    const lines = Array.from(
      { length: rows },
      (_, n) => `${file * rows + n},${'ABCD'[n % 4]},2024-01-${10 + (n % 11)},${file + 1}.25`,
    );
    w.put(`orders/${file}.csv`, [ORDERS, ...lines].join('\n'));
  }
}

async function undisturbed(target, rows) {
  const w = new TestWarehouse(target, model());
  deliver(w, rows);
  await w.load();
  return w.rows(STAR);
}

/** The embedded database can be open in only one process, so it is opened for each look. */
async function inspect(w, setting, look) {
  w.db = await openDatabase(setting);
  return look().finally(() => w.db.close());
}

async function expectWholeFiles(w, rows) {
  if (!(await tablesIn(w.db, w.name)).has('fact_orders')) return;
  for (const count of await w.rows('select count(*) as n from $.fact_orders group by _part'))
    expect(count).toBe(String(rows));
}

onEachDatabase('crashes', (target) => {
  test('a load that dies after any of its commits is finished by the next', async () => {
    const expected = await undisturbed(target, 20);
    for (let allowed = 1, died = true; died; allowed++) {
      const w = new TestWarehouse(target, model());
      deliver(w, 20);
      let transactions = 0;
      const transaction = (work) =>
        ++transactions > allowed ? Promise.reject(new Error('killed')) : w.db.transaction(work);
      await runLoad({ ...w.db, transaction }, w.model, { folder: w.inbox, stepRows }).catch((error) =>
        expect(error.message).toBe('killed'),
      );
      died = transactions > allowed;
      await expectWholeFiles(w, 20);
      await w.load();
      expect(await w.rows(STAR)).toEqual(expected);
    }
  });

  test('a transaction that runs again, because word of its commit was lost, doubles nothing', async () => {
    const w = new TestWarehouse(target, model());
    deliver(w, 20);
    const transaction = (work) => w.db.transaction(work).then(() => w.db.transaction(work));
    expect(await runLoad({ ...w.db, transaction }, w.model, { folder: w.inbox, stepRows })).toMatchObject({
      state: 'loaded',
    });
    expect(await w.rows(STAR)).toEqual(await undisturbed(target, 20));
  });

  test('a load that is killed at any moment leaves whole files, and the next ends in the same warehouse', async () => {
    const expected = await undisturbed(target, 5000);
    const w = new TestWarehouse(target, model());
    deliver(w, 5000);
    const setting = target.kind === 'embedded' ? embeddedCopy() : target.setting;
    const args = ['load', w.inbox, '--model', w.modelFile(), '--db', setting];
    let kills = 0;
    for (let patience = 200; ; patience *= 1.25) {
      const { child, done } = startCli(args);
      const ending = await Promise.race([done, sleep(patience)]);
      child.kill('SIGKILL');
      await done;
      if (ending) {
        expect(ending).toMatchObject({ status: 0 });
        break;
      }
      kills++;
      await inspect(w, setting, () => expectWholeFiles(w, 5000));
    }
    expect(kills).toBeGreaterThan(0);
    expect(await inspect(w, setting, () => w.rows(STAR))).toEqual(expected);
  });

  test('four loads started together on an empty database give the same warehouse as one', async () => {
    const expected = await undisturbed(target, 2000);
    const w = new TestWarehouse(target, model());
    deliver(w, 2000);
    const setting = target.kind === 'embedded' ? scratchFolder() : target.setting;
    const args = ['load', w.inbox, '--model', w.modelFile(), '--db', setting];
    for (const ending of await Promise.all([1, 2, 3, 4].map(() => runCli(args))))
      expect(ending).toMatchObject({ status: 0 });
    expect(await inspect(w, setting, () => w.rows(STAR))).toEqual(expected);
  });
});
