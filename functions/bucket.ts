import { createWriteStream } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { addAbortSignal, type Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import {
  DeleteObjectCommand,
  GetBucketVersioningCommand,
  GetObjectCommand,
  PutObjectCommand,
  S3Client,
} from '@aws-sdk/client-s3';
import type { FileHistory } from '../lib/discover/discover-uploads.ts';
import { InputError, InputGoneError, UsageError } from '../lib/errors.ts';
import type { FilePart } from '../lib/ledger/part.ts';
import type { FileStore } from '../lib/run/queued/service.ts';
import type { ByteRange } from '../lib/sources/files/stretches.ts';
import { LIMITS, pastLimit } from '../lib/sources/files/limits.ts';
import { readFileRecords } from '../lib/sources/files/read-file.ts';
import { listLevel, UNVERSIONED } from './bucket-versions.ts';
import { CLIENT_OPTIONS, REJECTS_PREFIX } from './settings.ts';

// In some versions of the SDK, the stream that checks a download never ends if its connection breaks.
const s3 = new S3Client({
  ...CLIENT_OPTIONS,
  followRegionRedirects: true,
  responseChecksumValidation: 'WHEN_REQUIRED',
});
const GONE = ['NoSuchVersion', 'NoSuchKey', 'PreconditionFailed'];
const XLSX = 'application/vnd.openxmlformats-officedocument.spreadsheetml.sheet';

/** Each file that is being read has a download of its own. */
const slotsInUse = new Set<number>();

export function bucketStore(Bucket: string, deadline: AbortSignal, scratch = tmpdir()): FileStore {
  async function requireVersioning(): Promise<void> {
    if ((await s3.send(new GetBucketVersioningCommand({ Bucket }))).Status === 'Enabled') return;
    throw new UsageError(
      `The bucket ${Bucket} keeps no versions, so an upload could be overwritten unread. Turn versioning on.`,
    );
  }

  async function* walk(folder: string, enters: (folder: string) => boolean): AsyncGenerator<FileHistory> {
    for await (const entry of listLevel(s3, Bucket, folder)) {
      if (typeof entry !== 'string') yield entry;
      else if (!entry.slice(folder.length).startsWith('.') && enters(entry)) yield* walk(entry, enters);
    }
  }

  async function* bytes(part: FilePart, range?: ByteRange): AsyncGenerator<Buffer> {
    if (part.bytes > LIMITS.fileBytes) throw pastLimit('The file', LIMITS.fileBytes, 'MB');
    // Only the version without an id can change.
    const IfMatch = part.version === UNVERSIONED ? part.signature! : undefined;
    const Range = range && `bytes=${range.start}-${range.end - 1}`;
    const Key = part.moved_to ?? part.path;
    const command = new GetObjectCommand({ Bucket, Key, VersionId: part.version, IfMatch, Range });
    const { Body } = await s3.send(command, { abortSignal: deadline }).catch((error: Error) => {
      if (GONE.includes(error.name)) throw new InputGoneError('This version was deleted for good before it was read.');
      if (error.name !== 'InvalidObjectState') throw error;
      throw new InputError('It is archived in S3. Restore it, and then ask for a retry.');
    });
    yield* addAbortSignal(deadline, Body as Readable);
  }

  return {
    location: `s3://${Bucket}`,
    async history(path) {
      // Of the keys that start with it, its own is listed first.
      for await (const entry of listLevel(s3, Bucket, path)) {
        if (typeof entry === 'string') continue;
        if (entry.path === path) {
          if (entry.uploads.at(-1)?.version === UNVERSIONED) await requireVersioning();
          return entry;
        }
      }
      return { path, uploads: [] };
    },
    async *list(enters) {
      await requireVersioning();
      yield* walk('', enters);
    },
    bytes,
    async *open(part, feed, cutter) {
      // A workbook needs random access. Names are used again, so that what crashes leave behind doesn't mount up.
      let slot = 0;
      while (slotsInUse.has(slot)) slot++;
      slotsInUse.add(slot);
      const file = join(scratch, `upload-${slot}`);
      try {
        await pipeline(bytes(part), createWriteStream(file), { signal: deadline });
        yield* readFileRecords(file, feed, cutter);
      } finally {
        await rm(file, { force: true });
        slotsInUse.delete(slot);
      }
    },
    async removeRejects(chosen) {
      const doomed = [];
      for await (const { path: Key, uploads } of walk(REJECTS_PREFIX, () => true)) {
        const name = Key.slice(REJECTS_PREFIX.length);
        doomed.push(
          ...uploads
            .filter((upload) => chosen(name, upload === uploads.at(-1)))
            .map(({ version }) => ({ Key, VersionId: version })),
        );
      }
      for (const version of doomed) await s3.send(new DeleteObjectCommand({ Bucket, ...version }));
      return doomed.length;
    },
    async keepRejects(name, Body) {
      const Key = REJECTS_PREFIX + name;
      await s3.send(new PutObjectCommand({ Bucket, Key, Body, ContentType: XLSX }));
      const query = `region=${process.env.AWS_REGION}&prefix=${encodeURIComponent(Key)}`;
      return { bucket: Bucket, key: Key, url: `https://console.aws.amazon.com/s3/object/${Bucket}?${query}` };
    },
  };
}
