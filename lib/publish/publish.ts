// Publishing is a series of steps. Each is one transaction that takes the publisher's lock, reads its place from the ledger,
// does a bounded piece of work and records how far it got. Any process can take the next step, and none can be taken twice.
// Large steps that don't clash share the lock instead: see `side-by-side.ts`.
import type { Database, Queryable, Transaction } from '../databases/database.ts';
import { anyRow } from '../databases/sql.ts';
import { DatabaseError } from '../errors.ts';
import { ledgerOf } from '../ledger/ledger-tables.ts';
import { idsOf, IN_BATCH, type Part } from '../ledger/part.ts';
import { lockLedger, lockPublisher, type StoredWarehouse } from '../ledger/warehouse.ts';
import { admitBatch, type BatchBounds, publishable } from './admit.ts';
import { type Attempt, carryOut, findPlace, goInTurn, nextAttempt, type Place } from './attempts.ts';
import { answerOverrun } from './overrun.ts';
import { answerRefusal, unansweredRefusal } from './refuse.ts';
import { callsForTurns, chooseLanes, type Crew, type Lane, runSideBySide } from './side-by-side.ts';
import { type Phase, stepsFor } from './steps.ts';

export const STEP_ROWS = 2_000_000;
/** A step that began after this share of a worker's time is not to blame for its end. */
const FAIR_START = 0.25;

/** Names steps that ran out of time together. */
const SIDE_BY_SIDE = 'side by side';

export interface PublishOptions {
  /** Roughly the most rows that one step adds, moves or deletes. */
  readonly stepRows?: number | undefined;
  /** The most steps at once. By default, as many as the database has connections. */
  readonly connections?: number | undefined;
  /** The caller is still staging, so only a batch that no pending part could join or precede is admitted. */
  readonly isEarly?: boolean | undefined;
  /** Runs after each step's commit. If it throws, no further step starts. */
  readonly onStep?: ((step: StepResult) => void) | undefined;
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

/**
 * Takes the next step of publishing, with those that can run beside it, and returns once none is running.
 * It needs no model: the ledger has the layout under which the rows were staged.
 */
export async function publishStep(db: Database, name: string, options: PublishOptions = {}): Promise<StepResult> {
  const { stepRows = STEP_ROWS, connections = db.connections, beforeCommit, onStep, deadline, timeUsed } = options;
  const hasTime = (): boolean => (timeUsed?.() ?? 0) < FAIR_START;
  const resultOf = (lane: Lane): StepResult => again(lane, lane.batch);
  const crew: Crew = {
    db,
    name,
    connections,
    stepRows,
    deadline,
    hasTime,
    beforeCommit: async (tx, lane) => beforeCommit?.(tx, resultOf(lane)),
    afterCommit: (lane) => onStep?.(resultOf(lane)),
  };
  const outcome = await stepAlone(crew, options);
  if (!Array.isArray(outcome)) {
    onStep?.(outcome);
    return outcome;
  }
  const [result, hadTime] = [resultOf(outcome[0]!), hasTime()];
  try {
    await runSideBySide(crew, outcome);
  } catch (error) {
    if (deadline?.aborted) return { ...result, overran: hadTime ? SIDE_BY_SIDE : undefined };
    if (!callsForTurns(error)) throw error;
    await withPlace(crew, async (tx, { warehouse, batch }) => batch.length > 0 && goInTurn(tx, warehouse.ledger));
  }
  return result;
}

/** A transaction that has the warehouse to itself. */
const withPlace = <Result>(
  { db, name, deadline }: Crew,
  work: (tx: Transaction, place: Place) => Promise<Result>,
): Promise<Result> =>
  db.transaction(async (tx) => {
    await lockPublisher(tx, name);
    return work(tx, await findPlace(db, tx, name));
  }, deadline);

/** Takes the next step with the warehouse to itself, or else returns the lanes to run side by side. */
async function stepAlone(crew: Crew, { beforeCommit, overran, isEarly }: PublishOptions): Promise<StepResult | Lane[]> {
  const { stepRows, deadline } = crew;
  const alone = (
    work: (tx: Transaction, place: Place, attempt: Attempt | undefined) => Promise<StepResult | Lane[]>,
  ): Promise<StepResult | Lane[]> =>
    withPlace(crew, async (tx, place) => {
      const outcome = await work(tx, place, place.ahead[0] && nextAttempt(place.ahead[0], stepRows));
      if (!Array.isArray(outcome)) await beforeCommit?.(tx, outcome);
      return outcome;
    });
  let tried = null as Attempt | null;
  let hadTime = false;
  try {
    return await alone(async (tx, place, attempt) => {
      const { warehouse, batch, ahead } = place;
      tried = null;
      if (!attempt) return admit(tx, warehouse, { stepRows, isEarly });
      if (overran === SIDE_BY_SIDE || overran === nameOf(attempt)) {
        await goInTurn(tx, warehouse.ledger);
        const problem = overran === SIDE_BY_SIDE ? undefined : await answerOverrun(tx, warehouse, attempt, stepRows);
        return again(attempt, batch, problem);
      }
      const lanes = await chooseLanes(tx, place, crew);
      if (lanes.length > 0) return lanes;
      [tried, hadTime] = [attempt, crew.hasTime()];
      const isDone = await carryOut(tx, place, attempt, stepRows);
      return { ...again(attempt, batch), ...(isDone && { next: ahead[1]?.step.phase ?? 'admit' }) };
    });
  } catch (error) {
    if (!tried || tried.step.phase === 'finish') throw error;
    const failed = tried;
    if (deadline?.aborted) return { ...again(failed, failed.parts), overran: hadTime ? nameOf(failed) : undefined };
    if (!(error instanceof DatabaseError) || error.transient) throw error;
    return alone(async (tx, { warehouse, batch }, attempt) => {
      // Another publisher may have met the same refusal meanwhile.
      if (!attempt || nameOf(attempt) !== nameOf(failed)) return again(failed, batch);
      await goInTurn(tx, warehouse.ledger);
      return again(failed, batch, await answerRefusal(tx, warehouse, attempt, error.message));
    }).catch((next: unknown) => {
      throw next === error ? unansweredRefusal(failed, error) : next;
    });
  }
}

const nameOf = ({ progress: { name, target, most_rows }, parts }: Attempt): string =>
  JSON.stringify([name, target, most_rows, idsOf(parts)]);

/** The result of a step whose phase goes on. */
const again = ({ step: { phase, target } }: Attempt, parts: readonly Part[], problem?: string): StepResult => ({
  phase,
  target: target || null,
  next: phase,
  parts,
  problem,
});

async function admit(tx: Transaction, warehouse: StoredWarehouse, bounds: BatchBounds): Promise<StepResult> {
  await lockLedger(tx, warehouse.layout.name);
  const parts = await admitBatch(tx, warehouse, bounds);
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
export async function publishAll(db: Database, name: string, options: PublishOptions = {}): Promise<void> {
  while ((await publishStep(db, name, options)).next !== null);
}

/** True when a step of publishing would find something to do. */
export function hasWorkToPublish(db: Queryable, name: string): Promise<boolean> {
  const ledger = ledgerOf(db.dialect, name);
  return anyRow(db, `${ledger.parts} p where p.state in ${IN_BATCH} or ${publishable(ledger)}`);
}
