import { type Command, InvalidArgumentError } from 'commander';
import type { DiffOptions } from '../../api/commands/diff.ts';
import { messageOf, UsageError } from '../../errors.ts';
import type { DiffSummary, RowDiff } from '../../inspect/diff/diff.ts';
import { knownLocale, knownTimeZone } from '../../inspect/profile/settings.ts';
import { clipped, counted, figure } from '../../render/wording.ts';
import { addCommand, type CommonOptions, wholeNumber, withWarehouse } from '../options.ts';
import { formatTable, printable, write } from '../../render/terminal.ts';

interface Options extends CommonOptions, DiffOptions {
  readonly group?: DiffOptions['groups'];
  readonly limit: number;
}

const HELP = `
Each side is a file (may.xlsx, or may.xlsx#Orders for one sheet), a source's table or query
(erp:dbo.Orders, with STARLOAD_SOURCE_ERP), or one in the warehouse (db:retail.dim_product).
Exit status: 0 if the rows are the same, 1 if they differ, 2 if they could not be compared.`;

function names(text: string, earlier: readonly string[] = []): string[] {
  const list = text.split(',').flatMap((name) => name.trim() || []);
  if (list.length === 0) throw new InvalidArgumentError('It must name a column.');
  return [...earlier, ...list];
}

function assignment(text: string, form: string): [string, string] {
  const [, left, right] = /^([^=]+)=(.+)$/s.exec(text) ?? [];
  if (!left || !right) throw new InvalidArgumentError(`Write it as ${form}.`);
  return [left.trim(), right.trim()];
}

function addGroup(text: string, earlier: DiffOptions['groups'] = []): DiffOptions['groups'] {
  const [name, columns] = assignment(text, 'NAME=COLUMN,COLUMN');
  return [...earlier, { name, columns: names(columns) }];
}

function addRename(text: string, earlier: DiffOptions['rename'] = []): DiffOptions['rename'] {
  return [...earlier, ...names(text).map((pair) => assignment(pair, 'OLD=NEW'))];
}

export function register(program: Command): void {
  addCommand(
    program,
    'diff <old> <new>',
    'Compare two files or tables, row by row.',
    'starload diff ssis:dbo.DimProduct db:retail.dim_product --key code,valid_from --ignore product_key',
  )
    .requiredOption('--key <columns>', 'the columns that identify a row, separated by commas', names)
    .option('--ignore <columns>', 'do not compare these, and take their new values', names)
    .option('--keep-old <columns>', 'do not compare these, and take their old values', names)
    .option('--ignore-case', 'in keys and in values')
    .option('--group <name=columns>', 'class an update by the first group that changed (may be repeated)', addGroup)
    .option('--rename <old=new>', 'pair two columns whose names differ (may be repeated)', addRename)
    .option('--text <columns>', 'compare these as text, even if they look like numbers or dates', names)
    .option('--keep-spaces', 'count spaces around text, and tell blank text from NULL')
    .option('--locale <locale>', 'how numbers and dates are typed, such as de-DE', knownLocale)
    .option('--old-locale <locale>', 'the same, for the old side alone', knownLocale)
    .option('--new-locale <locale>', 'the same, for the new side alone', knownLocale)
    .option('--time-zone <zone>', 'the zone that times with an offset are moved to', knownTimeZone, 'UTC')
    .option('--sheet <name>', "the workbooks' sheet, if not the fullest")
    .option('--encoding <name>', 'the encoding of CSV files that are not Unicode, such as windows-1250')
    .option('--all', 'list the unchanged rows too')
    .option('--limit <rows>', 'how many rows to list', wholeNumber(0), 20)
    .option('--json', 'print every row that differs, and the summary')
    .addHelpText('after', HELP)
    .action((old: string, now: string, options: Options) =>
      // Status 1 says that the sides differ, so no failure may end with it.
      compare(old, now, options).catch((error: unknown) => {
        throw new UsageError(messageOf(error), { cause: error });
      }),
    );
}

async function compare(old: string, now: string, options: Options): Promise<void> {
  const { model, db, json, limit, group: groups, ...choices } = options;
  const listed: RowDiff[] = [];
  let reported = 0;
  let unwritten = '{"rows": [';
  async function onRow(row: RowDiff): Promise<void> {
    if (json) unwritten += `${reported > 0 ? ',' : ''}\n${JSON.stringify(row)}`;
    else listed.push(row);
    reported++;
    if (unwritten.length < 65_536) return;
    await write(unwritten);
    unwritten = '';
  }

  const summary = await withWarehouse({ model, db }, (warehouse) =>
    warehouse.diff(old, now, { ...choices, groups, onRow, limit: json ? undefined : limit }),
  );
  for (const warning of summary.warnings) console.error(`Warning: ${printable(warning)}`);
  const { unchanged, updated, deleted } = summary;
  const unlisted = updated + deleted + summary.new + (options.all ? unchanged : 0) - listed.length;
  if (json) console.log(`${unwritten}\n],\n"summary": ${JSON.stringify(summary, null, 2)}}`);
  else console.log(describe(summary, listed, unlisted));
  process.exitCode = summary.same ? 0 : 1;
}

function describeRow({ status, group, key, changes, repeatedKey }: RowDiff): (string | null)[] {
  const shown = (value: string | null): string => (value === null ? 'NULL' : `"${clipped(value, 60)}"`);
  const what = changes.map((change) => `${change.column}: ${shown(change.old)} → ${shown(change.new)}`).join(', ');
  return [group ? `${status} (${group})` : status, ...Object.values(key), repeatedKey ? 'the key is repeated' : what];
}

function describe(summary: DiffSummary, rows: readonly RowDiff[], unlisted: number): string {
  const list = (counts: readonly (readonly [string, number])[]): string =>
    printable(counts.map(([name, number]) => `${name} ${figure(number)}`).join(', '));
  const groups = Object.entries(summary.groups);
  const ungrouped = summary.updated - groups.reduce((sum, [, number]) => sum + number, 0);
  const unpaired = summary.onlyOld.length + summary.onlyNew.length;
  const statuses = (['unchanged', 'new', 'deleted', 'updated'] as const).map(
    (each) => `${figure(summary[each])} ${each}`,
  );
  return [
    rows[0] && `${formatTable(['', ...Object.keys(rows[0].key), ''], rows.map(describeRow))}`,
    unlisted > 0 && `… and ${figure(unlisted)} more; --json prints them all.`,
    rows[0] && ' ',
    summary.same
      ? `No differences in ${counted(summary.unchanged, 'row')}${unpaired > 0 ? `, but ${counted(unpaired, 'column')} could not be compared` : ''}.`
      : `${statuses.join(', ')} (${counted(summary.oldRows, 'row')} before, ${figure(summary.newRows)} now).`,
    summary.updated > 0 && `Updates by column: ${list(Object.entries(summary.columns))}`,
    summary.updated > 0 &&
      groups.length > 0 &&
      `Updates by group: ${list(ungrouped > 0 ? [...groups, ['in no group', ungrouped]] : groups)}`,
  ]
    .flatMap((line) => (line ? [line.trimEnd()] : []))
    .join('\n');
}
