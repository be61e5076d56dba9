// How far the batch that is being published has got. Steps are known by name, so a release can add one.
import type { Queryable, Transaction } from '../databases/database.ts';
import { execute, raw, sql } from '../databases/sql.ts';
import type { Ledger } from './ledger-tables.ts';

export interface StepId {
  readonly name: string;
  /** A dimension's or a fact's name, or empty. */
  readonly target: string;
}

export interface StepProgress extends StepId {
  /** The step is done for the inputs up to this id. */
  readonly done_to: number;
  /** How many inputs it takes at once, while it looks for one that the database refuses. */
  readonly most_parts: number | null;
  /** Takes the place of `stepRows`, once the step has run out of time. */
  readonly most_rows: number | null;
  readonly is_done: boolean;
}

export const sameStep = (one: StepId, other: StepId): boolean => one.name === other.name && one.target === other.target;

/** Held by whoever does a step's work for the inputs that follow `doneTo`. */
export const lockStep = (tx: Transaction, ledger: Ledger, { name, target }: StepId, doneTo: number): Promise<void> =>
  tx.lock(`${ledger.steps}.${doneTo}.${target}.${name}`);

/** A step takes this before it writes what a step beside it may write too. Being one lock, it can't deadlock. */
export const lockCommon = (tx: Transaction, ledger: Ledger): Promise<void> => tx.lock(ledger.steps);

export async function readProgress(db: Queryable, ledger: Ledger): Promise<(step: StepId) => StepProgress> {
  const begun = await db.query<StepProgress>(`select * from ${ledger.steps}`);
  return ({ name, target }) =>
    begun.find((each) => sameStep(each, { name, target })) ?? {
      name,
      target,
      done_to: 0,
      most_parts: null,
      most_rows: null,
      is_done: false,
    };
}

export async function saveProgress(tx: Transaction, ledger: Ledger, progress: StepProgress): Promise<void> {
  const { name, target, done_to, most_parts, most_rows, is_done } = progress;
  await execute(tx, sql`delete from ${raw(ledger.steps)} where name = ${name} and target = ${target}`);
  await execute(
    tx,
    sql`insert into ${raw(ledger.steps)} (name, target, done_to, most_parts, most_rows, is_done) values (${[name, target, done_to, most_parts, most_rows, is_done]})`,
  );
}

/** Makes the steps of these names, or all, start afresh. */
export async function forgetProgress(tx: Transaction, ledger: Ledger, names?: readonly string[]): Promise<void> {
  await execute(tx, sql`delete from ${raw(ledger.steps)} where ${names ? sql`name in (${names})` : sql`1 = 1`}`);
}
