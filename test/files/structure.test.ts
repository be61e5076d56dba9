import { describe, expect, test } from 'vitest';
import { parseModel } from '../../lib/model/parse.ts';
import { readFileRecords } from '../../lib/sources/files/read-file.ts';
import { collect, feedOf, read, save, workbook } from './fixtures.ts';

const SALES = { customer: 'text', sold: 'date', amount: 'decimal(9,2)' };
const PAIRS = { customer: 'text', amount: 'decimal(9,2)' };
const ORDERS = { id: 'int', customer: 'text', amount: 'decimal(9,2)' };
const PLACES = { code: 'text', name: 'text', city: 'text' };
const START = new Map<object, string[]>([
  [SALES, ['Acme,2024-03-01,10', 'Bolt Bros,2024-03-02,20.5', 'Core,2024-03-03,40']],
  [PAIRS, ['Acme,10', 'Bolt Bros,20.5', 'Core,40']],
  [ORDERS, ['1,Acme,10', '2,Bolt Bros,20.5', '3,Core,40']],
  [PLACES, ['A-1,Acme,Rome', 'B-2,Bolt Bros,Oslo', 'C-3,Core,Bern']],
]);

/** What becomes of lines under three plain rows that add up to 70.5: one word for each. */
async function fates(columns, ...lines) {
  const file = save([Object.keys(columns).join(','), ...START.get(columns), ...lines, ''].join('\n'));
  const fate = new Map(lines.flatMap((line, i) => (line === '' ? [] : [[i + 5, 'passed']])));
  for await (const { records } of readFileRecords(file, feedOf(columns))) {
    for (const { row, fault } of records) if (row > 4) fate.set(row, fault ? 'rejected' : 'data');
  }
  return [...fate.values()].join(' ');
}

const table = (cases) => cases.map(([columns, lines, expected]) => ({ columns, lines, expected }));
const check = async ({ columns, lines, expected }) => expect(await fates(columns, ...lines)).toBe(expected);

describe('totals', () => {
  test.each(
    table([
      [SALES, ['Total,,70.5'], 'passed'],
      [SALES, ['', 'GRAND TOTAL:,,"€70.50"'], 'passed'],
      [SALES, ['Gesamtsumme,,"70,50"'], 'passed'],
      [SALES, ['合計,,70.5'], 'passed'],
      [SALES, [',Total,70.5'], 'passed'],
      [SALES, ['Total,,71'], 'passed'],
      [SALES, ['Total sales,-,70.5'], 'passed'],
      [SALES, [',,70.5'], 'passed'],
      [
        SALES,
        ['North Total,,70.5', 'Dyn,2024-03-04,5', 'Dyn Total,,5', 'Grand Total,,75.5'],
        'passed data passed passed',
      ],
      [PAIRS, ['Total,70.5'], 'passed'],
      [PAIRS, ['Subtotal,70.5', 'Dyn,5', 'Eon,6', 'Subtotal,11', 'Total,81.5'], 'passed data data passed passed'],
      [ORDERS, ['Total,,70.5'], 'passed'],
      [ORDERS, [',Total,70.5'], 'passed'],
      [ORDERS, ['Average,,23.5'], 'passed'],
    ]),
  )('are passed over: $lines', check);

  test.each(
    table([
      [SALES, ['Samtals,,70.5'], 'rejected'],
      [SALES, ['Total,2024-03-31,70.5'], 'rejected'],
      [SALES, [',,70.5', 'Dyn,2024-03-04,5'], 'rejected data'],
      [SALES, ['Total,,70.5', 'VAT,,14.1'], 'passed rejected'],
      [PAIRS, ['Turnover,70.5'], 'rejected'],
      [ORDERS, ['4,Total,70.5', ',Total,'], 'rejected rejected'],
      [SALES, [',,999'], 'rejected'],
      [ORDERS, ['6,,70.5'], 'rejected'],
    ]),
  )('in doubt are rejected: $lines', check);

  test.each(
    table([
      [SALES, ['Total,2024-03-04,25'], 'data'],
      [SALES, ['Total Care Ltd,,25'], 'data'],
      [SALES, ['Total Wine,2024-03-04,25'], 'data'],
      [SALES, ['Dyn,2024-03-04,70.5'], 'data'],
      [SALES, ['Dyn,,25'], 'data'],
      [SALES, [',2024-03-04,70.5'], 'data'],
      [SALES, ['Total,,70.5', 'Dyn,2024-03-04,5'], 'passed data'],
      [PAIRS, ['Totality,25'], 'data'],
      [ORDERS, ['4,Total,25'], 'data'],
      [PLACES, ['TOTAL,Total,Paris'], 'data'],
      [PLACES, ['T-4,Total,'], 'data'],
    ]),
  )('are not real rows: $lines', check);

  test.each([
    [SALES, ',Total,999', '999'],
    [SALES, 'Total Q1,,99', '99'],
    [SALES, 'Total,,70.60', '70.60'],
    [PAIRS, 'Total,25', '25'],
    [PAIRS, 'Total,0', '0'],
    [SALES, 'Total,2024-03-03,99', '99'],
    [ORDERS, 'Total,,12', '12'],
  ])('that do not add up hold the file: %j %s', async (columns, line, figure) => {
    await expect(fates(columns, line)).rejects.toThrow(`is ${figure}, but its rows add up to 70.5.`);
  });

  const sum = (formula, result) => ({ formula, result });
  const ROWS = [
    ['note', 'customer', 'amount'],
    ['x', 'Acme', 10],
    [null, 'Bolt', 20],
  ];

  test.each([
    [[null, null, sum('SUM(C2:C3)', 30)]],
    [[null, 'Samtals', sum('SUBTOTAL(9,$C$2:$C$3)', 20)]],
    [[null, null, sum('SUBTOTAL(109,Sales[amount])', 10)]],
    [[null, null, { formula: 'SUM(C2:C3)' }]],
    [['Total', null, 30]],
  ])('are known by formula, or by a label in a column that is not loaded: %j', async (total) => {
    expect(await read(await workbook({ Data: [...ROWS, total] }), PAIRS)).toEqual({
      rows: ['Acme|10', 'Bolt|20'],
      faults: {},
      passedOver: { total: 1 },
    });
  });

  test.each(['SUM(D4:F4)', 'SUM(D$2:D4)', 'C3*1.1', 'SUM(Other!C2:C3)', 'SUM(Sales[[#This Row],[a]:[b]])'])(
    'are not rows with the formula %s',
    async (formula) => {
      const file = await workbook({ Data: [...ROWS, [null, 'Core', sum(formula, 70)]] });
      expect((await read(file, PAIRS)).rows).toContain('Core|70');
    },
  );

  test('are known by the formulas of months that are not loaded, where the year only adds those up', async () => {
    const line = (row, name, jan, feb, year) => [name, jan, feb, sum(`SUM(B${row}:C${row})`, year)];
    const Data = [
      ['customer', 'jan', 'feb', 'amount'],
      line(2, 'Sales', 500, 500, 1000),
      line(3, 'Costs', 200, 200, 400),
      line(4, 'Gross profit', sum('B2-B3', 300), sum('C2-C3', 300), 600),
      line(5, 'Rent', sum('B3*0.1', 20), 50, 70),
    ];
    expect(await read(await workbook({ Data }), PAIRS)).toEqual({
      rows: ['Sales|1000', 'Costs|400', 'Rent|70'],
      faults: {},
      passedOver: { total: 1 },
    });
  });

  test.each([
    [',Subtotal,,31', 'add up to 30'],
    ['Overall,,,30', 'may be a total'],
    [',,,30', 'may be a total'],
  ])('are found deep in a table whose rows have empty cells: %s', async (total, message) => {
    const lines = Array.from({ length: 300 }, (_, i) => `Acme,${i % 7 === 6 ? '' : `C${i}`},2024-03-01,0.1`);
    const text = ['customer,code,sold,amount', ...lines, total, ...lines.slice(0, 2)].join('\n');
    const columns = { ...SALES, code: 'text' };
    await expect(read(text, columns, { rejects: { max: 5 } })).rejects.toThrow(message);
  });

  test('are found at the end of many batches', async () => {
    const lines = Array.from({ length: 5000 }, (_, i) => `C${i},2024-03-01,0.1`);
    const { rows, passedOver } = await read(['customer,sold,amount', ...lines, 'Total,,500'].join('\n'), SALES);
    expect([rows.length, passedOver]).toEqual([5000, { total: 1 }]);
  });
});

describe('notes', () => {
  test.each(
    table([
      [SALES, ['', 'Source: ERP'], 'passed'],
      [SALES, ['* Amounts exclude VAT'], 'passed'],
      [SALES, ['Total,,70.5', '', 'All amounts are in euros and exclude tax.', 'Page 1 of 1'], 'passed passed passed'],
      [SALES, ['', 'Printed by:,Ann'], 'passed'],
      [SALES, ['---,---,---'], 'passed'],
      [SALES, ['```'], 'passed'],
      [ORDERS, ['', '(3 rows affected)'], 'passed'],
      [ORDERS, ['Note: late, partial, or unpaid, as marked'], 'passed'],
      [ORDERS, ['These figures have not been audited'], 'passed'],
      [PLACES, ['', 'Exported on 2024-03-31 by Ann'], 'passed'],
    ]),
  )('are passed over: $lines', check);

  test.each(
    table([
      [SALES, ['', 'Draft'], 'rejected'],
      [PLACES, ['these were added by hand', 'D-4,Dyn,Riga'], 'rejected data'],
    ]),
  )('in doubt are rejected: $lines', check);

  test.each(
    table([
      [PLACES, ['D-4'], 'data'],
      [PLACES, ['', 'D-4,,'], 'data'],
      [PLACES, ['D-4,,', 'E-5,Eon,Riga'], 'data data'],
      [PLACES, ['*D,Source: Water,Riga'], 'data'],
      [SALES, ['Dyn,,'], 'data'],
      [SALES, ['Bank Of New South Wales,,'], 'data'],
      [SALES, ['Created by Ann,2024-03-04,5'], 'data'],
      [ORDERS, ['', '4'], 'data'],
      [ORDERS, ['four'], 'data'],
    ]),
  )('are not real rows: $lines', check);

  test('and everything else that is passed over are counted', async () => {
    const text = 'Sales\n\ncustomer,sold,amount\nA,2024-03-01,1\n,,\nB,2024-03-01,2\nTotal,,3\nSource: ERP\n\n';
    expect((await read(text, SALES)).passedOver).toEqual({ title: 1, empty: 1, total: 1, note: 1 });
  });
});

describe('merged cells', () => {
  const merged = (rows, ...ranges) =>
    workbook({ Data: rows }, ({ worksheets: [sheet] }) => ranges.forEach((range) => sheet.mergeCells(range)));

  test('cover their rows with text and dates, and count an amount once', async () => {
    const rows = [
      Object.keys(SALES),
      ['Acme', new Date('2024-03-01'), '7.50'],
      [null, null, null, 'x'],
      [null, null, 2],
    ];
    expect((await read(await merged(rows, 'A2:A4', 'B2:B4', 'C2:C3'), SALES)).rows).toEqual([
      'Acme|2024-03-01|7.50',
      'Acme|2024-03-01|',
      'Acme|2024-03-01|2',
    ]);
  });

  test('cover their rows with a number that identifies', async () => {
    const file = save(
      await merged([Object.keys(ORDERS), [7, 1001, 5], [null, null, null, 'x']], 'A2:A3', 'B2:B3', 'C2:C3'),
    );
    const { feeds } = parseModel({
      name: 'test',
      feeds: { orders: { files: '*', columns: { id: 'int', customer: 'int', amount: 'int' } } },
      dimensions: { customer: { key: ['id'] } },
      facts: {
        orders: {
          feed: 'orders',
          key: ['id'],
          references: { customer: { dimension: 'customer', by: ['customer'] } },
          columns: ['amount'],
        },
      },
    });
    const { rows } = await collect(readFileRecords(file, feeds[0]));
    expect(rows).toEqual(['7|1001|5', '7|1001|']);
  });

  test('do not double a record that is two rows high', async () => {
    const file = await merged([Object.keys(PAIRS), ['Acme', 5], [], ['Bolt', 6]], 'A2:A3', 'B2:B3');
    expect((await read(file, PAIRS)).rows).toEqual(['Acme|5', 'Bolt|6']);
  });

  test('across the table are headings', async () => {
    const file = await merged([Object.keys(ORDERS), ['North'], [1, 'Acme', 5]], 'A2:C2');
    expect(await read(file, ORDERS)).toEqual({ rows: ['1|Acme|5'], faults: {}, passedOver: { heading: 1 } });
  });
});
