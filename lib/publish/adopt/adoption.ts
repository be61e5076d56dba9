// Adopted rows are a delivery like any other, but one that is never taken back.
import type { Queryable, ResultRow } from '../../databases/database.ts';
import { anyRow, columnList, DATETIME, raw } from '../../databases/sql.ts';
import { userTableSql } from '../../databases/user-tables.ts';
import type { Mistake } from '../../errors.ts';
import { ADOPTION_FEED } from '../../ledger/part.ts';
import { insertAdoption } from '../../ledger/transitions.ts';
import { lockLedger } from '../../ledger/warehouse.ts';
import { type ColumnType, typeName, type Value } from '../../model/column-type.ts';
import { plainDigits } from '../../model/digits.ts';
import { matcherOf } from '../../model/match.ts';
import { cleanText } from '../../model/text.ts';
import { readIso } from '../../model/wall-clock.ts';
import { MATCH } from '../../schema/columns.ts';
import { type DimensionLayout, groupColumns, type LayoutColumn, namesOf } from '../../schema/layout.ts';
import { type Mirrored, tableLabel, theirKeyOf } from '../../schema/mirror.ts';
import { spellingsTable, START_OF_TIME } from '../../schema/star-tables.ts';
import { holds } from '../../schema/widening.ts';
import { findDeliveries, insertDeliveries, logOf, type Tables } from '../deliveries/log.ts';
import { turnDeliveries } from '../deliveries/standing.ts';
import { TheirTable } from '../mirror/their-table.ts';

/** How many rows one step has taken in. */
export interface Taken {
  readonly added: number;
  readonly changed: number;
  readonly removed: number;
}

export interface Adoption {
  readonly part: number;
  /** The rows that it has numbered so far. */
  readonly rows: number;
}

/**
 * The delivery that the target's adopted rows join, which is to have `more` further rows. The first is the earliest of all.
 * Once Starload has loaded something, catching up is a delivery of its own, after those whose rows the table already shows.
 */
export async function adoptionFor(tables: Tables, target: Mirrored, more: number): Promise<Adoption> {
  const { tx, ledger, layout } = tables;
  const log = logOf(tables, target);
  const [last] = await findDeliveries(
    tables,
    target,
    raw(`p.precedence = (select max(o.precedence) from ${log} d join ${ledger.parts} o on o.part_id = d.part_id)`),
  );
  const isOpen = last?.feed === ADOPTION_FEED && !(await anyRow(tx, `${log} where chain = ${last.chain} and link > 1`));
  if (last && isOpen) {
    await tx.execute(`update ${log} set row_count = row_count + ${more} where part_id = ${last.part_id}`);
    return { part: last.part_id, rows: last.row_count };
  }
  await lockLedger(tx, layout.name);
  const [latest] = await tx.query<{ at: string | null }>(
    `select max(p.delivered_at) as at from ${log} l join ${ledger.parts} p on p.part_id = l.part_id`,
  );
  const part = await insertAdoption(tx, tables, {
    path: tableLabel(target.table),
    stamp: last ? last.stamp + 1 : 0,
    delivered_at: latest!.at ?? START_OF_TIME,
  });
  await insertDeliveries(tables, target, [
    { part_id: part, chain: part, link: 1, row_count: more, covers_from: null, is_snapshot: false },
  ]);
  await turnDeliveries(tables, target, [part]);
  return { part, rows: 0 };
}

/** Only a member that has a spelling counts as mentioned. `members` is a table or subquery with their matches and keys. */
export async function noteMentioned(
  { tx, layout }: Tables,
  dimension: DimensionLayout,
  members: string,
): Promise<void> {
  const spellings = tx.dialect.table(spellingsTable(layout, dimension));
  const spelt = columnList(tx.dialect, [MATCH, ...namesOf(dimension.key)]);
  await tx.execute(
    `insert into ${spellings} (${spelt}) select distinct ${spelt} from ${members} m
     where not exists (select 1 from ${spellings} s where s.${MATCH} = m.${MATCH})`,
  );
}

/** Makes the match of a key from a row that has its values as `_k0`, `_k1` and so on, as staging does from a feed's. */
export function matcherOfFound(key: readonly LayoutColumn[], prefix = '_k'): (row: ResultRow) => string | null {
  const matchOf = matcherOf(
    key,
    key.map((_, place) => place),
  );
  const spelt = (value: Value, { kind }: ColumnType): Value => {
    if (typeof value !== 'string') return value;
    if (kind === 'decimal') return plainDigits(value);
    if (kind === 'datetime') return readIso(value, 'UTC');
    const cleaned = kind === 'text' ? cleanText(value) : value;
    return typeof cleaned === 'string' ? cleaned : value;
  };
  return (row) => matchOf(key.map(({ type }, place) => spelt(row[`${prefix}${place}`] ?? null, type)));
}

/** The columns by which rows are found, and in which the table has times that Starload can't tell apart. */
export async function precisionMistakes(tx: Queryable, target: Mirrored): Promise<Mistake[]> {
  const theirs = await TheirTable.open(tx, target.table);
  const { columns, locator } = target.mirror;
  const naming = [...target.key, ...groupColumns(target)].flatMap(({ name }) => columns[name] ?? []);
  const mistakes: Mistake[] = [];
  for (const name of new Set([...naming, ...namesOf(locator)])) {
    if (theirs.column(name).fraction <= 6) continue;
    if (!(await anyRow(tx, `${theirs.table} u where ${theirs.of('u', name)} <> ${theirs.read('u', name, DATETIME)}`)))
      continue;
    const message = `"${name}" has times with seven digits of a second, and Starload tells rows apart by six. Find the rows by other columns.`;
    mistakes.push({ path: `${target.kind}s.${target.name}.key`, message });
  }
  return mistakes;
}

/** The model's columns whose type is too short for a value that the table has. */
export async function lengthMistakes(tx: Queryable, target: Mirrored): Promise<Mistake[]> {
  const theirs = await TheirTable.open(tx, target.table);
  const mistakes: Mistake[] = [];
  const isMember =
    target.kind === 'dimension' && target.table.unknown !== null
      ? `where ${theirs.of('u', theirKeyOf(target))} <> ${target.table.unknown}`
      : '';
  for (const { name, type } of [...target.key, ...(target.kind === 'fact' ? target.columns : target.attributes)]) {
    const column = Object.hasOwn(target.mirror.columns, name) && theirs.column(target.mirror.columns[name]!);
    if (!column || type.kind !== 'text' || type.length === null || holds(type, column.type!)) continue;
    const length = userTableSql(tx.dialect).length(theirs.read('u', column.name, type));
    const [row] = await tx.query(`select max(${length}) as longest from ${theirs.table} u ${isMember}`);
    if (Number(row!.longest) <= type.length) continue;
    const message = `${name} is ${typeName(type)}, but "${column.name}" has a value of ${row!.longest} characters. Widen it in the feed.`;
    mistakes.push({ path: `${target.kind}s.${target.name}.table.columns.${name}`, message });
  }
  return mistakes;
}
