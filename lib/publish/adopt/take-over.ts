// The user's table is the truth. A fact's row that something else has changed or deleted no longer belongs to the input
// that brought it, and nothing that it overwrote can come back.
import { columnList, type Materialize, sameIn, withTemporaries } from '../../databases/sql.ts';
import { ADOPTED_SHEET, GROUP, lineage, PART, ROW, SHEET, UNTIL } from '../../schema/columns.ts';
import type { FactLayout } from '../../schema/layout.ts';
import { overtakenTable } from '../../schema/mirror-tables.ts';
import type { Mirrored } from '../../schema/mirror.ts';
import { displacedTable, factTable } from '../../schema/star-tables.ts';
import { unionOf } from '../batch.ts';
import { logOf, type Tables } from '../deliveries/log.ts';
import { countByPart } from '../deliveries/look-back.ts';
import { addShownRows } from '../facts/settle.ts';
import { theirFacts, type TheirFacts } from '../mirror/their-facts.ts';
import { adoptionFor } from './adoption.ts';
import { goneRows, readFacts } from './read-facts.ts';

/** One bounded step. Forgets the rows that are gone, or have another in their place, and returns how many. */
export function forgetGoneFacts(tables: Tables, fact: Mirrored<FactLayout>, rows: number): Promise<number> {
  const { tx, layout } = tables;
  const { dialect } = tx;
  return withTemporaries(tx, async (materialize) => {
    const facts = await theirFacts(tables, fact, materialize);
    const { from, isAnother } = readFacts(tables, fact, facts);
    const lost = [goneRows(facts), `${from} where c.${PART} is not null and ${isAnother}`].map(
      (links) => `select ${columnList(dialect, [...new Set([...facts.identity, PART])], 'l')} from ${links}`,
    );
    const select = `select * from ${unionOf(lost)} lost order by (select null)`;
    const gone = await materialize('gone', `select * from (${dialect.limit(select, rows)}) g`);
    if (gone.rows === 0) return 0;
    await dropRows(tables, fact, facts, gone.name);
    await uncount(tables, fact, gone.name);
    const log = logOf(tables, fact);
    if (fact.key.length > 0) {
      const table = dialect.table(displacedTable(layout, fact));
      await tx.execute(
        dialect.delete({ table, from: `${gone.name} g`, on: sameIn(dialect, facts.identity, 'g', 't') }),
      );
    } else
      await tx.execute(
        `insert into ${dialect.table(overtakenTable(layout, fact))} (${PART}) select part_id from ${log}
         where chain in (select l.chain from ${log} l where l.part_id in (select ${PART} from ${gone.name}))`,
      );
    return gone.rows;
  });
}

/** `rows` is a table or subquery of identities. */
export async function dropRows(
  { tx, layout }: Tables,
  fact: FactLayout,
  { links, identity }: TheirFacts,
  rows: string,
): Promise<void> {
  const { dialect } = tx;
  for (const table of [dialect.table(factTable(layout, fact)), links])
    await tx.execute(dialect.delete({ table, from: `${rows} g`, on: sameIn(dialect, identity, 'g', 't') }));
}

async function uncount(tables: Tables, fact: FactLayout, rows: string): Promise<void> {
  const counts = [...(await countByPart(tables, rows))];
  await addShownRows(
    tables,
    fact,
    counts.map(([part, n]) => [part, -n]),
  );
}

/** A group belongs to one input, so the adoption that has added to some takes over their other rows. `groups` is a table of them. */
export async function takeOverGroups(
  tables: Tables,
  fact: Mirrored<FactLayout>,
  { links, identity }: TheirFacts,
  { groups, part }: { readonly groups: string; readonly part: number },
  materialize: Materialize,
): Promise<void> {
  const { tx, layout } = tables;
  const { dialect } = tx;
  const table = dialect.table(factTable(layout, fact));
  const others = await materialize(
    'others',
    `select ${columnList(dialect, [...new Set([...identity, PART])])}, row_number() over (order by ${lineage()}) as _n
     from ${table} where ${PART} <> ${part} and ${GROUP} in (select ${GROUP} from ${groups})`,
  );
  if (others.rows === 0) return;
  const adoption = await adoptionFor(tables, fact, others.rows);
  const set = { [PART]: String(adoption.part), [SHEET]: String(ADOPTED_SHEET), [ROW]: `${adoption.rows} + o._n` };
  const change = { from: `${others.name} o`, on: sameIn(dialect, identity, 'o', 't') };
  await tx.execute(dialect.update({ ...change, table: links, set }));
  await tx.execute(dialect.update({ ...change, table, set: { ...set, [UNTIL]: 'null' } }));
  await uncount(tables, fact, others.name);
  await addShownRows(tables, fact, [[adoption.part, others.rows]]);
}
