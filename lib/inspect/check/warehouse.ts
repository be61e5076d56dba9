// Tries the warehouse's database. Each trial goes on after another has failed, if it can.
import type { Database } from '../../databases/database.ts';
import { rowVersioning } from '../../databases/row-versioning.ts';
import { StarloadError } from '../../errors.ts';
import { hasLedger, openStored, type StoredWarehouse } from '../../ledger/warehouse.ts';
import { refuseUnadopted } from '../../migrate/bind-tables.ts';
import { draftMigration } from '../../migrate/draft-migration.ts';
import type { Model } from '../../model/model.ts';
import { counted } from '../../render/wording.ts';
import { lookAt } from '../../run/upgraded.ts';
import { findStuckBatch } from './audit-publishing.ts';
import { auditWarehouse, type Finding } from './audit.ts';
import { attempt, type Outcome, skipped } from './outcome.ts';
import { tryPermissions } from './permissions.ts';

export interface Checked {
  readonly checks: readonly Outcome[];
  readonly findings: readonly Finding[];
}

export async function checkWarehouse(db: Database, model: Model): Promise<Checked> {
  const connection = await attempt('database', async () => {
    await storedIn(db, model);
    if ((await rowVersioning(db)) === 'always') return 'connected';
    return 'connected, but READ_COMMITTED_SNAPSHOT is off, so reports wait for a load and can see part of a step';
  });
  if (connection.state !== 'ok') return { checks: [connection], findings: [] };
  const { checks, findings } = await lookAt(db, model.name, (seen) => checkContents(seen, model));
  return { checks: [connection, ...checks], findings };
}

const storedIn = async (db: Database, { name }: Model): Promise<StoredWarehouse | null> =>
  (await hasLedger(db, name)) ? openStored(db, name) : null;

async function checkContents(db: Database, model: Model): Promise<Checked> {
  const stored = await storedIn(db, model);
  const permissions = await attempt('permissions', () => tryPermissions(db, model, stored?.layout ?? null));
  const tables = await attempt('tables', async () => {
    const { changes, layout } = await draftMigration(db, model);
    refuseUnadopted(layout);
    const pending = changes.filter(({ description }) => description !== null).length;
    return pending === 0
      ? 'they fit the model'
      : `the next load makes ${counted(pending, 'change')}, which starload plan lists`;
  });
  let findings: Finding[] = [];
  const audit = stored
    ? await attempt('audit', async () => {
        findings = [...(await findStuckBatch(stored)), ...(await auditWarehouse(stored))];
        if (findings.length > 0) throw new StarloadError(counted(findings.length, 'finding'));
        return 'versions, keys and counts agree';
      })
    : skipped('audit', 'nothing is loaded yet');
  return { checks: [permissions, tables, audit], findings };
}
