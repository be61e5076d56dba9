import { expect, it, onTestFinished } from 'vitest';
import { openDatabase } from '../../lib/databases/open.ts';
import { splitRange } from '../../lib/discover/ranges.ts';
import { describeFeed } from '../../lib/sources/tables/feed-table.ts';
import { Sources } from '../../lib/sources/tables/sources.ts';
import { parseModel } from '../../lib/model/parse.ts';
import { startProxy } from '../databases/proxy.ts';
import { onEachDatabase } from '../support/databases.ts';
import { runCli } from '../support/warehouse.ts';
import { fact, FACTS, numbers, onEachServer, rowsRead, sum, TestSource } from './source.ts';
import { startSteps } from './steps.ts';

onEachServer('a table feed in trouble', (target) => {
  const create = (rows) =>
    TestSource.create(
      target,
      'create table $.t (id int primary key, v int)',
      `insert into $.t select n, n from ${numbers(rows)}`,
    );

  onEachDatabase(
    'into a warehouse',
    (into) => {
      it('reads a range again when its connection is cut half-way', async () => {
        const source = await create(30_000);
        const proxy = await startProxy(source.url);
        onTestFinished(() => proxy.close());
        const feed = {
          query: "select id, v, {repeat|replicate}('x', 200) as pad from $.t",
          columns: { id: 'int', v: 'int', pad: 'text' },
        };
        const warehouse = source.warehouse(feed, fact(), into);
        const progress = [];
        const onProgress = (activity) => activity.startsWith('Reading') && progress.push(activity) === 1 && proxy.cut();
        expect(rowsRead(await warehouse.load({ sourceUrls: () => proxy.url, onProgress }))).toEqual([30_000]);
        expect(progress.at(-1)).not.toBe('Reading: 30,000 rows');
        await warehouse.expect('select count(*) as n from $.fact_rows where id = v', '30000');
      });
    },
    ['embedded', target.kind],
  );

  it('counts the rejects of all its ranges against one allowance', async () => {
    const source = await create(40);
    const small = { type: 'int', derive: (row) => (row.id % 10 === 5 ? 'no number' : row.id) };
    const feed = { table: '$.t', rejects: { max: 2 }, columns: { id: 'int', v: 'int', small } };
    const { inputs } = await source.warehouse(feed, fact()).load({ rangeRows: 10, ends: 'held' });
    expect(sum(inputs.filter(({ state }) => state === 'loaded').map(({ rejected }) => rejected))).toBe(2);
  });

  it('opens no more connections to the source than --connections allows', async () => {
    const source = await create(40);
    const proxy = await startProxy(source.url);
    const db = await openDatabase(source.url, { connections: 2 });
    onTestFinished(() => db.close());
    onTestFinished(() => proxy.close());
    const warehouse = source.warehouse({}, fact(), { ...target, db });
    expect(rowsRead(await warehouse.load({ sourceUrls: () => proxy.url, rangeRows: 5 }))).toHaveLength(8);
    expect(proxy.mostConnections).toBeLessThanOrEqual(2);
    await expect.poll(() => proxy.connections, { timeout: 60_000 }).toBe(0);
  });

  it('reads only the unfinished ranges after a failure', async () => {
    const source = await create(9);
    const warehouse = source.warehouse({ query: 'select id, 100 / (v - 7) * 0 + v as v from $.t', splitBy: 'id' });
    const { failures } = await warehouse.load({ rangeRows: 3, ends: 'failed' });
    expect(failures).toMatchObject([{ input: 'rows query [6, …)', reason: expect.stringMatching(/Source erp.*zero/) }]);
    await source.run('update $.t set v = 70 where id = 7');
    expect(rowsRead(await warehouse.load())).toEqual([3]);
    expect(await warehouse.rows(FACTS)).toHaveLength(9);
  });

  it('splits a range until it holds one key', async () => {
    const source = await create(16);
    const warehouse = source.warehouse({}, fact({ missing: 'delete' }));
    const load = await startSteps(warehouse, source);
    const split = (part) => splitRange(load.warehouse, load.sources, part);
    const [whole] = await load.plan();
    const [first, second, ...rest] = await split(whole);
    const small = await split(second);
    expect(small.map(({ path }) => path.split('.t ')[1])).toEqual(['[4, 5)', '[5, 6)', '[6, 7)', '[7, 8)']);
    expect(await split(small[0])).toBeNull();
    expect(await split(whole)).toEqual([]);
    await load.stage([whole, first, second, ...small, ...rest]);
    await load.publish();
    expect(sum((await warehouse.rows("select rows_read from $_etl.parts where state = 'loaded'")).map(Number))).toBe(
      16,
    );
    await warehouse.expect("select state from $_etl.parts where kind = 'read'", 'loaded');
  });

  it.each([
    [{ table: '$.nowhere' }, /nowhere is not there/],
    [
      { columns: { id: 'int', v: { type: 'int', from: 'vv' } }, splitBy: 'zone' },
      /no column "vv".*Did you mean "v".*no column "zone", for splitBy/,
    ],
    [{ changes: { rowversion: 'v' } }, /changes.rowversion needs .*"v" is int/],
    [{ changes: { modified: 'v' } }, /changes.modified needs a date/],
    [{ query: 'select id, v from $.t; delete from $.t' }, /one SELECT/],
    [{ query: 'select id, wrong as v from $.t' }, /wrong/],
  ])('names what is wrong with %j, and loads the other feeds', async (feed, message) => {
    const source = await create(1);
    const warehouse = source.warehouse({});
    const feeds = { broken: source.model(feed).feeds.rows, ...source.model({}).feeds };
    warehouse.setModel({ ...fact({ feed: ['broken', 'rows'] }), feeds });
    const { failures } = await warehouse.load({ ends: 'failed' });
    expect(failures).toEqual([{ input: 'broken', reason: expect.stringMatching(message) }]);
    await warehouse.expect(FACTS, '0 | 0');
  });

  it('names a missing permission', async () => {
    const source = await TestSource.create(target, 'create table $.t (id int primary key, v int, salary int)');
    const [login, password] = [`${source.name}_reader`, `Pw-${source.name}`];
    await source.run(`create {role|login} ${login} {login|with} password {|= }'${password}'`);
    await source.run(
      source.mssql ? `create user ${login} for login ${login}` : `grant usage on schema ${source.name} to ${login}`,
    );
    const sources = new Sources(() => Object.assign(new URL(source.url), { username: login, password }).href);
    const [feed] = parseModel({ name: 'checked', ...source.model({}) }).feeds;
    try {
      await source.run(`grant select (id) on $.t to ${login}`);
      await expect(describeFeed(sources, feed)).rejects.toThrow(/permission/i);
      // Babelfish hides a table's columns from a login that may read only some of them.
      await source.run(`grant select {(v)|} on $.t to ${login}`);
      await expect(describeFeed(sources, feed)).resolves.toMatchObject({ feed });
    } finally {
      await sources.close();
      await source.run('drop table $.t', `drop {owned by|user} ${login}`, `drop {role|login} ${login}`);
    }
  });

  it('takes its source from the environment, and never prints it', async () => {
    const source = await create(3);
    const warehouse = source.warehouse({});
    const args = ['load', warehouse.inbox, '--model', warehouse.modelFile(), '--db', source.url, '--connections', '1'];
    const load = (url) => runCli(args, { env: { STARLOAD_SOURCE_ERP: url } });
    for (const url of ['', 'Server=x;Password=hunter2']) {
      const { status, stderr } = await load(url);
      expect([status, stderr]).toEqual([2, expect.stringContaining('STARLOAD_SOURCE_ERP')]);
      expect(stderr).not.toContain('hunter2');
    }
    expect(await load(source.url)).toMatchObject({ status: 0, stdout: expect.stringContaining('Loaded 3 rows') });
  });
});
