import { outerTokens, textOf } from './query-text.ts';
import { qualified, type SourceDialect, type SourceKind } from './source-dialect.ts';
import { askOfNulls } from './typed-nulls.ts';

const QUOTED = /e'(?:[^'\\]|\\[^]|'')*'|'[^']*'|"[^"]*"|\$(?<tag>[\p{L}_][\p{L}\d_]*|)\$[^]*?\$\k<tag>\$/u;

/** By output function, which a domain shares with the type under it. */
const KINDS: readonly (readonly [RegExp, SourceKind])[] = [
  [/^int[248]out$/, 'integer'],
  [/^numeric_out$/, 'decimal'],
  [/^cash_out$/, 'money'],
  [/^float[48]out$/, 'float'],
  [/^boolout$/, 'boolean'],
  [/^date_out$/, 'date'],
  [/^timestamp_out$/, 'datetime'],
  [/^timestamptz_out$/, 'instant'],
  [/(text|varchar|bpchar|name|enum_)out$/, 'text'],
  [/^uuid_out$/, 'uuid'],
  [/^byteaout$/, 'binary'],
  [/^xid8out$/, 'version'],
];
const kindOf = (output: string): SourceKind => KINDS.find(([pattern]) => pattern.test(output))?.[1] ?? 'other';

const COLUMNS = `select cast(cast(a.attrelid as regclass) as text) as relation, a.attname as name,
    format_type(a.atttypid, a.atttypmod) as type, cast(t.typoutput as text) as output, array_position(k.conkey, a.attnum) as key_place
  from pg_attribute a join pg_type t on t.oid = a.atttypid
  left join pg_constraint k on k.conrelid = a.attrelid and k.contype = 'p'
  where a.attrelid = coalesce(to_regclass($1), to_regclass(lower($1))) and a.attnum > 0 and not a.attisdropped order by a.attnum`;
const FUNCTIONS = `select cast(f.oid as text) as id, format('%I.%I', s.nspname, f.proname) as routine, a.name,
    format_type(a.type, null) as type, cast(t.typoutput as text) as output
  from pg_proc f join pg_namespace s on s.oid = f.pronamespace
  left join unnest(coalesce(f.proallargtypes, cast(f.proargtypes as oid[])), f.proargnames, f.proargmodes) a (type, name, mode)
    on coalesce(a.mode, 'i') in ('i', 'b') and a.name <> ''
  left join pg_type t on t.oid = a.type
  where f.prokind = 'f' and f.proname in (cast($1 as text), lower($1))
    and coalesce(s.nspname in (cast($2 as text), lower($2)), pg_function_is_visible(f.oid)) order by f.proname <> $1, f.pronargs`;

/** A literal with no type takes the type and the collation of the column that it meets. */
const literal = (value: unknown): string => `E'${String(value).replace(/['\\]/g, '$&$&')}'`;

export const postgresSource: SourceDialect = {
  async findTable(db, nameParts) {
    type Row = Record<'relation' | 'name' | 'type' | 'output', string> & { key_place: number | null };
    const rows = await db.query<Row>(COLUMNS, [qualified(db, nameParts)]);
    if (rows.length === 0) return null;
    const key = rows.filter(({ key_place }) => key_place !== null).sort((a, b) => a.key_place! - b.key_place!);
    return {
      name: rows[0]!.relation,
      columns: rows.map(({ name, type, output }) => ({ name, type, kind: kindOf(output) })),
      primaryKey: key.map(({ name }) => name),
    };
  },
  async findProcedures(db, nameParts) {
    type Row = Record<'id' | 'routine' | 'type' | 'output', string> & { name: string | null };
    const rows =
      nameParts.length > 2 ? [] : await db.query<Row>(FUNCTIONS, [nameParts.at(-1)!, nameParts.at(-2) ?? null]);
    return [...new Map(rows.map(({ id, routine }) => [id, routine]))].map(([found, routine]) => ({
      name: routine,
      parameters: rows.flatMap(({ id, name, type, output }) =>
        id === found && name ? { name, type, kind: kindOf(output) } : [],
      ),
    }));
  },
  async *call(db, routine, given) {
    const named = given.map(([{ name, type }, value]) => `${db.dialect.quote(name)} => cast(${value} as ${type})`);
    const from = `${routine}(${named.join(', ')}) q`;
    const columns = await this.describe(db, { before: '', from, after: '' });
    const list = columns.map((column) => this.exact(column, `q.${db.dialect.quote(column.name)}`));
    for await (const { rows } of db.call(`select ${list.join(', ')} from ${from}`)) yield { columns, rows };
  },
  nest: (query) => ({ before: '', from: `(${textOf(query, outerTokens(query, QUOTED))}) q`, after: '' }),
  async describe(db, query) {
    const typeOf = (column: string): string =>
      `(select concat(typoutput, '|', format_type(oid, null)) from pg_type where oid = pg_typeof(${column}))`;
    return (await askOfNulls(db, query, typeOf)).map(([name, answer]) => {
      const [output, type] = answer.split('|') as [string, string];
      return { name, type, kind: kindOf(output) };
    });
  },
  literal: ({ kind }, value) =>
    kind === 'money' ? `cast(cast(${literal(value)} as numeric) as money)` : literal(value),
  // Money's own text follows the server's locale.
  exact: ({ kind }, quoted) => (kind === 'money' ? `cast(${quoted} as numeric)` : quoted),
  versionLiteral: literal,
  lowestOpenVersion: 'select pg_snapshot_xmin(pg_current_snapshot()) as version',
  database: 'select current_database() as name',
  // Starload's own connections run in UTC. `reset_val` is the zone that other clients get.
  clocks: `select now() at time zone 'UTC' as utc_clock, now() at time zone reset_val as local_clock
    from pg_settings where name = 'TimeZone'`,
};
