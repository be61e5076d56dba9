// Stages parts: read, run the row flow, bulk-copy, and record the result, all in one transaction.
import type { Queryable, Transaction } from '../databases/database.ts';
import { analyze, sql } from '../databases/sql.ts';
import type { Table } from '../databases/table.ts';
import { InputError, InputGoneError } from '../errors.ts';
import type { OnHabit } from '../flow/outcome.ts';
import { revisionOf } from '../ledger/holds.ts';
import { recordUses } from '../ledger/lookup-uses.ts';
import { findParts, idsOf, type InputPart, inputsOf, nextStamp, type Part, withIds } from '../ledger/part.ts';
import { amendParts } from '../ledger/transitions.ts';
import type { Warehouse } from '../ledger/warehouse.ts';
import type { Value } from '../model/column-type.ts';
import type { Feed } from '../model/model.ts';
import { named, namesOf } from '../schema/layout.ts';
import { mentionsIndex, mentionsTable, rowsTable, stageShape } from '../schema/stage-tables.ts';
import { readWrittenTables } from '../schema/written-tables.ts';
import type { RecordBatch } from '../sources/records.ts';
import { checkInputs, checkReads } from './checks/check-inputs.ts';
import { withCheckedColumns } from './checks/figures.ts';
import { rejectConflicts } from './conflicts.ts';
import { copyWithErrands, type Errand } from './errands.ts';
import { InputLookups } from './lookups/input-lookups.ts';
import { LookupTables } from './lookups/lookup-tables.ts';
import { acceptStranded, awaitLookupFeeds, lookupRefusals, lookupsMoved } from './lookups/readiness.ts';
import { awaitEarlierInputs, checkFixed, checkMembers } from './member-checks.ts';
import { PartReader } from './part-reader.ts';
import { recordStaging } from './record-staging.ts';
import type { Staged } from './reject-staged.ts';
import { dropUnlessUsed, newStageName, withStageTables } from './stage-transaction.ts';
import { TableChecks } from './table-checks.ts';

/** One connection runs one copy at a time, so mentions wait in memory for a pause in the rows. */
const MENTIONS_IN_MEMORY = 50_000;
/** A mention keeps alive the chunk of the file that its key was cut from, so even a few wait only for so many rows. */
const MENTIONS_WAIT_ROWS = 250_000;

export interface StageOptions {
  /** Reads a part's records. It may be called more than once for a part. An InputError holds the part. */
  readonly open: (part: InputPart, feed: Feed) => AsyncIterable<RecordBatch>;
  /** Receives the `log` calls of the model's functions. */
  readonly log?: (part: Part, message: string, details?: Record<string, unknown>) => void;
  readonly onRows?: (rows: number) => void;
  /** Rolls the staging back between batches. The parts stay pending. */
  readonly signal?: AbortSignal | undefined;
}

/**
 * Stages pending parts of one feed into one new table, and returns those that it settled or staged.
 * A part that is no longer pending is passed over, so a repeated call does no harm.
 */
export async function stageParts(
  warehouse: Warehouse,
  partIds: readonly number[],
  options: StageOptions,
): Promise<Part[]> {
  const { db, ledger, model } = warehouse;
  const stillPending = async (from: Queryable): Promise<InputPart[]> =>
    inputsOf(await findParts(from, ledger, sql`${withIds(partIds)} and state = 'pending'`));
  const [first] = await stillPending(db);
  if (!first) return [];
  const feed = named(model.feeds, first.feed);
  const staged = stagedIn(warehouse, feed, newStageName(first.part_id));

  return withStageTables(warehouse, tablesOf(staged), async (tx) => {
    const parts = await stillPending(tx);
    if (parts.some((part) => part.feed !== feed.name))
      throw new Error(`Parts ${idsOf(parts).join(', ')} are of several feeds`);
    if (parts.length === 0) return dropUnlessUsed(tx, warehouse, staged.rows.name).then(() => []);
    const staging = await beginStaging(tx, warehouse, staged, parts, options);
    await copyRows(tx, staging, options);
    return finishStaging(tx, warehouse, staging, options);
  });
}

export function stagedIn({ layout }: Warehouse, feed: Feed, name: string): Staged {
  const shape = withCheckedColumns(stageShape(layout, feed.name), feed);
  return { layout, shape, rows: rowsTable(layout, shape, name), mentions: mentionsTable(layout, shape, name) };
}

/** Makes sure that the parts can be read now, and gives each its reader. */
export async function beginStaging(
  tx: Transaction,
  warehouse: Warehouse,
  staged: Staged,
  parts: readonly InputPart[],
  options: StageOptions & { readonly onHabit?: OnHabit },
  Reader = PartReader,
): Promise<Staging> {
  const { ledger, layout, model } = warehouse;
  const { shape } = staged;
  const feed = named(model.feeds, shape.feed.name);
  const written = await readWrittenTables(tx, layout, feed.name);
  const revision = await revisionOf(tx, warehouse, feed, written);
  await awaitLookupFeeds(tx, warehouse, feed);
  await awaitEarlierInputs(tx, warehouse, parts);
  // A range shows its table as it is now, so it is stamped now, however long ago it was planned.
  const stamp = feed.origin.kind === 'table' ? await nextStamp(tx, ledger) : null;

  const tables = new LookupTables(tx, warehouse);
  const checks = new TableChecks(tx, layout, shape, written);
  const inputs = parts.map((part): Input => {
    const log = (message: string, details?: Record<string, unknown>): void => options.log?.(part, message, details);
    const context = { path: part.path, timeZone: model.timeZone, now: part.delivered_at, log };
    const lookups = new InputLookups(model, feed, context, tables, (other) => options.open(part, other));
    const reader = new Reader(
      part,
      feed,
      { ...context, lookups: lookups.answers, onHabit: options.onHabit },
      layout,
      shape,
      checks,
    );
    return { lookups, reader, checks };
  });
  const refusalOf = await lookupRefusals(tx, warehouse, feed);
  for (const { reader } of inputs) {
    const reason = refusalOf({ ...reader.part, stamp: stamp ?? reader.part.stamp });
    if (reason) reader.failure = { state: 'held', reason };
  }
  return { staged, feed, inputs, revision, stamp };
}

const isSound = ({ failure }: PartReader): boolean => !failure;

/** Checks what only the staged rows as a whole can show, and records the result. */
export async function finishStaging(
  tx: Transaction,
  warehouse: Warehouse,
  { staged, feed, inputs, revision, stamp }: Staging,
  options: StageOptions,
): Promise<Part[]> {
  const { ledger } = warehouse;
  const readers = inputs.map(({ reader }) => reader);
  const index = staged.mentions && mentionsIndex(staged.shape, staged.mentions);
  if (index) await tx.execute(tx.dialect.createIndex(staged.mentions!, index));
  for (const table of tablesOf(staged)) await analyze(tx, tx.dialect.table(table));
  await rejectConflicts(tx, staged, readers.filter(isSound));
  const memberUses = [
    ...(await checkMembers(tx, staged, readers.filter(isSound))),
    ...(await checkFixed(tx, ledger, staged, readers.filter(isSound), stamp)),
  ];
  for (const reader of readers) await describeLateRejects(reader, feed, options);
  const figures = await checkInputs(tx, staged, feed, readers.filter(isSound));
  options.signal?.throwIfAborted();
  const recorded = await recordStaging(tx, warehouse, readers, { table: staged.rows.name, revision, stamp });

  const kept = idsOf(recorded.filter(({ state }) => state === 'staged'));
  const uses = [...inputs.flatMap(({ reader, lookups }) => lookups.usesOf(reader.part)), ...memberUses].filter(
    ({ part_id }) => kept.includes(part_id),
  );
  if (uses.length > 0) await recordUses(tx, warehouse, uses, await lookupsMoved(tx, warehouse, feed, revision));
  await acceptStranded(
    tx,
    warehouse,
    feed,
    readers.map(({ part }) => part).filter(({ part_id }) => kept.includes(part_id)),
  );
  if (feed.origin.kind === 'files' || !feed.checks) return recorded;
  for (const id of kept) await amendParts(tx, ledger, { figures: JSON.stringify(figures.get(id)) }, withIds([id]));
  await checkReads(tx, warehouse);
  return findParts(tx, ledger, withIds(idsOf(recorded)));
}

export const tablesOf = ({ rows, mentions }: Staged): Table[] => (mentions ? [rows, mentions] : [rows]);

interface Input {
  readonly reader: PartReader;
  readonly lookups: InputLookups;
  readonly checks: TableChecks;
}

export interface Staging {
  readonly staged: Staged;
  readonly feed: Feed;
  readonly inputs: readonly Input[];
  readonly revision: string;
  readonly stamp: number | null;
}

export async function copyRows(
  tx: Transaction,
  { staged, feed, inputs }: Staging,
  options: StageOptions,
): Promise<void> {
  const mentions: Value[][] = [];
  let waited = 0;
  const copyMentions: Errand = async () => {
    waited = 0;
    if (mentions.length > 0)
      await tx.copy(staged.mentions!, [padded(mentions.splice(0), staged.mentions!.columns.length)]);
  };
  async function* readAll(): AsyncGenerator<Value[][] | Errand, void> {
    for (const { reader, lookups, checks } of inputs.filter((input) => isSound(input.reader))) {
      try {
        for await (const next of lookups.flow(feed, reader.flow)) {
          options.signal?.throwIfAborted();
          if (typeof next === 'function') {
            yield next;
            continue;
          }
          const errand = checks.errandFor(next.outcomes);
          if (errand) yield errand;
          yield reader.read(next, mentions);
          options.onRows?.(next.outcomes.length);
          if (mentions.length > 0) waited += next.outcomes.length;
          if (mentions.length >= MENTIONS_IN_MEMORY || waited >= MENTIONS_WAIT_ROWS) yield copyMentions;
        }
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        reader.failure = { state: error instanceof InputGoneError ? 'superseded' : 'held', reason: error.message };
      }
    }
  }
  await copyWithErrands(tx, staged.rows, readAll());
  await copyMentions();
}

function padded(rows: Value[][], width: number): Value[][] {
  for (const row of rows) while (row.length < width) row.push(null);
  return rows;
}

/** Some faults are found after their cells have streamed by, so a file that has some is read again for them. */
async function describeLateRejects(reader: PartReader, feed: Feed, { open }: StageOptions): Promise<void> {
  const bare = reader.rejects.kept.filter(({ cells, problems }) => cells === null && problems[0]!.value === null);
  if (bare.length === 0 || reader.part.kind !== 'file' || !reader.hasLateRejects) return;
  const wanted = new Map(bare.map((row) => [`${row.sheetNumber}:${row.row}`, row]));
  for await (const { grid, records } of open(reader.part, feed)) {
    for (const record of records) {
      const row = wanted.get(`${grid.sheetNumber}:${record.row}`);
      if (!row) continue;
      reader.rejects.attachCells(row, record.cells);
      row.problems = row.problems.map((problem) =>
        problem.column === null
          ? problem
          : reader.problemAt(namesOf(feed.columns).indexOf(problem.column), problem.reason, record, grid),
      );
      wanted.delete(`${grid.sheetNumber}:${record.row}`);
    }
    if (wanted.size === 0) return;
  }
}
