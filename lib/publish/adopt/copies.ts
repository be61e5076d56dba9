// The files that the old packages loaded may still lie in the folder. Without a key, nothing else would keep their rows from counting twice.
import { anyRow, columnList, countRows } from '../../databases/sql.ts';
import { ADOPTION_FEED, type FilePart } from '../../ledger/part.ts';
import { CALENDAR } from '../../model/model.ts';
import { ADOPTED_SHEET, AS_OF, keyColumn, PART, SHEET } from '../../schema/columns.ts';
import { type FactLayout, inUse } from '../../schema/layout.ts';
import { overtakenTable } from '../../schema/mirror-tables.ts';
import { isMirrored, tableLabel } from '../../schema/mirror.ts';
import { type Batch, stagedSources } from '../batch.ts';
import { logOf } from '../deliveries/log.ts';
import { factRecords } from '../facts/records.ts';
import { stagedFacts } from '../facts/staged-facts.ts';

/** Why a staged file has to wait for `--force`, or null. `versions` are those of it that are loaded. */
export async function adoptedCopyRefusal(
  batch: Batch,
  part: FilePart,
  versions: readonly FilePart[],
): Promise<string | null> {
  const { tx, layout } = batch;
  const isNew = part.reloads_part === null && !versions.some(({ is_forced }) => is_forced);
  const before = part.reloads_part ?? versions.findLast(({ stamp }) => stamp <= part.stamp)?.part_id;
  for (const fact of layout.facts.filter(isMirrored)) {
    if (fact.key.length > 0 || fact.replaces || !fact.feeds.includes(part.feed)) continue;
    const table = tableLabel(fact.table);
    if (before && (await anyRow(tx, `${tx.dialect.table(overtakenTable(layout, fact))} where ${PART} = ${before}`)))
      return `Something else has changed or deleted rows that it brought to ${table}. A changed row stays, and could count twice. Take it out of the file or the table, and load with --force.`;
    const shared = isNew ? await countAdopted(batch, fact, part) : 0;
    if (shared > 0)
      return `${shared.toLocaleString('en')} ${shared === 1 ? 'row of it was' : 'rows of it were'} already in ${table} when that was adopted. To count them again, load it with --force. Otherwise take them out, or withdraw it.`;
  }
  return null;
}

/** How many different rows of a file equal an adopted one. */
async function countAdopted(batch: Batch, fact: FactLayout, part: FilePart): Promise<number> {
  const { tx, ledger } = batch;
  const { dialect } = tx;
  const adoptions = `select l.part_id from ${logOf(batch, fact)} l join ${ledger.parts} p on p.part_id = l.part_id where p.feed = '${ADOPTION_FEED}'`;
  if (!(await anyRow(tx, `(${adoptions}) a`))) return 0;
  const { shown, content } = factRecords(batch, fact);
  const values = columnList(
    dialect,
    content.filter((name) => name !== AS_OF),
  );
  const staged = stagedFacts(batch, fact, stagedSources(batch, [part]));
  // Most files are about later days than any adopted row, and then nothing is sorted.
  const days = inUse(fact.references)
    .filter(({ dimension }) => dimension === CALENDAR)
    .map((reference) => dialect.quote(keyColumn(reference)))
    .map((day) => `and r.${day} in (select s.${day} from ${staged} s)`);
  return countRows(
    tx,
    `(select ${values} from ${staged} s intersect select ${values} from ${shown} r where r.${SHEET} = ${ADOPTED_SHEET} ${days.join(' ')}) alike`,
  );
}
