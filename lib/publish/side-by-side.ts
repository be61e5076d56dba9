// Steps that don't clash run side by side, each in its own transaction, under a share of the publisher's lock.
// Each locks itself and then asks the ledger again, so a step that another publisher has taken meanwhile does nothing.
// A failure here blames no input: the batch goes on in turn, where the step meets it again with the warehouse to itself.
import type { Database, Transaction } from '../databases/database.ts';
import { rowVersioning } from '../databases/row-versioning.ts';
import { DatabaseError } from '../errors.ts';
import { ledgerOf } from '../ledger/ledger-tables.ts';
import { idsOf, type Part } from '../ledger/part.ts';
import { lockCommon, lockStep, readProgress, sameStep } from '../ledger/steps.ts';
import { lockPublisher } from '../ledger/warehouse.ts';
import { targetsIn } from '../schema/layout.ts';
import {
  type Attempt,
  carryOut,
  doneAfter,
  dueInputs,
  findPlace,
  nextAttempt,
  type Place,
  type Unfinished,
} from './attempts.ts';
import { NotApart } from './batch.ts';
import { clash } from './claims.ts';
import { inputsWithin, rowsOf } from './inputs.ts';
import { cutSlices, laneRows } from './slices.ts';

export interface Lane extends Attempt {
  readonly batch: readonly Part[];
  /** Set for each slice but the first: the `done_to` from which the one before it starts. */
  readonly follows?: number | undefined;
}

export interface Crew {
  readonly db: Database;
  readonly name: string;
  readonly connections: number;
  readonly stepRows: number;
  readonly deadline: AbortSignal | undefined;
  /** False once it is too late to start a step. */
  readonly hasTime: () => boolean;
  readonly beforeCommit: (tx: Transaction, lane: Lane) => Promise<void>;
  readonly afterCommit: (lane: Lane) => void;
}

/** The slice before this one has not committed. */
class OutOfTurn extends Error {}

export const callsForTurns = (error: unknown): boolean =>
  error instanceof NotApart || (error instanceof DatabaseError && !error.transient);

/** The steps that wait for no earlier one. The user's own tables may be tied together in ways that the layout doesn't show. */
function readySteps({ warehouse: { layout }, batch, ahead, isInTurn }: Place): Unfinished[] {
  if (isInTurn || batch.some(({ state }) => state !== 'publishing') || targetsIn(layout).some(({ table }) => table))
    return [];
  return ahead.filter(
    ({ step: { claims } }, place) => claims && !ahead.slice(0, place).some(({ step }) => clash(step.claims, claims)),
  );
}

/** The work to start on the connections that `running` leaves free. With none running, it is at least two lanes, or none. */
export async function chooseLanes(
  tx: Transaction,
  place: Place,
  { connections, stepRows }: Pick<Crew, 'connections' | 'stepRows'>,
  running: readonly Lane[] = [],
): Promise<Lane[]> {
  const { warehouse, batch } = place;
  const free = connections - running.length;
  const ready = readySteps(place)
    .filter(({ step }) => !running.some((lane) => sameStep(lane.step, step)))
    .slice(0, free);
  const rows = ready.reduce((sum, { step }) => sum + (step.rows ?? rowsOf(step.parts)), 0);
  if (running.length === 0 && (free < 2 || rows < laneRows(stepRows))) return [];
  const lanes: Lane[] = [];
  for (const unfinished of ready) {
    const { step, progress } = unfinished;
    const share = Math.floor(free / ready.length);
    const inputs = inputsWithin(dueInputs(unfinished), stepRows * share);
    const slices = step.sliced
      ? await cutSlices({ ...warehouse, tx, parts: batch, stepRows }, step.sliced.fact, inputs, share)
      : [];
    if (slices.length < 2) {
      lanes.push({ ...nextAttempt(unfinished, stepRows), batch });
      continue;
    }
    let previous: Lane | undefined;
    for (const parts of slices) {
      const done_to = previous ? doneAfter(previous) : progress.done_to;
      const slice = { ...step, run: step.sliced!.run };
      previous = { step: slice, progress: { ...progress, done_to }, parts, batch, follows: previous?.progress.done_to };
      lanes.push(previous);
    }
  }
  // Where readers wait for writers, steps would deadlock on the ledger.
  return running.length > 0 || (lanes.length > 1 && (await rowVersioning(tx)) === 'always') ? lanes : [];
}

/** Runs the lanes, and whatever becomes ready while some still run. After a failure it lets the others end, and then throws. */
export async function runSideBySide(crew: Crew, first: readonly Lane[]): Promise<void> {
  const running = new Map<Lane, Promise<void>>();
  const failures: unknown[] = [];
  let ended = 0;
  const start = (lane: Lane): Promise<void> =>
    new Promise((onLocked) => {
      const end = runLane(crew, lane, onLocked)
        .catch((error: unknown) => {
          if (!(error instanceof OutOfTurn)) failures.push(error);
        })
        .finally(() => {
          running.delete(lane);
          ended++;
          onLocked();
        });
      running.set(lane, end);
    });
  const look = (busy: readonly Lane[]): Promise<Lane[]> =>
    crew.db.transaction(async (tx) => {
      await lockPublisher(tx, crew.name, 'shared');
      return chooseLanes(tx, await findPlace(crew.db, tx, crew.name), crew, busy);
    }, crew.deadline);

  let seen = 0;
  for (let lanes = first; ;) {
    // A slice waits for the lock of the one before it, which therefore has to hold it first.
    for (const lane of lanes) await start(lane);
    if (ended === seen) await Promise.race(running.values());
    seen = ended;
    if (running.size === 0) break;
    const goesOn = failures.length === 0 && crew.hasTime();
    lanes = goesOn ? await look([...running.keys()]).catch((error: unknown) => (failures.push(error), [])) : [];
  }
  if (failures.length > 0) throw failures.find((error) => !callsForTurns(error)) ?? failures[0];
}

async function runLane(crew: Crew, lane: Lane, onLocked: () => void): Promise<void> {
  const { db, name, stepRows } = crew;
  const { step, follows } = lane;
  const { done_to } = lane.progress;
  const ledger = ledgerOf(db.dialect, name);
  const wasDue = await db.transaction(async (tx) => {
    await lockPublisher(tx, name, 'shared');
    await lockStep(tx, ledger, step, done_to);
    onLocked();
    const place = await findPlace(db, tx, name);
    if (!isDue(lane, place)) return false;
    await carryOut(tx, place, lane, stepRows, async () => {
      if (follows !== undefined) {
        await lockStep(tx, ledger, step, follows);
        if ((await readProgress(tx, ledger))(step).done_to !== done_to) throw new OutOfTurn();
      }
      await lockCommon(tx, ledger);
    });
    await crew.beforeCommit(tx, lane);
    return true;
  }, crew.deadline);
  if (wasDue) crew.afterCommit(lane);
}

function isDue({ step, progress, batch, follows }: Lane, place: Place): boolean {
  const now = readySteps(place).find((each) => sameStep(each.step, step))?.progress;
  if (!now || idsOf(batch).join() !== idsOf(place.batch).join()) return false;
  return follows === undefined ? now.done_to === progress.done_to : now.done_to <= progress.done_to;
}
