// The user's tables are theirs to alter, so what the catalog says of them is kept for one step only.
import type { Tables } from '../deliveries/log.ts';

const kept = new WeakMap<
  Tables['tx'],
  { readonly layout: Tables['layout']; readonly results: Map<string, Promise<unknown>> }
>();

/** A dry run is one transaction, in which each step reads its own layout. */
export function onceInStep<Result>({ tx, layout }: Tables, name: string, work: () => Promise<Result>): Promise<Result> {
  if (kept.get(tx)?.layout !== layout) kept.set(tx, { layout, results: new Map() });
  const { results } = kept.get(tx)!;
  if (!results.has(name)) results.set(name, work());
  return results.get(name) as Promise<Result>;
}
