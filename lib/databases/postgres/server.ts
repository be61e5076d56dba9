import { pipeline } from 'node:stream/promises';
import pg from 'pg';
import { from as copyFrom } from 'pg-copy-streams';
import { DatabaseError, messageOf, UsageError } from '../../errors.ts';
import type { Value } from '../../model/column-type.ts';
import type { ResultBatch, RowBatches, Server, Transaction } from '../database.ts';
import { interruptible } from '../interrupt.ts';
import { asObjects } from '../result-rows.ts';
import { Retries } from '../retry.ts';
import type { Table } from '../table.ts';
import { postgresDialect } from './dialect.ts';
import { copyInto, encodeRows, LOCK, PARSERS, SHARED_LOCK, TRANSACTION_SETTINGS } from './wire.ts';

const FETCH_ROWS = 5000;
/** Each write wakes the server, so the rows of small files are sent together. */
const LEAST_WRITE_BYTES = 32 * 1024;
/** Deadlocks, serialization failures, broken connections, too many connections and restarts. */
const TRANSIENT_STATES = /^(40|08|53300|57P0|25P03)/;
const STARTING_UP = '57P03';
/** A publisher that froze in mid-step must not keep its lock for good. */
const LOCK_HOLDER_SETTINGS = `set local idle_in_transaction_session_timeout = '5min'`;

export function openPostgres(url: string, connections: number): Server {
  if (!URL.canParse(url.replace(/@\//, '@localhost/'))) {
    throw new UsageError('The PostgreSQL URL is not valid. Percent-encode any of : / ? # @ in its password.');
  }
  const pool = new pg.Pool({
    connectionString: url,
    max: connections,
    keepAlive: true,
    // A NAT gateway drops a connection that has been silent for 350 seconds, as it is during a long statement.
    keepAliveInitialDelayMillis: 30_000,
    connectionTimeoutMillis: 0,
    application_name: 'starload',
    types: { getTypeParser: ((id: number) => PARSERS[id] ?? String) as typeof pg.types.getTypeParser },
    Client: TimedClient,
  });
  // The next statement reports a connection that broke while it was idle.
  pool.on('error', () => {});
  const retries = new Retries();
  const prepared = new WeakSet<pg.PoolClient>();

  async function connect(): Promise<pg.PoolClient> {
    const client = await pool.connect().catch((error: unknown) => {
      if (error instanceof pg.DatabaseError && error.code === STARTING_UP) retries.hasAnswered = true;
      fail(error);
    });
    retries.hasAnswered = true;
    if (prepared.has(client)) return client;
    client.on('error', () => {});
    await client
      .query(`set datestyle = 'ISO, YMD'; set timezone = 'UTC'; set extra_float_digits = 3; set temp_buffers = '64MB'`)
      .catch((error: unknown) => {
        client.release(true);
        fail(error);
      });
    prepared.add(client);
    return client;
  }

  /** A connection that failed is closed, which also rolls back whatever it had begun. */
  async function withClient<Result>(work: (client: pg.PoolClient) => Promise<Result>): Promise<Result> {
    const client = await connect();
    try {
      const result = await work(client);
      client.release();
      return result;
    } catch (error) {
      client.release(true);
      throw error;
    }
  }

  async function* fetchAll(mode: string, sql: string, parameters?: readonly Value[]): AsyncGenerator<ResultBatch> {
    const client = await connect();
    let finished = false;
    try {
      await run(client, `begin ${mode}; set local cursor_tuple_fraction = 1`);
      await run(client, `declare streamed no scroll cursor for ${sql}`, parameters);
      for (let columns: ResultBatch['columns'] | undefined; ;) {
        const { fields, rows } = await run(client, `fetch ${FETCH_ROWS} from streamed`);
        columns ??= fields.map(({ name, dataTypeID }) => ({ name, type: String(dataTypeID) }));
        yield { columns, rows };
        if (rows.length < FETCH_ROWS) break;
      }
      await run(client, 'rollback');
      finished = true;
    } finally {
      client.release(!finished);
    }
  }

  return {
    dialect: postgresDialect,
    connections,
    query: (sql, parameters) => retries.run(() => withClient((client) => transactionOn(client).query(sql, parameters))),
    transaction: (work, signal) =>
      retries.run(() =>
        withClient(async (client) => {
          await run(client, `begin isolation level read committed; ${TRANSACTION_SETTINGS}`);
          const perform = (): ReturnType<typeof work> => work(transactionOn(client));
          const result = await (signal ? interruptible(signal, await stopperOf(client, url), perform) : perform());
          await run(client, 'commit');
          return result;
        }),
      ),
    async *stream(sql, parameters) {
      for await (const { rows } of fetchAll('read only', sql, parameters)) if (rows.length > 0) yield rows;
    },
    // A read-only transaction could not even make a temporary table.
    call: (sql, isolation) => fetchAll(isolation ? `isolation level ${isolation}` : '', sql),
    close: () => pool.end(),
  };
}

/** The pool's own timeout would also cover the wait for a free connection, which may rightly be long. */
class TimedClient extends pg.Client {
  constructor(config?: pg.ClientConfig) {
    super({ ...config, password: config?.password, connectionTimeoutMillis: 15_000 });
  }
}

/** The server doesn't notice a closed connection until its statement ends, and keeps its locks until then. */
async function stopperOf(client: pg.PoolClient, connectionString: string): Promise<() => void> {
  const backend = (await run(client, 'select pg_backend_pid()')).rows[0] as Value[];
  async function terminate(): Promise<void> {
    const other = new TimedClient({ connectionString }).on('error', () => {});
    try {
      await other.connect();
      await other.query('select pg_terminate_backend($1)', backend);
    } finally {
      await other.end();
    }
  }
  return () => void terminate().catch(() => client.end());
}

function fail(error: unknown): never {
  if (error instanceof pg.DatabaseError) {
    throw new DatabaseError(`PostgreSQL: ${error.message}`, { transient: TRANSIENT_STATES.test(error.code ?? '') });
  }
  const reason = messageOf(error) || ((error as NodeJS.ErrnoException).code ?? 'no answer');
  throw new DatabaseError(`The connection to PostgreSQL failed: ${reason}`, { transient: true });
}

async function run(client: pg.PoolClient, sql: string, parameters: readonly Value[] = []): Promise<pg.QueryResult> {
  const results: pg.QueryResult | pg.QueryResult[] = await client
    .query({ text: sql, values: [...parameters], rowMode: 'array' })
    .catch(fail);
  return [results].flat().at(-1)!;
}

async function copy(client: pg.PoolClient, table: Table, batches: RowBatches): Promise<void> {
  let sourceFailure: { error: unknown } | undefined;
  async function* encoded(): AsyncGenerator<Buffer> {
    const waiting: Buffer[] = [];
    let bytes = 0;
    try {
      for await (const rows of batches) {
        waiting.push(encodeRows(table, rows));
        if ((bytes += waiting.at(-1)!.length) < LEAST_WRITE_BYTES) continue;
        yield waiting.length > 1 ? Buffer.concat(waiting.splice(0)) : waiting.pop()!;
        bytes = 0;
      }
      if (bytes > 0) yield Buffer.concat(waiting);
    } catch (error) {
      // The copy ends cleanly, so that the source's error isn't taken for the database's.
      sourceFailure = { error };
    }
  }
  await pipeline(encoded, client.query(copyFrom(`${copyInto(table)} from stdin`))).catch(fail);
  if (sourceFailure) throw sourceFailure.error;
}

function transactionOn(client: pg.PoolClient): Transaction {
  return {
    dialect: postgresDialect,
    async query(sql, parameters) {
      const { fields, rows } = await run(client, sql, parameters);
      return asObjects(
        fields.map(({ name }) => name),
        rows as Value[][],
      );
    },
    execute: async (sql, parameters) => (await run(client, sql, parameters)).rowCount ?? 0,
    copy: (table, batches) => copy(client, table, batches),
    async lock(name, mode) {
      await run(client, LOCK_HOLDER_SETTINGS);
      await run(client, mode ? SHARED_LOCK : LOCK, [name]);
    },
  };
}
