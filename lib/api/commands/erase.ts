import { z } from 'zod/v3';
import { UsageError } from '../../errors.ts';
import type { MemberKey } from '../../run/erase.ts';
import { type EraseSummary, runErase } from '../../run/local/run-erase.ts';
import { memberKeys } from '../../run/queued/plan-request.ts';
import { aFlag, checkOptions } from '../check-options.ts';
import type { Session } from '../session.ts';

export interface EraseOptions {
  /** Reports what would happen, and changes nothing. */
  readonly dryRun?: boolean | undefined;
}

export async function erase(
  session: Session,
  dimension: string,
  keys: readonly MemberKey[],
  options: EraseOptions,
): Promise<EraseSummary> {
  checkOptions('erase', options, { dryRun: aFlag });
  if (!z.tuple([z.string(), memberKeys]).safeParse([dimension, keys]).success)
    throw new UsageError("erase: give a dimension's name and a list of keys, as in erase('customer', [1042]).");
  const model = await session.model();
  return runErase(await session.existingDatabase(), model, {
    ...options,
    dimension,
    keys,
    startedBy: session.startedBy,
  });
}
