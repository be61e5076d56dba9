// The loads of every night after the first.
import { join } from 'node:path';
import { BASELINE_SCHEMA, laterSales, timeBaseline, wholeStar } from './baseline.ts';
import {
  type Bench,
  type Cost,
  expectEqual,
  inTurn,
  median,
  middle,
  report,
  timeCommand,
  timeLoad,
} from './measure.ts';
import { afresh, dropSchemas, expectRows, expectSalesOfBaseline, loads, OWN_SCHEMAS } from './warehouse.ts';
import {
  by,
  day,
  item,
  ITEM_HEADER,
  ITEMS_ONLY,
  laterSale,
  pick,
  type Row,
  rowsOf,
  sale,
  SALE_HEADER,
  SCHEMA,
  STAR,
  writeCsv,
  writeModel,
  writeSales,
  writeStar,
} from './workloads.ts';

/** After `star`, half as many facts again in 10 workbooks: in no order, and 40% of them corrections. */
export async function again(bench: Bench): Promise<void> {
  const { url, db, folder, rows = 1_000_000 } = bench;
  const [model, first, count] = [
    writeModel(folder, STAR),
    await writeStar(folder, 'csv', 10, rows),
    Math.floor(rows / 2),
  ];
  const later = (n: number): Row => laterSale(rows, n);
  await writeSales(join(folder, 'later/sales'), 'xlsx', 10, count, later);
  await writeCsv(join(folder, 'first.csv'), SALE_HEADER, rowsOf(0, rows, sale));
  await writeCsv(join(folder, 'later.csv'), SALE_HEADER, rowsOf(0, count, later));
  const cost = await afresh(bench, OWN_SCHEMAS, async () => {
    await timeLoad(url, model, first);
    await db.query(`vacuum analyze ${SCHEMA}.fact_sales`);
    return timeLoad(url, model, join(folder, 'later'));
  });
  const { seconds } = await afresh(bench, [BASELINE_SCHEMA], async () => {
    await timeBaseline(url, wholeStar(join(first, 'items/all.csv'), join(folder, 'first.csv')));
    await db.query(`vacuum analyze ${BASELINE_SCHEMA}.sales`);
    return timeBaseline(url, laterSales(join(folder, 'later.csv')));
  });
  await expectSalesOfBaseline(db);
  report(`again: ${count} more facts, 40% corrections`, cost, { name: 'hand-written SQL', seconds });
}

const CURRENCIES = 20;
const RATE_DAYS = 1825;
const PAYMENTS = {
  feeds: {
    rates: { files: 'rates/*', columns: { code: 'text(5)', rate: 'int', since: 'date' } },
    payments: { files: 'payments/*', columns: { id: 'int', code: 'text(5)', paid: 'date', day_number: 'int' } },
  },
  dimensions: { currency: { feed: 'rates', key: ['code'], type2: ['rate'], effective: 'since' } },
  facts: {
    payments: {
      feed: 'payments',
      key: ['id'],
      asOf: 'paid',
      references: { currency: by('currency', 'code') },
      columns: ['day_number'],
    },
  },
};

/** The same facts against members with few versions, and with one for each day of five years. */
export async function versions(bench: Bench): Promise<void> {
  const { url, db, folder, rows = 100_000 } = bench;
  const model = writeModel(folder, PAYMENTS);
  const payment = (n: number): Row => [
    n,
    `C${pick(n, 1, CURRENCIES)}`,
    day(pick(n, 2, RATE_DAYS)),
    pick(n, 2, RATE_DAYS),
  ];
  await writeCsv(
    join(folder, 'facts/payments/all.csv'),
    Object.keys(PAYMENTS.feeds.payments.columns),
    rowsOf(0, rows, payment),
  );

  async function against(rates: number): Promise<Cost> {
    const days = Math.ceil(RATE_DAYS / rates);
    const rate = (n: number): Row => [`C${Math.floor(n / rates)}`, n % rates, day((n % rates) * days)];
    await writeCsv(
      join(folder, 'members/rates/all.csv'),
      ['code', 'rate', 'since'],
      rowsOf(0, CURRENCIES * rates, rate),
    );
    const cost = await afresh(bench, OWN_SCHEMAS, async () => {
      await timeLoad(url, model, join(folder, 'members'));
      return timeLoad(url, model, join(folder, 'facts'));
    });
    await expectRows(
      db,
      `fact_payments join ${SCHEMA}.dim_currency using (currency_key) where rate = day_number / ${days}`,
      rows,
    );
    return cost;
  }
  const { seconds } = await against(10);
  report(`versions: ${rows} facts, ${RATE_DAYS} rates each`, await against(RATE_DAYS), {
    name: '10 rates each',
    seconds,
  });
}

/** A type 1 value of every member changes each day. Three loads at either end stand in for several runs. */
export async function daily({ url, db, folder, rows = 5000 }: Bench): Promise<void> {
  const model = writeModel(folder, ITEMS_ONLY);
  await dropSchemas(db);
  const costs = await inTurn(60, async (night) => {
    const member = (n: number): Row => item(n, night).with(2, `Night ${night + 1}`);
    await writeCsv(join(folder, `items/${night}.csv`), ITEM_HEADER, rowsOf(0, rows, member));
    return timeLoad(url, model, folder);
  });
  await expectRows(db, `dim_item where family = 'Night 60'`, rows);
  report(`daily: ${rows} members, loads 58 to 60`, middle(costs.slice(-3)), {
    name: 'loads 2 to 4',
    seconds: middle(costs.slice(1, 4)).seconds,
  });
}

/** A first load on the embedded database, and then a small warehouse whose facts are all corrected each night. */
export async function embedded(bench: Bench): Promise<void> {
  const { folder, runs, rows = 1_000_000 } = bench;
  const [model, inbox] = [writeModel(folder, STAR), await writeStar(folder, 'csv', 10, rows)];
  async function facts(database: string): Promise<{ n: number; kilobytes: number }> {
    const table = `${SCHEMA}.fact_sales`;
    const sql = `select count(*)::int as n, (pg_total_relation_size('${table}') / 1024)::int as kilobytes from ${table}`;
    return JSON.parse((await timeCommand(database, model, ['query', sql, '--json'])).output)[0];
  }
  let made = 0;
  const cost = await median(runs, () => timeLoad(join(folder, `database ${++made}`), model, inbox));
  expectEqual((await facts(join(folder, 'database 1'))).n, rows);
  const server = await loads(bench, STAR, inbox);
  report(`embedded: ${rows} facts, on PostgreSQL`, server);
  report(`embedded: ${rows} facts`, cost, { name: 'PostgreSQL', seconds: server.seconds });

  const [database, few] = [join(folder, 'nightly database'), Math.ceil(rows / 100)];
  const load = async (night: number): Promise<Cost> => {
    const corrected = (n: number): Row => sale(n).with(6, night);
    await writeCsv(join(folder, `nightly/sales/${night}.csv`), SALE_HEADER, rowsOf(0, few, corrected));
    return timeLoad(database, model, join(folder, 'nightly'));
  };
  await load(1);
  const before = await facts(database);
  const costs = await inTurn(29, (nth) => load(nth + 2));
  const after = await facts(database);
  expectEqual(after.n, few);
  report(`embedded: ${few} corrections, loads 28 to 30`, middle(costs.slice(-3)), {
    name: 'loads 2 to 4',
    seconds: middle(costs.slice(0, 3)).seconds,
  });
  console.log(`embedded: that fact table grew from ${before.kilobytes} to ${after.kilobytes} kB, with its indexes`);
}
