// Which keys each part looked up, so that a changed value has only the parts that used it read again.
// A key is kept as a hash of four bytes. A chance match costs a needless reading, and nothing else.
import type { Queryable, Transaction } from '../databases/database.ts';
import { among, anyRow, execute, nullOf, query, raw, sql, text } from '../databases/sql.ts';
import { groupBy } from '../model/group-by.ts';
import { MATCH } from '../schema/columns.ts';
import { type Ledger, ledgerTable } from './ledger-tables.ts';
import { findParts, idsOf, type InputPart, inputsOf, type Part, withIds } from './part.ts';
import { changeLedger, type StoredWarehouse } from './warehouse.ts';

/**
 * - `due`: it used a value that has changed.
 * - `gone`: the same, but it can't be read again, and a load has said so.
 */
export type Staleness = 'due' | 'gone';

const HASHES_IN_ROW = 250_000;
const PARTS_AT_ONCE = 20;
/** Past this many changed keys, every part that used the table is taken to have used one. */
const MOST_CHANGES = 200_000;

/** FNV-1a. Warehouses store it, so it must never change. */
function hashOf(match: string): number {
  let hash = 0x811c9dc5;
  for (let i = 0; i < match.length; i++) hash = Math.imul(hash ^ match.charCodeAt(i), 0x01000193);
  return hash;
}

/** A set of keys, in a few bytes for each. */
export class KeyHashes {
  #hashes = new Int32Array(64);
  #count = 0;

  add(match: string): void {
    this.#addHash(hashOf(match));
  }

  /** Adds one of another set's `pieces`. */
  addPiece(piece: string): void {
    const bytes = Buffer.from(piece, 'base64');
    for (let at = 0; at < bytes.length; at += 4) this.#addHash(bytes.readInt32LE(at));
  }

  #addHash(hash: number): void {
    if (this.#count === this.#hashes.length) {
      const distinct = this.#distinct();
      this.#hashes = new Int32Array(Math.max(this.#count, distinct.length * 4));
      this.#hashes.set(distinct);
      this.#count = distinct.length;
    }
    if (this.#count === 0 || this.#hashes[this.#count - 1] !== hash) this.#hashes[this.#count++] = hash;
  }

  /** As the ledger stores them. There is at least one piece, which shows that the part's keys are known. */
  pieces(): string[] {
    const bytes = Buffer.from(this.#distinct().buffer);
    const size = HASHES_IN_ROW * 4;
    const length = Math.max(1, Math.ceil(bytes.length / size));
    return Array.from({ length }, (_, i) => bytes.toString('base64', i * size, (i + 1) * size));
  }

  #distinct(): Int32Array {
    return this.#hashes
      .subarray(0, this.#count)
      .sort()
      .filter((hash, i, all) => i === 0 || hash !== all[i - 1]);
  }
}

export interface Use {
  readonly part_id: number;
  readonly dimension: string;
  readonly is_found: boolean;
  readonly keys: KeyHashes;
}

/** `isStale` is for parts that were read while a lookup table changed. */
export async function recordUses(
  tx: Transaction,
  { ledger, layout }: StoredWarehouse,
  uses: readonly Use[],
  isStale: boolean,
): Promise<void> {
  await execute(tx, sql`delete from ${raw(ledger.lookup_uses)} where ${withIds([...new Set(idsOf(uses))])}`);
  const rows = uses.flatMap(({ part_id, dimension, is_found, keys }) =>
    keys
      .pieces()
      .filter((hashes) => is_found || hashes !== '')
      .map((hashes) => [part_id, dimension, is_found, hashes, isStale && hashes !== '' ? 'due' : null]),
  );
  await tx.copy(ledgerTable(layout.name, 'lookup_uses'), [rows]);
}

/** Gives a use of any key, which has no hashes, to the feed's parts `p` that pass `where` and have none of that table. */
export async function assumeUses(
  warehouse: StoredWarehouse,
  feed: string,
  where: string,
  {
    dimension,
    found,
    staleness,
  }: { readonly dimension: string; readonly found: readonly boolean[]; readonly staleness: 'due' | null },
): Promise<void> {
  const { db, ledger } = warehouse;
  const from = `${ledger.parts} p where p.feed = '${feed}' and p.state in ('staged', 'publishing', 'loaded') and p.rows_read > 0 and ${where}
    and not exists (select 1 from ${ledger.lookup_uses} o where o.part_id = p.part_id and o.dimension = '${dimension}')`;
  if (!(await anyRow(db, from))) return;
  const mark = staleness ? `'${staleness}'` : nullOf(db.dialect, { type: text(10) });
  const selects = found.map(
    (isFound) => `select p.part_id, '${dimension}', ${db.dialect.boolean(isFound)}, ${mark} from ${from}`,
  );
  await changeLedger(warehouse, (tx) =>
    tx.execute(
      `insert into ${ledger.lookup_uses} (part_id, dimension, is_found, staleness) ${selects.join(' union all ')}`,
    ),
  );
}

/**
 * Marks the parts that missed a key which is being added, or found one that is changing or going.
 * Each of the two is all that follows FROM in a query for matches.
 */
export async function outdateUses(
  { tx, ledger }: { readonly tx: Transaction; readonly ledger: Ledger },
  dimension: string,
  { added, changed }: { readonly added: string; readonly changed?: string },
): Promise<void> {
  for (const [isFound, from] of [
    [false, added],
    [true, changed],
  ] as const) {
    const uses = `dimension = '${dimension}' and is_found = ${tx.dialect.boolean(isFound)}`;
    const standing = `part_id in (select part_id from ${ledger.parts} where state in ('staged', 'publishing', 'loaded', 'reloaded', 'unchanged', 'withdrawing', 'restoring'))`;
    if (!from) continue;
    const ids = idsOf(
      await tx.query<Use>(`select distinct part_id from ${ledger.lookup_uses} where ${uses} and ${standing}`),
    );
    if (ids.length === 0) continue;
    const keys = await tx.query<{ _match: string }>(
      tx.dialect.limit(`select ${MATCH} from ${from} order by 1`, MOST_CHANGES + 1),
    );
    const hashes = new Set(keys.map((key) => hashOf(key[MATCH])));
    const isHit = (stored: string | null): boolean =>
      stored === null ||
      (stored !== '' && keys.length > MOST_CHANGES) ||
      new Int32Array(Uint8Array.from(Buffer.from(stored, 'base64')).buffer).some((hash) => hashes.has(hash));
    while (keys.length > 0 && ids.length > 0) {
      const rows = await tx.query<{ part_id: number; hashes: string | null }>(
        `select part_id, hashes from ${ledger.lookup_uses} where ${uses} and ${among('part_id', ids.splice(0, PARTS_AT_ONCE))}`,
      );
      const hit = idsOf(rows.filter((row) => isHit(row.hashes)));
      if (hit.length > 0)
        await tx.execute(
          `update ${ledger.lookup_uses} set staleness = 'due' where ${uses} and ${among('part_id', hit)}`,
        );
    }
  }
}

export interface StalePart {
  readonly part: InputPart;
  /** The lookup tables that have changed under it. */
  readonly dimensions: readonly string[];
  readonly isDue: boolean;
}

/** A feed's loaded and unchanged parts that used a value which has changed, in the order of their stamps. */
export async function findStale(
  db: Queryable,
  ledger: Ledger,
  feed: string,
  kinds: readonly Staleness[],
): Promise<StalePart[]> {
  const marked = sql`${raw(ledger.lookup_uses)} where staleness in (${kinds})`;
  const chosen = sql`feed = ${feed} and state in ('loaded', 'unchanged') and part_id in (select part_id from ${marked})`;
  const parts = inputsOf(await findParts(db, ledger, chosen));
  if (parts.length === 0) return [];
  const uses = groupBy(
    await query<Use & { staleness: Staleness }>(
      db,
      sql`select distinct part_id, dimension, staleness from ${marked} and ${withIds(idsOf(parts))}`,
    ),
    ({ part_id }) => part_id,
  );
  return parts.map((part) => {
    const own = uses.get(part.part_id) ?? [];
    return {
      part,
      dimensions: own.map(({ dimension }) => dimension),
      isDue: own.some(({ staleness }) => staleness === 'due'),
    };
  });
}

/** With null, their rows are accepted as they are. */
export async function settleStale(
  tx: Transaction,
  ledger: Ledger,
  parts: readonly Part[],
  to: 'gone' | null,
): Promise<void> {
  if (parts.length === 0) return;
  await execute(
    tx,
    sql`update ${raw(ledger.lookup_uses)} set staleness = ${to} where staleness is not null and ${withIds(idsOf(parts))}`,
  );
}
