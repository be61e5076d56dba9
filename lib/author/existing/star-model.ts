// The model of a star that is already in the warehouse's database.
import type { Queryable } from '../../databases/database.ts';
import { type Mistake, ModelError } from '../../errors.ts';
import { CALENDAR } from '../../model/model.ts';
import { parseModel } from '../../model/parse.ts';
import { tableLabel } from '../../schema/mirror.ts';
import { starter } from '../definition.ts';
import { Names, subjectOfTable } from '../names.ts';
import { byName, plainData, sourceText } from '../source-text.ts';
import { likeliestDates } from './as-of.ts';
import { readStar, type StarTable } from './read-star.ts';
import { tableSetting, TableSettings } from './table-settings.ts';

export interface StarModel {
  /** The argument of `defineWarehouse`, as source text. */
  readonly source: string;
  readonly tables: readonly { readonly table: string; readonly kind: string; readonly name: string }[];
  /** What keeps the model from being valid. */
  readonly open: readonly Mistake[];
  readonly warnings: readonly string[];
}

function mistakesIn(definition: unknown): readonly Mistake[] {
  try {
    parseModel(plainData(definition));
    return [];
  } catch (error) {
    if (error instanceof ModelError) return error.mistakes;
    throw error;
  }
}

/** `factTables` are named as in `dbo.FactSales`. */
export async function starModel(db: Queryable, name: string, factTables: readonly string[]): Promise<StarModel> {
  // A wrong name is refused before any reading.
  parseModel(starter(name));
  const { tables, calendar } = await readStar(db, factTables);
  const taken = new Names([CALENDAR]);
  const names = new Map(
    tables.map((table) => [table, taken.take(subjectOfTable(table.catalog.name, table.sample?.surrogate))]),
  );
  const nameOf = (table: StarTable): string => names.get(table)!;
  const [feeds, dimensions, facts] = [
    new Map<string, unknown>(),
    new Map<string, unknown>(),
    new Map<string, unknown>(),
  ];
  const warnings: string[] = [];
  for (const table of tables.toSorted((a, b) => Number(!a.sample) - Number(!b.sample))) {
    const settings = new TableSettings(table, nameOf);
    feeds.set(nameOf(table), settings.feed);
    if (table.sample) dimensions.set(nameOf(table), settings.dimension);
    else facts.set(nameOf(table), settings.fact(await likeliestDates(db, table, calendar)));
    warnings.push(...settings.notes.map((note) => `${tableLabel(table.catalog)}: ${note}`));
  }
  const definition = {
    name,
    calendar: calendar && {
      table: {
        name: tableSetting(calendar),
        key: calendar.key,
        date: calendar.date,
        unknown: calendar.unknown ?? undefined,
      },
    },
    feeds: Object.fromEntries(feeds),
    dimensions: byName([...dimensions]),
    facts: Object.fromEntries(facts),
  };
  const listed = tables.map((table) => ({
    table: tableLabel(table.catalog),
    kind: table.sample ? 'dimension' : 'fact',
    name: nameOf(table),
  }));
  return {
    source: sourceText(definition),
    tables: calendar ? [...listed, { table: tableLabel(calendar), kind: CALENDAR, name: CALENDAR }] : listed,
    open: mistakesIn(definition),
    warnings,
  };
}
