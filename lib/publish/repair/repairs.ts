// The steps of a repair. Each is one transaction between batches, and does nothing where nothing is wrong.
import { anyRow, columnList, raw, sameIn, withTemporaries } from '../../databases/sql.ts';
import { findParts, idsOf, withIds } from '../../ledger/part.ts';
import { calendarTable } from '../../schema/calendar.ts';
import { lineage, LINEAGE, PART } from '../../schema/columns.ts';
import {
  type DimensionLayout,
  type FactLayout,
  type Layout,
  namesOf,
  parentsFirst,
  type Target,
} from '../../schema/layout.ts';
import { tableLabel } from '../../schema/mirror.ts';
import { factTable } from '../../schema/star-tables.ts';
import { tablesOf } from '../../schema/target-tables.ts';
import type { Batch } from '../batch.ts';
import { findDeliveries } from '../deliveries/log.ts';
import { dueToTurn } from '../deliveries/standing.ts';
import { moveFacts } from '../dimensions/move-facts.ts';
import { publishDimension } from '../dimensions/publish-dimension.ts';
import { publishFact, settleAbsent } from '../facts/publish-fact.ts';
import { dropDoubts, findDoubted } from '../members/doubts.ts';
import { forgetUnmentioned } from '../members/forget.ts';
import { repairCalendar, repairVersions } from './repair-dimension.ts';

export interface Repair {
  readonly table: string;
  /** Returns words for what it mended. */
  readonly run: (batch: Batch) => Promise<string[]>;
}

export function repairsOf(layout: Layout): Repair[] {
  const of = (target: Target, run: Repair['run']): Repair => ({ table: tableLabel(tablesOf(layout, target)[0]!), run });
  const { facts } = layout;
  return [
    ...(layout.calendar ? [{ table: tableLabel(calendarTable(layout)), run: repairCalendar }] : []),
    // Versions come first, since a fact's row that returns has to find its own.
    ...parentsFirst(layout).map((dimension) =>
      of(dimension, async (batch) => [
        ...(await bringInLine(batch, dimension)),
        ...(await repairVersions(batch, dimension)),
        ...(await moveAllFacts(batch, dimension)),
      ]),
    ),
    ...facts.map((fact) =>
      of(fact, async (batch) => [...(await dropDoubles(batch, fact)), ...(await bringInLine(batch, fact))]),
    ),
    { table: layout.name, run: settleDoubts },
  ];
}

async function bringInLine(batch: Batch, target: Target): Promise<string[]> {
  const due = dueToTurn(await findDeliveries(batch, target, raw('1 = 1')));
  if (due.length === 0) return [];
  const parts = await findParts(batch.tx, batch.ledger, withIds(idsOf(due)));
  if (target.kind === 'dimension') await publishDimension({ ...batch, parts }, target);
  else {
    await publishFact({ ...batch, parts }, target);
    while (!(await settleAbsent({ ...batch, parts }, target)));
  }
  return ['brought it in line with the states of its inputs'];
}

async function moveAllFacts(batch: Batch, dimension: DimensionLayout): Promise<string[]> {
  if (
    !dimension.versioned ||
    !(await anyRow(batch.tx, `${batch.ledger.shrunk_versions} where dimension = '${dimension.name}'`))
  )
    return [];
  while (!(await moveFacts(batch, dimension)));
  return ['moved facts to the versions that cover them'];
}

/** Nothing tells the copies of a delivered row apart, so all go and one is put back. */
function dropDoubles({ tx, layout }: Batch, fact: FactLayout): Promise<string[]> {
  const { dialect } = tx;
  const stored = factTable(layout, fact);
  const [table, columns] = [dialect.table(stored), namesOf(stored.columns)];
  return withTemporaries(tx, async (materialize) => {
    const copies = await materialize(
      'copies',
      `select ${columnList(dialect, columns, 'f')}, row_number() over (partition by ${lineage('f')} order by f.${PART}) as _nth
       from ${table} f join (select ${lineage()} from ${table} group by ${lineage()} having count(*) > 1) d on ${sameIn(dialect, LINEAGE, 'd', 'f')}`,
    );
    if (copies.rows === 0) return [];
    const list = columnList(dialect, columns);
    await tx.execute(dialect.delete({ table, from: `${copies.name} c`, on: sameIn(dialect, LINEAGE, 'c', 't') }));
    await tx.execute(`insert into ${table} (${list}) select ${list} from ${copies.name} where _nth = 1`);
    return ['removed the copies of doubled rows'];
  });
}

async function settleDoubts(batch: Batch): Promise<string[]> {
  for (const name of await findDoubted(batch)) await forgetUnmentioned(batch, name);
  await dropDoubts(batch);
  return [];
}
