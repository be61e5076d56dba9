// Which files belong to which feed, in a folder and in a bucket alike.
import picomatch from 'picomatch';
import type { Feed, FileOrigin } from '../model/model.ts';

/** Office's lock files, dotfiles, and what Windows and macOS leave in folders. */
const LITTER = /(^|\/)(~\$|\.|__MACOSX\/|(thumbs\.db|desktop\.ini)$)/i;

export const isFileFeed = (feed: Feed): feed is Feed & { readonly origin: FileOrigin } => feed.origin.kind === 'files';

export const withoutDotSlash = (glob: string): string => glob.replace(/^(\.?\/)+/, '');

/** Ignores case, since `*.xlsx` is surely meant to cover `MARCH.XLSX`. Paths use forward slashes. */
export function globMatcher(glob: string): (path: string) => boolean {
  const matches = picomatch(withoutDotSlash(glob).normalize(), { flags: 'is' });
  return (path) => !LITTER.test(path) && !path.endsWith('/') && matches(path.normalize());
}

/** Returns the feeds that take a path. */
export function feedMatcher(feeds: readonly Feed[]): (path: string) => Feed[] {
  const matchers = feeds.filter(isFileFeed).map((feed) => ({ feed, matches: globMatcher(feed.origin.glob) }));
  return (path) => matchers.filter(({ matches }) => matches(path)).map(({ feed }) => feed);
}

/** Says whether some feed could take a file below a subfolder, which ends in a slash. */
export function folderMatcher(feeds: readonly Feed[]): (subfolder: string) => boolean {
  const reaches = feeds.filter(isFileFeed).map(({ origin }) => reachOf(origin.glob));
  return (subfolder) => reaches.some((reach) => reach(subfolder));
}

function reachOf(glob: string): (subfolder: string) => boolean {
  const pattern = withoutDotSlash(glob).normalize().toLowerCase();
  const { base, isGlob } = picomatch.scan(pattern, { unescape: true });
  const depth = pattern.includes('**') ? Infinity : pattern.split('/').length;
  const fixed = isGlob ? base : pattern;
  return (subfolder) => {
    const path = subfolder.normalize().toLowerCase();
    return path.split('/').length <= depth && (path.startsWith(fixed) || fixed.startsWith(path));
  };
}
