// What a stack can be asked.
import { z } from 'zod/v3';
import { ledgerId, memberKeys, PlanRequest } from '../../run/queued/plan-request.ts';

/** Raised when a command line could misread an older stack's answers, or the other way round. */
export const PROTOCOL = 1;

const flag = z.boolean().optional();

const TakeBack = z.discriminatedUnion('command', [
  z
    .object({ command: z.literal('withdraw'), files: z.array(z.string().min(1)).min(1), last: flag, force: flag })
    .strict(),
  z.object({ command: z.literal('undo'), load: ledgerId.optional(), force: flag }).strict(),
]);
const Erase = z.object({ dimension: z.string(), keys: memberKeys }).strict();
const Failures = z.array(z.object({ input: z.string(), reason: z.string() }));

export const CALLS = {
  status: z.object({ loads: ledgerId }),
  findRejects: z.object({}),
  readRejects: z.object({ parts: z.array(ledgerId) }),
  apply: z.object({}),
  rehearseLoad: PlanRequest,
  startLoad: PlanRequest,
  followLoad: PlanRequest.pick({ feeds: true, reload: true }).extend({ load: ledgerId, failures: Failures }),
  rehearseTakeBack: TakeBack,
  startTakeBack: z.object({ request: TakeBack, callId: z.string().uuid() }),
  followTakeBack: z.object({ load: ledgerId.nullable() }),
  rehearseErase: Erase,
  startErase: Erase,
  followErase: z.object({ load: ledgerId }),
};

export type CallName = keyof typeof CALLS;
export type Given<Name extends CallName> = z.infer<(typeof CALLS)[Name]>;
