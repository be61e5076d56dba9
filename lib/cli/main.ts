#!/usr/bin/env node
import { readdirSync, readFileSync } from 'node:fs';
import { Command, CommanderError } from 'commander';
import { messageOf, UsageError } from '../errors.ts';
import { printable } from '../render/terminal.ts';
import { tuneNode } from '../run/local/tune-node.ts';

const commandsFolder = new URL('./commands/', import.meta.url);
const manifest = new URL('../../../package.json', import.meta.url);

/** A URL that is typed where a folder or a command belongs comes back in the complaint. */
const withoutPasswords = (text: string): string => text.replace(/(:\/\/[^\s:]*:)\S*@/g, '$1***@');

/** Imports only the command that is asked for, which keeps the start quick. */
async function buildProgram(requested: string | undefined): Promise<Command> {
  const { version } = JSON.parse(readFileSync(manifest, 'utf8')) as { version: string };
  const program = new Command('starload')
    .version(version)
    .description('Loads a star schema from spreadsheets and database tables.')
    .configureOutput({ writeErr: (text) => process.stderr.write(withoutPasswords(text)) })
    .exitOverride();
  const names = readdirSync(commandsFolder).flatMap((file) => /^.+(?=\.js$)/.exec(file) ?? []);
  for (const name of requested !== undefined && names.includes(requested) ? [requested] : names) {
    const { register } = (await import(`./commands/${name}.ts`)) as { register: (program: Command) => void };
    register(program);
  }
  return program;
}

// A reader such as `head` may leave before the output ends.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
});

tuneNode();
try {
  const program = await buildProgram(process.argv[2]);
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : 2;
  } else {
    console.error(
      process.env.STARLOAD_DEBUG ? error : withoutPasswords(messageOf(error)).split('\n').map(printable).join('\n'),
    );
    process.exitCode = error instanceof UsageError ? 2 : 1;
  }
}
