// How the user's rows of a fact and Starload's stand for each other.
import type { Materialize } from '../../databases/sql.ts';
import type { TableName } from '../../databases/table.ts';
import { userTableSql } from '../../databases/user-tables.ts';
import type { Value } from '../../model/column-type.ts';
import { CALENDAR, type CalendarTable } from '../../model/model.ts';
import { keyColumn, THEIR_KEY } from '../../schema/columns.ts';
import {
  type DimensionLayout,
  type FactLayout,
  type LayoutColumn,
  named,
  namesOf,
  type ReferenceLayout,
} from '../../schema/layout.ts';
import { membersOf } from '../../schema/members.ts';
import { identityColumns, linksTable, locatorColumn } from '../../schema/mirror-tables.ts';
import { type Mirrored, theirKeyOf, unknownKeyOf } from '../../schema/mirror.ts';
import type { Tables } from '../deliveries/log.ts';
import { TheirTable } from './their-table.ts';

export interface TheirReference {
  readonly reference: ReferenceLayout;
  /** The column of Starload's table, and the user's. */
  readonly ours: string;
  readonly column: string;
  readonly unknown: Value;
  /** Null for the calendar. */
  readonly dimension: DimensionLayout | null;
  /** A subquery with each member's or day's `_ours` and `_theirs`. Null where the two keys are the same. */
  readonly keys: string | null;
  /** The table that the keys are in, where it is the user's. */
  readonly home: (TableName & { readonly key: string }) | null;
}

export interface TheirFacts {
  readonly theirs: TheirTable;
  readonly references: readonly TheirReference[];
  /** The key's and the other columns that the user's table has. */
  readonly columns: readonly (LayoutColumn & { readonly column: string })[];
  /** Quoted. */
  readonly links: string;
  readonly identity: readonly string[];
  /** The column in which the table numbers its rows, if they are found by that. */
  readonly numbering: string | null;
  /** True when a row of the user's is the one that a link points at. */
  readonly isAt: (row: string, link: string) => string;
  /** A link's columns for where a row is, from its values. */
  readonly placeOf: (valueOf: (column: string) => string) => Record<string, string>;
}

async function theirDays(tables: Tables, table: CalendarTable, materialize: Materialize): Promise<string> {
  const { tx } = tables;
  const calendar = await TheirTable.inStep(tables, table);
  const [key, date] = [calendar.of('c', table.key), calendar.of('c', table.date)];
  const isDay = table.unknown === null ? '' : `and not ${calendar.has('c', table.key, table.unknown)}`;
  const { name } = await materialize(
    'days',
    `select _ours, max(_theirs) as _theirs from (select ${userTableSql(tx.dialect).dayKey(date)} as _ours, ${key} as _theirs
       from ${calendar.table} c where ${date} is not null ${isDay}) d group by _ours`,
  );
  return name;
}

export async function theirFacts(
  tables: Tables,
  fact: Mirrored<FactLayout>,
  materialize: Materialize,
): Promise<TheirFacts> {
  const { tx, layout } = tables;
  const { dialect } = tx;
  const { columns, locator } = fact.mirror;
  const theirs = await TheirTable.inStep(tables, fact.table);
  const mapped = fact.references.filter((reference) => keyColumn(reference) in columns);
  const calendar = mapped.some(({ dimension }) => dimension === CALENDAR) ? layout.calendar!.table : undefined;
  const days = calendar ? await theirDays(tables, calendar, materialize) : null;
  const references = mapped.map((reference): TheirReference => {
    const ours = keyColumn(reference);
    const shared = {
      reference,
      ours,
      column: theirs.column(columns[ours]!).name,
      unknown: unknownKeyOf(layout, reference),
    };
    if (reference.dimension === CALENDAR) return { ...shared, dimension: null, keys: days, home: calendar ?? null };
    const dimension = named(layout.dimensions, reference.dimension);
    const { table, key } = membersOf(dialect, layout, dimension);
    return dimension.table
      ? {
          ...shared,
          dimension,
          keys: `(select ${key} as _ours, ${THEIR_KEY} as _theirs from ${table})`,
          home: { ...dimension.table, key: theirKeyOf(dimension) },
        }
      : { ...shared, dimension, keys: null, home: null };
  });
  const [first] = locator;
  return {
    theirs,
    references,
    columns: [...fact.key, ...fact.columns].flatMap((own) =>
      Object.hasOwn(columns, own.name) ? [{ ...own, column: theirs.column(columns[own.name]!).name }] : [],
    ),
    links: dialect.table(linksTable(layout, fact)),
    identity: namesOf(identityColumns(fact)),
    numbering: Object.values(columns).includes(first!.name) ? null : theirs.column(first!.name).name,
    isAt: (row, link) =>
      locator
        .map(({ name }, place) => {
          const [column, here, at] = [theirs.column(name), theirs.of(row, name), `${link}.${locatorColumn(place)}`];
          const isEqual = `${here} = ${userTableSql(dialect).exact(at, column)}`;
          // The first test can use an index, and the second tells apart what the collation doesn't.
          return column.collation ? `${isEqual} and not ${theirs.differs([[name, here, at]])}` : isEqual;
        })
        .join(' and '),
    placeOf: (valueOf) =>
      Object.fromEntries(
        locator.map(({ name, type }, place) => [
          locatorColumn(place),
          dialect.cast(valueOf(theirs.column(name).name), type),
        ]),
      ),
  };
}
