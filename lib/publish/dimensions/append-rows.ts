// Applies the rows that come after all that is known of their members. The result is the one that deriving would give.
import { among, exactOf, takenFrom } from '../../databases/sql.ts';
import type { TableColumn } from '../../databases/table.ts';
import { outdateUses } from '../../ledger/lookup-uses.ts';
import { LINEAGE, LINEAGE_COLUMNS, MATCH, SINCE, VALID_FROM } from '../../schema/columns.ts';
import { listsNone } from '../../schema/fixed-values.ts';
import { type DimensionLayout, namesOf } from '../../schema/layout.ts';
import { membersOf } from '../../schema/members.ts';
import { NOTHING_KNOWN } from '../../schema/star-tables.ts';
import type { Batch } from '../batch.ts';
import { updateRows } from '../mirror/queue.ts';
import { type Changes, insertVersions, isLookedIn, queueShortened, valuesDiffer } from './apply-versions.ts';
import type { Arriving } from './arrive.ts';
import { ADDS, type News, OVERWRITES, sharedColumns, STARTS } from './news.ts';

/** `from` calls the rows `n`. Each becomes a version that lasts from `validFrom` on. */
function openVersions(batch: Batch, dimension: DimensionLayout, from: string, validFrom: string): Promise<number> {
  const { dialect } = batch.tx;
  const { lasting, end } = membersOf(dialect, batch.layout, dimension);
  return insertVersions(batch, dimension, from, {
    ...takenFrom(dialect, [MATCH, ...namesOf([...dimension.key, ...dimension.attributes]), ...LINEAGE], 'n'),
    [SINCE]: 'n._effective',
    ...lasting(validFrom, end, end),
  });
}

/** For a dimension's first rows. Leaves out the members that have several. */
export async function addFirstMembers(
  batch: Batch,
  dimension: DimensionLayout,
  { rows, recurring }: Arriving,
): Promise<Changes> {
  const { tx, layout } = batch;
  const { table, start, isMember } = membersOf(tx.dialect, layout, dimension);
  const isSingle = recurring ? `not exists (select 1 from ${recurring} r where r.${MATCH} = n.${MATCH})` : '1 = 1';
  const from = `${rows} n where ${isSingle} and ${listsNone(tx.dialect, 'n', [NOTHING_KNOWN])}`;
  const added = await openVersions(batch, dimension, from, start);
  if (isLookedIn(layout, dimension))
    await outdateUses(batch, dimension.name, { added: `${table} v where ${isMember('v')}` });
  return { added, changed: 0 };
}

export async function appendRows(batch: Batch, dimension: DimensionLayout, news: News): Promise<Changes> {
  const { tx, layout } = batch;
  const { rows, count } = news;
  const { start } = membersOf(tx.dialect, layout, dimension);
  const [added, changed] = [count(ADDS), count(OVERWRITES) + count(STARTS)];
  const having = (...effects: number[]): string => `${rows} n where ${among('n._effect', effects)}`;
  if (added + changed > 0 && isLookedIn(layout, dimension))
    await outdateUses(batch, dimension.name, {
      added: having(ADDS),
      ...(dimension.lookup && { changed: having(OVERWRITES, STARTS) }),
    });
  if (changed > 0) await changeVersions(batch, dimension, news);
  if (count(STARTS) > 0) await queueShortened(batch, dimension, `_key, ${MATCH}, _effective from ${having(STARTS)}`);
  if (added + count(STARTS) > 0)
    await openVersions(
      batch,
      dimension,
      having(ADDS, STARTS),
      `case when n._effect = ${ADDS} then ${start} else n._effective end`,
    );
  return { added, changed };
}

async function changeVersions(batch: Batch, dimension: DimensionLayout, news: News): Promise<void> {
  const { dialect } = batch.tx;
  const { table, key, end, lasting } = membersOf(dialect, batch.layout, dimension);
  const shared = sharedColumns(dimension);
  const overwritten = takenFrom(dialect, namesOf(shared), 'n');
  const from = `(select * from ${news.rows} where _effect in (${OVERWRITES}, ${STARTS})) n`;
  const takenWhen = (when: string, column: TableColumn): [string, string] => [
    column.name,
    `case when ${when} then n.${dialect.quote(column.name)} else ${exactOf(dialect, 't', column)} end`,
  ];
  const endsAt = `case when n._effect = ${STARTS} then n._effective else ${end} end`;
  const set = {
    ...overwritten,
    ...Object.fromEntries([
      ...dimension.attributes
        .filter(({ only }) => only === 'current')
        .map((column) => takenWhen(`n._effect = ${OVERWRITES}`, column)),
      ...LINEAGE_COLUMNS.map((column) => takenWhen(`n._effective = t.${SINCE}`, column)),
    ]),
    ...lasting(`t.${VALID_FROM}`, endsAt, endsAt),
  };
  await updateRows(batch, dimension, { table, set, from, on: `n._key = t.${key}` });
  if (!news.reachesBack) return;
  const on = `n._reaches_back = 1 and n.${MATCH} = t.${MATCH} and t.${SINCE} is not null
    and ${valuesDiffer(dialect, { key: shared, attributes: [] }, 't', 'n')}`;
  await updateRows(batch, dimension, { table, set: overwritten, from, on });
}
