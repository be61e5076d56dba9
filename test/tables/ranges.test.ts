import { expect, it } from 'vitest';
import { dimension, fact, FACTS, numbers, onEachServer, rowsRead, sum, TestSource } from './source.ts';

onEachServer('key ranges', (target) => {
  async function cut(type, key, { rows = 200, rangeRows = 25 } = {}) {
    const source = await TestSource.create(
      target,
      `create table $.t (id int primary key, v int, k ${type})`,
      `insert into $.t select n, n, ${key} from ${numbers(rows)}`,
    );
    const warehouse = source.warehouse({ splitBy: 'K' });
    const sizes = rowsRead(await warehouse.load({ rangeRows }));
    expect(sum(sizes)).toBe(rows);
    await warehouse.expect('select count(*) as n from $.fact_rows', `${rows}`);
    return sizes;
  }

  it.each([
    ['gaps and negative keys', 'int', '(n - 100) * (n - 100) * (n - 100)'],
    ['bigints past 2^53', 'bigint', 'cast(9007199254740900 as bigint) + n'],
    ['dates', 'date', "{date '2023-12-01' + n|dateadd(day, n, cast('2023-12-01' as date))}"],
    [
      'times that differ in their fractions',
      '{timestamp|datetime}',
      "cast(concat('2024-01-01T10:00:00.', 100 + n * 4) as {timestamp|datetime})",
    ],
    ['decimals', 'decimal(38,10)', 'cast(100000000000000000000 as decimal(31,10)) + n * 0.0000000001'],
    [
      'text with quotes, hyphens and capitals',
      'varchar(20)',
      "concat(case n % 5 when 0 then 'a-' when 1 then 'A''' when 2 then 'é\\' when 3 then ' ' else 'Z' end, n)",
    ],
    ['identifiers', '{uuid|uniqueidentifier}', '{gen_random_uuid()|newid()}'],
  ])('cuts %s into equal ranges', async (_title, type, key) => {
    expect(await cut(type, key)).toEqual(Array(8).fill(25));
  });

  it('keeps the largest range of a skewed table within twice the mean', async () => {
    const sizes = await cut('bigint', 'case when n < 900 then n / 70 else cast(n as bigint) * n * n * n end', {
      rows: 1000,
      rangeRows: 100,
    });
    expect(sizes.length).toBeGreaterThan(7);
    expect(Math.max(...sizes)).toBeLessThanOrEqual((2 * 1000) / sizes.length);
  });

  it('reads NULL keys once, and gives many of them a range of their own', async () => {
    expect(await cut('int', 'case when n >= 10 then n end')).toEqual(Array(8).fill(25));
    expect(Math.max(...(await cut('int', 'case when n >= 90 then n end')))).toBe(90);
    expect(await cut('int', 'null')).toEqual([200]);
  });

  it('never parts the rows of one key', async () => {
    expect(await cut('int', '7')).toEqual([200]);
  });

  it('loads an empty table, and then one row', async () => {
    const source = await TestSource.create(target, 'create table $.t (id int primary key, v int)');
    const warehouse = source.warehouse({});
    await warehouse.load({ rangeRows: 1 });
    await source.run('insert into $.t values (1, 2)');
    await warehouse.load({ rangeRows: 1 });
    await warehouse.expect(FACTS, '1 | 2');
  });

  it('cuts by a later column of the primary key when the first has one value', async () => {
    const source = await TestSource.create(
      target,
      'create table $.t (tenant int, id int, v int, primary key (tenant, id))',
      `insert into $.t select 1, n, n from ${numbers(30)}`,
    );
    const { inputs } = await source.warehouse({}).load({ rangeRows: 10 });
    expect(inputs.map(({ path }) => path.split('.t ')[1]).sort()).toEqual(['(…, 10)', '[10, 20)', '[20, …)']);
  });

  it('rejects rows that disagree under one key, however far apart they lie', async () => {
    const source = await TestSource.create(
      target,
      'create table $.t (line int primary key, id varchar(9), v int)',
      `insert into $.t select n, concat('k', n), n from ${numbers(30)}`,
      `insert into $.t values (99, 'K0 ', 5)`,
    );
    const columns = { id: 'text(9)', v: 'int' };
    const { text } = await source.warehouse({ columns }).load({ rangeRows: 10, ends: 'held' });
    expect(text).toContain('disagrees with row');

    const last = source.warehouse({ columns }, fact({ duplicates: 'last' }));
    await last.load({ rangeRows: 10 });
    await last.expect(`select v from $.fact_rows where lower(id) = 'k0'`, '5');
  });

  it('finds rows that disagree under a derived key', async () => {
    const source = await TestSource.create(
      target,
      'create table $.t (line int primary key, v int)',
      `insert into $.t select n, n from ${numbers(30)}`,
    );
    const columns = { line: 'int', v: 'int', id: { type: 'int', derive: ({ line }) => line % 29 } };
    const { text } = await source.warehouse({ columns }).load({ rangeRows: 10, ends: 'held' });
    expect(text).toContain('disagrees with row');
  });

  it('finds rows that disagree under a month that a format makes of their dates', async () => {
    const source = await TestSource.create(
      target,
      'create table $.t (sold date primary key, v int)',
      `insert into $.t values ('2024-01-05', 1), ('2024-02-05', 2), ('2024-02-20', 3), ('2024-03-05', 4)`,
    );
    const columns = { id: { type: 'date', from: 'sold', format: 'yyyy-MM' }, v: 'int' };
    const { text } = await source.warehouse({ columns }).load({ rangeRows: 2, ends: 'held' });
    expect(text).toContain('disagrees with row');
  });

  it('still cuts a table whose repeated keys agree', async () => {
    const source = await TestSource.create(
      target,
      'create table $.t (line int primary key, id int, v int)',
      `insert into $.t select n, n % 3, n % 3 from ${numbers(30)}`,
    );
    const warehouse = source.warehouse({}, dimension());
    expect(rowsRead(await warehouse.load({ rangeRows: 10 }))).toEqual([10, 10, 10]);
    await warehouse.expect('select count(*) as n from $.dim_row where row_key <> -1', '3');
  });
});

onEachServer('tables and queries', (target) => {
  const TABLE = ['create table $.t (id int primary key, v int)', `insert into $.t select n, n from ${numbers(6)}`];

  it.each([
    'select id, v from $.t;',
    "-- why; and how\nselect id, v /* order by ; /* nested */ ( */ from $.t where ';' <> ')' -- the end",
    'select id, v from $.t order by v desc; -- newest first',
    ';with low as (select id from $.t), both_ as (select t.* from $.t t join low on low.id = t.id)\nselect id, v from both_ order by 1;',
    'select id, v from $.t where id < 3 union all select id, v from $.t where id >= 3 order by id',
    'select {|top 6 }id, v from $.t order by id{ limit 6| option (maxdop 1)}',
  ])('cuts the query %j', async (query) => {
    const source = await TestSource.create(target, ...TABLE);
    expect(rowsRead(await source.warehouse({ query, splitBy: 'id' }).load({ rangeRows: 3 }))).toEqual([3, 3]);
  });

  it('reads a view or a query without a key as one range', async () => {
    const source = await TestSource.create(target, ...TABLE, 'create view $.w as select id, v from $.t');
    try {
      expect(rowsRead(await source.warehouse({ table: '$.w' }).load({ rangeRows: 2 }))).toEqual([6]);
    } finally {
      await source.run('drop view $.w');
    }
    expect(rowsRead(await source.warehouse({ query: 'select * from $.t' }).load({ rangeRows: 2 }))).toEqual([6]);
  });

  it("takes the last row in a query's own order", async () => {
    const source = await TestSource.create(target, ...TABLE);
    const warehouse = source.warehouse(
      { query: 'select 5 as unread, t.v, 1 as id from $.t t order by t.id desc', splitBy: 'id' },
      fact({ duplicates: 'last' }),
    );
    await warehouse.load({ rangeRows: 2 });
    await warehouse.expect(FACTS, '1 | 0');
  });

  it('matches names as it matches headers, and selects only what the feed needs', async () => {
    const source = await TestSource.create(
      target,
      'create table $."Order Lines" ("Order ID" int primary key, "Unit_Price" int)',
      'insert into $."Order Lines" values (1, 2)',
    );
    const columns = {
      id: { type: 'int', from: 'orderid' },
      v: { type: 'int', from: 'Unit Price' },
      note: { type: 'text', optional: true },
    };
    const query = 'select l.*, 1 / ("Unit_Price" - 2) as broken from $."Order Lines" l';
    for (const from of [{ table: '$.Order Lines' }, { table: '$.[Order Lines]' }, { query }]) {
      const warehouse = source.warehouse({ ...from, columns });
      await warehouse.load();
      await warehouse.expect(FACTS, '1 | 2');
    }
    await source.run('drop table $."Order Lines"');
  });
});
