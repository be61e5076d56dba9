import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import type { Readable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import type { Database } from '../lib/databases/database.ts';

export interface Bench {
  readonly url: string;
  readonly db: Database;
  /** An empty folder. */
  readonly folder: string;
  readonly runs: number;
  /** Takes the place of the workload's own size. */
  readonly rows: number | undefined;
}

export interface Cost {
  readonly seconds: number;
  /** The peak memory and the processor seconds of the Node process, or 0 where there is none to measure. */
  readonly megabytes: number;
  readonly cpu: number;
}

export interface Run extends Cost {
  readonly output: string;
}

const CLI = fileURLToPath(new URL('../dist/lib/cli/main.js', import.meta.url));
const REPORT_USAGE = new URL('./report-usage.js', import.meta.url).href;

export async function timeWork(work: () => Promise<unknown>): Promise<Cost> {
  const start = performance.now();
  await work();
  return { seconds: (performance.now() - start) / 1000, megabytes: 0, cpu: 0 };
}

/** A whole Node process, which has to end with the `expected` status. */
export async function timeProcess(args: readonly string[], env: NodeJS.ProcessEnv = {}, expected = 0): Promise<Run> {
  const start = performance.now();
  const child = spawn(process.execPath, ['--import', REPORT_USAGE, ...args], {
    stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
    env: { ...process.env, ...env },
  });
  const [[status], output, errors, usage] = await Promise.all([
    once(child, 'close'),
    text(child.stdout!),
    text(child.stderr!),
    text(child.stdio[3] as Readable),
  ]);
  if (status !== expected) throw new Error(`${args.join(' ')} exited with ${status}:\n${output}${errors}`);
  return { ...JSON.parse(usage), seconds: (performance.now() - start) / 1000, output };
}

/** The same database is the warehouse, and the source `own`. */
export const timeCommand = (url: string, modelFile: string, words: readonly string[], status = 0): Promise<Run> =>
  timeProcess([CLI, ...words, '--model', modelFile], { STARLOAD_DB: url, STARLOAD_SOURCE_OWN: url }, status);

export const timeLoad = (url: string, modelFile: string, folder: string): Promise<Run> =>
  timeCommand(url, modelFile, ['load', folder]);

export const total = (costs: readonly Cost[]): Cost => ({
  seconds: costs.reduce((sum, { seconds }) => sum + seconds, 0),
  megabytes: Math.max(...costs.map(({ megabytes }) => megabytes)),
  cpu: costs.reduce((sum, { cpu }) => sum + cpu, 0),
});

/** The one that took the median time, with the highest peak. */
export function middle<Measured extends Cost>(costs: readonly Measured[]): Measured {
  const sorted = costs.toSorted((a, b) => a.seconds - b.seconds);
  return { ...sorted[Math.floor(costs.length / 2)]!, megabytes: total(costs).megabytes };
}

export async function inTurn<Result>(times: number, run: (nth: number) => Promise<Result>): Promise<Result[]> {
  const results: Result[] = [];
  for (let nth = 0; nth < times; nth++) results.push(await run(nth));
  return results;
}

export const median = async <Measured extends Cost>(runs: number, run: () => Promise<Measured>): Promise<Measured> =>
  middle(await inTurn(runs, run));

export function expectEqual(found: unknown, expected: unknown): void {
  const [ours, theirs] = [JSON.stringify(found), JSON.stringify(expected)];
  if (ours !== theirs) throw new Error(`The result is ${ours}, where ${theirs} was expected`);
}

export function report(name: string, cost: Cost, baseline?: { name: string; seconds: number }): void {
  const figure = (value: number, places: number, unit: string): string =>
    (value > 0 ? `${value.toFixed(places)} ${unit}` : '').padStart(8 + unit.length);
  const figures = [figure(cost.seconds, 2, 's'), figure(cost.cpu, 2, 's CPU'), figure(cost.megabytes, 0, 'MB')];
  const beside = baseline
    ? `${(cost.seconds / baseline.seconds).toFixed(2)} x ${baseline.name} (${baseline.seconds.toFixed(2)} s)`
    : '';
  console.log(`${name.padEnd(48)}${figures.join('')}  ${beside}`.trimEnd());
}
