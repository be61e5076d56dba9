// A fact's records lie in three places: staged, shown in its table, or displaced. Here they all look alike.
// A record names its members by their match, since a surrogate key may be gone by the time that it is shown again.
import { columnList, INT, selectList, takenFrom } from '../../databases/sql.ts';
import { builtIndexes } from '../../ledger/indexes.ts';
import { CALENDAR } from '../../model/model.ts';
import { AS_OF, BEATEN_BY, GROUP, keyColumn, LINEAGE, MATCH, pinColumn, STAYS } from '../../schema/columns.ts';
import {
  type DimensionLayout,
  type FactLayout,
  hasGroups,
  inUse,
  type Layout,
  named,
  namesOf,
  type ReferenceLayout,
} from '../../schema/layout.ts';
import { membersOf } from '../../schema/members.ts';
import { displacedTable, factMatchColumns, factTable, NOT_AVAILABLE_KEY } from '../../schema/star-tables.ts';
import type { Tables } from '../deliveries/log.ts';
import { queueNewRows } from '../mirror/queue.ts';

export interface FactRecords {
  /** The quoted tables. A displaced record already has the common columns. */
  readonly table: string;
  readonly displaced: string;
  /** A subquery for the table's rows as records. */
  readonly shown: string;
  /** The same in pieces, for a query that has to reach the table `f` before its dimensions: each column's value, and the joins. */
  readonly showing: { readonly values: Readonly<Record<string, string>>; readonly joins: string };
  /** A subquery for those and the displaced. */
  readonly anywhere: string;
  readonly columns: readonly string[];
  /** The columns by which records compete. Without a key, no two do. */
  readonly identity: readonly string[];
  /** The columns in which a repeated row agrees with its record. */
  readonly content: readonly string[];
  readonly differs: (one: string, other: string) => string;
  /** A query over records `s`, in the order in which they are best written. */
  readonly inKeyOrder: (query: string) => string;
}

const dimensionOf = (layout: Layout, { dimension }: ReferenceLayout): DimensionLayout | null =>
  dimension === CALENDAR ? null : named(layout.dimensions, dimension);

export function factRecords({ tx: { dialect }, layout }: Tables, fact: FactLayout): FactRecords {
  const table = dialect.table(factTable(layout, fact));
  const columns = displacedTable(layout, fact).columns;
  const values: Record<string, string> = {};
  for (const { name, binary } of columns) {
    const column = `f.${dialect.quote(name)}`;
    values[name] = binary && name !== MATCH && name !== GROUP ? dialect.binary(column) : column;
  }
  const joins = fact.references.flatMap((reference, place) => {
    const dimension = dimensionOf(layout, reference);
    if (!dimension) return [];
    const members = membersOf(dialect, layout, dimension);
    values[keyColumn(reference)] = `d${place}.${MATCH}`;
    return `left join ${members.table} d${place} on d${place}.${members.key} = f.${dialect.quote(keyColumn(reference))}`;
  });
  const showing = {
    values: { ...values, [STAYS]: '1', [BEATEN_BY]: dialect.cast('null', INT) },
    joins: joins.join('\n'),
  };

  // Without `asOf` a row looks at its dimensions when it is delivered, which a file that grows does only once.
  const meetsVersions = inUse(fact.references).some((each) => dimensionOf(layout, each)?.versioned);
  const timeMatters = fact.asOf !== null || (meetsVersions && fact.reupload !== 'append');
  const content = [
    ...inUse(fact.references).map(keyColumn),
    ...namesOf([...fact.key, ...inUse(fact.columns)]),
    ...(timeMatters ? [AS_OF] : []),
    ...(hasGroups(fact) ? [GROUP] : []),
    STAYS,
  ];
  const displaced = dialect.table(displacedTable(layout, fact));
  const identity = fact.key.length > 0 ? namesOf(factMatchColumns(fact)) : LINEAGE;
  const shown = `select ${selectList(dialect, showing.values)} from ${table} f ${showing.joins}`;
  return {
    table,
    displaced,
    shown: `(${shown})`,
    showing,
    anywhere: `(${shown} union all select ${columnList(dialect, namesOf(columns))} from ${displaced})`,
    columns: namesOf(columns),
    identity,
    content,
    inKeyOrder: (query) => dialect.inIndexOrder(query, columnList(dialect, identity, 's')),
    differs: (one, other) =>
      dialect.differs(content.map((name) => [`${one}.${dialect.quote(name)}`, `${other}.${dialect.quote(name)}`])),
  };
}

export interface Resolved {
  /** A query with columns of the fact's table. */
  readonly query: string;
  readonly columns: readonly string[];
}

/** Turns records' references into the surrogate keys in force. */
export function resolveRecords({ tx: { dialect }, layout }: Tables, fact: FactLayout, records: string): Resolved {
  const values = takenFrom(dialect, namesOf(factTable(layout, fact).columns), 's');
  const joins = fact.references.flatMap((reference, place) => {
    const dimension = dimensionOf(layout, reference);
    // A record that was displaced before its fact had the reference has nothing in it.
    if (!dimension) values[keyColumn(reference)] = `coalesce(${values[keyColumn(reference)]}, ${NOT_AVAILABLE_KEY})`;
    if (!dimension) return [];
    const members = membersOf(dialect, layout, dimension);
    const [alias, match] = [`d${place}`, values[keyColumn(reference)]!];
    const { join, key } = members.find(alias, match, `s.${AS_OF}`);
    const version = fact.table ? `coalesce(${values[pinColumn(reference)]}, ${key})` : key;
    // A mentioned member that failed to resolve stays NULL, which the table refuses: it must never pass for Not Available.
    values[keyColumn(reference)] = `case when ${match} is null then ${members.unknownKey} else ${version} end`;
    return join;
  });
  return {
    query: `select ${selectList(dialect, values)} from ${records} s\n${joins.join('\n')}`,
    columns: Object.keys(values),
  };
}

/** Returns how many rows it added to the fact's table. */
export async function showRecords(tables: Tables, fact: FactLayout, records: string): Promise<number> {
  const { tx, ledger, layout } = tables;
  const { query, columns } = resolveRecords(tables, fact, records);
  const table = factTable(layout, fact);
  const isIndexed = fact.key.length > 0 && (await builtIndexes(tx, ledger, table)).length > 0;
  const rows = isIndexed ? factRecords(tables, fact).inKeyOrder(query) : query;
  await queueNewRows(tables, fact, `${records} t`);
  return tx.execute(`insert into ${tx.dialect.table(table)} (${columnList(tx.dialect, columns)}) ${rows}`);
}

/** `from` calls the records `s`. */
export function displaceRecords(tables: Tables, fact: FactLayout, from: string, beatenBy: string): Promise<number> {
  const { tx } = tables;
  const { displaced, columns, inKeyOrder } = factRecords(tables, fact);
  const values = { ...takenFrom(tx.dialect, columns, 's'), [BEATEN_BY]: beatenBy };
  return tx.execute(
    `insert into ${displaced} (${columnList(tx.dialect, columns)}) ${inKeyOrder(`select ${Object.values(values).join(', ')} from ${from}`)}`,
  );
}
