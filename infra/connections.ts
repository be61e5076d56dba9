// Each running function but the publisher holds one connection to a database, so the rest of the cap is shared out as concurrency.

export const DEFAULT_CONNECTIONS = 12;
/** The range of an SQS event source's `maxConcurrency`. */
const [FEWEST, MOST] = [2, 1000];
const PUBLISHER = 1;
/** A batch has no more staging tables than this, and so no more slices. */
const MOST_FOR_PUBLISHER = 100;

export interface Concurrency {
  /** The connections of the one publisher. */
  readonly publish: number;
  readonly plan: number;
  readonly file: number;
  readonly range: number;
}

export interface FeedKinds {
  readonly files: boolean;
  readonly tables: boolean;
}

export const fewestConnections = ({ tables }: FeedKinds): number => PUBLISHER + FEWEST * (tables ? 3 : 2);

export function shareConnections(cap: number, { files, tables }: FeedKinds): Concurrency {
  const spare = cap - fewestConnections({ files, tables });
  const publish = Math.min(MOST_FOR_PUBLISHER, PUBLISHER + Math.floor(spare / 3));
  const rest = cap - publish - FEWEST;
  const range = !tables ? 0 : files ? Math.ceil(rest / 2) : rest - FEWEST;
  return { publish, plan: FEWEST, file: Math.min(MOST, rest - range), range: Math.min(MOST, range) };
}
