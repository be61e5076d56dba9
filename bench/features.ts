// Table feeds, unpivoting and taking back.
import { join } from 'node:path';
import { BASELINE_SCHEMA } from './baseline.ts';
import { type Bench, report, timeCommand, timeLoad } from './measure.ts';
import { dropSchemas, expectRows, expectSame, loads } from './warehouse.ts';
import {
  by,
  laterSale,
  pick,
  type Row,
  rowsOf,
  SALE_COLUMNS,
  SCHEMA,
  STAR,
  STAR_ITEMS,
  writeCsv,
  writeModel,
  writeSales,
  writeStar,
} from './workloads.ts';

async function tableFeed({ url, db, folder }: Bench, rows: number): Promise<void> {
  const table = `${BASELINE_SCHEMA}.tickets`;
  await dropSchemas(db);
  for (const statement of [
    `create schema ${BASELINE_SCHEMA}`,
    `create table ${table} as select n as ticket, 'SKU' || lpad((n::bigint * 7919 % ${STAR_ITEMS})::text, 6, '0') as sku,
       'Branch ' || n % 499 as branch, 'Tender ' || n % 3 as tender, date '2024-01-01' + n % 366 as sold, date '2024-01-03' + n % 366 as sent,
       1 + n % 9 as units, (n % 49999 / 100.0)::decimal(19,4) as net, timestamp '2024-01-01' + n * interval '10 seconds' as changed
     from generate_series(1, ${rows}) n`,
    `alter table ${table} add primary key (ticket)`,
    `create index on ${table} (changed)`,
    `analyze ${table}`,
  ])
    await db.query(statement);
  const sales = { source: 'own', table, splitBy: 'ticket', changes: { modified: 'changed' }, columns: SALE_COLUMNS };
  const model = writeModel(folder, { ...STAR, feeds: { ...STAR.feeds, sales } });
  const inbox = await writeStar(folder, 'csv', 0, 0);
  async function load(name: string, ...options: string[]): Promise<void> {
    const cost = await timeCommand(url, model, ['load', inbox, ...options]);
    const sums = 'select count(*) as n, sum(net) as net from';
    await expectSame(db, `${sums} ${SCHEMA}.fact_sales`, `${sums} ${table}`);
    report(`features: ${name}`, cost);
  }
  await load(`a table of ${rows} rows`);
  await db.query(
    `update ${table} set net = net + 1, changed = localtimestamp where ticket % ${Math.ceil(rows / 1000)} = 0`,
  );
  await load('1000 of its rows changed');
  await load('all of it again, with --full', '--full');
}

async function unpivot(bench: Bench, rows: number): Promise<void> {
  const inbox = join(bench.folder, 'across');
  const months = Array.from({ length: 10 }, (_, place) => `2024-${String(place + 1).padStart(2, '0')}`);
  const line = (n: number): Row => [
    n,
    `Account ${pick(n, 1, 900)}`,
    ...months.map((_, place) => pick(n, place + 2, 500_000) / 100),
  ];
  const lines = Math.ceil(rows / months.length);
  await writeCsv(join(inbox, 'budget.csv'), ['line', 'account', ...months], rowsOf(0, lines, line));
  const columns = {
    line: 'int',
    account: 'text(20)',
    period: { type: 'date', format: 'yyyy-MM' },
    amount: 'decimal(19,4)',
  };
  const references = { account: by('account', 'account'), period: by('calendar', 'period') };
  const model = {
    feeds: { budget: { files: '*.csv', columns, unpivot: { header: 'period', value: 'amount' } } },
    dimensions: { account: { key: ['name'] } },
    facts: { budget: { feed: 'budget', key: ['line', 'period'], references, columns: ['amount'] } },
  };
  const cost = await loads(bench, model, inbox);
  await expectRows(bench.db, 'fact_budget', lines * months.length);
  report(`features: unpivoting ${rows} cells`, cost);
}

/** Takes back 1000 corrections and new facts, and then a tenth of all facts. */
async function takeBack({ url, db, folder }: Bench, rows: number): Promise<void> {
  const [model, inbox] = [writeModel(folder, STAR), await writeStar(folder, 'csv', 10, rows)];
  await dropSchemas(db);
  await timeLoad(url, model, inbox);
  const tenth = Math.floor(rows / 10);
  await writeSales(join(folder, 'later/sales'), 'csv', 1, 1000, (n) => laterSale(rows, n));
  await timeLoad(url, model, join(folder, 'later'));
  const undo = await timeCommand(url, model, ['undo']);
  await expectRows(db, 'fact_sales', rows);
  report(`features: undo of 1000 facts among ${rows}`, undo);
  const withdraw = await timeCommand(url, model, ['withdraw', 'sales/* in 10 0.csv']);
  await expectRows(db, 'fact_sales', rows - tenth);
  report(`features: withdraw of ${tenth} facts`, withdraw);
}

export async function features(bench: Bench): Promise<void> {
  for (const feature of [tableFeed, unpivot, takeBack]) await feature(bench, bench.rows ?? 500_000);
}
