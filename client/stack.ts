import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { type Invocation, type PackedReply, unpackReply } from '../functions/replies.ts';
import { CLIENT_OPTIONS } from '../functions/settings.ts';
import type { Stack } from '../lib/api/stack/platform.ts';
import { StarloadError } from '../lib/errors.ts';
import { deadLettersOf } from './dead-letters.ts';
import { explain } from './errors.ts';
import { describeStack } from './outputs.ts';

/** Longer than a function can run. */
const LONGEST_CALL_MS = 16 * 60_000;

export async function findStack(name: string, abortSignal: AbortSignal): Promise<Stack> {
  const { output } = await describeStack(name, abortSignal);
  const lambda = new LambdaClient({
    requestHandler: { ...CLIENT_OPTIONS.requestHandler, socketTimeout: LONGEST_CALL_MS },
  });
  return {
    ...deadLettersOf(output, abortSignal),
    isDeploying: async () => (await describeStack(name, abortSignal)).isDeploying,
    async ask(call) {
      const invocation: Invocation = { call };
      const command = new InvokeCommand({
        FunctionName: output('PlanFunctionName'),
        Payload: JSON.stringify(invocation),
      });
      const { FunctionError, Payload } = await lambda
        .send(command, { abortSignal })
        .catch(explain(`ask the stack ${name}`));
      const reply = JSON.parse(Payload!.transformToString()) as PackedReply & { errorMessage?: string };
      if (!FunctionError) return unpackReply(reply);
      throw new StarloadError(
        `The stack's plan function stopped before it answered: ${reply.errorMessage} Its log is ${output('PlanLogGroupName')}.`,
      );
    },
  };
}
