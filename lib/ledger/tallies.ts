// The numbers that publishing keeps on a part. None of them changes its state.
import type { Transaction } from '../databases/database.ts';
import { execute, raw, sql } from '../databases/sql.ts';
import type { Ledger } from './ledger-tables.ts';
import type { Part } from './part.ts';
import { lockCommon } from './steps.ts';

export async function addRowsRemoved(tx: Transaction, ledger: Ledger, partId: number, rows: number): Promise<void> {
  if (rows === 0) return;
  await lockCommon(tx, ledger);
  await execute(
    tx,
    sql`update ${raw(ledger.parts)} set rows_removed = rows_removed + ${rows} where part_id = ${partId}`,
  );
}

/** Keeps the largest count, so that a row which overwrote another input's in two tables counts once. */
export async function raiseRowsOverwrote(tx: Transaction, ledger: Ledger, partId: number, rows: number): Promise<void> {
  if (rows === 0) return;
  await lockCommon(tx, ledger);
  await execute(
    tx,
    sql`update ${raw(ledger.parts)} set rows_overwrote = ${rows} where part_id = ${partId} and rows_overwrote < ${rows}`,
  );
}

/** Numbers the published parts by stamp. Only those after the batch's earliest can have moved. */
export async function rankParts(
  tx: Transaction,
  ledger: Ledger,
  admitted: readonly Pick<Part, 'stamp'>[],
): Promise<void> {
  if (admitted.length === 0) return;
  const earliest = Math.min(...admitted.map(({ stamp }) => stamp));
  const [before] = await tx.query<{ precedence: number }>(
    tx.dialect.limit(
      `select precedence from ${ledger.parts} where stamp < ${earliest} and precedence is not null order by stamp desc, precedence desc`,
      1,
    ),
  );
  await tx.execute(
    tx.dialect.update({
      table: ledger.parts,
      set: { precedence: 'ranked.place' },
      from: `(select part_id, ${before?.precedence ?? 0} + row_number() over (order by stamp, path, part_id) as place
        from ${ledger.parts} where stamp >= ${earliest} and (state = 'publishing' or precedence is not null)) ranked`,
      on: 'ranked.part_id = t.part_id and (t.precedence is null or t.precedence <> ranked.place)',
    }),
  );
}
