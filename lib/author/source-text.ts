// Plain data as TypeScript. Users' text only ever stands in a string or after `//`, escaped.
import type { RowFunction } from '../model/model.ts';

const WIDTH = 120;
/** Line breaks, and whatever is invisible or reorders the text around it. */
const UNSAFE = /[\p{C}\u2028\u2029]/gu;

/** A setting with comments above it. Without a value, only they are written. */
export class Noted {
  readonly notes: readonly string[];
  readonly value: unknown;

  constructor(notes: readonly (string | false | undefined)[], value?: unknown) {
    this.notes = notes.filter((note) => typeof note === 'string');
    this.value = value;
  }
}

/** A function of the model, as it is written and as it runs. Users' text goes into it only through `sourceText`. */
export class Code {
  readonly text: string;
  readonly run: RowFunction;

  constructor(text: string, run: RowFunction) {
    this.text = text;
    this.run = run;
  }
}

/** Undefined leaves a setting out. */
export const unlessEmpty = <Item>(items: readonly Item[]): readonly Item[] | undefined =>
  items.length > 0 ? items : undefined;

export const byName = (entries: readonly (readonly [string, unknown])[]): unknown =>
  entries.length > 0 ? Object.fromEntries(entries) : undefined;

const visible = (text: string): string =>
  text.replace(UNSAFE, (character) => (character === '\n' ? '\\n' : `\\u{${character.codePointAt(0)!.toString(16)}}`));

const quote = (text: string): string => `'${visible(text.replace(/['\\]/g, '\\$&'))}'`;

export const comment = (text: string): string => `// ${visible(text)}`;

function keyOf(key: string): string {
  return /^[a-z]\w*$/i.test(key) ? key : quote(key);
}

const entriesOf = (value: object): [string, unknown][] =>
  Object.entries(value).filter(([, item]) => item !== undefined);

/** Null if it has comments. */
function oneLine(value: unknown): string | null {
  if (typeof value === 'string') return quote(value);
  if (value instanceof Code) return value.text;
  if (value instanceof Noted) return value.notes.length > 0 ? null : oneLine(value.value);
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(oneLine).join(', ')}]`;
  const items = entriesOf(value).map(([key, item]) => [keyOf(key), oneLine(item)]);
  return items.some(([, item]) => item === null) ? null : `{ ${items.map((item) => item.join(': ')).join(', ')} }`;
}

const ALWAYS_OPEN = new Set(['', 'feeds', 'columns', 'dimensions', 'facts', 'references']);

export function sourceText(value: unknown, key = '', indent = ''): string {
  const line = oneLine(value);
  if (typeof value !== 'object' || value === null || value instanceof Code) return line!;
  const mayBeLine = Array.isArray(value) || !(ALWAYS_OPEN.has(key) || 'columns' in value);
  if (line !== null && mayBeLine && indent.length + key.length + line.length + 3 <= WIDTH) return line;
  const inner = `${indent}  `;
  if (Array.isArray(value)) return `[\n${value.map((item) => `${inner}${oneLine(item)},\n`).join('')}${indent}]`;
  const lines = entriesOf(value).flatMap(([name, item]) => {
    const [notes, given] = item instanceof Noted ? [item.notes, item.value] : [[], item];
    const setting = given === undefined ? [] : [`${keyOf(name)}: ${sourceText(given, name, inner)},`];
    return [...notes.map(comment), ...setting];
  });
  return `{\n${lines.map((each) => `${inner}${each}\n`).join('')}${indent}}`;
}

/** The data without its comments. */
export function plainData(value: unknown): unknown {
  if (value instanceof Code) return value.run;
  if (value instanceof Noted) return plainData(value.value);
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(plainData);
  return Object.fromEntries(entriesOf(value).map(([key, item]) => [key, plainData(item)]));
}
