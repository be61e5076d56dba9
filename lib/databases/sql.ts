// SQL that reads the same in every dialect.
import type { ColumnType, Value } from '../model/column-type.ts';
import type { Queryable, ResultRow, Transaction } from './database.ts';
import type { Dialect } from './dialect.ts';
import type { Table, TableColumn } from './table.ts';

export const INT: ColumnType = { kind: 'int' };
export const BIGINT: ColumnType = { kind: 'bigint' };
export const BOOLEAN: ColumnType = { kind: 'boolean' };
export const DATETIME: ColumnType = { kind: 'datetime' };
export const text = (length: number | null = null): ColumnType => ({ kind: 'text', length });

const LONG_RUN = 20;

/** A piece of SQL whose values travel as parameters. */
export class Sql {
  readonly pieces: readonly (string | { readonly value: Value })[];

  constructor(pieces: Sql['pieces']) {
    this.pieces = pieces;
  }

  compile(): [statement: string, parameters: Value[]] {
    const parameters: Value[] = [];
    const words = this.pieces.map((piece) => (typeof piece === 'string' ? piece : `$${parameters.push(piece.value)}`));
    return [words.join(''), parameters];
  }
}

/** SQL that Starload wrote itself, such as a quoted name. Never a user's text. */
export const raw = (words: string): Sql => new Sql([words]);

/** Each value becomes a parameter, and an array a list of them. An empty list is NULL, which nothing is `in` or `not in`. */
export function sql(words: TemplateStringsArray, ...values: (Sql | Value | readonly Value[])[]): Sql {
  const piecesOf = (value: (typeof values)[number]): Sql['pieces'] => {
    if (value instanceof Sql) return value.pieces;
    if (value === null) return ['null'];
    if (typeof value !== 'object') return [{ value }];
    return value.length === 0 ? ['null'] : joined(value.map((item) => sql`${item}`)).pieces;
  };
  return new Sql([words[0]!, ...values.flatMap((value, place) => [...piecesOf(value), words[place + 1]!])]);
}

export const joined = (items: readonly Sql[]): Sql =>
  new Sql(items.flatMap(({ pieces }) => [', ', ...pieces]).slice(1));
export const query = <Row = ResultRow>(db: Queryable, statement: Sql): Promise<Row[]> =>
  db.query(...statement.compile());
export const execute = (tx: Transaction, statement: Sql): Promise<number> => tx.execute(...statement.compile());

export function createTable(dialect: Dialect, table: Table): string {
  const columns = table.columns.map(
    (column) => `${dialect.quote(column.name)} ${dialect.type(column)} ${column.notNull ? 'not null' : 'null'}`,
  );
  return `create table ${dialect.table(table)} (\n  ${columns.join(',\n  ')}\n)${table.isOverwritten ? dialect.roomToOverwrite : ''}`;
}

/** Quoted columns, separated by commas. */
export function columnList(dialect: Dialect, names: readonly string[], alias?: string): string {
  return names.map((name) => `${alias ? `${alias}.` : ''}${dialect.quote(name)}`).join(', ');
}

/** True when two aliases agree in each of the columns. */
export function sameIn(dialect: Dialect, names: readonly string[], left: string, right: string): string {
  return names.map((name) => `${left}.${dialect.quote(name)} = ${right}.${dialect.quote(name)}`).join(' and ');
}

/** Assignments that take each column from the same column of an alias. */
export function takenFrom(dialect: Dialect, names: readonly string[], alias: string): Record<string, string> {
  return Object.fromEntries(names.map((name) => [name, `${alias}.${dialect.quote(name)}`]));
}

export const selectList = (dialect: Dialect, values: Readonly<Record<string, string>>): string =>
  Object.entries(values)
    .map(([name, value]) => `${value} as ${dialect.quote(name)}`)
    .join(', ');

/** A column of an alias, in a form on which no collation has a say. */
export function exactOf(dialect: Dialect, alias: string, { name, type }: Pick<TableColumn, 'name' | 'type'>): string {
  const column = `${alias}.${dialect.quote(name)}`;
  return type.kind === 'text' ? dialect.binary(column) : column;
}

/** NULL, with the type and collation of a column. */
export function nullOf(dialect: Dialect, { type, binary }: Pick<TableColumn, 'type' | 'binary'>): string {
  return binary && type.kind === 'text' ? dialect.binary(dialect.cast('null', type)) : dialect.cast('null', type);
}

/** Long runs of ids become ranges, since SQL Server gives up on a list of many thousands. */
export function among(column: string, ids: readonly number[]): string {
  const sorted = ids.toSorted((a, b) => a - b);
  const ranges: string[] = [];
  const singles: number[] = [];
  for (let start = 0, end = 1; start < sorted.length; start = end++) {
    while (sorted[end] === sorted[end - 1]! + 1) end++;
    if (end - start >= LONG_RUN) ranges.push(`${column} between ${sorted[start]} and ${sorted[end - 1]}`);
    else singles.push(...sorted.slice(start, end));
  }
  const tests = singles.length > 0 ? [...ranges, `${column} in (${singles.join(', ')})`] : ranges;
  return `(${tests.join(' or ') || '1 = 0'})`;
}

/** `from` is everything after FROM. It is a plain string only if it has no values in it. */
export async function anyRow(db: Queryable, from: Sql | string): Promise<boolean> {
  const rows = typeof from === 'string' ? raw(from) : from;
  const [row] = await query(db, sql`select case when exists (select 1 from ${rows}) then 1 else 0 end as found`);
  return row?.found === 1;
}

/** SQL Server's `count` is an int, and fails past two billion rows. */
export const bigCount = (dialect: Dialect, of = '*'): string =>
  `${dialect.name === 'mssql' ? 'count_big' : 'count'}(${of})`;

/** So is its sum of ints. Each sum has its column's name. */
export const bigSums = (...columns: string[]): string =>
  columns.map((name) => `sum(cast(${name} as bigint)) as ${name}`).join(', ');

export async function countRows(db: Queryable, from: Sql | string): Promise<number> {
  const [row] = await query(
    db,
    sql`select ${raw(bigCount(db.dialect))} as n from ${typeof from === 'string' ? raw(from) : from}`,
  );
  return Number(row!.n);
}

export async function tablesIn(db: Queryable, schema: string): Promise<Set<string>> {
  const rows = await db.query<{ name: string }>(db.dialect.listTables, [schema]);
  return new Set(rows.map(({ name }) => name.toLowerCase()));
}

export async function analyze(tx: Transaction, table: string): Promise<void> {
  const statement = tx.dialect.analyze(table);
  if (statement) await tx.execute(statement);
}

export interface Temporary {
  readonly name: string;
  readonly rows: number;
}

export type Materialize = (name: string, query: string) => Promise<Temporary>;

const temporariesOf = new WeakMap<Transaction, number>();

/** Lends `work` a way to make temporary tables, and drops them afterwards. A rollback drops them too. */
export async function withTemporaries<Result>(
  tx: Transaction,
  work: (materialize: Materialize) => Promise<Result>,
): Promise<Result> {
  const made: string[] = [];
  const result = await work(async (bareName, query) => {
    // Numbered, so that one step can use a name twice, and nested uses can't clash.
    const numbered = `${bareName}_${(temporariesOf.get(tx) ?? 0) + 1}`;
    temporariesOf.set(tx, (temporariesOf.get(tx) ?? 0) + 1);
    const rows = await tx.execute(tx.dialect.createTemporary(numbered, query));
    const name = tx.dialect.temporary(numbered);
    made.push(name);
    await analyze(tx, name);
    return { name, rows };
  });
  if (made.length > 0) await tx.execute(`drop table ${made.join(', ')}`);
  return result;
}

export async function hasSchema(db: Queryable, name: string): Promise<boolean> {
  return anyRow(db, sql`INFORMATION_SCHEMA.SCHEMATA where SCHEMA_NAME = ${name}`);
}
