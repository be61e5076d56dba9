// Finds what a fact already has of its arriving rows.
import { anyRow, columnList, type Materialize, sameIn, selectList, takenFrom } from '../../databases/sql.ts';
import { BEATEN_BY, GROUP, lineage, LINEAGE, PART, STAYS, UNTIL } from '../../schema/columns.ts';
import { type FactLayout, hasGroups } from '../../schema/layout.ts';
import type { Batch } from '../batch.ts';
import { endOf, oldLineage } from '../deliveries/chains.ts';
import { type Delivery, logOf } from '../deliveries/log.ts';
import { factRecords } from './records.ts';
import { seekKey } from './seek.ts';

export interface Meeting {
  /**
   * A table with each record that a staged row meets, whole. The lineage and `_new_stays` are the staged row's, and the record's own
   * lineage is `_old_…`. It also has `_same` and `_is_shown`.
   */
  readonly met: string;
  /** A subquery for those that equal a record which its chain still has. */
  readonly pairs: string;
}

/** A staged row meets the records of its key that nothing has beaten. */
export async function meetByKey(
  batch: Batch,
  fact: FactLayout,
  staged: string,
  materialize: Materialize,
): Promise<Meeting | null> {
  const { tx } = batch;
  const { dialect } = tx;
  const { table, displaced, showing, columns, content, identity, inKeyOrder } = factRecords(batch, fact);
  /** `record` has the value of each column of the record that a staged row `s` meets. */
  const search = (from: string, record: Readonly<Record<string, string>>, isShown: number): string => {
    const kept = columns.map((name) => [LINEAGE.includes(name) ? `_old${name}` : name, record[name]!]);
    const differs = dialect.differs(content.map((name) => [`s.${dialect.quote(name)}`, record[name]!]));
    return `select ${selectList(dialect, Object.fromEntries(kept))}, ${lineage('s')}, s.${STAYS} as _new_stays, ${isShown} as _is_shown,
       case when ${differs} then 0 else 1 end as _same
     from ${from}`;
  };
  const seek = await seekKey(batch, fact, 'f');
  const withShown = seek
    ? `(${inKeyOrder(`select * from ${staged} s`)}) s join ${table} f on ${seek}`
    : `${staged} s join ${table} f on ${sameIn(dialect, identity, 's', 'f')}`;
  const withDisplaced = `${staged} s join ${displaced} r on ${sameIn(dialect, identity, 's', 'r')} where r.${BEATEN_BY} is null`;
  const searches = [
    ...((await anyRow(tx, table)) ? [search(`${withShown} ${showing.joins}`, showing.values, 1)] : []),
    ...((await anyRow(tx, displaced)) ? [search(withDisplaced, takenFrom(dialect, columns, 'r'), 0)] : []),
  ];
  if (searches.length === 0) return null;
  const { name: met, rows } = await materialize('met', searches.join(' union all '));
  return rows === 0 ? null : { met, pairs: `(select * from ${met} where _same = 1 and ${UNTIL} is null)` };
}

export interface Succession {
  readonly staged: string;
  /** For some of the staged parts, the delivery that each follows. */
  readonly predecessors: ReadonlyMap<number, Delivery>;
  /** The columns in which rows have to agree. */
  readonly content: readonly string[];
}

/** Without a key, a staged row meets an equal row of the delivery that its own follows. */
export async function meetByContent(
  batch: Batch,
  fact: FactLayout,
  { staged, predecessors, content }: Succession,
  materialize: Materialize,
): Promise<string | null> {
  if (predecessors.size === 0 || content.length === 0) return null;
  const followed = `(values ${[...predecessors].map(([id, { chain, link }]) => `(${id}, ${chain}, ${link})`).join(', ')}) f (part_id, chain, link)`;
  const earlier = `${followed} join ${logOf(batch, fact)} o on o.chain = f.chain and o.link <= f.link
    join ${factRecords(batch, fact).anywhere} r on r.${PART} = o.part_id where ${endOf('r')} > f.link`;
  const sides = {
    staged: `${staged} s join ${followed} on f.part_id = s.${PART}`,
    earlier,
    owner: 'f.part_id',
    content,
  };
  return pairEqualRows(batch, sides, materialize);
}

/** Or, where inputs replace rows, an equal one of those that it replaces. */
export async function meetReplaced(
  batch: Batch,
  fact: FactLayout,
  staged: string,
  materialize: Materialize,
): Promise<string | null> {
  const { anywhere, table, displaced, content } = factRecords(batch, fact);
  if (!(await anyRow(batch.tx, table)) && !(await anyRow(batch.tx, displaced))) return null;
  const groups = hasGroups(fact) && (await materialize('groups', `select distinct ${GROUP} from ${staged} s`)).name;
  const earlier = `${anywhere} r ${groups ? `join ${groups} g on g.${GROUP} = r.${GROUP}` : ''}
    where r.${BEATEN_BY} is null and r.${UNTIL} is null`;
  return pairEqualRows(batch, { staged: `${staged} s`, earlier, owner: '0', content }, materialize);
}

interface Sides {
  /** FROM clauses for the staged rows `s`, and the records `r`. */
  readonly staged: string;
  readonly earlier: string;
  /** Only rows for which this is the same are paired. */
  readonly owner: string;
  readonly content: readonly string[];
}

/** Pairs the first of each kind with the first, and so on. Returns a table with the lineage of both, and the record's `_until`. */
async function pairEqualRows(
  { tx: { dialect } }: Batch,
  { staged, earlier, owner, content }: Sides,
  materialize: Materialize,
): Promise<string | null> {
  const values = columnList(dialect, content);
  const both = `select ${owner} as _owner, 0 as _is_old, ${lineage('s')}, s.${UNTIL}, ${columnList(dialect, content, 's')} from ${staged}
    union all select ${owner}, 1, ${lineage('r')}, r.${UNTIL}, ${columnList(dialect, content, 'r')} from ${earlier}`;
  const { name: numbered } = await materialize(
    'numbered',
    `select ${lineage()}, ${UNTIL}, _is_old, dense_rank() over (order by _owner, ${values}) as _kind,
       row_number() over (partition by _owner, ${values}, _is_old order by ${lineage()}) as _nth
     from (${both}) b`,
  );
  const pairs = await materialize(
    'pairs',
    `select ${lineage('s')}, ${oldLineage('r')}, r.${UNTIL} from ${numbered} s
     join ${numbered} r on r._kind = s._kind and r._nth = s._nth where s._is_old = 0 and r._is_old = 1`,
  );
  return pairs.rows > 0 ? pairs.name : null;
}
