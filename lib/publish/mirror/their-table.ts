// The user's table as SQL sees it. Its types are read afresh in each transaction, since they are the user's to change.
import { type CatalogColumn, type CatalogTable, findColumn, readCatalog } from '../../databases/catalog.ts';
import type { Queryable, Transaction } from '../../databases/database.ts';
import type { Dialect } from '../../databases/dialect.ts';
import { analyze, BIGINT, columnList, countRows, INT, type Materialize, text } from '../../databases/sql.ts';
import type { TableName } from '../../databases/table.ts';
import { literalOf, userTableSql } from '../../databases/user-tables.ts';
import { DatabaseError } from '../../errors.ts';
import { type ColumnType, isNumeric, type Value } from '../../model/column-type.ts';
import { THEIR_KEY } from '../../schema/columns.ts';
import { type Mirrored, tableLabel } from '../../schema/mirror.ts';
import type { Tables } from '../deliveries/log.ts';
import { onceInStep } from './once-in-step.ts';

/** How many keys or days a message names. */
export const NAMED = 5;

/** Holds the input as a constraint would, and has every load try it again. */
export const refusal = (message: string): DatabaseError => new DatabaseError(message, { transient: false });

export const notAdopted = ({ table }: Mirrored): DatabaseError =>
  refusal(`${tableLabel(table)} is not wholly adopted. Run starload adopt.`);

/** A value of Starload's, and the column to look for it in. */
interface Sought {
  readonly column: string;
  readonly value: string;
  readonly type: ColumnType;
}

interface Search {
  readonly join: string;
  readonly where: string;
}

export class TheirTable {
  readonly catalog: CatalogTable;
  readonly label: string;
  /** Quoted. */
  readonly table: string;
  readonly #dialect: Dialect;

  constructor(dialect: Dialect, catalog: CatalogTable) {
    this.#dialect = dialect;
    this.catalog = catalog;
    this.label = tableLabel(catalog);
    this.table = dialect.table(catalog);
  }

  static async open(db: Queryable, name: TableName): Promise<TheirTable> {
    const catalog = await readCatalog(db, name);
    if (!catalog) throw refusal(`${tableLabel(name)} is gone, or this login can't see it.`);
    return new TheirTable(db.dialect, catalog);
  }

  static inStep(tables: Tables, name: TableName): Promise<TheirTable> {
    return onceInStep(tables, `open ${tableLabel(name)}`, () => TheirTable.open(tables.tx, name));
  }

  column(name: string): CatalogColumn {
    const column = findColumn(this.catalog, name);
    if (!column?.type) throw refusal(`${this.label} no longer has a column "${name}" that Starload can use.`);
    return column;
  }

  /** A column of an alias for this table, or for its originals. */
  of(alias: string, name: string): string {
    return `${alias}.${this.#dialect.quote(this.column(name).name)}`;
  }

  /** A value of Starload's, as the column holds it. */
  fitted(name: string, value: string, type?: ColumnType): string {
    const column = this.column(name);
    const { uncut, exact } = userTableSql(this.#dialect);
    if (column.collation) return uncut(value, column);
    return exact(
      type?.kind === 'boolean' && column.type!.kind !== 'boolean' ? this.#dialect.cast(value, INT) : value,
      column,
    );
  }

  literal(name: string, value: Value): string {
    const column = this.column(name);
    const { exact, literal } = userTableSql(this.#dialect);
    if (typeof value !== 'string' || !column.type!.kind.startsWith('date'))
      return this.fitted(name, literalOf(this.#dialect, value, column.type!));
    // Cut, since rounding could pass the year 9999. Only the form with a time is ISO in every language.
    const [clock, fraction = ''] = (value.length > 10 ? value : `${value}T00:00:00`).split('.') as [string, string?];
    const digits = fraction.slice(0, this.#dialect.name === 'mssql' ? column.fraction : 6).slice(0, column.fraction);
    return exact(
      literal(column.type!.kind === 'date' ? clock.slice(0, 10) : `${clock}${digits && `.${digits}`}`),
      column,
    );
  }

  /** A column's value as a feed would deliver it. */
  read(alias: string, name: string, type: ColumnType): string {
    const dialect = this.#dialect;
    const value = this.of(alias, name);
    if (type.kind === 'text') return `nullif(ltrim(rtrim(${dialect.binary(dialect.cast(value, text()))})), '')`;
    if (this.column(name).fraction > 6) return dialect.cast(userTableSql(dialect).toMicroseconds(value), type);
    return dialect.cast(type.kind === 'boolean' ? dialect.cast(value, INT) : value, type);
  }

  /** A value for a column, in a form on which its collation has no say. */
  comparable(name: string, value: string): string {
    return this.column(name).collation ? this.#dialect.binary(this.#dialect.cast(value, text())) : value;
  }

  /** True when any of these columns would hold two values differently. */
  differs(pairs: readonly (readonly [name: string, one: string, other: string])[]): string {
    return this.#dialect.differs(
      pairs.map(([name, one, other]) => [this.comparable(name, one), this.comparable(name, other)]),
    );
  }

  /** True when a column of an alias has a value that the model gives. */
  has(alias: string, name: string, value: Value): string {
    const column = this.of(alias, name);
    return value === null
      ? `${column} is null`
      : `(${column} is not null and ${column} = ${this.literal(name, value)})`;
  }

  /**
   * Ways to find the rows `u` that have the values of any row `p` of a table, as keys are matched. Together they find all of
   * those, and perhaps more. Each can use an index. `others` are further conditions on `p`.
   */
  searches(sought: readonly Sought[], wanted: string, others: readonly string[] = []): Search[] {
    const { isAlike, isPadded } = userTableSql(this.#dialect);
    const isExact = (type: ColumnType): boolean => isNumeric(type) && type.kind !== 'float';
    const equal = sought.map(({ column: name, value, type }) => {
      const [column, own] = [this.column(name), this.of('u', name)];
      if (type.kind === 'text') return isAlike(own, value, column);
      // A row that only takes its key out of the fact need not fit the column.
      return `${own} = ${isExact(type) && isExact(column.type!) ? value : this.fitted(name, value, type)}`;
    });
    const padded = sought.flatMap(({ column }) => isPadded(this.of('u', column), this.column(column)) ?? []);
    const on = [...equal, ...others].join(' and ');
    return [
      { join: on && `join ${wanted} p on ${on}`, where: '1 = 1' },
      ...padded.map((where) => ({ join: '', where })),
    ];
  }

  /** Each FROM clause finds rows that are not as recorded. They are counted, since a plan made to stop at the first is slow to find none. */
  async expectNone(db: Queryable, faults: readonly string[]): Promise<void> {
    for (const from of faults) if ((await countRows(db, from)) > 0) throw this.outOfStep();
  }

  outOfStep(): DatabaseError {
    return refusal(`Something else has changed ${this.label} since it was adopted. Run starload adopt to catch up.`);
  }
}

/**
 * Inserts the rows `n` of a FROM clause, whose `_n` has no repeats, and lets the table number them in a column.
 * Returns a table with each `_n` and its number.
 */
export async function insertNumbered(
  tx: Transaction,
  theirs: TheirTable,
  {
    values,
    from,
    column,
  }: { readonly values: ReadonlyMap<string, string>; readonly from: string; readonly column: string },
  materialize: Materialize,
): Promise<string> {
  const { dialect } = tx;
  const { name: made } = await materialize(
    'made',
    `select ${dialect.cast('null', BIGINT)} as ${THEIR_KEY} where 1 = 0`,
  );
  const insert = {
    table: theirs.table,
    columns: columnList(dialect, [...values.keys()]),
    select: `select ${[...values.values()].join(', ')} from ${from} order by n._n`,
  };
  await tx.execute(
    userTableSql(dialect).insertReturning(insert, dialect.quote(theirs.column(column).name), `${made} (${THEIR_KEY})`),
  );
  await analyze(tx, made);
  const given = `(select distinct ${THEIR_KEY} from ${made} where ${THEIR_KEY} is not null) d`;
  const sortable = [...values].filter(([name]) => findColumn(theirs.catalog, name)?.type);
  // Where the numbers may come in any order, both sides are sorted by their values. Rows that tie are alike.
  const order = userTableSql(dialect).numbersInOrder(theirs.column(column))
    ? { asked: 'n._n', got: `d.${THEIR_KEY}${theirs.column(column).descends ? ' desc' : ''}`, from: given }
    : {
        asked: sortable.map(([name, value]) => theirs.comparable(name, value)).join(', '),
        got: sortable.map(([name]) => theirs.comparable(name, theirs.of('u', name))).join(', '),
        from: `${given} join ${theirs.table} u on ${theirs.of('u', column)} = d.${THEIR_KEY}`,
      };
  const { name, rows } = await materialize(
    'numbered',
    `select n._n, m.${THEIR_KEY} from (select n._n, row_number() over (order by ${order.asked}) as _nth from ${from}) n
     join (select d.${THEIR_KEY}, row_number() over (order by ${order.got}) as _nth from ${order.from}) m on m._nth = n._nth`,
  );
  if (rows !== (await countRows(tx, from)))
    throw refusal(
      `${theirs.label} did not give each new row a "${column}" of its own. A trigger may have taken the rows.`,
    );
  return name;
}

export function insertInto(
  tx: Transaction,
  theirs: TheirTable,
  values: ReadonlyMap<string, string>,
  from: string,
): Promise<number> {
  const insert = {
    table: theirs.table,
    columns: columnList(tx.dialect, [...values.keys()]),
    select: `select ${[...values.values()].join(', ')} from ${from}`,
  };
  return tx.execute(
    theirs.catalog.columns.some(({ name, isIdentity }) => isIdentity && values.has(name))
      ? userTableSql(tx.dialect).insertWithIdentity(insert)
      : `insert into ${insert.table} (${insert.columns}) ${insert.select}`,
  );
}
