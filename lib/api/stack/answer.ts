// A worker's side of the calls. One that changes the warehouse only starts a load, which the caller then follows.
import { z } from 'zod/v3';
import { until } from '../../databases/interrupt.ts';
import { sql } from '../../databases/sql.ts';
import { UsageError } from '../../errors.ts';
import type { RejectedInput } from '../../inspect/rejects/input.ts';
import { findTroubledParts, readRejects } from '../../inspect/rejects/read.ts';
import { readStatus, type Status } from '../../inspect/status/status.ts';
import { findParts, type Part, withIds } from '../../ledger/part.ts';
import { openStored, type StoredWarehouse, type Warehouse } from '../../ledger/warehouse.ts';
import { endingOf } from '../../run/conclude.ts';
import { chooseFeeds } from '../../run/feeds.ts';
import { type CommandSummary, summarizeCommand } from '../../run/local/run-command.ts';
import { type ErasedSummary, type EraseSummary, runErase, summarizeErased } from '../../run/local/run-erase.ts';
import type { Failure, LoadSummary } from '../../run/local/run-load.ts';
import { runTakeBack, summarizeTakeBack, type TakeBackSummary } from '../../run/local/run-take-back.ts';
import { applyModel } from '../../run/queued/apply-model.ts';
import { startErase, startTakeBack } from '../../run/queued/commands.ts';
import { follow, type UnderWay } from '../../run/queued/follow.ts';
import { surveyed } from '../../run/queued/plan-files.ts';
import { readRequest } from '../../run/queued/plan-request.ts';
import { planRequested } from '../../run/queued/plan.ts';
import { rehearseLoad } from '../../run/queued/rehearse-load.ts';
import type { Service } from '../../run/queued/service.ts';
import { loadNotices, partsToReport } from '../../run/report-load.ts';
import { summarizeDimensions, summarizeInputs } from '../../run/summary.ts';
import { lookAt } from '../../run/upgraded.ts';
import { namesOf } from '../../schema/layout.ts';
import { type CallName, CALLS, type Given, PROTOCOL } from './calls.ts';

const startedBy = 'command line';
/** An answer takes no further input's rejects once it is this long, or has this many. */
const PAGE = { characters: 2_000_000, inputs: 200 };

type TroubledInput = Pick<Part, 'part_id' | 'feed' | 'path'>;

export interface Answers {
  status: Status;
  findRejects: { feeds: string[]; current: TroubledInput[]; earlier: TroubledInput[] };
  /** Those of the first `taken` parts. */
  readRejects: { inputs: RejectedInput[]; taken: number };
  apply: string[];
  rehearseLoad: LoadSummary;
  startLoad: { load: number; failures: Failure[]; filesSeen: number };
  followLoad: UnderWay | Omit<LoadSummary, 'filesSeen' | 'phases'>;
  rehearseTakeBack: TakeBackSummary;
  startTakeBack: { load: number | null };
  followTakeBack: UnderWay | TakeBackSummary;
  rehearseErase: EraseSummary;
  startErase: ErasedSummary & { load: number };
  followErase: UnderWay | CommandSummary;
}

const ANSWERS: { [Name in CallName]: (service: Service, given: Given<Name>) => Promise<Answers[Name]> } = {
  status: (service, { loads }) => look(service, (warehouse) => readStatus(warehouse, loads)),
  findRejects: (service) =>
    look(service, async (warehouse) => {
      const { current, earlier } = await findTroubledParts(warehouse);
      const named = ({ part_id, feed, path }: Part): TroubledInput => ({ part_id, feed, path });
      return { feeds: namesOf(service.model.feeds), current: current.map(named), earlier: earlier.map(named) };
    }),
  readRejects: (service, { parts }) => look(service, (warehouse) => pageOfRejects(warehouse, parts)),
  apply: applyModel,
  rehearseLoad: (service, request) => rehearseLoad(service, { ...request, startedBy }),
  async startLoad(service, request) {
    const { store, seen } = surveyed(service.store, chooseFeeds(service.model, request.feeds));
    const { load, failures } = await planRequested({ ...service, store }, { ...request, startedBy });
    return { load, failures: failures.map(({ feed, reason }) => ({ input: feed, reason })), filesSeen: seen.size };
  },
  followLoad: (service, given) => look(service, (warehouse) => followLoad(service, warehouse, given)),
  rehearseTakeBack: ({ db, model, deadline }, request) =>
    runTakeBack(until(db, deadline), model, { ...request, startedBy, dryRun: true }),
  startTakeBack: async (service, { request, callId }) => ({
    load: await startTakeBack(service, request, { startedBy, messageId: callId }),
  }),
  followTakeBack: (service, { load }) =>
    look(service, async (warehouse) => {
      const ended = await followCommand(warehouse, load);
      return 'activity' in ended ? ended : { ...(await summarizeTakeBack(warehouse, load)), ...ended };
    }),
  rehearseErase: ({ db, model, deadline }, request) =>
    runErase(until(db, deadline), model, { ...request, startedBy, dryRun: true, hasBucket: true }),
  async startErase(service, request) {
    const erased = await startErase(service, request, { startedBy });
    return { ...summarizeErased(erased), load: erased.load };
  },
  followErase: (service, { load }) => look(service, (warehouse) => followCommand(warehouse, load)),
};

const Call = z.object({ protocol: z.number(), name: z.string(), given: z.unknown() });

export function answer(service: Service, call: unknown): Promise<unknown> {
  const { protocol, name, given } = readRequest(Call, call);
  if (protocol !== PROTOCOL || !Object.hasOwn(CALLS, name))
    throw new UsageError('The stack runs another release of Starload. Use the one that it was deployed with.');
  const work = ANSWERS[name as CallName] as (service: Service, given: unknown) => Promise<unknown>;
  return work(service, readRequest<unknown>(CALLS[name as CallName], given));
}

/** Works whether or not the worker's model has been applied. */
const look = <Result>({ db, model }: Service, work: (warehouse: Warehouse) => Promise<Result>): Promise<Result> =>
  lookAt(db, model.name, async (seen) => work({ ...(await openStored(seen, model.name)), model }));

async function pageOfRejects(warehouse: StoredWarehouse, wanted: number[]): Promise<Answers['readRejects']> {
  const ids = wanted.slice(0, PAGE.inputs);
  const parts = await findParts(warehouse.db, warehouse.ledger, withIds(ids));
  const inputs: RejectedInput[] = [];
  let [taken, characters] = [0, 0];
  for (; taken < ids.length && characters < PAGE.characters; taken++) {
    const part = parts.find(({ part_id }) => part_id === ids[taken]);
    if (!part) continue;
    inputs.push(await readRejects(warehouse, part));
    characters += JSON.stringify(inputs.at(-1)).length;
  }
  return { inputs, taken };
}

async function followCommand(warehouse: Warehouse, load: number | null): Promise<UnderWay | CommandSummary> {
  const ended = load === null ? { failures: [], waits: undefined } : await follow(warehouse, load);
  if ('activity' in ended) return ended;
  return summarizeCommand(warehouse, { load, dryRun: false, failures: ended.failures }, ended.waits);
}

async function followLoad(
  { store }: Service,
  warehouse: Warehouse,
  given: Given<'followLoad'>,
): Promise<Answers['followLoad']> {
  const feeds = chooseFeeds(warehouse.model, given.feeds);
  const ended = await follow(warehouse, given.load, namesOf(feeds));
  if ('activity' in ended) return ended;
  const { startedAt, waits } = ended;
  const load = { id: given.load, startedAt };
  const failures = [...given.failures, ...ended.failures];
  const isHere = ({ location }: Part): boolean => location === store.location;
  const parts = await partsToReport(warehouse, { load, feeds, isHere, failures });
  return {
    load: load.id,
    state: endingOf(failures.length > 0, parts, waits),
    dryRun: false,
    tableChanges: [],
    notices: [...(await loadNotices(warehouse, { load, feeds, reload: given.reload })), ...(waits ? [waits] : [])],
    inputs: await summarizeInputs(warehouse, parts),
    dimensions: await summarizeDimensions(warehouse, sql`published_at >= ${startedAt}`),
    failures,
  };
}
