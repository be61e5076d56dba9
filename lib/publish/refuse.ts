// What happens when the database refuses a step. No input may stop the others, so the step is narrowed down to the one at fault.
import type { Transaction } from '../databases/database.ts';
import { DatabaseError } from '../errors.ts';
import { inputIdOf } from '../ledger/part.ts';
import { forgetProgress, saveProgress } from '../ledger/steps.ts';
import { refuseParts, restoreParts } from '../ledger/transitions.ts';
import { lockLedger, type StoredWarehouse } from '../ledger/warehouse.ts';
import { targetsIn } from '../schema/layout.ts';
import { storable } from '../staging/reject-log.ts';
import type { Attempt } from './attempts.ts';
import { byInput } from './inputs.ts';
import { doubtMembersOf } from './members/doubts.ts';
import { TAKING_BACK } from './steps.ts';

const NAMED_INPUTS = 10;

/** For a dry run without savepoints, which the refusal ends before the step can be narrowed down. */
export function unansweredRefusal({ step, parts }: Attempt, cause: DatabaseError): DatabaseError {
  const paths = [...new Set(parts.map(({ path }) => path))];
  const more = paths.length > NAMED_INPUTS ? ` and ${paths.length - NAMED_INPUTS} more` : '';
  const inputs = `${paths.length > 1 ? 'one of ' : ''}${paths.slice(0, NAMED_INPUTS).join(', ')}${more}`;
  const what = `the step "${step.name}"${step.target ? ` in ${step.target}` : ''}${inputs && ` for ${inputs}`}`;
  return new DatabaseError(`The database refused ${what}, which ends a dry run. ${cause.message}`, {
    transient: false,
    cause,
  });
}

/** Returns words for the user if the step had to be given up, with no input to blame. The caller holds the publisher's lock. */
export async function answerRefusal(
  tx: Transaction,
  warehouse: StoredWarehouse,
  { step, parts, progress }: Attempt,
  message: string,
): Promise<string | undefined> {
  const { ledger, layout } = warehouse;
  const inputs = byInput(parts).length;
  if (step.divisible && inputs > 1) {
    await saveProgress(tx, ledger, { ...progress, most_parts: Math.ceil(inputs / 2) });
    return undefined;
  }
  await lockLedger(tx, layout.name);
  const arriving = parts.filter(({ state }) => state === 'publishing');
  const leaving = parts.filter(({ state, is_refused }) => state === 'withdrawing' && !is_refused);
  const where = step.target ? ` in ${step.target}` : '';
  if (arriving.length + leaving.length > 0) {
    await refuseParts(tx, warehouse, arriving, storable(`The database refused its rows${where}. ${message}`));
    await restoreParts(tx, ledger, leaving, storable(`It could not be taken back${where}. ${message}`));
    // Members are inferred before the rows that mention them are logged.
    for (const target of targetsIn(layout).filter(({ feeds }) => arriving.some(({ feed }) => feeds.includes(feed))))
      await doubtMembersOf({ tx, ledger, layout }, target);
    await forgetProgress(tx, ledger, TAKING_BACK);
    return undefined;
  }
  await saveProgress(
    tx,
    ledger,
    step.divisible && parts[0] ? { ...progress, done_to: inputIdOf(parts[0]) } : { ...progress, is_done: true },
  );
  return `The database refused the step "${step.name}"${where}, which was left out. Run starload check. ${message}`;
}
