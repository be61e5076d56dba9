import { describe, expect, test } from 'vitest';
import { workbook } from '../files/fixtures.ts';
import { init, withFirstModels } from './support.ts';

const feedOf = async (text, options) => (await init({ 'rows.csv': text }, options)).feeds.rows;

describe('a tidy table gets no setting', () => {
  test.each([
    ['with a header of years and words', 'Account,2024,Note\nRent,10,a\nPower,20,b'],
    ['whose numbers count up in the header', 'Item,1,2,3\na,10,20,30\nb,11,25,31'],
    ['with the same days twice', 'Name,2024-01-01,2024-01-08,2024-01-01,2024-01-08,Rate\nAnn,1,2,3,4,5'],
    ['with rates for headers', 'Item,10%,20%\na,10,20\nb,11,25'],
    ['with shops for headers', 'Item,101,205\na,1.50,2.00\nb,1.25,7.10\nc,3.00,1.05'],
    ['with a name that is a month', 'Task,Ann,May\na,1,2\nb,3,4'],
    ['with notes scattered under it', 'Name,Job,Age\nAnn,a,31\nBob,b,45\nCy,c,52\nSee,,\n,the,notes'],
    ['with words under its months', 'Name,Jan,Feb\nAnn,early,late\nBob,late,off'],
    ['whose first column is sometimes unknown', 'Ref,Item,Amount\nR1,a,1\n,b,2\nR2,c,3\nR3,d,4'],
    ['whose first column names a customer now and then', 'Who,Item,Amount\nAnn,a,1\n,b,2\n,c,3\nBob,d,4\nAnn,e,5'],
    ['whose first column is an amount with gaps', 'Debit,Item,Credit\n10.5,a,\n,b,2\n,c,3'],
  ])('%s', async (_, text) => expect(JSON.stringify(await feedOf(text))).not.toMatch(/unpivot|fillDown|"header"/));
});

test('asks for a locale where the periods need one', async () => {
  await expect(feedOf('Item,01/02/2024,01/03/2024\na,1,2')).rejects.toThrow(/"01\/02\/2024".*--locale/);
  await expect(feedOf('Konto;Mär 24;Apr 24;Mai 24\nMiete;1;2;3')).rejects.toThrow('--locale');
});

test('a first row of dates above days that lost their format is no header', async () => {
  const days = [new Date('2024-01-01'), new Date('2024-02-01')];
  const Data = [
    [null, 'Start', 'End'],
    ['Ann', ...days],
    ['Bob', 45_300, 45_330],
    ['Cy', 45_301, 45_331],
    ['Di', 45_310, 45_340],
  ];
  const { feeds } = await init({ 'rows.xlsx': await workbook({ Data }) });
  expect(feeds.rows.columns).toMatchObject({ start: 'date', end: 'date' });
});

withFirstModels('a first model of a report', (load) => {
  const BY_PERIOD = 'select period_key, sum(amount) as total from $.fact_rows group by period_key';

  test.each([
    [',,Hours,Extra,Pay\nName,Wage,2024-01-01,,', ''],
    [',,,Hours,Extra,Pay\nLast,First,Wage,2024-01-01,,', 'Lee,'],
  ])('with a header of two rows, neither of which names every column, loads neither: %j', async (header, front) => {
    const rows = ['Ann,20,40,1,800', 'Bob,25,29,4,725', 'Cy,22,39,2,858'].map((row) => front + row);
    const warehouse = await load({ 'rows/1.csv': ['Payroll', header, ...rows].join('\n') });
    await warehouse.expect(
      'select count(*) as n, sum(wage) as wage, sum(pay) as pay from $.fact_rows',
      '3 | 67 | 2383',
    );
  });

  test.each([
    ['Jan-24,Feb-24', 'Mar-24'],
    ['January 2024,February 2024', 'March 2024'],
    ['"Jan, 2024","Feb, 2024"', '"Mar, 2024"'],
    ['2024-01,2024-02', '2024-03'],
    ['202401,202402', '202403'],
    ['01/2024,02/2024', '03/2024'],
    ['2024-01-01,2024-02-01', '2024-03-01'],
  ])('with %s across takes a later month, and no total', async (months, later) => {
    const warehouse = await load({
      'rows/1.csv': `Account,${months},YTD\nRent,10,20,30\nPower,1.5,,1.5\nTotal,11.5,20,31.5`,
    });
    warehouse.put('rows/2.csv', `Account,${later},YTD\nRent,7,37`);
    await warehouse.load();
    await warehouse.expect(BY_PERIOD, '20240101 | 11.5\n20240201 | 20\n20240301 | 7');
  });

  test.each([
    ['month', 'Jan,Feb,Sept', '1 | 1\n2 | 2\n9 | 4'],
    ['month', 'Mär,Mai,Okt', '3 | 1\n5 | 2\n10 | 4'],
    ['quarter', 'Q1,Q2,Q3', '1 | 1\n2 | 2\n3 | 4'],
    ['year', '2022,2023,2024', '2022 | 1\n2023 | 2\n2024 | 4'],
  ])('with each %s across as %s holds a file that adds another figure', async (unit, periods, rows) => {
    const warehouse = await load({ 'rows/1.csv': `Account,${periods}\nRent,1,2,4` });
    warehouse.put('rows/2.csv', `Account,${periods},Variance\nRent,1,2,5,90`);
    await warehouse.load({ ends: 'held' });
    await warehouse.expect(`select ${unit}, amount from $.fact_rows`, rows);
  });

  test.each([
    ['Q1 2024,Q2 2024,Q3 2024', '20240101 | 1\n20240401 | 2\n20240701 | 3'],
    ['2024-Q1,2024-Q2,2024-Q3', '20240101 | 1\n20240401 | 2\n20240701 | 3'],
    ['Jan-24,Feb-24,Q1 2024', '20240101 | 1\n20240201 | 2'],
  ])('unpivots %s, and counts no amount twice', async (periods, rows) => {
    const warehouse = await load({ 'rows.csv': `Account,${periods}\nRent,1,2,3` });
    await warehouse.expect(BY_PERIOD, rows);
  });

  test('unpivots a month that has few figures yet', async () => {
    const warehouse = await load({ 'rows.csv': 'Item,Jan-24,Feb-24\na,1,tbd\nb,2,tbd\nc,3,4' });
    await warehouse.expect(BY_PERIOD, '20240101 | 6\n20240201 | 4');
  });

  test('repeats no other amount for each period', async () => {
    const warehouse = await load({ 'rows.csv': 'Code,Opening,Jan-24,Feb-24\n410,99.5,1,2\n420,7,3,4' });
    expect(Object.keys(warehouse.definition.feeds.rows.columns)).toEqual(['code', 'period', 'amount']);
    expect(warehouse.warnings).toContain('leaves out "Opening"');
    await warehouse.expect(BY_PERIOD, '20240101 | 4\n20240201 | 6');
  });

  test('with groups down, and a sheet for each year', async () => {
    const year = (...months) => [
      ['Budget'],
      [],
      ['Team', 'Account', ...months, 'Total'],
      ['Sales'],
      [null, 'Travel', 10, 20, { formula: 'SUM(C5:D5)', result: 30 }],
      [null, 'Phones', null, 5, { formula: 'SUM(C6:D6)', result: 5 }],
      ['Stores', 'Rent', 0, 7, { formula: 'SUM(C7:D7)', result: 7 }],
    ];
    const sheets = { A: year('Jan-24', 'Feb-24'), B: year(new Date('2025-01-01'), new Date('2025-02-01')) };
    const warehouse = await load({ 'rows.xlsx': await workbook(sheets) });
    await warehouse.expect(
      'select team, sum(amount) as total from $.fact_rows f join $.dim_team t on t.team_key = f.team_key group by team',
      'Sales | 70\nStores | 14',
    );
  });

  test('whose groups are named in their first rows, within each other', async () => {
    const warehouse = await load({
      'rows.csv': 'Region,City,Shop,Net\nNorth,Hull,a,1\n,,b,2\n,York,c,4\nSouth,Bath,d,8\n,,e,16\n,Rye,f,32',
    });
    await warehouse.expect(
      'select region, city, sum(net) from $.fact_rows f join $.dim_region r on r.region_key = f.region_key group by 1, 2',
      'North | Hull | 3\nNorth | York | 4\nSouth | Bath | 24\nSouth | Rye | 32',
    );
  });

  test.each([
    ['2024-01-02,Rent,-500.00\n2024-01-03,Pay,900.50', '2 | 400.5'],
    ['Statement\n\n2024-01-02,Rent,-500\n2024-01-03,Pay,900\n2024-01-04,Fee,2', '3 | 402'],
    ['A1,Rent,2000\nA2,Pay,900', '2 | 2900'],
    ['2024-01-02,Rent,5.50', '1 | 5.5'],
  ])('with no header loads the first row of %j', async (text, sum) => {
    const warehouse = await load({ 'rows.csv': text });
    await warehouse.expect('select count(*) as n, sum(column_c) as total from $.fact_rows', sum);
    expect(warehouse.warnings).toContain('no header');
  });

  test('with no header takes a later file that has a title less', async () => {
    const warehouse = await load({ 'rows/1.csv': 'Acme\nJanuary 2024\n\nRent,500\nPower,20\nFees,3' });
    warehouse.put('rows/2.csv', 'Acme\nRent,400\nPower,10');
    await warehouse.load();
    await warehouse.expect('select count(*) as n, sum(column_b) as total from $.fact_rows', '5 | 933');
  });

  test.each([
    ['Account,Opening,,Closing,\n,Debit,Credit,Debit,Credit'],
    [',Opening,,Closing,\nAccount,Debit,Credit,Debit,Credit'],
  ])('with the header %j names its columns by both rows', async (header) => {
    const warehouse = await load({ 'rows.csv': `${header}\nCash,10,1,17,3\nLoan,2,50,4,90` });
    await warehouse.expect(
      'select account, opening_debit, opening_credit, closing_debit, closing_credit from $.fact_rows',
      'Cash | 10 | 1 | 17 | 3\nLoan | 2 | 50 | 4 | 90',
    );
  });

  test('reads labels that have no header', async () => {
    const warehouse = await load({ 'rows.csv': ',Amount,Tax\nRent,10,1\nPower,25,2' });
    await warehouse.expect('select column_a, amount from $.fact_rows', 'Rent | 10\nPower | 25');
  });

  test('is written for a file that a load will hold, and says why', async () => {
    const files = { 'rows/1.csv': 'Item,Amount\na,100.10\nb,50.25\nTotal,999.99' };
    const warehouse = await load(files, { ends: 'held' });
    expect(warehouse.warnings).toMatch(/1.csv will be held[^]*999.99/);
    warehouse.put('rows/1.csv', 'Item,Amount\na,100.10\nb,50.25\nTotal,150.35');
    await warehouse.load();
    await warehouse.expect('select sum(amount) from $.fact_rows', '150.35');
  });

  test('reads one of two sheets that have the same dated rows', async () => {
    const rows = [
      ['Day', 'Amount'],
      ['2024-01-02', 5],
      ['2024-01-03', 6],
    ];
    const warehouse = await load({ 'rows.xlsx': await workbook({ Data: rows, 'Data (2)': rows }) });
    await warehouse.expect('select sum(amount) from $.fact_rows', '11');
  });
});
