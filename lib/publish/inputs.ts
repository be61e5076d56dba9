// A read whose rows replace others is one input with its ranges. They are admitted, published, refused and taken back together.
import type { Transaction } from '../databases/database.ts';
import { anyRow, raw, sql } from '../databases/sql.ts';
import type { Ledger } from '../ledger/ledger-tables.ts';
import { findParts, inputIdOf, type Part, withIds } from '../ledger/part.ts';
import { admitParts, supersedeParts } from '../ledger/transitions.ts';
import type { StoredWarehouse } from '../ledger/warehouse.ts';
import { groupBy } from '../model/group-by.ts';
import { dropUnusedStageTables } from './finish.ts';

/** A condition for the bound ranges `p` whose read has no more to be staged or checked. */
export const isReadWhole = ({
  parts,
}: Ledger): string => `not exists (select 1 from ${parts} r where r.read_id = p.read_id
  and (r.state = 'pending' or r.state = 'staged' and r.figures is not null))`;

export const rowsOf = (parts: readonly Part[]): number => parts.reduce((sum, part) => sum + part.rows_read, 0);

/** The parts of each input, in the order in which they first come. */
export const byInput = (parts: readonly Part[]): Part[][] => [...groupBy(parts, inputIdOf).values()];

/** As many of the first inputs as have at most so many rows, and at least one. */
export function inputsWithin(inputs: readonly Part[][], mostRows: number): readonly Part[][] {
  let rows = 0;
  const firstBeyond = inputs.findIndex((parts) => (rows += rowsOf(parts)) > mostRows);
  return firstBeyond < 0 ? inputs : inputs.slice(0, Math.max(1, firstBeyond));
}

/** Returns the parts, with the read of each bound range that is staged. A range whose read can't go ahead is settled instead. */
export async function withTheirReads(
  tx: Transaction,
  warehouse: StoredWarehouse,
  parts: readonly Part[],
): Promise<{ ready: Part[]; settled: Part[] }> {
  const { ledger } = warehouse;
  const [ready, settled]: [Part[], Part[]] = [[], []];
  for (const input of byInput(parts)) {
    const first = input[0]!;
    if (first.state !== 'staged' || inputIdOf(first) === first.part_id) {
      ready.push(...input);
      continue;
    }
    const [read] = await findParts(tx, ledger, withIds([inputIdOf(first)]));
    const lacksRange = await anyRow(tx, sql`${raw(ledger.parts)} where read_id = ${read!.part_id} and state = 'held'`);
    if (read!.state === 'reading' && !lacksRange) {
      ready.push(read!, ...input);
      continue;
    }
    const isGivenUp = read!.state !== 'reading' && read!.state !== 'held';
    const reason = isGivenUp
      ? 'Its read was given up.'
      : (read!.reason ?? 'It replaces rows only together with the rest of its read, of which a range is held.');
    await admitParts(
      tx,
      warehouse,
      input.map(({ part_id }) => ({ part_id, state: 'held', reason })),
    );
    if (isGivenUp) await supersedeParts(tx, ledger, input);
    settled.push(...input);
  }
  if (settled.length > 0) await dropUnusedStageTables(tx, warehouse, settled);
  return { ready, settled };
}
