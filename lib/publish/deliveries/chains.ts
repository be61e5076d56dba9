// A delivery that mostly repeats another is kept as a difference: it becomes the next link of the other's chain.
// A record belongs to every link from the one that brought it until the first that lacks it, so a repeat stores nothing.
// Chains say nothing about order. That comes from the stamps of the links that stand.
import type { Dialect } from '../../databases/dialect.ts';
import { among, anyRow, type Materialize, raw, sameIn, withTemporaries } from '../../databases/sql.ts';
import type { Part } from '../../ledger/part.ts';
import { LINEAGE, lineage, PART, UNTIL } from '../../schema/columns.ts';
import { replacesRows, type Target } from '../../schema/layout.ts';
import { endOf, OPEN, sameSpan, spansWithLinks } from '../../schema/spans.ts';
import { type Batch, NotApart } from '../batch.ts';
import { type Delivery, fileOf, findDeliveries, insertDeliveries, logOf, stands, type Tables } from './log.ts';

export { endOf, sameSpan, spansWithLinks };

/**
 * A query for the first and last standing delivery of each span, by precedence. A span with none is left out.
 * Where inputs replace rows, a range comes last when its read does.
 */
export function ranksOf(tables: Tables, target: Target, records: string, where = '1 = 1'): string {
  const { parts } = tables.ledger;
  const [last, reads] = replacesRows(target)
    ? ['coalesce(whole.precedence, p.precedence)', `left join ${parts} whole on whole.part_id = p.read_id`]
    : ['p.precedence', ''];
  return `select s.${PART}, s.${UNTIL}, min(p.precedence) as _first, max(${last}) as _last, max(p.stamp) as _stamp
    from ${spansWithLinks(logOf(tables, target), records)} join ${parts} p on p.part_id = l.part_id ${reads}
    where ${stands(tables.tx, 'l')} and ${where} group by s.${PART}, s.${UNTIL}`;
}

/**
 * The records `r` of some deliveries, as a FROM clause for each table of records. `where` picks the deliveries `l`.
 * With `lastOnly`, it leaves out those that a later delivery which stands has too.
 */
export async function recordsOf(
  tables: Tables,
  target: Target,
  { where, lastOnly }: { readonly where: string; readonly lastOnly: boolean },
  materialize: Materialize,
): Promise<(records: string) => string> {
  const [log, { parts }] = [logOf(tables, target), tables.ledger];
  const heir = `select min(n.link) from ${log} n join ${parts} later on later.part_id = n.part_id
    where n.chain = l.chain and n.link > l.link and ${stands(tables.tx, 'n')} and later.precedence > p.precedence`;
  const { name } = await materialize(
    'origins',
    `select o.part_id, l.link, l.heir from (
       select l.chain, l.link, coalesce(${lastOnly ? `(${heir})` : 'cast(null as int)'}, ${OPEN}) as heir
       from ${log} l join ${parts} p on p.part_id = l.part_id where ${where}) l
     join ${log} o on o.chain = l.chain and o.link <= l.link`,
  );
  return (records) =>
    `${records} r join ${name} h on h.part_id = r.${PART} and ${endOf('r')} > h.link and ${endOf('r')} <= h.heir`;
}

export interface Arrival {
  readonly part: Part;
  readonly rows: number;
  readonly coversFrom: number | null;
  readonly isSnapshot: boolean;
  /** It takes over from a reading whose beaten records are no longer kept. */
  readonly isFinal?: boolean;
}

export interface Pairs {
  /** A subquery that gives the lineage of staged rows, each with that of an open record that equals it, as `_old_…`. */
  readonly rows: string;
  /** The quoted tables in which the target keeps its records. */
  readonly homes: readonly string[];
}

export const oldLineage = (alias: string): string =>
  LINEAGE.map((name) => `${alias}.${name} as _old${name}`).join(', ');

/** Logs the arrivals, each as a link if that pays. Returns a subquery for the lineage of the staged rows that are then mere repeats. */
export async function logArrivals(
  tables: Batch,
  target: Target,
  arrivals: readonly Arrival[],
  pairs: Pairs | null,
): Promise<string | null> {
  const { tx } = tables;
  const log = logOf(tables, target);
  const tails = pairs ? await chooseTails(tables, target, arrivals, pairs) : new Map<number, Delivery>();
  if (tables.isSlice && tails.size > 0) throw new NotApart();
  await insertDeliveries(
    tables,
    target,
    arrivals.map(({ part: { part_id }, rows, coversFrom: covers_from, isSnapshot: is_snapshot, isFinal = false }) => {
      const { chain = part_id, link = 0 } = tails.get(part_id) ?? {};
      return { part_id, chain, link: link + 1, row_count: rows, covers_from, is_snapshot, is_final: isFinal };
    }),
  );
  if (!pairs || tails.size === 0) return null;

  const repeats = `(select x.* from ${pairs.rows} x
    join ${log} l on l.part_id = x.${PART} join ${log} o on o.part_id = x._old${PART} and o.chain = l.chain)`;
  const extended = `(select o.part_id, l.link from ${log} l join ${log} o on o.chain = l.chain and o.link < l.link
    where ${among('l.part_id', [...tails.keys()])}) e`;
  const repeated = `select ${LINEAGE.map((name) => `x._old${name}`).join(', ')} from ${repeats} x`;
  await withTemporaries(tx, async (materialize) => {
    for (const table of pairs.homes) {
      if (!(await anyRow(tx, table))) continue;
      // With NOT EXISTS, a planner that underrates the open records reads all the repeats for each of them.
      const open = `select ${lineage('r')} from ${table} r join ${extended} on e.part_id = r.${PART} where r.${UNTIL} is null`;
      const ended = await materialize(
        'ended',
        `select d.*, e.link from (${open} except ${repeated}) d join ${extended} on e.part_id = d.${PART}`,
      );
      if (ended.rows === 0) continue;
      const on = `${sameIn(tx.dialect, LINEAGE, 'd', 't')} and t.${UNTIL} is null`;
      await tx.execute(tx.dialect.update({ table, set: { [UNTIL]: 'd.link' }, from: `${ended.name} d`, on }));
    }
  });
  return repeats;
}

/** For each arrival that is to extend a chain, that chain's last link. */
async function chooseTails(
  tables: Tables,
  target: Target,
  arrivals: readonly Arrival[],
  pairs: Pairs,
): Promise<Map<number, Delivery>> {
  const log = logOf(tables, target);
  const overlaps = await tables.tx.query<{ part_id: number; chain: number; n: string }>(
    `select x.${PART} as part_id, o.chain, count(*) as n from ${pairs.rows} x join ${log} o on o.part_id = x._old${PART}
     group by x.${PART}, o.chain order by n desc, x.${PART}, o.chain`,
  );
  const chosen = new Map<number, Delivery>();
  if (overlaps.length === 0) return chosen;
  const chains = among('l.chain', [...new Set(overlaps.map(({ chain }) => chain))]);
  const isLast = `not exists (select 1 from ${log} n where n.chain = l.chain and n.link > l.link)`;
  const tails = new Map(
    (await findDeliveries(tables, target, raw(`${chains} and ${isLast}`))).map((each) => [each.chain, each]),
  );
  const arrivalOf = new Map(arrivals.map((each) => [each.part.part_id, each]));
  for (const { part_id, chain, n } of overlaps) {
    const [tail, { part, coversFrom: covers }] = [tails.get(chain), arrivalOf.get(part_id)!];
    if (!tail || chosen.has(part_id)) continue;
    // Ending the records that it lacks must cost less than storing those that it repeats, unless they are to go anyway.
    const takesItsPlace = tail.file === fileOf(part) && (covers !== null || tail.stamp === part.stamp);
    if (Number(n) * 2 < tail.row_count && !takesItsPlace) continue;
    chosen.set(part_id, tail);
    tails.delete(chain);
  }
  return chosen;
}

/** The rows of a subquery whose lineage is not in another. */
export const without = (dialect: Dialect, rows: string, others: string | null): string =>
  others
    ? `(select s.* from ${rows} s where not exists (select 1 from ${others} x where ${sameIn(dialect, LINEAGE, 'x', 's')}))`
    : rows;
