// What `withdraw`, `undo` and `erase` did, in words and tables.
import type { CommandSummary } from '../run/local/run-command.ts';
import type { EraseSummary } from '../run/local/run-erase.ts';
import type { TakeBackSummary } from '../run/local/run-take-back.ts';
import { formatTable, printable } from './terminal.ts';
import { closingLine, counted, figure } from './wording.ts';

export function formatTakeBack(summary: TakeBackSummary): string {
  const { inputs, dimensions, facts, watermarks, dryRun } = summary;
  const taken = inputs.filter(({ state }) => state === 'withdrawn').length;
  const changes = [
    ...dimensions.map(
      ({ name, added, inferred, changed, removed, factsMoved }) =>
        [name, added + inferred, changed, removed, factsMoved] as const,
    ),
    ...facts.map(({ name, added, changed, removed }) => [name, added, changed, removed, 0] as const),
  ].filter(([, ...counts]) => counts.some((count) => count > 0));
  return framed(
    summary,
    [
      inputs.length > 0 &&
        formatTable(
          ['Load', 'Feed', 'Input', 'State', 'Rows'],
          inputs.map(({ load, feed, path, state, rows }) => [load, feed, path, state, figure(rows)]),
        ),
      changes.length > 0 &&
        formatTable(
          ['Table', 'Added', 'Changed', 'Removed', 'Facts moved'],
          changes.map(([name, ...counts]) => [name, ...counts.map(figure)]),
        ),
      watermarks
        .map(({ feed, value }) => `The next load reads ${feed} ${value === null ? 'whole' : `from ${value}`}.`)
        .join('\n'),
    ],
    inputs.length === 0
      ? 'Nothing to take back.'
      : `${dryRun ? 'Would take' : 'Took'} back ${counted(taken, 'input')}.`,
  );
}

export function formatErase(summary: EraseSummary): string {
  const { dimension, members, inputs, dryRun } = summary;
  const where = ({ location, path, kind }: EraseSummary['inputs'][number]): string =>
    kind === 'file' ? `${location}/${path}` : `${path} in the source ${location}`;
  const listed = (title: string, known: boolean): string | false => {
    const lines = inputs.filter(({ certain }) => certain === known).map((input) => `  ${printable(where(input))}`);
    return lines.length > 0 && [title, ...lines].join('\n');
  };
  return framed(
    summary,
    [
      formatTable(
        ['Member', 'Versions', 'Records', 'Rejected rows'],
        members.map(({ key, versions, records, rejects }) => [
          key.join(', '),
          ...[versions, records, rejects].map(figure),
        ]),
      ),
      listed('These still hold the values, unless they have since been changed. Starload never writes to them:', true),
      listed('These never loaded, and may hold the values too:', false),
    ],
    `${dryRun ? 'Would erase' : 'Erased'} ${counted(members.length, 'member')} of ${dimension}.`,
  );
}

export function framed(
  { failures, notices, dryRun }: CommandSummary,
  sections: readonly (string | false)[],
  verdict: string,
): string {
  return [
    ...sections,
    ...failures.map(({ input, reason }) => printable(`${input}: ${reason}`)),
    notices.map(printable).join('\n'),
    closingLine([verdict], failures.length, dryRun),
  ]
    .filter(Boolean)
    .join('\n\n');
}
