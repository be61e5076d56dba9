// What `withdraw` and `undo` ask of the ledger. The publisher does the rest, in this process or in the workflow.
import { query, raw, sql } from '../../databases/sql.ts';
import { NotKeptError, NotReadyError } from '../../errors.ts';
import type { Load } from '../../ledger/loads.ts';
import { IN_FORCE, type Part } from '../../ledger/part.ts';
import { recallParts, withdrawUnpublished } from '../../ledger/transitions.ts';
import { readState, type StoredWarehouse, withBothLocks } from '../../ledger/warehouse.ts';
import type { Tables } from '../../publish/deliveries/log.ts';
import { findPruned } from '../../publish/deliveries/standing.ts';
import { dropUnusedStageTables } from '../../publish/finish.ts';
import { mirrorChanges } from '../../publish/mirror/mirror.ts';
import { hasWorkToPublish } from '../../publish/publish.ts';
import { withoutDroppedTables } from '../../schema/target-tables.ts';
import { chooseFiles, type Withdrawal } from './choose-files.ts';
import { chooseLoad, type Undoing } from './choose-load.ts';

export type TakeBack = (({ readonly command: 'withdraw' } & Withdrawal) | ({ readonly command: 'undo' } & Undoing)) & {
  /** Goes ahead although rows that should return are no longer kept. */
  readonly force?: boolean | undefined;
};

export interface Choice {
  readonly parts: readonly Part[];
  /** Words for `status`. */
  readonly why: string;
}

const NAMED_INPUTS = 5;

/** The request as it would be typed. */
export const commandOf = (request: TakeBack): string =>
  (request.command === 'undo' ? ['undo', request.load] : ['withdraw', ...request.files, request.last && '--last'])
    .filter(Boolean)
    .join(' ');

/** Runs `work` between batches, with the warehouse to itself. Throws NotReadyError while anything can still be published. */
export function betweenBatches<Result>(
  { db, ledger, layout: { name } }: StoredWarehouse,
  work: (tables: Tables) => Promise<Result>,
): Promise<Result> {
  return withBothLocks(db, name, async (tx) => {
    if (await hasWorkToPublish(tx, name)) throw new NotReadyError('Rows that are staged have to be published first.');
    const tables = { tx, ledger, layout: await withoutDroppedTables(tx, (await readState(tx, name)).layout) };
    const result = await work(tables);
    const [latest] = await tx.query(`select max(load_id) as id from ${ledger.loads}`);
    await mirrorChanges(tables, Number(latest!.id));
    return result;
  });
}

/** Chooses the parts, and recalls them under a load that `start` records. Null if there are none. */
export async function recall(tables: Tables, request: TakeBack, start: () => Promise<Load>): Promise<Load | null> {
  const { tx, ledger } = tables;
  const { parts, why } = await (request.command === 'undo'
    ? chooseLoad(tables, request)
    : chooseFiles(tables, request));
  if (parts.length === 0) return null;
  const published = parts.filter(({ state }) => IN_FORCE.includes(state));
  if (!request.force) await refusePruned(tables, published);
  const load = await start();
  await recallParts(tx, ledger, published, why, load.id);
  await withdrawUnpublished(tx, ledger, parts, why, load.id);
  await dropUnusedStageTables(tx, tables, parts);
  return load;
}

async function refusePruned(tables: Tables, parts: readonly Part[]): Promise<void> {
  const pruned = await findPruned(tables, parts);
  const lines = [
    ...new Set(
      pruned.map(
        ({ target, delivery: { path, stands } }) =>
          `  ${target.name}: ${stands ? `the rows of an earlier version of ${path}` : `the rows that ${path} overwrote or removed`}`,
      ),
    ),
  ];
  if (lines.length === 0) return;
  throw new NotKeptError(
    [
      'Nothing was taken back, since these rows would have to return, and are no longer kept (see retention.days):',
      ...lines.slice(0, NAMED_INPUTS),
      ...(lines.length > NAMED_INPUTS ? [`  and ${lines.length - NAMED_INPUTS} more`] : []),
      'To go ahead without them, add --force. Then bring them back with load --reload, or load --full for a table.',
    ].join('\n'),
  );
}

/** A command that was cut short is finished when it is given again. Starting anew would go one load or version further back. */
export async function interruptedLoad({ db, ledger }: StoredWarehouse, command: string): Promise<number | undefined> {
  const [row] = await query<{ load_id: number }>(
    db,
    sql`select load_id from ${raw(ledger.loads)}
      where load_id = (select max(load_id) from ${raw(ledger.loads)}) and state = 'running' and command = ${command}`,
  );
  return row?.load_id;
}
