import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openDatabase } from '../../lib/databases/open.ts';
import { dataFolder } from '../../lib/databases/postgres/data-folder.ts';
import { scratchFolder } from '../support/databases.ts';

const execute = (db, sql) => db.transaction((tx) => tx.execute(sql));
const bytesOf = async (db, table) => Number((await db.query(`select pg_total_relation_size('${table}') as n`))[0].n);

test('the embedded database uses the room of dead rows again, in one session and across several', async () => {
  const folder = scratchFolder();
  let db = await openDatabase(folder);
  await execute(db, `create table t as select n, repeat('x', 1000) as v from generate_series(1, 7000) n`);
  const first = await bytesOf(db, 't');
  for (let round = 0; round < 6; round++) await execute(db, 'update t set n = n + 1');
  expect(await bytesOf(db, 't')).toBeLessThan(first * 3.5);

  // Neither of these sessions leaves enough to be worth a vacuum.
  await execute(db, 'create table small as select n from generate_series(1, 1000) n');
  await execute(db, 'analyze small');
  for (const [nth, counted] of [1000, 700].entries()) {
    await execute(db, `delete from small where n % 20 between ${nth * 3} and ${nth * 3 + 2}`);
    await db.close();
    db = await openDatabase(folder);
    expect(await db.query(`select reltuples from pg_class where relname = 'small'`)).toEqual([{ reltuples: counted }]);
  }
  await db.close();
  expect(readdirSync(join(dataFolder(folder), 'pg_wal')).filter((name) => name.startsWith('0')).length).toBeLessThan(3);
});
