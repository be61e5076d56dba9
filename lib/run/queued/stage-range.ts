import { sql } from '../../databases/sql.ts';
import { splitRange } from '../../discover/ranges.ts';
import { InputError } from '../../errors.ts';
import { findRanges, type RangePart } from '../../ledger/part.ts';
import type { Warehouse } from '../../ledger/warehouse.ts';
import { openMigrated } from '../../migrate/migrate.ts';
import { aboutPart, queueParts, type Service } from './service.ts';
import { deathsOf, giveUp, partsJob, stageInTime } from './stage-in-time.ts';
import { wakePublisher } from './wake-publisher.ts';

const TOO_SLOW =
  "It can't be read in the time that a worker has, and has no key to split it by. Give its feed a splitBy with more values, or load it from the command line.";

export async function stageRange(service: Service, id: number, isRetry: boolean): Promise<void> {
  const warehouse = await openMigrated(service.db, service.model);
  const [part] = await findRanges(service.db, warehouse.ledger, sql`part_id = ${id} and state = 'pending'`);
  if (part) {
    const deaths = (await deathsOf(warehouse, [part])).get(id) ?? 0;
    // A source that answers nothing in time gives no chance to stop, so a range that killed its worker is split too.
    const split = deaths > 0 && (await splitAndQueue(service, warehouse, part));
    const done =
      split ||
      (await stageInTime(service, warehouse, partsJob(warehouse, [part]), isRetry || deaths > 0 ? deaths : null));
    if (!done && !(await splitAndQueue(service, warehouse, part))) await giveUp(warehouse, part, TOO_SLOW);
  }
  await wakePublisher(service, warehouse);
}

async function splitAndQueue(service: Service, warehouse: Warehouse, part: RangePart): Promise<boolean> {
  const pieces = await splitRange(warehouse, service.sources, part).catch((error: unknown) => {
    if (error instanceof InputError) return null;
    throw error;
  });
  if (pieces === null) return false;
  await queueParts(service, pieces);
  service.log('Split a range', { ...aboutPart(part), pieces: pieces.length });
  return true;
}
