// Sheets as accounting programs and their users write them.
import { expect, test } from 'vitest';
import { csv, read } from './fixtures.ts';

const PAIRS = { label: 'text', amount: 'decimal(19,2)' };
const labelsOf = async (...args: Parameters<typeof read>) => {
  const { rows, faults } = await read(...args);
  expect(faults).toEqual({});
  return rows.map((row) => row.split('|')[0]).join(' ');
};

test.each([
  [
    'a,1.5 / b,2 / Total one,3.5 / c,4 / Total c,4 / Total left,7.5 / d,9 / e,8 / Total de,17 / Total,24.5',
    'a b c d e',
  ],
  [
    'Total,24.5 / Total left,7.5 / Total one,3.5 / a,1.5 / b,2 / Total c,4 / c,4 / Total de,17 / d,9 / e,8',
    'a b c d e',
  ],
  ['Costs / Ads,74.86 / Car,113.96 / Fuel,349.41 / Total for Car,463.37 / Total Costs,538.23', 'Ads Car Fuel'],
  ['a,$ - / b,$5.10 / c,$2.00 / Total,$7.10', 'a b c'],
  ['a,$ - / b,$ - / Total,$ -', 'a b'],
  ['a,kr 5 / b,kr 7 / Total,kr 12', 'a b'],
  ['Income / a,5 / b,7 / Total Income,12 / / / "Tuesday, Mar 05, 2024 10:15:00 AM GMT-8 - Accrual Basis"', 'a b'],
  ['a,5 / b,7 / / "Accrual Basis Tuesday, March 5, 2024 10:15 AM"', 'a b'],
])('%s', async (drawn, labels) => expect(await labelsOf(csv(`label,amount / ${drawn}`), PAIRS)).toBe(labels));

test('a total may cover hundreds of subtotals', async () => {
  const region = `${'a,1.25\nb,2\nSubtotal,3.25\n'.repeat(100)}Region total,325\n`;
  expect((await read(`label,amount\n${region.repeat(3)}Total,975\n`, PAIRS)).passedOver).toEqual({ total: 304 });
});

test.each([
  ['a,$ - / b,$5 / c,$2 / Total,$9', PAIRS],
  [
    'a,none / b,5 / c,2 / Total,9',
    { ...PAIRS, amount: { type: 'int', translate: { map: { none: null }, other: 'keep' } } },
  ],
  ['Costs / Ads,1 / Car,2 / Fuel,4 / Total Costs,6', PAIRS],
])('a control total is still checked in %s', (drawn, columns) =>
  expect(read(csv(`label,amount / ${drawn}`), columns)).rejects.toThrow('add up to 7'),
);

test('a totals row may hold a percentage, among others of both signs', async () => {
  const text = csv('label,amount,change / a,110,10% / b,190,-5% / c,330,10% / Total,630,5%');
  expect(await labelsOf(text, { ...PAIRS, change: 'float' })).toBe('a b c');
});

test('a row in doubt is named, and not the total that would add up with it', async () => {
  const text = csv('label,amount / Rent,5.17 / Fees,7.17 / Wages,12.34 / Total,24.68');
  expect(Object.keys((await read(text, PAIRS)).faults)).toEqual(['4']);
});

test('in a report, a code of its own does not make data of the total of one row', async () => {
  const text = csv('label,code,amount / Assets / Vans,811,17605.5 / Total for Assets,81,17605.5');
  expect(Object.keys((await read(text, { ...PAIRS, code: 'text' })).faults)).toEqual(['4']);
});

test.each([5, '50%'])('a row in doubt holds the file, although rejects.max is %s', (max) =>
  expect(read(csv('label,amount / Anna,5.17 / Bert,7.17 / Carl,12.34'), PAIRS, { rejects: { max } })).rejects.toThrow(
    /^Row 4 may be a total.*`skip`/,
  ),
);
