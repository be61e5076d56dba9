import { randomBytes } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll } from 'vitest';
import { openDatabase } from '../../lib/databases/open.ts';

export const postgres = { name: 'PostgreSQL', url: process.env.STARLOAD_TEST_POSTGRES_URL };
export const mssql = { name: 'SQL Server', url: process.env.STARLOAD_TEST_MSSQL_URL };
export const servers = [postgres, mssql];
export const embedded = { name: 'the embedded database', url: undefined };

/** Opens the target for the enclosing suite, with a schema of its own that is dropped afterwards. */
export function useDatabase(target) {
  let folder;
  let tables = 0;
  const context = {
    db: undefined,
    schema: `driver_${randomBytes(5).toString('hex')}`,
    run: (sql, parameters?) => context.db.transaction((tx) => tx.execute(sql, parameters)),
    /** Describes a new table. Each column is a type, or a whole column without its name. */
    describe(columns) {
      const name = { schema: context.schema, name: `table_${tables++}` };
      const list = Object.entries<any>(columns).map(([column, spec]) => ({
        name: column,
        ...('kind' in spec ? { type: spec } : spec),
      }));
      const { dialect } = context.db;
      const definitions = list.map(
        (column) => `${dialect.quote(column.name)} ${dialect.type(column)} ${column.notNull ? 'not null' : 'null'}`,
      );
      const sql = dialect.table(name);
      return {
        ...name,
        isFilledInBulk: true,
        columns: list,
        sql,
        create: `create table ${sql} (${definitions.join(', ')})`,
      };
    },
    async table(columns, rows = []) {
      const table = context.describe(columns);
      await context.db.transaction(async (tx) => {
        await tx.execute(table.create);
        await tx.copy(table, [rows]);
      });
      return table;
    },
    rows: async (sql, parameters?) => (await context.db.query(sql, parameters)).map(Object.values),
    isBabelfish: async () => target === mssql && /Babelfish/.test((await context.rows('select @@version'))[0][0]),
    count: async (table) => Number((await context.rows(`select count(*) from ${table.sql}`))[0][0]),
  };

  beforeAll(async () => {
    if (target === embedded) folder = await mkdtemp(join(tmpdir(), 'starload-'));
    context.db = await openDatabase(folder ?? target.url);
    await context.run(context.db.dialect.createSchema(context.schema));
  });
  afterAll(async () => {
    const { db, schema } = context;
    for (const { name } of await db.query(db.dialect.listTables, [schema])) {
      await context.run(`drop table ${db.dialect.table({ schema, name })}`);
    }
    await context.run(`drop schema ${db.dialect.quote(schema)}`);
    await db.close();
    if (folder) await rm(folder, { recursive: true });
  });
  return context;
}

export const int = { kind: 'int' };
export const bigint = { kind: 'bigint' };
export const float = { kind: 'float' };
export const boolean = { kind: 'boolean' };
export const date = { kind: 'date' };
export const datetime = { kind: 'datetime' };
export const text = (length = null) => ({ kind: 'text', length });
export const decimal = (precision, scale) => ({ kind: 'decimal', precision, scale });

export const range = (length) => Array.from({ length }, (_, i) => i);

export async function collect(batches) {
  const rows = [];
  for await (const batch of batches) rows.push(...batch);
  return rows;
}
