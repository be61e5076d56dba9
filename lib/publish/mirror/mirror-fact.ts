// Carries the changes to a fact's queued rows into the user's table.
import { findColumn } from '../../databases/catalog.ts';
import { analyze, anyRow, columnList, type Materialize, sameIn, selectList, takenFrom } from '../../databases/sql.ts';
import { buildIndexes } from '../../ledger/indexes.ts';
import { dayOfKey } from '../../schema/calendar.ts';
import { ADOPTED_SHEET, LINEAGE, lineage, PART, ROW, SHEET, STAYS, THEIR_KEY } from '../../schema/columns.ts';
import { type FactLayout, namesOf } from '../../schema/layout.ts';
import { linksTable, locatorColumn, queueTable } from '../../schema/mirror-tables.ts';
import { type Mirrored, tableLabel } from '../../schema/mirror.ts';
import { factTable, NOT_AVAILABLE_KEY } from '../../schema/star-tables.ts';
import { ANALYZE_FACTS, ANALYZE_ROWS } from '../batch.ts';
import { oldLineage } from '../deliveries/chains.ts';
import type { Tables } from '../deliveries/log.ts';
import { checkReturningFacts } from './guard-facts.ts';
import { ORIGINAL_KEY, ORIGINAL_PART, prepareOriginals } from './originals.ts';
import { type TheirFacts, theirFacts } from './their-facts.ts';
import { insertInto, insertNumbered, NAMED, refusal, TheirTable } from './their-table.ts';

interface Work extends TheirFacts {
  readonly tables: Tables;
  readonly fact: Mirrored<FactLayout>;
  readonly materialize: Materialize;
}

/** The table of originals, with the columns that it and the user's table both have. */
interface Originals {
  readonly table: string;
  readonly columns: readonly string[];
}

const isOriginalOf = (part: string, row: string): string =>
  `o.${ORIGINAL_PART} = ${part} and o.${ORIGINAL_KEY} = ${row}`;

export async function mirrorFact(
  tables: Tables,
  fact: Mirrored<FactLayout>,
  load: number,
  materialize: Materialize,
): Promise<void> {
  const { tx, ledger, layout } = tables;
  const { dialect } = tx;
  const work = { ...(await theirFacts(tables, fact, materialize)), tables, fact, materialize };
  const { theirs, links, identity, isAt } = work;
  await checkReturningFacts(tables, fact, work, materialize);
  const touched = await findTouched(work);
  const [counts] = await tx.query(
    `select sum(_had) as had, sum(_had * (1 - _has)) as leaving, sum(_has * (1 - _had)) as adding,
       sum(case when _stays = 0 and ${ADOPTED_SHEET} in (_old${SHEET}, ${SHEET}) then 1 else 0 end) as adopted from ${touched}`,
  );
  const any = (count: string): boolean => Number(counts![count]) > 0;
  const originals = any('adopted') ? await keepOriginals(work, touched) : null;
  const standIns = originals && any('had') ? await dropStandIns(work, touched, originals) : 0;
  const { rows, taken } = await translate(work, { touched, originals, load, meetsRows: any('had') });

  if (any('leaving'))
    await tx.execute(
      dialect.delete({ table: theirs.table, from: `${touched} x`, on: `x._has = 0 and ${isAt('t', 'x')}` }),
    );
  if (any('had')) {
    if (originals) await restoreUnmapped(work, rows, taken, originals);
    const set = Object.fromEntries(taken);
    await tx.execute(
      dialect.update({ table: theirs.table, set, from: `${rows} n`, on: `n._differs = 1 and ${isAt('t', 'n')}` }),
    );
    await tx.execute(dialect.delete({ table: links, from: `${touched} x`, on: sameIn(dialect, identity, 'x', 't') }));
    await link(work, `${rows} n where n._had = 1`, (column) => taken.get(column) ?? `n.${locatorColumn(0)}`);
  }
  if (any('adding') || standIns > 0) await addRows(work, rows, taken, originals);
  if (originals)
    await tx.execute(
      dialect.delete({
        table: originals.table,
        from: `${rows} n`,
        on: `n._returns = 1 and t.${ORIGINAL_PART} = n.${PART} and t.${ORIGINAL_KEY} = n.${ROW}`,
      }),
    );
  if ((await buildIndexes(tx, ledger, linksTable(layout, fact))) || Number(counts!.adding) >= ANALYZE_FACTS)
    await analyze(tx, links);
}

/** Empties the queue into a table with each row's record and link. `_stays` is 1 if the row shows the same record as before. */
async function findTouched({ tables: { tx, layout }, fact, links, identity, materialize }: Work): Promise<string> {
  const { dialect } = tx;
  const queue = dialect.table(queueTable(layout, fact));
  const is = (condition: string): string => `case when ${condition} then 1 else 0 end`;
  const values = {
    ...takenFrom(dialect, LINEAGE, 'c'),
    ...takenFrom(dialect, identity, 'q'),
    ...takenFrom(
      dialect,
      fact.mirror.locator.map((_, place) => locatorColumn(place)),
      'l',
    ),
    _had: is(`l.${PART} is not null`),
    _has: is(`c.${PART} is not null`),
    [STAYS]: is(sameIn(dialect, LINEAGE, 'c', 'l')),
  };
  const { name } = await materialize(
    'touched',
    `select ${selectList(dialect, values)}, ${oldLineage('l')} from (select distinct * from ${queue}) q
     left join ${dialect.table(factTable(layout, fact))} c on ${sameIn(dialect, identity, 'c', 'q')}
     left join ${links} l on ${sameIn(dialect, identity, 'l', 'q')}`,
  );
  await tx.execute(`delete from ${queue}`);
  return name;
}

/** Copies the adopted rows that are about to be overwritten or removed. */
async function keepOriginals({ tables, fact, theirs, isAt }: Work, touched: string): Promise<Originals> {
  const { tx } = tables;
  const kept = theirs.catalog.columns.filter(({ isComputed }) => !isComputed);
  const [table, columns] = [await prepareOriginals(tables, fact, kept), namesOf(kept)];
  const copied = await tx.execute(
    `insert into ${table} (${ORIGINAL_PART}, ${ORIGINAL_KEY}, ${columnList(tx.dialect, columns)})
     select x._old${PART}, x._old${ROW}, ${columnList(tx.dialect, columns, 'u')} from ${touched} x join ${theirs.table} u on ${isAt('u', 'x')}
     where x.${STAYS} = 0 and x._old${SHEET} = ${ADOPTED_SHEET}`,
  );
  if (copied >= ANALYZE_ROWS) await analyze(tx, table);
  return { table, columns };
}

/** A row that was added under the key of a removed adopted one has another number. It goes, so that the adopted row can return whole. */
async function dropStandIns(work: Work, touched: string, originals: Originals): Promise<number> {
  const { tables, theirs, links, identity, numbering, isAt } = work;
  if (!numbering) return 0;
  const { tx } = tables;
  const { dialect } = tx;
  const isOther = (alias: string): string =>
    `${isOriginalOf(`${alias}.${PART}`, `${alias}.${ROW}`)} and ${alias}.${STAYS} = 0 and ${theirs.of('o', numbering)} <> ${alias}.${locatorColumn(0)}`;
  const from = `(select x.* from ${touched} x join ${originals.table} o on ${isOther('x')}) x`;
  await tx.execute(dialect.delete({ table: theirs.table, from, on: isAt('t', 'x') }));
  await tx.execute(dialect.delete({ table: links, from, on: sameIn(dialect, identity, 'x', 't') }));
  const set = { _had: '0', [locatorColumn(0)]: 'null' };
  return tx.execute(dialect.update({ table: touched, set, from: `${originals.table} o`, on: isOther('t') }));
}

/** An adopted row that returns in another's place gets back the columns that the model doesn't know. */
async function restoreUnmapped(
  { tables: { tx }, theirs, numbering, isAt }: Work,
  rows: string,
  taken: ReadonlyMap<string, string>,
  originals: Originals,
): Promise<void> {
  const isFixed = (name: string): boolean => name === numbering || findColumn(theirs.catalog, name)!.isIdentity;
  const unmapped = originals.columns.filter((name) => !taken.has(name) && !isFixed(name));
  if (unmapped.length === 0) return;
  const from = `(select n.*, ${unmapped.map((name, place) => `o.${tx.dialect.quote(name)} as _own${place}`).join(', ')}
    from ${rows} n join ${originals.table} o on ${isOriginalOf(`n.${PART}`, `n.${ROW}`)} where n._had = 1 and n._returns = 1) n`;
  const set = Object.fromEntries(unmapped.map((name, place) => [name, `n._own${place}`]));
  await tx.execute(tx.dialect.update({ table: theirs.table, set, from, on: isAt('t', 'n') }));
}

interface Translating {
  readonly touched: string;
  readonly originals: Originals | null;
  readonly load: number;
  /** Some of the rows are in the user's table already. */
  readonly meetsRows: boolean;
}

/** Returns a table of what the rows are to hold, and how each column of the user's is taken from a row `n` of it. */
async function translate(
  work: Work,
  { touched, originals, load, meetsRows }: Translating,
): Promise<{ rows: string; taken: Map<string, string> }> {
  const { tables, fact, theirs, references, identity, isAt, materialize } = work;
  const { tx, layout } = tables;
  const { dialect } = tx;
  const returns = originals ? `o.${ORIGINAL_KEY} is not null` : '1 = 0';
  /** A row that only moves keeps its own value, and an adopted one that returns gets its own back, unless `isOurs`. */
  function chosen(column: string, value: string, isOurs = '1 = 0'): readonly [string, string] {
    const own = (alias: string): string => theirs.fitted(column, theirs.of(alias, column));
    const cases = [
      ...(meetsRows ? [`when x.${STAYS} = 1 then ${own('u')}`] : []),
      ...(originals ? [`when ${returns} then ${own('o')}`] : []),
    ];
    return [
      column,
      cases.length > 0 ? `case when ${isOurs} then ${value} ${cases.join(' ')} else ${value} end` : value,
    ];
  }
  const values = [
    ...references.map(({ ours, column, unknown, keys, dimension }, place) => {
      const key = `c.${dialect.quote(ours)}`;
      const value = `case when ${key} = ${NOT_AVAILABLE_KEY} then ${theirs.literal(column, unknown)} else ${theirs.fitted(column, keys ? `k${place}._theirs` : key)} end`;
      return chosen(column, value, dimension ? `${key} <> ${NOT_AVAILABLE_KEY}` : undefined);
    }),
    ...work.columns.map(({ name, type, column }) =>
      chosen(column, theirs.fitted(column, `c.${dialect.quote(name)}`, type)),
    ),
  ];
  const differs = meetsRows
    ? theirs.differs(values.map(([column, value]) => [column, theirs.of('u', column), value]))
    : '1 = 0';
  const { lineage: lineageColumn } = fact.table;
  if (lineageColumn) values.push(chosen(theirs.column(lineageColumn).name, String(load)));
  const joins = [
    ...references.flatMap(({ ours, keys }, place) =>
      keys ? `left join ${keys} k${place} on k${place}._ours = c.${dialect.quote(ours)}` : [],
    ),
    ...(meetsRows ? [`left join ${theirs.table} u on ${isAt('u', 'x')}`] : []),
    ...(originals
      ? [`left join ${originals.table} o on x.${STAYS} = 0 and ${isOriginalOf(`c.${PART}`, `c.${ROW}`)}`]
      : []),
  ];
  const { name: rows } = await materialize(
    'translated',
    `select x.*, row_number() over (order by ${lineage('c')}) as _n, case when ${returns} then 1 else 0 end as _returns,
       case when ${returns} or ${differs} then 1 else 0 end as _differs,
       ${[...values.map(([, value], place) => `${value} as _v${place}`), ...references.map(({ ours }, place) => `c.${dialect.quote(ours)} as _ours${place}`)].join(', ')}
     from ${touched} x join ${dialect.table(factTable(layout, fact))} c on ${sameIn(dialect, identity, 'c', 'x')} ${joins.join('\n')}`,
  );
  await checkReferences(work, rows);
  return { rows, taken: new Map(values.map(([column], place) => [column, `n._v${place}`])) };
}

/** No foreign key may be there to refuse a day or an unknown row that the user's table lacks. */
async function checkReferences({ tables: { tx }, references }: Work, rows: string): Promise<void> {
  const { dialect } = tx;
  for (const [place, { reference, home, unknown, dimension }] of references.entries()) {
    if (!home) continue;
    const [ours, isNew] = [`_ours${place}`, `${STAYS} = 0 and _returns = 0`];
    const lacking = await tx.query<{ day: number }>(
      dialect.limit(
        `select distinct ${ours} as day from ${rows} where _v${place} is null and ${ours} <> ${NOT_AVAILABLE_KEY} order by day`,
        NAMED,
      ),
    );
    if (lacking.length > 0 && dimension)
      throw refusal(`${tableLabel(home)} no longer has a member that it refers to. Run starload adopt to catch up.`);
    if (lacking.length > 0) {
      const days = lacking.map(({ day }) => dayOfKey(day));
      throw refusal(
        `${tableLabel(home)} lacks ${days.join(', ')}${days.length === NAMED ? ' and perhaps more' : ''}. Add the days there, and load again.`,
      );
    }
    if (unknown === null || !(await anyRow(tx, `${rows} where ${ours} = ${NOT_AVAILABLE_KEY} and ${isNew}`))) continue;
    const table = await TheirTable.open(tx, home);
    if (!(await anyRow(tx, `${table.table} u where ${table.has('u', home.key, unknown)}`)))
      throw refusal(
        `A row has no ${reference.name}, and ${table.label} has no row ${unknown} for that. Add one, or set unknown in its table's settings.`,
      );
  }
}

async function addRows(
  work: Work,
  rows: string,
  taken: ReadonlyMap<string, string>,
  originals: Originals | null,
): Promise<void> {
  const {
    tables: { tx },
    theirs,
    numbering,
    materialize,
  } = work;
  if (originals) {
    const from = `${rows} n join ${originals.table} o on ${isOriginalOf(`n.${PART}`, `n.${ROW}`)} where n._had = 0 and n._returns = 1`;
    const values = new Map([
      ...originals.columns.map((name) => [name, `o.${tx.dialect.quote(name)}`] as const),
      ...taken,
    ]);
    if (await anyRow(tx, from)) {
      await insertInto(tx, theirs, values, from);
      await link(work, from, (column) => values.get(column)!);
    }
  }
  const isNew = 'n._had = 0 and n._returns = 0';
  if (numbering) {
    const numbered = await insertNumbered(
      tx,
      theirs,
      { values: taken, from: `${rows} n where ${isNew}`, column: numbering },
      materialize,
    );
    if (await anyRow(tx, `${numbered} k join ${work.links} l on l.${locatorColumn(0)} = k.${THEIR_KEY}`))
      throw theirs.outOfStep();
    await link(work, `${rows} n join ${numbered} k on k._n = n._n`, () => `k.${THEIR_KEY}`);
    return;
  }
  await insertInto(tx, theirs, taken, `${rows} n where ${isNew}`);
  await link(work, `${rows} n where ${isNew}`, (column) => taken.get(column)!);
}

/** Notes where the rows `n` of a FROM clause are. */
async function link(
  { tables: { tx }, links, identity, placeOf }: Work,
  from: string,
  valueOf: (column: string) => string,
): Promise<void> {
  const values = { ...takenFrom(tx.dialect, [...identity, ...LINEAGE], 'n'), ...placeOf(valueOf) };
  await tx.execute(
    `insert into ${links} (${columnList(tx.dialect, Object.keys(values))}) select ${Object.values(values).join(', ')} from ${from}`,
  );
}
