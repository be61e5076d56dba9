import type { Command } from 'commander';
import type { LoadOptions, LogEntry } from '../../api/commands/load.ts';
import { logDetails } from '../../run/local/stage-threads.ts';
import { formatLoad } from '../../render/load-summary.ts';
import { addCommand, wholeNumber, withWarehouse } from '../options.ts';
import { type TargetOptions, withStack, withStackOption } from '../stack.ts';
import type { StackLoadOptions } from '../../api/stack/stack-warehouse.ts';
import { UsageError } from '../../errors.ts';
import type { LoadSummary } from '../../run/local/run-load.ts';
import { startProgress } from '../../render/progress.ts';
import { printable, printJson } from '../../render/terminal.ts';

interface Options extends TargetOptions, LoadOptions, StackLoadOptions {
  readonly feed?: string[];
  readonly connections: number;
}

export function register(program: Command): void {
  withStackOption(
    addCommand(
      program,
      'load [folder]',
      'Load what is new in a folder or s3://bucket/prefix, and in the source tables.',
      'starload load inbox --feed sales',
    ),
    { localOnly: ['at', 'connections'], stackOnly: ['release', 'retry', 'rangeRows'] },
  )
    .option('--feed <name>', 'load only this feed (may be repeated)', (name, names?: string[]) => [
      ...(names ?? []),
      name,
    ])
    .option('--full', 'read source tables whole, ignoring their watermarks')
    .option('--at <time>', "the load's clock, as in 2024-01-31T18:00")
    .option('--force', 'load inputs that are held as copies, or as snapshots that lack too much')
    .option('--reload <glob>', 'read loaded files again, under their original stamps')
    .option('--release <glob>', 'with --stack: --force for these held files alone')
    .option('--retry <glob>', 'with --stack: read these held files again, and override nothing')
    .option('--range-rows <count>', "with --stack: about how many rows a table's range should have", wholeNumber(1))
    .option(
      '--connections <count>',
      'the most connections to the warehouse, and to each source',
      wholeNumber(1, 999),
      4,
    )
    .option('--dry-run', 'report what would happen, and change nothing')
    .option('--json', 'print the summary as JSON, with the time of each phase')
    .action(load);
}

async function load(folder: string | undefined, { stack, json, ...options }: Options): Promise<void> {
  const summary = await (stack === undefined ? loadHere(folder, options) : loadThere(stack, folder, options));
  if (json) printJson(summary);
  else console.log(formatLoad(summary));
  if (summary.state !== 'loaded') process.exitCode = 1;
}

function loadHere(folder: string | undefined, options: Options): Promise<LoadSummary> {
  const { model, db, connections, feed: feeds, ...choices } = options;
  const progress = startProgress();
  const onLog = ({ path, message, details }: LogEntry): void =>
    progress.print(printable(`${path}: ${message} ${logDetails(details) ?? ''}`.trimEnd()));
  return withWarehouse({ model, db, connections }, (warehouse) =>
    warehouse.load({ ...choices, folder, feeds, onProgress: progress.show, onLog }),
  ).finally(() => progress.clear());
}

function loadThere(name: string, folder: string | undefined, options: Options): Promise<LoadSummary> {
  if (folder !== undefined) throw new UsageError('A stack loads its own bucket, so --stack takes no folder.');
  const { feed: feeds, full, force, release, retry, reload, rangeRows, dryRun } = options;
  return withStack(name, (stack) => stack.load({ feeds, full, force, release, retry, reload, rangeRows, dryRun }));
}
