import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { expect, it } from 'vitest';
import { onEachDatabase, scratchFolder } from '../support/databases.ts';
import { ORDERS } from '../support/shop.ts';
import { startCli } from '../support/warehouse.ts';
import { REGION } from './cloud/template.ts';
import { csv, deployment, SCAN } from './deployment.ts';

const MODEL = fileURLToPath(new URL('model.ts', import.meta.url));
const STACK = ['--stack', 'Test'];
const items = csv('sku,cost,since', 'S1,10,2024-01-01', 'S1,12,2024-06-01', 'S2,20,2024-01-01');
const order = (id, amount = id) => csv(ORDERS, `${id},S1,2024-03-01,${amount}`);

onEachDatabase(
  'the command line on a stack',
  (target) => {
    const site = deployment(target);
    const folder = scratchFolder();

    /** Runs as the role that has `grantOperate`, in a folder with no model and no settings of AWS. */
    function start(args, env = {}) {
      const inherited = Object.keys(process.env).filter((name) => name.startsWith('AWS_'));
      const operator = site.cloud.template.all('IAM::Role').find(({ id }) => id.startsWith('Operator'));
      const aws = {
        ...Object.fromEntries(inherited.map((name) => [name, undefined])),
        HOME: folder,
        AWS_REGION: REGION,
        AWS_ENDPOINT_URL: site.cloud.gateway.url,
        AWS_ACCESS_KEY_ID: operator.id,
        AWS_SECRET_ACCESS_KEY: 'test',
        AWS_EC2_METADATA_DISABLED: 'true',
      };
      return startCli(args, { cwd: folder, env: { ...aws, ...env } });
    }
    /** The stack works for as long as the command runs. */
    async function finish({ done }) {
      for (;;) {
        await site.cloud.settle();
        const result = await Promise.race([done, sleep(100)]);
        if (result) return result;
      }
    }
    const run = (...args) => finish(start([...args, ...STACK]));
    const local = (...args) =>
      start([...args, '--model', MODEL, '--db', target.setting], {
        WAREHOUSE: site.name,
        SOURCE: site.source,
        EDITION: '1',
        STARLOAD_SOURCE_ERP: target.setting,
      }).done;
    const deliver = (key, content) => site.upload(key, content).then(() => site.cloud.settle());
    const ids = () => site.rows('select id from $.fact_orders');
    /** Resolves once the stack has been asked how far a load is. */
    const following = () =>
      new Promise<void>((resolve) => {
        site.cloud.faults.invocation = (_name, { call }) => {
          if (call?.name.startsWith('follow')) resolve();
        };
      });

    it('loads, and shows the status and the rejects as the database itself does', async () => {
      await site.deploy();
      await site.addPayments(1, 3);
      await site.upload('orders/1.csv', order(1), { quietly: true });
      await site.upload('orders/2.csv', order(2, 'private'), { quietly: true });
      const load = await run('load', '--json');
      expect(load, load.stderr).toMatchObject({ status: 1 });
      expect(JSON.parse(load.stdout)).toMatchObject({
        state: 'held',
        filesSeen: 2,
        inputs: [
          { path: 'orders/1.csv', state: 'loaded', loaded: 1 },
          { path: 'orders/2.csv', state: 'held', rejects: [{ value: 'private' }] },
          { feed: 'payments', state: 'loaded', loaded: 3 },
        ],
        notices: [expect.stringContaining('"after"')],
      });

      const [there, here, status] = await Promise.all([
        run('rejects', '--xlsx', 'there.xlsx'),
        local('rejects'),
        start(['status', '--json', ...STACK]).done,
      ]);
      expect(there).toMatchObject({ status: 0, stdout: here.stdout });
      expect(there.stdout).toContain('private');
      expect(existsSync(join(folder, 'there.xlsx'))).toBe(true);
      expect(JSON.parse(status.stdout)).toMatchObject({ warehouse: site.name, held: [{ path: 'orders/2.csv' }] });

      // Its event has already put this upload in a load of its own.
      await site.upload('orders/2.csv', order(2));
      await site.cloud.settle(() => site.cloud.logs.filter(({ message }) => message === 'Read a part').length > 3);
      const asked = following();
      const mended = start(['load', '--feed', 'orders', ...STACK]);
      await asked;
      expect(await finish(mended)).toMatchObject({ status: 0, stdout: expect.stringContaining('Loaded 1 row from') });
      await site.expectAtRest();
    });

    it('rehearses a load, which changes nothing and says what the load then does', async () => {
      await site.deploy();
      const { cloud } = site;
      await deliver('takings/a.csv', csv('day,amount', '2024-01-01,1'));
      await deliver('takings/copy.csv', csv('day,amount', '2024-01-01,1'));
      await site.addPayments(1, 3);
      await site.upload('orders/1.csv', order(1), { quietly: true });
      const events = cloud.events.length;
      const summary = async (...args) => {
        const { status, stdout, stderr } = await run('load', '--json', ...args);
        expect(stdout, stderr).not.toBe('');
        const { dryRun, state, inputs } = JSON.parse(stdout);
        return { status, dryRun, state, inputs: inputs.map((input) => `${input.feed} ${input.state} ${input.loaded}`) };
      };

      expect(await summary('--dry-run', '--release', 'takings/copy.csv')).toEqual({
        status: 0,
        dryRun: true,
        state: 'loaded',
        inputs: ['takings loaded 1', 'orders loaded 1'],
      });
      const rehearsed = await summary('--dry-run');
      expect(rehearsed.inputs).toEqual(['takings held 0', 'orders loaded 1', 'payments loaded 3']);
      cloud.faults.invocation = (_name, { call }) => (call ? { timeoutMs: 1 } : {});
      expect(await run('load', '--dry-run')).toMatchObject({
        status: 1,
        stderr: expect.stringContaining(`starload load s3://${site.bucket.name} --dry-run`),
      });
      cloud.faults = {};
      expect(await ids()).toEqual([]);
      expect(cloud.events).toHaveLength(events);
      expect(await summary()).toEqual({ ...rehearsed, dryRun: false });
      await site.expectAtRest();
    });

    it('withdraws, undoes and erases', async () => {
      await site.deploy();
      const { cloud, bucket } = site;
      await deliver('items/list.csv', items);
      for (const [name, amount] of Object.entries({ a: 1, b: 2, c: 3 }))
        await deliver(`orders/${name}.csv`, csv(ORDERS, `1,S1,2024-03-01,${amount}`, `${amount}0,S2,2024-03-01,9`));
      const amount = () => site.rows('select amount from $.fact_orders where id = 1');

      const rehearsed = JSON.parse((await run('withdraw', 'orders/c*', '--dry-run', '--json')).stdout);
      expect(await amount()).toEqual(['3']);
      expect(rehearsed).toMatchObject({ dryRun: true, inputs: [{ path: 'orders/c.csv', state: 'withdrawn' }] });
      expect(JSON.parse((await run('withdraw', 'orders/c*', '--json')).stdout)).toEqual({
        ...rehearsed,
        dryRun: false,
      });
      expect(await amount()).toEqual(['2']);
      expect(await run('undo')).toMatchObject({ status: 0, stdout: expect.stringContaining('orders/b.csv') });
      expect(cloud.announced('Load Finished').at(-1)).toMatchObject({ command: 'undo', inputs: { withdrawn: 1 } });
      await cloud.fire(SCAN);
      await cloud.settle();
      expect(await amount()).toEqual(['1']);
      expect(await site.rows('select orders from $.summary', site.source)).toEqual(['2']);

      const workbooks = () =>
        [...bucket.objects].filter(([key, versions]) => key.endsWith('rejects.xlsx') && versions.length > 0);
      await deliver('items/one.csv', csv('sku,cost,since', 'S1,secret,2024-07-01'));
      await deliver('items/two.csv', csv('sku,cost,since', 'S2,other,2024-07-01'));
      expect(await run('load', '--retry', 'items/one.csv')).toMatchObject({ status: 1 });
      expect(workbooks().map(([, versions]) => versions.length)).toEqual([2, 1]);
      expect(await run('erase', 'item', 'nobody')).toMatchObject({
        status: 2,
        stderr: 'item has no member nobody, so nothing was erased.\n',
      });
      expect(await run('erase', 'item', 's1')).toMatchObject({
        status: 0,
        stdout: expect.stringContaining('items/list.csv'),
      });
      expect(workbooks().map(([key]) => key)).toEqual([expect.stringContaining('two rejects')]);
      expect(await site.rows(`select cost from $.dim_item where sku = 'S1'`)).toEqual(['∅', '∅']);
      expect(JSON.stringify([cloud.logs, cloud.events])).not.toMatch(/nobody|\bs1\b|secret/i);
      await site.expectAtRest();
    });

    it('stops waiting at Ctrl-C and at a dead letter, which one command redrives', async () => {
      await site.deploy();
      const { cloud } = site;
      await site.upload('orders/1.csv', order(1), { quietly: true });
      cloud.faults.refuse = (action) => action === 's3:GetObjectVersion';
      let asked = following();
      const stopped = start(['load', '--feed', 'orders', ...STACK]);
      await asked;
      stopped.child.kill('SIGINT');
      expect(await stopped.done).toMatchObject({ status: 1, stderr: expect.stringContaining('Load 1 carries on') });

      asked = following();
      const waiting = start(['load', '--feed', 'orders', ...STACK]);
      await asked;
      await following();
      let dead = 0;
      await cloud.settle(() => (void cloud.deadLetters().then((count) => (dead = count)), dead > 0));
      expect(await waiting.done).toMatchObject({
        status: 1,
        stderr: expect.stringContaining('starload redrive --stack Test'),
      });

      cloud.faults = {};
      const redriven = await start(['redrive', ...STACK]).done;
      expect(redriven).toMatchObject({ status: 0, stdout: expect.stringContaining('back to the file queue') });
      await cloud.settle();
      expect(await ids()).toEqual(['1']);
      await site.expectAtRest();
    });

    it('reads the bucket as the same deliveries, with a file that a function had no time for', async () => {
      await site.deploy();
      const { cloud } = site;
      await deliver('orders/1.csv', order(1));
      cloud.faults.invocation = (name) => (name === 'file' ? { timeoutMs: 1 } : {});
      await deliver('orders/2.csv', order(2));
      cloud.faults = {};
      const parts = () => site.rows(`select path, state from $_etl.parts where kind = 'file' order by stamp`);
      expect(await parts()).toEqual(['orders/1.csv | loaded', 'orders/2.csv | held']);
      for (const amount of [5, 6]) await site.upload('orders/3.csv', order(3, amount), { quietly: true });
      await site.upload('items/list.csv', items, { quietly: true });

      const load = await local('load', `s3://${site.bucket.name}/orders/`);
      expect(load, load.stderr).toMatchObject({ status: 0, stdout: expect.stringMatching(/orders\/2.csv +loaded/) });
      expect(await site.rows('select id, amount from $.fact_orders')).toEqual(['1 | 1', '2 | 2', '3 | 6']);
      const before = await parts();
      expect(await run('apply')).toMatchObject({ status: 0 });
      await cloud.settle();
      expect(await parts()).toEqual(['items/list.csv | loaded', ...before]);
      await site.expectAtRest();
    });

    it('keeps apart the files of a bucket that it reads at once', async () => {
      await site.deploy();
      const model = join(scratchFolder(), 'model.mjs');
      const definition = {
        name: target.newName(),
        feeds: { big: { files: 'big/*', columns: { id: 'int', batch: 'int' } } },
        facts: { big: { feed: 'big', key: ['id'], columns: ['batch'] } },
      };
      writeFileSync(model, `export default ${JSON.stringify(definition)}`);
      const files = [1, 2, 3, 4, 5, 6];
      for (const file of files) {
        const rows = Array.from({ length: 3000 }, (_, n) => `${file * 10_000 + n},${file},${'x'.repeat(250)}`);
        await site.bucket.put(`big/${file}.csv`, csv('id,batch,unread', ...rows), { quietly: true });
      }
      const load = await start(['load', `s3://${site.bucket.name}`, '--model', model, '--db', target.setting]).done;
      expect(load, load.stdout + load.stderr).toMatchObject({ status: 0 });
      const delivered = `select p.path, f.batch, count(*) as n from $.fact_big f
        join $_etl.parts p on p.part_id = f._part group by p.path, f.batch`;
      expect(await site.rows(delivered, definition.name)).toEqual(files.map((n) => `big/${n}.csv | ${n} | 3000`));
    });

    it('refuses a wrong command with exit status 2', async () => {
      await site.deploy();
      site.cloud.faults.stackStatus = 'UPDATE_ROLLBACK_IN_PROGRESS';
      const cases = [
        [['status', '--stack', 'Tset'], /no stack Tset in us-east-1/],
        [['status', ...STACK], /Sign in to AWS/, { AWS_ACCESS_KEY_ID: undefined }],
        [
          ['load', 's3://bucket', '--model', MODEL],
          /Set AWS_REGION/,
          { AWS_REGION: undefined, WAREHOUSE: 'w', SOURCE: 's' },
        ],
        [['load', '--feed', 'odrers', ...STACK], /no feed "odrers"/],
        [['load', '--at', '2024-01-01', ...STACK], /--at doesn't go with --stack/],
        [['apply', ...STACK], /A deploy of the stack is under way/],
      ] as const;
      for (const [args, message, env] of cases)
        expect(await start(args, env).done).toMatchObject({ status: 2, stderr: expect.stringMatching(message) });
      expect(await site.cloud.deadLetters()).toBe(0);
    });
  },
  ['postgres', 'mssql'],
);
