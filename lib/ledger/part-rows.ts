// How the transitions write the table of parts.
import type { Transaction } from '../databases/database.ts';
import { execute, joined, query, raw, Sql, sql } from '../databases/sql.ts';
import type { Value } from '../model/column-type.ts';
import { type Ledger, ledgerTable, utc } from './ledger-tables.ts';
import type { PartState } from './part.ts';
import type { StoredWarehouse } from './warehouse.ts';

export type Columns = Readonly<Record<string, unknown>>;
export type Move<State extends PartState> = { readonly part_id: number; readonly state: State };

/** Gives each part values of its own, in three statements however many parts there are. */
export async function moveEach(
  tx: Transaction,
  into: StoredWarehouse,
  moves: Move<PartState>[],
  where: Sql,
): Promise<void> {
  if (moves.length === 0) return;
  const moveOf = new Map(moves.map((move) => [move.part_id, move]));
  const settled = { stage_table: null, key_spans: null, settled_at: utc() };
  const rows = (await query(tx, sql`select * from ${raw(into.ledger.parts)} where ${where}`)).map((row) => {
    const move = moveOf.get(row.part_id as number)!;
    return Object.assign(row, move, move.state !== 'staged' && move.state !== 'publishing' && settled);
  });
  await execute(tx, sql`delete from ${raw(into.ledger.parts)} where ${where}`);
  await copyRows(tx, into, rows);
}

const stored = (value: unknown = null): Value =>
  value && typeof value === 'object' ? JSON.stringify(value) : (value as Value);

export async function update(tx: Transaction, ledger: Ledger, values: Columns, where: Sql): Promise<void> {
  const set = Object.entries(values).map(([name, to]) => sql`${raw(name)} = ${to instanceof Sql ? to : stored(to)}`);
  await execute(tx, sql`update ${raw(ledger.parts)} set ${joined(set)} where ${where}`);
}

export function copyRows(
  tx: Transaction,
  { layout }: Pick<StoredWarehouse, 'layout'>,
  rows: readonly Columns[],
): Promise<void> {
  const table = ledgerTable(layout.name, 'parts');
  const valuesOf = (row: Columns): Value[] =>
    table.columns.map(({ name, type }) =>
      type.kind === 'bigint' && typeof row[name] === 'number' ? String(row[name]) : stored(row[name]),
    );
  return tx.copy(table, [rows.map(valuesOf)]);
}
