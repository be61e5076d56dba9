// A folder on this machine as a source of files.
import { createHash } from 'node:crypto';
import { type BigIntStats, createReadStream, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { InputGoneError, messageOf, UsageError } from '../errors.ts';
import type { FilePart } from '../ledger/part.ts';
import type { Feed } from '../model/model.ts';
import type { ByteRange, Cutter } from '../sources/files/stretches.ts';
import { SourceFile } from '../sources/files/source-file.ts';
import type { RecordBatch } from '../sources/records.ts';
import { feedMatcher, folderMatcher, isFileFeed } from './file-feeds.ts';

/** A file that changed this recently could change again within the same tick of the file system's clock. */
const SETTLED_MS = 2000;
const READ_WHOLE_BYTES = 1 << 20;

export interface FileVersion {
  /** A digest of the bytes. */
  readonly version: string;
  /** Changes whenever the file does, and so saves reading it again. Null while that can't be relied on. */
  readonly signature: string | null;
  readonly bytes: number;
  readonly modified_ms: number;
}

export function resolveFolder(folder: string): string {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) throw new UsageError(`${folder} is not a folder.`);
  return realpathSync(folder);
}

/** The paths under a folder that some feed takes, in order. */
export function listFiles(folder: string, feeds: readonly Feed[]): string[] {
  const feedsOf = feedMatcher(feeds);
  const enters = folderMatcher(feeds);
  const found: string[] = [];
  function walk(prefix: string, ancestors: readonly string[]): void {
    const real = realpathSync(join(folder, prefix));
    if (ancestors.includes(real)) return;
    for (const entry of readdirSync(real, { withFileTypes: true })) {
      if (entry.name.startsWith('.')) continue;
      const path = prefix + entry.name;
      const target = entry.isSymbolicLink() ? statSync(join(real, entry.name), { throwIfNoEntry: false }) : entry;
      if (target?.isFile() && feedsOf(path).length > 0) found.push(path);
      if (target?.isDirectory() && enters(`${path}/`)) walk(`${path}/`, [...ancestors, real]);
    }
  }
  if (feeds.some(isFileFeed)) walk('', []);
  return found.sort();
}

const signatureOf = ({ size, mtimeNs, ctimeNs, ino }: BigIntStats): string => `${size}:${mtimeNs}:${ctimeNs}:${ino}`;

/** Null if the file is not there. `known` is trusted when the file has not been touched since. */
export async function versionOf(
  file: string,
  known?: Pick<FilePart, 'version' | 'signature'>,
): Promise<FileVersion | null> {
  const stats = statSync(file, { bigint: true, throwIfNoEntry: false });
  if (!stats) return null;
  const [signature, bytes, modified_ms] = [signatureOf(stats), Number(stats.size), Number(stats.mtimeMs)];
  if (known?.signature === signature) return { version: known.version, signature, bytes, modified_ms };
  const settled = Date.now() - Number(stats.ctimeMs) > SETTLED_MS;
  const hash = createHash('sha256');
  if (bytes <= READ_WHOLE_BYTES) hash.update(readFileSync(file));
  else
    for await (const chunk of createReadStream(file, { highWaterMark: READ_WHOLE_BYTES })) hash.update(chunk as Buffer);
  return { version: hash.digest('hex'), signature: settled ? signature : null, bytes, modified_ms };
}

export async function* localBytes({ location, path, moved_to }: FilePart, range?: ByteRange): AsyncGenerator<Buffer> {
  let file: SourceFile | undefined;
  try {
    file = new SourceFile(join(location, moved_to ?? path));
    for (const chunk of file.chunks(range?.start, range?.end)) {
      yield chunk;
      // Reading is synchronous, and sockets and timers need their turn.
      await setImmediate();
    }
  } catch (cause) {
    throw new InputGoneError(messageOf(cause));
  } finally {
    file?.close();
  }
}

/** Reads a part's file, and makes sure that what it read is the version that was recorded. */
export async function* openLocalFile(part: FilePart, feed: Feed, cutter?: Cutter): AsyncGenerator<RecordBatch> {
  const { readFileRecords } = await import('../sources/files/read-file.ts');
  const file = join(part.location, part.moved_to ?? part.path);
  const confirm = async (): Promise<void> => {
    if ((await versionOf(file, part))?.version !== part.version)
      throw new InputGoneError('It changed or was deleted while it was being read.');
  };
  try {
    yield* readFileRecords(file, feed, cutter);
  } catch (error) {
    await confirm();
    throw error;
  }
  await confirm();
}
