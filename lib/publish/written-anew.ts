// A dimension without `effective` takes a file that was written anew as news, even with the rows that it had before.
import { anyRow, exactOf, sql } from '../databases/sql.ts';
import { type FilePart, findParts } from '../ledger/part.ts';
import { moment } from '../schema/as-of.ts';
import { MATCH, SINCE, VALID_TO } from '../schema/columns.ts';
import { listsNone } from '../schema/fixed-values.ts';
import { clockedDimensions, type DimensionLayout, inUse, targetsOf } from '../schema/layout.ts';
import { membersOf } from '../schema/members.ts';
import { NOTHING_KNOWN } from '../schema/star-tables.ts';
import type { Batch } from './batch.ts';
import { notErased } from './dimensions/arrive.ts';
import { arrivingRows } from './dimensions/arriving-rows.ts';
import { countMembers } from './snapshot-guard.ts';

/** The feed's other targets would take it for a repeat, so there it counts only once another input has come between. */
export async function isMereSaving(
  { tx, ledger, layout }: Batch,
  part: FilePart,
  previous: FilePart,
): Promise<boolean> {
  const dimensions = clockedDimensions(layout, part.feed);
  if (dimensions.filter(({ lookup }) => !lookup).length === targetsOf(layout, part.feed).length) return false;
  const feeds = dimensions.flatMap((dimension) => dimension.feeds);
  const since = sql`stamp > ${previous.stamp} and stamp <= ${part.stamp} or delivered_at > ${previous.delivered_at}`;
  const counts = sql`state not in ('unchanged', 'superseded', 'withdrawn', 'refused') and path_key <> ${part.path_key}`;
  return (await findParts(tx, ledger, sql`feed in (${feeds}) and ${counts} and (${since})`)).length === 0;
}

/** Why a file that repeats its previous version has to wait for `--force`, or null. */
export async function undoingRefusal(batch: Batch, part: FilePart, previous: FilePart): Promise<string | null> {
  const { tx, ledger, layout } = batch;
  for (const dimension of clockedDimensions(layout, part.feed)) {
    const between = sql`feed in (${dimension.feeds}) and stamp > ${previous.stamp} and stamp <= ${part.stamp}`;
    const [later] = await findParts(tx, ledger, sql`state = 'loaded' and ${between}`);
    if (later && (await wouldChange(batch, dimension, part)))
      return `It has the rows that it had before, and would undo what ${later.path} or a later input changed. If it is a new delivery and was not merely saved again, load it with --force.`;
  }
  return null;
}

async function wouldChange(batch: Batch, dimension: DimensionLayout, part: FilePart): Promise<boolean> {
  const { tx, layout } = batch;
  const { dialect } = tx;
  if (dimension.missing === 'close' && (await countMembers(batch, dimension, part))[0] > 0) return true;
  const rows = arrivingRows(batch, dimension, [part]);
  if (!rows) return false;
  const at = moment(dialect, part.delivered_at);
  const isKept = await notErased(batch, dimension);
  const isKnown = (name: string): string => listsNone(dialect, 's', [name]);
  const changes = inUse(dimension.attributes).map(
    (each) =>
      ` or ${isKnown(each.name)} and ${dialect.differs([[`s.${dialect.quote(each.name)}`, exactOf(dialect, 'v', each)]])}`,
  );
  return anyRow(
    tx,
    `${rows} s left join ${membersOf(dialect, layout, dimension).table} v
       on v.${MATCH} = s.${MATCH} and v.${SINCE} <= ${at} and v.${VALID_TO} > ${at}
     where ${isKept('s')} and ${isKnown(NOTHING_KNOWN)} and (v.${MATCH} is null${changes.join('')})`,
  );
}
