// A dry run is one transaction, so one worker carries all of it out, as a load in one process does.
import { until } from '../../databases/interrupt.ts';
import { StarloadError } from '../../errors.ts';
import { namesOf } from '../../schema/layout.ts';
import { isTableFeed } from '../../sources/tables/feed-table.ts';
import { chooseFeeds } from '../feeds.ts';
import { type LoadSummary, runLoad } from '../local/run-load.ts';
import { type PlanRequest, readsTables } from './plan-request.ts';
import type { Service } from './service.ts';

/** Other workers wait for its locks, and must have time left for their own inputs. */
const MINUTES = 5;

export async function rehearseLoad(service: Service, request: PlanRequest): Promise<LoadSummary> {
  const { db, model, store, sources, deadline } = service;
  const { full, force, retry, reload, rangeRows, startedBy } = request;
  const feeds = chooseFeeds(model, request.feeds).filter((feed) => readsTables(request) || !isTableFeed(feed));
  const limits = [deadline, AbortSignal.timeout(MINUTES * 60_000)];
  const signal = AbortSignal.any(limits);
  try {
    return await runLoad(until(db, signal), model, {
      folder: { store, prefix: '', retry, release: typeof force === 'string' ? force : undefined },
      feeds: namesOf(feeds),
      force: force === true,
      dryRun: true,
      sourceUrls: sources.urlOf,
      full,
      reload,
      rangeRows,
      startedBy,
      signal,
    });
  } catch (error) {
    // Asking the limits keeps them alive. `any` holds them weakly, and loses a timeout that is garbage-collected.
    if (!limits.some(({ aborted }) => aborted)) throw error;
    throw new StarloadError(
      `A dry run in the stack has ${MINUTES} minutes, and this one needs longer. Nothing has changed. Narrow it with --feed, or on a machine that can reach the database run: starload load ${store.location} --dry-run`,
    );
  }
}
