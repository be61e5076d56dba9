// The order of files that arrive together: by their times, and within a minute by their names.
import type { Doubt, FilePart } from '../ledger/part.ts';
import type { NewFile } from '../ledger/transitions.ts';
import { groupBy } from '../model/group-by.ts';
import { folded } from './identify.ts';

export const TOGETHER_MS = 60_000;
/** Leaves room for files that come between later. */
const STAMP_GAP = 1024;

type Timed = Pick<FilePart, 'path' | 'modified_ms'>;
export type Stamping = Pick<FilePart, 'stamp' | 'delivered_at'>;

const compare = <Value>(one: Value, other: Value): number => Number(one > other) - Number(one < other);
const areTogether = (one: Timed, other: Timed): boolean =>
  Math.abs(one.modified_ms! - other.modified_ms!) <= TOGETHER_MS;

interface Name {
  /** Sorts by code unit, so that no machine's locale has a say, and yet with numbers in numeric order. */
  readonly key: string;
  readonly words: string;
  readonly numbers: readonly bigint[];
}

const names = new WeakMap<Timed, Name>();

function nameOf(file: Timed): Name {
  if (names.has(file)) return names.get(file)!;
  const path = folded(file.path);
  const name = {
    key: `${path.replace(/\d+/g, (digits) => digits.padStart(40, '0'))}\0${file.path}`,
    words: path.replace(/\.\p{L}+$/u, '').replace(/\d+/g, '0'),
    numbers: (path.match(/\d+/g) ?? []).map(BigInt),
  };
  names.set(file, name);
  return name;
}

const sortKey = (file: Timed): string => nameOf(file).key;

/** Where a key belongs in a list whose keys fall. */
function placeFor(key: string, falling: readonly { readonly key: string }[]): number {
  let [low, high] = [0, falling.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (falling[middle]!.key >= key) low = middle + 1;
    else high = middle;
  }
  return low;
}

export function inOrder<File extends Timed>(files: readonly File[]): File[] {
  const waiting = files.map((file) => ({ file, key: sortKey(file), isTaken: false }));
  waiting.sort((one, other) => one.file.modified_ms! - other.file.modified_ms!);
  const ordered: File[] = [];
  // The next file is the first by name of those within a minute of the oldest that is left.
  const near: typeof waiting = [];
  let next = 0;
  for (const oldest of waiting) {
    if (oldest.isTaken) continue;
    for (; next < waiting.length && areTogether(oldest.file, waiting[next]!.file); next++)
      near.splice(placeFor(waiting[next]!.key, near), 0, waiting[next]!);
    while (!oldest.isTaken) {
      const first = near.pop()!;
      first.isTaken = true;
      ordered.push(first.file);
    }
  }
  return ordered;
}

/** A copy that was made of a file just before that changed goes before it, whatever their names. `had` gives a file's earlier bytes. */
export function backupsFirst<File extends Timed & Pick<FilePart, 'version'>>(
  files: readonly File[],
  had: (file: File) => string | undefined,
): File[] {
  const changed = new Map(files.flatMap((file) => (had(file) === file.version ? [] : [[had(file), file] as const])));
  const originalOf = (file: File): File | undefined => {
    const original = changed.get(file.version);
    return original && areTogether(file, original) && file.modified_ms! < original.modified_ms! ? original : undefined;
  };
  const backups = groupBy(files, originalOf);
  const ordered = new Set<File>();
  function take(file: File): void {
    if (ordered.has(file)) return;
    backups.get(file)?.forEach(take);
    ordered.add(file);
  }
  files.forEach(take);
  return [...ordered];
}

/** Moves an upload's stamp and clock just far enough to put it in order of name among those that came with it. */
export function placeAmong(file: Timed, own: Stamping, others: readonly (Timed & Stamping)[]): Stamping {
  const near = others.filter((other) => areTogether(file, other)).sort((one, other) => one.stamp - other.stamp);
  const key = sortKey(file);
  const before = near.findLast((other) => sortKey(other) <= key);
  const after = near.find((other) => sortKey(other) > key && other.stamp > (before?.stamp ?? 0));
  const [least, most] = [before?.stamp ?? -Infinity, after?.stamp ?? Infinity];
  if (least < own.stamp && own.stamp < most) return own;
  const gap = Math.min(STAMP_GAP, Math.floor((most - least) / 2));
  return own.stamp <= least
    ? { stamp: least + gap, delivered_at: before!.delivered_at }
    : { stamp: most - gap, delivered_at: after!.delivered_at };
}

/** True when names differ only in numbers, and those can be read in one way only. `31.01.2024` and `01.03.2024` can't. */
function numbersOrder(one: Timed, other: Timed): boolean {
  if (nameOf(one).words !== nameOf(other).words) return false;
  const [ours, theirs] = [nameOf(one).numbers, nameOf(other).numbers];
  const signs = ours.map((number, place) => compare(number, theirs[place] ?? number));
  const first = signs.findIndex((sign) => sign !== 0);
  if (first < 0) return false;
  return !signs.includes(-signs[first]!) || ours.slice(0, first + 1).some((number) => number >= 1000n);
}

export type Snapshot = Timed & Pick<NewFile, 'delivered_at' | 'is_dated'>;

/** The doubt about a snapshot that came with another, when nothing says which is the later. */
export function orderDoubt(snapshot: Snapshot, others: readonly Snapshot[]): Doubt | null {
  const rival = others.find(
    (other) =>
      other.path !== snapshot.path &&
      (snapshot.is_dated ? snapshot.delivered_at === other.delivered_at : areTogether(snapshot, other)) &&
      !numbersOrder(snapshot, other),
  );
  if (!rival) return null;
  const reason = `It came with ${rival.path}. Each is a whole snapshot, and nothing says which is the later. If they are parts of one, join them. Otherwise delete one, give the feed dated, or load them in order of name with --force.`;
  return { about: 'order', reason };
}
