// The file worker. It takes a few messages at a time, so that small files share a transaction.
import { sql } from '../../databases/sql.ts';
import { discoverUploads } from '../../discover/discover-uploads.ts';
import { feedMatcher } from '../../discover/file-feeds.ts';
import { NotReadyError } from '../../errors.ts';
import { filesOf, findFiles, idsOf, type Part, withIds } from '../../ledger/part.ts';
import type { SectionId } from '../../ledger/sections.ts';
import type { Warehouse } from '../../ledger/warehouse.ts';
import { openMigrated } from '../../migrate/migrate.ts';
import { recallCutOff } from '../cut-off.ts';
import { lookupFeeds } from '../feeds.ts';
import { groupParts, stageAll } from '../stage-all.ts';
import { catchUpOnAfter } from './finish-loads.ts';
import { followMoves } from './follow-moves.ts';
import { contentsOf, forgetDeleted, heldInPlaceOf, placeIn, recordUploads } from './plan-files.ts';
import { queueParts, type Service } from './service.ts';
import { deathsOf, giveUp, stageInTime } from './stage-in-time.ts';
import { deathsOfSection, filesJob, stageQueuedSection, TOO_SLOW } from './stage-sections.ts';
import { wakePublisher } from './wake-publisher.ts';

/** No file is begun after this share of the worker's time, so one that runs out of time has had nearly all of it. */
const LATEST_START = 0.1;

/** A part that a plan recorded, a section, or news of a file. The store, not the message, says what has happened to that. */
export interface FileMessage {
  readonly part: number | null;
  readonly section?: SectionId;
  /** The paths that the news may mean. */
  readonly paths: readonly string[];
  /** The version that was uploaded. Null for a deletion. */
  readonly version: string | null;
  readonly isRetry: boolean;
}

const concerns = (message: FileMessage, part: Part): boolean =>
  message.part === part.part_id || message.paths.includes(part.path);

const deletedIn = (messages: readonly FileMessage[]): string[] =>
  messages.flatMap(({ version, paths }) => (version === null ? paths : []));

/** Returns what went wrong, for each message that has to come again. */
export async function stageUploads(
  service: Service,
  messages: readonly FileMessage[],
): Promise<Map<FileMessage, unknown>> {
  const warehouse = await openMigrated(service.db, service.model);
  const parts = await pendingParts(service, warehouse, messages);
  const feeds = service.model.feeds.filter(({ name }) => parts.some(({ feed }) => feed === name));
  // Rows wait only for a lookup table that the ledger knows of, and its event may come after theirs.
  await queueParts(service, await recordUploads(service, warehouse, lookupFeeds(service.model, feeds)));
  await recallCutOff(warehouse, filesOf(parts), contentsOf(service.store));
  const deaths = await deathsOf(warehouse, parts);
  const died = (part: Part): number => deaths.get(part.part_id) ?? 0;
  const isSuspect = (part: Part): boolean =>
    died(part) > 0 || messages.some((message) => message.isRetry && concerns(message, part));
  // Those that have killed a worker go last, so that the others get through.
  const suspects = parts.filter(isSuspect).sort((a, b) => died(a) - died(b));
  const groups = [...groupParts(parts.filter((part) => !isSuspect(part))), ...suspects.map((part) => [part])];

  let begun = 0;
  function begin(): void {
    if (begun++ > 0 && service.timeUsed() > LATEST_START)
      throw new NotReadyError('This worker has too little time left.');
  }
  async function stage(group: readonly Part[]): Promise<void> {
    const part = group[0]!;
    begin();
    const job = filesJob(service, warehouse, filesOf(group));
    if (await stageInTime(service, warehouse, job, isSuspect(part) ? died(part) : null)) return;
    if (group.length > 1) throw new Error('Time ran out on several small files. Each will be tried alone.');
    await giveUp(warehouse, part, TOO_SLOW);
  }
  const failures = new Map<FileMessage, unknown>();
  for (const { part, error } of await stageAll(groups, [stage], service.deadline))
    for (const message of messages) if (concerns(message, part)) failures.set(message, error);
  for (const { message, section, deaths } of await sectionsIn(warehouse, messages)) {
    try {
      begin();
      await stageQueuedSection(service, warehouse, section, message.isRetry || deaths > 0 ? deaths : null);
    } catch (error) {
      failures.set(message, error);
    }
  }
  await followMoves(service, warehouse, [...parts.map(({ path }) => path), ...deletedIn(messages)]);
  if (deletedIn(messages).length > 0) await catchUpOnAfter(warehouse);
  await wakePublisher(service, warehouse);
  return failures;
}

/** Those that have killed a worker go first: once their file is held, its other sections need no try. */
async function sectionsIn(
  warehouse: Warehouse,
  messages: readonly FileMessage[],
): Promise<{ message: FileMessage; section: SectionId; deaths: number }[]> {
  const sections = [];
  for (const message of messages)
    if (message.section)
      sections.push({ message, section: message.section, deaths: await deathsOfSection(warehouse, message.section) });
  return sections.sort((one, other) => other.deaths - one.deaths);
}

async function pendingParts(service: Service, warehouse: Warehouse, messages: readonly FileMessage[]): Promise<Part[]> {
  const { store, model, db } = service;
  const feedsOf = feedMatcher(model.feeds);
  const deleted = deletedIn(messages);
  const news = [...messages.flatMap((message) => message.paths), ...(await heldInPlaceOf(service, warehouse, deleted))];
  const paths = [...new Set(news)].filter((path) => feedsOf(path).length > 0);
  const files = await Promise.all(
    paths.map(async (path) => ({
      ...(await store.history(path)),
      delivered: messages.flatMap((message) => (message.paths.includes(path) && message.version) || []),
    })),
  );
  const uploads =
    files.length > 0 ? await discoverUploads(warehouse, { ...placeIn(store), feeds: model.feeds, files }) : null;
  if (deleted.length > 0) await forgetDeleted(service, warehouse, (path) => deleted.includes(path));

  const ids = [...messages.flatMap(({ part }) => part ?? []), ...idsOf(uploads?.pending ?? [])];
  const parts = await findFiles(db, warehouse.ledger, sql`state = 'pending' and ${withIds(ids)}`);
  // The sweep gives up the files of a feed that the model has dropped.
  return parts.filter(({ feed }) => model.feeds.some(({ name, origin }) => name === feed && origin.kind === 'files'));
}
