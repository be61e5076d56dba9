// Asks a stack, and waits for it, but never for ever.
import { setTimeout as sleep } from 'node:timers/promises';
import { AbortError, DatabaseError, messageOf, NotReadyError, StarloadError, UsageError } from '../../errors.ts';
import type { UnderWay } from '../../run/queued/follow.ts';
import type { Answers } from './answer.ts';
import { type CallName, type Given, PROTOCOL } from './calls.ts';
import type { Stack } from './platform.ts';

/** Longer than all the tries of a message. */
const PATIENCE_MINUTES = 60;
/** Longer than a failover. */
const OUTAGE_MINUTES = 5;
const PAUSE_MS = { first: 500, longest: 5000 };

export interface Watching {
  /** Stops the waiting. What the stack has begun carries on. */
  readonly signal: AbortSignal;
  readonly onProgress?: ((activity: string) => void) | undefined;
}

type Following = Extract<CallName, `follow${string}`>;

export class Caller {
  readonly #stack: Stack;
  readonly #name: string;
  readonly #watching: Watching;

  constructor(stack: Stack, name: string, watching: Watching) {
    this.#stack = stack;
    this.#name = name;
    this.#watching = watching;
  }

  /** Throws what the worker threw, as an error with the same exit status. */
  async ask<Name extends CallName>(name: Name, given: Given<Name>): Promise<Answers[Name]> {
    const reply = await this.#stack.ask({ protocol: PROTOCOL, name, given });
    if ('answer' in reply) return reply.answer as Answers[Name];
    const { code, message, transient } = reply.error;
    if (code === 'DATABASE') throw new DatabaseError(message, { transient });
    if (code === 'NOT_READY') throw new NotReadyError(message);
    throw new (['USAGE', 'MODEL', 'NO_WAREHOUSE'].includes(code) ? UsageError : StarloadError)(message);
  }

  /** Asks until the stack is ready for it. `check` comes before each try. */
  start<Name extends CallName>(name: Name, given: Given<Name>, check?: () => Promise<void>): Promise<Answers[Name]> {
    this.#watching.onProgress?.('Asking the stack');
    const look = `starload status --stack ${this.#name}`;
    return this.#wait<Answers[Name]>(`Before you give the command again, see whether it began: ${look}`, async () => {
      await check?.();
      return this.ask(name, given).catch((error: unknown) => {
        if (error instanceof NotReadyError) return { activity: `Waiting: ${error.message}` };
        throw error;
      });
    });
  }

  /** Asks until a load has ended, or the stack gives up a message that it may need. */
  async follow<Name extends Following>(name: Name, given: Given<Name>): Promise<Exclude<Answers[Name], UnderWay>> {
    const outlook = `Load ${given.load} carries on in the stack. To see how far it is: starload status --stack ${this.#name}`;
    let fewest = Infinity;
    let answeredAt = Date.now();
    return this.#wait<Exclude<Answers[Name], UnderWay>>(
      outlook,
      async () => {
        const answer = await this.ask(name, given).then(
          (heard) => ((answeredAt = Date.now()), heard),
          (error: unknown) => {
            if (!(error instanceof DatabaseError && error.transient) || minutesSince(answeredAt) > OUTAGE_MINUTES)
              throw error;
            return { activity: `Waiting: ${error.message}` };
          },
        );
        if (!isUnderWay(answer)) return answer as Exclude<Answers[Name], UnderWay>;
        const dead = (await this.#stack.deadLetters()).reduce((sum, { messages }) => sum + messages, 0);
        if (dead > fewest)
          throw new StarloadError(
            `The stack gave up a message, and its functions' logs say why. Mend that, and run: starload redrive --stack ${this.#name}`,
          );
        fewest = dead;
        return answer;
      },
      true,
    );
  }

  /** `outlook` tells the user where things stand if the waiting ends early. */
  async #wait<Result>(outlook: string, attempt: () => Promise<Result | UnderWay>, hasBegun = false): Promise<Result> {
    const { signal, onProgress } = this.#watching;
    let last = { activity: '', since: Date.now() };
    try {
      for (let pauseMs = PAUSE_MS.first; ; pauseMs = Math.min(PAUSE_MS.longest, pauseMs * 1.5)) {
        const result = await attempt();
        if (!isUnderWay(result)) return result;
        const { activity } = result;
        onProgress?.(activity);
        if (activity !== last.activity) last = { activity, since: Date.now() };
        if (minutesSince(last.since) > PATIENCE_MINUTES)
          throw new StarloadError(
            `Nothing has moved for ${PATIENCE_MINUTES} minutes. Look at the stack's alarms. ${activity}`,
          );
        await sleep(pauseMs, undefined, { signal });
      }
    } catch (error) {
      if (signal.aborted) throw new AbortError(`Stopped waiting. ${outlook}`);
      throw hasBegun ? new StarloadError(`${messageOf(error)}\n${outlook}`, { cause: error }) : error;
    }
  }
}

const isUnderWay = (answer: unknown): answer is UnderWay => Object.hasOwn(Object(answer) as object, 'activity');
const minutesSince = (ms: number): number => (Date.now() - ms) / 60_000;
