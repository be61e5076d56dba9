import type { ColumnType } from '../../model/column-type.ts';
import type { Storage } from '../../model/model.ts';
import type { Index, TableColumn, TableName } from '../table.ts';
import type { Dialect } from '../dialect.ts';

/** Longer text needs nvarchar(max). */
export const LONGEST_NVARCHAR = 4000;
const BINARY_COLLATION = 'Latin1_General_100_BIN2';
const MANY_ROWS = 500;

const SIMPLE_TYPES = {
  int: 'int',
  bigint: 'bigint',
  float: 'float',
  boolean: 'bit',
  date: 'date',
  datetime: 'datetime2(6)',
};

// Babelfish doesn't understand a doubled closing bracket.
const quote = (identifier: string): string =>
  identifier.includes(']') ? `"${identifier.replaceAll('"', '""')}"` : `[${identifier}]`;
const table = ({ schema, name }: TableName): string => `${quote(schema)}.${quote(name)}`;
const temporary = (name: string): string => quote(`#${name}`);
export const textLiteral = (text: string): string => `N'${text.replaceAll("'", "''")}'`;
const binary = (expression: string): string => `${expression} collate ${BINARY_COLLATION}`;

export function plainType(type: ColumnType): string {
  if (type.kind === 'text') {
    return `nvarchar(${type.length === null || type.length > LONGEST_NVARCHAR ? 'max' : type.length})`;
  }
  return type.kind === 'decimal' ? `decimal(${type.precision},${type.scale})` : SIMPLE_TYPES[type.kind];
}

function columnType(column: Pick<TableColumn, 'type' | 'binary'>): string {
  const type = plainType(column.type);
  if (column.type.kind !== 'text') return type;
  // Without this, a temporary table would take tempdb's collation.
  return column.binary ? binary(type) : `${type} collate database_default`;
}

/** Babelfish can't even parse what it lacks, so each statement stays a string until the server is known. */
function byServer(sqlServer: string, babelfish: readonly string[]): string {
  const run = (statement: string): string => `exec(${textLiteral(statement)})`;
  return `if serverproperty('Babelfish') is null ${run(sqlServer)}${babelfish.length > 0 ? ` else begin ${babelfish.map(run).join('; ')} end` : ''}`;
}

const rename = (quoted: string, to: string, kind: 'OBJECT' | 'COLUMN' | 'INDEX'): string =>
  `exec sp_rename ${textLiteral(quoted)}, ${textLiteral(to)}, '${kind}'`;

/** Babelfish can't rename an index, nor find one once its table is renamed. */
function renameTable(old: TableName, to: string, indexes: ReadonlyMap<string, Index>): string[] {
  const renamed = rename(table(old), to, 'OBJECT');
  const inPlace = [...indexes].map(([name, index]) => rename(`${table(old)}.${quote(name)}`, index.name, 'INDEX'));
  const rebuilt = [
    ...[...indexes].map(([name, index]) => mssqlDialect.dropIndex(old, { ...index, name })),
    renamed,
    ...[...indexes.values()].map((index) => mssqlDialect.createIndex({ ...old, name: to }, index)),
  ];
  return [byServer([...inPlace, renamed].join('; '), rebuilt)];
}

/** Babelfish's ALTER COLUMN takes a bare type. It leaves NOT NULL as it was, and would lose a binary collation. */
function alterColumn(of: TableName, column: TableColumn): string {
  const [alter, name] = [`alter table ${table(of)}`, quote(column.name)];
  const replaced = [
    `${alter} add [_widened] ${columnType(column)} null`,
    `update ${table(of)} set [_widened] = ${name}`,
    `${alter} drop column ${name}`,
    rename(`${table(of)}.[_widened]`, column.name, 'COLUMN'),
  ];
  return byServer(
    `${alter} alter column ${name} ${columnType(column)} ${column.notNull ? 'not null' : 'null'}`,
    column.binary && column.type.kind === 'text'
      ? replaced
      : [`${alter} alter column ${name} ${plainType(column.type)}`],
  );
}

/**
 * Babelfish can't refresh one table's statistics. Without them its planner takes a filtered table for one row, and picks
 * nested loops that are quadratic. So a transaction that has met a large table does without them.
 */
function hintManyRows(name: string): string {
  return `if (select count(*) from (select top (${MANY_ROWS}) 1 as n from ${name}) q) = ${MANY_ROWS}
    select set_config('enable_nestloop', 'off', true), set_config('jit', 'off', true), set_config('work_mem', '64MB', true)`;
}

/** Babelfish has neither, and keeps plain rows. */
function setStorage(of: TableName, storage: Storage, isOn: boolean): string {
  const columnstore = `${isOn ? 'create clustered columnstore' : 'drop'} index [columnstore] on ${table(of)}`;
  const compression = `alter table ${table(of)} rebuild with (data_compression = ${isOn ? 'page' : 'none'})`;
  return byServer(storage === 'columnstore' ? columnstore : compression, []);
}

export const mssqlDialect: Dialect = {
  name: 'mssql',
  quote,
  table,
  type: columnType,
  cast: (expression, type) => `cast(${expression} as ${plainType(type)})`,
  boolean: (value) => `cast(${Number(value)} as bit)`,
  binary,
  differs(pairs) {
    const same = pairs.map(([left, right]) => `(${left} = ${right} or (${left} is null and ${right} is null))`);
    // The CASE turns unknown into a yes or a no, so that the result can be negated.
    return `(case when ${same.join(' and ')} then 0 else 1 end = 1)`;
  },
  contains: (text, part) => `charindex(${part}, ${binary(text)}) > 0`,
  // A date's text is ISO in every language. Babelfish's dateadd is slower, and fails before 1753.
  endOfDay: (date) => `cast(cast(${date} as char(10)) + 'T23:59:59.999999' as datetime2(6))`,
  leadTakesFrame: false,
  hasSavepoints: false,
  newTableBlocksCatalog: true,
  // A large write escalates to a lock on the table, and a search for rows to change waits at every locked one.
  sharesTables: false,
  checkDeferred: null,
  roomToOverwrite: '',
  limit: (query, rows) => `${query} offset 0 rows fetch next ${rows} rows only`,
  // SQL Server sorts for its indexes by itself.
  inIndexOrder: (query) => query,
  seeking: null,

  update({ table: target, set, from, on, limit }) {
    const assignments = Object.entries(set).map(([column, value]) => `${quote(column)} = ${value}`);
    return `update ${limit ? `top (${limit}) ` : ''}t set ${assignments.join(', ')} from ${target} t, ${from} where ${on}`;
  },
  delete: ({ table: target, from, on }) => `delete t from ${target} t, ${from} where ${on}`,

  temporary,
  createTemporary: (name, query) => `select * into ${temporary(name)} from (${query}) q`,
  createSchema: (name) => `create schema ${quote(name)}`,
  createIndex: (on, { name, columns, unique, primary, clustered }) =>
    primary
      ? `alter table ${table(on)} add constraint ${quote(name)} primary key ${clustered ? '' : 'non'}clustered (${columns.map(quote).join(', ')})`
      : `create ${unique ? 'unique ' : ''}${clustered ? 'clustered ' : ''}index ${quote(name)}
       on ${table(on)} (${columns.map(quote).join(', ')})`,
  makePrimary: null,
  dropIndex: (on, { name, primary }) =>
    primary ? `alter table ${table(on)} drop constraint ${quote(name)}` : `drop index ${quote(name)} on ${table(on)}`,
  setStorage,
  addColumn: (to, column) => `alter table ${table(to)} add ${quote(column.name)} ${columnType(column)} null`,
  alterColumn,
  renameColumn: (of, from, to) => rename(`${table(of)}.${quote(from)}`, to, 'COLUMN'),
  renameTable,
  // Without the hint this waits for every transaction that has made or dropped a table, such as a step of publishing.
  listTables: `select name from sys.tables with (nolock) where schema_id = schema_id($1)
    union all select name from sys.views with (nolock) where schema_id = schema_id($1)`,
  analyze: (name) => byServer(`update statistics ${name}`, [hintManyRows(name)]),
};
