// What `erase` means, wherever it is asked for.
import { query, raw, sql } from '../databases/sql.ts';
import { UsageError } from '../errors.ts';
import { createConverter } from '../flow/convert.ts';
import { cellOf } from '../flow/program-value.ts';
import { findParts, findReads, withIds } from '../ledger/part.ts';
import { findCuts } from '../ledger/sections.ts';
import { foldCase, matcherOf } from '../model/match.ts';
import { suggest } from '../model/nearest.ts';
import { Unfit } from '../model/unfit.ts';
import type { Tables } from '../publish/deliveries/log.ts';
import { eraseMembers, type Erasure } from '../publish/erase/erase-members.ts';
import { type DimensionLayout, idOf, type Layout, namesOf, plainAttributes, targetsIn } from '../schema/layout.ts';
import type { ErasedMember } from '../staging/erased-rejects.ts';
import { dropCut } from '../staging/stage-transaction.ts';

type KeyValue = string | number | boolean;
/** A member's business key: one value, or one for each of the key's columns. */
export type MemberKey = KeyValue | readonly KeyValue[];

export interface EraseRequest {
  readonly dimension: string;
  /** The values of a key with several columns may also simply follow each other, as on the command line. */
  readonly keys: readonly MemberKey[];
}

export interface HoldingInput {
  readonly kind: 'file' | 'table';
  readonly location: string;
  readonly path: string;
  /** False for one that never loaded, so that only its rejected rows are known. */
  readonly certain: boolean;
}

export interface Erased {
  readonly dimension: DimensionLayout;
  readonly members: readonly Erasure[];
  readonly inputs: readonly HoldingInput[];
  readonly notices: readonly string[];
}

/** Runs between batches. */
export async function erase(tables: Tables, request: EraseRequest): Promise<Erased> {
  const { tx, ledger, layout } = tables;
  const dimension = dimensionNamed(layout, request.dimension);
  const members = await eraseMembers(tables, dimension, membersNamed(layout, dimension, request.keys));
  // It can't be undone, so a mistyped key must not bar some future member.
  const unknown = members.find(
    ({ versions, records, rejects, wasErased }) => versions + records + rejects === 0 && !wasErased,
  );
  if (unknown)
    throw new UsageError(`${dimension.name} has no member ${unknown.key.join(', ')}, so nothing was erased.`);
  // The sections of a half-staged file may hold the values. It is cut again.
  for (const cut of await findCuts(tx, ledger, 'all')) await dropCut(tx, tables, cut);
  return {
    dimension,
    members,
    inputs: await holdingInputs(tables, dimension, members),
    notices: [...copiesOf(layout, dimension), ...(await takenCopies(tables, dimension))],
  };
}

function dimensionNamed({ dimensions }: Layout, given: string): DimensionLayout {
  const shown = dimensions.filter(({ lookup }) => !lookup);
  const found = [given, given.replace(/^dim_/i, '')].flatMap((word) =>
    shown.filter(({ name }) => foldCase(name) === foldCase(word)),
  );
  if (found[0]) return found[0];
  throw new UsageError(`The warehouse has no dimension "${given}" to erase from.${suggest(given, namesOf(shown))}`);
}

function membersNamed(
  { timeZone }: Layout,
  { name, key }: DimensionLayout,
  keys: readonly MemberKey[],
): ErasedMember[] {
  const values = keys.flat();
  if (
    values.length === 0 ||
    values.length % key.length > 0 ||
    keys.some((each) => Array.isArray(each) && each.length !== key.length)
  )
    throw new UsageError(
      `A member of ${name} is named by ${key.length} value${key.length === 1 ? '' : 's'}: ${namesOf(key).join(', ')}.`,
    );
  const converted = values.map((given, place) => {
    const column = key[place % key.length]!;
    const cell = cellOf(given, column.type);
    const value = cell instanceof Unfit ? cell : createConverter(column.type, { locale: null, timeZone })(cell);
    if (value !== null && !(value instanceof Unfit)) return value;
    throw new UsageError(`The ${column.name} "${given}" ${value?.reason ?? 'is empty'}.`);
  });
  const matchOf = matcherOf(key, [...key.keys()]);
  const members = new Map<string, ErasedMember>();
  while (converted.length > 0) {
    const own = converted.splice(0, key.length);
    members.set(matchOf(own)!, { match: matchOf(own)!, key: own });
  }
  return [...members.values()];
}

async function holdingInputs(
  { tx, ledger }: Tables,
  { feeds }: DimensionLayout,
  members: readonly Erasure[],
): Promise<HoldingInput[]> {
  const ids = new Set(members.flatMap(({ inputs }) => inputs));
  const unread = sql`kind = 'file' and feed in (${feeds}) and precedence is null and state <> 'unchanged'`;
  const parts = await findParts(tx, ledger, sql`${withIds([...ids])} or ${unread}`);
  const readIds = parts.flatMap((part) => (part.kind === 'range' ? part.read_id : []));
  const reads = await findReads(tx, ledger, withIds([...new Set(readIds)]));
  const inputs = new Map<string, HoldingInput>();
  for (const part of [...parts.filter(({ kind }) => kind === 'file'), ...reads]) {
    const { location, path, part_id, feed } = part;
    const input: HoldingInput =
      part.kind === 'file'
        ? { kind: 'file', location, path, certain: ids.has(part_id) }
        : { kind: 'table', location, path: `the table of ${feed}`, certain: true };
    const id = `${location}/${input.path}`;
    if (!inputs.get(id)?.certain) inputs.set(id, input);
  }
  return [...inputs.values()];
}

/** Other tables that the same feed fills may show the same columns. */
function copiesOf(layout: Layout, dimension: DimensionLayout): string[] {
  return targetsIn(layout).flatMap((target) => {
    if (
      target === dimension ||
      (target.kind === 'dimension' && target.lookup) ||
      !target.feeds.some((feed) => dimension.feeds.includes(feed))
    )
      return [];
    const stored = namesOf([...target.key, ...(target.kind === 'fact' ? target.columns : target.attributes)]);
    const copied = namesOf(plainAttributes(dimension)).filter((name) => stored.includes(name));
    return copied.length > 0
      ? `The ${idOf(target)} has its own copy of ${copied.join(', ')}, which was not erased.`
      : [];
  });
}

/** A feed that looked an attribute up, however indirectly, may have stored it. */
async function takenCopies({ tx, ledger, layout }: Tables, dimension: DimensionLayout): Promise<string[]> {
  const attributes = namesOf(dimension.attributes);
  const lookupsIn = (feeds: readonly string[]): DimensionLayout[] =>
    layout.dimensions.filter((each) => each.lookup && each.feeds.some((feed) => feeds.includes(feed)));
  let sources = lookupsIn(dimension.feeds).filter((each) =>
    each.attributes.some(({ name }) => attributes.includes(name)),
  );
  const takers: string[] = [];
  while (sources.length > 0) {
    const uses = sql`select part_id from ${raw(ledger.lookup_uses)} where dimension in (${namesOf(sources)})`;
    const found = await query<{ feed: string }>(
      tx,
      sql`select distinct feed from ${raw(ledger.parts)} where part_id in (${uses}) order by feed`,
    );
    const feeds = found.map(({ feed }) => feed).filter((feed) => !takers.includes(feed));
    takers.push(...feeds);
    sources = lookupsIn(feeds);
  }
  return takers.map(
    (feed) =>
      `The feed ${feed} takes values of ${dimension.name} by a lookup. Any that it has stored were not erased, until its inputs are read again with --reload or --full.`,
  );
}
