// Publishes while a load still stages: the members as soon as they are all there, and facts a full batch at a time.
import { filesOf, idsOf, type Part } from '../../ledger/part.ts';
import { changeLedger, type Warehouse } from '../../ledger/warehouse.ts';
import { feedsMembers } from '../../publish/choose-batch.ts';
import { publishStep, STEP_ROWS, type StepResult } from '../../publish/publish.ts';
import { laneRows } from '../../publish/slices.ts';
import { checkReads } from '../../staging/checks/check-inputs.ts';
import type { HereOptions } from './stage-here.ts';

/** A guess, which only decides whether a load is large enough. */
const BYTES_PER_ROW = 40;

export interface EarlyPublisher {
  /** The inputs, in the order in which to stage them. */
  readonly inputs: readonly Part[];
  readonly onStaged: HereOptions['onStaged'];
  /** Waits for the steps that are running, and throws what stopped one. */
  readonly end: () => Promise<void>;
}

export interface EarlyOptions {
  readonly stepRows: number | undefined;
  readonly rowsRead: () => number;
  /** Told of each step, and of how long it is since the last, or since publishing was taken up. */
  readonly onStep: (step: StepResult, ms: number) => void;
}

export function publishEarly(
  warehouse: Warehouse,
  inputs: readonly Part[],
  { stepRows = STEP_ROWS, rowsRead, onStep }: EarlyOptions,
): EarlyPublisher {
  const { db, layout, model } = warehouse;
  const members = inputs.filter((part) => feedsMembers(layout, part));
  const others = inputs.filter((part) => !feedsMembers(layout, part));
  const rows = others.reduce(
    (sum, part) => sum + (part.kind === 'file' ? part.bytes / BYTES_PER_ROW : laneRows(stepRows) / 2),
    0,
  );
  // `before` may change what is still to be read, and must not run for a load that then fails to read.
  if (db.connections < 2 || model.before.length > 0 || rows < laneRows(stepRows))
    return { inputs, onStaged: undefined, end: async () => {} };

  const [unstaged, awaited] = [new Set(idsOf(inputs)), new Set(idsOf(members))];
  let rowsForNextTry = members.length > 0 ? 0 : stepRows;
  let running: Promise<void> | undefined;
  let failure: { error: unknown } | undefined;

  async function publish(connections: number): Promise<void> {
    let last = performance.now();
    const timed = (step: StepResult): void => {
      onStep(step, performance.now() - last);
      last = performance.now();
    };
    if (inputs.some(({ kind }) => kind === 'range')) await changeLedger(warehouse, (tx) => checkReads(tx, warehouse));
    const options = { stepRows, connections, isEarly: true, onStep: timed };
    // What is left when staging ends goes on with all the connections.
    while (unstaged.size > 0 && (await publishStep(db, model.name, options)).next !== null);
  }

  // Files have their stamps already, but ranges get theirs in the order in which they are read.
  const first = new Set<Part>(filesOf(members));
  return {
    inputs: [...first, ...inputs.filter((part) => !first.has(part))],
    async onStaged(group, connections) {
      for (const { part_id } of group) for (const ids of [unstaged, awaited]) ids.delete(part_id);
      if (running || failure || connections < 1 || awaited.size > 0 || rowsRead() < rowsForNextTry) return;
      rowsForNextTry = rowsRead() + stepRows;
      running = publish(connections).catch((error: unknown) => void (failure = { error }));
      await running;
      running = undefined;
    },
    async end() {
      unstaged.clear();
      await running;
      if (failure) throw failure.error;
    },
  };
}
