// A batch's staged rows as a fact sees them.
import { columnList, countRows, nullOf, selectList, takenFrom } from '../../databases/sql.ts';
import { REJECTED } from '../../flow/outcome.ts';
import type { Part } from '../../ledger/part.ts';
import { CALENDAR } from '../../model/model.ts';
import { asOfMoment } from '../../schema/as-of.ts';
import { AS_OF, GROUP, keyColumn, LINEAGE, MATCH, PART, ROW, SHEET, STAYS } from '../../schema/columns.ts';
import { type FactLayout, hasGroups, inUse, namesOf } from '../../schema/layout.ts';
import { displacedTable, matchesAsText, NOT_AVAILABLE_KEY, sparedTable } from '../../schema/star-tables.ts';
import { takenBy } from '../../staging/conflicts.ts';
import { anyOverlap } from '../../staging/key-span.ts';
import { type Batch, type StagedSource, unionOf } from '../batch.ts';
import { factRecords } from './records.ts';

/** A subquery of records. A row that doesn't stay takes its key, or else its group, out of the fact. With neither it is left out. */
export function stagedFacts(batch: Batch, fact: FactLayout, sources: readonly StagedSource[]): string {
  const { tx, ledger, layout } = batch;
  const { dialect } = tx;
  const blank = Object.fromEntries(
    displacedTable(layout, fact).columns.map((column) => [column.name, nullOf(dialect, column)]),
  );
  return unionOf(
    sources.map((source) => {
      const { shape, rows, ofParts } = source;
      const stays = takenBy(fact, shape.feed);
      const named =
        fact.key.length > 0
          ? hasKey(batch, fact, source)
          : hasGroups(fact) && `s.${shape.groupColumn(fact)} is not null`;
      const counts = named ? `_branch <> ${REJECTED} and ${named}` : stays;
      const values = {
        ...blank,
        ...takenFrom(dialect, [...namesOf([...fact.key, ...inUse(fact.columns)]), ...LINEAGE], 's'),
        ...(matchesAsText(fact) && { [MATCH]: `s.${shape.matchColumns(fact)[0]}` }),
        ...(hasGroups(fact) && { [GROUP]: `s.${shape.groupColumn(fact)}` }),
        [AS_OF]: fact.asOf
          ? asOfMoment(dialect, `s.${dialect.quote(fact.asOf.name)}`, fact.asOf.type)
          : 'p.delivered_at',
        // A planner takes a filter on a CASE to leave almost no rows.
        [STAYS]: everyRowStays(fact, source.parts) ? '1' : `case when ${stays} then 1 else 0 end`,
      } as Record<string, string>;
      for (const reference of fact.references) {
        if (!reference.retired) values[keyColumn(reference)] = `s.${shape.referenceColumn(reference)}`;
        else if (reference.dimension === CALENDAR) values[keyColumn(reference)] = String(NOT_AVAILABLE_KEY);
      }
      return `select ${selectList(dialect, values)} from ${rows} s ${fact.asOf ? '' : `join ${ledger.parts} p on p.part_id = s.${PART}`}
        where ${ofParts} and ${counts}`;
    }),
  );
}

export const everyRowStays = (fact: FactLayout, parts: readonly Part[]): boolean =>
  fact.branch === null && parts.every(({ rows_filtered }) => rows_filtered === 0);

/** One row for each key of each part. A row that stays beats one that leaves, unless the last is to win. */
export function oncePerKey(batch: Batch, fact: FactLayout, staged: string): string {
  const { dialect } = batch.tx;
  const { columns, identity } = factRecords(batch, fact);
  const order = fact.duplicates === 'last' ? `${SHEET} desc, ${ROW} desc` : `${STAYS} desc, ${SHEET}, ${ROW}`;
  return `select ${columnList(dialect, columns)} from (
      select s.*, row_number() over (partition by ${PART}, ${columnList(dialect, identity)} order by ${order}) as _nth from ${staged} s
    ) s where _nth = 1`;
}

/** Without a key, one row that doesn't stay is enough to say that a part has a group. */
export function withoutIdleRows(batch: Batch, fact: FactLayout, staged: string): string {
  return `select ${columnList(batch.tx.dialect, factRecords(batch, fact).columns)} from (
      select s.*, row_number() over (partition by ${PART}, ${GROUP} order by ${STAYS} desc, ${SHEET}, ${ROW}) as _nth from ${staged} s
    ) s where ${STAYS} = 1 or _nth = 1`;
}

function hasKey({ tx }: Batch, fact: FactLayout, { shape }: StagedSource): string {
  return shape
    .matchColumns(fact)
    .map((name) => `s.${tx.dialect.quote(name)} is not null`)
    .join(' and ');
}

/** Notes the keys that a full read found in rejected rows, and so must not remove. */
export async function spareRejected(batch: Batch, fact: FactLayout, sources: readonly StagedSource[]): Promise<void> {
  const { tx, layout } = batch;
  const spared = sparedTable(layout, fact);
  for (const source of fact.missing === 'delete' ? sources : []) {
    if (!source.parts.some((part) => part.kind === 'range' && part.is_full && part.rows_rejected > 0)) continue;
    await tx.execute(
      `insert into ${tx.dialect.table(spared)} (${columnList(tx.dialect, namesOf(spared.columns))})
       select ${columnList(tx.dialect, source.shape.matchColumns(fact), 's')}, s.${PART} from ${source.rows} s
       where ${source.ofParts} and _branch = ${REJECTED} and ${hasKey(batch, fact, source)}`,
    );
  }
}

/** True when a key may be in several of the parts. A slice was looked into before it was cut. */
export async function sharesKeys(batch: Batch, fact: FactLayout, sources: readonly StagedSource[]): Promise<boolean> {
  const { tx } = batch;
  if (fact.key.length === 0 || batch.isSlice) return false;
  const spans = sources.flatMap(({ shape, parts }) =>
    parts.map(({ key_spans }) => key_spans![shape.matchColumns(fact)[0]!]),
  );
  if (!anyOverlap(spans.filter((span) => !!span))) return false;
  const { identity } = factRecords(batch, fact);
  const [keys, staged] = [columnList(tx.dialect, identity), stagedFacts(batch, fact, sources)];
  if (identity.length > 1)
    return (await countRows(tx, `(select 1 as n from ${staged} s group by ${keys} having count(*) > 1) k`)) > 0;
  // This sorts bare keys, in half the time that grouping takes.
  const [counted] = await tx.query<{ n: string }>(`select count(*) - count(distinct ${keys}) as n from ${staged} s`);
  return Number(counted!.n) > 0;
}
