// The keys that a grant to upload covers. IAM has only `*` and `?`, and both also match a slash.
import { withoutDotSlash } from '../lib/discover/file-feeds.ts';
import { UsageError } from '../lib/errors.ts';
import { feedNamed, type Outline } from './outline.ts';

const SET = /\[[^\]]+\]/g;
/** Syntax that has no wildcard to stand for it. */
const UNSAYABLE = /^!|[!@+*?]?\(|[){}|\\]/;
const OWN_GRANT = 'write a grant of your own with bucket.grantPut';

/**
 * IAM's patterns for these feeds' files. Throws if they would reach beyond folders that are these feeds' alone.
 * Denying the excess is no way out, since that would also undo the grantee's other grants.
 */
export function uploadPatterns(outline: Outline, names: readonly string[]): string[] {
  const granted = names.map((name) => {
    const feed = feedNamed(outline, name);
    if (!feed?.glob) throw new UsageError(`grantUpload: the model has no feed of files named "${name}".`);
    return feed;
  });
  const others = outline.feeds.filter((feed) => !granted.includes(feed));
  const patterns = granted.flatMap(({ name, glob }) => {
    const refusal = (problem: string): UsageError =>
      new UsageError(`grantUpload: feed ${name} takes "${glob}". ${problem}, or ${OWN_GRANT}.`);
    const choices = choicesOf(glob!);
    if (choices.some((choice) => UNSAYABLE.test(choice))) throw refusal('IAM has no such pattern. Simplify it');
    const own = choices.map((choice) => choice.replaceAll(SET, '?').replaceAll(/\*+/g, '*'));
    if (own.some((pattern) => /^\.|^[^/]*[*?]/.test(pattern)))
      throw refusal(`IAM's wildcards would reach into other folders. Start it with a folder, as in "${name}/*"`);
    const reached = others.filter((other) => other.glob && own.some((pattern) => reaches(pattern, other.glob!)));
    if (reached.length === 0) return own;
    const also = reached.map((other) => other.name).join(', ');
    throw refusal(`IAM could also allow files of ${also}. Give each feed a folder of its own, name them all`);
  });
  return [...new Set(patterns)];
}

/** Spells out each `{a,b}`, and each `**` that may stand for no folder. */
function choicesOf(glob: string): string[] {
  const [, before, choices, after] = /^(.*)\{([^{}]*,[^{}]*)\}(.*)$/s.exec(glob) ?? [];
  if (choices !== undefined) return choices.split(',').flatMap((choice) => choicesOf(before! + choice + after!));
  const [first, ...rest] = withoutDotSlash(glob).split(/(?<=^|\/)\*\*\//);
  return rest.reduce((heads, next) => heads.flatMap((head) => [head + next, `${head}**/${next}`]), [first!]);
}

/** True if IAM's pattern may allow a key that the glob takes. A feed ignores case. */
function reaches(pattern: string, glob: string): boolean {
  const lettersOf = (text: string): string[] => text.normalize().toLowerCase().match(/\*+|./gsu) ?? [];
  const allowed = lettersOf(pattern.replaceAll(/[*?]+/g, '**'));
  return choicesOf(glob).some((choice) => {
    const plain = choice.replaceAll(SET, '*').replaceAll('?', '*');
    const cut = choice.includes('|') && !choice.includes('(') ? 0 : plain.search(UNSAYABLE);
    return overlap(allowed, lettersOf(cut < 0 ? plain : `${plain.slice(0, cut)}**`));
  });
}

/** True if some text matches both. `*` is any text without a slash, and more stars are any text. */
function overlap(one: readonly string[], other: readonly string[]): boolean {
  const isWild = (letter: string | undefined): boolean => letter?.[0] === '*';
  const takes = (wild: string | undefined, letter: string | undefined): boolean =>
    isWild(wild) && letter !== undefined && (wild !== '*' || letter !== '/');
  const tried = new Set<string>();
  function from(i: number, j: number): boolean {
    if (tried.has(`${i} ${j}`)) return false;
    tried.add(`${i} ${j}`);
    const [a, b] = [one[i], other[j]];
    if (a === b && (a === undefined || from(i + 1, j + 1))) return true;
    return ((isWild(a) || takes(b, a)) && from(i + 1, j)) || ((isWild(b) || takes(a, b)) && from(i, j + 1));
  }
  return from(0, 0);
}
