// A function that counts rows, or keeps a value for the next row, has to see a whole file in order.
import type { Feed } from './model.ts';

const QUOTED = /(["'])(?:\\.|(?!\1)[^\\\n])*\1/g;
const DECLARATION = /\b(?:let|const|var)\b[^;\n]*/g;
const DECLARED = /(?:^\w+\s+|,\s*(?=[\w$]+\s*=(?![=>])))([\w$]+)/g;
const CHANGED =
  /(?:\+\+|--)\s*([\w$]+)|([\w$]+)(?:\.[\w$]+|\[.*?\])*\s*(?:\+\+|--|(?:[-+*/%]|\?\?|\|\||&&)?=(?![=>])|\.(?:add|set|push)\()/g;

/** True if its own source changes a variable that it does not declare. In doubt, it does. */
function remembers(run: object): boolean {
  const source = Function.prototype.toString.call(run).replace(QUOTED, "''");
  const own = (source.match(DECLARATION) ?? []).flatMap((each) =>
    Array.from(each.matchAll(DECLARED), ([, name]) => name),
  );
  return [...source.matchAll(CHANGED)].some(
    ([, after, before]) => ![...own, 'let', 'const', 'var'].includes(after ?? before),
  );
}

export function remembersRows({ columns, where, split }: Feed): boolean {
  const functions = [...columns.map(({ derive }) => derive), where, ...split.map(({ test }) => test)];
  return functions.some((run) => run && remembers(run));
}
