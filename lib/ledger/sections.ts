// The progress of the large files that are staged in sections. A cut is one try at that, and is known by its staging table.
// Each of its steps is a row, with what the step is `given` and, once it is done, its `findings`, both in JSON.
// Number 0 is the pass that cuts the file, and the others are its sections.
import type { Queryable, Transaction } from '../databases/database.ts';
import { execute, query, raw, type Sql, sql } from '../databases/sql.ts';
import type { Ledger } from './ledger-tables.ts';

export interface SectionId {
  readonly part: number;
  readonly table: string;
  readonly number: number;
}

export const CUTTING = 0;

const rowOf = ({ table, number }: SectionId): Sql => sql`stage_table = ${table} and section_no = ${number}`;

/** Does nothing if it is there. */
export async function addSection(tx: Transaction, ledger: Ledger, id: SectionId, given: unknown): Promise<void> {
  await execute(
    tx,
    sql`insert into ${raw(ledger.sections)} (stage_table, section_no, part_id, given, tries)
      select ${id.table}, ${raw(`${id.number}, ${id.part}`)}, ${JSON.stringify(given)}, 0
      where not exists (select 1 from ${raw(ledger.sections)} where ${rowOf(id)})`,
  );
}

export async function finishSection(tx: Transaction, ledger: Ledger, id: SectionId, findings: unknown): Promise<void> {
  await execute(tx, sql`update ${raw(ledger.sections)} set findings = ${JSON.stringify(findings)} where ${rowOf(id)}`);
}

export async function readSectionRow<Content>(
  db: Queryable,
  ledger: Ledger,
  id: SectionId,
  column: 'given' | 'findings',
): Promise<Content | null> {
  const [row] = await query(db, sql`select ${raw(column)} as content from ${raw(ledger.sections)} where ${rowOf(id)}`);
  return JSON.parse(String(row?.content ?? null)) as Content | null;
}

export interface SectionState extends SectionId {
  readonly isDone: boolean;
  /** Tries that have begun and not ended, as when it kills its worker. */
  readonly tries: number;
}

/** The steps of all the part's cuts, in order. */
export async function findSections(db: Queryable, ledger: Ledger, part: number): Promise<SectionState[]> {
  const rows = await query<{ stage_table: string; section_no: number; done: number; tries: number }>(
    db,
    sql`select stage_table, section_no, tries, case when findings is null then 0 else 1 end as done
      from ${raw(ledger.sections)} where part_id = ${part} order by stage_table, section_no`,
  );
  return rows.map((row) => ({
    part,
    table: row.stage_table,
    number: row.section_no,
    isDone: row.done === 1,
    tries: row.tries,
  }));
}

export async function countTries(tx: Transaction, ledger: Ledger, id: SectionId, tries: number): Promise<void> {
  await execute(tx, sql`update ${raw(ledger.sections)} set tries = ${tries} where ${rowOf(id)}`);
}

/** A cut is dead once its part has been staged in another way, or given up. */
export async function findCuts(db: Queryable, ledger: Ledger, which: 'all' | 'dead'): Promise<string[]> {
  const isDead = `not exists (select 1 from ${ledger.parts} p where p.part_id = s.part_id and p.state = 'pending')`;
  const rows = await db.query<{ stage_table: string }>(
    `select distinct stage_table from ${ledger.sections} s${which === 'dead' ? ` where ${isDead}` : ''}`,
  );
  return rows.map(({ stage_table }) => stage_table);
}

export async function forgetCut(tx: Transaction, ledger: Ledger, table: string): Promise<void> {
  await execute(tx, sql`delete from ${raw(ledger.sections)} where stage_table = ${table}`);
}
