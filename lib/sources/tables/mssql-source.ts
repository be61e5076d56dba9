import type { ResultBatch } from '../../databases/database.ts';
import { declaredType } from '../../databases/mssql/catalog.ts';
import { textLiteral } from '../../databases/mssql/dialect.ts';
import { memoize } from '../../model/memoize.ts';
import { outerTokens, selectFrom, textOf } from './query-text.ts';
import { qualified, type SourceColumn, type SourceDialect, type SourceKind } from './source-dialect.ts';
import { askOfNulls } from './typed-nulls.ts';

const QUOTED = /'[^']*'|"[^"]*"|\[(?:[^\]]|\]\])*\]/u;

/** With the names that Babelfish's own types have. */
const KINDS: readonly (readonly [RegExp, SourceKind])[] = [
  [/^(tinyint|smallint|int|integer|bigint)$/, 'integer'],
  [/^(decimal|numeric|fixeddecimal)$/, 'decimal'],
  [/^(small)?money$/, 'money'],
  [/^(float|real|double precision)$/, 'float'],
  [/^bit$/, 'boolean'],
  [/^date$/, 'date'],
  [/^(smalldatetime|datetime2?)$/, 'datetime'],
  [/^datetimeoffset$/, 'instant'],
  [/^(n?(var)?char|bpchar|sysname)$/, 'text'],
  [/^uniqueidentifier$/, 'uuid'],
  [/^(bbf_)?(var)?binary$/, 'binary'],
  [/^(timestamp|rowversion)$/, 'version'],
];
const bareType = (type: string): string => type.replace(/^sys\.|"|\(.*/g, '');
const kindOf = (type: string): SourceKind => KINDS.find(([pattern]) => pattern.test(bareType(type)))?.[1] ?? 'other';

const COLUMNS = `select name, coalesce(type_name(system_type_id), type_name(user_type_id)) as type,
    max_length, [precision], scale, collation_name, column_id
  from sys.columns where object_id = object_id($1) order by column_id`;
const PRIMARY_KEY = `select k.column_id from sys.indexes i
  join sys.index_columns k on k.object_id = i.object_id and k.index_id = i.index_id
  where i.object_id = object_id($1) and i.is_primary_key = 1 and k.key_ordinal > 0 order by k.key_ordinal`;
const PARAMETERS = `select p.name, type_name(p.system_type_id) as type from sys.objects o
  left join sys.all_parameters p on p.object_id = o.object_id and p.parameter_id > 0
  where o.object_id = object_id($1) and o.type in ('P', 'PC')`;

type Described = { name: string; collation_name: string | null };
type Listed = Described & { type: string } & Record<'max_length' | 'precision' | 'scale' | 'column_id', number>;

function column({ name, collation_name }: Described, type: string): SourceColumn {
  return { name, type, kind: kindOf(type), collation: collation_name };
}

const plainColumn = (name: string, type: string): SourceColumn => column({ name, collation_name: null }, type);

export const mssqlSource: SourceDialect = {
  async findTable(db, nameParts) {
    // An id from another database would mean some other table in this one's catalogue.
    if (nameParts.length > 2) return null;
    const name = qualified(db, nameParts);
    const listed = await db.query<Listed>(COLUMNS, [name]);
    if (listed.length === 0) return null;
    const key = await db.query<{ column_id: number }>(PRIMARY_KEY, [name]);
    return {
      name,
      columns: listed.map((row) => column(row, declaredType(row))),
      primaryKey: key.flatMap(({ column_id }) => listed.find((row) => row.column_id === column_id)?.name ?? []),
    };
  },

  async findProcedures(db, nameParts) {
    if (nameParts.length > 2) return [];
    const name = qualified(db, nameParts);
    const listed = await db.query<Record<'name' | 'type', string | null>>(PARAMETERS, [name]);
    const parameters = listed.flatMap((row) => (row.name ? plainColumn(row.name.slice(1), row.type ?? 'a table') : []));
    return listed.length === 0 ? [] : [{ name, parameters }];
  },

  // Only its result tells a procedure's columns: the server can't describe one that uses a temporary table.
  async *call(db, name, given, isolation) {
    const statement = `declare @status int${given.map(([{ type }, value], i) => `, @a${i} ${type} = ${value}`).join('')};
      exec @status = ${name} ${given.map(([parameter], i) => `@${parameter.name} = @a${i}`).join(', ')};
      if @status <> 0 raiserror(N'The procedure returned the status %d, and only 0 means success.', 16, 1, @status)`;
    // tedious adds an N to the name of a type that takes NULL.
    const columnsOf = memoize((columns: ResultBatch['columns']) =>
      columns.map((each) => plainColumn(each.name, each.type.replace(/N$/, '').toLowerCase())),
    );
    for await (const { columns, rows } of db.call(statement, isolation)) yield { columns: columnsOf(columns), rows };
  },

  /** A derived table can't hold WITH, OPTION or a bare ORDER BY. */
  nest(query) {
    const tokens = outerTokens(query, QUOTED);
    const place = (word: string): number => tokens.findIndex(({ text }) => text === word);
    const start = tokens[0]!.text === 'with' ? place('select') : 0;
    const end = place('option') < 0 ? tokens.length : place('option');
    const unlimited = place('order') >= 0 && place('top') < 0 && !tokens.slice(place('order')).some(isOffset);
    const body = textOf(query, tokens.slice(start, unlimited ? place('order') : end));
    return {
      before: `${textOf(query, tokens.slice(0, start))} `.trimStart(),
      from: `(${body}) q`,
      after: ` ${textOf(query, tokens.slice(end))}`.trimEnd(),
      ...(place('order') >= 0 && { ordered: textOf(query, tokens) }),
    };
  },

  async describe(db, query) {
    const described = await db.query<Described & { system_type_name: string | null }>(
      'exec sp_describe_first_result_set @tsql = $1',
      [selectFrom(query, (from) => `select * from ${from}`)],
    );
    // A CLR type has no system type's name.
    if (described.length > 0) return described.map((row) => column(row, row.system_type_name ?? 'a CLR type'));
    // Babelfish describes no statement that starts with WITH.
    const types = await askOfNulls(db, query, (quoted) => `cast(pg_typeof(${quoted}) as varchar(128))`);
    return types.map(([name, type]) => plainColumn(name, bareType(type)));
  },

  literal({ kind, type, collation }, value) {
    if (kind === 'binary' || kind === 'version') return `0x${String(value).slice(2).replace(/\W/g, '')}`;
    const text = textLiteral(String(value));
    if (kind === 'decimal' && !type.includes('(')) return `cast(${text} as decimal(38,10))`;
    if (kind !== 'text') return `cast(${text} as ${type})`;
    // Under a SQL collation, varchar sorts differently once it meets Unicode text.
    const collated = collation ? `${text} collate ${collation}` : text;
    return /^(var)?char/.test(type) ? `cast(${collated} as varchar(8000))` : collated;
  },
  exact: (_column, quoted) => quoted,
  versionLiteral: (version) => `0x${version.toString(16).padStart(16, '0')}`,
  lowestOpenVersion: 'select min_active_rowversion() as version',
  lastVersion: 'select @@dbts as version',
  readOnlyCopy: `select 1 as found where cast(databasepropertyex(db_name(), 'Updateability') as nvarchar(20)) = 'READ_ONLY'`,
  database: 'select db_name() as name',
  clocks: 'select sysutcdatetime() as utc_clock, sysdatetime() as local_clock',
};

const isOffset = ({ text }: { text: string }): boolean => text === 'offset';
