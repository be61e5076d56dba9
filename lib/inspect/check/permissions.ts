// Tries what a load does, in transactions that are rolled back. No catalog knows about every way of being refused.
import { randomBytes } from 'node:crypto';
import { type CatalogTable, isNumbered, readCatalog } from '../../databases/catalog.ts';
import type { Database } from '../../databases/database.ts';
import { rehearse } from '../../databases/rehearse.ts';
import { columnList, createTable, hasSchema, INT, tablesIn } from '../../databases/sql.ts';
import type { Table } from '../../databases/table.ts';
import { userTableSql } from '../../databases/user-tables.ts';
import { DatabaseError, StarloadError } from '../../errors.ts';
import { LEDGER_TABLES, ledgerTable } from '../../ledger/ledger-tables.ts';
import { lockPublisher } from '../../ledger/warehouse.ts';
import type { Model } from '../../model/model.ts';
import { calendarTable } from '../../schema/calendar.ts';
import { inUse, type Layout, namesOf, targetsIn } from '../../schema/layout.ts';
import { tableLabel } from '../../schema/mirror.ts';
import { workingSchema } from '../../schema/star-tables.ts';
import { tablesOf } from '../../schema/target-tables.ts';

type Trial = readonly [what: string, statements: readonly string[]];

/** `stored` is null when the warehouse has yet to be created. */
export async function tryPermissions(db: Database, model: Model, stored: Layout | null): Promise<string> {
  const [{ dialect }, { name }] = [db, model];
  const probe = `probe_${randomBytes(6).toString('hex')}`;
  const groups: Trial[][] = [
    await creating(db, name, probe),
    await creating(db, workingSchema(name), probe),
    [['create temporary tables', [dialect.createTemporary(probe, 'select 1 as n')]]],
    stored ? await writing(db, stored) : [],
    ...(await usingTheirs(db, model)),
  ];
  const refusals: string[] = [];
  for (const trials of groups) refusals.push(...(await firstRefusal(db, name, trials)));
  if (refusals.length > 0) throw new StarloadError(refusals.join('\n'));
  return stored
    ? 'this login can create tables, and read and write those there are'
    : 'this login can create the warehouse';
}

async function firstRefusal(db: Database, name: string, trials: readonly Trial[]): Promise<string[]> {
  let trying = '';
  try {
    await rehearse(db, (stage) =>
      stage.transaction(async (tx) => {
        trying = "take the publisher's lock";
        await lockPublisher(tx, name);
        for (const [what, statements] of trials) {
          trying = what;
          for (const statement of statements) await tx.execute(statement);
        }
      }),
    );
    return [];
  } catch (error) {
    if (!(error instanceof DatabaseError) || error.transient) throw error;
    return [`This login can't ${trying}. ${error.message}`];
  }
}

async function creating(db: Database, schema: string, name: string): Promise<Trial[]> {
  const { dialect } = db;
  const table: Table = { schema, name, columns: [{ name: 'n', type: INT }] };
  return [
    [`use or create the schema ${schema}`, (await hasSchema(db, schema)) ? [] : [dialect.createSchema(schema)]],
    [
      `create tables in ${schema}`,
      [createTable(dialect, table), dialect.createIndex(table, { name: `n_${name}`, columns: ['n'] })],
    ],
    [`read and write new tables in ${schema}`, touching(db, table)],
  ];
}

async function writing(db: Database, layout: Layout): Promise<Trial[]> {
  const [shown, working] = [await tablesIn(db, layout.name), await tablesIn(db, workingSchema(layout.name))];
  const tables = [
    ...LEDGER_TABLES.map((name) => ledgerTable(layout.name, name)),
    ...(layout.calendar ? [calendarTable(layout)] : []),
    ...inUse(targetsIn(layout)).flatMap((target) => tablesOf(layout, target)),
  ];
  return tables
    .filter(({ schema, name }) => (schema === layout.name ? shown : working).has(name))
    .map((table) => [`read and write ${table.schema}.${table.name}`, touching(db, table)]);
}

/** The trials of each table of the user's. One that is missing is the next check's to report. */
async function usingTheirs(db: Database, { calendar, dimensions, facts }: Model): Promise<Trial[][]> {
  const tables = [
    ...(calendar?.table ? [{ table: calendar.table, isWritten: false, isFact: false }] : []),
    ...dimensions.flatMap(({ table }) => (table ? { table, isWritten: !table.readOnly, isFact: false } : [])),
    ...facts.flatMap(({ table }) => (table ? { table, isWritten: true, isFact: true } : [])),
  ];
  const groups: Trial[][] = [];
  for (const { table, isWritten, isFact } of tables) {
    const catalog = await readCatalog(db, table);
    if (!catalog) continue;
    const reading: Trial = [`read ${tableLabel(catalog)}`, [`select * from ${db.dialect.table(catalog)} where 1 = 0`]];
    groups.push(isWritten && !catalog.isView ? [reading, ...changing(db, catalog, isFact)] : [reading]);
  }
  return groups;
}

function changing({ dialect }: Database, catalog: CatalogTable, isFact: boolean): Trial[] {
  const [table, label] = [dialect.table(catalog), tableLabel(catalog)];
  const { insertWithIdentity, trySequence } = userTableSql(dialect);
  const stored = catalog.columns.filter(({ isComputed }) => !isComputed);
  const written = namesOf(stored.filter((column) => !isNumbered(column)));
  const [some, all] = [columnList(dialect, written), columnList(dialect, namesOf(stored))];
  const unchanged = written.map((name) => `${dialect.quote(name)} = ${dialect.quote(name)}`).join(', ');
  const bringingBack = insertWithIdentity({ table, columns: all, select: `select ${all} from ${table} where 1 = 0` });
  return [
    [`insert into ${label}`, [`insert into ${table} (${some}) select ${some} from ${table} where 1 = 0`]],
    [`use the sequence of ${label}`, stored.flatMap((column) => trySequence(column) ?? [])],
    [`update ${label}`, [`update ${table} set ${unchanged} where 1 = 0`]],
    [`delete from ${label}`, [`delete from ${table} where 1 = 0`]],
    [
      `bring a deleted row back to ${label} with its identity, as undo and withdraw do`,
      isFact && stored.some(({ isIdentity }) => isIdentity) ? [bringingBack] : [],
    ],
  ];
}

/** Statements that need every permission on a table and every column of it, and change no row. */
function touching({ dialect }: Database, table: Table): string[] {
  const name = dialect.table(table);
  const columns = table.columns.map((column) => dialect.quote(column.name));
  return [
    `insert into ${name} (${columns.join(', ')}) select t.${columns.join(', t.')} from ${name} t where 1 = 0`,
    `update ${name} set ${columns[0]} = ${columns[0]} where 1 = 0`,
    `delete from ${name} where 1 = 0`,
  ];
}
