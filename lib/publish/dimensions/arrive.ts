// Logs a batch's parts as deliveries to a dimension, and keeps those of their rows that are news.
import { among, analyze, anyRow, columnList, type Materialize, sameIn, withTemporaries } from '../../databases/sql.ts';
import { buildIndexes } from '../../ledger/indexes.ts';
import { idsOf, type Part } from '../../ledger/part.ts';
import { groupBy } from '../../model/group-by.ts';
import { lineage, MATCH, PART, ROW, UNTIL } from '../../schema/columns.ts';
import { type DimensionLayout, namesOf } from '../../schema/layout.ts';
import { deliveredTable } from '../../schema/star-tables.ts';
import { ANALYZE_ROWS, type Batch, unionOf } from '../batch.ts';
import { type Arrival, logArrivals, oldLineage, without } from '../deliveries/chains.ts';
import { logOf, type Tables } from '../deliveries/log.ts';
import { withoutEchoes } from '../deliveries/look-back.ts';
import { coversFrom, findPredecessors } from '../deliveries/standing.ts';
import { isSnapshot } from '../is-snapshot.ts';
import { arrivingRows } from './arriving-rows.ts';
import type { Scope } from './derive-versions.ts';

/** Up to this many files of one batch are also compared with each other, one after another. */
const MOST_IN_TURN = 50;

/** About this many rows of a part show which chains it is like, and it is then compared with so many of those. */
const [SAMPLED_ROWS, MOST_CHAINS] = [100, 3];

export interface Arriving {
  /** A subquery for the rows that were delivered, repeats included. */
  readonly rows: string;
  /** A table of the members that have several of them. Null when none has. */
  readonly recurring: string | null;
  /** When the last of them takes effect. */
  readonly last: string;
  /** Some say nothing about an attribute. */
  readonly hasUnknown: boolean;
}

interface Figures {
  readonly part_id: number;
  readonly n: string;
  readonly unknown_rows: string;
  readonly earliest: string;
  readonly latest: string;
}

/** Returns null if no rows were delivered. */
export async function arriveMembers(
  batch: Batch,
  dimension: DimensionLayout,
  parts: readonly Part[],
  materialize: Materialize,
): Promise<Arriving | null> {
  const { tx, ledger, layout } = batch;
  const { dialect } = tx;
  const kept = deliveredTable(layout, dimension);
  const delivered = dialect.table(kept);
  const identity = dimension.effective ? [MATCH, '_effective'] : [MATCH];
  const content = ['_unknown', ...namesOf([...dimension.key, ...dimension.attributes])].map((name) =>
    dialect.quote(name),
  );
  const differs = (one: string, other: string): string =>
    dialect.differs(content.map((name) => [`${one}.${name}`, `${other}.${name}`]));
  const predecessors = await findPredecessors(batch, dimension, parts);
  const isKept = await notErased(batch, dimension);

  const inTurn = parts.length <= MOST_IN_TURN && parts.every(({ kind }) => kind === 'file');
  const [selects, figures]: [string[], Figures[]] = [[], []];
  for (const group of inTurn ? parts.map((part) => [part]) : [parts]) {
    const all = arrivingRows(batch, dimension, group);
    const staged = all && `(select * from ${all} s where ${isKept('s')})`;
    const rows =
      staged &&
      (await withoutEchoes(batch, dimension, group, { staged, records: [delivered], identity, differs }, materialize));
    const own = rows ? await figuresOf(batch, rows) : [];
    const counts = new Map(own.map(({ part_id, n }) => [part_id, Number(n)]));
    figures.push(...own);
    const arrivals = group.map((part) => ({
      part,
      rows: counts.get(part.part_id) ?? 0,
      coversFrom: coversFrom(part, predecessors.get(part.part_id), dimension.reupload === 'replace'),
      isSnapshot: dimension.missing === 'close' && isSnapshot(layout, part),
    }));
    if (!rows) {
      await logArrivals(batch, dimension, arrivals, null);
      continue;
    }
    const inserted = await withTemporaries(tx, async (briefly) => {
      const paired = (where: string): string => `select ${lineage('s')}, ${oldLineage('r')} from ${rows} s
        join ${delivered} r on ${sameIn(dialect, identity, 's', 'r')} where ${where} and r.${UNTIL} is null and not ${differs('s', 'r')}`;
      const origins = (await anyRow(tx, delivered)) ? await likelyOrigins(batch, dimension, arrivals, paired) : [];
      const pairs = origins.length > 0 && (await briefly('pairs', paired(among(`r.${PART}`, origins))));
      const repeats = await logArrivals(
        batch,
        dimension,
        arrivals,
        pairs && pairs.rows > 0 ? { rows: pairs.name, homes: [delivered] } : null,
      );
      const columns = columnList(
        dialect,
        namesOf(kept.columns).filter((name) => name !== UNTIL),
      );
      return tx.execute(
        `insert into ${delivered} (${columns}) select ${columns} from ${without(dialect, rows, repeats)} a`,
      );
    });
    if ((await buildIndexes(tx, ledger, kept)) || inserted >= ANALYZE_ROWS) await analyze(tx, delivered);
    selects.push(`select * from ${rows} s`);
  }
  if (figures.length === 0) return null;
  const rows = unionOf(selects);
  // A part has one row for a member and a moment.
  const recurring =
    (figures.length > 1 || figures[0]!.earliest !== figures[0]!.latest) &&
    (await materialize('recurring', `select ${MATCH} from ${rows} s group by ${MATCH} having count(*) > 1`));
  return {
    rows,
    recurring: recurring && recurring.rows > 0 ? recurring.name : null,
    last: figures.map(({ latest }) => latest).reduce((one, other) => (one > other ? one : other)),
    hasUnknown: figures.some(({ unknown_rows }) => Number(unknown_rows) > 0),
  };
}

const figuresOf = ({ tx }: Tables, rows: string): Promise<Figures[]> =>
  tx.query(
    `select ${PART} as part_id, count(*) as n, sum(case when _unknown is null then 0 else 1 end) as unknown_rows,
       min(_effective) as earliest, max(_effective) as latest from ${rows} s group by ${PART}`,
  );

/**
 * The parts of the chains that the arrivals may extend. Comparing each row with all its member's records would cost more
 * with every load, and a chain that is missed costs only room. `paired` gives a query for the pairs that meet a condition.
 */
async function likelyOrigins(
  tables: Tables,
  dimension: DimensionLayout,
  arrivals: readonly Arrival[],
  paired: (where: string) => string,
): Promise<number[]> {
  const log = logOf(tables, dimension);
  const byStride = groupBy(arrivals, ({ rows }) => strideFor(rows));
  const isSampled = [...byStride].map(
    ([stride, own]) => `${among(`s.${PART}`, idsOf(own.map(({ part }) => part)))} and s.${ROW} % ${stride} = 0`,
  );
  const origins = await tables.tx.query<{ part_id: number }>(
    `select part_id from ${log} where chain in (select chain from (
       select o.chain, row_number() over (partition by x.${PART} order by count(*) desc, o.chain desc) as nth
       from (${paired(`(${isSampled.join(' or ')})`)}) x join ${log} o on o.part_id = x._old${PART}
       group by x.${PART}, o.chain) c where nth <= ${MOST_CHAINS})`,
  );
  return idsOf(origins);
}

/** Few distinct numbers, and odd ones, so that a feed which takes every other row is still sampled. */
const strideFor = (rows: number): number => 3 ** Math.max(0, Math.floor(Math.log(rows / SAMPLED_ROWS) / Math.log(3)));

/** An erased member's versions stay as they are, whatever is delivered or taken back. */
export async function notErased({ tx, ledger }: Tables, { name }: DimensionLayout): Promise<Scope> {
  const erased = `${ledger.erased} e where e.dimension = '${name}'`;
  if (!(await anyRow(tx, erased))) return () => '1 = 1';
  return (alias) => `not exists (select 1 from ${erased} and e.member = ${alias}.${MATCH})`;
}
