// Reads from the ledger where publishing stands, and carries out one attempt at a step.
import type { Database, Transaction } from '../databases/database.ts';
import { raw } from '../databases/sql.ts';
import { type Ledger, ledgerOf } from '../ledger/ledger-tables.ts';
import { byId, findParts, IN_BATCH, inputIdOf, type Part } from '../ledger/part.ts';
import { forgetProgress, readProgress, saveProgress, type StepId, type StepProgress } from '../ledger/steps.ts';
import { readState, type StoredWarehouse } from '../ledger/warehouse.ts';
import { withoutDroppedTables } from '../schema/target-tables.ts';
import { loadOf } from './batch.ts';
import { byInput, inputsWithin } from './inputs.ts';
import { mirrorChanges } from './mirror/mirror.ts';
import { type Step, stepsFor } from './steps.ts';

export interface Place {
  readonly warehouse: StoredWarehouse;
  readonly batch: readonly Part[];
  /** The steps that are left, in their order. None between batches. */
  readonly ahead: readonly Unfinished[];
  /** Something in the batch has failed, so the rest goes in turn. */
  readonly isInTurn: boolean;
}

export interface Unfinished {
  readonly step: Step;
  readonly progress: StepProgress;
}

export interface Attempt extends Unfinished {
  /** Those of the step's parts that it takes on. */
  readonly parts: readonly Part[];
}

/** Kept with the steps' progress, and so forgotten at the batch's end. */
const IN_TURN: StepId = { name: 'in turn', target: '' };

export const goInTurn = (tx: Transaction, ledger: Ledger): Promise<void> =>
  saveProgress(tx, ledger, { ...IN_TURN, done_to: 0, most_parts: null, most_rows: null, is_done: true });

/** The caller holds the publisher's lock, at least shared. */
export async function findPlace(db: Database, tx: Transaction, name: string): Promise<Place> {
  const ledger = ledgerOf(db.dialect, name);
  const layout = await withoutDroppedTables(tx, (await readState(tx, name)).layout);
  const warehouse = { db, ledger, layout };
  const batch = await findParts(tx, ledger, raw(`state in ${IN_BATCH}`));
  if (batch.length === 0) return { warehouse, batch, ahead: [], isInTurn: false };
  const progressOf = await readProgress(tx, ledger);
  const steps = (await stepsFor({ tx, ledger, layout }, batch)).map((step) => ({ step, progress: progressOf(step) }));
  const ahead = steps.filter(({ progress }) => !progress.is_done);
  return { warehouse, batch, ahead, isInTurn: progressOf(IN_TURN).is_done };
}

/** The inputs that a step has yet to take. */
export function dueInputs({ step, progress }: Unfinished): Part[][] {
  return byInput(step.parts.filter((part) => inputIdOf(part) > progress.done_to).sort(byId))
    .sort(([one], [other]) => inputIdOf(one!) - inputIdOf(other!))
    .slice(0, progress.most_parts ?? undefined);
}

export function nextAttempt(unfinished: Unfinished, stepRows: number): Attempt {
  const { step, progress } = unfinished;
  // A batch has room for a step's rows in each slice.
  const mostRows = progress.most_rows ?? (step.sliced ? stepRows : Infinity);
  const due = dueInputs(unfinished);
  return { step, progress, parts: (step.divisible ? inputsWithin(due, mostRows) : due).flat() };
}

export const doneAfter = ({ progress, parts }: Attempt): number => Math.max(progress.done_to, ...parts.map(inputIdOf));

/** Does the work, waits for its turn, and records how far it got. Returns true if that was all of the step. */
export async function carryOut(
  tx: Transaction,
  { warehouse: { ledger, layout }, batch }: Place,
  attempt: Attempt,
  stepRows: number,
  awaitTurn?: () => Promise<void>,
): Promise<boolean> {
  const { step, parts, progress } = attempt;
  const hasMore =
    (await step.run({ tx, ledger, layout, parts, stepRows: progress.most_rows ?? stepRows, awaitTurn })) === false;
  await mirrorChanges({ tx, ledger, layout }, loadOf({ parts: parts.length > 0 ? parts : batch }));
  // A dry run never commits, and has to meet the same refusals.
  if (tx.dialect.checkDeferred) await tx.execute(tx.dialect.checkDeferred);
  await awaitTurn?.();
  const done_to = doneAfter(attempt);
  const is_done = !hasMore && step.parts.every((part) => inputIdOf(part) <= done_to);
  const most_parts = progress.most_parts && parts.length * 2;
  if (step.phase === 'finish') await forgetProgress(tx, ledger);
  else if (!hasMore) await saveProgress(tx, ledger, { ...progress, done_to, is_done, most_parts });
  return is_done;
}
