// Most rows come after all that is known of their member, and its last version then says what they do to it.
// That costs the same however long its history is. Any other member is derived from all its records.
import { among, exactOf, type Materialize } from '../../databases/sql.ts';
import { idsOf, type Part } from '../../ledger/part.ts';
import { moment } from '../../schema/as-of.ts';
import { ADOPTED_SHEET, lineage, MATCH, PART, SERVES_TO, SHEET, SINCE, VALID_FROM } from '../../schema/columns.ts';
import { type DimensionLayout, hasPast, type LayoutColumn } from '../../schema/layout.ts';
import { membersOf } from '../../schema/members.ts';
import { deliveredTable, NOTHING_KNOWN, START_OF_TIME, unknownList } from '../../schema/star-tables.ts';
import type { Batch } from '../batch.ts';
import { type Delivery, logOf, stands } from '../deliveries/log.ts';
import { valuesDiffer } from './apply-versions.ts';
import type { Arriving } from './arrive.ts';
import { saysNothingOf } from './derive-versions.ts';

// What a row does to its member.
const NOTHING = 0;
export const ADDS = 1;
export const OVERWRITES = 2;
export const STARTS = 3;
/** Only deriving can tell. */
export const UNCLEAR = 4;

/** What a dimension had been delivered before the rows in question. */
export interface History {
  readonly isBlank: boolean;
  /** True when a row `a` takes effect after every earlier record, or with `>=` before none. It may be false when that isn't known. */
  readonly follows: (comparison: '>' | '>=') => string;
  /** Of the last delivery that stands. */
  readonly precedence: number;
  readonly deliveredAt: string;
}

export async function historyBefore(
  batch: Batch,
  dimension: DimensionLayout,
  parts: readonly Part[],
): Promise<History> {
  const { tx, ledger, layout } = batch;
  const { dialect } = tx;
  const [log, delivered] = [logOf(batch, dimension), dialect.table(deliveredTable(layout, dimension))];
  const isEarlier = (alias: string): string => `not ${among(`${alias}.part_id`, idsOf(parts))}`;
  const last = `(select max(d._effective) from ${delivered} d where d.${PART} = t.part_id)`;
  await tx.execute(
    dialect.update({
      table: log,
      set: { last_effective: `coalesce(${last}, ${moment(dialect, START_OF_TIME)})` },
      from: '(select 1 as n) once',
      on: `t.last_effective is null and ${isEarlier('t')}`,
    }),
  );
  const [found] = await tx.query<{ effective: string | null; precedence: number | null; delivered_at: string | null }>(
    `select max(l.last_effective) as effective, max(p.precedence) as precedence, max(p.delivered_at) as delivered_at
     from ${log} l left join ${ledger.parts} p on p.part_id = l.part_id and ${stands(tx, 'l')} where ${isEarlier('l')}`,
  );
  const { effective, precedence, delivered_at } = found!;
  return {
    isBlank: effective === null,
    follows(comparison) {
      if (effective === null) return '1 = 1';
      // An adoption can add records to a delivery long after it was logged.
      return dimension.table ? '1 = 0' : `a._effective ${comparison} ${moment(dialect, effective)}`;
    },
    precedence: precedence ?? -Infinity,
    deliveredAt: moment(dialect, delivered_at ?? START_OF_TIME),
  };
}

/** The arriving parts that come after every other delivery, and that no snapshot follows. */
export function partsInOrder({ parts }: Batch, arrivals: readonly Delivery[], history: History): Part[] {
  const partsOf = (deliveries: readonly Delivery[]): Part[] => {
    const ids = new Set(idsOf(deliveries));
    return parts.filter(({ part_id }) => ids.has(part_id));
  };
  const snapshots = partsOf(arrivals.filter(({ is_snapshot }) => is_snapshot));
  const belongsTo = (part: Part, snapshot: Part): boolean =>
    (part === snapshot || (part.kind === 'range' && part.read_id === snapshot.part_id)) &&
    part.delivered_at === snapshot.delivered_at &&
    part.precedence! >= snapshot.precedence!;
  return partsOf(arrivals).filter(
    (part) => part.precedence! > history.precedence && snapshots.every((snapshot) => belongsTo(part, snapshot)),
  );
}

export interface News {
  /**
   * A table or subquery for the rows that may change their members, each with its `_effect`. An attribute that a row says
   * nothing about has its last value. `_key` is the last version's, and `_reaches_back` is 1 if earlier ones change too.
   */
  readonly rows: string;
  /** How many rows have an effect. */
  readonly count: (effect: number) => number;
  readonly reachesBack: boolean;
}

export interface NewsSource {
  readonly arriving: Arriving;
  readonly history: History;
  /** The parts whose rows may be appended. */
  readonly inOrder: readonly Part[];
  readonly hasSnapshot: boolean;
}

export async function findNews(
  batch: Batch,
  dimension: DimensionLayout,
  source: NewsSource,
  materialize: Materialize,
): Promise<News> {
  const { tx, layout } = batch;
  const { dialect } = tx;
  const { table, key, start, end } = membersOf(dialect, layout, dimension);
  const { arriving } = source;
  const valueOf = (column: LayoutColumn): string => {
    const arrived = `a.${dialect.quote(column.name)}`;
    if (!arriving.hasUnknown || dimension.key.includes(column)) return arrived;
    return `case when ${saysNothingOf(dialect, column.name)} then ${exactOf(dialect, 'v', column)} else ${arrived} end`;
  };
  const values = [...dimension.key, ...dimension.attributes].map(
    (each) => `${valueOf(each)} as ${dialect.quote(each.name)}`,
  );
  const differsIn = (columns: readonly LayoutColumn[]): string =>
    columns.length === 0
      ? '1 = 0'
      : dialect.differs(columns.map((each) => [exactOf(dialect, 'v', each), valueOf(each)]));
  // Adopted versions may disagree in what is now type 1.
  const overwritesAll = dimension.table ? '1 = 1' : differsIn(sharedColumns(dimension));
  const { name } = await materialize(
    'news',
    `select * from (
       select a.${MATCH}, a._effective, ${lineage('a')}, ${values.join(', ')}, v.${key} as _key,
         ${effectOf(batch, dimension, source, differsIn)} as _effect,
         case when v.${VALID_FROM} > ${start} and ${overwritesAll} then 1 else 0 end as _reaches_back
       from ${arriving.rows} a left join ${table} v on v.${MATCH} = a.${MATCH} and v.${SERVES_TO} = ${end}
       ${arriving.recurring ? `left join ${arriving.recurring} again on again.${MATCH} = a.${MATCH}` : ''}) n
     where _effect <> ${NOTHING}`,
  );
  const counts = await tx.query<{ _effect: number; n: string; back: number }>(
    `select _effect, count(*) as n, max(_reaches_back) as back from ${name} group by _effect`,
  );
  return {
    rows: name,
    count: (effect) => Number(counts.find(({ _effect }) => _effect === effect)?.n ?? 0),
    reachesBack: counts.some(({ _effect, back }) => _effect !== UNCLEAR && back === 1),
  };
}

/** The columns in which all the versions of a member agree. */
export const sharedColumns = ({ key, attributes }: DimensionLayout): LayoutColumn[] => [
  ...key,
  ...attributes.filter((each) => !hasPast(each)),
];

/** What a row `a` does, given its member's last version `v`. */
function effectOf(
  { tx: { dialect }, layout }: Batch,
  dimension: DimensionLayout,
  { arriving, history, inOrder, hasSnapshot }: NewsSource,
  differsIn: (columns: readonly LayoutColumn[]) => string,
): string {
  const { start, end, isCurrent, isDelivered } = membersOf(dialect, layout, dimension);
  const { key, attributes, effective } = dimension;
  const type2 = attributes.filter((each) => each.type2);
  const hasRecord = (where: string): string =>
    `exists (select 1 from ${dialect.table(deliveredTable(layout, dimension))} d where d.${MATCH} = a.${MATCH} and ${where})`;
  const isOther = `d.${PART} <> a.${PART}`;

  const isRejected = dialect.contains('a._unknown', `'${unknownList([NOTHING_KNOWN])}'`);
  const isBeforeSnapshot = hasSnapshot ? `a._effective < ${moment(dialect, arriving.last)}` : '1 = 0';
  const isLate = effective
    ? `not ${history.follows('>=')} and ${hasRecord('d._effective > a._effective')}`
    : `a._effective < ${history.deliveredAt} or ${isBeforeSnapshot}`;
  const isNext = `${among(`a.${PART}`, idsOf(inOrder))} ${arriving.recurring ? `and again.${MATCH} is null` : ''}`;
  const isOdd = [
    `a._effective <= ${start} and a._effective > v.${SINCE}`,
    `a._effective >= ${end}`,
    `v.${SHEET} = ${ADOPTED_SHEET} and a._effective = v.${SINCE}`,
  ];
  // That NULL may stand for unknown, and then the first value fills the earlier versions.
  const mayFill = attributes
    .filter(hasPast)
    .map(({ name }) => `v.${dialect.quote(name)} is null and a.${dialect.quote(name)} is not null`);
  // A row that is only delivered again must not turn someone's edit of the table into history.
  const isChange = effective
    ? `(${history.follows('>')} or not ${hasRecord(`d._effective >= a._effective and ${isOther}`)})`
    : `a._effective > ${history.deliveredAt}
       and ${hasRecord(`d._effective = v.${SINCE} and not ${valuesDiffer(dialect, { key: [], attributes: type2 }, 'v', 'd')}`)}`;
  return `case when ${isRejected} then ${UNCLEAR}
    when v.${MATCH} is null then case when ${isLate} or not (${isNext}) or ${hasRecord(isOther)} then ${UNCLEAR} else ${ADDS} end
    when not (${isCurrent('v')} and ${isDelivered('v')}) or v.${SINCE} is null or a._effective < v.${SINCE} or ${isLate} then ${UNCLEAR}
    when not ${differsIn([...key, ...attributes])} then ${NOTHING}
    when ${[`not (${isNext})`, ...isOdd, ...mayFill].join(' or ')} then ${UNCLEAR}
    ${type2.length > 0 ? `when ${differsIn(type2)} then case when a._effective > v.${SINCE} and ${isChange} then ${STARTS} else ${UNCLEAR} end` : ''}
    else ${OVERWRITES} end`;
}
