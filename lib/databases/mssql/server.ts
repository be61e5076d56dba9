import { DatabaseError } from '../../errors.ts';
import type { Value } from '../../model/column-type.ts';
import type { Server, Transaction } from '../database.ts';
import { interruptible } from '../interrupt.ts';
import { asObjects } from '../result-rows.ts';
import { Retries } from '../retry.ts';
import { copy } from './copy.ts';
import { mssqlDialect } from './dialect.ts';
import { Pool } from './pool.ts';
import { Session } from './session.ts';
import { parseUrl } from './url.ts';

/** A user's own statement may have changed these on this connection, and publishing goes by the counts of rows. */
const BEGIN = 'set xact_abort on; set nocount off; set rowcount 0; begin transaction';
const LOCK = `declare @outcome int;
  exec @outcome = sp_getapplock @Resource = $1, @LockMode = $2, @LockOwner = 'Transaction', @LockTimeout = -1;
  select @outcome`;
const BAD_LOCK_CALL = -999;

/** A read that holds its locks gives way in a deadlock, since it can be tried again and the source's own writers may not be. */
const atIsolation = (level: string): string =>
  `set transaction isolation level ${level}${level === 'serializable' ? '; set deadlock_priority low' : ''}`;

export function openMssql(url: string, connections: number): Server {
  const config = parseUrl(url);
  const retries = new Retries();
  const pool = new Pool(connections, () => Session.open(config, retries));

  /** A connection that failed is closed, which also rolls back whatever it had begun. */
  async function withSession<Result>(work: (session: Session) => Promise<Result>): Promise<Result> {
    const session = await pool.acquire();
    try {
      return await work(session);
    } catch (error) {
      session.close();
      throw error;
    } finally {
      pool.release(session);
    }
  }

  return {
    dialect: mssqlDialect,
    connections,
    query: (sql, parameters) =>
      retries.run(() => withSession((session) => transactionOn(session).query(sql, parameters))),
    transaction: (work, signal) =>
      retries.run(() =>
        withSession(async (session) => {
          await session.run(BEGIN);
          const perform = (): ReturnType<typeof work> => work(transactionOn(session));
          const result = await (signal ? interruptible(signal, () => session.close(), perform) : perform());
          await session.run('commit transaction');
          return result;
        }),
      ),
    async *stream(sql, parameters) {
      const session = await pool.acquire();
      try {
        for await (const { rows } of session.stream(sql, parameters)) if (rows.length > 0) yield rows;
      } finally {
        pool.release(session);
      }
    },
    async *call(sql, isolation) {
      const session = await pool.acquire();
      try {
        if (isolation) await session.run(atIsolation(isolation));
        await session.run('begin transaction');
        yield* session.stream(sql);
      } finally {
        session.close();
        pool.release(session);
      }
    },
    close: async () => pool.close(),
  };
}

function transactionOn(session: Session): Transaction {
  return {
    dialect: mssqlDialect,
    async query<Row>(sql: string, parameters?: readonly Value[]) {
      const { columns, rows } = await session.run(sql, parameters);
      return asObjects<Row>(
        columns.map(({ colName }) => colName),
        rows,
      );
    },
    execute: async (sql, parameters) => (await session.run(sql, parameters)).changed,
    copy: (table, batches) => copy(session, table, batches),
    async lock(name, mode) {
      // sp_getapplock reports a deadlock by its return code, and raises no error.
      const outcome = Number((await session.run(LOCK, [name, mode ? 'Shared' : 'Exclusive'])).rows[0]?.[0]);
      if (outcome >= 0) return;
      throw new DatabaseError(`SQL Server did not grant the lock on ${name} (sp_getapplock returned ${outcome}).`, {
        transient: outcome !== BAD_LOCK_CALL,
      });
    },
  };
}
