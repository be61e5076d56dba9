// Compares a fact's rows with their records. The queued ones are passed over, since they were checked before they changed.
import { readCatalog } from '../../databases/catalog.ts';
import { type Materialize, sameIn, withTemporaries } from '../../databases/sql.ts';
import { PART } from '../../schema/columns.ts';
import type { FactLayout } from '../../schema/layout.ts';
import { queueTable } from '../../schema/mirror-tables.ts';
import type { Mirrored } from '../../schema/mirror.ts';
import { type FactReading, goneRows, readFacts } from '../adopt/read-facts.ts';
import type { Tables } from '../deliveries/log.ts';
import { type TheirFacts, theirFacts } from './their-facts.ts';

export interface Guarded extends TheirFacts, FactReading {
  readonly tables: Tables;
  readonly fact: Mirrored<FactLayout>;
  readonly materialize: Materialize;
  /** True when a row `u` has no record, or is not as that says. */
  readonly isStrange: string;
}

export function guarded(
  tables: Tables,
  fact: Mirrored<FactLayout>,
  facts: TheirFacts,
  materialize: Materialize,
): Guarded {
  const { dialect } = tables.tx;
  const reading = readFacts(tables, fact, facts);
  const isQueued = `exists (select 1 from ${dialect.table(queueTable(tables.layout, fact))} q where ${sameIn(dialect, facts.identity, 'q', 'l')})`;
  const isStrange = `(l.${PART} is null or ${reading.differs}) and not ${isQueued}`;
  return { ...facts, ...reading, tables, fact, materialize, isStrange };
}

export const guarding = (
  tables: Tables,
  fact: Mirrored<FactLayout>,
  check: (guard: Guarded) => Promise<void>,
): Promise<void> =>
  withTemporaries(tables.tx, async (materialize) =>
    check(guarded(tables, fact, await theirFacts(tables, fact, materialize), materialize)),
  );

/** The user may drop the table of a fact that the model no longer has. */
export const isThere = async ({ tx }: Tables, fact: Mirrored<FactLayout>): Promise<boolean> =>
  !fact.retired || (await readCatalog(tx, fact.table)) !== null;

/** Before the fact's rows change whose identities are in a table. */
export async function checkFactsUnedited(tables: Tables, fact: Mirrored<FactLayout>, rows: string): Promise<void> {
  if (await isThere(tables, fact)) await guarding(tables, fact, (guard) => checkRecorded(guard, rows));
}

export async function checkRecorded(guard: Guarded, rows: string): Promise<void> {
  const { tables, theirs, links, identity, from, differs } = guard;
  const among = `join ${rows} x on ${sameIn(tables.tx.dialect, identity, 'x', 'l')}`;
  await theirs.expectNone(tables.tx, [
    goneRows({ ...guard, links: `(select l.* from ${links} l ${among})` }),
    `${from} ${among} where ${differs}`,
  ]);
}
