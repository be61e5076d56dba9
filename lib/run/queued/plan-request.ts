import { z } from 'zod/v3';
import { UsageError } from '../../errors.ts';

const glob = z.string().min(1);

export const PlanRequest = z
  .object({
    /** `sweep` rescues stranded work, and `scan` also looks for uploads. Neither starts a load unless it finds some. */
    job: z.enum(['load', 'scan', 'sweep']).optional(),
    feeds: z.array(z.string()).nonempty().optional(),
    full: z.boolean().optional(),
    /** Releases the held files that match, or with `true` every held input of the feeds. */
    force: z.union([z.boolean(), glob]).optional(),
    /** Reads the held files that match again, and overrides nothing. */
    retry: glob.optional(),
    reload: glob.optional(),
    rangeRows: z.number().int().positive().optional(),
    startedBy: z.string().max(200).optional(),
  })
  .strict();

export type PlanRequest = z.infer<typeof PlanRequest>;

/** A request that names files is about files alone. */
export const readsTables = ({ full, force, retry, reload }: PlanRequest): boolean =>
  full === true || ![force, retry, reload].some((given) => typeof given === 'string');

const { startedBy } = PlanRequest.shape;
const force = z.boolean().optional();
const keyValue = z.union([z.string(), z.number(), z.boolean()]);
export const memberKeys = z.array(z.union([keyValue, z.array(keyValue)]));
/** What fits an int column of the ledger. */
export const ledgerId = z
  .number()
  .int()
  .positive()
  .max(2 ** 31 - 1);

/** The requests that change the warehouse without loading, by the setting that names each. */
const COMMANDS = {
  withdraw: z.object({
    withdraw: z.union([glob, z.array(glob).nonempty()]),
    last: z.boolean().optional(),
    force,
    startedBy,
  }),
  undo: z.object({ undo: z.union([z.literal(true), ledgerId]), force, startedBy }),
  erase: z.object({ erase: z.string(), keys: memberKeys.nonempty(), startedBy }),
};

export type CommandRequest = z.infer<(typeof COMMANDS)[keyof typeof COMMANDS]>;

/** Null for a request that is about loading. */
export function readCommandRequest(message: unknown): CommandRequest | null {
  const [, shape] = Object.entries(COMMANDS).find(([name]) => Object.hasOwn(Object(message) as object, name)) ?? [];
  return shape ? readRequest<CommandRequest>(shape.strict(), message) : null;
}

export function readRequest<Request>(shape: z.ZodType<Request>, message: unknown): Request {
  const { data, error } = shape.safeParse(message);
  if (error) {
    const problems = error.issues.map(({ path, message: problem }) => [...path, problem].join(': '));
    throw new UsageError(`The request is not understood. ${problems.join('. ')}.`);
  }
  return data;
}
