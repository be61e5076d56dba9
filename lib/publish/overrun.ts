// What happens when a step runs out of time. It is made smaller, and one that can't be is given up like a refused one.
import type { Transaction } from '../databases/database.ts';
import { saveProgress } from '../ledger/steps.ts';
import type { StoredWarehouse } from '../ledger/warehouse.ts';
import type { Attempt } from './attempts.ts';
import { byInput, rowsOf } from './inputs.ts';
import { answerRefusal } from './refuse.ts';

/** Each try takes a worker's whole time, so a step shrinks fast, and not for ever. */
const SHRINKS_BY = 4;
const MOST_SHRINKING = SHRINKS_BY ** 3;

const TOO_SLOW =
  'The step ran out of time, and could not be made smaller. Look for a session that blocks it, split the input, or load it from the command line.';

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
