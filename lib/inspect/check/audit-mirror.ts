// Compares a table of the user's with what the ledger says that it holds.
import { columnList, selectList, withTemporaries } from '../../databases/sql.ts';
import type { Taken } from '../../publish/adopt/adoption.ts';
import { goneRows, readFacts } from '../../publish/adopt/read-facts.ts';
import type { Tables } from '../../publish/deliveries/log.ts';
import { theirFacts } from '../../publish/mirror/their-facts.ts';
import { driftOf, theirVersions } from '../../publish/mirror/their-versions.ts';
import { counted } from '../../render/wording.ts';
import { PART, THEIR_KEY } from '../../schema/columns.ts';
import { namesOf, type Target } from '../../schema/layout.ts';
import { locatorColumn } from '../../schema/mirror-tables.ts';
import { isMirrored, tableLabel, theirKeyOf } from '../../schema/mirror.ts';
import { type Finding, runSearches } from './finding.ts';

const HOW: Record<keyof Taken, string> = { added: 'added', changed: 'changed', removed: 'deleted' };

export function auditMirror(tables: Tables, target: Target): Promise<Finding[]> {
  // What is only read is another's to change.
  if (!isMirrored(target) || !target.mirror.isAdopted || target.retired || target.table.readOnly)
    return Promise.resolve([]);
  const { tx } = tables;
  return withTemporaries(tx, async (materialize) => {
    let drift: Record<keyof Taken, string>;
    if (target.kind === 'dimension') drift = driftOf(tables, target, await theirVersions(tables, target));
    else {
      const facts = await theirFacts(tables, target, materialize);
      const { from, differs } = readFacts(tables, target, facts);
      const places = facts.placeOf((column) => facts.theirs.of('u', column));
      const rows = `select ${selectList(tx.dialect, places)} from ${from} where`;
      drift = {
        added: `${rows} c.${PART} is null`,
        changed: `${rows} c.${PART} is not null and ${differs}`,
        removed: `select ${columnList(tx.dialect, Object.keys(places), 'l')} from ${goneRows(facts)}`,
      };
    }
    const names = target.kind === 'fact' ? namesOf(target.mirror.locator) : [theirKeyOf(target)];
    return runSearches(
      tx,
      (['added', 'changed', 'removed'] as const).map((how) => ({
        kind: 'out-of-step',
        table: tableLabel(target.table),
        faults: drift[how],
        orderBy: target.kind === 'fact' ? locatorColumn(0) : THEIR_KEY,
        message: (count) => `${counted(count, 'row')} that something else has ${HOW[how]}.`,
        remedy: () => ['starload adopt'],
        example: (row) => names.map((name, place) => `${name} ${Object.values(row)[place]}`).join(', '),
      })),
    );
  });
}
