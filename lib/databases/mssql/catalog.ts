import type { ColumnType } from '../../model/column-type.ts';
import { type KeyColumn, keysOf } from '../catalog-keys.ts';
import type { CatalogColumn, CatalogTable } from '../catalog.ts';
import type { Queryable } from '../database.ts';
import type { TableName } from '../table.ts';

const TABLE = `select object_id($1) as id, object_schema_name(object_id($1)) as [schema], object_name(object_id($1)) as name,
  objectproperty(object_id($1), 'IsView') as is_view, ident_incr($1) as step`;

const columnsOf = (id: number): string =>
  `select column_id, name, coalesce(type_name(system_type_id), type_name(user_type_id)) as type, max_length, [precision], scale,
     collation_name, is_nullable, is_identity, is_computed, generated_always_type
   from sys.columns where object_id = ${id} order by column_id`;
const defaultsOf = (id: number): string =>
  `select parent_column_id, definition from sys.default_constraints where parent_object_id = ${id}`;
const uniqueKeysOf = (id: number): string =>
  `select case when i.is_primary_key = 1 then 'primary' else 'unique' end as kind, i.index_id as id, k.column_id
   from sys.indexes i join sys.index_columns k on k.object_id = ${id} and k.index_id = i.index_id
   where i.object_id = ${id} and i.is_unique = 1 and i.has_filter = 0 and k.key_ordinal > 0 order by i.index_id, k.key_ordinal`;
const foreignKeysOf = (id: number): string =>
  `select 'foreign' as kind, constraint_object_id as id, parent_column_id as column_id,
     object_schema_name(referenced_object_id) as their_schema, object_name(referenced_object_id) as their_table,
     col_name(referenced_object_id, referenced_column_id) as their_name
   from sys.foreign_key_columns where parent_object_id = ${id} order by constraint_object_id, constraint_column_id`;

const TYPES: Readonly<Record<string, ColumnType>> = {
  tinyint: { kind: 'int' },
  smallint: { kind: 'int' },
  int: { kind: 'int' },
  bigint: { kind: 'bigint' },
  money: { kind: 'decimal', precision: 19, scale: 4 },
  smallmoney: { kind: 'decimal', precision: 10, scale: 4 },
  real: { kind: 'float' },
  float: { kind: 'float' },
  bit: { kind: 'boolean' },
  date: { kind: 'date' },
  smalldatetime: { kind: 'datetime' },
  datetime: { kind: 'datetime' },
  datetime2: { kind: 'datetime' },
  uniqueidentifier: { kind: 'text', length: 36 },
  text: { kind: 'text', length: null },
  ntext: { kind: 'text', length: null },
};

type Listed = { name: string; type: string; collation_name: string | null } & Record<
  'column_id' | 'max_length' | 'precision' | 'scale' | 'generated_always_type',
  number
> &
  Record<'is_nullable' | 'is_identity' | 'is_computed', boolean>;

type Sized = Pick<Listed, 'type' | 'max_length' | 'precision' | 'scale'>;

const isDecimal = (type: string): boolean => type === 'decimal' || type === 'numeric';

/** In characters or bytes. Null stands for `max`. */
const lengthOf = ({ type, max_length }: Sized): number | null =>
  max_length < 0 ? null : max_length / (type.startsWith('n') ? 2 : 1);

/** The type of a row of `sys.columns`, as DDL and CAST spell it. */
export function declaredType(row: Sized): string {
  const { type, precision, scale } = row;
  if (isDecimal(type)) return `${type}(${precision},${scale})`;
  if (/(char|binary)$/.test(type)) return `${type}(${lengthOf(row) ?? 'max'})`;
  return /^(datetime2|datetimeoffset|time)$/.test(type) ? `${type}(${scale})` : type;
}

function modelType(row: Sized): ColumnType | null {
  const { type, precision, scale } = row;
  if (isDecimal(type)) return { kind: 'decimal', precision, scale };
  return type.endsWith('char') ? { kind: 'text', length: lengthOf(row) } : (TYPES[type] ?? null);
}

export async function readMssqlCatalog(db: Queryable, table: TableName): Promise<CatalogTable | null> {
  const [found] = await db.query<TableName & { id: number | null; is_view: number; step: string | null }>(TABLE, [
    db.dialect.table(table),
  ]);
  const id = found?.id ?? null;
  const listed = id === null ? [] : await db.query<Listed>(columnsOf(id));
  if (!found || id === null || listed.length === 0) return null;
  const defaults = await db.query<{ parent_column_id: number; definition: string | null }>(defaultsOf(id));
  const keys = [
    ...(await db.query<KeyColumn & { column_id: number }>(uniqueKeysOf(id))),
    ...(await db.query<KeyColumn & { column_id: number }>(foreignKeysOf(id))),
  ];
  const columns = listed.map((row): CatalogColumn => {
    const own = defaults.find(({ parent_column_id }) => parent_column_id === row.column_id);
    return {
      name: row.name,
      declared: declaredType(row),
      type: modelType(row),
      fraction: TYPES[row.type]?.kind === 'datetime' ? row.scale : 0,
      collation: /(char|text)$/.test(row.type) ? row.collation_name : null,
      isNullable: row.is_nullable,
      // A login that may not see the definition still sees that there is one.
      default: own ? (own.definition ?? '') : null,
      isIdentity: row.is_identity,
      descends: row.is_identity && Number(found.step) < 0,
      isComputed: row.is_computed || row.generated_always_type > 0 || /^(timestamp|rowversion)$/.test(row.type),
    };
  });
  const nameOf = (column: number): string => listed.find(({ column_id }) => column_id === column)?.name ?? '';
  return {
    schema: found.schema,
    name: found.name,
    isView: found.is_view === 1,
    columns,
    ...keysOf(keys.map((key) => ({ ...key, name: nameOf(key.column_id) }))),
  };
}
