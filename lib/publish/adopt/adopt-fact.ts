// Takes in the rows of the user's fact that are not what Starload expects. At first, that is all of them.
import type { Queryable } from '../../databases/database.ts';
import {
  analyze,
  columnList,
  countRows,
  selectList,
  takenFrom,
  type Temporary,
  withTemporaries,
} from '../../databases/sql.ts';
import { literalOf, userTableSql } from '../../databases/user-tables.ts';
import { ModelError } from '../../errors.ts';
import { buildIndexes } from '../../ledger/indexes.ts';
import type { Value } from '../../model/column-type.ts';
import { calendarTable, dayOfKey, insertDays } from '../../schema/calendar.ts';
import { ADOPTED_SHEET, CALENDAR_KEY, GROUP, LINEAGE, MATCH, PART, ROW, SHEET, UNTIL } from '../../schema/columns.ts';
import { type FactLayout, groupColumns, hasGroups, type LayoutColumn, namesOf } from '../../schema/layout.ts';
import { membersOf } from '../../schema/members.ts';
import { foundTable, locatorColumn } from '../../schema/mirror-tables.ts';
import type { Mirrored } from '../../schema/mirror.ts';
import { factTable, matchesAsText } from '../../schema/star-tables.ts';
import { tablesOf } from '../../schema/target-tables.ts';
import type { Tables } from '../deliveries/log.ts';
import { addShownRows } from '../facts/settle.ts';
import { theirFacts, type TheirFacts } from '../mirror/their-facts.ts';
import { NAMED, TheirTable } from '../mirror/their-table.ts';
import { isUnadopted } from './adopted-versions.ts';
import { adoptionFor, matcherOfFound, noteMentioned, type Taken } from './adoption.ts';
import { type FactReading, readFacts } from './read-facts.ts';
import { dropRows, takeOverGroups } from './take-over.ts';

const READ_ROWS = 50_000;

export interface FactStep extends Omit<Taken, 'removed'> {
  /** The value after which the next step starts. Null after the last. */
  readonly next: Value;
}

/** One bounded step: about `rows` rows, in the order of the first column that finds them. A row that is still known keeps its lineage. */
export function adoptFacts(tables: Tables, fact: Mirrored<FactLayout>, after: Value, rows: number): Promise<FactStep> {
  const { tx, ledger, layout } = tables;
  const { dialect } = tx;
  return withTemporaries(tx, async (materialize) => {
    const facts = await theirFacts(tables, fact, materialize);
    const { theirs, identity, links, placeOf } = facts;
    const { within, next } = await nextPage(tx, fact, theirs, after, rows);
    const reading = readFacts(tables, fact, facts);
    const isNews = `${within} and (c.${PART} is null or ${reading.differs})`;
    await addLackingDays(tables, reading, within);

    const places = placeOf((column) => theirs.of('u', column));
    const keyOf = (columns: readonly LayoutColumn[], prefix: string): Record<string, string> =>
      Object.fromEntries(columns.map((column, place) => [`${prefix}${place}`, reading.valueOf(column)!]));
    const selected = {
      ...reading.values,
      ...places,
      ...keyOf(matchesAsText(fact) ? fact.key : [], '_k'),
      ...keyOf(groupColumns(fact), '_g'),
      ...takenFrom(dialect, [...LINEAGE, UNTIL], 'c'),
      ...Object.fromEntries(identity.map((name, place) => [`_was${place}`, `c.${dialect.quote(name)}`])),
      _n: `row_number() over (order by case when c.${PART} is null then 0 else 1 end, ${fact.mirror.locator.map(({ name }) => theirs.of('u', name)).join(', ')})`,
    };
    const page = await materialize(
      'page',
      `select ${selectList(dialect, selected)} from ${reading.from} where ${isNews}`,
    );
    if (page.rows === 0) return { added: 0, changed: 0, next };
    const added = await countRows(tx, `${page.name} where ${PART} is null`);
    if (added < page.rows)
      await dropRows(
        tables,
        fact,
        facts,
        `(select ${identity.map((name, place) => `_was${place} as ${dialect.quote(name)}`).join(', ')} from ${page.name})`,
      );

    const adoption = added > 0 ? await adoptionFor(tables, fact, added) : { part: 0, rows: 0 };
    const matches = await computeMatches(tables, fact, page);
    const stored = factTable(layout, fact);
    const values: Record<string, string> = {
      ...takenFrom(dialect, [...Object.keys(reading.values), UNTIL], 'n'),
      ...takenFrom(
        dialect,
        namesOf(stored.columns).filter((name) => name === MATCH || name === GROUP),
        'm',
      ),
      [PART]: `coalesce(n.${PART}, ${adoption.part})`,
      [SHEET]: `coalesce(n.${SHEET}, ${ADOPTED_SHEET})`,
      [ROW]: `coalesce(n.${ROW}, ${adoption.rows} + n._n)`,
    };
    const from = `${page.name} n ${matches ? `join ${matches} m on m._n = n._n` : ''}`;
    await checkDistinct(tables, fact, facts, { from, identity: identity.map((name) => values[name]!) });
    const linked = {
      ...Object.fromEntries([...identity, ...LINEAGE].map((name) => [name, values[name]!])),
      ...takenFrom(dialect, Object.keys(places), 'n'),
    };
    for (const [table, row] of [
      [dialect.table(stored), values],
      [links, linked],
    ] as const)
      await tx.execute(
        `insert into ${table} (${columnList(dialect, Object.keys(row))}) select ${Object.values(row).join(', ')} from ${from}`,
      );
    if (hasGroups(fact) && added > 0) {
      const groups = `(select m.${GROUP} from ${from} where n.${PART} is null) g`;
      await takeOverGroups(tables, fact, facts, { groups, part: adoption.part }, materialize);
    }
    if (matches) await tx.execute(`delete from ${matches}`);
    await noteMentions(tables, facts, page.name);
    await addShownRows(tables, fact, [[adoption.part, added]]);
    for (const table of tablesOf(layout, fact)) await buildIndexes(tx, ledger, table);
    for (const table of [dialect.table(stored), links]) await analyze(tx, table);
    return { added, changed: page.rows - added, next };
  });
}

/** A condition for the page's rows `u`. Rows that share a value stay together. */
async function nextPage(
  tx: Queryable,
  { mirror }: Mirrored<FactLayout>,
  theirs: TheirTable,
  after: Value,
  rows: number,
): Promise<{ within: string; next: Value }> {
  const { dialect } = tx;
  const { name, type } = mirror.locator[0]!;
  const column = theirs.of('u', name);
  const bound = (value: Value): string =>
    userTableSql(dialect).exact(literalOf(dialect, value, type), theirs.column(name));
  const rest = after === null ? '1 = 1' : `${column} > ${bound(after)}`;
  const first = dialect.limit(
    `select ${column} as edge from ${theirs.table} u where ${rest} and ${column} is not null order by ${column}`,
    rows,
  );
  const [last] = await tx.query(
    dialect.limit(
      `select ${dialect.cast('p.edge', type)} as last, count(*) over () as n from (${first}) p order by p.edge desc`,
      1,
    ),
  );
  if (Number(last?.n ?? 0) < rows || last!.last === after) return { within: rest, next: null };
  return {
    within: `(${rest} and ${column} <= ${bound(last!.last!)}${after === null ? ` or ${column} is null` : ''})`,
    next: last!.last!,
  };
}

/** Nothing notes who mentions these days, so they stay for good. */
async function addLackingDays({ tx, layout }: Tables, { from, days }: FactReading, within: string): Promise<void> {
  for (const day of days) {
    const lacking = await tx.query<{ day_key: number | string }>(
      `select day_key from (select distinct ${day} as day_key from ${from} where ${within}) d
       where day_key > 0 and not exists (select 1 from ${tx.dialect.table(calendarTable(layout))} c where c.${CALENDAR_KEY} = d.day_key)`,
    );
    const keys = lacking.map(({ day_key }) => Number(day_key));
    await insertDays(
      tx,
      layout.name,
      layout.calendar!,
      keys.filter((key) => dayOfKey(key) !== null),
    );
  }
}

/** A member that Starload brought now has to outlast its input. */
async function noteMentions(tables: Tables, { references }: TheirFacts, rows: string): Promise<void> {
  const { tx, layout } = tables;
  const { dialect } = tx;
  for (const { ours, dimension } of references) {
    if (!dimension) continue;
    const { table, key, isMember } = membersOf(dialect, layout, dimension);
    const referred = `(select * from ${table} v
      where ${isMember('v')} and ${isUnadopted(tables, dimension, 'v')} and v.${key} in (select ${dialect.quote(ours)} from ${rows}))`;
    await noteMentioned(tables, dimension, referred);
  }
}

/** Returns a table with the match and the group of each `_n`, or null if the fact has neither. */
async function computeMatches({ tx, layout }: Tables, fact: FactLayout, page: Temporary): Promise<string | null> {
  const [key, group] = [matchesAsText(fact) ? fact.key : [], groupColumns(fact)];
  if (key.length + group.length === 0) return null;
  const found = foundTable(layout, fact);
  const [matchOf, groupOf] = [matcherOfFound(key), matcherOfFound(group, '_g')];
  const columns = ['_n', ...key.map((_, place) => `_k${place}`), ...group.map((_, place) => `_g${place}`)];
  for (let done = 0; done < page.rows; done += READ_ROWS) {
    const rows = await tx.query(
      `select ${columns.join(', ')} from ${page.name} where _n > ${done} and _n <= ${done + READ_ROWS}`,
    );
    await tx.copy(found, [
      rows.map((row) => [Number(row._n), key.length > 0 ? matchOf(row) : null, group.length > 0 ? groupOf(row) : null]),
    ]);
  }
  await analyze(tx, tx.dialect.table(found));
  return tx.dialect.table(found);
}

/** A later change must find exactly one row. `identity` has the expressions for that of a row `n` of `from`. */
async function checkDistinct(
  { tx, layout }: Tables,
  fact: Mirrored<FactLayout>,
  { theirs, identity: names, numbering }: TheirFacts,
  { from, identity }: { readonly from: string; readonly identity: readonly string[] },
): Promise<void> {
  const { dialect } = tx;
  const places = fact.mirror.locator.map((_, place) => `n.${locatorColumn(place)}`);
  const known = `select 1 from ${dialect.table(factTable(layout, fact))} c where ${names.map((name, place) => `c.${dialect.quote(name)} = ${identity[place]}`).join(' and ')}`;
  const byKey = fact.key.length > 0;
  const isSure = theirs.catalog.uniqueKeys.some((key) => key.join() === numbering);
  const keys = [...(byKey ? [identity] : []), ...(numbering && !isSure ? [places] : [])];
  const searches = [
    `select n._n from ${from} where ${[...(byKey ? identity : []), ...places].map((part) => `${part} is null`).join(' or ')}`,
    ...keys.map((key) => `select min(n._n) from ${from} group by ${key.join(', ')} having count(*) > 1`),
    ...(byKey ? [`select n._n from ${from} where exists (${known})`] : []),
  ];
  const shown = byKey ? namesOf(fact.key).map((name) => `n.${dialect.quote(name)}`) : places;
  const faults = await tx.query(
    dialect.limit(
      `select ${shown.join(', ')} from ${from} where n._n in (${searches.join(' union all ')}) order by n._n`,
      NAMED,
    ),
  );
  if (faults.length === 0) return;
  const examples = faults
    .map((row) =>
      Object.values(row)
        .map((value) => value ?? 'NULL')
        .join(', '),
    )
    .join('; ');
  const what = byKey ? namesOf(fact.key).join(', ') : namesOf(fact.mirror.locator).join(', ');
  throw new ModelError(
    [
      {
        path: `facts.${fact.name}.key`,
        message: `${what} is empty or repeated in rows of ${theirs.label}, such as ${examples}. Mend those rows, or give the fact another key, or replaces.`,
      },
    ],
    'The table was not adopted, and none of its rows was changed:',
  );
}
