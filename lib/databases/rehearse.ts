import { DatabaseError, StarloadError } from '../errors.ts';
import type { Database } from './database.ts';

class Rehearsed extends Error {}

/** Runs `work` on a database whose transactions are all one, which is then rolled back. A dry run is thus the real load. */
export async function rehearse<Result>(db: Database, work: (db: Database) => Promise<Result>): Promise<Result> {
  let result: Result;
  const { hasSavepoints } = db.dialect;
  // Without savepoints a failed statement has ended the transaction, and any later one would commit.
  let firstFailure: DatabaseError | undefined;
  try {
    await db.transaction(async (tx) => {
      result = await work({
        dialect: db.dialect,
        connections: 1,
        query: (sql, parameters) => (firstFailure ? Promise.reject(firstFailure) : tx.query(sql, parameters)),
        async transaction(inner) {
          if (firstFailure) throw firstFailure;
          if (hasSavepoints) await tx.execute('savepoint rehearsed');
          try {
            return await inner(tx);
          } catch (error) {
            if (hasSavepoints) await tx.execute('rollback to savepoint rehearsed');
            else if (error instanceof DatabaseError) firstFailure = error;
            throw error;
          } finally {
            if (hasSavepoints) await tx.execute('release savepoint rehearsed');
          }
        },
        stream: () => {
          throw new StarloadError('A dry run does not stream from the warehouse.');
        },
        close: () => Promise.resolve(),
      });
      throw firstFailure ?? new Rehearsed();
    });
  } catch (error) {
    if (error instanceof DatabaseError && error.cause === firstFailure) throw error;
    if (!(error instanceof Rehearsed)) throw firstFailure ?? error;
  }
  return result!;
}
