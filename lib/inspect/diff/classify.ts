// Counts the matched rows by what became of them, and describes those that are reported.
import type { Pairing } from './columns.ts';
import type { DiffOptions, DiffSummary, Report, RowDiff, Status, Values } from './diff.ts';
import { changedValues, hasNullKey } from './line.ts';
import type { Match } from './match-rows.ts';
import { readLine } from './side.ts';

export async function classify(
  matches: Iterable<Match>,
  pairing: Pairing,
  { all, ignoreCase = false, limit = Infinity }: DiffOptions,
  report: Report,
): Promise<Pick<DiffSummary, Status | 'groups' | 'columns' | 'repeatedKeys' | 'nullKeys'>> {
  const counts = { unchanged: 0, new: 0, deleted: 0, updated: 0, repeatedKeys: 0, nullKeys: 0 };
  const groups = new Map(pairing.groups.map(({ name }) => [name, 0]));
  const changesBy = pairing.compared.map(() => 0);
  const groupOf = (changed: readonly number[]): string | null =>
    pairing.groups.find(({ titles }) => changed.some((nth) => titles.includes(pairing.compared[nth]!.title)))?.name ??
    null;
  const describe = rowDescriber(pairing, ignoreCase);
  let reported = 0;
  for (const match of matches) {
    const { old, new: now, first } = match;
    const changed = old && now ? changedValues(old, now) : NONE;
    const status = !old ? 'new' : !now ? 'deleted' : changed.length === 0 ? 'unchanged' : 'updated';
    counts[status]++;
    if (first && match.repeated) counts.repeatedKeys++;
    if (first && hasNullKey((old ?? now)!)) counts.nullKeys++;
    const group = changed.length === 0 ? null : groupOf(changed);
    if (group !== null) groups.set(group, groups.get(group)! + 1);
    for (const nth of changed) changesBy[nth]!++;
    if ((all || status !== 'unchanged') && reported++ < limit) await report(describe(match, status, changed, group));
  }
  const columns = pairing.compared
    .map(({ title }, nth) => [title, changesBy[nth]!] as const)
    .filter(([, rows]) => rows > 0);
  return { ...counts, groups: Object.fromEntries(groups), columns: Object.fromEntries(columns) };
}

const NONE: readonly number[] = [];

type Describer = (match: Match, status: Status, changed: readonly number[], group: string | null) => RowDiff;

function rowDescriber(pairing: Pairing, ignoreCase: boolean): Describer {
  const { key, compared, ignored } = pairing;
  const titles = [...key, ...compared, ...ignored].map(({ title }) => title);
  const keepsOld = [...[...key, ...compared].map(() => false), ...ignored.map((pair) => pair.keepsOld)];
  // Copying an object is far quicker than building one, and keeps a column that is called `__proto__`.
  const blank = (count: number): Values => Object.fromEntries(titles.slice(0, count).map((title) => [title, null]));
  const [blankKey, blankValues] = [blank(key.length), blank(titles.length)];

  return (match, status, changed, group) => {
    const old = match.old && readLine(match.old, key.length + compared.length, ignoreCase);
    const now = match.new && readLine(match.new, key.length + compared.length, ignoreCase);
    const keyValues = { ...blankKey };
    const values = { ...blankValues };
    titles.forEach((column, i) => {
      values[column] = (keepsOld[i] ? (old ?? now) : (now ?? old))!.values[i] ?? null;
      if (i < key.length) keyValues[column] = values[column];
    });
    const changes = changed.map((nth) => {
      const i = key.length + nth;
      return { column: titles[i]!, old: old!.values[i] ?? null, new: now!.values[i] ?? null };
    });
    return {
      status,
      key: keyValues,
      repeatedKey: match.repeated,
      oldRow: old?.row ?? null,
      newRow: now?.row ?? null,
      group,
      changes,
      values,
    };
  };
}
