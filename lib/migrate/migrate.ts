import type { Database, Transaction } from '../databases/database.ts';
import { anyRow } from '../databases/sql.ts';
import { DatabaseError, NotReadyError } from '../errors.ts';
import { buildIndexes } from '../ledger/indexes.ts';
import { ledgerOf } from '../ledger/ledger-tables.ts';
import { IN_BATCH } from '../ledger/part.ts';
import { FORMAT_VERSION, hasLedger, modelHash, readState, type Warehouse, withBothLocks } from '../ledger/warehouse.ts';
import type { Model } from '../model/model.ts';
import { calendarTable, fillCalendar } from '../schema/calendar.ts';
import { refuseUnadopted } from './bind-tables.ts';
import { draftMigration, type Migration } from './draft-migration.ts';
import { buildForeignKeys } from './foreign-keys.ts';
import { commitUpgrade } from './format.ts';
import type { Change } from './table-changes.ts';

export interface MigrateOptions {
  /** Otherwise a table of the user's that has not been adopted is refused. */
  readonly isAdopting?: boolean;
}

export interface Migrated {
  readonly warehouse: Warehouse;
  readonly migration: Migration;
}

/**
 * Creates the warehouse, or changes it to fit the model, in one transaction.
 * Throws NotReadyError while rows that were staged under the old model wait: publish those first.
 */
export async function migrate(db: Database, model: Model, options: MigrateOptions = {}): Promise<Migrated> {
  const migration = (await isCurrent(db, model)) ? await draftMigration(db, model) : await bringUp(db, model, options);
  if (!options.isAdopting) refuseUnadopted(migration.layout);
  return { warehouse: { db, ledger: ledgerOf(db.dialect, model.name), layout: migration.layout, model }, migration };
}

async function bringUp(db: Database, model: Model, { isAdopting }: MigrateOptions): Promise<Migration> {
  const { name } = model;
  const ledger = ledgerOf(db.dialect, name);
  // The format commits first, since publishing what the old model staged needs it.
  if (await hasLedger(db, name)) await commitUpgrade(db, name);

  return withBothLocks(db, name, async (tx) => {
    const migration = await draftMigration(tx, model);
    const { upToDate, stored, layout, changes } = migration;
    if (upToDate) return migration;
    if (!isAdopting) refuseUnadopted(layout);
    if (stored && (await anyRow(tx, `${ledger.parts} where state = 'staged' or state in ${IN_BATCH}`))) {
      throw new NotReadyError('Rows that were staged under the previous model have to be published first.');
    }
    for (const change of changes) await apply(tx, change);
    if (layout.calendar && JSON.stringify(layout.calendar) !== JSON.stringify(stored?.calendar)) {
      await fillCalendar(tx, name, layout.calendar);
      await buildIndexes(tx, ledger, calendarTable(layout));
    }
    if (stored) await buildForeignKeys(tx, ledger, layout);
    await tx.execute(`update ${ledger.starload} set layout = $1, model_hash = $2`, [
      JSON.stringify(layout),
      modelHash(model),
    ]);
    return migration;
  });
}

async function apply(tx: Transaction, { description, statements }: Change): Promise<void> {
  try {
    for (const statement of statements) await tx.execute(statement);
  } catch (error) {
    if (!(error instanceof DatabaseError) || error.transient) throw error;
    const message = `Could not ${description ?? 'change the working tables'}, so nothing was changed. ${error.message}
If a view or an index of your own is in the way, drop it, load, and create it again. starload plan --sql lists the statements.`;
    throw new DatabaseError(message, { transient: false, cause: error });
  }
}

/** Checked without locks, so that a load needn't wait for a publisher just to start. */
async function isCurrent(db: Database, model: Model): Promise<boolean> {
  if (!(await hasLedger(db, model.name))) return false;
  const state = await readState(db, model.name);
  return state.formatVersion === FORMAT_VERSION && state.modelHash === modelHash(model);
}

/** Opens a warehouse that already fits the model, and throws NotReadyError if it doesn't. */
export async function openMigrated(db: Database, model: Model): Promise<Warehouse> {
  if (!(await isCurrent(db, model)))
    throw new NotReadyError('The warehouse has not been brought up to this model yet.');
  return { db, ledger: ledgerOf(db.dialect, model.name), layout: (await readState(db, model.name)).layout, model };
}
