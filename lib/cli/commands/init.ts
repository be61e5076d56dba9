import { lstatSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { relative } from 'node:path';
import type { Command } from 'commander';
import { starModel } from '../../author/existing/star-model.ts';
import { type FirstModel, firstModel, type InitOptions } from '../../author/init.ts';
import { comment } from '../../author/source-text.ts';
import { messageOf, UsageError } from '../../errors.ts';
import { tableAddress, WAREHOUSE } from '../../inspect/profile/inputs.ts';
import { knownLocale } from '../../inspect/profile/settings.ts';
import type { Feed } from '../../model/model.ts';
import { formatTable, printable, printJson } from '../../render/terminal.ts';
import { shellWord } from '../../render/wording.ts';
import { addCommand, type CommonOptions, withWarehouse } from '../options.ts';

type Options = CommonOptions & InitOptions;

export function register(program: Command): void {
  addCommand(
    program,
    'init [samples...]',
    'Write a first model from sample files, folders, source tables (erp:dbo.Orders) or an existing star (db:dbo.FactSales).',
    'starload init inbox --locale en-GB',
  )
    .option('--name <name>', "the warehouse's name, which is its database schema", 'warehouse')
    .option('--folder <folder>', 'the folder that will be loaded, from which the globs start')
    .option('--locale <locale>', 'how numbers and dates are typed, such as de-DE', knownLocale)
    .option('--encoding <name>', 'the encoding of CSV files that are not Unicode, such as windows-1250')
    .option('--json', 'print what was written')
    .action(init);
}

async function init(samples: string[], options: Options): Promise<void> {
  const file = options.model;
  if (!/\.[mc]?[jt]s$/.test(file)) throw new UsageError(`A model's name ends in .ts or .js, and ${file} does not.`);
  if (lstatSync(file, { throwIfNoEntry: false })) {
    throw new UsageError(`${file} exists, and init overwrites nothing. Name another file with --model.`);
  }
  if (samples.some((sample) => tableAddress(sample)?.source === WAREHOUSE)) return initFromStar(samples, options);
  const result = await firstModel(samples, options);
  const near = relative('.', result.root);
  const folder = samples.length === 0 ? 'inbox' : near.startsWith('..') ? result.root : near || '.';
  const words = ['starload', 'load', ...(folder === '.' ? [] : [folder.replace(/^-/, './-')])];
  const command = commandLine(words, file);
  await writeModel(file, result.source, `Load it with: ${command}`);

  const { warnings } = result;
  const feeds = result.model.feeds.map((feed) => summaryOf(feed, result));
  for (const warning of warnings) console.error(`Warning: ${printable(warning)}`);
  if (options.json) return printJson({ model: file, folder, command, feeds, warnings });
  if (samples.length === 0) {
    return console.log(printable(`Wrote an example to ${file}. Given sample files, init writes a model of those.`));
  }
  const rows = feeds.map(({ name, from, rows, tables }) => [name, from, rows, tables.join(', ')]);
  console.log(`${formatTable(['Feed', 'From', 'Rows', 'Fills'], rows)}\n`);
  console.log(printable(`Wrote ${file}. Check its keys and types, then run: ${command}`));
}

async function initFromStar(samples: string[], options: Options): Promise<void> {
  const facts = samples.map((sample) => {
    const address = tableAddress(sample);
    if (address?.source === WAREHOUSE && 'table' in address.from) return address.from.table;
    throw new UsageError('A model of an existing star is made from fact tables alone, as in db:dbo.FactSales.');
  });
  const { source, tables, open, warnings } = await withWarehouse(options, async (_, session) =>
    starModel(await session.existingDatabase(), options.name, facts),
  );
  const file = options.model;
  const command = commandLine(['starload', 'adopt'], file);
  await writeModel(file, source, `Replace each FILL IN, check the keys, and run: ${command}`);
  for (const warning of warnings) console.error(`Warning: ${printable(warning)}`);
  if (options.json) return printJson({ model: file, command, tables, open, warnings });
  const rows = tables.map(({ table, kind, name }) => [table, kind, name]);
  console.log(`${formatTable(['Table', 'Is', 'Name'], rows)}\n`);
  for (const { path, message } of open) console.log(printable(`${path}: ${message}`));
  console.log(`\n${printable(`Wrote ${file}. Fill these in and check its keys, then run: ${command}`)}`);
}

const commandLine = (words: readonly string[], file: string): string =>
  [...words, ...(file === 'warehouse.ts' ? [] : ['--model', file])].map(shellWord).join(' ');

async function writeModel(file: string, source: string, advice: string): Promise<void> {
  const [start, exported] = file.endsWith('.cjs')
    ? ['', `module.exports = ${source};`]
    : ["import { defineWarehouse } from 'starload';\n\n", `export default defineWarehouse(${source});`];
  await writeFile(file, `${start}${comment(advice)}\n${exported}\n`, { flag: 'wx' }).catch((error: unknown) => {
    throw new UsageError(`${file} can't be written: ${messageOf(error)}`);
  });
}

function summaryOf(
  { name, origin }: Feed,
  { model, rows }: FirstModel,
): { name: string; from: string; rows: number; tables: string[] } {
  const targets = [
    ...model.dimensions.map((target) => ({ ...target, name: `dim_${target.name}` })),
    ...model.facts.map((target) => ({ ...target, name: `fact_${target.name}` })),
  ];
  const tables = targets
    .filter(({ feeds }) => feeds.includes(name))
    .map((target) => `${target.name} (${target.key.length > 0 ? `key ${target.key.join(' + ')}` : 'no key'})`);
  const from =
    origin.kind === 'files' ? origin.glob : `${origin.source}:${'table' in origin.from ? origin.from.table : 'query'}`;
  return { name, from, rows: rows.get(name) ?? 0, tables };
}
