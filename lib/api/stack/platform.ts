// All that the command line asks of the platform that a stack runs on.
import { type ErrorCode, messageOf, UsageError } from '../../errors.ts';
import type { FileStore } from '../../run/queued/service.ts';

export type Reply =
  | { readonly answer: unknown }
  | { readonly error: { readonly code: ErrorCode; readonly message: string; readonly transient: boolean } };

export interface Redriven {
  readonly queue: string;
  readonly messages: number;
  /** Why some were left. */
  readonly failure: string | null;
}

export interface Stack {
  /** Has one of its workers answer. Neither the call nor the reply is stored anywhere. */
  ask(call: object): Promise<Reply>;
  isDeploying(): Promise<boolean>;
  /** How many each queue has. */
  deadLetters(): Promise<Pick<Redriven, 'queue' | 'messages'>[]>;
  /** Moves a queue's dead letters back into it, and waits until they are there. */
  redrive(queue: string): Promise<Redriven>;
}

export interface Platform {
  readonly findStack: (name: string, signal: AbortSignal) => Promise<Stack>;
  readonly withBucket: <Result>(
    name: string,
    signal: AbortSignal,
    work: (store: FileStore) => Promise<Result>,
  ) => Promise<Result>;
}

/** package.json says what it is. Nothing of it is loaded until it is needed. */
export function loadPlatform(): Promise<Platform> {
  return import('#platform').catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'ERR_MODULE_NOT_FOUND') throw error;
    throw new UsageError(`This needs a package that is missing. Run npm install again. ${messageOf(error)}`);
  });
}
