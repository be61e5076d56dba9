// The embedded database has no background processes, so this does the work of autovacuum and the checkpointer.
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Value } from '../../model/column-type.ts';

/** How much is written to the log between two looks for dead rows, and between two checkpoints. */
const [LOOK_BYTES, CHECKPOINT_BYTES] = [8 << 20, 256 << 20];

const WRITTEN = `select pg_wal_lsn_diff(pg_current_wal_insert_lsn(), '0/0')`;
/** Each table's dead rows, and how many it may have. That is autovacuum's own rule, by which the cost follows the change. */
const DEAD_ROWS = `select oid::text, oid::regclass::text, pg_stat_get_dead_tuples(oid)::float,
    (case when age(relfrozenxid) > 200000000 then -1 else 50 + 0.2 * greatest(reltuples, 0) end)::float
  from pg_class where relkind in ('r', 'm', 't') and relpersistence <> 't'`;

type DeadRows = [id: string, table: string, dead: number, most: number];
type Counts = Record<string, number>;

export interface Housekeeper {
  /** Call it between transactions. At the end it looks after any change, however small. */
  tidy(when?: 'at the end'): Promise<void>;
}

export async function startHousekeeping(
  folder: string,
  run: (sql: string) => Promise<Value[][]>,
): Promise<Housekeeper> {
  // PGlite forgets its counts when it closes. Losing this file only puts a vacuum off.
  const file = join(folder, 'starload.vacuum.json');
  const carried: Counts = await readFile(file, 'utf8')
    .then((text) => ({ ...(JSON.parse(text) as Counts) }))
    .catch(() => ({}));

  async function vacuum(): Promise<void> {
    await run('select pg_stat_force_next_flush()');
    const left: Counts = {};
    for (const [id, table, dead, most] of (await run(DEAD_ROWS)) as DeadRows[]) {
      const total = dead + (carried[id] ?? 0);
      if (total > most) {
        await run(`vacuum ${table}`);
        carried[id] = 0;
      } else if (total > 0) left[id] = total;
    }
    await writeFile(file, JSON.stringify(left));
  }

  const written = async (): Promise<number> => Number((await run(WRITTEN))[0]![0]);
  let lookedAt = await written();
  let checkpointAt = lookedAt;
  return {
    async tidy(when) {
      const now = await written();
      if (now - lookedAt <= (when ? 0 : LOOK_BYTES)) return;
      lookedAt = now;
      await vacuum();
      if (when || now - checkpointAt < CHECKPOINT_BYTES) return;
      await run('checkpoint');
      checkpointAt = now;
    },
  };
}
