import * as XLSX from '@e965/xlsx';
import { describe, expect, it } from 'vitest';
import { PROTOCOL } from '../../lib/api/stack/calls.ts';
import { createTable } from '../../lib/databases/sql.ts';
import { onEachDatabase } from '../support/databases.ts';
import { ORDERS } from '../support/shop.ts';
import { csv, deployment, ERP_CLOSED, MAX_CONNECTIONS, NIGHTLY, SCAN, workbook } from './deployment.ts';

const DAY = 'day,amount';
const PARTS = `select path, state from $_etl.parts where kind = 'file'`;
const YEAR_MS = 365 * 86_400_000;
const items = csv('sku,cost,since', 'S1,10,2024-01-01', 'S1,12,2024-06-01', 'S2,20,2024-01-01');

onEachDatabase(
  'the deployed stack',
  (target) => {
    const site = deployment(target);

    describe('gives the same warehouse as the command line', () => {
      it('for no workbook', async () => {
        await site.deploy();
        expect(site.cloud.events).toEqual([]);
        await site.cloud.fire(NIGHTLY);
        await site.cloud.settle();
        expect(site.cloud.announced('Load Finished')).toMatchObject([{ state: 'loaded', rows: { read: 0 } }]);
        await site.expectAtRest();
        await site.expectSameAsCli();
      });

      it('for one workbook', async () => {
        await site.deploy();
        await site.upload('orders/chatty.xlsx', workbook(ORDERS, '1,S1,2024-03-01,19.99', '2,S9,2024-07-01,5'));
        await site.cloud.settle();
        const { cloud, name } = site;
        expect(cloud.announced('Load Finished')).toMatchObject([
          { warehouse: name, state: 'loaded', feeds: ['orders'], inputs: { loaded: 1 }, rows: { loaded: 2 } },
        ]);
        expect(cloud.logs).toContainEqual(
          expect.objectContaining({ message: 'Saw a row', load: 1, part: 1, details: { row: 3 } }),
        );
        expect(cloud.logs).toContainEqual(expect.objectContaining({ RowsLoaded: 2 }));
        expect(await site.rows('select orders from $.summary', site.source)).toEqual(['2']);
        await site.expectAtRest();
        await site.expectSameAsCli();
      });

      it('for 1,000 workbooks, within its cap on connections', async () => {
        await site.deploy();
        site.bucket.pageSize = 1000;
        for (let n = 0; n < 1000; n++) {
          const rows = [0, 1, 2].map((line) => `${3 * n + line},S${n % 5},2024-0${1 + (n % 9)}-10,${n}.${line}5`);
          await site.upload(`orders/${n}.xlsx`, workbook(ORDERS, ...rows));
        }
        await site.upload('items/list.csv', items);
        await site.cloud.settle();
        expect(await site.rows('select count(*) as n from $.fact_orders')).toEqual(['3000']);
        expect(site.cloud.executions.length).toBeLessThan(20);
        expect(site.cloud.executions.flatMap(({ states }) => states)).toEqual(
          expect.arrayContaining(['Dimensions', 'Inferred members', 'Facts', 'Finish']),
        );
        expect(site.proxy.mostConnections).toBeLessThanOrEqual(MAX_CONNECTIONS);
        await site.expectAtRest();
        await site.expectSameAsCli();
      });

      it('for a table in 16 ranges, and then its changes', async () => {
        await site.addPayments(1, 1600);
        await site.upload('items/list.csv', items, { quietly: true });
        await site.deploy();
        expect(await site.rows('select count(*) as n from $.fact_payments')).toEqual(['0']);
        await site.cloud.request({ feeds: ['payments'], rangeRows: 100 });
        await site.cloud.settle();
        expect(
          await site.rows(`select count(*) as n from $_etl.parts where kind = 'range' and state = 'loaded'`),
        ).toEqual(['16']);
        expect(site.cloud.announced('Load Finished').at(-1)).toMatchObject({ state: 'loaded', rows: { loaded: 1600 } });
        await site.addPayments(1601, 1610);
        await site.cloud.emit(ERP_CLOSED);
        await site.cloud.settle();
        expect(site.cloud.announced('Load Finished').at(-1)).toMatchObject({
          startedBy: 'trigger 2, an event',
          rows: { read: 1610 },
        });
        await site.expectAtRest();
        await site.expectSameAsCli();
      });
    });

    it('loads each version of a name in order, whatever becomes of the events', async () => {
      await site.deploy();
      const at = Date.now();
      for (const folder of ['takings', 'stock']) {
        await site.bucket.put(`${folder}/today.csv`, csv(DAY, '2024-01-01,1'), { at, quietly: true });
        await site.bucket.put(`${folder}/today.csv`, csv(DAY, '2024-01-02,2'), { at });
        await site.bucket.put(`${folder}/today.csv`, csv(DAY, '2024-01-03,3'), { at });
        await site.bucket.put(`${folder}/today.csv`, csv(DAY, '2024-01-04,4'), { at, quietly: true });
      }
      await site.bucket.remove('takings/today.csv');
      const erased = await site.bucket.put('takings/erased.csv', csv(DAY, '2024-02-01,100'));
      site.bucket.removeVersion('takings/erased.csv', erased);
      await site.bucket.put('takings/lost.csv', csv(DAY, '2024-03-01,5'), { quietly: true });
      await site.cloud.settle();
      expect(await site.rows('select amount from $.fact_takings')).toEqual(['1', '2', '3', '4']);
      expect(await site.rows('select amount from $.fact_stock')).toEqual(['4']);
      await site.cloud.fire(SCAN);
      await site.cloud.settle();
      expect(await site.rows('select amount from $.fact_takings')).toEqual(['1', '2', '3', '4', '5']);
      await site.expectAtRest();
    });

    it('takes awkward keys, raw or encoded, and old formats', async () => {
      await site.deploy();
      const keys = ['takings/a b.csv', 'takings/a+b.csv', 'takings/100% & <more>.csv', 'Takings/año%20é.CSV'];
      for (const [place, key] of keys.entries()) await site.bucket.put(key, csv(DAY, `2024-01-01,${place}`));
      await site.bucket.put('takings/día 1+1.csv', csv(DAY, '2024-01-01,4'), { quietly: true });
      const object = { key: 'takings/d%C3%ADa+1%2B1.csv' };
      await site.cloud.emit({
        source: 'aws.s3',
        'detail-type': 'Object Created',
        detail: { bucket: { name: site.bucket.name }, object },
      });
      const book = XLSX.utils.book_new(XLSX.utils.aoa_to_sheet([DAY.split(','), ['2024-01-01', 5]]));
      await site.bucket.put('takings/old.xls', XLSX.write(book, { type: 'buffer', bookType: 'xls' }));
      for (const litter of ['takings/~$old.xls', 'takings/', 'notes.txt']) await site.bucket.put(litter, '');
      await site.cloud.settle();
      expect(await site.rows('select amount from $.fact_takings')).toEqual(['0', '1', '2', '3', '4', '5']);
      expect(site.cloud.announced('Input Held')).toEqual([]);
    });

    it('takes only the current files of a bucket with a past', async () => {
      const past = (years) => ({ quietly: true, at: Date.now() - years * YEAR_MS });
      await site.bucket.put('takings/before versioning.csv', csv(DAY, '2020-01-01,1'), { ...past(4), id: 'null' });
      for (const years of [4, 3, 2, 1])
        await site.bucket.put('takings/yearly.csv', csv(DAY, `2020-01-01,${years}0`), past(years));
      await site.bucket.put('takings/deleted.csv', csv(DAY, '2020-01-01,7'), past(2));
      await site.bucket.remove('takings/deleted.csv', past(1));
      await site.deploy();
      await site.bucket.put('takings/deleted.csv', csv(DAY, '2024-01-01,8'));
      await site.cloud.fire(SCAN);
      await site.cloud.settle();
      expect(await site.rows('select amount from $.fact_takings')).toEqual(['1', '10', '8']);
    });

    it('holds bad data once, links to its rejects, and lets an operator release a copy', async () => {
      await site.deploy();
      const { cloud, bucket } = site;
      await bucket.put('orders/bad.csv', csv(ORDERS, '1,S1,2024-03-01,twelve'));
      await bucket.put('takings/a.csv', csv(DAY, '2024-01-01,1'));
      await bucket.put('takings/b [1].csv', csv(DAY, '2024-01-01,1'));
      await cloud.settle();
      await site.sweep();
      const held = cloud.announced('Input Held');
      expect(held.map(({ path }) => path).sort((a, b) => a.localeCompare(b))).toEqual([
        'orders/bad.csv',
        'takings/b [1].csv',
      ]);
      const { body } = await bucket.get(held.find(({ rejected }) => rejected === 1).rejectsWorkbook.key, null);
      expect(XLSX.utils.sheet_to_csv(Object.values(XLSX.read(body).Sheets)[0])).toContain('twelve');
      expect(cloud.announced('Load Finished')).toMatchObject([{ state: 'held', inputs: { loaded: 1, held: 2 } }]);
      expect(cloud.alarms()).toEqual(['HeldInputs']);
      expect(cloud.mail.map(({ to, subject }) => `${to} ${subject}`).sort((a, b) => a.localeCompare(b))).toEqual([
        'data@example.com Not loaded: orders/bad.csv',
        'data@example.com Not loaded: takings/b [1].csv',
        'shops@example.com Not loaded: takings/b [1].csv',
      ]);
      const { reason, rejectsWorkbook } = held.find(({ rejected }) => rejected === 1);
      const { text } = cloud.mail.find(({ subject }) => subject.endsWith('bad.csv'));
      for (const words of ['orders/bad.csv is held.', reason, '\n- 1 row, amount: ', `\n${rejectsWorkbook.url}\n`])
        expect(text).toContain(words);
      expect(await site.rows('select orders from $.summary', site.source)).toEqual([]);

      await cloud.request({ force: 'takings/b [1].csv' });
      await bucket.remove('orders/bad.csv');
      await cloud.settle();
      expect(await site.rows(PARTS)).toEqual([
        'orders/bad.csv | superseded',
        'takings/a.csv | loaded',
        'takings/b [1].csv | loaded',
      ]);
      expect(cloud.announced('Input Held')).toHaveLength(2);
      await site.expectAtRest();
    });

    it('finishes a drop only when none of its files waits in a slow queue', async () => {
      await site.deploy();
      const { cloud } = site;
      const upload = (id) => site.upload(`orders/${id}.csv`, csv(ORDERS, `${id},S1,2024-03-01,1`));
      for (const id of [1, 2]) await upload(id);
      await cloud.settle(() => cloud.executions.length > 0);
      cloud.faults.stall = (name) => name === 'file';
      for (const id of [3, 4, 5]) await upload(id);
      for (const minutes of [0, 12]) {
        cloud.clock.skip(minutes * 60);
        const until = cloud.clock.skipped + 30_000;
        await cloud.settle(() => cloud.clock.skipped > until);
      }
      expect(await site.rows('select id from $.fact_orders')).toEqual(['1', '2']);
      expect(cloud.announced('Load Finished')).toEqual([]);
      expect(await site.rows('select orders from $.summary', site.source)).toEqual([]);
      cloud.faults = {};
      await cloud.settle();
      expect(cloud.announced('Load Finished')).toMatchObject([{ state: 'loaded', inputs: { loaded: 5 } }]);
      await site.expectAtRest();
    });

    it('makes no connection in an idle day, though an input is held', async () => {
      await site.deploy();
      const { cloud, proxy } = site;
      await site.upload('orders/bad.csv', csv(ORDERS, '1,S1,2024-03-01,twelve'));
      await cloud.settle();
      await site.sweep(8 * 60);
      expect(cloud.later).toEqual([]);
      proxy.mostConnections = 0;
      const rates = cloud.template.all('Events::Rule').flatMap(({ ScheduleExpression }) => ScheduleExpression ?? []);
      expect(rates).toEqual([SCAN, NIGHTLY]);
      for (let hours = 0; hours < 24; hours += 6) {
        await cloud.fire(SCAN);
        await site.sweep(6 * 60);
      }
      expect(proxy.mostConnections).toBe(0);

      await site.bucket.remove('orders/bad.csv');
      await cloud.settle();
      await site.sweep();
      expect(cloud.logs.findLast((line) => 'HeldInputs' in line).HeldInputs).toBe(0);
      await site.expectAtRest();
    });

    it('takes a request that names a feed with capitals', async () => {
      await site.deploy();
      await site.bucket.put('stock/today.csv', csv(DAY, '2024-01-01,1'), { quietly: true });
      await site.cloud.request({ feeds: ['Stock'] });
      await site.cloud.settle();
      expect(site.cloud.announced('Load Finished')).toMatchObject([{ state: 'loaded', feeds: ['Stock'] }]);
      await site.expectAtRest();
    });

    it('lets another system start a load, and ask for nothing else', async () => {
      await site.deploy();
      const { cloud } = site;
      const start = (request) => cloud.lambda(cloud.template.output('StartFunctionName')).invoke(request);
      await site.bucket.put('stock/today.csv', csv(DAY, '2024-01-01,1'), { quietly: true });
      const more = [
        { undo: true },
        { withdraw: '**' },
        { erase: 'item', keys: ['S1'] },
        { force: true },
        { reload: '**' },
        { full: true },
        { job: 'sweep' },
        { startedBy: 'operator' },
      ];
      for (const request of more) await expect(start(request)).rejects.toThrow('not understood');
      await expect(start({ feeds: ['stok'] })).rejects.toThrow('no feed "stok"');
      expect(await start({ feeds: ['stock'] })).toEqual({ queued: true });
      await cloud.settle();
      expect(cloud.announced('Load Finished')).toMatchObject([{ feeds: ['Stock'], startedBy: 'another system' }]);
      await site.expectAtRest();
    });

    it.each(['deleted', 'deleted with no event'])(
      'puts off `after` until a held file of an earlier load is %s',
      async (how) => {
        await site.deploy();
        const { cloud, bucket } = site;
        await bucket.put('orders/bad.csv', csv(ORDERS, '1,S1,2024-03-01,twelve'));
        await cloud.settle();
        await bucket.put('orders/good.csv', csv(ORDERS, '2,S1,2024-03-01,12'));
        await cloud.settle();
        await site.sweep();
        expect(cloud.announced('Load Finished')).toMatchObject([
          { state: 'held' },
          { state: 'held', inputs: { loaded: 1, held: 0 }, reason: expect.stringContaining('orders/bad.csv') },
        ]);
        expect(await site.rows('select orders from $.summary', site.source)).toEqual([]);

        await bucket.remove('orders/bad.csv', { quietly: how !== 'deleted' });
        if (how !== 'deleted') await cloud.fire(SCAN);
        await cloud.settle();
        expect(await site.rows('select orders from $.summary', site.source)).toEqual(['1']);
        await site.sweep();
        expect(cloud.announced('Load Finished').slice(2)).toMatchObject([
          { state: 'loaded', startedBy: 'the end of a hold' },
        ]);
        await site.expectAtRest();
      },
    );

    it('tries a held file again when its translation table arrives', async () => {
      await site.deploy();
      await site.bucket.put('items/list.csv', csv('sku,cost,since,colour', 'S1,10,2024-01-01,R'));
      await site.cloud.settle();
      expect(await site.rows(PARTS)).toEqual(['items/list.csv | held']);
      await site.bucket.put('colours/list.csv', csv('code,colour', 'R,Red'));
      await site.bucket.put('items/more.csv', csv('sku,cost,since,colour', 'S2,10,2024-01-01,R'));
      await site.cloud.settle();
      expect(await site.rows('select sku, colour from $.dim_item where item_key <> -1')).toEqual([
        'S1 | Red',
        'S2 | Red',
      ]);
      await site.expectAtRest();
    });

    it('joins lines to headers that come later, and reads every version again for a corrected header', async () => {
      const LINES = 'select buyer, qty from $.fact_lines';
      await site.deploy();
      await site.bucket.put('lines/day.csv', csv('head,qty', '7,1'));
      await site.cloud.settle();
      expect(await site.rows(PARTS)).toEqual(['lines/day.csv | held']);
      await site.bucket.put('heads/all.csv', csv('id,buyer', '7,Aldre', '8,Birch'));
      await site.cloud.settle();
      await site.bucket.put('lines/day.csv', csv('head,qty', '7,2'));
      await site.bucket.put('lines/other.csv', csv('head,qty', '8,3'), { id: 'expires' });
      await site.cloud.settle();
      await site.bucket.put('heads/all.csv', csv('id,buyer', '7,Alder', '8,Birch'));
      await site.cloud.settle();
      expect(await site.rows(LINES)).toEqual(['Alder | 1', 'Alder | 2', 'Birch | 3']);
      const again = site.cloud.announced('Load Finished').filter(({ startedBy }) => startedBy.includes('looked-up'));
      expect(again).toMatchObject([{ inputs: { loaded: 2 } }]);

      const given = { request: { command: 'undo' }, callId: crypto.randomUUID() };
      const planner = site.cloud.lambda(site.cloud.template.output('PlanFunctionName'));
      await planner.invoke({ call: { protocol: PROTOCOL, name: 'startTakeBack', given } });
      await site.cloud.settle();
      expect(await site.rows(LINES)).toEqual(['Aldre | 1', 'Aldre | 2', 'Birch | 3']);
      await site.bucket.removeVersion('lines/other.csv', 'expires');
      await site.bucket.put('heads/more.csv', csv('id,buyer', '8,Beech'));
      await site.cloud.settle();
      const told = site.cloud.announced('Load Finished').map(({ reason }) => reason);
      expect(told).toContainEqual(expect.stringContaining('is gone: lines/other.csv'));
      await site.expectAtRest();
    });

    it('runs `before` once for a load, and publishes nothing while it fails', async () => {
      const { db } = target;
      await site.deploy();
      await db.query(`drop table ${db.dialect.table(site.starts)}`);
      await site.bucket.put('takings/day.csv', csv(DAY, '2024-01-01,1'));
      await site.cloud.settle();
      await db.query(createTable(db.dialect, site.starts));
      expect(site.cloud.logs).toContainEqual(expect.objectContaining({ reason: expect.stringContaining('before[0]') }));
      expect(await site.rows('select amount from $.fact_takings')).toEqual([]);
      await site.sweep();
      expect(await site.rows('select amount from $.fact_takings')).toEqual(['1']);
      expect(await site.rows('select lines from $.starts', site.source)).toEqual(['0']);
      await site.expectAtRest();
    });

    it('splits a range that runs out of time, and holds such a file until it is retried', async () => {
      await site.addPayments(1, 40);
      await site.deploy();
      const short = new Set(['range', 'file']);
      site.cloud.faults.invocation = (name) => (short.delete(name) ? { timeoutMs: 1 } : {});
      await site.upload('orders/long.csv', csv(ORDERS, '1,S1,2024-03-01,1'));
      await site.cloud.request({ feeds: ['payments'] });
      await site.cloud.settle();
      await site.sweep();
      expect(
        await site.rows(`select state, count(*) as n from $_etl.parts where kind = 'range' group by state`),
      ).toEqual(['loaded | 4', 'superseded | 1']);
      expect(site.cloud.announced('Input Held')).toMatchObject([
        { path: 'orders/long.csv', reason: expect.stringContaining('time') },
      ]);
      await site.cloud.request({ retry: 'orders/*' });
      await site.cloud.settle();
      await site.expectAtRest();
      await site.expectSameAsCli();
    });

    it('finishes a load only with its last range, though another plan comes first', async () => {
      await site.addPayments(1, 40);
      await site.deploy();
      const { cloud } = site;
      cloud.faults.sqs = (operation, input) =>
        operation === 'SendMessageBatch'
          ? { ...input, Entries: input.Entries.map((entry) => ({ ...entry, DelaySeconds: 900 })) }
          : input;
      for (const plans of [1, 2]) {
        await cloud.request({ feeds: ['payments'], rangeRows: 20 });
        await cloud.settle(() => cloud.logs.filter(({ message }) => message === 'Planned a load').length === plans);
      }
      await cloud.settle();
      expect(cloud.announced('Load Finished').find(({ load }) => load === 1)).toMatchObject({
        state: 'loaded',
        rows: { loaded: 40 },
      });
      await site.expectAtRest();
    });

    it('reads a held range again when the model changes, and not at every sweep', async () => {
      await site.addPayments(1, 3);
      await target.db.query(`update ${site.source}.payments set paid = null where id = 2`);
      await site.deploy();
      await site.cloud.request({ feeds: ['payments'] });
      await site.cloud.settle();
      await target.db.query(`update ${site.source}.payments set paid = '2024-01-01' where id = 2`);
      await site.sweep();
      expect(site.cloud.announced('Load Finished')).toMatchObject([{ state: 'held' }]);
      expect(site.cloud.announced('Input Held')).toMatchObject([{ feed: 'payments', rejected: 1 }]);
      await site.deploy(2);
      expect(await site.rows('select id from $.fact_payments')).toEqual(['1', '2', '3']);
      await site.expectAtRest();
    });

    it('withdraws, undoes and erases on request', async () => {
      await site.deploy();
      const { cloud, bucket } = site;
      const deliver = (key, content) => bucket.put(key, content).then(() => cloud.settle());
      const ask = async (request) => {
        await cloud.request(request);
        await cloud.settle();
        return cloud.announced('Load Finished').at(-1);
      };
      await deliver('items/list.csv', items);
      for (const [name, amount] of Object.entries({ a: 1, b: 2, c: 3 }))
        await deliver(`orders/${name}.csv`, csv(ORDERS, `1,S1,2024-03-01,${amount}`, `${amount}0,S2,2024-03-01,9`));
      const amount = () => site.rows('select amount from $.fact_orders where id = 1');

      expect(await ask({ withdraw: 'orders/c*' })).toMatchObject({ state: 'loaded', inputs: { withdrawn: 1 } });
      expect(await amount()).toEqual(['2']);
      expect(await ask({ undo: true })).toMatchObject({ command: 'undo', feeds: ['orders'], inputs: { withdrawn: 1 } });
      await cloud.fire(SCAN);
      await cloud.settle();
      expect(await amount()).toEqual(['1']);
      expect(await site.rows('select orders from $.summary', site.source)).toEqual(['2']);

      expect(await ask({ erase: 'item', keys: ['s1'] })).toMatchObject({ command: 'erase item' });
      expect(await site.rows(`select cost from $.dim_item where sku = 'S1'`)).toEqual(['∅', '∅']);
      await site.expectAtRest();
    });

    it('survives a deploy in mid-load, and reloads every version under the new model', async () => {
      await site.deploy();
      const { cloud, bucket } = site;
      await bucket.put('orders/a.csv', csv(ORDERS, '1,S1,2024-03-01,1', '2,S1,2024-03-01,2'));
      await bucket.put('orders/a.csv', csv(ORDERS, '2,S1,2024-03-01,20', '3,S1,2024-03-01,3'));
      for (const amount of [1, 2])
        for (const folder of ['takings', 'stock'])
          await bucket.put(`${folder}/a.csv`, csv(DAY, `2024-01-01,${amount}`));
      await cloud.settle(() => cloud.executions.length > 0);
      cloud.install(site.template(2));
      await bucket.put('orders/b.csv', csv(`${ORDERS},channel`, '4,S1,2024-03-01,4,web'));
      await site.deploy(2);
      const orders = 'select id, amount, note, channel from $.fact_orders';
      expect(await site.rows(orders)).toEqual([
        '1 | 1 | first | ∅',
        '2 | 20 | first | ∅',
        '3 | 3 | first | ∅',
        '4 | 4 | mended | web',
      ]);
      expect(cloud.logs.filter(({ level }) => level === 'ERROR')).toEqual([]);

      await cloud.request({ reload: '**' });
      await cloud.settle();
      expect(await site.rows(orders)).toEqual([
        '1 | 1 | mended | ∅',
        '2 | 20 | mended | ∅',
        '3 | 3 | mended | ∅',
        '4 | 4 | mended | web',
      ]);
      expect(await site.rows('select amount from $.fact_takings')).toEqual(['1', '2']);
      expect(await site.rows('select amount from $.fact_stock')).toEqual(['2']);
      await site.expectAtRest();

      cloud.clock.skip(100 * 86_400);
      await cloud.fire(NIGHTLY);
      await cloud.settle();
      expect(await site.rows('select count(*) as n from $_etl.loads')).toEqual(['1']);
    });
  },
  ['postgres', 'mssql'],
);
