// Judges each staged file against those already loaded: is it new, the same again, or a copy?
import { among, raw, sql, Sql } from '../databases/sql.ts';
import { type FilePart, filesOf, findFiles, idsOf, type Part, withIds } from '../ledger/part.ts';
import type { Refusal, Verdict } from '../ledger/transitions.ts';
import { addTo } from '../model/group-by.ts';
import { memoize } from '../model/memoize.ts';
import {
  clockedDimensions,
  type FactLayout,
  type Layout,
  modelName,
  namesOf,
  type Target,
  targetsOf,
} from '../schema/layout.ts';
import { sameColumns } from '../staging/fingerprint.ts';
import { adoptedCopyRefusal } from './adopt/copies.ts';
import type { Batch } from './batch.ts';
import { fileOf } from './deliveries/log.ts';
import { findPruned } from './deliveries/standing.ts';
import { restatesRows } from './facts/compare-staged.ts';
import { undecidedRefusal } from './held-versions.ts';
import { SharedRows } from './shared-rows.ts';
import { isMereSaving, undoingRefusal } from './written-anew.ts';

/** A loaded file that turns out to be the copy, since one with the same rows has an earlier stamp. */
export interface LoadedCopy {
  readonly copy: FilePart;
  readonly original: FilePart;
  readonly reason: string;
}

/** Of two that are alike, the later stamp is the copy. Parts that get no verdict wait for the next batch. */
export async function judgeFiles(batch: Batch): Promise<{ judged: Verdict[]; copies: LoadedCopy[] }> {
  const { tx, ledger, layout, parts } = batch;
  const files = filesOf(parts);
  const loaded = (where: Sql): Promise<FilePart[]> =>
    findFiles(tx, ledger, sql`state = 'loaded' and recall is null and ${where}`);
  const accepted = [...new Set(files.map(rowsAccepted))];
  // Spelt in two halves, so that an index finds them.
  const sizes = `(rows_rejected = 0 and ${among('rows_read', accepted)} or rows_rejected > 0 and ${among('rows_read - rows_rejected', accepted)})`;
  const originals = new Originals();
  for (const part of await loaded(raw(sizes))) originals.add(part);
  const versions = new Map<string, FilePart[]>();
  const paths = sql`select path_key from ${raw(ledger.parts)} where ${withIds(idsOf(files))}`;
  for (const version of await loaded(sql`path_key in (${paths})`)) addTo(versions, fileOf(version), version);
  const replacedNow = new Set<number>();
  const isReplaced = async ({ part_id, feed, path_key, stamp }: FilePart): Promise<boolean> =>
    replacedNow.has(part_id) ||
    (await loaded(sql`feed = ${feed} and path_key = ${path_key} and stamp > ${stamp}`)).length > 0;
  const copies: LoadedCopy[] = [];
  const shared = await SharedRows.around(batch);

  function neighbours(part: FilePart): [previous: FilePart | undefined, next: FilePart | undefined] {
    const others = (versions.get(fileOf(part)) ?? []).filter((other) => other.part_id !== part.reloads_part);
    return [others.findLast(({ stamp }) => stamp <= part.stamp), others.find(({ stamp }) => stamp > part.stamp)];
  }
  const repeats = (part: FilePart, version: FilePart | undefined): boolean =>
    version !== undefined && part.reloads_part === null && changesNothing(layout, part, version);
  const isClocked = (part: Part): boolean => clockedDimensions(layout, part.feed).length > 0;
  const isWrittenAnew = (part: Part): boolean =>
    part.kind === 'file' && isClocked(part) && !part.is_dated && repeats(part, neighbours(part)[0]);

  const replacing = (part: Part): FactLayout[] =>
    layout.facts.filter((fact) => fact.replaces && fact.feeds.includes(part.feed));
  const mayRestate = (part: Part): boolean =>
    part.kind === 'file' && part.reloads_part === null && replacing(part).length > 0 && originals.like(part).length > 0;
  const restatedFacts = memoize(async (part: FilePart): Promise<Target[]> => {
    const facts = [];
    for (const fact of mayRestate(part) ? replacing(part) : [])
      if (await restatesRows(batch, fact, part)) facts.push(fact);
    return facts;
  });

  async function refusalAsCopy(part: FilePart): Promise<string | null> {
    const alike = await filesAlike(layout, part, originals, isReplaced, await restatedFacts(part));
    for (const other of alike) {
      const isLater = other.state === 'loaded' && other.stamp > part.stamp && fileOf(other) !== fileOf(part);
      if (!isLater || (await findPruned(batch, [other])).length > 0) return copyReason(part, other);
    }
    for (const copy of alike.filter(({ is_forced }) => !is_forced))
      copies.push({ copy, original: part, reason: copyReason(copy, part) });
    return null;
  }

  async function refusalOf(part: FilePart, previous: FilePart | undefined): Promise<string | null> {
    if (part.doubt && (part.doubt.about === 'clock' || !part.is_forced)) return part.doubt.reason;
    const undecided = undecidedRefusal(layout, part, versions.get(fileOf(part)) ?? []);
    if (undecided || part.is_forced) return undecided;
    const adopted = await adoptedCopyRefusal(batch, part, versions.get(fileOf(part)) ?? []);
    if (part.reloads_part !== null) return adopted ?? reloadRefusal(layout, part);
    return adopted ?? (isWrittenAnew(part) ? undoingRefusal(batch, part, previous!) : refusalAsCopy(part));
  }

  async function refusalAsNearCopy(part: FilePart): Promise<Refusal | null> {
    if (part.is_forced || versions.has(fileOf(part))) return null;
    const isLeaving = (other: FilePart): boolean => copies.some(({ copy }) => copy.part_id === other.part_id);
    return shared.refusalOf(part, { twins: originals.like(part), isReplaced, isLeaving });
  }

  async function judge(part: FilePart): Promise<Verdict> {
    const { part_id } = part;
    const [previous, next] = neighbours(part);
    if (
      isWrittenAnew(part)
        ? await isMereSaving(batch, part, previous!)
        : repeats(part, previous) || (repeats(part, next) && !isClocked(part))
    )
      return { part_id, state: 'unchanged' };
    const reason = await refusalOf(part, previous);
    const refusal = reason ? { reason } : await refusalAsNearCopy(part);
    if (refusal) return { part_id, state: 'held', ...refusal };
    shared.admit(part);
    const restated = await restatedFacts(part);
    originals.add(part);
    if (previous) replacedNow.add(previous.part_id);
    const isRestated = restated.length > 0 && restated.length === targetsOf(layout, part.feed).length;
    return { part_id, state: 'publishing', ...(isRestated && { is_restated: true }) };
  }

  // What a file that was written anew would undo has to be published first.
  const firstNews = parts.findIndex((part) => isClocked(part) && !isWrittenAnew(part));
  const end = firstNews < 0 ? -1 : parts.findIndex((part, place) => place > firstNews && isWrittenAnew(part));
  // New versions first: the rows that they replace may arrive in the same batch under another name.
  const isVersion = (part: Part): number => Number(versions.has(fileOf(part)));
  const judged: Verdict[] = [];
  const changing = new Set<FactLayout>();
  for (const part of parts
    .slice(0, end < 0 ? undefined : end)
    .sort((one, other) => isVersion(other) - isVersion(one))) {
    // The rows that a file may restate have to be published first too.
    if (mayRestate(part) && replacing(part).some((fact) => changing.has(fact))) break;
    for (const fact of replacing(part)) changing.add(fact);
    judged.push(part.kind === 'file' ? await judge(part) : { part_id: part.part_id, state: 'publishing' });
  }
  await shared.save();
  return { judged, copies };
}

function changesNothing(layout: Layout, part: FilePart, version: FilePart): boolean {
  if (part.fingerprint!.rows !== version.fingerprint!.rows) return false;
  const orderMatters = part.has_repeats && targetsOf(layout, part.feed).some(({ duplicates }) => duplicates === 'last');
  return !orderMatters || part.fingerprint!.sequence === version.fingerprint!.sequence;
}

/** The files whose facts this one would load a second time, or bring back after they were replaced. */
async function filesAlike(
  layout: Layout,
  part: FilePart,
  originals: Originals,
  isReplaced: (part: FilePart) => Promise<boolean>,
  restated: readonly Target[],
): Promise<FilePart[]> {
  if (rowsAccepted(part) === part.rows_filtered) return [];
  const alike = new Set<FilePart>();
  for (const other of originals.like(part)) {
    const feedIsGone = !namesOf(layout.feeds).includes(other.feed);
    const sameFile = fileOf(other) === fileOf(part);
    for (const { feeds, reupload, replaces } of layout.facts.filter((fact) => !restated.includes(fact))) {
      if (replaces && other.stamp > part.stamp) continue;
      if (!feeds.includes(part.feed) || !(feeds.includes(other.feed) || feedIsGone)) continue;
      // Going back to an earlier version of the same file is a correction, unless every version is kept.
      if (sameFile ? reupload !== 'append' : reupload === 'replace' && (await isReplaced(other))) continue;
      alike.add(other);
    }
  }
  return [...alike];
}

function copyReason(copy: FilePart, original: FilePart): string {
  const name = original.feed === copy.feed ? original.path : `${original.path} in the feed ${original.feed}`;
  const what = fileOf(original) === fileOf(copy) ? 'an earlier version of this file' : name;
  return `It has the same rows as ${what}, which is already loaded. If both are meant, load it with --force.`;
}

/** A reload replaces whole rows, and the model no longer reads the columns that it has dropped. */
function reloadRefusal(layout: Layout, part: Part): string | null {
  const dropped = targetsOf(layout, part.feed).flatMap((target) =>
    (target.kind === 'fact' ? [...target.columns, ...target.references] : target.attributes)
      .filter(({ retired }) => retired)
      .map((each) => `${target.name}.${modelName(each)}`),
  );
  if (dropped.length === 0) return null;
  return `Reading it again would erase its values in ${dropped.join(', ')}, which the model has dropped. Put that back in the model, or load with --force.`;
}

const rowsAccepted = (part: Part): number => part.rows_read - part.rows_rejected;

/** Another model, translation table or clock may make other rows of the same file. */
export const readingOf = (part: FilePart): string =>
  `${part.revision} ${part.fingerprint!.cleaned ? part.delivered_at : ''}`;

/** The files that a new one could be a copy of. */
class Originals {
  readonly #byRows = new Map<string, FilePart[]>();
  readonly #byReading = new Map<string, FilePart[]>();

  add(original: FilePart): void {
    addTo(this.#byRows, original.fingerprint!.rows, original);
    addTo(this.#byReading, readingOf(original), original);
  }

  like(part: FilePart): FilePart[] {
    const print = part.fingerprint!;
    const alike = [...(this.#byRows.get(print.rows) ?? [])];
    const own = readingOf(part);
    for (const [reading, others] of this.#byReading) {
      if (reading !== own) alike.push(...others.filter((other) => sameColumns(print, other.fingerprint!)));
    }
    return alike.filter((other) => rowsAccepted(other) === rowsAccepted(part));
  }
}
