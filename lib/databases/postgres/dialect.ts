import type { ColumnType } from '../../model/column-type.ts';
import type { TableColumn, TableName } from '../table.ts';
import type { Dialect } from '../dialect.ts';

const SIMPLE_TYPES = {
  int: 'integer',
  bigint: 'bigint',
  float: 'double precision',
  boolean: 'boolean',
  date: 'date',
  datetime: 'timestamp',
};

const quote = (identifier: string): string => `"${identifier.replaceAll('"', '""')}"`;
const table = ({ schema, name }: TableName): string => `${quote(schema)}.${quote(name)}`;

function plainType(type: ColumnType): string {
  if (type.kind === 'text') return type.length === null ? 'text' : `varchar(${type.length})`;
  return type.kind === 'decimal' ? `numeric(${type.precision},${type.scale})` : SIMPLE_TYPES[type.kind];
}

function columnType({ type, binary }: Pick<TableColumn, 'type' | 'binary'>): string {
  return binary && type.kind === 'text' ? 'text collate "C"' : plainType(type);
}

export const postgresDialect: Dialect = {
  name: 'postgres',
  quote,
  table,
  type: columnType,
  cast: (expression, type) => `cast(${expression} as ${plainType(type)})`,
  boolean: String,
  binary: (expression) => `${expression} collate "C"`,
  differs: (pairs) => `(${pairs.map(([left, right]) => `${left} is distinct from ${right}`).join(' or ')})`,
  contains: (text, part) => `strpos(${text}, ${part}) > 0`,
  endOfDay: (date) => `(${date} + time '23:59:59.999999')`,
  leadTakesFrame: true,
  hasSavepoints: true,
  newTableBlocksCatalog: false,
  sharesTables: true,
  checkDeferred: 'set constraints all immediate',
  // An update writes a second copy of the row. If that fits in the same page, no index changes and no vacuum is needed.
  roomToOverwrite: ' with (fillfactor = 50)',
  limit: (query, rows) => `${query} limit ${rows}`,
  inIndexOrder: (query, columns) => `${query} order by ${columns}`,
  seeking: {
    findIndex: 'select 1 from pg_index where indexrelid = to_regclass($1) and indisvalid',
    equals: (column, value) => `${column} = any(array[${value}])`,
  },

  update({ table: target, set, from, on, limit }) {
    const assignments = Object.entries(set).map(([column, value]) => `${quote(column)} = ${value}`);
    const some = limit
      ? ` and t.ctid = any(array(select t.ctid from ${target} t, ${from} where ${on} limit ${limit}))`
      : '';
    return `update ${target} t set ${assignments.join(', ')} from ${from} where ${on}${some}`;
  },
  delete: ({ table: target, from, on }) => `delete from ${target} t using ${from} where ${on}`,

  temporary: (name) => `pg_temp.${quote(name)}`,
  createTemporary: (name, query) => `create temporary table ${quote(name)} as ${query}`,
  createSchema: (name) => `create schema ${quote(name)}`,
  createIndex: (on, { name, columns, unique, primary }) =>
    primary
      ? `alter table ${table(on)} add constraint ${quote(name)} primary key (${columns.map(quote).join(', ')})`
      : `create ${unique ? 'unique ' : ''}index ${quote(name)} on ${table(on)} (${columns.map(quote).join(', ')})`,
  makePrimary: (on, index) => `alter table ${table(on)} add primary key using index ${quote(index)}`,
  dropIndex: (on, { name, primary }) =>
    primary ? `alter table ${table(on)} drop constraint ${quote(name)}` : `drop index ${table({ ...on, name })}`,
  setStorage: null,
  addColumn: (to, column) => `alter table ${table(to)} add column ${quote(column.name)} ${columnType(column)}`,
  alterColumn: (of, column) =>
    `alter table ${table(of)} alter column ${quote(column.name)} type ${columnType(column)},
       alter column ${quote(column.name)} ${column.notNull ? 'set' : 'drop'} not null`,
  renameColumn: (of, from, to) => `alter table ${table(of)} rename column ${quote(from)} to ${quote(to)}`,
  renameTable: (old, to, indexes) => [
    `alter table ${table(old)} rename to ${quote(to)}`,
    ...[...indexes].map(([name, index]) => `alter index ${table({ ...old, name })} rename to ${quote(index.name)}`),
  ],
  listTables: `select c.relname as name from pg_class c join pg_namespace n on n.oid = c.relnamespace
    where n.nspname = $1 and c.relkind in ('r', 'p', 'v', 'm', 'f')`,
  // Whoever holds the lock is autovacuum, which is doing the same job.
  analyze: (name) => `analyze (skip_locked) ${name}`,
};
