// A load's summary in words and tables.
import { groupBy } from '../model/group-by.ts';
import type { LoadSummary } from '../run/local/run-load.ts';
import type { InputSummary, RejectExample } from '../run/summary.ts';
import { formatTable, printable } from './terminal.ts';
import { clipped, closingLine, counted, figure } from './wording.ts';

/** Past this many inputs, those that simply loaded are summed by feed. */
const LISTED_INPUTS = 40;
const LISTED_REASONS = 8;
const COUNTS = ['read', 'loaded', 'filtered', 'rejected', 'overwrote', 'removed'] as const;

const passedOver = (input: InputSummary): number =>
  Object.values(input.passedOver).reduce((sum, rows) => sum + rows, 0);

/** A held file that has now loaded needs no more words on what was wrong with it. */
const isMended = ({ state, feed, path }: InputSummary, inputs: readonly InputSummary[]): boolean =>
  state === 'superseded' &&
  inputs.some((other) => other.state === 'loaded' && other.feed === feed && other.path === path);

export function formatLoad(summary: LoadSummary): string {
  const { inputs, dimensions, failures } = summary;
  const anyRemoved = dimensions.some(({ removed }) => removed > 0);
  const sections = [
    summary.tableChanges.map((change) => `Tables: ${change}`).join('\n'),
    inputs.length > 0 ? inputTable(inputs) : '',
    dimensions.length > 0 && inputs.some(({ state }) => state === 'loaded' || state === 'withdrawn')
      ? formatTable(
          ['Dimension', 'Added', 'Changed', 'Inferred', ...(anyRemoved ? ['Removed'] : []), 'Facts moved'],
          dimensions.map(({ name, added, changed, inferred, removed, factsMoved }) => [
            name,
            ...[added, changed, inferred, ...(anyRemoved ? [removed] : []), factsMoved].map(figure),
          ]),
        )
      : '',
    ...inputs.filter((input) => (input.reason !== null || input.rejected > 0) && !isMended(input, inputs)).map(explain),
    ...failures.map(({ input, reason }) => printable(`${input} failed: ${reason}`)),
    summary.notices.map(printable).join('\n'),
    verdict(summary),
  ];
  return sections.filter(Boolean).join('\n\n');
}

function inputTable(inputs: readonly InputSummary[]): string {
  const shown = COUNTS.filter((name, place) => place < 4 || inputs.some((input) => input[name] > 0));
  const anyPassedOver = inputs.some((input) => passedOver(input) > 0);
  const groups = groupBy(inputs, ({ reason, rejected, feed, state, part }) => {
    const isRoutine = inputs.length > LISTED_INPUTS && reason === null && rejected === 0;
    return isRoutine ? `${feed} ${state}` : String(part);
  });
  const row = (group: readonly InputSummary[]): string[] => {
    const { feed, path, state } = group[0]!;
    const kinds = [...new Set(group.flatMap((input) => Object.keys(input.passedOver)))];
    const sum = (of: (input: InputSummary) => number | undefined): string =>
      figure(group.reduce((total, input) => total + (of(input) ?? 0), 0));
    return [
      feed,
      group.length > 1 ? counted(group.length, 'input') : path,
      state,
      ...shown.map((name) => sum((input) => input[name])),
      ...(anyPassedOver ? [kinds.map((kind) => `${sum((input) => input.passedOver[kind])} ${kind}`).join(', ')] : []),
    ];
  };
  const header = ['Feed', 'Input', 'State', ...shown.map((name) => name[0]!.toUpperCase() + name.slice(1))];
  return formatTable([...header, ...(anyPassedOver ? ['Passed over'] : [])], [...groups.values()].map(row));
}

function describeReject({ sheet, row, cell, column, value, reason }: RejectExample): string {
  const place = [sheet, cell ?? `row ${row}`].filter(Boolean).join(' ');

  return [place, [column, value === null ? null : `"${clipped(value, 80)}"`].filter(Boolean).join(' '), reason]
    .filter(Boolean)
    .join(': ');
}

function explain({ path, state, reason, rejected, rejects, rejectCounts }: InputSummary): string {
  if (state === 'withdrawn') return printable(`${path} was taken back: ${reason}`);
  const headline =
    {
      held: `${path} is held: ${reason}`,
      superseded: `An earlier version of ${path} never loaded, and is no longer there: ${reason}`,
    }[state as string] ?? `${path} has ${counted(rejected, 'rejected row')}:`;
  const lines = state === 'superseded' ? [] : rejects.map(describeReject);
  if (state !== 'superseded' && rejectCounts.reduce((sum, { rows }) => sum + rows, 0) > rejects.length) {
    lines.push(
      'In all:',
      ...rejectCounts
        .slice(0, LISTED_REASONS)
        .map((count) => `  ${counted(count.rows, 'row')}: ${[count.column, count.reason].filter(Boolean).join(': ')}`),
      'starload rejects lists them.',
    );
  }
  return [headline, ...lines.map((line) => `  ${line}`)].map(printable).join('\n');
}

function verdict({ inputs, failures, filesSeen, dryRun, phases }: LoadSummary): string {
  const loaded = inputs.filter(({ state }) => state === 'loaded');
  const held = inputs.filter(({ state }) => state === 'held').length;
  const takenBack = inputs.filter(({ state }) => state === 'withdrawn').length;
  const rows = counted(
    loaded.reduce((sum, input) => sum + input.loaded, 0),
    'row',
  );
  const seconds = phases.reduce((sum, phase) => sum + phase.seconds, 0).toFixed(1);
  const nothing =
    filesSeen === 0 && inputs.length === 0
      ? 'Nothing to load: no file matches a feed, and no table has changes. Files are looked for in the folder that is named, as in: starload load inbox'
      : 'Nothing new to load.';
  const done = dryRun
    ? `Would load ${rows} from ${counted(loaded.length, 'input')}.`
    : `Loaded ${rows} from ${counted(loaded.length, 'input')} in ${seconds} s.`;
  const sentences = [
    loaded.length > 0 ? done : held + failures.length > 0 ? 'Nothing was loaded.' : nothing,
    takenBack > 0 && `${counted(takenBack, 'input')} taken back.`,
    held > 0 && `${counted(held, 'input')} held.`,
  ];
  return closingLine(sentences, failures.length, dryRun);
}
