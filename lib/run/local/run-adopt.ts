// `adopt`: records the rows of the user's tables, and changes none of them. A step that finds nothing new writes nothing,
// so the same steps finish an adoption that was cut short, and catch up with what something else has loaded.
import type { Database } from '../../databases/database.ts';
import { buildIndexes } from '../../ledger/indexes.ts';
import { finishLoad } from '../../ledger/loads.ts';
import { readState, type Warehouse } from '../../ledger/warehouse.ts';
import { bindCalendar, mappingError } from '../../migrate/bind-tables.ts';
import { mapTable } from '../../migrate/mapping.ts';
import type { Value } from '../../model/column-type.ts';
import type { Model } from '../../model/model.ts';
import { adoptVersions, type DimensionStep, STEP_VERSIONS } from '../../publish/adopt/adopt-dimension.ts';
import { adoptFacts, type FactStep } from '../../publish/adopt/adopt-fact.ts';
import { lengthMistakes, precisionMistakes, type Taken } from '../../publish/adopt/adoption.ts';
import { forgetGoneFacts } from '../../publish/adopt/take-over.ts';
import type { Tables } from '../../publish/deliveries/log.ts';
import { indexIfLarge } from '../../publish/facts/indexes.ts';
import { TheirTable } from '../../publish/mirror/their-table.ts';
import { publishAll } from '../../publish/publish.ts';
import { idOf, inUse, parentsFirst, type Target } from '../../schema/layout.ts';
import { isMirrored, type Mirrored, tableLabel } from '../../schema/mirror.ts';
import { tablesOf } from '../../schema/target-tables.ts';
import { changesOf, prepareWarehouse } from '../prepare.ts';
import { type CommandOptions, CommandRun, type CommandSummary } from './run-command.ts';

const STEP_FACTS = 500_000;

export interface AdoptedTable extends Taken {
  readonly kind: Target['kind'];
  readonly name: string;
  readonly table: string;
}

export interface Adopted extends CommandSummary {
  /** Each with how many of its rows were new to Starload, were not as it had them, or were gone. */
  readonly tables: readonly AdoptedTable[];
  /** What it did to the tables that are Starload's to make. */
  readonly changes: readonly string[];
}

/** A dry run is the caller's to roll back. */
export async function runAdopt(db: Database, model: Model, options: CommandOptions): Promise<Adopted> {
  const { stepRows } = options;
  const publish = (): Promise<void> => publishAll(db, model.name, { stepRows });
  const { warehouse, migration } = await prepareWarehouse(db, model, publish, undefined, { isAdopting: true });
  const run = new CommandRun(warehouse, options);
  const targets = inUse<Target>([...parentsFirst(warehouse.layout), ...warehouse.layout.facts]).filter(isMirrored);
  await checkMapping(warehouse, targets);

  // What is staged may be waiting for this very catching up, and is then held until the next load.
  const load = targets.length > 0 ? await run.alone((tables) => run.start(tables, 'adopt')) : null;
  const tables: AdoptedTable[] = [];
  try {
    for (const target of targets) {
      const taken = await adoptTarget(run, target, stepRows);
      tables.push({ kind: target.kind, name: target.name, table: tableLabel(target.table), ...taken });
    }
  } catch (error) {
    if (load) await finishLoad(warehouse, load.id, 'failed');
    throw error;
  }
  // No row has changed, so the model's `after` has nothing to follow.
  if (load) await finishLoad(warehouse, load.id, run.failures.length > 0 ? 'failed' : 'loaded');
  return { tables, changes: changesOf(migration), ...(await run.finish(null)), load: load?.id ?? null };
}

/** The tables may have been altered since the model was applied. */
async function checkMapping({ db, layout }: Warehouse, targets: readonly Mirrored[]): Promise<void> {
  const { dayKey, mistakes: ofCalendar } = await bindCalendar(db, layout);
  const mistakes = [...ofCalendar];
  for (const target of targets.filter(({ mirror }) => !mirror.isCreated)) {
    const { catalog } = await TheirTable.open(db, target.table);
    const found = mapTable(db.dialect, target, catalog, dayKey).mistakes;
    mistakes.push(
      ...(found.length > 0 ? found : [...(await lengthMistakes(db, target)), ...(await precisionMistakes(db, target))]),
    );
  }
  if (mistakes.length > 0) throw mappingError(mistakes);
}

async function adoptTarget(run: CommandRun, target: Mirrored, stepRows: number | undefined): Promise<Taken> {
  const sums = { added: 0, changed: 0, removed: 0 };
  /** Between the first step that finds something and the last, no load may write to the table. */
  async function step<Result extends Partial<Taken>>(work: (tables: Tables) => Promise<Result>): Promise<Result> {
    const result = await run.alone(async (tables) => {
      const taken = await work(tables);
      if (taken.added || taken.changed || taken.removed) await markAdopted(tables, target, false);
      return taken;
    });
    for (const count of ['added', 'changed', 'removed'] as const) sums[count] += result[count] ?? 0;
    return result;
  }

  if (target.kind === 'dimension') {
    let after: string | null = null;
    do
      after = (
        await step((tables): Promise<DimensionStep> => adoptVersions(tables, target, after, stepRows ?? STEP_VERSIONS))
      ).next;
    while (after !== null);
  } else {
    const rows = stepRows ?? STEP_FACTS;
    while ((await step(async (tables) => ({ removed: await forgetGoneFacts(tables, target, rows) }))).removed === rows);
    let after: Value = null;
    do after = (await step((tables): Promise<FactStep> => adoptFacts(tables, target, after, rows))).next;
    while (after !== null);
  }
  await run.alone(async (tables) => {
    const { tx, ledger, layout } = tables;
    await buildIndexes(tx, ledger, tablesOf(layout, target)[0]!);
    if (target.kind === 'fact') await indexIfLarge(tables, target);
    await markAdopted(tables, target, true);
  });
  return sums;
}

async function markAdopted(
  { tx, ledger, layout: { name } }: Tables,
  target: Target,
  isAdopted: boolean,
): Promise<void> {
  const { layout } = await readState(tx, name);
  const marked = <Of extends Target>(each: Of): Of =>
    idOf(each) === idOf(target) ? { ...each, mirror: { ...each.mirror!, isAdopted } } : each;
  const stored = { ...layout, dimensions: layout.dimensions.map(marked), facts: layout.facts.map(marked) };
  await tx.execute(`update ${ledger.starload} set layout = $1`, [JSON.stringify(stored)]);
}
