import { among, anyRow, raw, sql } from '../databases/sql.ts';
import { utc } from '../ledger/ledger-tables.ts';
import {
  idsOf,
  IN_FORCE,
  inputIdOf,
  type InputPart,
  inputsOf,
  type Part,
  type ReadPart,
  withIds,
} from '../ledger/part.ts';
import { PART } from '../schema/columns.ts';
import { replacesRows, type Target } from '../schema/layout.ts';
import { type StageShape, stageShape } from '../schema/stage-tables.ts';
import { workingSchema } from '../schema/star-tables.ts';
import { fileOf, findDeliveries, type Tables } from './deliveries/log.ts';

/** The parts that are being published together, as one step sees them. */
export interface Batch extends Tables {
  readonly parts: readonly Part[];
  /** Roughly the most rows that a step should change. One part is never cut. */
  readonly stepRows: number;
  /** Other parts go into the same fact just now. None of them has a key of these. */
  readonly isSlice?: boolean;
  /** Waits until the step may write rows that those beside it also write. */
  readonly awaitTurn?: (() => Promise<void>) | undefined;
}

/** A slice would have to change records under other keys than its own. */
export class NotApart extends Error {}

/** Some of a batch's parts, in the staging table that they share. */
export interface StagedSource {
  readonly shape: StageShape;
  /** Quoted. */
  readonly rows: string;
  readonly mentions: string;
  readonly parts: readonly InputPart[];
  /** Picks the parts' rows, since the table may hold others'. */
  readonly ofParts: string;
}

/** Statistics are refreshed after a change of at least this many rows. */
export const ANALYZE_ROWS = 1000;
/** The same for the tables that hold a fact's rows, which are larger. */
export const ANALYZE_FACTS = 10_000;

/** The parts that a target has yet to be delivered. Those that could mean nothing to it are not logged. */
export async function unlogged(batch: Batch, target: Target): Promise<Part[]> {
  const filled = new Set(batch.parts.filter(({ rows_read }) => rows_read > 0).map(inputIdOf));
  const replaces = (read: ReadPart): boolean => read.is_full || (replacesRows(target) && filled.has(read.part_id));
  const matters = (part: Part): boolean =>
    part.kind === 'file' || (part.kind === 'read' ? replaces(part) : part.rows_read > 0);
  const parts = batch.parts.filter((part) => part.state === 'publishing' && matters(part));
  // A read that the database refused comes again under its own id.
  const reads = idsOf(parts.filter(({ kind }) => kind === 'read'));
  const logged = reads.length > 0 ? idsOf(await findDeliveries(batch, target, raw(among('l.part_id', reads)))) : [];
  return parts.filter(({ part_id }) => !logged.includes(part_id));
}

/** The load that a step's changes are counted for. */
export const loadOf = ({ parts }: Pick<Batch, 'parts'>): number =>
  Math.max(
    0,
    ...parts.map((part) => (part.state === 'publishing' ? part.load_id : (part.recalled_by ?? part.load_id))),
  );

export function stagedSources({ tx, layout }: Batch, parts: readonly Part[]): StagedSource[] {
  const byTable = new Map<string, InputPart[]>();
  for (const part of inputsOf(parts))
    if (part.stage_table) byTable.set(part.stage_table, [...(byTable.get(part.stage_table) ?? []), part]);
  const shapes = new Map([...new Set(parts.map(({ feed }) => feed))].map((feed) => [feed, stageShape(layout, feed)]));
  const schema = workingSchema(layout.name);
  return [...byTable].map(([name, own]) => ({
    shape: shapes.get(own[0]!.feed)!,
    rows: tx.dialect.table({ schema, name }),
    mentions: tx.dialect.table({ schema, name: `${name}_mentions` }),
    parts: own,
    ofParts: among(PART, idsOf(own)),
  }));
}

export const unionOf = (selects: readonly string[]): string => `(${selects.join('\n union all ')})`;

/** True when something with a later stamp than one of these parts may have been published to the feeds before them. */
export function arrivesLate({ tx, ledger }: Batch, parts: readonly Part[], feeds: readonly string[]): Promise<boolean> {
  const earliest = parts.reduce((least, { stamp }) => Math.min(least, stamp), Infinity);
  const first = parts.reduce((least, { precedence }) => Math.min(least, precedence!), Infinity);
  return anyRow(
    tx,
    sql`${raw(ledger.parts)} where stamp >= ${earliest} and precedence > ${first} 
      and state in (${IN_FORCE}) and not ${withIds(idsOf(parts))} and feed in (${feeds})`,
  );
}

export interface MemberChanges {
  readonly added?: number;
  readonly changed?: number;
  readonly inferred?: number;
  readonly removed?: number;
  readonly factsMoved?: number;
}

export async function recordMemberChanges(batch: Batch, dimension: string, changes: MemberChanges): Promise<void> {
  const counts = [changes.added, changes.changed, changes.inferred, changes.removed, changes.factsMoved].map(
    (count) => count ?? 0,
  );
  if (counts.every((count) => count === 0)) return;
  await batch.tx.execute(
    `insert into ${batch.ledger.member_changes} (load_id, dimension, added, changed, inferred, removed, facts_moved, published_at)
     values (${loadOf(batch)}, $1, ${counts.join(', ')}, $2)`,
    [dimension, utc()],
  );
}

/** True for different files, and for different ranges of one read. A later read of a table is its next version. */
export function isOtherInput(later: Part, earlier: Part): boolean {
  if (later.feed !== earlier.feed) return true;
  if (later.kind === 'range' && earlier.kind === 'range')
    return later.part_id !== earlier.part_id && later.read_id === earlier.read_id;
  return fileOf(later) !== fileOf(earlier);
}
