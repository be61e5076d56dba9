// Turns the names on the command line into columns of the star.
import { UsageError } from '../../errors.ts';
import { type ColumnType, isNumeric, typeName } from '../../model/column-type.ts';
import { CALENDAR } from '../../model/model.ts';
import { suggest } from '../../model/nearest.ts';
import { calendarTable } from '../../schema/calendar.ts';
import { THEIR_KEY } from '../../schema/columns.ts';
import { type FactLayout, type Layout, named, namesOf, onward, type ReferenceLayout } from '../../schema/layout.ts';
import { dimensionTable, type StarTable } from '../../schema/star-tables.ts';

/** Excel's outlines have eight levels. */
const MOST_LEVELS = 8;

export interface MatrixRequest {
  /** May be left out when the warehouse has one fact. */
  readonly fact?: string | undefined;
  readonly rows?: readonly string[] | undefined;
  readonly columns?: readonly string[] | undefined;
  readonly sum?: readonly string[] | undefined;
  readonly count?: boolean | undefined;
  readonly list?: readonly string[] | undefined;
}

export interface Field {
  /** `amount`, `product.price` or `product.category.name`. */
  readonly name: string;
  /** The references that lead to its table. None for a column of the fact itself. */
  readonly path: readonly ReferenceLayout[];
  readonly column: string;
  readonly type: ColumnType;
}

export interface MatrixFields {
  readonly fact: FactLayout;
  readonly rows: readonly Field[];
  readonly columns: readonly Field[];
  readonly sums: readonly Field[];
  readonly count: boolean;
  readonly lists: readonly Field[];
}

export function referencedTable(layout: Layout, { dimension }: ReferenceLayout): StarTable {
  return dimension === CALENDAR ? calendarTable(layout) : dimensionTable(layout, named(layout.dimensions, dimension));
}

function findFact({ facts }: Layout, name: string | undefined): FactLayout {
  if (facts.length === 0) throw new UsageError('The warehouse has no facts to report on.');
  if (name === undefined && facts.length > 1)
    throw new UsageError(`Name a fact with --fact: ${namesOf(facts).join(', ')}.`);
  const fact =
    facts.find((candidate) => name === undefined || candidate.name === name.toLowerCase()) ??
    facts.find((candidate) => `fact_${candidate.name}` === name?.toLowerCase());
  if (fact) return fact;
  throw new UsageError(`The warehouse has no fact "${name}".${suggest(name!, namesOf(facts))}`);
}

export const nameOf = (path: Field['path']): string => namesOf(path).join('.');

/** The ways from a fact to each dimension, and any longer one that a name asks for, as to a manager's manager. */
function pathsOf(layout: Layout, fact: FactLayout, names: readonly string[]): Field['path'][] {
  const paths = fact.references.map((reference) => [reference]);
  for (const path of paths) {
    for (const longer of onward(layout, path.at(-1)!).map((next) => [...path, next])) {
      const isNew = !paths.some((other) => other.at(-1)!.dimension === longer.at(-1)!.dimension);
      if (isNew || names.some((name) => `${name}.`.startsWith(`${nameOf(longer)}.`))) paths.push(longer);
    }
  }
  return paths;
}

function fieldsOf(layout: Layout, fact: FactLayout, names: readonly string[]): Field[] {
  return [
    ...[...fact.key, ...fact.columns].map(({ name, type }) => ({ name, path: [], column: name, type })),
    ...pathsOf(layout, fact, names).flatMap((path) => {
      const { columns } = referencedTable(layout, path.at(-1)!);
      // The surrogate key comes first. Where the table is the user's, it is theirs that they know.
      const theirKey = columns.find(({ name }) => name === THEIR_KEY);
      return columns
        .filter(({ name }) => !name.startsWith('_'))
        .map((own, place) => {
          const { name: column, type } = place === 0 ? (theirKey ?? own) : own;
          return { name: `${nameOf(path)}.${own.name}`, path, column, type };
        });
    }),
  ];
}

/** A reference alone stands for its business key, and a dimension's column needs no reference if just one of the nearest has it. */
function inFull(layout: Layout, fields: readonly Field[], name: string): string[] {
  if (fields.some((field) => field.name === name)) return [name];
  const reference = fields.find(({ path }) => nameOf(path) === name)?.path.at(-1);
  if (!reference) {
    const owners = fields.filter(({ column }) => column === name);
    const nearest = owners.filter(({ path }) => path.length === owners[0]!.path.length);
    return nearest.length === 1 ? namesOf(nearest) : [name];
  }
  const key =
    reference.dimension === CALENDAR ? ['calendar_date'] : namesOf(named(layout.dimensions, reference.dimension).key);
  return key.map((column) => `${name}.${column}`);
}

function findField(fields: readonly Field[], fact: FactLayout, option: string, name: string): Field {
  const field = fields.find((candidate) => candidate.name === name);
  if (field) return field;
  const words = name.split('.');
  const [column, prefix] = [words.at(-1)!, words.slice(0, -1).join('.') || name];
  const siblings = fields.filter(({ path }) => [nameOf(path), path.at(-1)?.dimension].includes(prefix));
  const alike = (siblings.length > 0 ? siblings : fields).filter((other) => other.column === column);
  const choices = namesOf([alike, siblings, fields].find((some) => some.length > 0) ?? []);
  const hint =
    suggest(name, choices) || ` There are ${choices.slice(0, 30).join(', ')}${choices.length > 30 ? ' and more' : ''}.`;
  throw new UsageError(`--${option}: the fact ${fact.name} has no column "${name}".${hint}`);
}

export function resolveFields(layout: Layout, request: MatrixRequest): MatrixFields {
  const fact = findFact(layout, request.fact);
  const asked = [request.rows, request.columns, request.sum, request.list].flatMap((names) => names ?? []);
  const fields = fieldsOf(
    layout,
    fact,
    asked.map((name) => name.toLowerCase()),
  );
  const find = (option: 'rows' | 'columns' | 'sum' | 'list'): Field[] => [
    ...new Set(
      (request[option] ?? [])
        .flatMap((name) => (option === 'sum' ? name.toLowerCase() : inFull(layout, fields, name.toLowerCase())))
        .map((name) => findField(fields, fact, option, name)),
    ),
  ];
  const [rows, columns, sums, lists] = [find('rows'), find('columns'), find('sum'), find('list')];
  const wordy = sums.find(({ type }) => !isNumeric(type));
  if (wordy)
    throw new UsageError(`--sum: ${wordy.name} is ${typeName(wordy.type)}, not a number. Try --list or --count.`);
  if (Math.max(rows.length, columns.length) > MOST_LEVELS) {
    throw new UsageError(`A report has at most ${MOST_LEVELS} levels of rows, and of columns.`);
  }
  return { fact, rows, columns, sums, lists, count: request.count || sums.length + lists.length === 0 };
}
