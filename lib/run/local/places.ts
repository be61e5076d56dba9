// Where a load in one process finds its files.
import { discoverFolder, type FolderFindings } from '../../discover/discover-folder.ts';
import { localBytes, openLocalFile, resolveFolder } from '../../discover/folder.ts';
import { retryHeldFiles } from '../../ledger/holds.ts';
import type { Load } from '../../ledger/loads.ts';
import type { FilePart, Part } from '../../ledger/part.ts';
import type { Warehouse } from '../../ledger/warehouse.ts';
import type { Feed } from '../../model/model.ts';
import { namesOf } from '../../schema/layout.ts';
import type { RecordBatch } from '../../sources/records.ts';
import type { Contents } from '../cut-off.ts';
import { followMoves } from '../queued/follow-moves.ts';
import { contentsOf, isIn, loadedVersions, markForRetry, scanStore, surveyed } from '../queued/plan-files.ts';
import type { FileStore } from '../queued/service.ts';
import { findRereads } from '../read-again.ts';
import { FILES_AT_ONCE, namedBy } from '../reload.ts';

export interface Place extends Contents {
  /** Only a folder can be read by other threads. */
  readonly isFolder: boolean;
  readonly has: (part: Part) => boolean;
  readonly discover: (warehouse: Warehouse, load: Load, feeds: readonly Feed[]) => Promise<FolderFindings>;
  /** `standing` is what `discover` found. */
  readonly findRereads: (
    warehouse: Warehouse,
    feeds: readonly Feed[],
    standing: readonly FilePart[],
  ) => ReturnType<typeof findRereads>;
  readonly open: (part: FilePart, feed: Feed) => AsyncIterable<RecordBatch>;
  /** Comes between staging these files and publishing them. */
  readonly afterStaging?: (warehouse: Warehouse, load: Load, files: readonly FilePart[]) => Promise<void>;
}

export interface StorePlace {
  readonly store: FileStore;
  /** Narrows the files. Their paths, and the feeds' globs, still start at the top of the store. */
  readonly prefix: string;
  /** A glob of held files to read again, with nothing overridden. */
  readonly retry?: string | undefined;
  /** A glob of held files to force. */
  readonly release?: string | undefined;
}

const versionKey = ({ feed, path_key, version }: FilePart): string => JSON.stringify([feed, path_key, version]);

export function inFolder(given: string, except: string | undefined): Place {
  const folder = resolveFolder(given);
  return {
    isFolder: true,
    has: ({ location }) => location === folder,
    discover: (warehouse, load, feeds) => discoverFolder(warehouse, load, { folder, feeds, except }),
    async findRereads(warehouse, feeds, standing) {
      const present = new Map(standing.map((part) => [versionKey(part), part]));
      const isThere = (part: FilePart): boolean => present.has(versionKey(part));
      const { versions, gone } = await findRereads(warehouse, feeds, { isThere, looksAgain: true });
      return { versions: versions.map((part) => present.get(versionKey(part))!), gone };
    },
    open: openLocalFile,
    bytesOf: localBytes,
    digestOf: async ({ version }) => version,
  };
}

/** Discovers as queued workers do, so that both see the same deliveries. */
export function inStore({ store, prefix, retry, release }: StorePlace): Place {
  const has = ({ location, path }: Part): boolean => location === store.location && path.startsWith(prefix);
  return {
    ...contentsOf(store),
    isFolder: false,
    has,
    async discover(warehouse, load, feeds) {
      const isChosen = (part: Part): boolean => namesOf(feeds).includes(part.feed);
      const survey = surveyed(store, feeds, prefix);
      await scanStore(survey, warehouse, feeds, load.id);
      const named = (glob: string): ((part: Part) => boolean) => namedBy(glob, (part) => has(part) && isChosen(part));
      if (retry !== undefined) await markForRetry(warehouse, named(retry));
      if (release !== undefined) await retryHeldFiles(warehouse, { ...load, force: true }, named(release));
      const standing = (await loadedVersions(warehouse, store, isChosen)).filter(has);
      return { files: survey.seen.size, unreadable: [], standing };
    },
    async findRereads(warehouse, feeds) {
      // A file outside the prefix is not gone. It stays due.
      const { versions, gone } = await findRereads(warehouse, feeds, { isThere: isIn(store), looksAgain: true });
      return { versions: versions.filter(has), gone };
    },
    open: (part, feed) => store.open(part, feed),
    async afterStaging(warehouse, load, files) {
      const paths = files.map(({ path }) => path);
      while (paths.length > 0) await followMoves({ store }, warehouse, paths.splice(0, FILES_AT_ONCE), load.id);
    },
  };
}
