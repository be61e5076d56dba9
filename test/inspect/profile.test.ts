import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { createConverter, Unfit } from '../../lib/flow/convert.ts';
import { isDayCount } from '../../lib/flow/convert-date.ts';
import { ColumnProfiler } from '../../lib/inspect/profile/column-profile.ts';
import { DateHistogram, NumberHistogram } from '../../lib/inspect/profile/histogram.ts';
import { Inputs } from '../../lib/inspect/profile/inputs.ts';
import { KeyFinder } from '../../lib/inspect/profile/key-finder.ts';
import { profile } from '../../lib/inspect/profile/profile.ts';
import { inputSubject } from '../../lib/inspect/profile/subjects.ts';
import { ColumnSurvey } from '../../lib/inspect/profile/survey.ts';
import { Tally } from '../../lib/inspect/profile/tally.ts';
import { inBrowser } from '../support/browser.ts';
import { onEachDatabase } from '../support/databases.ts';
import { runCli } from '../support/warehouse.ts';
import { csv, folderOf, schemaWith } from './support.ts';

const HOSTILE = '<img src=x onerror=alert(1)>\u001b[2J';
const SALES = csv([
  ['Sales export'],
  ['Shop', 'No', 'Amount', 'Day', HOSTILE],
  ...Array.from({ length: 200 }, (_, i) => [
    i % 2 ? 'Leeds' : 'York',
    i >> 1,
    i === 7 ? 'lots' : `${(i * 37) % 90}.25`,
    `2024-${String((i % 12) + 1).padStart(2, '0')}-15`,
    ['', ' ', `AB-${i}`, HOSTILE][i % 4],
  ]),
]);

async function profileOf(content) {
  return profile(await inputSubject(await new Inputs().open(join(folderOf({ content }), 'content')), null));
}

describe('profile', () => {
  test("gives each column's figures, what fails, and the keys", async () => {
    const { columns, keys, ...whole } = await profileOf(SALES);
    const [shop, , amount, day, note] = columns;
    expect(whole).toMatchObject({ rows: 200, failedRows: 1, passedOver: { title: 1 } });
    expect(keys[0]).toEqual(['Shop', 'No']);
    expect(shop).toMatchObject({ distinct: 2, distinctEstimated: false, lengths: { min: 4, max: 5, mean: 4.5 } });
    expect(shop.common[0]).toEqual({ value: 'Leeds', count: 100 });
    expect(amount).toMatchObject({ type: 'decimal(19,4)', min: '0.25', max: '89.25', values: 199 });
    expect(amount.failures).toEqual([
      { reason: 'is not a number', count: 1, examples: [{ place: 'C10', value: 'lots' }] },
    ]);
    expect(day.histogram.bins[0]).toEqual({ from: '2024-01', below: '2024-02', count: 17 });
    expect(note).toMatchObject({ nullRatio: 0.25, blankRatio: 0.25 });
    expect(note.patterns).toContainEqual({ value: 'AA-999', count: 25 });
  });

  test('takes its types from all the rows, however unlike the first they are', async () => {
    const endingWith = async (last) => {
      const { columns } = await profileOf(
        csv([['n', 'label'], ...Array.from({ length: 5000 }, (_, i) => [i, 'x']), last]),
      );
      return columns.map(({ type, values, max }) => [type, values, max]);
    };
    expect(await endingWith([1, 'y'.repeat(30)])).toEqual([
      ['int', 5001, 4999],
      ['text(100)', 5001, 'y'.repeat(30)],
    ]);
    expect(await endingWith([5000.5, 'x'])).toEqual([
      ['decimal(19,4)', 5001, '5000.5'],
      ['text(20)', 5001, 'x'],
    ]);
  });

  test('finds the same whether or not it remembers the cells that repeat', () => {
    const day = { kind: 'date', iso: '2024-01-31T00:00:00' };
    const texts = [
      '',
      ' ',
      '0',
      '1',
      '007',
      '20240131',
      '1.5',
      '1.50',
      '1,5',
      '1.234',
      'n/a',
      'yes',
      'Leeds',
      '03/04/2024',
    ];
    const kinds = fc.subarray([...texts, null, 1, 2.5, 45_000, true, day], { minLength: 1, maxLength: 4 });
    const run = fc.tuple(kinds, fc.integer({ min: 1, max: 300 }));
    const runs = fc.array(run, { maxLength: 4 });
    const property = fc.property(runs, fc.nat(8), fc.constantFrom(2, 100), (stretches, room, tallyRoom) => {
      const cells = stretches.flatMap(([some, length]) => Array.from({ length }, (_, i) => some[i % some.length]));
      const findings = (cellRoom) => {
        const reading = { locale: null, timeZone: 'UTC' };
        const type = { kind: 'decimal', precision: 19, scale: 4 };
        const [seen, convert] = [new ColumnSurvey(), createConverter(type, reading)];
        const profiler = new ColumnProfiler('c', type, tallyRoom, cellRoom);
        seen.startInput(reading, String, cellRoom);
        for (const [row, cell] of cells.entries()) {
          const value = convert(cell);
          seen.add(cell, row);
          profiler.add(cell, value instanceof Unfit ? undefined : value);
        }
        return [seen, profiler.result(false)];
      };
      expect(findings(room)).toEqual(findings(0));
    });
    fc.assert(property, { seed: 5, numRuns: 200 });
  });

  test('takes a number for a day without converting it only where it would convert', () => {
    const property = fc.property(fc.integer({ min: -1000, max: 11_000_000 }), fc.boolean(), (hundredths, date1904) => {
      const convert = createConverter({ kind: 'datetime' }, { locale: null, timeZone: 'Europe/Madrid', date1904 });
      for (const serial of [hundredths / 100, hundredths % 110_000].filter(isDayCount))
        expect(convert(serial)).toMatch(Number.isInteger(serial) ? /T00:00:00$/ : /T/);
    });
    fc.assert(property, { seed: 6, numRuns: 500 });
  });

  test('keeps a range exact, and takes a file with no rows', async () => {
    const { columns } = await profileOf('a,n\nx,9007199254740993\ny,9007199254740992\nz,9007199254740994');
    expect(columns[1]).toMatchObject({ min: '9007199254740992', max: '9007199254740994' });
    expect(await profileOf('a,b')).toMatchObject({ rows: 0, keys: [], columns: [{ nullRatio: 0 }, { min: null }] });
  });

  test('estimates past its room, says so, and still finds the common values', () => {
    const tally = new Tally(5000);
    for (let i = 0; i < 5000; i++) tally.add(`v${i}`);
    expect([tally.estimated, tally.distinct]).toEqual([false, 5000]);
    for (let i = 0; i < 200_000; i++) tally.add(i % 10 ? `v${i}` : 'often');
    expect(tally.estimated).toBe(true);
    expect(Math.abs(tally.distinct / 180_501 - 1)).toBeLessThan(0.05);
    expect(tally.top(1)[0].value).toBe('often');
  });

  test('counts as a plain map does while there is room', () => {
    const runs = fc.array(fc.tuple(fc.nat(300), fc.integer({ min: 1, max: 3 })), { maxLength: 600, size: 'max' });
    const property = fc.property(runs, (all) => {
      const [tally, plain] = [new Tally(301), new Map()];
      for (const [value, times] of all) {
        for (let n = 0; n < times; n++) tally.add(`v${value}`);
        plain.set(`v${value}`, (plain.get(`v${value}`) ?? 0) + times);
      }
      expect(new Map(tally.top(Infinity).map(({ value, count }) => [value, count]))).toEqual(plain);
    });
    fc.assert(property, { seed: 5, numRuns: 30 });
  });

  test('checks a key against every row, as the warehouse matches it', () => {
    const finder = new KeyFinder(Array(3).fill({ type: { kind: 'text' }, caseSensitive: false }), 1000);
    for (let i = 0; i < 9000; i++) finder.add([i < 8999 ? `a${i}` : 'A0', `b${i}`, i < 8999 ? `c${i}` : null]);
    finder.endInput();
    expect(finder.find()).toEqual([[1]]);
    finder.close();
  });

  test('counts every value in the bin that holds it', () => {
    const amounts = fc.array(fc.integer({ min: -1e6, max: 1e6 }), { minLength: 1, maxLength: 3000, size: 'max' });
    const property = fc.property(amounts, fc.constantFrom(0, -2, 9), (all, power) => {
      const numbers = all.map((digits) => Number(`${digits}e${power}`));
      const days = all.map((n) => new Date(2e12 + (n * 10 ** (power + 5)) / (power > 0 ? 1e8 : 1)).toISOString());
      const cases = [
        [new NumberHistogram(power >= 0), numbers, Number],
        [new DateHistogram(), days, String],
      ];
      for (const [histogram, values, edge] of cases) {
        for (const value of values) histogram.add(value);
        const bins = histogram.bins();
        const inside = ({ from, below }) => values.filter((value) => value >= edge(from) && value < edge(below)).length;
        expect(bins.map(({ count }) => count)).toEqual(bins.map(inside));
        expect(bins.reduce((sum, { count }) => sum + count, 0)).toBe(values.length);
      }
    });
    fc.assert(property, { seed: 5, numRuns: 30 });
  });

  test("reads a feed's files by the model's types, and names one that can't be read", async () => {
    const cwd = folderOf({
      'model.mjs': `export default { name: 'a', facts: { f: { feed: 'sales', reupload: 'append', columns: ['code'] } },
        feeds: { sales: { files: '*.csv', columns: { code: 'text(3)', shop: { type: 'text', derive: (_, input) => input.name } } } } };`,
      'in/a.csv': 'Code,Other\nabc,1\nabcd,2',
      'in/b.csv': 'Code,Other\nabc,1',
      'in/c.csv': 'Wrong,Other\n1,2',
    });
    const { status, stdout } = await runCli(['profile', 'sales', 'in', '--model', 'model.mjs'], { cwd });
    expect(status).toBe(1);
    expect(stdout).toMatch(
      /3 rows from 3 inputs[^]*first a.csv A3 "abcd": is longer than 3[^]*c.csv could not be read/,
    );
  });

  test('keeps control characters off the terminal, and its page off other files', async () => {
    const cwd = folderOf({ 'sales.csv': SALES });
    expect((await runCli(['profile', 'sales.csv'], { cwd })).stdout).not.toContain('\u001b');
    expect((await runCli(['profile', 'sales.csv', '--html', 'sales.csv'], { cwd })).status).toBe(2);
    expect(readFileSync(join(cwd, 'sales.csv'))).toEqual(SALES);
  });
});

onEachDatabase(
  'profile of a source table',
  (target) => {
    test('tells NULL from blank', async () => {
      const schema = await schemaWith(target, [
        'create table $.t (id int, name varchar(9), net decimal(9,2))',
        "insert into $.t values (1, null, 1.5), (2, '', -3), (3, 'a', 1.5), (4, 'a', null)",
      ]);
      const env = { STARLOAD_SOURCE_ERP: target.setting };
      expect(JSON.parse((await runCli(['profile', `erp:${schema}.t`, '--json'], { env })).stdout)).toMatchObject({
        keys: [['id']],
        columns: [{ type: 'int' }, { nulls: 1, blanks: 1, distinct: 1 }, { min: '-3', max: '1.5' }],
      });
    });
  },
  ['postgres', 'mssql'],
);

inBrowser('the profile page', (browser) => {
  test("shows charts and failures, keeps users' text as text, and fits a phone", async () => {
    const cwd = folderOf({ 'sales.csv': SALES });
    await runCli(['profile', 'sales.csv', '--html', 'page.html'], { cwd });
    const page = await browser.open(join(cwd, 'page.html'));
    await browser.screenshot(page, 'profile');
    expect(await page.locator('img').count()).toBe(0);
    expect(await page.locator('tbody a').last().textContent()).toContain('<img src=x');
    expect(await page.locator('.failure').innerText()).toMatch(/1 row: is not a number\s+C10 lots/);
    const day = page.locator('.card', { has: page.locator('#column-4') });
    expect(await day.locator('.column').count()).toBe(12);
    expect((await day.locator('.column .bar').first().boundingBox()).height).toBeGreaterThan(100);

    await page.getByRole('link', { name: 'Day' }).click();
    expect(await page.evaluate('scrollY')).toBeGreaterThan(0);
    await page.setViewportSize({ width: 380, height: 700 });
    await browser.screenshot(page, 'profile-phone');
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(380);
  });
});
