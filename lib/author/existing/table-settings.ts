// The settings of a feed and of its target, for one table of an existing star.
import type { CatalogColumn, CatalogTable } from '../../databases/catalog.ts';
import type { TableName } from '../../databases/table.ts';
import { typeName } from '../../model/column-type.ts';
import { CALENDAR } from '../../model/model.ts';
import { toFillIn } from '../../model/review.ts';
import { headerKey } from '../../sources/files/structure/match-header.ts';
import { columnNames, Names, tableName, withoutKeyEnding } from '../names.ts';
import { byName, Noted, unlessEmpty } from '../source-text.ts';
import { columnsOf } from './history.ts';
import { isLeftToTable, plainColumns, type StarTable } from './read-star.ts';
import { distinctIn, isNamed, isTime, isWhole } from './table-sample.ts';

interface Role {
  readonly name: string;
  readonly column: CatalogColumn;
  readonly dimension: string;
  /** Empty while the dimension's key is not known. */
  readonly by: readonly string[];
}

/** As `table` takes it. */
export const tableSetting = ({ schema, name }: TableName): string =>
  [schema, name]
    .map((part) => (/^[^."[\]\s]([^."[\]]*[^."[\]\s])?$/.test(part) ? part : `"${part.replaceAll('"', '""')}"`))
    .join('.');

export class TableSettings {
  readonly #table: StarTable;
  readonly #name: string;
  /** The model's names for the columns that the feed fills. */
  readonly #names: ReadonlyMap<CatalogColumn, string>;
  readonly #feedColumns = new Map<string, unknown>();
  readonly #roles: Role[] = [];

  constructor(table: StarTable, nameOf: (table: StarTable) => string) {
    const { reading, references } = table;
    const conventions = reading ? [...columnsOf(reading.history), reading.inferred] : [];
    const columns = plainColumns(table).filter((column) => !conventions.includes(column));
    const names = columnNames(columns.map(({ name }) => name));
    this.#table = table;
    this.#name = nameOf(table);
    this.#names = new Map(columns.map((column, place) => [column, names[place]!]));
    for (const [{ name: header, type }, name] of this.#names) {
      const isFound = headerKey(header).close === headerKey(name).close;
      this.#feedColumns.set(name, isFound ? typeName(type!) : { type: typeName(type!), from: header });
    }

    const taken = new Names(reading ? [...names, this.#name] : names);
    for (const column of table.catalog.columns) {
      const target = references.get(column);
      if (!target) continue;
      const wanted = withoutKeyEnding(tableName([column.name])) || 'parent';
      // OrderDate beside OrderDateKey says the same day.
      const twin = target === CALENDAR && columns.some((each) => isTime(each) && this.#names.get(each) === wanted);
      const name = twin ? wanted : taken.take(wanted);
      const parts = target === CALENDAR ? ['date'] : target.reading!.key.map(({ type }) => typeName(type!));
      const by = parts.map((type, place) => {
        const part = parts.length === 1 ? name : taken.take(`${name}_${place + 1}`);
        const key = target === CALENDAR ? undefined : target.reading!.key[place]!.name;
        if (!twin) this.#feedColumns.set(part, key ? new Noted([`The ${key} that gives ${column.name}.`], type) : type);
        return part;
      });
      this.#roles.push({ name, column, by, dimension: target === CALENDAR ? CALENDAR : nameOf(target) });
    }
  }

  /** What the user should know about the table. */
  get notes(): string[] {
    const { catalog, sample, notes } = this.#table;
    const left = catalog.columns.filter((column) => column.type === null && !column.isComputed);
    const needed = left.filter((column) => !column.isNullable && column.default === null);
    const unlinked = [...this.#names.keys()].filter(
      (column) => isWhole(column) && isNamed(column, /(?<!alternate|business|natural) (key|sk)$/),
    );
    const list = (columns: readonly CatalogColumn[]): string => columns.map(({ name }) => name).join(', ');
    return [
      ...notes,
      !sample && catalog.foreignKeys.length === 0 && 'It has no foreign keys, so no dimension was found.',
      unlinked.length > 0 && `No foreign key says where ${list(unlinked)} points. Make it a reference if it is one.`,
      needed.length > 0 && `Starload can't fill ${list(needed)}, which is NOT NULL. Give it a default.`,
    ].filter((note) => typeof note === 'string');
  }

  get feed(): unknown {
    const { catalog, sample } = this.#table;
    const left = catalog.columns.filter((column) => isLeftToTable(column) && column.name !== sample?.surrogate);
    const words = left.map(({ name, declared }) => `${name} (${declared})`).join(', ');
    return {
      files: toFillIn(`where the rows come from: a glob such as ${this.#name}/*, or source and table in its place`),
      columns: new Noted([left.length > 0 && `Left to the table: ${words}.`], Object.fromEntries(this.#feedColumns)),
    };
  }

  get dimension(): Noted {
    const { key, isIndexed, rivals, history, members, unknown, inferred } = this.#table.reading!;
    const { validity, flag } = history;
    const attributes = [...this.#names.keys()].filter((column) => !key.includes(column));
    const names = this.#namesOf(attributes);
    const steady = attributes.filter(
      (column) =>
        members.some(({ length }) => length > 1) &&
        members.every(
          (versions) => versions[0]![column.name] !== undefined && distinctIn(versions, column).length === 1,
        ),
    );
    const advice = [
      'A change starts a version when it is delivered. If the feed dates its changes, name that column in effective.',
      steady.length > 0 &&
        `No version differs in these, which may belong in type1: ${this.#namesOf(steady).join(', ')}.`,
    ];
    const among = rivals.length > 0 ? `, perhaps ${rivals.join(' or ')}` : '';
    const hasHistory = Boolean(validity ?? flag);
    const kept = unlessEmpty(hasHistory ? [...names, ...this.#roles.map(({ name }) => name)] : names);
    const isPlainFlag = flag?.yes === true && flag.no === false;
    return new Noted(this.notes, {
      feed: this.#name,
      key:
        key.length === 0
          ? toFillIn(`the list of columns by which the source knows a member${among}`)
          : new Noted(
              [!isIndexed && 'No unique index says so. Check that the source knows a member by this.'],
              this.#namesOf(key),
            ),
      [hasHistory ? 'type2' : 'type1']: kept && new Noted(hasHistory ? advice : [], kept),
      references: this.#references,
      table: this.#tableSettings({
        key: this.#table.sample!.surrogate,
        validFrom: validity?.from.name,
        validTo: validity?.to.name,
        openEnd: validity?.openEnd,
        ends: validity && validity.dayBefore > validity.touching ? 'day before' : undefined,
        current: isPlainFlag
          ? flag.column.name
          : flag && {
              column: flag.column.name,
              yes: flag.yes,
              no: flag.no === undefined ? toFillIn('what a closed version has here') : flag.no,
            },
        inferred: inferred?.name,
        unknown,
      }),
    });
  }

  /** `dates` are the references that may have chosen the versions. */
  fact(dates: readonly CatalogColumn[]): Noted {
    const { catalog, references } = this.#table;
    const key = this.#factKey(catalog);
    const isVersioned = [...references.keys()].some((column) => this.#isVersioned(column));
    const times = dates.length > 0 ? dates : [...this.#names.keys()].filter(isTime);
    const asOf = times.flatMap((column) => this.#feedColumnsOf(column));
    return new Noted(this.notes, {
      feed: this.#name,
      key: key ?? toFillIn('the list of columns that identify a row, or replaces or reupload in its place'),
      asOf: !isVersioned
        ? undefined
        : asOf.length === 1
          ? asOf[0]
          : toFillIn(
              `the date that chooses a member's version${asOf.length > 0 ? `, such as ${asOf.join(' or ')}` : ''}`,
            ),
      references: this.#references,
      columns: unlessEmpty([...this.#names.values()].filter((name) => !key?.includes(name))),
      table: this.#tableSettings({}),
    });
  }

  /** Only a unique index is trusted, since a wrong key would overwrite amounts. */
  #factKey({ primaryKey, uniqueKeys, columns }: CatalogTable): string[] | undefined {
    for (const names of [primaryKey, ...uniqueKeys]) {
      const index = names.map((name) => columns.find((column) => column.name === name)!);
      const parts = index.map((column) => this.#feedColumnsOf(column));
      const isExact = index.every(({ type }) => type?.kind !== 'float');
      // Without a date, the index lets two versions of a member have a row each, and a business key would not.
      const isDated = index.some((column) => isTime(column) || this.#table.references.get(column) === CALENDAR);
      if (!isDated && index.some((column) => this.#isVersioned(column))) continue;
      if (isExact && parts.length > 0 && parts.every(({ length }) => length > 0)) return parts.flat();
    }
    return undefined;
  }

  #isVersioned(column: CatalogColumn): boolean {
    const target = this.#table.references.get(column);
    return typeof target === 'object' && columnsOf(target.reading!.history).length > 0;
  }

  #feedColumnsOf(column: CatalogColumn): readonly string[] {
    return this.#roles.find((role) => role.column === column)?.by ?? this.#namesOf([column]);
  }

  #namesOf(columns: readonly CatalogColumn[]): string[] {
    return columns.flatMap((column) => this.#names.get(column) ?? []);
  }

  get #references(): unknown {
    const entries = this.#roles.map(({ name, dimension, by }): [string, unknown] => [
      name,
      {
        dimension,
        by: unlessEmpty(by) ?? toFillIn(`the list of the feed's columns that hold the key of ${dimension}`),
      },
    ]);
    return byName(entries);
  }

  #tableSettings(conventions: object): unknown {
    const pairs = [
      ...[...this.#names].map(([column, name]) => [name, column.name] as const),
      ...this.#roles.map(({ name, column }) => [`${name}_key`, column.name] as const),
    ].filter(([ours, theirs]) => ours.toLowerCase() !== theirs.toLowerCase());
    return {
      name: tableSetting(this.#table.catalog),
      ...conventions,
      lineage: this.#table.lineage?.name,
      columns: byName(pairs),
    };
  }
}
