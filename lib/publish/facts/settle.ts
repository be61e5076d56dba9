// Carries out the verdicts on a fact's records, by moving them between its table and the displaced.
import { among, sameIn, takenFrom } from '../../databases/sql.ts';
import { BEATEN_BY, keyColumn, LINEAGE, PART } from '../../schema/columns.ts';
import { type FactLayout, namesOf } from '../../schema/layout.ts';
import type { Batch } from '../batch.ts';
import { logOf, type Tables } from '../deliveries/log.ts';
import { deleteRows, queueRows } from '../mirror/queue.ts';
import { DISPLACED, SHOWN, STAGED } from './judge.ts';
import { displaceRecords, factRecords, resolveRecords, showRecords } from './records.ts';
import { seekKey } from './seek.ts';

interface Tally {
  readonly part_id: number;
  readonly home: number;
  readonly shows: number;
  readonly had: number;
  readonly has: number;
  readonly beaten_by: number | null;
  readonly overwrites: number | null;
  readonly n: number;
}

/** How many records had each kind of verdict. */
export type Settlement = readonly Tally[];

export const total = (tallies: Settlement): number => tallies.reduce((sum, { n }) => sum + n, 0);
export const shownRowsOf = (tallies: Settlement): [part: number, rows: number][] =>
  tallies.map(({ part_id, home, shows, n }) => [part_id, (shows - Number(home === SHOWN)) * n]);
export const isRemoval = ({ home, has }: Tally): boolean => home === SHOWN && has === 0;

export async function settleRecords(
  batch: Batch,
  fact: FactLayout,
  verdicts: string,
  staged: string | undefined,
): Promise<Settlement> {
  const { tx } = batch;
  const { dialect } = tx;
  const { table, displaced, shown, identity } = factRecords(batch, fact);
  const kinds = `_home, _shows, _had, _has, ${BEATEN_BY}, _overwrites`;
  const counted = await tx.query<Tally>(
    `select ${PART} as part_id, ${kinds.replace(/(?<!\w)_(\w+)/g, '$& as $1')}, count(*) as n from ${verdicts} group by ${PART}, ${kinds}`,
  );
  const tallies = counted.map((tally) => ({ ...tally, n: Number(tally.n) }));
  const any = (home: number, shows: number, had?: number): boolean =>
    tallies.some((each) => each.home === home && each.shows === shows && each.had === (had ?? each.had));
  const about = (alias: string, home: number, shows: number): string =>
    `${sameIn(dialect, [...new Set([...identity, ...LINEAGE])], 'v', alias)} and v._home = ${home} and v._shows = ${shows}`;

  for (const [home, records] of [
    [SHOWN, shown],
    [STAGED, staged!],
  ] as const) {
    if (any(home, 0))
      await displaceRecords(batch, fact, `${records} s join ${verdicts} v on ${about('s', home, 0)}`, `v.${BEATEN_BY}`);
  }
  if (tallies.some(isRemoval))
    await deleteRows(batch, fact, { table, from: `${verdicts} v`, on: `${about('t', SHOWN, 0)} and v._has = 0` });
  for (const [home, records] of [
    [STAGED, staged!],
    [DISPLACED, displaced],
  ] as const) {
    const winners = (had: number): string =>
      `(select s.* from ${records} s join ${verdicts} v on ${about('s', home, 1)} and v._had = ${had})`;
    if (any(home, 1, 1)) await overwriteRows(batch, fact, winners(1), home === STAGED);
    if (any(home, 1, 0)) await showRecords(batch, fact, winners(0));
  }
  const change = { table: displaced, from: `${verdicts} v` };
  if (any(DISPLACED, 1)) await tx.execute(dialect.delete({ ...change, on: about('t', DISPLACED, 1) }));
  if (any(DISPLACED, 0)) {
    const on = `${about('t', DISPLACED, 0)} and ${dialect.differs([[`t.${BEATEN_BY}`, `v.${BEATEN_BY}`]])}`;
    await tx.execute(dialect.update({ ...change, set: { [BEATEN_BY]: `v.${BEATEN_BY}` }, on }));
  }
  return tallies;
}

/** A row is changed in place, so that whatever the user has attached to it stays. So do the columns that the model has dropped. */
export async function overwriteRows(
  batch: Batch,
  fact: FactLayout,
  records: string,
  areStaged: boolean,
): Promise<void> {
  const { dialect } = batch.tx;
  const { table, identity, inKeyOrder } = factRecords(batch, fact);
  const dropped = [
    ...namesOf(fact.columns.filter(({ retired }) => retired)),
    ...fact.references.filter(({ retired }) => retired).map(keyColumn),
  ];
  const kept = [...identity, ...(areStaged ? dropped : [])];
  const { query, columns } = resolveRecords(batch, fact, records);
  const set = takenFrom(
    dialect,
    columns.filter((name) => !kept.includes(name)),
    's',
  );
  await queueRows(batch, fact, `${records} t`);
  const on = (await seekKey(batch, fact, 't')) ?? sameIn(dialect, identity, 's', 't');
  await batch.tx.execute(dialect.update({ table, set, from: `(${inKeyOrder(query)}) s`, on }));
}

/** Keeps the number of rows that each part has in the table, so that an audit can tell when something else has changed it. */
export async function addShownRows(
  tables: Tables,
  fact: FactLayout,
  changes: readonly (readonly [part: number, rows: number])[],
): Promise<void> {
  const sums = new Map<number, number>();
  for (const [part, rows] of changes) sums.set(part, (sums.get(part) ?? 0) + rows);
  const values = [...sums].filter(([, rows]) => rows !== 0).map(([part, rows]) => `(${part}, ${rows})`);
  while (values.length > 0) {
    const from = `(values ${values.splice(0, 1000).join(', ')}) d (part_id, n)`;
    const change = {
      table: logOf(tables, fact),
      set: { shown_rows: 't.shown_rows + d.n' },
      from,
      on: 'd.part_id = t.part_id',
    };
    await tables.tx.execute(tables.tx.dialect.update(change));
  }
}

/** Counts the rows of some parts' chains afresh. After a reload or a full read, a row that had been lost is no longer missing. */
export async function recountChains(tables: Tables, fact: FactLayout, ids: readonly number[]): Promise<void> {
  if (ids.length === 0) return;
  const log = logOf(tables, fact);
  const { table } = factRecords(tables, fact);
  const origins = `select part_id from ${log} where chain in (select chain from ${log} where ${among('part_id', ids)})`;
  const from = `(select o.part_id, count(f.${PART}) as n from (${origins}) o left join ${table} f on f.${PART} = o.part_id group by o.part_id) c`;
  await tables.tx.execute(
    tables.tx.dialect.update({
      table: log,
      set: { shown_rows: 'c.n' },
      from,
      on: 'c.part_id = t.part_id and c.n <> t.shown_rows',
    }),
  );
}
