import type { Database } from '../../databases/database.ts';
import { anyRow } from '../../databases/sql.ts';
import { ledgerOf } from '../../ledger/ledger-tables.ts';
import { IN_BATCH } from '../../ledger/part.ts';
import type { Model } from '../../model/model.ts';
import { publishAll, type PublishOptions, publishStep } from '../../publish/publish.ts';
import { runBefore } from '../before.ts';

export type Publisher = (options: PublishOptions) => Promise<void>;

/** Publishes for one load, which may do so in several rounds. A dry run leaves `before` out, as it could commit. */
export function createPublisher(db: Database, model: Model, isDryRun: boolean): Publisher {
  const { parts } = ledgerOf(db.dialect, model.name);
  let isBeforeDue = model.before.length > 0 && !isDryRun;
  return async (options) => {
    // Admitting changes only the ledger, and may find that every file is unchanged or held.
    while (isBeforeDue) {
      if (await anyRow(db, `${parts} where state in ${IN_BATCH}`)) {
        await runBefore(db, model);
        isBeforeDue = false;
      } else {
        const step = await publishStep(db, model.name, options);
        if (step.next === null) return;
      }
    }
    await publishAll(db, model.name, options);
  };
}
