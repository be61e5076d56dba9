// What happens when a step runs out of time. It is made smaller, and one that can't be is given up like a refused one.
import type { Transaction } from '../databases/database.ts';
import type { Part } from '../ledger/part.ts';
import { saveProgress } from '../ledger/steps.ts';
import type { StoredWarehouse } from '../ledger/warehouse.ts';
import { byInput, rowsOf } from './inputs.ts';
import { answerRefusal, type Attempt } from './refuse.ts';

/** Each try takes a worker's whole time, so a step shrinks fast, and not for ever. */
const SHRINKS_BY = 4;
const MOST_SHRINKING = SHRINKS_BY ** 3;

const TOO_SLOW =
  'The step ran out of time, and could not be made smaller. Look for a session that blocks it, split the input, or load it from the command line.';

/** As many of the first inputs as have at most so many rows, and at least one. */
export function inputsWithin(inputs: readonly Part[][], mostRows: number): readonly Part[][] {
  let rows = 0;
  const firstBeyond = inputs.findIndex((parts) => (rows += rowsOf(parts)) > mostRows);
  return firstBeyond < 0 ? inputs : inputs.slice(0, Math.max(1, firstBeyond));
}

/** Returns words for the user if the step had to be given up, with no input to blame. The caller holds the publisher's lock. */
export async function answerOverrun(
  tx: Transaction,
  warehouse: StoredWarehouse,
  attempt: Attempt,
  stepRows: number,
): Promise<string | undefined> {
  const { step, parts, progress } = attempt;
  const inputs = byInput(parts).length;
  const hasSeveral = step.divisible && inputs > 1;
  const rows = progress.most_rows ?? stepRows;
  const canDoFewer = step.bounded && rows > stepRows / MOST_SHRINKING && rows >= SHRINKS_BY;
  if (!hasSeveral && !canDoFewer) return answerRefusal(tx, warehouse, attempt, TOO_SLOW);
  await saveProgress(tx, warehouse.ledger, {
    ...progress,
    most_parts: hasSeveral ? Math.ceil(inputs / 2) : progress.most_parts,
    // Unlike the number of parts, this doesn't grow again after a success.
    most_rows: Math.ceil((hasSeveral ? Math.max(1, rowsOf(parts)) : rows) / SHRINKS_BY),
  });
  return undefined;
}
