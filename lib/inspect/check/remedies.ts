// The commands that a finding tells its reader to run.
import type { Queryable } from '../../databases/database.ts';
import { raw } from '../../databases/sql.ts';
import type { Ledger } from '../../ledger/ledger-tables.ts';
import { findParts } from '../../ledger/part.ts';
import { groupBy } from '../../model/group-by.ts';
import { shellWord } from '../../render/wording.ts';

export const REPAIR = 'starload check --repair';
/** Past this many files of one feed in one folder, a single command reads them all. */
const NAMED_FILES = 10;

export const statement = (sql: string): string => `starload query "${sql}"`;

/** `parts` is a query for the ids of the inputs to read again. */
export async function readAgain(db: Queryable, ledger: Ledger, parts: string): Promise<string[]> {
  const inputs = await findParts(db, ledger, raw(`part_id in (${parts})`));
  const groups = groupBy(inputs, ({ feed, location }) => `${feed}/${location}`);
  return [...groups.values()].flatMap((group) => {
    const { kind, feed, location } = group[0]!;
    if (kind !== 'file') return `starload load --feed ${feed} --full`;
    const paths = [...new Set(group.map(({ path }) => path))];
    return (paths.length > NAMED_FILES ? ['**'] : paths).map((reload) =>
      location.startsWith('s3://')
        ? `aws sqs send-message --queue-url "$PLAN_QUEUE" --message-body ${shellWord(JSON.stringify({ reload, feeds: [feed] }))}`
        : `starload load ${shellWord(location)} --feed ${feed} --reload ${shellWord(reload)}`,
    );
  });
}
