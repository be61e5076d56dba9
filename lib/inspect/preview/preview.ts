// What the next load would do, in the form that `plan --json` prints. Nothing here changes the database.
import type { Queryable } from '../../databases/database.ts';
import { createTable } from '../../databases/sql.ts';
import { ledgerOf } from '../../ledger/ledger-tables.ts';
import { draftMigration, type Migration } from '../../migrate/draft-migration.ts';
import type { Change } from '../../migrate/table-changes.ts';
import type { Model } from '../../model/model.ts';
import { calendarTable } from '../../schema/calendar.ts';
import { inUse } from '../../schema/layout.ts';
import { tableLabel } from '../../schema/mirror.ts';
import { tablesOf } from '../../schema/target-tables.ts';
import { flowOf, type FlowStep } from './flow.ts';

export interface PendingIndex {
  readonly table: string;
  readonly name: string;
  readonly statement: string;
}

export interface Preview {
  readonly warehouse: string;
  readonly feeds: readonly { readonly name: string; readonly steps: readonly FlowStep[] }[];
  readonly changes: readonly Change[];
  /** Each is built once its table has had its first rows. */
  readonly indexes: readonly PendingIndex[];
  readonly before: readonly string[];
  readonly after: readonly string[];
  readonly notices: readonly string[];
}

/** Throws a ModelError that lists the changes that a load would refuse. */
export async function previewModel(db: Queryable, model: Model): Promise<Preview> {
  const migration = await draftMigration(db, model);
  return {
    warehouse: model.name,
    feeds: model.feeds.map((feed) => ({ name: feed.name, steps: flowOf(model, feed) })),
    changes: migration.changes,
    indexes: await pendingIndexes(db, migration),
    before: model.before,
    after: model.after,
    notices: migration.notices,
  };
}

async function pendingIndexes(db: Queryable, { stored, layout, changes }: Migration): Promise<PendingIndex[]> {
  const { dialect } = db;
  const rows = stored
    ? await db.query<{ name: string }>(`select name from ${ledgerOf(dialect, layout.name).indexes}`)
    : [];
  const built = new Set(rows.map(({ name }) => name));
  const statements = new Set(changes.flatMap((change) => change.statements));
  const tables = [
    ...(layout.calendar ? [calendarTable(layout)] : []),
    ...inUse([...layout.dimensions, ...layout.facts]).flatMap((target) => tablesOf(layout, target)),
  ];
  return tables.flatMap((table) =>
    table.indexes
      .filter(({ deferred }) => !deferred)
      .filter(({ name }) => !built.has(name) || statements.has(createTable(dialect, table)))
      .map((index) => ({ table: tableLabel(table), name: index.name, statement: dialect.createIndex(table, index) })),
  );
}
