// The shop's tables as another tool has made and filled them.
import { shop } from '../support/shop.ts';
import { runAll, typesOf } from '../support/user-tables.ts';
import { apiOf, TestWarehouse } from '../support/warehouse.ts';

export const ITEM_TABLE = {
  name: 'Item',
  key: 'ItemKey',
  columns: { sku: 'Code' },
  validFrom: 'Starts',
  validTo: 'Ends',
  openEnd: null,
  current: { column: 'Status', yes: 'Current', no: null },
  unknown: null,
};
const ORDER_TABLE = { name: 'Orders', columns: { item: 'ItemKey', sold: 'DayKey' } };
export const ROWS = 'select "ItemKey", "Code", label, cost, "Starts", "Ends", "Status" from $."Item"';
export const SOLD = 'select id, "ItemKey", amount from $."Orders"';

export const modelOf = ({ item, orders, itemTable, orderTable, ...rest } = {}) =>
  shop({
    item: { table: { ...ITEM_TABLE, ...itemTable }, ...item },
    orders: { table: { ...ORDER_TABLE, ...orderTable }, ...orders },
    ...rest,
  });

export const everything = async (w) => [
  await w.rows('select * from $."Item"'),
  await w.rows('select * from $."Orders"'),
];
export const findings = async (w) => (await apiOf(w).check({ folder: w.inbox })).findings.map(({ message }) => message);

/** The items get the keys 1, 2 and so on. */
export async function existing(target, items, orders, settings) {
  const w = new TestWarehouse(target, modelOf(settings));
  const { identity, moment } = typesOf(w);
  await runAll(
    w,
    `create schema $;
     create table $."Item" ("ItemKey" ${identity} primary key, "Code" varchar(10), label varchar(30) not null, cost decimal(19,4),
       "Starts" ${moment}, "Ends" ${moment}, "Status" varchar(7), note varchar(9));
     create table $."Orders" ("RowKey" ${identity} primary key, id int, "ItemKey" int, "DayKey" int, amount decimal(19,4), note varchar(9))`,
  );
  await addItems(w, items);
  if (orders) await addOrders(w, orders);
  return w;
}
export const addItems = (w, items) =>
  w.rows(`insert into $."Item" ("Code", label, cost, "Starts", "Ends", "Status") values ${items}`);
export const addOrders = (w, orders) =>
  w.rows(`insert into $."Orders" (id, "ItemKey", "DayKey", amount) values ${orders}`);
export const BOLT = `('A', 'Bolt', 10, '2023-01-01', null, 'Current')`;
