import { unescape } from 'node:querystring';
import type { SQSRecord } from 'aws-lambda';
import { z } from 'zod/v3';
import { UsageError } from '../lib/errors.ts';
import type { FileMessage } from '../lib/run/queued/stage-uploads.ts';
import { UNVERSIONED } from './bucket-versions.ts';
import { bodyOf, isRetry } from './consume.ts';

const PartMessage = z.object({ part: z.number().int() });
const SectionMessage = z.object({ section: PartMessage.extend({ table: z.string(), number: z.number().int() }) });
const ObjectEvent = z.object({
  'detail-type': z.string(),
  detail: z.object({ object: z.object({ key: z.string(), 'version-id': z.string().nullish() }) }),
});

export function partOf(record: SQSRecord): number {
  const { data } = PartMessage.safeParse(bodyOf(record));
  if (!data) throw new UsageError('The message names no part. Requests for a load go to the plan queue.');
  return data.part;
}

export function fileMessageOf(record: SQSRecord): FileMessage {
  const section = SectionMessage.safeParse(bodyOf(record)).data?.section;
  if (section) return { part: null, section, paths: [], version: null, isRetry: isRetry(record) };
  const { data } = ObjectEvent.safeParse(bodyOf(record));
  if (!data) return { part: partOf(record), paths: [], version: null, isRetry: isRetry(record) };
  const { key, 'version-id': version } = data.detail.object;
  return {
    part: null,
    // S3 encodes keys in some of its events. Looking under both spellings is right either way.
    paths: [...new Set([key, unescape(key.replaceAll('+', ' '))])],
    version: data['detail-type'] === 'Object Created' ? (version ?? UNVERSIONED) : null,
    isRetry: isRetry(record),
  };
}
