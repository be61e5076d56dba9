import { mkdir, open } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { tryLock, waitForLock } from 'fs-native-extensions';
import { DatabaseError, messageOf } from '../../errors.ts';
import type { Database, RowBatches, Transaction } from '../database.ts';
import { asObjects } from '../result-rows.ts';
import { Retries } from '../retry.ts';
import type { Table } from '../table.ts';
import { flushToDisk } from './data-folder.ts';
import { postgresDialect } from './dialect.ts';
import { connect, type Result, type Statement } from './embedded-connection.ts';
import { startHousekeeping } from './housekeeping.ts';
import { copyInto, encodeRows, TRANSACTION_SETTINGS } from './wire.ts';

const COPY_BYTES = 1 << 20;
const FETCH_ROWS = 5000;

type Run = (statement: Statement) => Promise<Result>;

export async function openEmbedded(setting: string): Promise<Database> {
  const folder = resolve(setting);
  await mkdir(folder, { recursive: true });
  // PGlite lets a folder be opened twice. The system frees this lock when its holder dies.
  const lock = await open(join(folder, 'starload.lock'), 'a');
  if (!tryLock(lock.fd)) {
    console.error(`Waiting for another Starload process to finish with ${folder}`);
    await waitForLock(lock.fd);
  }
  const openedAt = Date.now();
  const connection = connect(folder);
  const run: Run = (statement) => connection.send(statement).catch(fail);
  const housekeeper = await connection
    .send('open')
    .then(() => startHousekeeping(folder, async (sql) => (await run({ sql })).rows))
    .catch(async (error: unknown) => {
      await connection.end();
      await lock.close();
      throw new DatabaseError(`The embedded database in ${folder} can't be opened: ${messageOf(error)}`, {
        transient: false,
      });
    });

  let free: Promise<unknown> = Promise.resolve();
  /** Lends `work` the only connection. */
  function inTurn<Outcome>(work: () => Promise<Outcome>): Promise<Outcome> {
    const outcome = free.then(work);
    free = outcome.catch(() => {});
    return outcome;
  }
  const runAlone: Run = (statement) => inTurn(() => run(statement));

  async function transact<Outcome>(work: (tx: Transaction) => Promise<Outcome>): Promise<Outcome> {
    await housekeeper.tidy();
    let isOpen = true;
    try {
      await run({ sql: `begin; ${TRANSACTION_SETTINGS}` });
      const tx = transactionOn(async (statement) => (isOpen ? run(statement) : fail('The transaction has ended.')));
      const outcome = await work(tx).finally(() => (isOpen = false));
      await run({ sql: 'commit' });
      return outcome;
    } catch (error) {
      await run({ sql: 'rollback' }).catch(() => {});
      throw error;
    }
  }

  async function close(): Promise<void> {
    try {
      await housekeeper.tidy('at the end').finally(() => connection.send('close').catch(fail));
    } finally {
      await connection.end();
      await flushToDisk(folder, openedAt).finally(() => lock.close());
    }
  }

  let cursors = 0;
  return {
    dialect: postgresDialect,
    connections: 1,
    query: (sql, parameters) => transactionOn(runAlone).query(sql, parameters),
    transaction: (work) => new Retries().run(() => inTurn(() => transact(work))),
    async *stream(sql, parameters) {
      // A held cursor leaves the only connection free between batches.
      const cursor = `streamed_${cursors++}`;
      await runAlone({ sql: `declare ${cursor} no scroll cursor with hold for ${sql}`, parameters });
      try {
        for (;;) {
          const { rows } = await runAlone({ sql: `fetch ${FETCH_ROWS} from ${cursor}` });
          if (rows.length === 0) return;
          yield rows;
        }
      } finally {
        await runAlone({ sql: `close ${cursor}` });
      }
    },
    close: () => inTurn(close),
  };
}

function fail(error: unknown): never {
  throw new DatabaseError(`PostgreSQL: ${messageOf(error)}`, { transient: false });
}

function transactionOn(run: Run): Transaction {
  return {
    dialect: postgresDialect,
    async query(sql, parameters) {
      const { names, rows } = await run({ sql, parameters });
      return asObjects(names, rows);
    },
    execute: async (sql, parameters) => (await run({ sql, parameters })).rowCount,
    copy: (table, batches) => copy(run, table, batches),
    // The folder's lock and the single connection already keep transactions apart.
    lock: () => Promise.resolve(),
  };
}

/** Gathers each chunk while the database copies the one before. */
async function copy(run: Run, table: Table, batches: RowBatches): Promise<void> {
  let [chunks, size]: [Buffer[], number] = [[], 0];
  let copying: Promise<unknown> = Promise.resolve();
  async function flush(): Promise<void> {
    const bytes = new Uint8Array(Buffer.concat(chunks));
    [chunks, size] = [[], 0];
    await copying;
    copying = run({ sql: `${copyInto(table)} from '/dev/blob'`, bytes });
    // Its failure is thrown by the next wait.
    copying.catch(() => {});
  }
  for await (const rows of batches) {
    chunks.push(encodeRows(table, rows));
    size += chunks.at(-1)!.length;
    if (size >= COPY_BYTES) await flush();
  }
  if (size > 0) await flush();
  await copying;
}
