// Publishing is a series of steps. Each is one transaction that takes the publisher's lock, reads its place from the ledger,
// does a bounded piece of work and records how far it got. Any process can take the next step, and none can be taken twice.
import type { Database, Queryable, Transaction } from '../databases/database.ts';
import { anyRow, raw } from '../databases/sql.ts';
import { DatabaseError } from '../errors.ts';
import { ledgerOf } from '../ledger/ledger-tables.ts';
import { byId, findParts, idsOf, IN_BATCH, inputIdOf, type Part } from '../ledger/part.ts';
import { forgetProgress, readProgress, saveProgress } from '../ledger/steps.ts';
import { lockLedger, lockPublisher, readState, type StoredWarehouse } from '../ledger/warehouse.ts';
import { withoutDroppedTables } from '../schema/target-tables.ts';
import { admitBatch, publishable } from './admit.ts';
import { loadOf } from './batch.ts';
import { byInput } from './inputs.ts';
import { mirrorChanges } from './mirror/mirror.ts';
import { answerOverrun, inputsWithin } from './overrun.ts';
import { answerRefusal, type Attempt, unansweredRefusal } from './refuse.ts';
import { type Phase, stepsFor } from './steps.ts';

export const STEP_ROWS = 2_000_000;
/** A step that began after this share of a worker's time is not to blame for its end. */
const FAIR_START = 0.25;

export interface PublishOptions {
  /** Roughly the most rows in a batch, and the most facts that one step moves or deletes. */
  readonly stepRows?: number | undefined;
  /** Runs last in each step's transaction. If it throws, the step is rolled back. */
  readonly beforeCommit?: (tx: Transaction, result: StepResult) => Promise<void>;
  /** Ends the step, in a worker whose time has a limit. */
  readonly deadline?: AbortSignal;
  /** The share of that time that has passed. */
  readonly timeUsed?: () => number;
  /** From the previous step's result. */
  readonly overran?: string | undefined;
}

export interface StepResult {
  readonly phase: Phase;
  /** The dimension or fact that the step worked on. */
  readonly target: string | null;
  /** The phase of the next step, or null when there was nothing to publish. */
  readonly next: Phase | null;
  /** The batch as the step found it. After `admit`, also the parts that it held or found unchanged. */
  readonly parts: readonly Part[];
  /** Words for the user, when the database refused work that is no input's fault. */
  readonly problem?: string | undefined;
  /** Names an attempt that ran out of time. The next step answers it, since its rollback may outlast this worker. */
  readonly overran?: string | undefined;
}

interface Place {
  readonly warehouse: StoredWarehouse;
  readonly batch: readonly Part[];
  /** Null between batches. */
  readonly attempt: Attempt | null;
  /** The phase that follows this step's. */
  readonly after: Phase;
}

/** Takes the next step of publishing. It needs no model: the ledger has the layout under which the rows were staged. */
export async function publishStep(
  db: Database,
  name: string,
  { stepRows = STEP_ROWS, beforeCommit, deadline, timeUsed, overran }: PublishOptions = {},
): Promise<StepResult> {
  const alone = (work: (tx: Transaction, place: Place) => Promise<StepResult>): Promise<StepResult> =>
    db.transaction(async (tx) => {
      await lockPublisher(tx, name);
      const result = await work(tx, await findPlace(db, tx, name));
      await beforeCommit?.(tx, result);
      return result;
    }, deadline);
  let tried = null as Attempt | null;
  let hadTime = false;
  try {
    return await alone(async (tx, place) => {
      const { warehouse, batch, attempt } = place;
      if (attempt && nameOf(attempt) === overran)
        return again(attempt, batch, await answerOverrun(tx, warehouse, attempt, stepRows));
      [tried, hadTime] = [attempt, (timeUsed?.() ?? 0) < FAIR_START];
      return attempt ? takeStep(tx, place, attempt, stepRows) : admit(tx, warehouse, stepRows);
    });
  } catch (error) {
    if (!tried || tried.step.phase === 'finish') throw error;
    const failed = tried;
    if (deadline?.aborted) return { ...again(failed, failed.parts), overran: hadTime ? nameOf(failed) : undefined };
    if (!(error instanceof DatabaseError) || error.transient) throw error;
    return alone(async (tx, { warehouse, batch, attempt }) => {
      // Another publisher may have met the same refusal meanwhile.
      const isSame = attempt && nameOf(attempt) === nameOf(failed);
      return again(failed, batch, isSame ? await answerRefusal(tx, warehouse, attempt, error.message) : undefined);
    }).catch((next: unknown) => {
      throw next === error ? unansweredRefusal(failed, error) : next;
    });
  }
}

const nameOf = ({ progress: { name, target, most_rows }, parts }: Attempt): string =>
  JSON.stringify([name, target, most_rows, idsOf(parts)]);

/** The result of a step that did none of its work. */
const again = ({ step: { phase, target } }: Attempt, parts: readonly Part[], problem?: string): StepResult => ({
  phase,
  target: target || null,
  next: phase,
  parts,
  problem,
});

async function findPlace(db: Database, tx: Transaction, name: string): Promise<Place> {
  const ledger = ledgerOf(db.dialect, name);
  const layout = await withoutDroppedTables(tx, (await readState(tx, name)).layout);
  const warehouse = { db, ledger, layout };
  const batch = await findParts(tx, ledger, raw(`state in ${IN_BATCH}`));
  if (batch.length === 0) return { warehouse, batch, attempt: null, after: 'admit' };
  const progressOf = await readProgress(tx, ledger);
  const [step, next] = (await stepsFor({ tx, ledger, layout }, batch)).filter((each) => !progressOf(each).is_done);
  const progress = progressOf(step!);
  const due = byInput(step!.parts.filter((part) => inputIdOf(part) > progress.done_to).sort(byId))
    .sort(([one], [other]) => inputIdOf(one!) - inputIdOf(other!))
    .slice(0, progress.most_parts ?? undefined);
  const parts = (step!.divisible ? inputsWithin(due, progress.most_rows ?? Infinity) : due).flat();
  return { warehouse, batch, attempt: { step: step!, parts, progress }, after: next?.phase ?? 'admit' };
}

async function takeStep(
  tx: Transaction,
  { warehouse: { ledger, layout }, batch, after }: Place,
  { step, parts, progress }: Attempt,
  stepRows: number,
): Promise<StepResult> {
  const hasMore = (await step.run({ tx, ledger, layout, parts, stepRows: progress.most_rows ?? stepRows })) === false;
  await mirrorChanges({ tx, ledger, layout }, loadOf({ parts: parts.length > 0 ? parts : batch }));
  // A dry run never commits, and has to meet the same refusals.
  if (tx.dialect.checkDeferred) await tx.execute(tx.dialect.checkDeferred);
  const done_to = Math.max(progress.done_to, ...parts.map(inputIdOf));
  const is_done = !hasMore && step.parts.every((part) => inputIdOf(part) <= done_to);
  if (step.phase === 'finish') await forgetProgress(tx, ledger);
  else if (!hasMore) await saveProgress(tx, ledger, { ...progress, done_to, is_done, most_parts: parts.length * 2 });
  return { phase: step.phase, target: step.target || null, next: is_done ? after : step.phase, parts: batch };
}

async function admit(tx: Transaction, warehouse: StoredWarehouse, stepRows: number): Promise<StepResult> {
  await lockLedger(tx, warehouse.layout.name);
  const parts = await admitBatch(tx, warehouse, stepRows);
  const batch = parts.filter(({ state }) => state === 'publishing' || state === 'withdrawing');
  const idle = parts.length > 0 ? 'admit' : null;
  return {
    phase: 'admit',
    target: null,
    next: batch.length > 0 ? (await stepsFor({ ...warehouse, tx }, batch))[0]!.phase : idle,
    parts,
  };
}

/** Publishes until nothing that is staged or recalled can go further. */
export async function publishAll(
  db: Database,
  name: string,
  options: PublishOptions & { readonly onStep?: (step: StepResult) => void } = {},
): Promise<void> {
  for (;;) {
    const step = await publishStep(db, name, options);
    options.onStep?.(step);
    if (step.next === null) return;
  }
}

/** True when a step of publishing would find something to do. */
export function hasWorkToPublish(db: Queryable, name: string): Promise<boolean> {
  const ledger = ledgerOf(db.dialect, name);
  return anyRow(db, `${ledger.parts} p where p.state in ${IN_BATCH} or ${publishable(ledger)}`);
}
