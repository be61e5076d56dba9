import { expect, it } from 'vitest';
import { auditWarehouse } from '../../lib/inspect/check/audit.ts';
import { openStored } from '../../lib/ledger/warehouse.ts';
import { publishAll } from '../../lib/publish/publish.ts';
import { runTakeBack } from '../../lib/run/local/run-take-back.ts';
import { fact, numbers, onEachServer, rowsRead, TestSource } from './source.ts';
import { startSteps } from './steps.ts';

const VALUES = 'select v from $.fact_rows';
const COLUMNS = { id: 'int', invoice: 'text(9)', v: 'int' };
const CHANGES = { changes: { modified: 'm', lookBackMinutes: 0 } };
const BY_INVOICE = { primaryKey: 'invoice, id' };
const shown = async (w) => (await w.rows(VALUES)).join(' ');
const undo = (w) => runTakeBack(w.db, w.model, { command: 'undo' });

onEachServer('reads that replace rows', (target) => {
  /** Six lines of two invoices, which ranges of two rows cut across. */
  async function start(replaces, feed = {}, { primaryKey = 'id', key } = {}) {
    const source = await TestSource.create(
      target,
      `create table $.t (id int, invoice varchar(9), v varchar(9), m date, primary key (${primaryKey}))`,
      `insert into $.t select n, case when n < 3 then 'a' else 'b' end, n, '2024-01-01' from ${numbers(6)}`,
    );
    const w = source.warehouse({ columns: COLUMNS, ...feed }, fact({ key, replaces }));
    const load = async (changes, request) => {
      await source.run(...changes);
      return w.load({ rangeRows: 2, ...request });
    };
    return { source, w, load };
  }

  it.each([[['invoice']], ['all']])(
    'under %s, ranges are one input, which a reader sees whole and a repeat does not store',
    async (replaces) => {
      const { source, w, load } = await start(replaces);
      expect(rowsRead(await load([]))).toEqual([2, 2, 2]);
      await load([]);
      await w.expect('select v from $_etl.displaced_rows', '');

      await source.run('delete from $.t where id = 0', "update $.t set v = '9' where id = 5");
      const steps = await startSteps(w, source);
      const seen = new Set();
      const beforeCommit = async (tx) => {
        const rows = await tx.query(`select v from ${w.name}.fact_rows order by v`);
        seen.add(rows.map(({ v }) => v).join(' '));
      };
      for (const range of await steps.plan({ rangeRows: 2 })) {
        await steps.stage([range]);
        await publishAll(w.db, w.name, { stepRows: 1, beforeCommit });
      }
      expect([...seen]).toEqual(['0 1 2 3 4 5', '1 2 3 4 9']);
      await undo(w);
      expect(await shown(w)).toBe('0 1 2 3 4 5');
      expect(await auditWarehouse(await openStored(w.db, w.name))).toEqual([]);
    },
  );

  it('keeps the old rows while a range is held or refused, or the read lacks too much', async () => {
    const { w, load } = await start('all', { changes: { modified: 'm' } });
    await load([]);
    await w.db.query(`alter table ${w.name}.fact_rows add constraint no_13 check (v <> 13)`);
    for (const change of [
      "update $.t set v = 'bad' where id = 5",
      "update $.t set v = '13' where id = 5",
      'delete from $.t where id > 2',
    ]) {
      await load([change, "update $.t set v = '7' where id = 0"], { ends: 'held' });
      expect(await shown(w)).toBe('0 1 2 3 4 5');
    }
    await load([], { force: true });
    expect(await shown(w)).toBe('1 2 7');
  });

  it('reads the whole of an invoice of which one line has changed, and so sees a deleted line', async () => {
    const { w, load } = await start(['invoice'], CHANGES, BY_INVOICE);
    await load(["insert into $.t values (6, 'c', '6', '2024-02-01')"]);
    const changes = [
      'delete from $.t where id = 0',
      "update $.t set v = '8', invoice = 'A', m = '2024-03-01' where id = 1",
    ];
    expect(rowsRead(await load(changes, { rangeRows: 9 }))).toEqual([3]);
    expect(await shown(w)).toBe('2 3 4 5 6 8');
    await load(["update $.t set v = 'bad', m = '2024-04-01' where id = 5"], { ends: 'held' });
    expect(await shown(w)).toBe('2 3 4 5 6 8');
    await load(["update $.t set v = '9' where id = 5"]);
    expect(await shown(w)).toBe('2 3 4 6 8 9');
  });

  it.each([
    ['without a key, by reading every row', undefined, [7]],
    ['with a key, by reading the changes', ['id'], [5]],
  ])('counts a line once when it moves to another invoice: %s', async (_, key, read) => {
    const { w, load } = await start(['invoice'], CHANGES, { key });
    await load(["insert into $.t values (6, 'c', '6', '2024-02-01')"]);
    const moved = await load(["update $.t set invoice = 'b', m = '2024-03-01' where id = 1"], { rangeRows: 9 });
    expect(rowsRead(moved)).toEqual(read);
    expect(await shown(w)).toBe('0 1 2 3 4 5 6');
  });

  it('keeps the other days of a month that a format makes of the dates', async () => {
    const source = await TestSource.create(
      target,
      'create table $.t (id int primary key, sold date, v int, m date)',
      `insert into $.t values (1, '2024-01-05', 1, '2024-02-01'), (2, '2024-01-20', 2, '2024-02-02')`,
    );
    const columns = { period: { type: 'date', from: 'sold', format: 'yyyy-MM' }, v: 'int' };
    const w = source.warehouse(
      { columns: { ...columns, id: 'int' }, ...CHANGES },
      fact({ key: ['id'], replaces: ['period'] }),
    );
    await w.load();
    await source.run("update $.t set v = 3, m = '2024-03-01' where id = 2");
    await w.load();
    expect(await shown(w)).toBe('1 3');
  });

  it('loses no line of an invoice that changes between two ranges', async () => {
    const { source, w, load } = await start(['invoice'], CHANGES, BY_INVOICE);
    await load([
      "insert into $.t values (6, 'c', '6', '2024-02-01'), (7, 'c', '7', '2024-02-01'), (8, 'a', '8', '2024-01-01')",
    ]);
    await source.run("update $.t set m = '2024-03-01' where id = 3");
    const steps = await startSteps(w, source);
    const [first, ...rest] = await steps.plan({ rangeRows: 2 });
    expect(rest).not.toEqual([]);
    expect(first.detail.removes).toBe(true);
    await steps.stage([first]);
    await source.run("update $.t set m = '2024-03-02' where id = 8");
    await steps.stage(rest);
    await steps.publish();
    expect(await shown(w)).toBe('0 1 2 3 4 5 6 7 8');
  });

  it("does not let a look-back undo a file's correction", async () => {
    const { source, w, load } = await start(['invoice'], {}, BY_INVOICE);
    const model = source.model(
      { columns: COLUMNS, changes: { modified: 'm' } },
      fact({ feed: ['rows', 'fixes'], key: undefined, replaces: ['invoice'] }),
    );
    w.setModel({ ...model, feeds: { ...model.feeds, fixes: { files: '*', columns: COLUMNS } } });
    await load([]);
    w.put('fix.csv', 'id,invoice,v\n1,a,7\n2,b,8');
    await load([]);
    await load(['delete from $.t where id = 5']);
    expect(await shown(w)).toBe('3 4 7');
  });
});
