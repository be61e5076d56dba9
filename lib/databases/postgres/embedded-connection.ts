import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';
import { messageOf } from '../../errors.ts';
import type { Value } from '../../model/column-type.ts';

export interface Statement {
  readonly sql: string;
  readonly parameters?: readonly Value[] | undefined;
  /** What the statement reads from `/dev/blob`. It is handed over, and so must own its buffer. */
  readonly bytes?: Uint8Array<ArrayBuffer>;
}

export type Request = Statement | 'open' | 'close';

export interface Result {
  readonly names: readonly string[];
  readonly rows: Value[][];
  readonly rowCount: number;
}

export type Reply = Result | { readonly failure: string };

export interface Connection {
  /** Requests are served in the order in which they are sent. */
  send(request: Request): Promise<Result>;
  end(): Promise<unknown>;
}

/** Starts the thread on which the embedded database of a folder runs. */
export function connect(folder: string): Connection {
  const entry = createRequire(import.meta.url).resolve('#embedded-thread');
  const worker = new Worker(entry, { workerData: folder, execArgv: [] });
  const waiting: ((reply: Reply) => void)[] = [];
  let death: Reply | undefined;
  const die = (failure: string): void => {
    death ??= { failure };
    for (const settle of waiting.splice(0)) settle(death);
  };
  worker.on('error', (error) => die(messageOf(error)));
  worker.on('exit', () => die('The embedded database has stopped.'));
  worker.on('message', (reply: Reply) => {
    waiting.shift()?.(reply);
    // A program that forgets to close it can still end.
    if (waiting.length === 0) worker.unref();
  });
  return {
    send: (request) =>
      new Promise((resolve, reject) => {
        const settle = (reply: Reply): void => ('failure' in reply ? reject(new Error(reply.failure)) : resolve(reply));
        if (death) return settle(death);
        worker.postMessage(request, typeof request === 'object' && request.bytes ? [request.bytes.buffer] : []);
        waiting.push(settle);
        worker.ref();
      }),
    end() {
      worker.ref();
      return worker.terminate();
    },
  };
}
