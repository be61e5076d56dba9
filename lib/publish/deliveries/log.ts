// A target's log says which parts were delivered to it, and which of them stand. The target shows what those give.
import type { Queryable, Transaction } from '../../databases/database.ts';
import { among, analyze, query, raw, Sql, sql } from '../../databases/sql.ts';
import { type Ledger, utc } from '../../ledger/ledger-tables.ts';
import type { Part } from '../../ledger/part.ts';
import type { Value } from '../../model/column-type.ts';
import type { Layout, Target } from '../../schema/layout.ts';
import { logTable } from '../../schema/star-tables.ts';

/** All that it takes to read or change a warehouse's tables. */
export interface Tables {
  readonly tx: Transaction;
  readonly ledger: Ledger;
  readonly layout: Layout;
}

export interface Delivery extends Pick<Part, 'part_id' | 'kind' | 'state' | 'feed' | 'path' | 'stamp'> {
  readonly precedence: number;
  /** The same for all versions of a file, and unique to any other part. */
  readonly file: string;
  /** See `chains.ts`. */
  readonly chain: number;
  readonly link: number;
  readonly row_count: number;
  /** It takes the place of its file's earlier versions, back to this stamp. */
  readonly covers_from: number | null;
  /** What it lacks is closed or removed. */
  readonly is_snapshot: boolean;
  readonly stands: boolean;
  /** It can't stand again, since its own rows are no longer kept. */
  readonly is_pruned: boolean;
  /** It can't be taken back, since the rows that it overwrote or removed are no longer kept. */
  readonly is_final: boolean;
}

export const logOf = ({ tx, layout }: Tables, target: Target): string => tx.dialect.table(logTable(layout, target));
export const stands = ({ dialect }: Queryable, alias: string): string => `${alias}.stands = ${dialect.boolean(true)}`;
export const standingSnapshot = (db: Queryable, alias: string): string =>
  `${stands(db, alias)} and ${alias}.is_snapshot = ${db.dialect.boolean(true)}`;

export const fileOf = (part: { kind: string; part_id: number; feed: string; path_key?: string }): string =>
  part.kind === 'file' ? `${part.feed}/${part.path_key}` : String(part.part_id);

/** In the order of their stamps. `where` may call the log `l` and the part `p`. */
export async function findDeliveries(tables: Tables, target: Target, where: Sql): Promise<Delivery[]> {
  const rows = await query<Delivery>(
    tables.tx,
    sql`select l.*, p.kind, p.state, p.feed, p.path, p.path_key, p.stamp, p.precedence
      from ${raw(logOf(tables, target))} l join ${raw(tables.ledger.parts)} p on p.part_id = l.part_id
      where ${where} order by p.precedence`,
  );
  return rows.map((row) => ({
    ...row,
    file: fileOf(row),
    stamp: Number(row.stamp),
    covers_from: row.covers_from === null ? null : Number(row.covers_from),
  }));
}

/** The deliveries of these parts, and of every other version of their files. */
export function findVersions(tables: Tables, target: Target, ids: readonly number[]): Promise<Delivery[]> {
  const { parts } = tables.ledger;
  const chosen = `select part_id from ${parts} where ${among('part_id', ids)} union all
    select v.part_id from ${parts} own join ${parts} v on v.path_key = own.path_key and v.feed = own.feed
    where own.kind = 'file' and ${among('own.part_id', ids)}`;
  return findDeliveries(tables, target, raw(`l.part_id in (${chosen})`));
}

export type NewDelivery = Pick<Delivery, 'part_id' | 'chain' | 'link' | 'row_count' | 'covers_from' | 'is_snapshot'> &
  Partial<Pick<Delivery, 'is_final'>>;

export async function insertDeliveries(
  { tx, layout }: Tables,
  target: Target,
  deliveries: readonly NewDelivery[],
): Promise<void> {
  if (deliveries.length === 0) return;
  const table = logTable(layout, target);
  const defaults = { stands: false, is_pruned: false, is_final: false, shown_rows: 0, changed_at: utc() };
  const rows = deliveries.map((delivery) => {
    const row: Record<string, Value> = {
      ...defaults,
      ...delivery,
      covers_from: delivery.covers_from?.toString() ?? null,
    };
    return table.columns.map(({ name }) => row[name] ?? null);
  });
  await tx.copy(table, [rows]);
  if (rows.length >= 100) await analyze(tx, tx.dialect.table(table));
}

/** The latest snapshot that stands. A record that was last delivered before it is absent. */
export async function latestSnapshot(tables: Tables, target: Target): Promise<Delivery | undefined> {
  const latest = `select max(o.precedence) from ${logOf(tables, target)} s join ${tables.ledger.parts} o on o.part_id = s.part_id
    where ${standingSnapshot(tables.tx, 's')}`;
  return (await findDeliveries(tables, target, raw(`p.precedence = (${latest})`)))[0];
}
