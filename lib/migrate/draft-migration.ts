// Compares a model with what the database holds, and changes nothing.
import type { Queryable } from '../databases/database.ts';
import { anyRow, createTable, hasSchema, tablesIn } from '../databases/sql.ts';
import { ModelError, UsageError } from '../errors.ts';
import { LEDGER_INDEXES, LEDGER_TABLES, ledgerOf, ledgerTable } from '../ledger/ledger-tables.ts';
import { FORMAT_VERSION, modelHash, readState } from '../ledger/warehouse.ts';
import type { Model } from '../model/model.ts';
import { calendarTable, refiscalize } from '../schema/calendar.ts';
import { idOf, inUse, type Layout, layoutOf, referencesOf, targetsIn } from '../schema/layout.ts';
import { tableLabel } from '../schema/mirror.ts';
import { type StarTable, workingSchema } from '../schema/star-tables.ts';
import { tablesOf } from '../schema/target-tables.ts';
import { bindTables, mappingError, unadoptedTables } from './bind-tables.ts';
import { filledTargets, onlyAdopted, varyingAttributes } from './contents.ts';
import { evolve } from './evolve.ts';
import { foreignKeyChanges } from './foreign-keys.ts';
import { limitRefusals } from './limits.ts';
import { builtAfter, renameChanges } from './rename-changes.ts';
import { planRenames } from './renames.ts';
import {
  alterTarget,
  type Change,
  type ChangeContext,
  createTarget,
  dropTarget,
  forgetIndexes,
} from './table-changes.ts';

export interface Migration {
  /** Null when the database has no such warehouse yet. */
  readonly stored: Layout | null;
  readonly layout: Layout;
  /** True when the ledger already has this layout. */
  readonly upToDate: boolean;
  readonly changes: readonly Change[];
  /** What the user may want to do next. */
  readonly notices: readonly string[];
}

/** Throws a ModelError that lists every change that is refused. The targets in `afresh` are to be adopted anew. */
export async function draftMigration(db: Queryable, model: Model, afresh?: ReadonlySet<string>): Promise<Migration> {
  const { dialect } = db;
  const ledger = ledgerOf(dialect, model.name);
  const [shown, working] = [await tablesIn(db, model.name), await tablesIn(db, workingSchema(model.name))];
  const exists = ({ schema, name }: { schema: string; name: string }): boolean =>
    (schema === model.name ? shown : working).has(name.toLowerCase());
  const state = working.has('starload') ? await readState(db, model.name) : null;
  // Only a preview meets an older format, whose working tables the upgrade has yet to complete.
  const isOutdated = state !== null && state.formatVersion < FORMAT_VERSION;
  if (state) refuseMissingTables(state.layout, (table) => exists(table) || (isOutdated && table.schema !== model.name));
  if (!isOutdated && state?.modelHash === modelHash(model)) {
    return {
      stored: state.layout,
      layout: state.layout,
      upToDate: true,
      changes: [],
      notices: adoptionNotices(state.layout),
    };
  }

  const wanted = layoutOf(model);
  const stored = state?.layout ?? { ...wanted, calendar: null, feeds: [], dimensions: [], facts: [] };
  // The user may drop the table of a target that the model no longer has.
  const abandoned = targetsIn(stored).filter(
    (target) => !exists(tablesOf(stored, target)[0]!) || afresh?.has(idOf(target)),
  );
  const standing = {
    ...stored,
    dimensions: stored.dimensions.filter((dimension) => !abandoned.includes(dimension)),
    facts: stored.facts.filter((fact) => !abandoned.includes(fact)),
  };
  const wasFilled = await filledTargets(db, standing, isOutdated);
  const renaming = planRenames(standing, wanted, wasFilled);
  const { renamed } = renaming;
  const filled = new Set(renaming.targets.filter(([old]) => wasFilled.has(idOf(old))).map(([, now]) => idOf(now)));
  const varying = await varyingAttributes(db, standing, renaming, wanted);
  const { layout: evolved, recreated, ...evolution } = evolve(renamed, wanted, { filled, varying });
  // Whatever else is refused may only follow from the first kind of refusal.
  const refusals =
    [renaming.refusals, evolution.refusals].find(({ length }) => length > 0) ?? limitRefusals(dialect, evolved);
  if (refusals.length > 0 && !afresh) return draftMigration(db, model, await onlyAdopted(db, standing, wasFilled));
  if (refusals.length > 0)
    throw new ModelError(refusals, 'These changes to the model are refused, and nothing was changed:');
  const { layout, ...bound } = await bindTables(db, evolved, renaming, recreated);
  if (bound.mistakes.length > 0) throw mappingError(bound.mistakes);

  const ours = new Set(allTables(stored).map(tableLabel));
  const ledgerTables = state ? [] : LEDGER_TABLES.map((name) => ({ ...ledgerTable(model.name, name), indexes: [] }));
  const foreign = [...ledgerTables, ...allTables(layout)].filter(
    (table) => exists(table) && !ours.has(tableLabel(table)),
  );
  if (foreign.length > 0) {
    const message =
      "Starload didn't create this table, and won't touch it. Rename the table, or use another name in the model.";
    throw new ModelError(
      foreign.map((table) => ({ path: tableLabel(table), message })),
      'Tables are in the way:',
    );
  }

  const built = state ? await db.query<{ name: string }>(`select name from ${ledger.indexes}`) : [];
  const asStored: ChangeContext = { dialect, ledger, stored, layout, built: new Set(built.map(({ name }) => name)) };
  const context = { ...asStored, stored: renamed, built: builtAfter(asStored, renaming) };
  const changes = state ? [] : [await createLedger(db, model.name)];
  const notices = adoptionNotices(layout);
  if (isOutdated) changes.push({ description: `upgrade the ledger to format ${FORMAT_VERSION}`, statements: [] });
  const replaced = [...abandoned, ...renaming.targets.flatMap(([old, now]) => (recreated.has(idOf(now)) ? old : []))];
  changes.push(...foreignKeyChanges(asStored, new Set(replaced.map(idOf))));
  changes.push(...abandoned.map((target) => dropTarget(asStored, target)), ...renameChanges(asStored, renaming));
  changes.push(...calendarChanges(asStored));
  for (const target of targetsIn(layout)) {
    const old = targetsIn(renamed).find((candidate) => idOf(candidate) === idOf(target));
    if (old && !recreated.has(idOf(target)))
      changes.push(...alterTarget(context, old, target, filled.has(idOf(target))));
    else changes.push(...(old ? [dropTarget(context, old)] : []), createTarget(context, target));
    // A lookup table fills itself.
    if (target.kind === 'dimension' && target.lookup) continue;
    for (const feed of state ? target.feeds.filter((name) => !old?.feeds.includes(name)) : []) {
      if (!(await anyRow(db, `${ledger.parts} where state = 'loaded' and feed = '${feed}'`))) continue;
      notices.push(
        `The ${idOf(target)} lacks what ${feed} delivered before now. To add it, run load --feed ${feed} --reload '**' (--full for a table).`,
      );
    }
  }
  return { stored: state?.layout ?? null, layout, upToDate: false, changes: [...changes, ...bound.changes], notices };
}

const adoptionNotices = (layout: Layout): string[] =>
  unadoptedTables(layout).map(({ message }) => `${message} Run starload adopt before the next load.`);

function allTables(layout: Layout): StarTable[] {
  const tables = targetsIn(layout).flatMap((target) => tablesOf(layout, target));
  return layout.calendar ? [calendarTable(layout), ...tables] : tables;
}

function refuseMissingTables(layout: Layout, exists: (table: StarTable) => boolean): void {
  const referenced = new Set(
    targetsIn(layout)
      .filter((target) => exists(tablesOf(layout, target)[0]!))
      .flatMap((target) => referencesOf(target).map(({ dimension }) => dimension)),
  );
  const needed = {
    ...layout,
    facts: inUse(layout.facts),
    dimensions: layout.dimensions.filter(({ name, retired }) => !retired || referenced.has(name)),
  };
  const missing = allTables(needed).filter((table) => !exists(table));
  if (missing.length === 0) return;
  throw new UsageError(
    `The ledger expects ${missing.map(tableLabel).join(', ')}, which the database no longer has or won't show to this login. ` +
      'Restore what is missing, or grant the login its rights. Failing that, a new name for the model loads a second warehouse, and leaves this one as it is.',
  );
}

async function createLedger(db: Queryable, name: string): Promise<Change> {
  const { dialect } = db;
  const ledger = ledgerOf(dialect, name);
  const statements: string[] = [];
  for (const schema of [name, workingSchema(name)]) {
    if (!(await hasSchema(db, schema))) statements.push(dialect.createSchema(schema));
  }
  for (const tableName of LEDGER_TABLES) {
    const table = ledgerTable(name, tableName);
    statements.push(
      createTable(dialect, table),
      ...(LEDGER_INDEXES[tableName] ?? []).map((index) => dialect.createIndex(table, index)),
    );
  }
  statements.push(
    `insert into ${ledger.starload} (format_version) values (${FORMAT_VERSION})`,
    `insert into ${ledger.lease} (holder) values (null)`,
  );
  return { description: `create the ledger in ${workingSchema(name)}`, statements };
}

function calendarChanges(context: ChangeContext): Change[] {
  const { dialect, stored, layout } = context;
  const [old, { calendar }] = [stored.calendar, layout];
  const [before, table] = [calendarTable(stored), calendarTable(layout)];
  if (!calendar) return [];
  if (!old) return [{ description: `create ${tableLabel(table)}`, statements: [createTable(dialect, table)] }];
  if (before.schema !== table.schema) {
    const statements = [
      `drop table ${dialect.table(before)}`,
      forgetIndexes(context, before),
      createTable(dialect, table),
    ];
    return [
      { description: `replace ${tableLabel(before)}, which no fact refers to, with ${tableLabel(table)}`, statements },
    ];
  }
  const changes: Change[] = [];
  if (old.fiscalYearStart !== calendar.fiscalYearStart) {
    const description = `start the fiscal year in month ${calendar.fiscalYearStart}`;
    changes.push({ description, statements: [refiscalize(dialect.table(table), calendar)] });
  }
  if (calendar.from < old.from || calendar.to > old.to) {
    changes.push({
      description: `extend ${tableLabel(table)} to cover ${calendar.from} to ${calendar.to}`,
      statements: [],
    });
  }
  return changes;
}
