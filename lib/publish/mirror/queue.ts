// The statements that write a mirrored target's table go through here, so that the mirror costs only what changed.
import type { Transaction } from '../../databases/database.ts';
import type { JoinedChange, JoinedUpdate } from '../../databases/dialect.ts';
import { analyze, columnList, sameIn, withTemporaries } from '../../databases/sql.ts';
import { idOf, namesOf, type Target } from '../../schema/layout.ts';
import { queueTable } from '../../schema/mirror-tables.ts';
import { isMirrored } from '../../schema/mirror.ts';
import type { Tables } from '../deliveries/log.ts';
import { checkFactsUnedited } from './guard-rows.ts';
import { checkVersionsUnedited } from './guard-members.ts';

const queuedIn = new WeakMap<Transaction, Set<string>>();

/** The ids of the targets whose changes the transaction has yet to mirror. They are then forgotten. */
export function takeQueued(tx: Transaction): ReadonlySet<string> {
  const queued = queuedIn.get(tx) ?? new Set();
  queuedIn.delete(tx);
  return queued;
}

/** Queues rows that are about to change or go, or a dimension's that are new. `from` calls them `t`. */
export async function queueRows(tables: Tables, target: Target, from: string, limit?: number): Promise<void> {
  if (!isMirrored(target)) return;
  const { tx, layout } = tables;
  const { dialect } = tx;
  const queue = queueTable(layout, target);
  const select = `select ${columnList(dialect, namesOf(queue.columns), 't')} from ${from}`;
  const chosen = limit ? `select * from (${dialect.limit(`${select} order by (select null)`, limit)}) chosen` : select;
  if (target.kind === 'dimension') {
    await checkVersionsUnedited(tables, target, from);
    return queueNewRows(tables, target, `(${chosen}) t`);
  }
  await withTemporaries(tx, async (materialize) => {
    await analyze(tx, dialect.table(queue));
    const fresh = await materialize(
      'unqueued',
      `select * from (${chosen}) x where not exists (select 1 from ${dialect.table(queue)} q where ${sameIn(dialect, namesOf(queue.columns), 'q', 'x')})`,
    );
    if (fresh.rows === 0) return;
    await checkFactsUnedited(tables, target, fresh.name);
    await queueNewRows(tables, target, `${fresh.name} t`);
  });
}

/** Queues rows without a look at the user's table, which has none for them yet. */
export async function queueNewRows({ tx, layout }: Tables, target: Target, from: string): Promise<void> {
  if (!isMirrored(target)) return;
  const { dialect } = tx;
  const queue = queueTable(layout, target);
  const rows = await tx.execute(
    `insert into ${dialect.table(queue)} (${columnList(dialect, namesOf(queue.columns))})
     select ${columnList(dialect, namesOf(queue.columns), 't')} from ${from}`,
  );
  if (rows > 0) queuedIn.set(tx, (queuedIn.get(tx) ?? new Set<string>()).add(idOf(target)));
}

/** Updates the target's table, and returns how many rows that changed. */
export async function updateRows(tables: Tables, target: Target, change: JoinedUpdate): Promise<number> {
  const { tx, layout } = tables;
  const { limit, ...whole } = change;
  await queueRows(tables, target, `${change.table} t, ${change.from} where ${change.on}`, limit);
  if (!target.table || !limit) return tx.execute(tx.dialect.update(change));
  const queue = queueTable(layout, target);
  await analyze(tx, tx.dialect.table(queue));
  const isQueued = `exists (select 1 from ${tx.dialect.table(queue)} queued where ${sameIn(tx.dialect, namesOf(queue.columns), 'queued', 't')})`;
  return tx.execute(tx.dialect.update({ ...whole, on: `${change.on} and ${isQueued}` }));
}

export async function deleteRows(tables: Tables, target: Target, change: JoinedChange): Promise<number> {
  await queueRows(tables, target, `${change.table} t, ${change.from} where ${change.on}`);
  return tables.tx.execute(tables.tx.dialect.delete(change));
}
