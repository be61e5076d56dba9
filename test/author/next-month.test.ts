import { expect, test } from 'vitest';
import { workbook } from '../files/fixtures.ts';
import { init, withFirstModels } from './support.ts';

withFirstModels("a first model takes next month's file", (load) => {
  async function twoMonths(header, first, second, others = {}) {
    const warehouse = await load({ 'rows/2024-01.csv': `${header}\n${first}`, ...others });
    warehouse.put('rows/2024-02.csv', `${header}\n${second}`);
    await warehouse.load();
    return warehouse;
  }

  test.each([
    [
      'a payroll',
      'Employee ID,Name,Pay Date,X',
      'E1,Ann,2024-01-31,30\nE2,Bob,2024-01-31,20',
      'E1,Ann,2024-02-29,40.5',
    ],
    ['a payroll without dates', 'Staff No,Name,X', '101,Ann,30\n102,Bob,20', '101,Ann,40.5'],
    ['a statement', 'Ref,Description,X', 'T1,Rent,-30\nT2,Refund,80', 'T1,Fee,40.5'],
    ['invoices', 'Invoice No,Date,X', '1001,2024-01-02,30\n1002,2024-01-03,20', '1002,2024-02-09,40.5'],
    ['entries', 'Entry ID,Line,X', '7,1,30\n7,2,20', '7,1,40.5'],
  ])('of %s, whose numbers come again', async (_, header, first, second) => {
    const warehouse = await twoMonths(header, first, second);
    await warehouse.expect('select count(*) as n, sum(x) as total from $.fact_rows', '3 | 90.5');
  });

  test('of hours that are typed as times', async () => {
    const warehouse = await twoMonths('Staff No,Name,Worked', 'E1,Ann,7:30\nE2,Bob,8:00', 'E1,Ann,6:15');
    await warehouse.expect('select worked from $.fact_rows', '7:30\n8:00\n6:15');
  });

  test('of amounts that another feed refers to', async () => {
    const warehouse = await twoMonths(
      'Employee ID,Name,Gross',
      'E1,Ann,30\nE2,Bob,20',
      'E1,Ann,30\nE1,Anne,5\n,Temp,1',
      {
        'shifts/1.csv': 'Day,Employee ID,Hours\n2024-01-02,E1,8\n2024-01-03,E1,7\n2024-01-03,E2,6',
      },
    );
    await warehouse.expect('select count(*) as n, sum(gross) as total from $.fact_rows', '5 | 86');
    await warehouse.expect('select name from $.dim_row where row_key > 0', 'Anne\nBob');
  });

  test.each([
    ['by its header', 'Date,GL Code,Amount', '2024-01-02,4000.1,5\n2024-01-03,510,6', '2024-02-01,4000.10,7'],
    ['by its place', 'Date,Konto,Text,Amount', '2024-01-02,4000.1,a,5\n2024-01-03,5100,b,6', '2024-02-01,4000.10,c,7'],
    ['by its spelling', 'Amount,Konto', '5,4000.1\n6,4000.10', '7,4000.2'],
  ])('of codes that look like numbers, each known %s', async (_, header, first, second) => {
    const warehouse = await twoMonths(header, first, second);
    const column = header.includes('Konto') ? 'konto' : 'gl_code';
    const codes = await warehouse.db.query(`select ${column} as code from ${warehouse.name}.fact_rows`);
    expect(codes.map(({ code }) => code)).toEqual(expect.arrayContaining(['4000.1', '4000.10']));
  });

  test.each([
    ['handed out in turn', [100231, 100877, 100412]],
    ['long and of one width', [40063813, 73513537, 96385074]],
    ['a count of the rows', [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]],
  ])('of codes under a header that says nothing, which are %s', async (_, codes) => {
    const rows = codes.map((code, i) => `2024-01-1${i},${code},${1001 + i}`).join('\n');
    const { feeds } = await init({ 'rows/1.csv': `Datum,Beleg,Wert\n${rows}` });
    const { beleg, wert } = feeds.rows.columns;
    expect([beleg, wert]).toEqual([expect.stringMatching(/^(text|int)/), expect.stringMatching(/^decimal/)]);
  });

  test('of amounts under a header that might be that of a code', async () => {
    const warehouse = await twoMonths('Client ID,Name,Invoice', 'C1,Ann,120\nC2,Bob,345', 'C1,Ann,40.5');
    await warehouse.expect('select sum(invoice) from $.fact_rows', '505.5');
  });

  test.each([
    ['years', 'Staff No,Name,Invoice Fee', 'E1,Ann,1950\nE2,Bob,2010', 'E1,Ann,1990', 'invoice_fee', '5950'],
    ['issued numbers', 'Client ID,Name,Invoice', 'C1,Ann,1200\nC2,Bob,1215', 'C1,Ann,40', 'invoice', '2455'],
    [
      'codes that follow from another',
      'Date,Staff No,Staff Pay,Bonus',
      '2024-01-15,E1,3010,5\n2024-01-15,E2,3055,70\n2024-01-31,E1,3010,8\n2024-01-31,E2,3055,0',
      '2024-02-15,E1,4000,1',
      'staff_pay',
      '16130',
    ],
  ])('of amounts that look like %s', async (_, header, first, second, column, total) => {
    const warehouse = await twoMonths(header, first, second);
    await warehouse.expect(`select sum(cast(${column} as int)) as total from $.fact_rows`, total);
  });

  test('of rates with more places, and of counts with fractions', async () => {
    const warehouse = await twoMonths('Currency,Kurs,Units', 'USD,1.08,3\nJPY,161.2,4', 'IDR,0.0000581234567,2.5');
    await warehouse.expect('select kurs, units from $.fact_rows', '1.08 | 3\n161.2 | 4\n0.0000581234567 | 2.5');
  });

  test('of times with an offset, which stay on the day that their sender saw', async () => {
    const second = '2024-07-01T00:10:00-04:00,2\n2024-06-30T23:59:00+09:00,4\n,8';
    const warehouse = await twoMonths('Posted,Amount', '2024-01-31T22:30:00-05:00,1', second);
    await warehouse.expect(
      'select posted_key, posted, amount from $.fact_rows',
      `20240131 | 2024-01-31T22:30:00 | 1
       20240701 | 2024-07-01T00:10:00 | 2
       20240630 | 2024-06-30T23:59:00 | 4
       -1       | ∅                   | 8`,
    );
  });

  test('of dashes and dates of zeros', async () => {
    const first = 'a,2024-01-05,$ 10.50\nb,0000-00-00,$ -\nc,0000-00-00 00:00:00,--';
    const warehouse = await twoMonths('Item,Paid,Amount', first, 'd,0000-00-00,$ 2.00');
    await warehouse.expect(
      'select paid_key, sum(amount) from $.fact_rows group by paid_key',
      '20240105 | 10.5\n-1 | 2',
    );
  });

  test('of years that are merged over their rows, where a merged amount counts once', async () => {
    const rows = [
      ['Region', 'Period', 'Fee', 'Item', 'Sales'],
      ['North', 2023, 70, 'a', 1],
      ['South', null, null, 'b', 2],
      ['West', 2024, 90, 'c', 4],
    ];
    const book = await workbook({ S: rows }, ({ worksheets: [sheet] }) =>
      ['B2:B3', 'C2:C3'].map((range) => sheet.mergeCells(range)),
    );
    const warehouse = await load({ 'rows.xlsx': book });
    await warehouse.expect(
      'select period, sum(fee) as fee, sum(sales) as sales from $.fact_rows group by period',
      '2023 | 70 | 3\n2024 | 90 | 4',
    );
  });

  const DATA = [
    ['Item', 'Amount'],
    ['a', 1],
    ['b', 2],
  ];
  const hiding = (name) => (book) => (book.getWorksheet(name).state = 'hidden');

  test('of a hidden sheet behind a cover', async () => {
    const cover = [['Monthly report'], ['Prepared by the finance team.'], ['Do not forward.']];
    const warehouse = await load({ 'rows.xlsx': await workbook({ Cover: cover, Data: DATA }, hiding('Data')) });
    await warehouse.expect('select sum(amount) from $.fact_rows', '3');
    expect(warehouse.warnings).toMatch(/Left out sheet "Cover"[^]*Reads the hidden sheet "Data"/);
  });

  test('of a visible table, and names the hidden one beside it', async () => {
    const book = await workbook({ Old: [...DATA, ['c', 4]], Data: DATA }, hiding('Old'));
    const warehouse = await load({ 'rows.xlsx': book });
    await warehouse.expect('select sum(amount) from $.fact_rows', '3');
    expect(warehouse.warnings).toContain('Left out the hidden sheet "Old"');
  });
});
