// Stands in for Lambda's runtime: loads a bundle's handler, and runs one invocation at a time.
import { once } from 'node:events';
import { syncBuiltinESMExports } from 'node:module';
import { Socket } from 'node:net';
import timers from 'node:timers/promises';
import { pathToFileURL } from 'node:url';

const realNow = Date.now;
let [skipped, trap] = [0, undefined];
Date.now = () => realNow() + skipped;

// A test can make the deadline come early. `AbortSignal.any` would not do: it loses a timeout that is garbage-collected.
let deadlines = [];
AbortSignal.timeout = (ms) => {
  const controller = new AbortController();
  const expire = () => controller.abort(new DOMException('The operation was aborted due to timeout', 'TimeoutError'));
  setTimeout(expire, ms).unref();
  deadlines.push(expire);
  return controller.signal;
};

// The waits for a failover needn't take their minute.
const sleep = timers.setTimeout;
timers.setTimeout = (ms, ...rest) => sleep(ms > 4000 ? ms / 50 : ms, ...rest);
syncBuiltinESMExports();

const die = () => process.kill(process.pid, 'SIGKILL');

// A trap springs at the nth write to the database that holds its text.
const write = Reflect.get(Socket.prototype, 'write');
Socket.prototype.write = function (bytes, ...rest) {
  const sprung = trap && this.remotePort === trap.port && bytes.includes(trap.text) && --trap.nth === 0;
  if (sprung && trap.effect === 'die before') die();
  if (sprung && trap.effect === 'die after') this.prependOnceListener('data', die);
  if (sprung && trap.effect === 'freeze') {
    this.cork();
    void once(process, 'SIGCONT').then(() => this.uncork());
    process.send({ frozen: true });
  }
  return write.call(this, bytes, ...rest);
};

const [file, name] = process.env._HANDLER.split('.');
const loading = import(pathToFileURL(`${process.env.LAMBDA_TASK_ROOT}/${file}.mjs`).href);

async function invoke({ event, timeoutMs, ...conditions }) {
  const handler = (await loading)[name];
  ({ skipped, trap } = conditions);
  deadlines = [];
  const end = realNow() + timeoutMs;
  const context = {
    functionName: name,
    awsRequestId: 'request',
    getRemainingTimeInMillis: () => Math.max(1, end - realNow()),
  };
  return handler(event, context);
}

process.on('message', (invocation) => {
  if (invocation === 'expire') return deadlines.forEach((expire) => expire());
  invoke(invocation).then(
    (result) => process.send({ result }),
    (error) => process.send({ error: `${error.name}: ${error.message}` }),
  );
});
process.on('disconnect', () => process.exit());
