// One step of the publisher's workflow, which passes only this state from step to step.
import { anyRow } from '../../databases/sql.ts';
import { LeaseLostError, releaseLease, renewLease } from '../../ledger/lease.ts';
import { utc } from '../../ledger/ledger-tables.ts';
import { recordStepFailure } from '../../ledger/open-loads.ts';
import { changeLedger, lockLedger, openStored, type StoredWarehouse } from '../../ledger/warehouse.ts';
import { publishStep, type StepResult } from '../../publish/publish.ts';
import type { Phase } from '../../publish/steps.ts';
import { namesOf } from '../../schema/layout.ts';
import { storable } from '../../staging/reject-log.ts';
import { BeforeError, runBefore } from '../before.ts';
import { lookupFeeds } from '../feeds.ts';
import { announceHolds } from './announce-holds.ts';
import { closeFinishedUploads } from './close-uploads.ts';
import { finishCompleteLoads } from './finish-loads.ts';
import { type Details, openIfMigrated, type Service } from './service.ts';
import { nextErrand } from './wake-publisher.ts';

/** A run then hands over to a new one, because a workflow's history has a limit. */
export const MOST_STEPS = 500;

export type NextStep = Phase | 'announce' | 'wait' | 'stop';

export interface PublisherState {
  readonly lease: string;
  /** How many this run has taken. */
  readonly steps: number;
  readonly next: NextStep;
  /** The attempt that has just run out of time. */
  readonly overran?: string | undefined;
}

type Outcome = Pick<PublisherState, 'next' | 'overran'>;

export async function takeStep(service: Service, state: PublisherState): Promise<PublisherState> {
  const { lease, steps } = state;
  const stored = await openStored(service.db, service.model.name);
  const outcome = await act(service, stored, state).catch((error: unknown): Outcome => {
    if (!(error instanceof LeaseLostError)) throw error;
    service.log(error.message);
    return { next: 'stop' };
  });
  return { lease, steps: steps + 1, ...outcome };
}

async function act(
  service: Service,
  stored: StoredWarehouse,
  { lease, steps, next, overran }: PublisherState,
): Promise<Outcome> {
  const { db, ledger } = stored;
  const { model, queues, deadline, timeUsed } = service;
  await db.transaction((tx) => renewLease(tx, ledger, lease));
  if (steps >= MOST_STEPS) {
    await changeLedger(stored, (tx) => releaseLease(tx, ledger, lease));
    await queues.sendPlan({ job: 'sweep' });
    return { next: 'stop' };
  }
  if (next === 'announce') return { next: await announce(service, stored, lease) };

  if (!(await tryBefore(service, stored))) {
    await changeLedger(stored, (tx) => releaseLease(tx, ledger, lease));
    return { next: 'stop' };
  }
  const about = ({ phase, target, parts }: StepResult): Details => ({
    phase,
    target,
    loads: [...new Set(parts.map(({ load_id }) => load_id))],
  });
  const step = await publishStep(db, model.name, {
    onStep(each) {
      if (each.parts.length > 0 && !each.overran)
        service.log('Took a step', { ...about(each), parts: each.parts.length });
    },
    async beforeCommit(tx, { parts, problem }) {
      if (problem) await recordStepFailure(tx, ledger, parts, storable(problem));
      await renewLease(tx, ledger, lease);
    },
    deadline,
    timeUsed,
    overran,
  });
  const { phase, parts } = step;
  if (step.overran) service.log('A step ran out of time', { ...about(step), parts: parts.length });
  if (step.problem) {
    service.log('Left a step out', { ...about(step), reason: step.problem });
    service.measure('FailedAfter', 1);
  }
  if (phase !== 'finish') return { next: step.next ?? 'announce', overran: step.overran };
  const loaded = parts
    .filter(({ state }) => state === 'publishing')
    .reduce((sum, part) => sum + part.rows_read - part.rows_filtered - part.rows_rejected, 0);
  service.measure('RowsLoaded', loaded);
  // Inputs that were held for an unknown key, or used a value that has changed, needn't wait for the next sweep.
  const lookedIn = namesOf(lookupFeeds(model));
  if (parts.some(({ feed }) => lookedIn.includes(feed))) await queues.sendPlan({ job: 'sweep' });
  return { next: 'announce' };
}

/** Runs `before` for the loads of the batch that have not had it. If it fails the batch waits, and each sweep tries again. */
async function tryBefore({ model, log, measure }: Service, stored: StoredWarehouse): Promise<boolean> {
  const { db, ledger } = stored;
  const due = `before_ran_at is null and load_id in (select load_id from ${ledger.parts} where state = 'publishing')`;
  if (model.before.length === 0 || !(await anyRow(db, `${ledger.loads} where ${due}`))) return true;
  try {
    await runBefore(db, model, async (tx) => {
      await lockLedger(tx, model.name);
      await tx.execute(`update ${ledger.loads} set before_ran_at = $1 where ${due}`, [utc()]);
    });
    return true;
  } catch (error) {
    if (!(error instanceof BeforeError)) throw error;
    log('Nothing can be published', { reason: error.message });
    measure('FailedAfter', 1);
    return false;
  }
}

/** Runs between batches, so `after` never sees one half published. */
async function announce(service: Service, stored: StoredWarehouse, lease: string): Promise<NextStep> {
  await announceHolds(service, stored);
  // `after` is written for its model's tables, so loads finish only once a new model has been applied.
  const warehouse = await openIfMigrated(service);
  await closeFinishedUploads(service, stored);
  if (warehouse) await finishCompleteLoads(service, warehouse);
  // Parts land under the ledger's lock too, so one that this misses finds the lease free.
  return changeLedger(stored, async (tx) => {
    const errand = await nextErrand(tx, stored, warehouse !== null);
    if (errand === null) await releaseLease(tx, stored.ledger, lease);
    return errand ?? 'stop';
  });
}
