// Only a deploy changes the tables, or an operator who asks for it. Every other worker waits until they fit its model.
import type { Part } from '../../ledger/part.ts';
import type { StoredWarehouse } from '../../ledger/warehouse.ts';
import { refuseUnadopted } from '../../migrate/bind-tables.ts';
import { draftMigration } from '../../migrate/draft-migration.ts';
import { changesOf, prepareWarehouse } from '../prepare.ts';
import { lookAt } from '../upgraded.ts';
import { queueParts, type Service } from './service.ts';
import { wakePublisher } from './wake-publisher.ts';

/** A new bucket's events start about five minutes late. */
const SCANS_AFTER_SECONDS = [0, 360, 900];

/** Returns words on what changed. Throws NotReadyError while rows that the previous model staged are being published. */
export async function applyModel(service: Service): Promise<string[]> {
  const { db, model, queues } = service;
  // A refusal must come before the format is upgraded, or the release that a rollback restores could not load.
  const { layout } = await lookAt(db, model.name, (seen) => draftMigration(seen, model));
  refuseUnadopted(layout);
  // What the previous model staged may take longer to publish than this worker has.
  const publish = (stored: StoredWarehouse): Promise<void> => wakePublisher(service, stored);
  const requeue = (parts: readonly Part[]): Promise<void> => queueParts(service, parts);
  const { migration } = await prepareWarehouse(db, model, publish, requeue);
  service.log('Applied the model', { changes: changesOf(migration), notices: migration.notices });
  for (const seconds of SCANS_AFTER_SECONDS) await queues.sendPlan({ job: 'scan' }, seconds);
  return [...changesOf(migration), ...migration.notices];
}
