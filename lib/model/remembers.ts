// A function that counts rows, or keeps a value for the next row, has to see a whole file in order.
// Only one that uses nothing but its arguments and the language is sure not to.
import { runInNewContext } from 'node:vm';
import type { Feed } from './model.ts';

const QUOTED = /(["'])(?:\\.|(?!\1)[^\\\n])*\1|\$\{/g;
const PARAMETERS = /^(?:([\w$]+)\s*=>|[\w$\s]*\(([\w$\s,:{}]*)\))/;
const NAME = /(?<![\p{ID_Continue}$]|[^.]\.)[\p{ID_Start}_$][\p{ID_Continue}$]*/gu;

/** A built-in such as `Math`, or a word such as `return`. An empty context knows no other name. */
function isOfTheLanguage(name: string): boolean {
  if (name === 'this' || name === 'globalThis') return false;
  try {
    runInNewContext(name);
    return true;
  } catch (error) {
    return (error as Error).name === 'SyntaxError';
  }
}

function mayRemember(run: object): boolean {
  const source = Function.prototype.toString.call(run).replace(QUOTED, ' ');
  const [head = '', single, list] = PARAMETERS.exec(source) ?? [];
  const parameters: string[] = (single ?? list ?? '').replace(/[\w$]+\s*:/g, '').match(NAME) ?? [];
  const used = new Set(source.slice(head.length).match(NAME));
  return [...used].some((name) => !parameters.includes(name) && !isOfTheLanguage(name));
}

export function remembersRows({ columns, where, split }: Feed): boolean {
  const functions = [...columns.map(({ derive }) => derive), where, ...split.map(({ test }) => test)];
  return functions.some((run) => run && mayRemember(run));
}

/** True when the feed's functions give the same result with the rows of two files mixed. */
export function mayInterleave(feed: Feed): boolean {
  const skip = feed.origin.kind === 'files' && feed.origin.skip;
  return !remembersRows(feed) && !(skip && mayRemember(skip));
}
