// Takes in the members whose rows in the user's table are not what Starload expects. At first, that is all of them.
// Such a member starts afresh from its rows: they become its only records, and each keeps its keys.
import {
  analyze,
  anyRow,
  BIGINT,
  columnList,
  type Materialize,
  selectList,
  takenFrom,
  withTemporaries,
} from '../../databases/sql.ts';
import { userTableSql } from '../../databases/user-tables.ts';
import { takeNumbers } from '../../ledger/counters.ts';
import { buildIndexes } from '../../ledger/indexes.ts';
import { outdateUses } from '../../ledger/lookup-uses.ts';
import type { ColumnType } from '../../model/column-type.ts';
import { groupBy } from '../../model/group-by.ts';
import { wallClock } from '../../model/wall-clock.ts';
import {
  ADOPTED_SHEET,
  AS_OF,
  IS_INFERRED,
  keyColumn,
  LINEAGE,
  MATCH,
  MATCH_COLUMN,
  PART,
  pinColumn,
  ROW,
  SERVES_TO,
  SHEET,
  SINCE,
  THEIR_KEY,
  UNTIL,
  VALID_FROM,
  VALID_TO,
} from '../../schema/columns.ts';
import { type DimensionLayout, groupColumns, hasPast, namesOf, referencesTo } from '../../schema/layout.ts';
import { membersOf } from '../../schema/members.ts';
import { adoptedTable, foundTable } from '../../schema/mirror-tables.ts';
import { givesValue, type Mirrored } from '../../schema/mirror.ts';
import {
  deliveredTable,
  dimensionTable,
  displacedTable,
  END_OF_TIME,
  factTable,
  NOT_AVAILABLE_KEY,
  START_OF_TIME,
} from '../../schema/star-tables.ts';
import { unionOf } from '../batch.ts';
import type { Tables } from '../deliveries/log.ts';
import { notErased } from '../dimensions/arrive.ts';
import { eraseOriginals, ORIGINAL_KEY, prepareOriginals } from '../mirror/originals.ts';
import { NAMED, notAdopted, refusal } from '../mirror/their-table.ts';
import { driftOf, isOpenEnded, type TheirVersions, theirVersions, versionColumns } from '../mirror/their-versions.ts';
import { adoptParents } from './adopt-parents.ts';
import { adoptionFor, matcherOfFound, type Taken } from './adoption.ts';
import { type FoundVersion, tidyTimeline } from './timeline.ts';

interface Found extends FoundVersion {
  readonly match: string;
  /** Starload's key and match for the row, if it knows it. */
  readonly ourKey: number | null;
  readonly isInferred: boolean;
}

export interface DimensionStep extends Taken {
  /** The key after which the next step starts. Null after the last. */
  readonly next: string | null;
}

/** One bounded step: the first `rows` keys that disagree, of those after `after`. */
export function adoptVersions(
  tables: Tables,
  dimension: Mirrored<DimensionLayout>,
  after: string | null,
  rows: number,
): Promise<DimensionStep> {
  const { tx } = tables;
  return withTemporaries(tx, async (materialize) => {
    const versions = await theirVersions(tables, dimension);
    const drift = Object.entries(driftOf(tables, dimension, versions)).map(
      ([how, keys]) => `select ${THEIR_KEY}, '${how}' as how from (${keys}) d`,
    );
    const page = await materialize(
      'drifted',
      `select * from (${tx.dialect.limit(`select * from ${unionOf(drift)} d ${after === null ? '' : `where ${THEIR_KEY} > ${after}`} order by ${THEIR_KEY}`, rows)}) p`,
    );
    const tallies = await tx.query<{ how: keyof Taken; n: string; last: string }>(
      `select how, count(*) as n, max(${THEIR_KEY}) as last from ${page.name} group by how`,
    );
    const taken = {
      added: 0,
      changed: 0,
      removed: 0,
      ...Object.fromEntries(tallies.map(({ how, n }) => [how.trim(), Number(n)])),
    };
    if (page.rows > 0) await startAfresh(tables, dimension, versions, page.name, materialize);
    const last = tallies.map((tally) => BigInt(tally.last)).sort((one, other) => Number(other - one))[0];
    return { ...taken, next: page.rows < rows ? null : String(last) };
  });
}

/** Before facts are resolved. Something else may load a dimension that has no feed. */
export async function lookAtTheirs(tables: Tables, dimension: Mirrored<DimensionLayout>): Promise<void> {
  if (!dimension.mirror.isAdopted) throw notAdopted(dimension);
  if (dimension.feeds.length > 0) return;
  let after: string | null = null;
  do after = (await adoptVersions(tables, dimension, after, STEP_VERSIONS)).next;
  while (after !== null);
}

/** The most versions that one step holds in memory. */
export const STEP_VERSIONS = 100_000;

/** Reads the rows of a page, and all others of their members. Leaves those members' matches in the table `found`. */
async function readMembers(
  { tx, layout }: Tables,
  dimension: Mirrored<DimensionLayout>,
  { theirs, key, isMember }: TheirVersions,
  page: string,
): Promise<Found[]> {
  const { dialect } = tx;
  const { table, mirror } = dimension;
  const members = membersOf(dialect, layout, dimension);
  const scratch = foundTable(layout, dimension);
  const found = dialect.table(scratch);
  const is = (condition: string | null): string => `case when ${condition ?? '1 = 0'} then 1 else 0 end`;
  const isFlagged = table.current && theirs.has('u', table.current.column, table.current.yes);
  const claims = [isOpenEnded(theirs, table, 'u'), isFlagged].filter(Boolean);
  const selected = {
    their_key: dialect.cast(theirs.of('u', key), BIGINT),
    our_key: `v.${members.key}`,
    starts: table.validFrom ? theirs.of('u', table.validFrom) : 'null',
    ends: table.validTo ? theirs.of('u', table.validTo) : 'null',
    is_open: is(claims.join(' or ') || '1 = 1'),
    is_flagged: is(isFlagged),
    is_awaited: is(table.inferred && theirs.has('u', table.inferred, true)),
    ...Object.fromEntries(
      dimension.key.map(({ name, type }, place) => [`_k${place}`, theirs.read('u', mirror.columns[name]!, type)]),
    ),
  };
  const matchOf = matcherOfFound(dimension.key);
  const rows = new Map<string, Found>();
  const matches = new Set<string>();
  const note = async (more: readonly (string | null)[]): Promise<boolean> => {
    const fresh = [...new Set(more)].filter((match) => match !== null && !matches.has(match)) as string[];
    for (const match of fresh) matches.add(match);
    await tx.copy({ ...scratch, columns: [MATCH_COLUMN] }, [fresh.map((match) => [match])]);
    await analyze(tx, found);
    return fresh.length > 0;
  };
  const read = async (keys: string): Promise<boolean> => {
    const result = await tx.query(
      `select ${selectList(dialect, selected)} from ${theirs.table} u left join ${members.table} v on v.${THEIR_KEY} = ${theirs.of('u', key)}
       where ${theirs.of('u', key)} in (${keys}) and ${isMember('u')}`,
    );
    if (new Set(result.map((row) => row.their_key)).size < result.length)
      throw refusal(`${theirs.label} has several rows with one "${key}", which therefore can't be its key.`);
    for (const row of result) {
      rows.set(String(row.their_key), {
        key: BigInt(row.their_key as string),
        match: matchOf(row)!,
        ourKey: row.our_key as number | null,
        from: row.starts as string | null,
        to: row.ends as string | null,
        isOpen: row.is_open === 1,
        isFlagged: row.is_flagged === 1,
        isInferred: row.is_awaited === 1,
      });
    }
    return note([...rows.values()].map(({ match }) => match));
  };

  await read(`select ${THEIR_KEY} from ${page}`);
  const before = await tx.query<{ member: string }>(
    `select distinct ${MATCH} as member from ${members.table} where ${THEIR_KEY} in (select ${THEIR_KEY} from ${page})`,
  );
  await note(before.map(({ member }) => member));
  // A row whose business key has changed leads to one more member.
  while (await read(`select ${THEIR_KEY} from ${members.table} where ${MATCH} in (select ${MATCH} from ${found})`));
  return [...rows.values()];
}

async function startAfresh(
  tables: Tables,
  dimension: Mirrored<DimensionLayout>,
  versions: TheirVersions,
  page: string,
  materialize: Materialize,
): Promise<void> {
  const { tx, ledger, layout } = tables;
  const { dialect } = tx;
  const { theirs, key } = versions;
  const members = membersOf(dialect, layout, dimension);
  const [scratch, adopted, records] = [
    foundTable(layout, dimension),
    adoptedTable(layout, dimension),
    deliveredTable(layout, dimension),
  ];
  const found = dialect.table(scratch);
  const rows = await readMembers(tables, dimension, versions, page);
  const byMember = [...groupBy(rows, ({ match }) => match).values()];
  const repeated = dimension.versioned ? undefined : byMember.find(({ length }) => length > 1);
  if (repeated) {
    throw refusal(
      `The rows ${repeated
        .slice(0, NAMED)
        .map((row) => row.key)
        .join(', ')} of ${theirs.label} have one business key, and nothing says which is current. ` +
        'Name validFrom, validTo or current in its settings, or give the dimension a fuller key.',
    );
  }

  const copied = versionColumns(theirs, dimension);
  const originals = await prepareOriginals(tables, dimension, copied);
  const theirRows = `where ${MATCH} in (select ${MATCH} from ${found})`;
  const old = await materialize(
    'old',
    `select ${members.key} as _key, ${THEIR_KEY}, ${MATCH} from ${members.table} ${theirRows}`,
  );
  await tx.execute(`delete from ${originals} where ${ORIGINAL_KEY} in (select ${THEIR_KEY} from ${old.name})`);
  for (const table of [members.table, dialect.table(adopted), dialect.table(records)])
    await tx.execute(`delete from ${table} ${theirRows}`);
  await tx.execute(`delete from ${found}`);

  const now = wallClock(Date.now(), layout.timeZone);
  await takeNumbers(tx, ledger, `dim_${dimension.name}`, async (lastUsed) => {
    let used = lastUsed;
    const spans = byMember.flatMap((own) => {
      const timeline = tidyTimeline(own, dimension.table, now);
      const isInferred = dimension.feeds.length > 0 && own.length === 1 && own[0]!.isInferred;
      const latest = String(timeline.at(-1)!.key);
      return timeline.map(({ match, key: theirKey, ourKey, since, from, to, servesTo }) => [
        match,
        String(theirKey),
        ourKey ?? ++used,
        latest,
        isInferred,
        ...(isInferred ? [START_OF_TIME, START_OF_TIME, END_OF_TIME, END_OF_TIME] : [since, from, to, servesTo]),
      ]);
    });
    await tx.copy(scratch, [spans]);
    return used - lastUsed;
  });
  await analyze(tx, found);

  const { part } = await adoptionFor(tables, dimension, rows.length);
  const isKept = await notErased(tables, dimension);
  // As a derived version does, each has its member's latest spelling and type 1 values.
  function valueOf(name: string, type: ColumnType, alias: string): string {
    if (!Object.hasOwn(dimension.mirror.columns, name)) return dialect.cast('null', type);
    const value = theirs.read(alias, dimension.mirror.columns[name]!, type);
    // Otherwise a delivery of the very same text would start a version.
    return type.kind === 'text' ? userTableSql(dialect).cleaned(value) : value;
  }
  const values: Record<string, string> = {
    [keyColumn(dimension)]: 'f._key',
    ...Object.fromEntries(dimension.key.map(({ name, type }) => [name, valueOf(name, type, 'latest')])),
    ...Object.fromEntries(
      dimension.attributes.map((each) => [
        each.name,
        `case when ${members.isDelivered('f')} and ${isKept('f')} then ${valueOf(each.name, each.type, hasPast(each) ? 'u' : 'latest')} end`,
      ]),
    ),
    ...members.unlinked,
    ...members.lasting(`f.${VALID_FROM}`, `f.${VALID_TO}`, `f.${SERVES_TO}`),
    ...takenFrom(dialect, [MATCH, THEIR_KEY, SINCE, IS_INFERRED], 'f'),
    [PART]: String(part),
    [SHEET]: String(ADOPTED_SHEET),
    [ROW]: 'f._key',
  };
  const insert = (table: string, row: Record<string, string>, from: string): Promise<number> =>
    tx.execute(
      `insert into ${table} (${columnList(dialect, Object.keys(row))}) select ${Object.values(row).join(', ')} from ${from}`,
    );
  const rowsFound = `${found} f join ${theirs.table} u on ${theirs.of('u', key)} = f.${THEIR_KEY}`;
  await insert(
    dialect.table(adopted),
    values,
    `${rowsFound} join ${theirs.table} latest on ${theirs.of('latest', key)} = f._latest`,
  );
  await insert(originals, { [ORIGINAL_KEY]: `f.${THEIR_KEY}`, ...takenFrom(dialect, namesOf(copied), 'u') }, rowsFound);
  const fresh = `${dialect.table(adopted)} b where b.${THEIR_KEY} in (select ${THEIR_KEY} from ${found})`;
  const whole = takenFrom(dialect, Object.keys(values), 'b');
  await insert(
    members.table,
    { ...whole, [SINCE]: `case when ${members.isDelivered('b')} then b.${SINCE} end` },
    fresh,
  );
  // Ending at the second link keeps later deliveries from passing for repeats of these.
  const record = {
    ...takenFrom(dialect, [MATCH, ...LINEAGE, ...namesOf([...dimension.key, ...dimension.attributes])], 'b'),
    _effective: `b.${SINCE}`,
    [UNTIL]: '2',
  };
  await insert(dialect.table(records), record, `${fresh} and ${members.isDelivered('b')} and ${isKept('b')}`);
  await eraseOriginals(
    tables,
    dimension,
    `where ${MATCH} in (select member from ${ledger.erased} where dimension = '${dimension.name}')`,
  );
  await outdateUses(tables, dimension.name, { added: found });
  await tx.execute(`delete from ${found}`);
  for (const table of [dimensionTable(layout, dimension), adopted, records]) {
    await buildIndexes(tx, ledger, table);
    await analyze(tx, dialect.table(table));
  }
  await analyze(tx, originals);
  await adoptParents(tables, dimension, materialize);
  if (old.rows > 0) await leaveFactsInPlace(tables, dimension, old.name);
}

/**
 * Adopting moves no fact. One whose version no longer covers it is pinned there, and one whose version is gone is an orphan.
 * So is one that took a value from a business key which has changed, until it is adopted afresh.
 */
async function leaveFactsInPlace({ tx, layout }: Tables, dimension: DimensionLayout, old: string): Promise<void> {
  const { dialect } = tx;
  const members = membersOf(dialect, layout, dimension);
  const from = `(select o._key, o.${MATCH} as _was, v.${MATCH}, v.${VALID_FROM}, v.${SERVES_TO} from ${old} o left join ${members.table} v on v.${members.key} = o._key) v`;
  for (const { fact, reference } of referencesTo(layout, dimension.name)) {
    const [table, pin] = [dialect.table(factTable(layout, fact)), pinColumn(reference)];
    const refers = `t.${dialect.quote(keyColumn(reference))} = v._key`;
    const isStale = [...fact.key, ...fact.columns, ...groupColumns(fact)].some(
      (column) => fact.mirror && givesValue(reference, column) && !Object.hasOwn(fact.mirror.columns, column.name),
    );
    const isGone = `(v.${VALID_FROM} is null${isStale ? ` or v.${MATCH} <> v._was` : ''})`;
    const orphaned = { [keyColumn(reference)]: String(NOT_AVAILABLE_KEY), [pin]: 'null' };
    if (await anyRow(tx, `${from} where ${isGone}`)) {
      await tx.execute(dialect.update({ table, set: orphaned, from, on: `${refers} and ${isGone}` }));
      const displaced = dialect.table(displacedTable(layout, fact));
      await tx.execute(
        dialect.update({
          table: displaced,
          set: { [pin]: 'null' },
          from,
          on: `t.${dialect.quote(pin)} = v._key and ${isGone}`,
        }),
      );
    }
    if (dimension.versioned)
      await tx.execute(
        dialect.update({
          table,
          set: { [pin]: 'v._key' },
          from,
          on: `${refers} and t.${dialect.quote(pin)} is null and not (${members.serves('v', `t.${AS_OF}`)})`,
        }),
      );
  }
}
