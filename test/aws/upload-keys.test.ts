import fc from 'fast-check';
import { expect, it } from 'vitest';
import { uploadPatterns } from '../../infra/upload-keys.ts';
import { globMatcher } from '../../lib/discover/file-feeds.ts';
import { covers } from './cloud/matching.ts';

function grant(own, other, names = ['own']) {
  const feeds = Object.entries({ own, other, table: null }).map(([name, glob]) => ({ name, glob }));
  return uploadPatterns({ feeds }, names);
}

it.each([
  ['./drop/**/sales.csv', 'drop/presales.csv', ['drop/sales.csv', 'drop/*/sales.csv']],
  ['{north,south}/20[0-9]?/**', 'east/**', ['north/20??/*', 'south/20??/*']],
  ['in/*.csv', 'in/*.xlsx', ['in/*.csv']],
  ['in/sales_*', 'in/returns_*', ['in/sales_*']],
  ['sales/*', '*.csv', ['sales/*']],
  ['sales/*', 'stock/!(draft)*', ['sales/*']],
  ['budget.xlsx', 'sales/*', ['budget.xlsx']],
])('grants %s beside %s', (own, other, patterns) => {
  expect(grant(own, other)).toEqual(patterns);
});

it.each([
  ['*.csv', 'sales/*.xlsx', 'Start it with a folder'],
  ['**/sales.csv', 'stock.csv', 'Start it with a folder'],
  ['{sales/*,shop*}', 'stock.csv', 'Start it with a folder'],
  ['sales/!(draft)*', 'stock/*', 'IAM has no such pattern'],
  ['sales/*', 'sales/returns/*', 'files of other'],
  ['Sales/*', 'sales/returns/*', 'files of other'],
  ['sales/*', '**/stock.csv', 'files of other'],
  ['sales/*', '!drafts/*', 'files of other'],
  ['years/20[0-4]?.csv', 'years/20[5-9]?.csv', 'files of other'],
])('refuses %s beside %s, with a way forward', (own, other, words) => {
  expect(() => grant(own, other)).toThrow(new RegExp(`${words}.*bucket.grantPut`));
});

it('grants feeds that share their files together', () => {
  expect(grant('orders/*', 'orders/*', ['own', 'Other'])).toEqual(['orders/*']);
  expect(() => grant('orders/*', 'x/*', ['table'])).toThrow('no feed of files named "table"');
});

it("never allows another feed's key, or one of Starload's own", () => {
  const pathOf = (...names) =>
    fc.array(fc.constantFrom(...names), { minLength: 1, maxLength: 3 }).map((parts) => parts.join('/'));
  const glob = pathOf('a', 'b', 'ab', '*', '**', 'a*', '*b', '?', '[ab]', '{a,b}');
  const names = ['a', 'b', 'ab', 'c'];
  const below = (keys) => keys.flatMap((key) => names.map((name) => `${key}/${name}`));
  const keys = [...names, ...below(names), ...below(below(names)), ...below(below(below(names)))];
  let granted = 0;
  const property = fc.property(glob, glob, (own, other) => {
    let patterns;
    try {
      patterns = grant(`a/${own}`, other);
    } catch {
      return;
    }
    granted++;
    const allowed = (key) => covers(patterns, key);
    expect([...keys.filter(globMatcher(other)), '.starload/rejects/b'].filter(allowed)).toEqual([]);
  });
  fc.assert(property, { seed: 16, numRuns: 300 });
  expect(granted).toBeGreaterThan(50);
});
