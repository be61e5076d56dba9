// The user's rows of a fact, read as Starload would hold them.
import { DATETIME, exactOf, sameIn, takenFrom } from '../../databases/sql.ts';
import type { ColumnType } from '../../model/column-type.ts';
import { asOfMoment, moment } from '../../schema/as-of.ts';
import { calendarTable } from '../../schema/calendar.ts';
import { ADOPTED_SHEET, AS_OF, CALENDAR_KEY, MATCH, pinColumn, SHEET, THEIR_KEY } from '../../schema/columns.ts';
import { type FactLayout, groupColumns, inUse, type LayoutColumn, namesOf } from '../../schema/layout.ts';
import { membersOf } from '../../schema/members.ts';
import { givesValue } from '../../schema/mirror.ts';
import { factTable, NOT_AVAILABLE_KEY, START_OF_TIME } from '../../schema/star-tables.ts';
import type { Tables } from '../deliveries/log.ts';
import type { TheirFacts } from '../mirror/their-facts.ts';

export interface FactReading {
  /** The user's rows as `u`, each with its link `l` and Starload's row `c` where there are such. */
  readonly from: string;
  /** By the column of Starload's table, but for the matches and the lineage. */
  readonly values: Readonly<Record<string, string>>;
  /** A column of the feed, if the row tells it. */
  readonly valueOf: (column: LayoutColumn) => string | null;
  /** The calendar keys that the row has, whether or not Starload's calendar does. */
  readonly days: readonly string[];
  /** True when `c` is not what the row says. */
  readonly differs: string;
  /** True when the row has only taken the place of `c`: it has another key or group, or another value than was delivered. */
  readonly isAnother: string;
  /** By the column of each reference: the match or day that a record has for it, and the key of the version. */
  readonly mentions: Readonly<Record<string, string>>;
  readonly versions: Readonly<Record<string, string>>;
  /** The moment at which the row looks at its dimensions. Null if the table doesn't tell it. */
  readonly dated: string | null;
}

export function readFacts(
  { tx: { dialect }, layout }: Tables,
  fact: FactLayout,
  { theirs, references, columns, links, identity, isAt }: TheirFacts,
): FactReading {
  const joins: string[] = [];
  const days: string[] = [];
  const mentions: Record<string, string> = {};
  const versions: Record<string, string> = {};
  const values: Record<string, string> = takenFrom(dialect, namesOf(fact.columns), 'c');
  for (const [place, { ours, column, keys, dimension }] of references.entries()) {
    const [alias, given] = [`d${place}`, theirs.of('u', column)];
    const key = `${alias}.${dimension ? membersOf(dialect, layout, dimension).key : CALENDAR_KEY}`;
    if (dimension) {
      joins.push(
        `left join ${membersOf(dialect, layout, dimension).table} ${alias} on ${keys ? `${alias}.${THEIR_KEY}` : key} = ${given}`,
      );
    } else {
      if (keys) joins.push(`left join ${keys} k${place} on k${place}._theirs = ${given}`);
      days.push(keys ? `k${place}._ours` : given);
      joins.push(`left join ${dialect.table(calendarTable(layout))} ${alias} on ${key} = ${days.at(-1)}`);
    }
    values[ours] = `coalesce(${key}, ${NOT_AVAILABLE_KEY})`;
    mentions[ours] = dimension ? `${alias}.${MATCH}` : days.at(-1)!;
    versions[ours] = key;
  }

  function valueOf(wanted: Pick<LayoutColumn, 'name' | 'type'>): string | null {
    const own = columns.find(({ name }) => name === wanted.name);
    if (own) return theirs.read('u', own.column, wanted.type);
    const place = references.findIndex(({ reference }) => !reference.retired && givesValue(reference, wanted));
    if (place < 0) return null;
    const { reference, dimension } = references[place]!;
    const source = dimension ? dimension.key[reference.by.indexOf(wanted.name)]!.name : 'calendar_date';
    return dialect.cast(`d${place}.${dialect.quote(source)}`, wanted.type);
  }
  for (const column of [...fact.key, ...inUse(fact.columns)])
    values[column.name] = valueOf(column) ?? `c.${dialect.quote(column.name)}`;

  const momentOf = (type: ColumnType): string | null => {
    const time = fact.asOf && valueOf({ name: fact.asOf.name, type });
    return time && asOfMoment(dialect, time, type);
  };
  const start = moment(dialect, START_OF_TIME);
  const asOf = `coalesce(${[momentOf(fact.asOf?.type ?? DATETIME), `c.${AS_OF}`, momentOf({ kind: 'date' }), start].filter(Boolean).join(', ')})`;
  values[AS_OF] = asOf;
  for (const [place, { reference, dimension }] of references.entries()) {
    if (!dimension?.versioned) continue;
    const { key, serves, isMember } = membersOf(dialect, layout, dimension);
    const alias = `d${place}`;
    values[pinColumn(reference)] =
      `case when ${isMember(alias)} and (${asOf} = ${start} or not (${serves(alias, asOf)})) then ${alias}.${key} end`;
  }

  // Either type may round what the other holds.
  const differences = [
    ...references.map(({ ours }) => `${values[ours]} <> c.${dialect.quote(ours)}`),
    ...columns.map(
      ({ name, type, column }) => `${dialect.differs([[values[name]!, exactOf(dialect, 'c', { name, type })]])}
        and ${theirs.differs([[column, theirs.of('u', column), theirs.fitted(column, `c.${dialect.quote(name)}`, type)]])}`,
    ),
  ];
  const naming = [...fact.key, ...groupColumns(fact)];
  const isOwn = ({ name }: LayoutColumn): boolean => namesOf(columns).includes(name);
  const isNaming = [
    ...references.map(({ reference }) => naming.some((column) => !isOwn(column) && givesValue(reference, column))),
    ...columns.map(({ name }) => namesOf(naming).includes(name)),
  ];
  // A value that the record lacks may be that of a column which has only now been mapped.
  const wasDelivered = [
    ...references.map(({ ours }) => `c.${dialect.quote(ours)} <> ${NOT_AVAILABLE_KEY}`),
    ...columns.map(({ name }) => `c.${dialect.quote(name)} is not null`),
  ].map((isFilled) => `c.${SHEET} <> ${ADOPTED_SHEET} and ${isFilled}`);
  const replacements = differences.map((each, place) =>
    isNaming[place] ? each : `${wasDelivered[place]} and ${each}`,
  );
  return {
    from: `${theirs.table} u left join ${links} l on ${isAt('u', 'l')}
      left join ${dialect.table(factTable(layout, fact))} c on ${sameIn(dialect, identity, 'c', 'l')} ${joins.join('\n')}`,
    values,
    valueOf,
    days,
    differs: `(${differences.join(' or ')})`,
    isAnother: `(${replacements.join(' or ')})`,
    mentions,
    versions,
    dated: momentOf(fact.asOf?.type ?? DATETIME) ?? momentOf({ kind: 'date' }),
  };
}

/** A FROM clause for the links `l` whose rows the user's table no longer has. */
export const goneRows = ({ theirs, links, isAt }: TheirFacts): string =>
  `${links} l where not exists (select 1 from ${theirs.table} u where ${isAt('u', 'l')})`;
