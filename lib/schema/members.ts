// A dimension's table as SQL sees it: its names, and the conventions by which its versions say when they hold.
import type { Dialect } from '../databases/dialect.ts';
import { moment } from './as-of.ts';
import { IS_CURRENT, IS_INFERRED, keyColumn, MATCH, SERVES_TO, VALID_FROM, VALID_TO } from './columns.ts';
import type { DimensionLayout, Layout } from './layout.ts';
import { dimensionTable, END_OF_TIME, NOT_AVAILABLE_KEY, referenceKeys, START_OF_TIME } from './star-tables.ts';

export interface Members {
  /** Quoted, as is the surrogate key. */
  readonly table: string;
  readonly key: string;
  /** Where a first version starts, and where a current one ends. */
  readonly start: string;
  readonly end: string;
  /** The key of the row for an empty reference. */
  readonly unknownKey: number;
  /** Every row is a member's version, but for the unknown row. */
  readonly isMember: (alias: string) => string;
  readonly isCurrent: (alias: string) => string;
  readonly isInferred: (alias: string) => string;
  readonly isDelivered: (alias: string) => string;
  /** True when facts of the moment `at` belong to the version. */
  readonly serves: (alias: string, at: string) => string;
  /** A join, and then an expression, for the key of a member's version at the moment `at`. NULL if there is no such member. */
  readonly find: (alias: string, match: string, at: string) => { readonly join: string; readonly key: string };
  /** The values of a version that lasts from one moment to another. */
  readonly lasting: (from: string, to: string, servesTo: string) => Record<string, string>;
  /** True when the version is the one in force as another, which lasts until `to`, ends. */
  readonly servesEnd: (alias: string, to: string) => string;
  /** The references of a row that refers to nothing, or has yet to be linked. */
  readonly unlinked: Record<string, string>;
  /** The values of a member's only version. */
  readonly always: (options: { inferred: boolean }) => Record<string, string>;
}

export function membersOf(dialect: Dialect, layout: Layout, dimension: DimensionLayout): Members {
  const [yes, no] = [dialect.boolean(true), dialect.boolean(false)];
  const [start, end] = [moment(dialect, START_OF_TIME), moment(dialect, END_OF_TIME)];
  const lasting: Members['lasting'] = (from, to, servesTo) => ({
    [VALID_FROM]: from,
    [VALID_TO]: to,
    [SERVES_TO]: servesTo,
    [IS_CURRENT]: to === end ? yes : `case when ${to} = ${end} then ${yes} else ${no} end`,
    [IS_INFERRED]: no,
  });
  const [table, key] = [dialect.table(dimensionTable(layout, dimension)), dialect.quote(keyColumn(dimension))];
  const serves: Members['serves'] = (alias, at) => `${at} >= ${alias}.${VALID_FROM} and ${at} < ${alias}.${SERVES_TO}`;
  const find: Members['find'] = (alias, match, at) => {
    const join = `left join ${table} ${alias} on ${alias}.${MATCH} = ${match}`;
    if (!dimension.versioned) return { join, key: `${alias}.${key}` };
    // Joining every version would cost facts times versions, so those between the first and the last are sought in the index.
    const sought = `select v.${key} from ${table} v where v.${MATCH} = ${match} and ${serves('v', at)} order by v.${VALID_FROM} desc`;
    return {
      join: `${join} and (${alias}.${VALID_FROM} = ${start} or ${alias}.${SERVES_TO} = ${end}) and ${serves(alias, at)}`,
      key: `coalesce(${alias}.${key}, (${dialect.limit(sought, 1)}))`,
    };
  };
  return {
    table,
    key,
    start,
    end,
    unknownKey: NOT_AVAILABLE_KEY,
    isMember: (alias) => `${alias}.${MATCH} is not null`,
    isCurrent: (alias) => `${alias}.${IS_CURRENT} = ${yes}`,
    isInferred: (alias) => `${alias}.${IS_INFERRED} = ${yes}`,
    isDelivered: (alias) => `${alias}.${IS_INFERRED} = ${no}`,
    serves,
    find,
    servesEnd: (alias, to) => `${to} <= ${alias}.${SERVES_TO} and ${alias}.${SERVES_TO} > ${alias}.${VALID_FROM}
      and (${to} > ${alias}.${VALID_FROM} or ${alias}.${VALID_FROM} = ${start})`,
    unlinked: Object.fromEntries(referenceKeys(dimension).map(({ name }) => [name, String(NOT_AVAILABLE_KEY)])),
    lasting,
    always: ({ inferred }) => ({ ...lasting(start, end, end), [IS_INFERRED]: dialect.boolean(inferred) }),
  };
}
