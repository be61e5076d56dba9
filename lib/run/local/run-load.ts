// A whole load in one process: migrate, plan, stage, publish. On AWS the same operations run in separate functions.
import type { Database } from '../../databases/database.ts';
import { rehearse } from '../../databases/rehearse.ts';
import { sql } from '../../databases/sql.ts';
import { discoverTables } from '../../discover/discover-tables.ts';
import type { ReadOptions } from '../../discover/next-read.ts';
import { messageOf } from '../../errors.ts';
import { retryHeldFiles } from '../../ledger/holds.ts';
import { finishLoad, type Load, startLoad } from '../../ledger/loads.ts';
import { type FilePart, findFiles, idsOf, type Part, withIds } from '../../ledger/part.ts';
import { amendParts } from '../../ledger/transitions.ts';
import { changeLedger, type Warehouse } from '../../ledger/warehouse.ts';
import { fixingFeedsOf } from '../../model/lookups.ts';
import type { Feed, Model } from '../../model/model.ts';
import type { StepResult } from '../../publish/publish.ts';
import { namesOf, targetsOf } from '../../schema/layout.ts';
import { isTableFeed } from '../../sources/tables/feed-table.ts';
import { Sources, type SourceUrls } from '../../sources/tables/sources.ts';
import { checkReads } from '../../staging/checks/check-inputs.ts';
import type { StageOptions } from '../../staging/stage.ts';
import { conclude, type Ending, runAfter, whyAfterWaits } from '../conclude.ts';
import { recallCutOff } from '../cut-off.ts';
import { chooseFeeds, inRounds } from '../feeds.ts';
import { changesOf, prepareWarehouse } from '../prepare.ts';
import { goneNotice, staleTables } from '../read-again.ts';
import { planReloads } from '../reload.ts';
import { loadNotices, partsToReport } from '../report-load.ts';
import { inputOpener, inTurns } from '../stage-all.ts';
import {
  type DimensionSummary,
  type InputSummary,
  keptInputs,
  summarizeDimensions,
  summarizeInputs,
} from '../summary.ts';
import { PhaseClock, type PhaseTime } from './phase-clock.ts';
import { inFolder, inStore, type Place, type StorePlace } from './places.ts';
import { publishEarly } from './publish-early.ts';
import { createPublisher, type Publisher } from './publisher.ts';
import { stageHere } from './stage-here.ts';
import type { ThreadSetup } from './stage-threads.ts';

export interface LoadRequest extends ReadOptions {
  readonly folder: string | StorePlace;
  /** The feeds to load. By default, all. */
  readonly feeds?: readonly string[] | undefined;
  /** A wall-clock datetime to use for the time of delivery. */
  readonly at?: string | undefined;
  readonly startedBy?: string | undefined;
  readonly force?: boolean | undefined;
  readonly dryRun?: boolean | undefined;
  readonly reload?: string | undefined;
  /** The model's file, which is never an input. */
  readonly modelFile?: string | undefined;
  /** Allows staging on worker threads. */
  readonly threads?: ThreadSetup | undefined;
  /** By default, the environment gives them. */
  readonly sourceUrls?: SourceUrls | undefined;
  readonly stepRows?: number | undefined;
  readonly log?: StageOptions['log'];
  readonly onProgress?: (activity: string) => void;
  /** Stops the load, which rejects with the signal's reason. The next load carries on. */
  readonly signal?: AbortSignal | undefined;
}

export interface LoadSummary {
  readonly load: number;
  readonly state: Ending;
  readonly dryRun: boolean;
  readonly tableChanges: readonly string[];
  readonly notices: readonly string[];
  /** Files that the feeds take, whether or not they are new. */
  readonly filesSeen: number;
  readonly inputs: readonly InputSummary[];
  readonly dimensions: readonly DimensionSummary[];
  /** What went wrong that is not the data's fault. The next load tries it again. */
  readonly failures: readonly Failure[];
  readonly phases: readonly PhaseTime[];
}

export interface Failure {
  readonly input: string;
  readonly reason: string;
}

interface Run {
  readonly warehouse: Warehouse;
  readonly load: Load;
  readonly place: Place;
  readonly feeds: readonly Feed[];
  readonly failures: Failure[];
  readonly notices: string[];
  readonly publish: Publisher;
  /** The files that it set out to stage. */
  readonly taken: Set<number>;
  readonly request: LoadRequest;
  readonly sources: Sources;
  readonly clock: PhaseClock;
}

export async function runLoad(db: Database, model: Model, request: LoadRequest): Promise<LoadSummary> {
  request.signal?.throwIfAborted();
  const feeds = chooseFeeds(model, request.feeds);
  const place =
    typeof request.folder === 'string' ? inFolder(request.folder, request.modelFile) : inStore(request.folder);
  const sources = new Sources(request.sourceUrls, { connections: db.connections });
  try {
    // A source that is not set is a mistake in the command, so it stops the load before anything changes.
    for (const { origin } of feeds.filter(isTableFeed)) await sources.open(origin.source);
    const work = (into: Database): Promise<LoadSummary> => loadInto(into, model, { request, place, feeds, sources });
    return await (request.dryRun ? rehearse(db, work) : work(db));
  } finally {
    await sources.close();
  }
}

async function loadInto(
  db: Database,
  model: Model,
  given: Pick<Run, 'request' | 'place' | 'feeds' | 'sources'>,
): Promise<LoadSummary> {
  const { request, place, feeds } = given;
  const { reload, signal, dryRun = false } = request;
  const clock = new PhaseClock();
  request.onProgress?.('Preparing the tables');
  const publish = createPublisher(db, model, dryRun);
  const { warehouse, migration } = await prepareWarehouse(db, model, () =>
    publish({ onStep: () => signal?.throwIfAborted() }),
  );
  clock.lap('migrate');
  const load = await startLoad(warehouse, {
    startedBy: request.startedBy ?? 'program',
    clock: request.at,
    force: request.force,
  });
  const run: Run = { ...given, warehouse, load, clock, publish, notices: [], failures: [], taken: new Set() };
  try {
    request.onProgress?.('Looking for new inputs');
    signal?.throwIfAborted();
    const plan = await place.discover(warehouse, load, feeds);
    if (reload !== undefined) await planReloads(warehouse, load, plan.standing, reload);
    run.failures.push(...plan.unreadable.map(({ path, reason }) => ({ input: path, reason })));
    for (const round of inRounds(model, feeds)) {
      await loadFeeds(run, round, await planRound(run, round, plan.standing));
      // What has just come or gone may have fixed other values than those that later files were judged by.
      const fixing = round.filter((feed) => !isTableFeed(feed) && fixingFeedsOf(model, feed.name).length > 0);
      if (fixing.length > 0) await loadFeeds(run, fixing, await planRound(run, fixing, plan.standing));
    }

    const parts = await partsToReport(warehouse, { ...run, isHere: place.has });
    noteUnfinished(run, parts);
    run.failures.push(...(await keptInputs(warehouse, load.id)));
    signal?.throwIfAborted();
    const { state, waits, error } = await conclude(warehouse, {
      loadId: load.id,
      parts,
      failed: run.failures.length > 0,
      after: async () => (dryRun ? { waits: await whyAfterWaits(db, warehouse) } : runAfter(warehouse)),
    });
    if (error) run.failures.push({ input: 'after', reason: error.message });
    const dimensions = await summarizeDimensions(warehouse, sql`published_at >= ${load.startedAt}`);
    const inputs = await summarizeInputs(warehouse, parts);
    clock.lap('finish');
    return {
      load: load.id,
      state,
      dryRun,
      tableChanges: migration.stored ? changesOf(migration) : [],
      notices: [
        ...migration.notices,
        ...(await loadNotices(warehouse, { load, feeds, reload })),
        ...run.notices,
        ...(dryRun && model.before.length > 0 ? ['A dry run does not run the "before" statements.'] : []),
        ...(waits ? [waits] : []),
      ],
      filesSeen: plan.files,
      inputs,
      dimensions,
      failures: run.failures,
      phases: clock.times,
    };
  } catch (error) {
    // The first error is the one to report, even if the database has gone for good.
    await finishLoad(warehouse, load.id, 'failed').catch(() => {});
    throw error;
  }
}

/** Plans the reads of these feeds' tables, and the reading again of whatever used a looked-up value that has changed. */
async function planRound(run: Run, feeds: readonly Feed[], standing: readonly FilePart[]): Promise<Part[]> {
  const { warehouse, load, request, sources } = run;
  const { versions, gone } = await run.place.findRereads(warehouse, feeds, standing);
  await planReloads(warehouse, load, versions, '**');
  if (gone.length > 0) run.notices.push(goneNotice(gone));

  const stale = await staleTables(warehouse, feeds);
  const ranges: Part[] = [];
  for (const chosen of [
    { feeds: feeds.filter((feed) => !stale.includes(feed)) },
    ...(stale.length > 0 ? [{ feeds: stale, full: true }] : []),
  ]) {
    const tables = await discoverTables(warehouse, load, { ...request, ...chosen, sources });
    run.failures.push(...tables.failures.map(({ feed, reason }) => ({ input: feed, reason })));
    ranges.push(...tables.parts);
  }
  return ranges;
}

async function loadFeeds(run: Run, feeds: readonly Feed[], ranges: readonly Part[]): Promise<void> {
  const { warehouse, load, request, place, clock } = run;
  const { db, ledger } = warehouse;
  request.signal?.throwIfAborted();
  const isOurs = (part: Part): boolean => place.has(part) && namesOf(feeds).includes(part.feed);
  await retryHeldFiles(warehouse, load, isOurs);
  const unsettled = (await findFiles(db, ledger, sql`state in ('pending', 'staged')`)).filter(isOurs);
  if (load.force)
    await changeLedger(warehouse, (tx) => amendParts(tx, ledger, { is_forced: true }, withIds(idsOf(unsettled))));
  const files = unsettled.filter(({ state }) => state === 'pending');
  for (const { part_id } of files) run.taken.add(part_id);
  await recallCutOff(warehouse, files, place);
  clock.lap('plan');
  for (const inputs of inTurns(warehouse.model, [...files, ...ranges])) await stageAndPublish(run, feeds, inputs);
}

async function stageAndPublish(run: Run, feeds: readonly Feed[], inputs: readonly Part[]): Promise<void> {
  const { warehouse, load, request, place, sources, clock } = run;
  const { signal, log, stepRows } = request;
  let rowsRead = 0;
  const onRows = (rows: number): void => {
    rowsRead += rows;
    request.onProgress?.(`Reading: ${rowsRead.toLocaleString('en')} rows`);
  };
  const threads = request.dryRun || !place.isFolder ? undefined : request.threads;
  // Phases are listed in the order in which they are first timed.
  clock.lap('stage');
  const counted = new Set<string>();
  /** Notes a step, and returns the rows that it is the first of its phase and batch to handle. */
  const note = (step: StepResult): number => {
    if (step.problem) run.failures.push({ input: step.target ?? 'publishing', reason: step.problem });
    signal?.throwIfAborted();
    if (step.phase === 'admit') counted.clear();
    const rows = counted.has(step.phase) ? 0 : rowsHandled(warehouse, step);
    counted.add(step.phase);
    return rows;
  };
  // A store's moves are followed between staging and publishing.
  const early = place.afterStaging
    ? null
    : publishEarly(warehouse, inputs, {
        stepRows,
        rowsRead: () => rowsRead,
        onStep: (step, ms) => clock.overlap(step.phase, note(step), ms),
      });
  const options = { open: inputOpener(sources, place.open), log, onRows, signal, onStaged: early?.onStaged };
  const failures = await stageHere(warehouse, early?.inputs ?? inputs, options, threads).finally(early?.end);
  run.failures.push(...failures.map(({ part, error }) => ({ input: part.path, reason: messageOf(error) })));
  await place.afterStaging?.(
    warehouse,
    load,
    inputs.filter((part): part is FilePart => part.kind === 'file'),
  );
  clock.lap('stage', rowsRead);

  const onStep = (step: StepResult): void => {
    if (step.next) request.onProgress?.(`Publishing: ${step.next}`);
    clock.lap(step.phase, note(step));
  };
  if (feeds.some(isTableFeed)) await changeLedger(warehouse, (tx) => checkReads(tx, warehouse));
  await run.publish({ stepRows, onStep });
}

/** No worker will come back for a file that this load took and could not finish, so that is a failure. */
function noteUnfinished({ failures, taken }: Run, parts: readonly Part[]): void {
  for (const { part_id, state, path, reason } of parts) {
    if (!taken.has(part_id) || failures.some(({ input }) => input === path)) continue;
    if (state === 'staged') failures.push({ input: path, reason: 'It waits for an earlier version of the file.' });
    if (state === 'superseded' && !parts.some((later) => later.path === path && later.part_id > part_id))
      failures.push({ input: path, reason: reason! });
  }
}

/** The rows of a step's batch that its phase has to do with. */
function rowsHandled({ layout }: Warehouse, { phase, parts }: StepResult): number {
  if (phase === 'admit' || phase === 'finish') return 0;
  const kind = phase === 'dimensions' ? 'dimension' : 'fact';
  const concerned = parts.filter(({ feed }) => targetsOf(layout, feed).some((target) => target.kind === kind));
  return concerned.reduce((sum, { rows_read }) => sum + rows_read, 0);
}
