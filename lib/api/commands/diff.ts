import { z } from 'zod/v3';
import {
  diff as compare,
  type DiffOptions as Comparison,
  type DiffSummary,
  type RowDiff,
} from '../../inspect/diff/diff.ts';
import { Inputs } from '../../inspect/profile/inputs.ts';
import { knownLocale, knownTimeZone } from '../../inspect/profile/settings.ts';
import { aCallback, aFlag, aText, aTextList, checkOptions } from '../check-options.ts';
import type { Session } from '../session.ts';

export interface DiffOptions extends Omit<Comparison, 'room'> {
  /** How numbers and dates are typed on both sides, such as `de-DE`. */
  readonly locale?: string | undefined;
  /** @default the fullest */
  readonly sheet?: string | undefined;
  /** Of CSV files that are not Unicode, such as `windows-1250`. */
  readonly encoding?: string | undefined;
  /** Gets each row that differs, and is waited for. */
  readonly onRow?: ((row: RowDiff) => unknown) | undefined;
}

const OPTIONS = {
  key: z.array(z.string()).min(1),
  ignore: aTextList,
  keepOld: aTextList,
  text: aTextList,
  rename: z.array(z.tuple([z.string(), z.string()])).optional(),
  groups: z.array(z.object({ name: z.string(), columns: z.array(z.string()) })).optional(),
  ignoreCase: aFlag,
  keepSpaces: aFlag,
  all: aFlag,
  limit: z.number().int().min(0).optional(),
  locale: aText,
  oldLocale: aText,
  newLocale: aText,
  timeZone: aText,
  sheet: aText,
  encoding: aText,
  onRow: aCallback,
};

export function diff(session: Session, old: string, now: string, options: DiffOptions): Promise<DiffSummary> {
  checkOptions('diff', options, OPTIONS);
  const { locale, oldLocale = locale, newLocale = locale, timeZone, onRow } = options;
  for (const tag of [oldLocale, newLocale]) if (tag !== undefined) knownLocale(tag);
  if (timeZone !== undefined) knownTimeZone(timeZone);
  return session.withSources(async (sources) => {
    const inputs = new Inputs(sources, () => session.existingDatabase());
    const sides = [await inputs.open(old, options), await inputs.open(now, options)] as const;
    return compare(...sides, { ...options, oldLocale, newLocale, ...(!onRow && { limit: 0 }) }, async (row) => {
      await onRow?.(row);
    });
  });
}
