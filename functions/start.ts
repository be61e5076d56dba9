// The way in for whoever may only start a load. The plan queue itself takes far more.
import { z } from 'zod/v3';
import type { Model } from '../lib/model/model.ts';
import { chooseFeeds } from '../lib/run/feeds.ts';
import { PlanRequest, readRequest } from '../lib/run/queued/plan-request.ts';
import { sqsQueues } from './queues.ts';
import { readSettings } from './settings.ts';
import { type Handler, observed } from './telemetry.ts';

const StartRequest = z.object({ feeds: PlanRequest.shape.feeds }).strict();

export const startHandler = (model: Model): Handler<unknown, { queued: true }> =>
  observed(async (given: unknown) => {
    const { feeds } = readRequest(StartRequest, given ?? {});
    // The caller hears of a wrong name, which would otherwise end in the dead letters.
    chooseFeeds(model, feeds);
    await sqsQueues(readSettings().queues).sendPlan({ feeds, startedBy: 'another system' });
    return { queued: true };
  });
