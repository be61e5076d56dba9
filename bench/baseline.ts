// Hand-written SQL over clean CSV files: it parses no workbook, checks nothing and keeps no ledger.
import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import pg from 'pg';
import { from as copyFrom } from 'pg-copy-streams';
import { type Cost, timeWork } from './measure.ts';

export const BASELINE_SCHEMA = 'starload_baseline';

/** A statement, or a CSV file to copy into a table. */
type Step = string | { readonly table: string; readonly file: string };

const OPEN = `date '9999-12-31'`;
const ITEM_TABLE = `
  create table item (item_key serial primary key, sku text, title text, family text, cost numeric(19,4), starts date, ends date);
  create index on item (sku, starts)`;

const arrivals = (file: string): Step[] => [
  'create temporary table arrival (sku text, title text, family text, cost numeric(19,4), since date)',
  { table: 'arrival', file },
  'analyze arrival',
];

export const firstItems = (file: string): Step[] => [
  ITEM_TABLE,
  ...arrivals(file),
  `insert into item (sku, title, family, cost, starts, ends)
   select sku, title, family, cost, since, coalesce(lead(since) over (partition by sku order by since), ${OPEN}) from arrival`,
];

export const changedItems = (file: string): Step[] => [
  ...arrivals(file),
  'analyze item',
  `update item i set title = a.title, family = a.family, ends = case when i.cost <> a.cost then a.since else i.ends end
   from arrival a where a.sku = i.sku and i.ends = ${OPEN} and (i.title <> a.title or i.family <> a.family or i.cost <> a.cost)`,
  `insert into item (sku, title, family, cost, starts, ends)
   select a.sku, a.title, a.family, a.cost, a.since, ${OPEN} from arrival a join item i on i.sku = a.sku and i.ends = a.since`,
];

const sales = (file: string): Step[] => [
  'create temporary table sold (ticket int, sku text, branch text, tender text, sold date, sent date, units int, net numeric(19,4))',
  { table: 'sold', file },
  'analyze sold',
  `insert into item (sku, starts, ends) select sku, date '1900-01-01', ${OPEN} from (select sku from sold except select sku from item) unknown`,
];

const INSERT_SALES = `
  insert into sales select s.ticket, i.item_key, b.branch_key, t.tender_key, c.day_key, coalesce(d.day_key, -1), s.units, s.net
  from sold s join item i on i.sku = s.sku and s.sold >= i.starts and s.sold < i.ends
  join branch b on b.branch = s.branch join tender t on t.tender = s.tender
  join calendar c on c.day = s.sold left join calendar d on d.day = s.sent`;

export const wholeStar = (itemsFile: string, salesFile: string): Step[] => [
  ...firstItems(itemsFile),
  ...sales(salesFile),
  ...['branch', 'tender'].map(
    (name) =>
      `create table ${name} as select (row_number() over ())::int as ${name}_key, ${name} from sold group by ${name}`,
  ),
  `create table calendar as select n as day_key, date '2024-01-01' + n as day from generate_series(0, 400) n`,
  'analyze item, branch, tender, calendar',
  'create table sales (ticket int primary key, item_key int, branch_key int, tender_key int, sold_key int, sent_key int, units int, net numeric(19,4))',
  INSERT_SALES,
];

const OVERWRITTEN = ['item_key', 'branch_key', 'tender_key', 'sold_key', 'sent_key', 'units', 'net'];

export const laterSales = (file: string): Step[] => [
  ...sales(file),
  `${INSERT_SALES} order by s.ticket
   on conflict (ticket) do update set ${OVERWRITTEN.map((name) => `${name} = excluded.${name}`).join(', ')}`,
];

/** Runs the steps in one transaction, on a new connection. */
async function runSteps(url: string, steps: readonly Step[]): Promise<void> {
  const client = new pg.Client(url);
  await client.connect();
  try {
    await client.query(`begin; create schema if not exists ${BASELINE_SCHEMA}; set search_path = ${BASELINE_SCHEMA}`);
    for (const step of steps) {
      if (typeof step === 'string') await client.query(step);
      else
        await pipeline(createReadStream(step.file), client.query(copyFrom(`copy ${step.table} from stdin csv header`)));
    }
    await client.query('commit');
  } finally {
    await client.end();
  }
}

export const timeBaseline = (url: string, steps: readonly Step[]): Promise<Cost> =>
  timeWork(() => runSteps(url, steps));
