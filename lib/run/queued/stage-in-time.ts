// Staging in a worker that can be killed or run out of time.
import { query, raw, sql } from '../../databases/sql.ts';
import { revisionOf } from '../../ledger/holds.ts';
import { idsOf, type Part, withIds } from '../../ledger/part.ts';
import { amendParts, holdPart, supersedeOverwritten } from '../../ledger/transitions.ts';
import { changeLedger, type Warehouse } from '../../ledger/warehouse.ts';
import { named } from '../../schema/layout.ts';
import type { SectionOptions } from '../../staging/sections/cut-file.ts';
import { dropDeadCuts } from '../../staging/stage-transaction.ts';
import { stageParts } from '../../staging/stage.ts';
import { inputOpener } from '../stage-all.ts';
import { aboutPart, type Service } from './service.ts';

const MOST_DEATHS = 3;
const CAUSES = 'It may need more memory or time than a worker has, or a function of the model may never return.';

/** Some parts, or one step in the staging of a part. */
export interface Job {
  /** The part to hold if the job keeps killing its worker. */
  readonly part: Part;
  /** Records the tries that have begun and not ended. */
  readonly count: (tries: number | null) => Promise<void>;
  /** Returns the parts that it has staged or settled. */
  readonly run: (options: SectionOptions) => Promise<readonly Part[]>;
}

export const partsJob = (warehouse: Warehouse, parts: readonly Part[]): Job => ({
  part: parts[0]!,
  count: (unfinished_tries) =>
    changeLedger(warehouse, (tx) => amendParts(tx, warehouse.ledger, { unfinished_tries }, withIds(idsOf(parts)))),
  run: (options) => stageParts(warehouse, idsOf(parts), options),
});

/**
 * Returns false if time ran out, which leaves the parts pending. `deaths` is given for a lone part that may have killed
 * an earlier worker, which is held once it has done so too often.
 */
export async function stageInTime(
  service: Service,
  warehouse: Warehouse,
  job: Job,
  deaths: number | null,
): Promise<boolean> {
  const { store, sources, deadline, log, measure } = service;
  try {
    if (deaths !== null && deaths >= MOST_DEATHS) {
      await giveUp(warehouse, job.part, `Its worker died ${MOST_DEATHS} times while reading it. ${CAUSES}`);
      return true;
    }
    if (deaths !== null) await job.count(deaths + 1);
    const staged = await job.run({
      open: inputOpener(sources, (part, feed, cutter) => store.open(part, feed, cutter)),
      bytesOf: (part, range) => store.bytes(part, range),
      log: (part, message, details) => log(message, { ...aboutPart(part), details }),
      signal: deadline,
    });
    for (const part of staged) {
      log('Read a part', { ...aboutPart(part), state: part.state, read: part.rows_read, rejected: part.rows_rejected });
      measure('RowsRead', part.rows_read);
      measure('RowsRejected', part.rows_rejected);
    }
    return true;
  } catch (error) {
    if (deadline.aborted) return false;
    throw error;
  } finally {
    if (deaths !== null) await job.count(null);
  }
}

/** For each part that has any, the tries at staging it alone that began and never ended, as when it killed its worker. */
export async function deathsOf({ db, ledger }: Warehouse, parts: readonly Part[]): Promise<Map<number, number>> {
  const tried = sql`${raw(ledger.parts)} where unfinished_tries > 0 and ${withIds(idsOf(parts))}`;
  const rows = await query(db, sql`select part_id, unfinished_tries from ${tried}`);
  return new Map(rows.map((row) => [Number(row.part_id), Number(row.unfinished_tries)]));
}

/** Holds a part under this revision, so that it is tried again when the model changes, and not at every sweep. */
export async function giveUp(warehouse: Warehouse, part: Part, reason: string): Promise<void> {
  const { db, ledger, model } = warehouse;
  const revision = await revisionOf(db, warehouse, named(model.feeds, part.feed));
  await changeLedger(warehouse, async (tx) => {
    await holdPart(tx, ledger, part.part_id, { reason, revision });
    await supersedeOverwritten(tx, ledger);
  });
  await dropDeadCuts(warehouse);
}
