// What the user's rows of a dimension should hold. Only this knows their conventions for a version.
import type { CatalogColumn } from '../../databases/catalog.ts';
import { anyRow, BIGINT, DATETIME, exactOf } from '../../databases/sql.ts';
import { userTableSql } from '../../databases/user-tables.ts';
import type { ColumnType, Value } from '../../model/column-type.ts';
import type { UserTable } from '../../model/model.ts';
import { IS_INFERRED, keyColumn, MATCH, THEIR_KEY, VALID_FROM, VALID_TO } from '../../schema/columns.ts';
import { type DimensionLayout, named, namesOf, referencesOf } from '../../schema/layout.ts';
import { membersOf } from '../../schema/members.ts';
import { adoptedTable, originalsTable } from '../../schema/mirror-tables.ts';
import { conventionColumns, type Mirrored, theirKeyOf, unknownKeyOf } from '../../schema/mirror.ts';
import { NOT_AVAILABLE, START_OF_TIME } from '../../schema/star-tables.ts';
import type { Tables } from '../deliveries/log.ts';
import { notErased } from '../dimensions/arrive.ts';
import { onceInStep } from './once-in-step.ts';
import { ORIGINAL_KEY, prepareOriginals } from './originals.ts';
import { TheirTable } from './their-table.ts';

export interface TheirVersions {
  readonly theirs: TheirTable;
  /** The name of the surrogate key. */
  readonly key: string;
  /** A FROM clause with Starload's versions as `v`, and the user's rows, where they exist, as `u`. */
  readonly from: string;
  /** By the table's column, but for the key and the lineage. */
  readonly values: ReadonlyMap<string, string>;
  /** Those of the columns that are references. A parent that has no row yet leaves a stand-in there. */
  readonly references: readonly string[];
  /** True when `u` doesn't hold them. */
  readonly differs: string;
  readonly lineage: (load: number) => string;
  /** True for a row of the user's that is a member's version. */
  readonly isMember: (alias: string) => string;
}

/** The columns that Starload writes in a version, but for the key. */
export const versionColumns = (theirs: TheirTable, { table, mirror }: Mirrored): CatalogColumn[] =>
  [
    ...new Set([
      ...Object.values(mirror.columns),
      ...conventionColumns(table),
      ...(table.lineage ? [table.lineage] : []),
    ]),
  ].map((name) => theirs.column(name));

/** What a NOT NULL column gets where there is no unknown row to take a value from. */
function placeholder(type: ColumnType): Value {
  if (type.kind === 'text')
    return NOT_AVAILABLE.length <= (type.length ?? Infinity) ? NOT_AVAILABLE : 'N/A'.slice(0, type.length!);
  return type.kind.startsWith('date') ? START_OF_TIME : 0;
}

/** True when a row of the user's has no end yet. Null if the table can't say. */
export function isOpenEnded(theirs: TheirTable, { validTo, openEnd }: UserTable, alias: string): string | null {
  if (!validTo) return null;
  const end = theirs.of(alias, validTo);
  // No smalldatetime reaches so far.
  const isFar = `cast(${end} as date) >= cast('${openEnd && openEnd < '9999' ? openEnd.slice(0, 10) : '9999-01-01'}' as date)`;
  return `(${end} is null or ${isFar})`;
}

export async function theirVersions(tables: Tables, dimension: Mirrored<DimensionLayout>): Promise<TheirVersions> {
  const { tx, layout } = tables;
  const { dialect } = tx;
  const { table, mirror } = dimension;
  const theirs = await TheirTable.inStep(tables, table);
  const members = membersOf(dialect, layout, dimension);
  const key = theirs.column(theirKeyOf(dimension)).name;
  const adopted = dialect.table(adoptedTable(layout, dimension));
  const hasAdopted = await anyRow(tx, adopted);
  if (hasAdopted)
    await onceInStep(tables, `originals ${theirs.label}`, () =>
      prepareOriginals(tables, dimension, versionColumns(theirs, dimension)),
    );
  const isKept = await notErased(tables, dimension);

  const values = new Map<string, string>();
  const asAdopted: string[] = [];
  /** While `isAsAdopted`, the row keeps what it was adopted with, however odd. */
  function show(name: string, value: string, isAsAdopted: string): string {
    asAdopted.push(isAsAdopted);
    const shown = hasAdopted
      ? `case when b.${THEIR_KEY} is not null and ${isAsAdopted} then ${original(name)} else ${value} end`
      : value;
    values.set(theirs.column(name).name, shown);
    return shown;
  }
  const original = (name: string): string => theirs.fitted(name, theirs.of('o', name));
  /** Starload's times have six digits. One that stands for a time in these columns of the member's adopted rows gets all seven. */
  function whole(name: string, value: string, sources = [name]): string {
    if (!hasAdopted || theirs.column(name).fraction <= 6) return theirs.fitted(name, value);
    const found = sources.map(
      (source) => `(select max(${theirs.fitted(name, theirs.of('y', source))}) from ${adopted} x
        join ${dialect.table(originalsTable(layout, dimension))} y on y.${ORIGINAL_KEY} = x.${THEIR_KEY}
        where x.${MATCH} = v.${MATCH} and ${theirs.read('y', source, DATETIME)} = ${value})`,
    );
    return `coalesce(${found.join(', ')}, ${theirs.fitted(name, value)})`;
  }
  const same = (name: string): string => `b.${name} = v.${name}`;
  const flag = (name: string, when: string, yes: Value, no: Value): string =>
    `case when ${when} then ${theirs.literal(name, yes)} else ${theirs.literal(name, no)} end`;

  for (const { name, type } of [...dimension.key, ...dimension.attributes]) {
    const column = mirror.columns[name];
    if (!column) continue;
    const now = `v.${dialect.quote(name)}`;
    const isSame = `not ${dialect.differs([[exactOf(dialect, 'v', { name, type }), exactOf(dialect, 'b', { name, type })]])}`;
    const shown = show(
      column,
      type.kind === 'datetime' ? whole(column, now) : theirs.fitted(column, now, type),
      isSame,
    );
    const { isNullable, type: theirType } = theirs.column(column);
    if (isNullable) continue;
    const standIn = `coalesce(${theirs.fitted(column, theirs.of('z', column))}, ${theirs.literal(column, placeholder(theirType!))})`;
    values.set(
      column,
      `coalesce(${shown}, case when ${members.isInferred('v')} or not (${isKept('v')}) then ${standIn} end)`,
    );
  }

  const references = referencesOf(dimension)
    .filter((each) => keyColumn(each) in mirror.columns)
    .map((reference, place) => {
      const parent = named(layout.dimensions, reference.dimension);
      const parents = membersOf(dialect, layout, parent);
      const [ours, column] = [
        dialect.quote(keyColumn(reference)),
        theirs.column(mirror.columns[keyColumn(reference)]!),
      ];
      const [isEmpty, found] = [
        `v.${ours} = ${parents.unknownKey}`,
        `k${place}.${parent.table ? THEIR_KEY : parents.key}`,
      ];
      const unknown = theirs.literal(column.name, unknownKeyOf(layout, reference));
      const value = `coalesce(case when not (${isEmpty}) then ${theirs.fitted(column.name, found)} end, ${unknown})`;
      const shown = show(column.name, value, same(ours));
      if (!column.isNullable) values.set(column.name, `coalesce(${shown}, ${unknown}, ${theirs.of('z', column.name)})`);
      return {
        name: column.name,
        join: `left join ${parents.table} k${place} on k${place}.${parents.key} = v.${ours}`,
        awaitsParent: `not (${isEmpty}) and ${found} is null`,
      };
    });

  const { validFrom, validTo, current, inferred } = table;
  // A row that claims to be current, and isn't, is put right only once its member's history changes.
  const isUntouched = `not exists (select 1 from ${members.table} w left join ${adopted} a on a.${THEIR_KEY} = w.${THEIR_KEY}
    where w.${MATCH} = v.${MATCH} and (a.${THEIR_KEY} is null or a.${VALID_TO} <> w.${VALID_TO}))`;
  const endsAsAdopted = (claim: string): string =>
    `${same(VALID_TO)} and (not ${claim} or ${members.isCurrent('v')} or ${isUntouched})`;
  if (validFrom) show(validFrom, theirs.fitted(validFrom, `v.${VALID_FROM}`), same(VALID_FROM));
  if (validTo) {
    const end =
      table.ends === 'day before' ? userTableSql(dialect).dayBefore(`cast(v.${VALID_TO} as date)`) : `v.${VALID_TO}`;
    const value = `case when ${members.isCurrent('v')} then ${theirs.literal(validTo, table.openEnd)} else ${whole(validTo, end, [validFrom ?? [], validTo].flat())} end`;
    show(validTo, value, endsAsAdopted(isOpenEnded(theirs, table, 'o')!));
  }
  if (current) {
    const { column, yes, no } = current;
    show(column, flag(column, members.isCurrent('v'), yes, no), endsAsAdopted(theirs.has('o', column, yes)));
  }
  if (inferred) show(inferred, flag(inferred, members.isInferred('v'), true, false), same(IS_INFERRED));

  const originals = `left join ${adopted} b on b.${THEIR_KEY} = v.${THEIR_KEY}
    left join ${dialect.table(originalsTable(layout, dimension))} o on o.${ORIGINAL_KEY} = v.${THEIR_KEY}`;
  return {
    theirs,
    key,
    from: `${members.table} v left join ${theirs.table} u on ${theirs.of('u', key)} = v.${THEIR_KEY} ${hasAdopted ? originals : ''}
      ${references.map(({ join }) => join).join('\n')}
      left join ${theirs.table} z on ${table.unknown === null ? '1 = 0' : `${theirs.of('z', key)} = ${table.unknown}`}`,
    values,
    references: namesOf(references),
    differs: `(${[theirs.differs([...values].map(([name, value]) => [name, theirs.of('u', name), value])), ...references.map(({ awaitsParent }) => awaitsParent)].join(' or ')})`,
    lineage: (load) =>
      hasAdopted
        ? `case when b.${THEIR_KEY} is not null and ${asAdopted.join(' and ')} then ${theirs.of('o', table.lineage!)} else ${load} end`
        : String(load),
    isMember: (alias) => isTheirMember(theirs, dimension, alias),
  };
}

export function isTheirMember(theirs: TheirTable, dimension: Mirrored<DimensionLayout>, alias: string): string {
  const { table, mirror } = dimension;
  const key = theirs.of(alias, theirKeyOf(dimension));
  const filled = dimension.key.map(
    ({ name, type }) => `${theirs.read(alias, mirror.columns[name]!, type)} is not null`,
  );
  return `(${[table.unknown === null ? `${key} is not null` : `${key} <> ${table.unknown}`, ...filled].join(' and ')})`;
}

/** Queries for the user's keys, as `_their_key`, in which a dimension's two tables disagree. */
export function driftOf(
  { tx, layout }: Tables,
  dimension: DimensionLayout,
  { theirs, key, from, differs, isMember }: TheirVersions,
): Record<'added' | 'changed' | 'removed', string> {
  const { table } = membersOf(tx.dialect, layout, dimension);
  const own = theirs.of('u', key);
  const known = `select v.${THEIR_KEY} from ${from} where v.${THEIR_KEY} is not null`;
  return {
    added: `select ${tx.dialect.cast(own, BIGINT)} as ${THEIR_KEY} from ${theirs.table} u
      where ${isMember('u')} and not exists (select 1 from ${table} v where v.${THEIR_KEY} = ${own})`,
    changed: `${known} and ${own} is not null and ${differs}`,
    removed: `${known} and ${own} is null`,
  };
}
