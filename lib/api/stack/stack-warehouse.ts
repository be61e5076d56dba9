import { randomUUID } from 'node:crypto';
import { UsageError } from '../../errors.ts';
import type { RejectedInput } from '../../inspect/rejects/input.ts';
import type { Status } from '../../inspect/status/status.ts';
import type { MemberKey } from '../../run/erase.ts';
import { PhaseClock } from '../../run/local/phase-clock.ts';
import type { EraseSummary } from '../../run/local/run-erase.ts';
import type { LoadSummary } from '../../run/local/run-load.ts';
import type { TakeBackSummary } from '../../run/local/run-take-back.ts';
import type { EraseOptions } from '../commands/erase.ts';
import type { LoadOptions } from '../commands/load.ts';
import type { RejectsOptions, RejectsResult } from '../commands/rejects.ts';
import type { StatusOptions } from '../commands/status.ts';
import type { UndoOptions, WithdrawOptions } from '../commands/take-back.ts';
import { Caller, type Watching } from './caller.ts';
import type { Given } from './calls.ts';
import { loadPlatform, type Redriven, type Stack } from './platform.ts';

export interface StackLoadOptions extends Pick<LoadOptions, 'feeds' | 'full' | 'force' | 'reload' | 'dryRun'> {
  /** A glob of held files to force. */
  readonly release?: string | undefined;
  /** A glob of held files to read again, with nothing overridden. */
  readonly retry?: string | undefined;
  readonly rangeRows?: number | undefined;
}

export async function openStack(name: string, watching: Watching): Promise<StackWarehouse> {
  watching.onProgress?.('Finding the stack');
  const stack = await (await loadPlatform()).findStack(name, watching.signal);
  return new StackWarehouse(stack, new Caller(stack, name, watching));
}

/** A deployed warehouse. Its methods give what those of `Warehouse` give, and need neither its model nor its database. */
export class StackWarehouse {
  readonly #stack: Stack;
  readonly #caller: Caller;

  constructor(stack: Stack, caller: Caller) {
    this.#stack = stack;
    this.#caller = caller;
  }

  async load({ feeds: names, force, release, dryRun, ...options }: StackLoadOptions): Promise<LoadSummary> {
    if (force && release !== undefined)
      throw new UsageError('--force releases every held input. Give it or --release.');
    const feeds = names as [string, ...string[]] | undefined;
    const request = { ...options, feeds, force: release ?? force };
    if (dryRun) return this.#caller.ask('rehearseLoad', request);
    const clock = new PhaseClock();
    const { load, failures, filesSeen } = await this.#caller.start('startLoad', request);
    clock.lap('plan');
    const summary = await this.#caller.follow('followLoad', { load, failures, feeds, reload: options.reload });
    clock.lap(
      'stack',
      summary.inputs.reduce((sum, { state, read }) => sum + (state === 'loaded' ? read : 0), 0),
    );
    return { ...summary, filesSeen, phases: clock.times };
  }

  withdraw(files: string | readonly string[], { dryRun, ...options }: WithdrawOptions): Promise<TakeBackSummary> {
    return this.#takeBack({ ...options, command: 'withdraw', files: [files].flat() }, dryRun);
  }

  undo({ dryRun, ...options }: UndoOptions): Promise<TakeBackSummary> {
    return this.#takeBack({ ...options, command: 'undo' }, dryRun);
  }

  async #takeBack(request: Given<'rehearseTakeBack'>, dryRun: boolean | undefined): Promise<TakeBackSummary> {
    if (dryRun) return this.#caller.ask('rehearseTakeBack', request);
    const started = await this.#caller.start('startTakeBack', { request, callId: randomUUID() });
    return this.#caller.follow('followTakeBack', started);
  }

  async erase(dimension: string, keys: readonly MemberKey[], { dryRun }: EraseOptions): Promise<EraseSummary> {
    const request = { dimension, keys } as Given<'startErase'>;
    if (dryRun) return this.#caller.ask('rehearseErase', request);
    const { load, notices, ...erased } = await this.#caller.start('startErase', request);
    const summary = await this.#caller.follow('followErase', { load });
    return { ...erased, ...summary, notices: [...notices, ...summary.notices] };
  }

  async status(options: StatusOptions): Promise<Status> {
    const { statusFrom } = await import('../commands/status.ts');
    return statusFrom((loads) => this.#caller.ask('status', { loads }), options);
  }

  async rejects(options: RejectsOptions): Promise<RejectsResult> {
    const { checkFeed, gatherRejects } = await import('../commands/rejects.ts');
    const { feeds, ...troubled } = await this.#caller.ask('findRejects', {});
    checkFeed(options.feed, feeds);
    return gatherRejects(
      { ...troubled, read: (inputs) => this.#readRejects(inputs.map(({ part_id }) => part_id)) },
      options,
    );
  }

  async *#readRejects(parts: number[]): AsyncGenerator<RejectedInput> {
    while (parts.length > 0) {
      const { inputs, taken } = await this.#caller.ask('readRejects', { parts });
      parts.splice(0, taken);
      yield* inputs;
    }
  }

  /** Brings the tables to the deployed model, and returns words on what changed. */
  apply(): Promise<string[]> {
    return this.#caller.start('apply', {}, async () => {
      // The functions may have a model that the deploy will yet roll back.
      if (await this.#stack.isDeploying())
        throw new UsageError('A deploy of the stack is under way, and applies the model itself. Let it finish.');
    });
  }

  /** Sends each queue's dead letters back to it. */
  async redrive({ dryRun }: { readonly dryRun?: boolean | undefined }): Promise<Redriven[]> {
    const waiting = (await this.#stack.deadLetters()).filter(({ messages }) => messages > 0);
    if (dryRun) return waiting.map((queue) => ({ ...queue, failure: null }));
    return Promise.all(waiting.map(({ queue }) => this.#stack.redrive(queue)));
  }
}
