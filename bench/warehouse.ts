// The benchmarks' schemas on PostgreSQL: emptying them, loading them and checking what they hold.
import type { Database } from '../lib/databases/database.ts';
import { BASELINE_SCHEMA } from './baseline.ts';
import { type Bench, type Cost, expectEqual, median, timeLoad, total } from './measure.ts';
import { SCHEMA, writeModel } from './workloads.ts';

export const OWN_SCHEMAS = [SCHEMA, `${SCHEMA}_etl`];

export async function dropSchemas(db: Database, schemas = [...OWN_SCHEMAS, BASELINE_SCHEMA]): Promise<void> {
  await db.query(`drop schema if exists ${schemas.join(', ')} cascade`);
}

export function afresh({ db, runs }: Bench, schemas: string[], run: () => Promise<Cost>): Promise<Cost> {
  return median(runs, () => dropSchemas(db, schemas).then(run));
}

/** Loads one inbox after another into an empty warehouse. */
export const loads = (bench: Bench, model: object, ...inboxes: string[]): Promise<Cost> =>
  afresh(bench, OWN_SCHEMAS, async () => {
    const costs: Cost[] = [];
    for (const inbox of inboxes) costs.push(await timeLoad(bench.url, writeModel(bench.folder, model), inbox));
    return total(costs);
  });

export async function expectSame(db: Database, one: string, other: string): Promise<void> {
  expectEqual(await db.query(one), await db.query(other));
}

/** `from` is a table of the warehouse, and whatever may follow it in a query. */
export const expectRows = (db: Database, from: string, rows: number): Promise<void> =>
  expectSame(db, `select count(*) as n from ${SCHEMA}.${from}`, `select ${rows}::bigint as n`);

export function expectSalesOfBaseline(db: Database): Promise<void> {
  const sums = (facts: string, members: string): string =>
    `select count(*) as n, sum(net) as net, sum(units * cost) as cost from ${facts} join ${members} using (item_key)`;
  return expectSame(
    db,
    sums(`${SCHEMA}.fact_sales`, `${SCHEMA}.dim_item`),
    sums(`${BASELINE_SCHEMA}.sales`, `${BASELINE_SCHEMA}.item`),
  );
}
