// The checks that the user's tables add to a row's.
import { type CatalogColumn, findColumn } from '../databases/catalog.ts';
import type { Queryable } from '../databases/database.ts';
import type { Outcome } from '../flow/outcome.ts';
import { keyColumn } from '../schema/columns.ts';
import { type FeedLayout, idOf, inUse, type Layout, namesOf, referencesFrom, type Target } from '../schema/layout.ts';
import { tableLabel, unknownKeyOf } from '../schema/mirror.ts';
import type { StageShape } from '../schema/stage-tables.ts';
import type { WrittenTables } from '../schema/written-tables.ts';
import { CodePage, hasCodePage } from './code-page.ts';
import { hasCutDigits, type Limit, limitsOf, TOO_LONG } from './column-limits.ts';
import type { Errand } from './errands.ts';
import type { KeyCheck } from './key-checks.ts';

/** Where the values of a feed's column end up. */
interface Destination {
  readonly ours: string;
  readonly target: Target;
  readonly theirs: string | null | undefined;
  /** It gets the value itself, and not a key that stands for it. */
  readonly getsValue: boolean;
  /** An empty value would reach it as NULL. */
  readonly getsNull: boolean;
}

function destinationsOf(layout: Layout, feed: FeedLayout, target: Target): Destination[] {
  const columns = target.mirror?.columns ?? {};
  const plain = [...target.key, ...inUse(target.kind === 'fact' ? target.columns : target.attributes)];
  const own = plain.map(({ name }) => ({ ours: name, target, theirs: columns[name], getsValue: true, getsNull: true }));
  const effective = target.kind === 'dimension' ? target.effective : null;
  const validity = (effective ? [target.table?.validFrom, target.table?.validTo] : []).map((theirs) => ({
    ours: effective!,
    target,
    theirs,
    getsValue: true,
    getsNull: false,
  }));
  const referring = referencesFrom(target, feed).flatMap((reference) =>
    reference.by.flatMap((ours, place): Destination[] => {
      const getsNull = unknownKeyOf(layout, reference) === null;
      const key = { ours, target, theirs: columns[keyColumn(reference)], getsValue: false, getsNull };
      const dimension = layout.dimensions.find(({ name }) => name === reference.dimension);
      if (!dimension || reference.missing) return [key];
      // An unknown member is inferred, with this as its key.
      const theirs = dimension.mirror?.columns[dimension.key[place]!.name];
      return [key, { ours, target: dimension, theirs, getsValue: true, getsNull: false }];
    }),
  );
  return [...own, ...validity, ...referring].filter(({ ours }) => namesOf(feed.columns).includes(ours));
}

export class TableChecks {
  readonly #db: Queryable;
  readonly #checks = new Map<string, KeyCheck[]>();
  readonly #pages = new Map<string, CodePage>();
  readonly #watched: { readonly place: number; readonly page: CodePage }[] = [];

  constructor(db: Queryable, layout: Layout, { feed, targets }: StageShape, catalogs: WrittenTables) {
    this.#db = db;
    for (const target of targets) {
      const found = destinationsOf(layout, feed, target).flatMap((destination) => {
        const catalog = catalogs.get(idOf(destination.target));
        // Publishing says so if a table or a column is gone.
        const column = catalog && destination.theirs && findColumn(catalog, destination.theirs);
        const place = namesOf(feed.columns).indexOf(destination.ours);
        return column ? this.#checksOf(place, destination, column, tableLabel(catalog)) : [];
      });
      this.#checks.set(idOf(target), found);
    }
  }

  of(target: Target): readonly KeyCheck[] {
    return this.#checks.get(idOf(target)) ?? [];
  }

  /** What has to be asked of the server before these rows can be checked. */
  errandFor(outcomes: readonly Outcome[]): Errand | null {
    for (const { place, page } of this.#watched) {
      for (const { values } of outcomes) if (typeof values[place] === 'string') page.notice(values[place]);
    }
    const asking = [...this.#pages.values()].filter(({ hasQuestions }) => hasQuestions);
    if (asking.length === 0) return null;
    return async () => {
      for (const page of asking) await page.ask(this.#db);
    };
  }

  #checksOf(place: number, { getsValue, getsNull }: Destination, column: CatalogColumn, table: string): KeyCheck[] {
    const where = `"${column.name}" of ${table}`;
    const checks = (getsValue ? this.#limitsOf(place, column) : []).map(({ fault, fails }): KeyCheck => ({
      column: place,
      fails: (value) => value !== null && fails(value),
      reason: `${fault} ${where}, which is ${column.declared}`,
    }));
    // A datetime is shown with seven digits as .0033333, and holds that exactly.
    if (getsValue && column.type?.kind === 'datetime' && column.declared !== 'datetime')
      checks.push({
        column: place,
        fails: (value) => String(value).includes('T'),
        showsIn: (cell, time) => hasCutDigits(cell, String(time)),
        reason: `has more than the six digits of a second that Starload can write to ${where}`,
      });
    if (!getsNull || column.isNullable) return checks;
    return [
      ...checks,
      { column: place, fails: (value) => value === null, reason: `is empty, but ${where} is NOT NULL` },
    ];
  }

  #limitsOf(place: number, column: CatalogColumn): Limit[] {
    if (!hasCodePage(this.#db, column)) return limitsOf(column, this.#db.dialect.name);
    const page = this.#pages.get(column.collation!) ?? new CodePage(column.collation!);
    this.#pages.set(column.collation!, page);
    this.#watched.push({ place, page });
    const room = (column.type?.kind === 'text' ? column.type.length : null) ?? Infinity;
    return [
      { fault: 'has a character outside the code page of', fails: (value) => page.lacksSome(String(value)) },
      { fault: TOO_LONG, fails: (value) => page.bytesOf(String(value)) > room },
    ];
  }
}
