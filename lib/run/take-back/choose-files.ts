// Which parts a withdrawal takes back.
import { resolve, sep } from 'node:path';
import { raw } from '../../databases/sql.ts';
import { placeOf } from '../../discover/identify.ts';
import { knownFiles } from '../../discover/known-files.ts';
import { UsageError } from '../../errors.ts';
import { byId, type FilePart, findFiles, IN_FORCE, type Part } from '../../ledger/part.ts';
import { groupBy } from '../../model/group-by.ts';
import { suggest } from '../../model/nearest.ts';
import { fileOf, type Tables } from '../../publish/deliveries/log.ts';
import { namedBy } from '../reload.ts';
import type { Choice } from './recall.ts';

export interface Withdrawal {
  /** Globs from the top of the folder or bucket, or paths as the shell knows them. */
  readonly files: readonly string[];
  /** Only the newest version of each. */
  readonly last?: boolean | undefined;
}

/** True for a part that has been loaded, or still may be. */
export const isLive = ({ state }: Part): boolean => !['superseded', 'withdrawn', 'refused'].includes(state);

export async function chooseFiles({ tx, ledger }: Tables, { files, last }: Withdrawal): Promise<Choice> {
  const known = await findFiles(tx, ledger, raw('1 = 1'));
  const feeds = [...groupBy(known, ({ feed }) => feed).values()];
  const seen = new Set(feeds.flatMap(knownFiles).map((file) => file.seen));
  const named = new Set(files.flatMap((glob) => bearersOf(glob, filesNamed(known, glob), seen)).map(fileOf));
  const histories = historiesOf(known.filter((part) => named.has(fileOf(part))));
  const parts = histories.flatMap((history) => {
    if (!last) return history;
    const newest = history.findLast(({ state }) => state !== 'unchanged');
    return newest ? wholeVersion(history, newest) : [];
  });
  return { parts, why: 'It was withdrawn.' };
}

/** A name means the files that have it now, if any do. Of those that were moved over each other, a plain path means the last. */
function bearersOf(glob: string, named: readonly FilePart[], seen: ReadonlySet<FilePart>): readonly FilePart[] {
  const now = named.filter((part) => seen.has(part));
  const bearers = now.length > 0 ? now : named;
  if (glob.includes('*')) return bearers;
  return [...new Map(bearers.toSorted(byId).map((part) => [`${part.feed}/${placeOf(part)}`, part])).values()];
}

function filesNamed(known: readonly FilePart[], glob: string): FilePart[] {
  const fromTop = known.filter(namedBy(glob));
  if (fromTop.length > 0) return fromTop;
  const asInShell = namedBy(slashed(resolve(glob)));
  const found = known.filter(
    (part) =>
      resolve(part.location, part.path) === resolve(glob) ||
      asInShell({ ...part, path: slashed(resolve(part.location, part.path)) }),
  );
  if (found.length > 0) return found;
  const hint = suggest(glob, [...new Set(known.map(({ path }) => path))]);
  throw new UsageError(
    `No file that a load has seen matches ${glob}.${hint || ' Quote the glob, and give it from the top of the folder.'}`,
  );
}

const slashed = (path: string): string => path.replaceAll(sep, '/').replace(/^\//, '');

/** The live parts of each file, oldest first. */
export function historiesOf(parts: readonly FilePart[]): FilePart[][] {
  const histories = groupBy(parts.filter(isLive), fileOf);
  return [...histories.values()].map((history) =>
    history.sort((one, other) => one.stamp - other.stamp || byId(one, other)),
  );
}

/** Every reading of a version, and the later savings that had the same rows. */
export function wholeVersion(history: readonly FilePart[], { stamp }: FilePart): FilePart[] {
  const isLoaded = ({ state }: Part): boolean => IN_FORCE.includes(state);
  const readings = history.filter((part) => part.stamp === stamp);
  if (!readings.some(isLoaded)) return readings;
  const end = history.find((part) => part.stamp > stamp && isLoaded(part))?.stamp ?? Infinity;
  return [
    ...readings,
    ...history.filter((part) => part.state === 'unchanged' && part.stamp > stamp && part.stamp < end),
  ];
}
