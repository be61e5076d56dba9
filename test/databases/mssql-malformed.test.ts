import { createServer } from 'node:net';
import { expect, it, onTestFinished } from 'vitest';
import { openServer } from '../../lib/databases/open.ts';
import { DONE, listen, LOGIN, LOGIN_ACK, NO_TLS, ONE_TENTH, PRELOGIN, serve } from './mock-tds.ts';

/** Its decimal is three bytes long, which none is. */
const MALFORMED = [...ONE_TENTH.slice(0, -6), 3, 1, 10, 0];

it.each([
  ['a row', 2],
  ['the answer to a login', 'login'],
])('fails a read when %s is malformed, and connects afresh', async (_, faulty) => {
  let connections = 0;
  const port = await listen(
    createServer((socket) => {
      const isFirst = connections++ === 0;
      let batches = 0;
      serve(socket, ([type]) => {
        if (type === PRELOGIN) return NO_TLS;
        const turn = type === LOGIN ? 'login' : batches++;
        if (isFirst && turn === faulty) return [...MALFORMED, ...DONE];
        return [...(turn === 'login' ? LOGIN_ACK : turn === 0 ? [] : ONE_TENTH), ...DONE];
      });
    }),
  );
  const db = await openServer(`mssql://sa:x@127.0.0.1:${port}/dw?encrypt=false`);
  onTestFinished(() => db.close());
  const first = () => db.stream('select 1')[Symbol.asyncIterator]().next();
  await expect(first()).rejects.toMatchObject({
    code: 'DATABASE',
    message: expect.stringContaining('The answer of SQL Server could not be read'),
  });
  expect((await first()).value).toEqual([['0.10']]);
});
