// The statements that take one dimension's or fact's tables from one layout to the next.
import type { Dialect } from '../databases/dialect.ts';
import { columnList, createTable } from '../databases/sql.ts';
import type { TableColumn } from '../databases/table.ts';
import type { Ledger } from '../ledger/ledger-tables.ts';
import { typeName } from '../model/column-type.ts';
import { asOfMoment } from '../schema/as-of.ts';
import { AS_OF, IS_INFERRED, keyColumn, MATCH, SERVES_TO, TO, VALID_FROM } from '../schema/columns.ts';
import {
  type Attribute,
  type DimensionLayout,
  type FactLayout,
  hasPast,
  type Layout,
  listOf,
  modelName,
  named,
  namesOf,
  type Target,
} from '../schema/layout.ts';
import { membersOf } from '../schema/members.ts';
import { originalsTable } from '../schema/mirror-tables.ts';
import { isMirrored, tableLabel } from '../schema/mirror.ts';
import {
  asType1,
  deliveredTable,
  dimensionTable,
  displacedTable,
  factTable,
  NOT_AVAILABLE,
  NOT_AVAILABLE_KEY,
  ownStorage,
  referenceKeys,
  type StarTable,
  unknownList,
} from '../schema/star-tables.ts';
import { tablesOf } from '../schema/target-tables.ts';
import { storedAsOf } from './refusals.ts';
import { changeStorage, storageStatements } from './storage.ts';

export interface Change {
  /** Null for a change to working tables alone. */
  readonly description: string | null;
  readonly statements: readonly string[];
}

export interface ChangeContext {
  readonly dialect: Dialect;
  readonly ledger: Ledger;
  readonly stored: Layout;
  readonly layout: Layout;
  /** The names of the indexes that have been built. */
  readonly built: ReadonlySet<string>;
}

/** A reference of a dimension has two columns, and users know only its key. */
export const about = (column: string, description: string): string | null =>
  column.startsWith(TO) ? null : description;
export const forgetIndexes = ({ ledger }: Pick<ChangeContext, 'ledger'>, table: StarTable): string =>
  `delete from ${ledger.indexes} where table_name = '${table.name}'`;

export function createTarget({ dialect, layout }: ChangeContext, target: Target): Change {
  const tables = tablesOf(layout, target);
  const statements = [
    ...tables.map((table) => createTable(dialect, table)),
    ...storageStatements(dialect, tables[0]!, undefined, ownStorage(target)),
  ];
  if (target.kind === 'dimension') statements.push(...addNotAvailable(dialect, layout, target));
  return { description: `create ${tableLabel(tables[0]!)}`, statements };
}

export function addNotAvailable(dialect: Dialect, layout: Layout, dimension: DimensionLayout): string[] {
  const { table, key, unknownKey, always, unlinked } = membersOf(dialect, layout, dimension);
  const values = { ...always({ inferred: false }), ...unlinked };
  return [
    `insert into ${table} (${key}, ${columnList(dialect, Object.keys(values))}) values (${unknownKey}, ${Object.values(values).join(', ')})`,
    ...labelNotAvailable(dialect, layout, dimension, dimension.attributes),
  ];
}

function labelNotAvailable(
  dialect: Dialect,
  layout: Layout,
  dimension: DimensionLayout,
  columns: readonly Attribute[],
): string[] {
  const labels = columns
    .filter(({ type, parent }) => type.kind === 'text' && !parent)
    .map(({ name }) => `${dialect.quote(name)} = '${NOT_AVAILABLE}'`);
  if (labels.length === 0) return [];
  const table = dialect.table(dimensionTable(layout, dimension));
  return [
    `update ${table} set ${labels.join(', ')} where ${dialect.quote(keyColumn(dimension))} = ${NOT_AVAILABLE_KEY}`,
  ];
}

export function dropTarget(context: ChangeContext, target: Target): Change {
  const tables = tablesOf(context.stored, target);
  return {
    description: `drop ${tableLabel(tables[0]!)}, which has no delivered rows`,
    statements: tables
      .flatMap((table) => [`drop table if exists ${context.dialect.table(table)}`, forgetIndexes(context, table)])
      .concat(
        isMirrored(target)
          ? `drop table if exists ${context.dialect.table(originalsTable(context.stored, target))}`
          : [],
      ),
  };
}

/** With `disposable`, a column that changes holds nothing, and is dropped rather than altered. */
function alterTable(
  context: ChangeContext,
  before: StarTable,
  after: StarTable,
  disposable: readonly string[],
): Change[] {
  const { dialect } = context;
  const changes: Change[] = [];
  const retyped = (old: TableColumn): TableColumn | undefined =>
    after.columns.find(({ name, type }) => name === old.name && typeName(type) !== typeName(old.type));
  const dropped = before.columns.filter(
    (old) => disposable.includes(old.name) && (retyped(old) || !namesOf(after.columns).includes(old.name)),
  );
  for (const { name } of dropped) {
    const statements = [`alter table ${dialect.table(before)} drop column ${dialect.quote(name)}`];
    changes.push({ description: about(name, `drop the empty column ${tableLabel(after)}.${name}`), statements });
  }
  const kept = before.columns.filter((old) => !dropped.includes(old));
  for (const column of kept.flatMap((old) => retyped(old) ?? [])) {
    const indexes = before.indexes.filter(
      ({ name, columns }) => context.built.has(name) && columns.includes(column.name),
    );
    changes.push({
      description: `widen ${tableLabel(after)}.${column.name} to ${typeName(column.type)}`,
      statements: [
        ...indexes.map((index) => dialect.dropIndex(before, index)),
        dialect.alterColumn(after, column),
        ...indexes.map((index) => dialect.createIndex(after, index)),
      ],
    });
  }
  for (const column of after.columns.filter(({ name }) => !namesOf(kept).includes(name))) {
    const statements = [dialect.addColumn(after, column)];
    // Only a reference's key is added as NOT NULL.
    if (column.notNull) {
      statements.push(
        `update ${dialect.table(after)} set ${dialect.quote(column.name)} = ${NOT_AVAILABLE_KEY}`,
        dialect.alterColumn(after, column),
      );
    }
    changes.push({ description: about(column.name, `add ${tableLabel(after)}.${column.name}`), statements });
  }
  return changes;
}

export function alterTarget(context: ChangeContext, before: Target, after: Target, filled: boolean): Change[] {
  const disposable =
    before.kind === 'dimension' && !filled ? namesOf([...before.attributes, ...referenceKeys(before)]) : [];
  const oldTables = tablesOf(context.stored, before);
  const changes = tablesOf(context.layout, after).flatMap((table, place) =>
    alterTable(context, oldTables[place]!, table, disposable).map((change) =>
      place === 0 ? change : { ...change, description: null },
    ),
  );
  const [old, table] = [oldTables[0]!, tablesOf(context.layout, after)[0]!];
  const key = old.indexes.find(({ name, unique }) => unique && context.built.has(name));
  changes.push(
    ...changeStorage(
      context.dialect,
      table,
      [ownStorage(before), ownStorage(after)],
      key ? [key, named(table.indexes, key.name)] : null,
    ),
  );
  // Records that were withdrawn for good would otherwise be taken for repeats under their new meaning.
  if (before.kind === 'dimension' && after.kind === 'dimension' && !filled && before.effective !== after.effective) {
    const statements = [`delete from ${context.dialect.table(deliveredTable(context.layout, after))}`];
    changes.push({ description: null, statements });
  }
  if (before.kind === 'dimension' && after.kind === 'dimension')
    changes.push(...reinterpretDimension(context, before, after));
  if (before.kind === 'fact' && after.kind === 'fact') changes.push(...adoptAsOf(context, before, after));
  return changes;
}

function reinterpretDimension(context: ChangeContext, before: DimensionLayout, after: DimensionLayout): Change[] {
  const { dialect, layout } = context;
  const delivered = dialect.table(deliveredTable(layout, after));
  const changes: Change[] = [];
  const listedToo = (names: string[]): string => `concat(_unknown, '${unknownList(names)}')`;

  const added = after.attributes.filter(({ name }) => !namesOf(before.attributes).includes(name));
  const retyped = after.attributes.filter(({ name, type }) =>
    before.attributes.some((old) => old.name === name && typeName(old.type) !== typeName(type)),
  );
  const statements = labelNotAvailable(dialect, layout, after, [...added, ...retyped]);
  if (added.length > 0) statements.push(`update ${delivered} set _unknown = ${listedToo(namesOf(added))}`);
  if (statements.length > 0) changes.push({ description: null, statements });

  for (const attribute of after.attributes) {
    const { name } = attribute;
    const old = before.attributes.find((each) => each.name === name);
    if (!old || [listOf(old), 'type1'].includes(listOf(attribute))) continue;
    const marked = `update ${delivered} set _unknown = ${listedToo([asType1(name)])}`;
    changes.push({
      description: `keep the ${hasPast(attribute) ? 'history' : 'values'} of ${after.name}.${modelName(attribute)} from now on`,
      statements: [marked],
    });
  }

  const table = dialect.table(dimensionTable(layout, after));
  if (before.feeds.length === 0 && after.feeds.length > 0) {
    const awaited = dialect.update({
      table,
      set: { [IS_INFERRED]: dialect.boolean(true) },
      from: `(select v.${MATCH} from ${table} v where not exists (select 1 from ${delivered} d where d.${MATCH} = v.${MATCH})) u`,
      on: `u.${MATCH} = t.${MATCH}`,
    });
    changes.push({
      description: `mark the members of ${after.name} that no feed has delivered as inferred`,
      statements: [awaited],
    });
  }
  return changes;
}

/** Dates the records, shown and displaced, and moves the shown ones to the versions of their dates. */
function adoptAsOf({ dialect, layout }: ChangeContext, before: FactLayout, after: FactLayout): Change[] {
  const source = after.asOf && !before.asOf && storedAsOf(before, after.asOf);
  if (!source) return [];
  const { type } = after.asOf;
  const isDayKey = 'dimension' in source;
  const column = dialect.quote(isDayKey ? keyColumn(source) : source.name);
  // The calendar may no longer have the day of a displaced record.
  const time = dialect.cast(isDayKey ? `right(concat('000', ${column}), 8)` : column, type);
  const table = dialect.table(factTable(layout, after));
  const dated = [table, dialect.table(displacedTable(layout, after))].map(
    (home) =>
      `update ${home} set ${AS_OF} = ${asOfMoment(dialect, time, type)} where ${column} ${isDayKey ? '> 0' : 'is not null'}`,
  );
  const moved = after.references.flatMap((reference) => {
    const dimension = layout.dimensions.find(({ name, versioned }) => versioned && name === reference.dimension);
    if (!dimension) return [];
    const { table: versions, key, serves } = membersOf(dialect, layout, dimension);
    return dialect.update({
      table,
      set: { [keyColumn(reference)]: 'v._other' },
      from: `(select own.${key} as _own, other.${key} as _other, other.${VALID_FROM}, other.${SERVES_TO}
        from ${versions} own join ${versions} other on other.${MATCH} = own.${MATCH} and other.${key} <> own.${key}) v`,
      on: `v._own = t.${dialect.quote(keyColumn(reference))} and ${serves('v', `t.${AS_OF}`)}`,
    });
  });
  return [{ description: `date the rows of ${after.name} by ${after.asOf.name}`, statements: [...dated, ...moved] }];
}
