// Carries the changes to a dimension's queued members into the user's table.
import type { CatalogColumn } from '../../databases/catalog.ts';
import { analyze, anyRow, BIGINT, columnList, countRows, type Materialize } from '../../databases/sql.ts';
import { DatabaseError } from '../../errors.ts';
import { takeNumbers } from '../../ledger/counters.ts';
import { MATCH, THEIR_KEY, VALID_FROM } from '../../schema/columns.ts';
import { type DimensionLayout, namesOf } from '../../schema/layout.ts';
import { membersOf } from '../../schema/members.ts';
import { originalsTable, queueTable } from '../../schema/mirror-tables.ts';
import type { Mirrored } from '../../schema/mirror.ts';
import { START_OF_TIME } from '../../schema/star-tables.ts';
import { ANALYZE_ROWS } from '../batch.ts';
import type { Tables } from '../deliveries/log.ts';
import { checkKeysFree, checkKeysUnused, skipOrphanedKeys } from './free-keys.ts';
import { insertInto, insertNumbered, NAMED, refusal, TheirTable } from './their-table.ts';
import { isOpenEnded, theirVersions } from './their-versions.ts';

/** Rows change in turn, since a unique index may allow a member only one current row, or one for each start. */
const [CLOSING, OPENING, AFTER_DELETING] = [0, 1, 2];

/** What is left to do for a dimension. */
export interface Unfinished {
  /** Once every dimension has its new rows, and so each parent its key. */
  readonly link: () => Promise<void>;
  /** Once nothing points at the versions that leave. */
  readonly finish: () => Promise<void>;
}

/** Adds and changes rows. Null if there was nothing to do. */
export async function mirrorDimension(
  tables: Tables,
  dimension: Mirrored<DimensionLayout>,
  load: number,
  materialize: Materialize,
): Promise<Unfinished | null> {
  const { tx, layout } = tables;
  const { dialect } = tx;
  const { lineage: lineageColumn, current, validFrom, validTo } = dimension.table;
  const members = membersOf(dialect, layout, dimension);
  const queue = dialect.table(queueTable(layout, dimension));
  const versions = await theirVersions(tables, dimension);
  const { theirs, key } = versions;
  const values = [
    ...versions.values,
    ...(lineageColumn ? [[theirs.column(lineageColumn).name, versions.lineage(load)] as const] : []),
  ];

  const leaving = await materialize(
    'leaving',
    `select distinct q.${MATCH}, q.${THEIR_KEY} from ${queue} q
     where q.${THEIR_KEY} is not null and not exists (select 1 from ${members.table} v where v.${THEIR_KEY} = q.${THEIR_KEY})`,
  );
  const waits = `exists (select 1 from ${leaving.name} l where l.${MATCH} = v.${MATCH}) and (${members.isCurrent('v')} or v.${VALID_FROM} = ${members.start})`;
  const wanted = await materialize(
    'wanted',
    `select v.${members.key} as _n, v.${THEIR_KEY}, v.${MATCH}, v.${VALID_FROM}, case when ${waits} then ${AFTER_DELETING} when ${members.isCurrent('v')} then ${OPENING} else ${CLOSING} end as _turn,
       ${values.map(([, value], place) => `${value} as _v${place}`).join(', ')}
     from ${versions.from} where v.${MATCH} in (select ${MATCH} from ${queue}) and (v.${THEIR_KEY} is null or ${versions.differs})`,
  );
  await tx.execute(`delete from ${queue}`);
  if (wanted.rows + leaving.rows === 0) return null;
  if (dimension.table.readOnly) throw await onlyRead(tables, dimension, theirs);

  const taken = new Map(values.map(([name], place) => [name, `n._v${place}`]));
  const isRow = `n.${THEIR_KEY} = ${theirs.of('t', key)}`;
  const isReference = ([name]: readonly [string, string]): boolean => versions.references.includes(name);
  const update = (turn: number): Promise<number> =>
    tx.execute(
      dialect.update({
        table: theirs.table,
        set: Object.fromEntries([...taken].filter((value) => !isReference(value))),
        from: `${wanted.name} n`,
        on: `${isRow} and n._turn = ${turn}`,
      }),
    );
  const adding = `${wanted.name} n where n.${THEIR_KEY} is null`;
  const adds = await anyRow(tx, adding);
  const closing = {
    ...(current && { [theirs.column(current.column).name]: theirs.literal(current.column, current.no) }),
    ...(validTo && {
      [theirs.column(validTo).name]: validFrom ? theirs.of('t', validFrom) : theirs.literal(validTo, START_OF_TIME),
    }),
  };
  const isOpen = current ? theirs.has('t', current.column, current.yes) : isOpenEnded(theirs, dimension.table, 't');
  if (adds && leaving.rows > 0 && isOpen)
    await tx.execute(
      dialect.update({ table: theirs.table, set: closing, from: `${leaving.name} n`, on: `${isRow} and ${isOpen}` }),
    );
  await update(CLOSING);
  await update(OPENING);
  if (adds)
    await addVersions(
      tables,
      dimension,
      { theirs, key, taken, wanted: wanted.name, leaving: leaving.name },
      materialize,
    );
  async function link(): Promise<void> {
    const references = [...versions.values].filter(isReference);
    if (references.length === 0) return;
    const differs = theirs.differs(references.map(([name, value]) => [name, theirs.of('u', name), value]));
    const linked = await materialize(
      'linked',
      `select v.${THEIR_KEY}, ${references.map(([, value], place) => `${value} as _v${place}`).join(', ')}
       from ${versions.from} where v.${members.key} in (select _n from ${wanted.name}) and ${differs}`,
    );
    const set = Object.fromEntries(references.map(([name], place) => [name, `n._v${place}`]));
    await tx.execute(dialect.update({ table: theirs.table, set, from: `${linked.name} n`, on: isRow }));
  }
  async function finish(): Promise<void> {
    if (leaving.rows === 0) return;
    await tx.execute(dialect.delete({ table: theirs.table, from: `${leaving.name} n`, on: isRow }));
    await checkKeysUnused(tables, dimension, leaving.name);
    await update(AFTER_DELETING);
  }
  return { link, finish };
}

interface Additions {
  readonly theirs: TheirTable;
  readonly key: string;
  /** The values of a row `n` of `wanted`, by the table's column. */
  readonly taken: ReadonlyMap<string, string>;
  readonly wanted: string;
  readonly leaving: string;
}

/** A new version carries on the columns that the model doesn't know. A new member leaves them to their defaults. */
async function addVersions(
  tables: Tables,
  dimension: Mirrored<DimensionLayout>,
  { theirs, key, taken, wanted, leaving }: Additions,
  materialize: Materialize,
): Promise<void> {
  const { tx, ledger, layout } = tables;
  const { dialect } = tx;
  const members = membersOf(dialect, layout, dimension);
  const { columns, uniqueKeys } = theirs.catalog;
  const isRowsOwn = (column: CatalogColumn): boolean =>
    column.isIdentity ||
    column.isComputed ||
    (column.default !== null && uniqueKeys.some((each) => each.join() === column.name));
  const carried = namesOf(
    columns.filter((column) => column.name !== key && !taken.has(column.name) && !isRowsOwn(column)),
  );
  const sibling = (where: string, order: string): string =>
    `(${dialect.limit(`select p.${THEIR_KEY} from ${members.table} p where p.${MATCH} = n.${MATCH} and p.${THEIR_KEY} is not null ${where} order by p.${VALID_FROM} ${order}`, 1)})`;
  const predecessor = `coalesce(${sibling(`and p.${VALID_FROM} <= n.${VALID_FROM}`, 'desc')}, ${sibling('', 'asc')},
    (select max(l.${THEIR_KEY}) from ${leaving} l where l.${MATCH} = n.${MATCH}))`;
  const { name: added } = await materialize(
    'added',
    `select n.*, ${carried.length > 0 ? predecessor : dialect.cast('null', BIGINT)} as _follows from ${wanted} n where n.${THEIR_KEY} is null`,
  );
  const kinds = [
    { values: taken, from: `${added} n where n._follows is null` },
    {
      values: new Map([...taken, ...carried.map((name) => [name, `p.${dialect.quote(name)}`] as const)]),
      from: `${added} n join ${theirs.table} p on ${theirs.of('p', key)} = n._follows`,
    },
  ];
  const keyColumn = theirs.column(key);
  // A constant is no way to give keys.
  const givesKeys = keyColumn.isIdentity || (keyColumn.default !== null && !/^[(' ]*-?\d/.test(keyColumn.default));

  /** Numbers the rows from above the table's highest key, and above any that was ever given. */
  async function insertWithKeys({ values, from }: (typeof kinds)[number]): Promise<string> {
    const [row] = await tx.query(`select max(${theirs.of('u', key)}) as highest from ${theirs.table} u`);
    let numbered = '';
    await takeNumbers(tx, ledger, `keys_${originalsTable(layout, dimension).name}`, async (lastUsed) => {
      const highest = Math.max(lastUsed, Number(row!.highest), dimension.table.unknown ?? 0);
      const floor = await skipOrphanedKeys(tables, dimension, highest, await countRows(tx, from));
      const keys = await materialize(
        'numbered',
        `select n._n, ${floor} + row_number() over (order by n._n) as ${THEIR_KEY} from ${from}`,
      );
      numbered = keys.name;
      await insertInto(
        tx,
        theirs,
        new Map([...values, [key, `k.${THEIR_KEY}`]]),
        from.replace(`${added} n`, () => `${added} n join ${numbered} k on k._n = n._n`),
      );
      return floor + keys.rows - lastUsed;
    });
    return numbered;
  }
  for (const kind of kinds) {
    if (!(await anyRow(tx, kind.from))) continue;
    const numbered = givesKeys
      ? await insertNumbered(tx, theirs, { ...kind, column: key }, materialize)
      : await insertWithKeys(kind);
    if (givesKeys) await checkKeysFree(tables, dimension, numbered);
    const set = { [THEIR_KEY]: `k.${THEIR_KEY}` };
    const rows = await tx.execute(
      dialect.update({ table: members.table, set, from: `${numbered} k`, on: `k._n = t.${members.key}` }),
    );
    if (rows >= ANALYZE_ROWS) await analyze(tx, members.table);
  }
  if (await anyRow(tx, `${members.table} v where v.${THEIR_KEY} is null and ${members.isMember('v')}`))
    throw theirs.outOfStep();
}

async function onlyRead(
  { tx, layout }: Tables,
  dimension: DimensionLayout,
  theirs: TheirTable,
): Promise<DatabaseError> {
  const { table, isMember } = membersOf(tx.dialect, layout, dimension);
  const lacking = await tx.query(
    tx.dialect.limit(
      `select ${columnList(tx.dialect, namesOf(dimension.key))} from ${table} v where ${isMember('v')} and ${THEIR_KEY} is null order by ${MATCH}`,
      NAMED,
    ),
  );
  const keys = lacking.map((row) => Object.values(row).join(', ')).join('; ');
  return refusal(
    `${theirs.label} is only read, and lacks these members${lacking.length === NAMED ? ', among others' : ''}: ${keys}.`,
  );
}
