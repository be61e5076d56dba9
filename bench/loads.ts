// First loads, and small loads into a large warehouse.
import { join } from 'node:path';
import { BASELINE_SCHEMA, changedItems, firstItems, timeBaseline, wholeStar } from './baseline.ts';
import { type Bench, type Cost, median, report, timeLoad, total } from './measure.ts';
import { afresh, dropSchemas, expectRows, expectSalesOfBaseline, expectSame, loads } from './warehouse.ts';
import {
  by,
  item,
  ITEM_HEADER,
  ITEMS_ONLY,
  pick,
  rowsOf,
  sale,
  SALE_HEADER,
  SCHEMA,
  STAR,
  starItems,
  writeCsv,
  writeModel,
  writeStar,
} from './workloads.ts';

async function timeStar(bench: Bench, rows: number, files: number, kind: 'csv' | 'xlsx' = 'xlsx'): Promise<Cost> {
  const cost = await loads(bench, STAR, await writeStar(bench.folder, kind, files, rows));
  await expectRows(bench.db, 'fact_sales', rows);
  return cost;
}

export async function star(bench: Bench): Promise<void> {
  const { url, db, folder, rows = 1_000_000 } = bench;
  const cost = await timeStar(bench, rows, 10);
  const [items, sales] = [join(folder, 'items.csv'), join(folder, 'sales.csv')];
  await writeCsv(items, ITEM_HEADER, starItems());
  await writeCsv(sales, SALE_HEADER, rowsOf(0, rows, sale));
  const { seconds } = await afresh(bench, [BASELINE_SCHEMA], () => timeBaseline(url, wholeStar(items, sales)));
  await expectSalesOfBaseline(db);
  report(`star: ${rows} facts`, cost, { name: 'hand-written SQL', seconds });
}

export async function scd(bench: Bench): Promise<void> {
  const { url, db, folder, rows = 100_800 } = bench;
  const [first, second] = [join(folder, 'first/items/1.csv'), join(folder, 'second/items/2.csv')];
  await writeCsv(
    first,
    ITEM_HEADER,
    rowsOf(0, rows, (n) => item(n, -365)),
  );
  await writeCsv(
    second,
    ITEM_HEADER,
    rowsOf(0, rows, (n) => item(n, 0, n % 2 ? { moved: 1 } : { dearer: 1 })),
  );
  const cost = await loads(bench, ITEMS_ONLY, join(folder, 'first'), join(folder, 'second'));
  const { seconds } = await afresh(bench, [BASELINE_SCHEMA], async () =>
    total([await timeBaseline(url, firstItems(first)), await timeBaseline(url, changedItems(second))]),
  );
  const sums = (members: string): string =>
    `select count(*) as n, sum(cost) as cost, sum(length(family)) as families from ${members} where item_key > 0`;
  await expectSame(db, sums(`${SCHEMA}.dim_item`), sums(`${BASELINE_SCHEMA}.item`));
  report(`scd: ${rows} members, twice`, cost, { name: 'hand-written SQL', seconds });
}

export async function many(bench: Bench): Promise<void> {
  const { rows = 100_000 } = bench;
  const { seconds } = await timeStar(bench, rows, 10);
  report(`many: ${rows} facts in 1000 files`, await timeStar(bench, rows, 1000), {
    name: 'the same in 10 files',
    seconds,
  });
}

export async function csv(bench: Bench): Promise<void> {
  const { rows = 1_000_000 } = bench;
  const { seconds } = await timeStar(bench, rows, 10, 'csv');
  report(`csv: ${rows} facts in one file`, await timeStar(bench, rows, 1, 'csv'), {
    name: 'the same in 10 files',
    seconds,
  });
}

export async function wide(bench: Bench): Promise<void> {
  const { db, folder, rows = 50_000 } = bench;
  const names = Array.from({ length: 100 }, (_, place) => `trait${place}`);
  const each = (value: (name: string) => unknown): object =>
    Object.fromEntries(names.map((name) => [name, value(name)]));
  const model = {
    feeds: { answers: { files: '*.csv', columns: { id: 'int', ...each(() => 'text(10)') } } },
    dimensions: each(() => ({ key: ['label'] })),
    facts: { answers: { feed: 'answers', key: ['id'], references: each((name) => by(name, name)) } },
  };
  const answer = (n: number): (string | number)[] => [
    n,
    ...names.map((_, place) => `t${pick(n, place, 10 * (place + 1))}`),
  ];
  await writeCsv(join(folder, 'answers.csv'), ['id', ...names], rowsOf(0, rows, answer));
  const cost = await loads(bench, model, folder);
  await expectRows(db, 'fact_answers', rows);
  report(`wide: ${rows} facts, 100 dimensions`, cost);
}

/** The same small loads into a warehouse, and again once it is ten times the size. */
export async function small(bench: Bench): Promise<void> {
  const { url, db, folder, runs, rows = 10_000_000 } = bench;
  const [modelFile, inbox] = [writeModel(folder, STAR), join(folder, 'inbox')];
  const load = (): Promise<Cost> => timeLoad(url, modelFile, inbox);
  let [facts, members] = [0, 0];
  const addFacts = (count: number): Promise<void> =>
    writeCsv(join(inbox, `sales/${facts}.csv`), SALE_HEADER, rowsOf(facts, (facts += count), sale));
  const backDate = (): Promise<void> =>
    writeCsv(join(inbox, `items/${++members}.csv`), ITEM_HEADER, [item(members, 60, { dearer: 7 })]);

  async function growTo(size: number): Promise<Record<string, Cost>> {
    while (facts < size) await addFacts(Math.min(rows / 10, size - facts));
    await load();
    await db.query(`vacuum analyze ${SCHEMA}.fact_sales`);
    return {
      'nothing new': await median(runs, load),
      '1000 new facts': await median(runs, () => addFacts(1000).then(load)),
      'a back-dated member': await median(runs, () => backDate().then(load)),
    };
  }
  await dropSchemas(db);
  await writeCsv(join(inbox, 'items/all.csv'), ITEM_HEADER, starItems());
  const [before, after] = [await growTo(rows / 10), await growTo(rows)];
  await expectRows(db, 'fact_sales', facts);
  for (const [name, cost] of Object.entries(after))
    report(`small: ${name}`, cost, { name: `at ${rows / 10} facts`, seconds: before[name]!.seconds });
}

export async function joined(bench: Bench): Promise<void> {
  const { db, folder, rows = 1_000_000 } = bench;
  const own = { id: 'int', order_no: 'int', qty: 'int', amount: 'decimal(19,4)' };
  const taken = { customer: 'text(20)', ordered: 'date' };
  const line = (n: number): number[] => [n, Math.floor(n / 4), 1 + (n % 9), (n % 9973) / 100];
  const header = (order: number): string[] => [`C${order % 20_000}`, `2024-0${1 + (order % 9)}-1${order % 10}`];
  const targets = {
    dimensions: { customer: { key: ['code'] } },
    facts: {
      lines: {
        feed: 'lines',
        key: ['id'],
        references: { customer: by('customer', 'customer'), ordered: by('calendar', 'ordered') },
        columns: ['order_no', 'qty', 'amount'],
      },
    },
  };
  const [whole, apart] = [join(folder, 'whole'), join(folder, 'apart')];
  const wholeLine = (n: number): (string | number)[] => [...line(n), ...header(Math.floor(n / 4))];
  await writeCsv(join(whole, 'lines/all.csv'), Object.keys({ ...own, ...taken }), rowsOf(0, rows, wholeLine));
  await writeCsv(join(apart, 'lines/all.csv'), Object.keys(own), rowsOf(0, rows, line));
  await writeCsv(
    join(apart, 'headers/all.csv'),
    ['order_no', ...Object.keys(taken)],
    rowsOf(0, rows / 4, (n) => [n, ...header(n)]),
  );
  const sums = `select count(*) as n, sum(ordered_key) as days, count(distinct customer_key) as customers from ${SCHEMA}.fact_lines`;
  const baseline = await loads(
    bench,
    { ...targets, feeds: { lines: { files: 'lines/*', columns: { ...own, ...taken } } } },
    whole,
  );
  const expected = JSON.stringify(await db.query(sums));
  const lookups = [{ feed: 'headers', on: { order_no: 'order_no' }, take: Object.keys(taken) }];
  const feeds = {
    headers: { files: 'headers/*', columns: { order_no: 'int', ...taken } },
    lines: { files: 'lines/*', columns: own, lookups },
  };
  const cost = await loads(bench, { ...targets, feeds }, apart);
  if (JSON.stringify(await db.query(sums)) !== expected) throw new Error('The joined rows differ');
  report(`joined: ${rows} lines look up their headers`, cost, {
    name: 'the same rows already joined',
    seconds: baseline.seconds,
  });
}
