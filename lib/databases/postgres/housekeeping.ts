// The embedded database has no background processes, so this does the work of autovacuum and the checkpointer.
import type { Value } from '../../model/column-type.ts';

/** How much is written to the log between two looks for dead rows, and between two checkpoints. */
const [LOOK_BYTES, CHECKPOINT_BYTES] = [8 << 20, 256 << 20];

const WRITTEN = `select pg_wal_lsn_diff(pg_current_wal_insert_lsn(), '0/0')`;
/** Autovacuum's own rule. It waits for a fifth of a table to be dead, so the cost follows the change. */
const DUE = `select c.oid::regclass::text from pg_class c where c.relkind in ('r', 'm', 't') and c.relpersistence <> 't'
  and (pg_stat_get_dead_tuples(c.oid) > 50 + 0.2 * greatest(c.reltuples, 0) or age(c.relfrozenxid) > 200000000)`;

export interface Housekeeper {
  /** Call it between transactions. At the end it looks after any change, however small. */
  tidy(when?: 'at the end'): Promise<void>;
}

export async function startHousekeeping(run: (sql: string) => Promise<Value[][]>): Promise<Housekeeper> {
  const written = async (): Promise<number> => Number((await run(WRITTEN))[0]![0]);
  let lookedAt = await written();
  let checkpointAt = lookedAt;
  return {
    async tidy(when) {
      const now = await written();
      if (now - lookedAt <= (when ? 0 : LOOK_BYTES)) return;
      lookedAt = now;
      await run('select pg_stat_force_next_flush()');
      const due = (await run(DUE)).flat();
      if (due.length > 0) await run(`vacuum ${due.join(', ')}`);
      if (when || now - checkpointAt < CHECKPOINT_BYTES) return;
      await run('checkpoint');
      checkpointAt = now;
    },
  };
}
