import {
  ChangeMessageVisibilityBatchCommand,
  GetQueueAttributesCommand,
  SendMessageBatchCommand,
  type SendMessageBatchRequestEntry,
  SQSClient,
} from '@aws-sdk/client-sqs';
import type { SQSRecord } from 'aws-lambda';
import type { Queues } from '../lib/run/queued/service.ts';
import { CLIENT_OPTIONS, type Settings } from './settings.ts';

const sqs = new SQSClient({ ...CLIENT_OPTIONS, useQueueUrlAsEndpoint: false });
const BATCH = 10;
const BATCHES_AT_ONCE = 10;

export async function send(
  QueueUrl: string,
  messages: readonly Omit<SendMessageBatchRequestEntry, 'Id'>[],
): Promise<void> {
  let taken = 0;
  async function sendBatches(): Promise<void> {
    while (taken < messages.length) {
      const Entries = messages
        .slice(taken, (taken += BATCH))
        .map((message, place) => ({ ...message, Id: String(place) }));
      // A batch succeeds as a call even when its messages fail.
      const [failure] = (await sqs.send(new SendMessageBatchCommand({ QueueUrl, Entries }))).Failed ?? [];
      if (failure) throw new Error(`SQS refused a message: ${failure.Code}`);
    }
  }
  await Promise.all(Array.from({ length: BATCHES_AT_ONCE }, sendBatches));
}

/** Makes messages come again after `seconds`, unless they are finished first. If it fails, they only come later. */
export async function hideFor(QueueUrl: string, records: readonly SQSRecord[], seconds: number): Promise<void> {
  const Entries = records.map(({ receiptHandle }, place) => ({
    Id: String(place),
    ReceiptHandle: receiptHandle,
    VisibilityTimeout: seconds,
  }));
  await sqs.send(new ChangeMessageVisibilityBatchCommand({ QueueUrl, Entries })).catch(() => {});
}

export function sqsQueues(urls: Settings['queues']): Queues {
  return {
    sendParts: (kind, ids) =>
      send(
        urls[kind]!,
        ids.map((part) => ({ MessageBody: JSON.stringify({ part }) })),
      ),
    sendSections: (sections) =>
      send(
        urls.file!,
        sections.map(({ part, table, number }) => ({
          MessageBody: JSON.stringify({ section: { part, table, number } }),
        })),
      ),
    sendPlan: (request, DelaySeconds) => send(urls.plan, [{ MessageBody: JSON.stringify(request), DelaySeconds }]),
    async backlog(kind) {
      const { Attributes = {} } = await sqs.send(
        new GetQueueAttributesCommand({ QueueUrl: urls[kind], AttributeNames: ['All'] }),
      );
      return {
        waiting: Number(Attributes.ApproximateNumberOfMessages),
        hidden:
          Number(Attributes.ApproximateNumberOfMessagesNotVisible) +
          Number(Attributes.ApproximateNumberOfMessagesDelayed),
      };
    },
  };
}
