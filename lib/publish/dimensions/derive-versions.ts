// A member's versions are a function of its standing deliveries, snapshots included, and of nothing else.
// That is why the order of processing can't matter. Each function below is one layer of a single query.
import type { Dialect } from '../../databases/dialect.ts';
import { anyRow, columnList, type Materialize } from '../../databases/sql.ts';
import { moment } from '../../schema/as-of.ts';
import { ADOPTED_SHEET, lineage, MATCH, SERVES_TO, SHEET, SINCE, VALID_FROM, VALID_TO } from '../../schema/columns.ts';
import { type DimensionLayout, hasPast, namesOf } from '../../schema/layout.ts';
import {
  asType1,
  deliveredTable,
  END_OF_TIME,
  NOTHING_KNOWN,
  START_OF_TIME,
  unknownList,
} from '../../schema/star-tables.ts';
import { adoptedVersions } from '../adopt/adopted-versions.ts';
import type { Batch } from '../batch.ts';
import { sameSpan } from '../deliveries/chains.ts';
import { logOf, standingSnapshot } from '../deliveries/log.ts';
import { deliveriesOfSpans } from './timeline.ts';

/** Picks the rows of an alias that belong to the members in question. */
export type Scope = (alias: string) => string;

interface Derivation {
  readonly dialect: Dialect;
  readonly dimension: DimensionLayout;
  /** The key and the attributes. */
  readonly values: readonly string[];
  /** Snapshots can leave gaps between versions. */
  readonly closes: boolean;
}

/** A row of a PostgreSQL query has at most 1,664 values, and some are Starload's own. */
const MOST_VALUES = 1640;

const IN_ORDER = `partition by ${MATCH} order by _effective, _precedence`;
const WHOLE_MEMBER = `${IN_ORDER} rows between unbounded preceding and unbounded following`;
const CARRIED = `${MATCH}, _effective, _precedence, _closed_at, ${lineage()}`;

/** A query for the versions of the members in scope, with the columns of the dimension's table but for its surrogate key. */
export async function deriveVersions(
  batch: Batch,
  dimension: DimensionLayout,
  scope: Scope,
  materialize: Materialize,
): Promise<string> {
  const { tx, layout } = batch;
  const { dialect } = tx;

  const delivered = dialect.table(deliveredTable(layout, dimension));
  const adopted = await adoptedVersions(batch, dimension);
  const closes =
    adopted !== null || (await anyRow(tx, `${logOf(batch, dimension)} l where ${standingSnapshot(tx, 'l')}`));
  const derivation = { dialect, dimension, closes, values: namesOf([...dimension.key, ...dimension.attributes]) };
  const records = `(select * from ${delivered} d where ${scope('d')})`;
  const { name: deliveries } = await materialize('deliveries', deliveriesOfSpans(batch, dimension, records));

  const effective = dimension.effective ? 'd._effective' : (adopted?.effective('k._effective') ?? 'k._effective');
  const closedAt = adopted?.closedAt(effective, 'k._closed_at') ?? 'k._closed_at';
  let rows = `select d.${MATCH}, ${effective} as _effective, k._precedence, ${closedAt} as _closed_at,
      ${lineage('d')}, d._unknown, ${columnList(dialect, derivation.values, 'd')}
    from ${records} d join ${deliveries} k on ${sameSpan('k', 'd')}`;
  const lists = await tx.query<{ _unknown: string }>(
    `select distinct d._unknown from ${delivered} d where d._unknown is not null and ${scope('d')}`,
  );
  const listed = new Set(lists.flatMap(({ _unknown }) => _unknown.split(',')));
  if (lists.length > 0) rows = fillUnknown(derivation, overwriteType1(derivation, rows, listed), listed);
  const versions = spans(derivation, starts(derivation, decisive(derivation, rows)));
  if (adopted) return adopted.keepingKeys(servingGaps(derivation, versions));
  return closes ? servingGaps(derivation, versions) : `select v.*, v.${VALID_TO} as ${SERVES_TO} from (${versions}) v`;
}

/** Working out an attribute takes up to four more values in a row, so a wide dimension does some attributes at a time. */
function inLayers(
  { values }: Derivation,
  names: readonly string[],
  rows: string,
  layer: (below: string, some: readonly string[]) => string,
): string {
  const size = Math.floor((MOST_VALUES - values.length) / 4);
  let layered = rows;
  for (let start = 0; start < names.length; start += size) layered = layer(layered, names.slice(start, start + size));
  return layered;
}

export const saysNothingOf = (dialect: Dialect, name: string): string =>
  [name, NOTHING_KNOWN].map((each) => dialect.contains('_unknown', `'${unknownList([each])}'`)).join(' or ');

/** The rows from the time when an attribute was type 1 all take the latest value among them. */
function overwriteType1(derivation: Derivation, rows: string, listed: ReadonlySet<string>): string {
  const { dialect, dimension, values } = derivation;
  const changed = namesOf(dimension.attributes.filter((each) => hasPast(each) && listed.has(asType1(each.name))));
  return inLayers(derivation, changed, rows, (below, some) => {
    const columns = values.map((name) => {
      const column = dialect.quote(name);
      if (!some.includes(name)) return column;
      const wasType1 = dialect.contains('_unknown', `'${unknownList([asType1(name)])}'`);
      const marked = `case when ${saysNothingOf(dialect, name)} then 0 when ${wasType1} then 1 else 0 end`;
      return `case when ${marked} = 0 then ${column} else first_value(${column}) over (
        partition by ${MATCH}, ${marked} order by _effective desc, _precedence desc rows unbounded preceding) end as ${column}`;
    });
    return `select ${CARRIED}, _unknown, ${columns.join(', ')} from (${below}) r`;
  });
}

/** An attribute that a row says nothing about takes the value known before it, or else the first that is known. */
function fillUnknown(derivation: Derivation, rows: string, listed: ReadonlySet<string>): string {
  const { dialect, dimension, values } = derivation;
  const gappy = namesOf(dimension.attributes).filter((name) => listed.has(name) || listed.has(NOTHING_KNOWN));
  const known = (name: string): string => `case when ${saysNothingOf(dialect, name)} then 0 else 1 end`;
  const soFar = (name: string): string => `sum(${known(name)}) over (${IN_ORDER} rows unbounded preceding)`;
  // A rejected row shows that a member is still there, but can't introduce one.
  const accepted = `select * from (select r.*, ${soFar(NOTHING_KNOWN)} as _accepted from (${rows}) r) r where _accepted > 0`;
  return inLayers(derivation, gappy, accepted, (below, some) => {
    const counted = `select r.*, ${some.map((name, place) => `${soFar(name)} as _known${place}`).join(', ')} from (${below}) r`;
    const filled = values.map((name) => {
      const [column, run] = [dialect.quote(name), `_known${some.indexOf(name)}`];
      if (!some.includes(name)) return column;
      return `first_value(case when ${known(name)} = 1 then ${column} end) over (
        partition by ${MATCH}, case when ${run} = 0 then 1 else ${run} end order by ${known(name)} desc rows unbounded preceding) as ${column}`;
    });
    return `select ${CARRIED}, _unknown, ${filled.join(', ')} from (${counted}) counted`;
  });
}

/** Keeps the latest delivery for each moment, and gives every row the key's latest spelling and the latest type 1 values. */
function decisive({ dialect, dimension, values, closes }: Derivation, rows: string): string {
  const varying = namesOf(dimension.attributes.filter(hasPast));
  const columns = values.map((name) => {
    const column = dialect.quote(name);
    return varying.includes(name) ? column : `last_value(${column}) over (${WHOLE_MEMBER}) as ${column}`;
  });
  return `select * from (
      select ${CARRIED}, ${columns.join(', ')},
        ${closes ? `last_value(_closed_at) over (${WHOLE_MEMBER})` : '_closed_at'} as _ends_at,
        lead(_effective) over (${dialect.leadTakesFrame ? WHOLE_MEMBER : IN_ORDER}) as _next_effective
      from (${rows}) r) r
    where _next_effective is null or (_next_effective > _effective and _next_effective > ${moment(dialect, START_OF_TIME)})`;
}

/** Keeps the rows that start a version: the first, those that change a type 2 value, and those that end a gap. */
function starts({ dialect, dimension, values, closes }: Derivation, rows: string): string {
  const changes = dimension.attributes
    .filter(({ type2 }) => type2)
    .map(({ name }) => [dialect.quote(name), `lag(${dialect.quote(name)}) over (${IN_ORDER})`] as const);
  const compared = `(
      select r.*, row_number() over (${IN_ORDER}) as _nth, ${closes ? `lag(_closed_at) over (${IN_ORDER})` : '_closed_at'} as _gap_from,
        ${changes.length > 0 ? `case when ${dialect.differs(changes)} then 1 else 0 end` : '0'} as _changes from (${rows}) r) r`;
  const isStart = '_nth = 1 or _gap_from < _effective or _changes = 1';
  const current = namesOf(dimension.attributes.filter(({ only }) => only === 'current'));
  if (current.length === 0) return `select * from ${compared} where ${isStart}`;

  // Each version, an adopted one too, takes these values from the last row that falls within it.
  const begins = `case when ${isStart} or ${SHEET} = ${ADOPTED_SHEET} then 1 else 0 end`;
  const columns = values.map((name) => {
    const column = dialect.quote(name);
    return current.includes(name)
      ? `first_value(${column}) over (partition by ${MATCH}, _version order by _nth desc rows unbounded preceding) as ${column}`
      : column;
  });
  return `select * from (select ${CARRIED}, _ends_at, _nth, _gap_from, _begins, ${columns.join(', ')} from (
      select r.*, ${begins} as _begins, sum(${begins}) over (${IN_ORDER} rows unbounded preceding) as _version from ${compared}) r) r
    where _begins = 1`;
}

/** A version lasts until the next one starts, or until the gap before it does. */
function spans({ dialect, values }: Derivation, rows: string): string {
  const nextStart = `lead(case when _gap_from < _effective then _gap_from else _effective end) over (${IN_ORDER})`;
  return `select ${MATCH}, ${lineage()}, ${columnList(dialect, values)},
      _effective as ${SINCE}, case when _nth = 1 then ${moment(dialect, START_OF_TIME)} else _effective end as ${VALID_FROM},
      coalesce(${nextStart}, _ends_at, ${moment(dialect, END_OF_TIME)}) as ${VALID_TO}
    from (${rows}) r`;
}

/** Drops a version that was closed the moment it opened, and lets each one serve the facts of the gap after it. */
function servingGaps({ dialect }: Derivation, versions: string): string {
  return `select v.*, coalesce(lead(${VALID_FROM}) over (partition by ${MATCH} order by ${VALID_FROM}), ${moment(dialect, END_OF_TIME)}) as ${SERVES_TO}
    from (${versions}) v where ${VALID_TO} > ${VALID_FROM}`;
}
