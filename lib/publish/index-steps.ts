// A fact gets its indexes and statistics after its rows, in steps of their own.
import { analyze, anyRow, query, raw, sql, Sql } from '../databases/sql.ts';
import { buildIndexes, missingIndexes } from '../ledger/indexes.ts';
import type { Part } from '../ledger/part.ts';
import { buildForeignKeys } from '../migrate/foreign-keys.ts';
import type { FactLayout } from '../schema/layout.ts';
import { factTable, type StarIndex } from '../schema/star-tables.ts';
import { tablesOf } from '../schema/target-tables.ts';
import { ANALYZE_FACTS, type Batch } from './batch.ts';
import { factClaims, indexClaims } from './claims.ts';
import type { Tables } from './deliveries/log.ts';
import { isLarge } from './facts/indexes.ts';
import { rowsOf } from './inputs.ts';
import type { Step } from './steps.ts';

/** Past this many rows an index is not put off any longer, so that building it still fits in one step. */
const MOST_UNINDEXED_ROWS = 20_000_000;

/** The steps that follow the arrival of these parts. After a fact's first load there is seldom more than one. */
export async function indexSteps(tables: Tables, fact: FactLayout, parts: readonly Part[]): Promise<Step[]> {
  const { tx, ledger, layout } = tables;
  const table = factTable(layout, fact);
  const [own, ...others] = await missingIndexes(tx, ledger, tablesOf(layout, fact));
  const step = { phase: 'facts', target: fact.name, parts: [], claims: indexClaims(tx.dialect, fact) } as const;
  const steps: Step[] = [];
  if (rowsOf(parts) >= ANALYZE_FACTS)
    steps.push({
      ...step,
      name: 'statistics',
      claims: factClaims(fact),
      run: (batch) => analyze(batch.tx, tx.dialect.table(table)),
    });
  const wantsDeferred = own!.indexes.length > 0 && (await isLarge(tables, fact));
  const due = own!.indexes.filter(({ deferred }) => wantsDeferred || !deferred);
  const rows = due.length > 0 ? await rowsSoFar(tables, fact) : 0;
  for (const index of due)
    steps.push({ ...step, name: `index ${index.name}`, rows, run: (batch) => buildWhenDue(batch, fact, index) });
  if (others.some(({ indexes }) => indexes.some(({ deferred }) => !deferred))) {
    const run = async (batch: Batch): Promise<void> => {
      for (const other of others) await buildIndexes(batch.tx, ledger, other);
    };
    steps.push({ ...step, name: 'indexes', run });
  }
  return steps;
}

const partsOf = ({ ledger }: Tables, { feeds }: FactLayout): Sql => sql`${raw(ledger.parts)} where feed in (${feeds})`;

async function rowsSoFar(tables: Tables, fact: FactLayout): Promise<number> {
  const published = sql`${partsOf(tables, fact)} and state in ('loaded', 'publishing')`;
  const [sum] = await query(tables.tx, sql`select sum(cast(rows_read as bigint)) as n from ${published}`);
  return Number(sum!.n);
}

/** A deferred index waits until nothing more is on its way into the fact. */
async function buildWhenDue(batch: Batch, fact: FactLayout, index: StarIndex): Promise<void> {
  const { tx, ledger, layout } = batch;
  const mayWait = index.deferred && (await anyRow(tx, sql`${partsOf(batch, fact)} and state in ('pending', 'staged')`));
  if (mayWait && (await rowsSoFar(batch, fact)) < MOST_UNINDEXED_ROWS) return;
  await buildIndexes(tx, ledger, { ...factTable(layout, fact), indexes: [index] }, { deferredToo: true });
}

/** Declares the foreign keys, once nothing more is on its way. */
export async function declareReferences({ tx, ledger, layout }: Batch): Promise<void> {
  if (!(await anyRow(tx, `${ledger.parts} where state in ('pending', 'staged')`)))
    await buildForeignKeys(tx, ledger, layout);
}
