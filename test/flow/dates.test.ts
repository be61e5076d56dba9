import fc from 'fast-check';
import { expect, test } from 'vitest';
import { convert } from './support.ts';

const unfit = (words) => ({ unfit: expect.stringContaining(words) });

test.each([
  '2024-01-31',
  '2024/01/31',
  '2024.1.31',
  '20240131',
  '２０２４／１／３１',
  '31.01.2024',
  '31/1/2024',
  '1/31/2024',
  '01/31/24',
  '31-Jan-24',
  '31JAN2024',
  'January 31st, 2024',
  'Wed, 31 Jan 2024',
  '2024-Jan-31',
  '2024年1月31日',
  ' 2024-01-31\u00a0',
  '2024-01-31 23:59:59',
])('%j needs no locale', (text) => expect(convert('date', text)).toBe('2024-01-31'));

test.each(['03/04/2024', '3.4.2024', '25/03/24', '31 janvier 2024'])('%j asks for the locale', (text) => {
  expect(convert('date', text)).toEqual(unfit('locale'));
});

test.each([
  '2024-02-30',
  '2023-02-29 00:00:00',
  '2024-04-31T00:00:00',
  '0000-01-01',
  '13/13/2024',
  'Jan 2024',
  '2024',
  '45292',
  '1/2',
  'Mon 31 Jan 2024',
  '2024-01-31 24:00',
  '2024-01-31 10:60',
  '2024-01-31 13:00 PM',
  '2024-01-31 10:00 EST',
  '2024-01-31T10:00+25:00',
  '10000-01-01',
  '31 Jan 2024 junk',
  '12:30',
])('%j is not a date', (text) => expect(convert('datetime', text)).toEqual(unfit('is not a date')));

test.each([
  ['en-GB', '03/04/2024', '2024-04-03'],
  ['en-US', '03/04/24', '2024-03-04'],
  ['en-US', '25/03/2024', unfit('en-US')],
  ['de-DE', '2024-03-04', '2024-03-04'],
  ['de-DE', '3. Mrz 99', '1999-03-03'],
  ['de-DE', '3 Oct 2024', '2024-10-03'],
  ['fr-FR', '1er aout 2024', '2024-08-01'],
  ['fr-FR', '1 jui 2024', unfit('not a date')],
  ['fi-FI', '3 Mar 2024', unfit('not a date')],
  ['th-TH', '31/1/2567', unfit('Gregorian')],
  ['sv-SE', '24-03-04', '2024-03-04'],
  ['sv-SE', '25/03/2024', '2024-03-25'],
  ['en-CA', '03/04/2024', unfit('locale')],
  ['en-GB', '31-Jan-35', unfit('century')],
])('in %s, %j is %j', (locale, text, value) => expect(convert('date', text, { locale })).toEqual(value));

test('whatever a locale writes, it reads back', () => {
  const locales = 'en-US en-GB en-AU de fr es it pt-BR pt-PT nl sv da nb fi pl cs hu ru tr el ja ko zh'.split(' ');
  const styles = fc.constantFrom('short', 'medium', 'long');
  const days = fc.integer({ min: 0, max: 21_000 }).map((day) => new Date(day * 86_400_000));
  const property = fc.property(fc.constantFrom(...locales), styles, days, (locale, dateStyle, day) => {
    const text = day.toLocaleDateString(locale, { dateStyle, timeZone: 'UTC' });
    expect(convert('date', text, { locale }), text).toBe(day.toISOString().slice(0, 10));
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test.each([
  ['2024-03-31 02:30:00', '2024-03-31T02:30:00'],
  ['2024-07-01T10:00:00Z', '2024-07-01T12:00:00'],
  ['2024-01-01T00:30:00.120+02:00', '2023-12-31T23:30:00.12'],
  ['2024-01-01 00:30:00 -0530', '2024-01-01T07:00:00'],
  ['2024-10-27T00:59:59Z', '2024-10-27T02:59:59'],
  ['2024-10-27T01:00:00Z', '2024-10-27T02:00:00'],
  ['Jan 31 2024 12:05AM', '2024-01-31T00:05:00'],
  ['1/31/2024 12:05:09\u202fp.m.', '2024-01-31T12:05:09'],
  ['31 Jan 2024 9:00 GMT', '2024-01-31T10:00:00'],
  ['9999-12-31 23:59:59.9999999', '9999-12-31T23:59:59.999999'],
  ['9999-12-31T23:59:59+00:00', '9999-12-31T23:59:59'],
  ['0001-01-01T00:00:00Z', '0001-01-01T00:00:00'],
  ['20240131T093000', '2024-01-31T09:30:00'],
  ['31.01.2024', '2024-01-31T00:00:00'],
])('in Madrid, %j is %j', (text, value) =>
  expect(convert('datetime', text, { timeZone: 'Europe/Madrid' })).toBe(value),
);

test.each([
  [45292.5, '2024-01-01T12:00:00'],
  [10_000, '1927-05-18T00:00:00'],
  [20240131, '2024-01-31T00:00:00'],
  [2958465, '9999-12-31T00:00:00'],
  [40, unfit('number')],
  [59, unfit('number')],
  [60, unfit('number')],
  [61, unfit('number')],
  [9999, unfit('number')],
  [0, unfit('number')],
  [2024, unfit('number')],
  [202401, unfit('number')],
  [{ kind: 'date', iso: '2024-01-31T09:30:00.1234567+01:00' }, '2024-01-31T08:30:00.123456'],
  [{ kind: 'exact', digits: '20240131' }, '2024-01-31T00:00:00'],
  [{ kind: 'exact', digits: '45292' }, unfit('not a date')],
  [{ kind: 'time', clock: '09:30:00', days: 0.396 }, unfit('no date')],
  [true, unfit('not a date')],
])('the cell %j is %j', (cell, value) => expect(convert('datetime', cell)).toEqual(value));

test('a number counts from 1904 where its workbook does', () => {
  expect(convert('date', 43830, { date1904: true })).toBe('2024-01-01');
});

test("a date column takes a time's day in the model's zone", () => {
  expect(convert('date', '2024-01-31T23:30:00Z', { timeZone: 'Europe/Madrid' })).toBe('2024-02-01');
});
