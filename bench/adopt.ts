// Adopting a star that something else has loaded, and a small load into it.
import { join } from 'node:path';
import { type Bench, report, timeCommand, timeLoad } from './measure.ts';
import { dropSchemas, expectRows } from './warehouse.ts';
import { by, ITEMS_ONLY, rowsOf, sale, SALE_COLUMNS, SCHEMA, STAR_ITEMS, writeCsv, writeModel } from './workloads.ts';

const MODEL = {
  feeds: { ...ITEMS_ONLY.feeds, sales: { files: 'sales/*', columns: SALE_COLUMNS } },
  dimensions: {
    item: {
      ...ITEMS_ONLY.dimensions.item,
      table: { name: 'items', validFrom: 'starts', validTo: 'ends', openEnd: null },
    },
  },
  facts: {
    sales: {
      feed: 'sales',
      key: ['ticket'],
      asOf: 'sold',
      references: { item: by('item', 'sku'), sold: by('calendar', 'sold') },
      columns: ['units', 'net'],
      table: 'sales',
    },
  },
};

export async function adopt({ url, db, folder, rows = 1_000_000 }: Bench): Promise<void> {
  await dropSchemas(db);
  for (const statement of [
    `create schema ${SCHEMA}`,
    `create table ${SCHEMA}.items (item_key int generated always as identity primary key, sku varchar(25), title varchar(60),
       family varchar(30), cost decimal(19,4), starts date, ends date)`,
    `insert into ${SCHEMA}.items (sku, title, family, cost, starts)
     select 'SKU' || lpad(n::text, 6, '0'), 'Item ' || n, 'Family ' || n % 40, 5, '2023-01-01' from generate_series(0, ${STAR_ITEMS - 1}) n`,
    `create table ${SCHEMA}.sales as select n as ticket, 1 + n % ${STAR_ITEMS} as item_key,
       to_char(date '2024-01-01' + n % 366, 'YYYYMMDD')::int as sold_key, 1 + n % 9 as units, (n % 5000)::decimal(19,4) as net
     from generate_series(1, ${rows}) n`,
    `alter table ${SCHEMA}.sales add primary key (ticket), add foreign key (item_key) references ${SCHEMA}.items`,
    `analyze ${SCHEMA}.items, ${SCHEMA}.sales`,
  ])
    await db.query(statement);
  const model = writeModel(folder, MODEL);
  report(`adopt: ${rows} facts`, await timeCommand(url, model, ['adopt']));
  await writeCsv(join(folder, 'inbox/sales/more.csv'), Object.keys(SALE_COLUMNS), rowsOf(rows, rows + 1000, sale));
  const cost = await timeLoad(url, model, join(folder, 'inbox'));
  await expectRows(db, 'sales', rows + 1000);
  report('adopt: 1000 more', cost);
}
