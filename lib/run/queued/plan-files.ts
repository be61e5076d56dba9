// Keeps the ledger in step with the store: uploads whose events were lost, files that have gone, and files to read again.
import { raw, sql } from '../../databases/sql.ts';
import { discoverUploads, type FileHistory, type UploadsRequest } from '../../discover/discover-uploads.ts';
import { feedMatcher, folderMatcher, isFileFeed } from '../../discover/file-feeds.ts';
import { knownFiles } from '../../discover/known-files.ts';
import { retryHeldFiles } from '../../ledger/holds.ts';
import type { Load } from '../../ledger/loads.ts';
import { atPaths, type FilePart, findFiles, idsOf, type Part, withIds } from '../../ledger/part.ts';
import { amendParts, supersedeParts } from '../../ledger/transitions.ts';
import { changeLedger, type Warehouse } from '../../ledger/warehouse.ts';
import { groupBy } from '../../model/group-by.ts';
import { foldCase } from '../../model/match.ts';
import type { Feed } from '../../model/model.ts';
import { namesOf } from '../../schema/layout.ts';
import { type Contents, digestOfBytes } from '../cut-off.ts';
import { lookupFeeds } from '../feeds.ts';
import { FILES_AT_ONCE, namedBy, planReloads } from '../reload.ts';
import type { PlanRequest } from './plan-request.ts';
import type { FileStore, Service } from './service.ts';

export const placeIn = (store: FileStore): Pick<UploadsRequest, 'location' | 'history'> => ({
  location: store.location,
  history: (path) => store.history(path),
});

export const contentsOf = (store: FileStore): Contents => ({
  bytesOf: (part) => store.bytes(part),
  digestOf: async (part) => (part.location === store.location ? digestOfBytes(store.bytes(part)) : part.version),
});

/** Says whether the store still has a part's version. */
export const isIn =
  (store: FileStore) =>
  async ({ location, path, moved_to, version }: FilePart): Promise<boolean> =>
    location === store.location &&
    (await store.history(moved_to ?? path)).uploads.some((upload) => upload.version === version);

/** Records every upload that the ledger lacks, and returns its parts. */
export async function recordUploads(
  { store }: Pick<Service, 'store'>,
  warehouse: Warehouse,
  feeds: readonly Feed[],
  loadId?: number,
): Promise<Part[]> {
  if (!feeds.some(isFileFeed)) return [];
  const feedsOf = feedMatcher(feeds);
  const added: Part[] = [];
  const files: FileHistory[] = [];
  const record = async (): Promise<void> => {
    const plan = await discoverUploads(warehouse, { ...placeIn(store), feeds, files: files.splice(0), loadId });
    for (const part of plan.added) added.push(part);
  };
  for await (const file of store.list(folderMatcher(feeds))) {
    if (feedsOf(file.path).length > 0 && files.push(file) === FILES_AT_ONCE) await record();
  }
  await record();
  return added;
}

/** The same, and it also withdraws the held files that were deleted. */
export async function scanStore(
  service: Pick<Service, 'store'>,
  warehouse: Warehouse,
  feeds: readonly Feed[],
  loadId?: number,
): Promise<Part[]> {
  if (!feeds.some(isFileFeed)) return [];
  const added = await recordUploads(service, warehouse, feeds, loadId);
  await forgetDeleted(service, warehouse, () => true);
  return added;
}

/** Returns the parts to queue. */
export async function planFiles(
  service: Service,
  warehouse: Warehouse,
  load: Load,
  feeds: readonly Feed[],
  { force, retry, reload }: PlanRequest,
): Promise<Part[]> {
  const isOurs = (part: Part): boolean =>
    part.location === service.store.location && namesOf(feeds).includes(part.feed);
  const named = (glob: string): ((part: Part) => boolean) => namedBy(glob, isOurs);
  const added = await scanStore(service, warehouse, feeds, load.id);
  if (retry !== undefined) await markForRetry(warehouse, named(retry));
  return [
    ...added,
    ...(await recordUploads(service, warehouse, lookupFeeds(service.model, feeds), load.id)),
    ...(typeof force === 'string' ? await retryHeldFiles(warehouse, { ...load, force: true }, named(force)) : []),
    ...(await retryHeldFiles(warehouse, load, isOurs)),
    ...(reload === undefined
      ? []
      : await planReloads(warehouse, load, await loadedVersions(warehouse, service.store, isOurs), reload)),
  ];
}

/** Makes held files due for another try, which overrides nothing. */
export function markForRetry(warehouse: Warehouse, chosen: (part: Part) => boolean): Promise<void> {
  return changeLedger(warehouse, async (tx) => {
    const held = (await findFiles(tx, warehouse.ledger, sql`state = 'held'`)).filter(chosen);
    await amendParts(tx, warehouse.ledger, { revision: null }, withIds(idsOf(held)));
  });
}

/** The store keeps earlier versions, so each that was loaded can be read again, not only the latest. */
export async function loadedVersions(
  { db, ledger }: Warehouse,
  store: FileStore,
  chosen: (part: Part) => boolean,
): Promise<FilePart[]> {
  const parts = (await findFiles(db, ledger, sql`location = ${store.location}`)).filter(chosen);
  const files = [...groupBy(parts, ({ feed }) => feed).values()].flatMap(knownFiles);
  return files.flatMap(({ parts: versions, head, seen }) => {
    const { path, version, signature } = seen;
    const earlier = versions.filter((part) => part.state === 'loaded' && part !== head);
    return ['loaded', 'withdrawn'].includes(head.state) ? [...earlier, { ...head, path, version, signature }] : earlier;
  });
}

/** A store that lists only what lies under a prefix, and notes the files there that the feeds take. */
export function surveyed(
  store: FileStore,
  feeds: readonly Feed[],
  prefix = '',
): { store: FileStore; seen: Set<string> } {
  const feedsOf = feedMatcher(feeds);
  const seen = new Set<string>();
  async function* list(enters: (folder: string) => boolean): AsyncGenerator<FileHistory> {
    const leadsThere = (folder: string): boolean => prefix.startsWith(folder) || folder.startsWith(prefix);
    for await (const file of store.list((folder) => leadsThere(folder) && enters(folder))) {
      if (!file.path.startsWith(prefix)) continue;
      if (file.uploads.at(-1)?.deletedMs === null && feedsOf(file.path).length > 0) seen.add(file.path);
      yield file;
    }
  }
  return { store: { ...store, list }, seen };
}

/** Files that can no longer load stop counting as held or pending. They stay listed, as superseded. */
async function supersede(warehouse: Warehouse, parts: readonly Part[], reason: string): Promise<void> {
  if (parts.length === 0) return;
  await changeLedger(warehouse, (tx) => supersedeParts(tx, warehouse.ledger, parts, reason));
}

/** Deleting a held file withdraws it. */
export async function forgetDeleted(
  { store }: Pick<Service, 'store'>,
  warehouse: Warehouse,
  chosen: (path: string) => boolean,
): Promise<void> {
  const { db, ledger } = warehouse;
  const held = await findFiles(db, ledger, sql`state = 'held' and location = ${store.location}`);
  const deleted: Part[] = [];
  for (const part of held.filter(({ path }) => chosen(path))) {
    const upload = (await store.history(part.path)).uploads.find(({ version }) => version === part.version);
    if (upload?.deletedMs !== null) deleted.push(part);
  }
  await supersede(warehouse, deleted, 'It was deleted.');
}

/** The paths of held files that have the bytes or the name of one that was deleted, and so may be where it went. */
export async function heldInPlaceOf(
  { store }: Service,
  { db, ledger }: Warehouse,
  deleted: readonly string[],
): Promise<string[]> {
  if (deleted.length === 0) return [];
  const signatures = sql`select signature from ${raw(ledger.parts)} where ${atPaths(deleted)}`;
  const alike = sql`signature in (${signatures}) or lower(path) in (${deleted.map(foldCase)})`;
  const held = await findFiles(db, ledger, sql`state = 'held' and location = ${store.location} and (${alike})`);
  return held.slice(0, FILES_AT_ONCE).map(({ path }) => path);
}

/** Gives up the files of feeds that the model has dropped, and the held ones that their feed's pattern has left. */
export async function forgetUnwanted({ store }: Service, warehouse: Warehouse): Promise<void> {
  const { db, ledger, model } = warehouse;
  const feedsOf = feedMatcher(model.feeds);
  const fileFeeds = model.feeds.filter(isFileFeed);
  const parts = await findFiles(db, ledger, sql`state in ('pending', 'held') and location = ${store.location}`);
  const unwanted = parts.filter(
    ({ state, path, feed }) => !(state === 'held' ? feedsOf(path) : fileFeeds).some(({ name }) => name === feed),
  );
  await supersede(warehouse, unwanted, 'The model no longer takes this file.');
}
