// The steps of a batch. They follow from the layout and the batch's parts.
import { among, raw } from '../databases/sql.ts';
import { idsOf, type Part } from '../ledger/part.ts';
import type { StepId } from '../ledger/steps.ts';
import { groupBy } from '../model/group-by.ts';
import {
  type DimensionLayout,
  type FactLayout,
  parentsFirst,
  referencesOf,
  type Target,
  targetsOf,
} from '../schema/layout.ts';
import { dimensionNumber } from '../schema/stage-tables.ts';
import type { Batch } from './batch.ts';
import { type Claims, dimensionClaims, factClaims, inferenceClaims } from './claims.ts';
import { findDeliveries, type Tables } from './deliveries/log.ts';
import { moveFacts } from './dimensions/move-facts.ts';
import { publishDimension } from './dimensions/publish-dimension.ts';
import { indexNow } from './facts/indexes.ts';
import { publishFact, settleAbsent } from './facts/publish-fact.ts';
import { finishBatch } from './finish.ts';
import { declareReferences, indexSteps } from './index-steps.ts';
import { findDoubted } from './members/doubts.ts';
import { forgetUnmentioned } from './members/forget.ts';
import { inferMembers } from './members/infer.ts';
import { takesSlices } from './slices.ts';

export type Phase = 'admit' | 'dimensions' | 'inferred' | 'facts' | 'finish';

export interface Step extends StepId {
  readonly phase: Phase;
  /** The parts whose work it does, and which are to blame if the database refuses it. */
  readonly parts: readonly Part[];
  /** It can take its parts a few at a time. */
  readonly divisible?: boolean;
  /** It moves or deletes at most `stepRows` facts at a time. */
  readonly bounded?: boolean;
  /** Without these, it has the warehouse to itself. */
  readonly claims?: Claims;
  /** Its size, where its parts don't tell. */
  readonly rows?: number;
  /** Its parts may go side by side, and this is then run for each slice. */
  readonly sliced?: { readonly fact: FactLayout; readonly run: Step['run'] };
  /** Returns false when it has more to do, and is to run again. */
  readonly run: (batch: Batch) => Promise<boolean | void>;
}

/** So many dimensions repay a step, and so a connection, of their own. */
export const INFERRED_IN_ONE_STEP = 16;

/** The steps that have to be taken again once a part has changed its course. */
export const TAKING_BACK = ['rows back', 'absent back', 'versions back', 'move back', 'forget'];

export async function stepsFor(tables: Tables, parts: readonly Part[]): Promise<Step[]> {
  const { layout } = tables;
  const arriving = parts.filter(({ state }) => state === 'publishing');
  const leaving = parts.filter(({ state }) => state !== 'publishing');
  const feeding = (target: Target): Part[] => arriving.filter(({ feed }) => target.feeds.includes(feed));
  const steps = parentsFirst(layout).flatMap((dimension) => dimensionSteps(tables, dimension, feeding(dimension), ''));
  steps.push(...inferenceSteps(tables, arriving));
  for (const fact of layout.facts) steps.push(...(await factSteps(tables, fact, feeding(fact), '')));
  // Facts leave first, so that no member is inferred for a row that is about to go.
  for (const target of leaving.length > 0 ? [...layout.facts, ...parentsFirst(layout).reverse()] : []) {
    const logged = new Set(idsOf(await findDeliveries(tables, target, raw(among('l.part_id', idsOf(leaving))))));
    const own = leaving.filter(({ part_id }) => logged.has(part_id));
    steps.push(
      ...(target.kind === 'fact'
        ? await factSteps(tables, target, own, ' back')
        : dimensionSteps(tables, target, own, ' back')),
    );
  }
  for (const target of await findDoubted(tables)) {
    const run = (batch: Batch): Promise<void> => forgetUnmentioned({ ...batch, parts }, target);
    steps.push({ phase: 'inferred', name: 'forget', target, parts: [], run });
  }
  if (layout.foreignKeys)
    steps.push({ phase: 'facts', name: 'foreign keys', target: '', parts: [], run: declareReferences });
  return [...steps, { phase: 'finish', name: 'finish', target: '', parts, run: finishBatch }];
}

function dimensionSteps(
  { tx, layout }: Tables,
  dimension: DimensionLayout,
  parts: readonly Part[],
  suffix: string,
): Step[] {
  if (parts.length === 0) return [];
  const claims = dimensionClaims(tx.dialect, layout, dimension);
  const step = { phase: 'dimensions', target: dimension.name, parts, claims } as const;
  const move = (batch: Batch): Promise<boolean> => moveFacts(batch, dimension);
  // The first facts move with the versions, so that an ordinary change is never seen half done.
  const publishAndMove = async (batch: Batch): Promise<void> => {
    await publishDimension(batch, dimension);
    await move(batch);
  };
  return [
    { ...step, name: `versions${suffix}`, divisible: true, bounded: dimension.versioned, run: publishAndMove },
    ...(dimension.versioned ? [{ ...step, name: `move${suffix}`, bounded: true, run: move }] : []),
  ];
}

/** A dimension's share follows from its place in the layout, so it stays the same when parts leave the batch. */
function inferenceSteps({ layout }: Tables, parts: readonly Part[]): Step[] {
  const targets = [...new Set(parts.map(({ feed }) => feed))].flatMap((feed) => targetsOf(layout, feed));
  const referred = new Set(targets.flatMap(referencesOf).map(({ dimension }) => dimension));
  const shareOf = (name: string): number => Math.floor((dimensionNumber(layout, name) + 1) / INFERRED_IN_ONE_STEP);
  return [...groupBy([...referred], shareOf)].map(([share, dimensions]) => ({
    phase: 'inferred',
    name: share === 0 ? 'infer' : `infer ${share + 1}`,
    target: '',
    parts,
    divisible: true,
    claims: inferenceClaims(dimensions),
    run: (batch) => inferMembers(batch, dimensions),
  }));
}

async function factSteps(tables: Tables, fact: FactLayout, parts: readonly Part[], suffix: string): Promise<Step[]> {
  if (parts.length === 0) return [];
  const step = { phase: 'facts', target: fact.name, claims: factClaims(fact) } as const;
  const reads = parts.filter((part) => part.kind === 'read' && part.is_full);
  const publish = async (batch: Batch): Promise<void> => {
    await indexNow(batch, fact);
    await publishFact(batch, fact);
    // The mirror looks for the rows in this same step.
    if (fact.table) await indexNow(batch, fact);
  };
  const sliced = { fact, run: (batch: Batch) => publishFact({ ...batch, isSlice: true }, fact) };
  const mayGoInSlices = suffix === '' && takesSlices(tables.tx.dialect, fact);
  const steps: Step[] = [
    { ...step, name: `rows${suffix}`, parts, divisible: true, run: publish, ...(mayGoInSlices && { sliced }) },
  ];
  if (suffix === '') steps.push(...(await indexSteps(tables, fact, parts)));
  if (reads.length > 0 && !fact.replaces && (fact.missing === 'delete' || suffix !== ''))
    steps.push({
      ...step,
      name: `absent${suffix}`,
      parts: reads,
      bounded: true,
      run: (batch) => settleAbsent(batch, fact),
    });
  return steps;
}
