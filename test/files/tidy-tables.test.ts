import { describe, expect, test } from 'vitest';
import { parseModel } from '../../lib/model/parse.ts';
import { readFileRecords } from '../../lib/sources/files/read-file.ts';
import { collect, csv, read, save } from './fixtures.ts';

const TYPES = { id: 'int', qty: 'int', amount: 'decimal(9,2)', sold: 'date' };

/** Reads lines drawn as `a / b`. A header with a star is the key, and one in brackets is not loaded. */
function readDrawn(drawn, settings = {}) {
  const lines = drawn.split(/ ?\/ ?/);
  const header = lines.find((line) => !line.includes(' ')).split(/[,;]/);
  const names = header.filter((name) => !name.startsWith('(')).map((name) => name.replace('*', ''));
  const key = names.filter((name) => header.includes(`${name}*`));
  const columns = Object.fromEntries(names.map((name) => [name, TYPES[name] ?? 'text']));
  const fact = { feed: 'rows', reupload: 'append', columns: names.filter((name) => !key.includes(name)) };
  const { feeds } = parseModel({
    name: 'test',
    feeds: { rows: { files: '*', columns, ...settings } },
    facts: { rows: key.length > 0 ? { ...fact, key } : fact },
  });
  return collect(readFileRecords(save(`${lines.join('\n')}\n`), feeds[0]));
}

describe('every row is data', () => {
  test.each([
    'site,url,id* / 1,home,1 / 1,about,2 / ,contact,3',
    'name,city,amount / Anna,Rome,100 / Bert,Oslo,150 / Carl,Bern,250',
    'name,city,amount / Anna,Rome,100 / Bert,Oslo,150 / Carl,,250 / Dora,Riga,70',
    'id,name,city,amount / 1,Anna,Rome,10 / 2,Bert,Oslo,20 / 3,Carl,,30',
    'name,sold,amount / Anna,2024-01-01,10 / Bert,2024-01-02,20 / ,2024-01-03,30',
    'name,amount / Shell,10 / Eni,20 / IBM,30',
    'name,amount / Anna,1 / Bert,2 / Carl,3 / Dora,6',
    'name,city,amount / Anna,Rome,12.34 / Bert,Oslo,-12.34 / Carl,Bern,19.99 / Dora,,19.99',
    'name,id* / Anna,1 / Bert,2 / Carl,3 / ,6',
    'name,id* / Shell,1 / BP,2 / Total,3',
    'name*,zip / Shell,1000 / BP,2000 / Total,3000',
    'id,name / 0,Shell / 1,BP / 2,Eni / 3,Total',
    'name*,city / Shell,London / BP,London / Total,',
    'name* / Shell / BP / Total',
    'id* / 1 / 2 / 3 / 6',
    'code*,name,amount / A,Soap,10 / B,Gel,20 / C,Total,30',
    'id*,name,city,amount / 1,Shell,Rome,10 / 2,BP,Oslo,20 / 3,Total,,30',
    'name,sold,amount / Shell,2024-01-01,10 / BP,2024-01-02,20 / Total,2024-01-03,15',
    'name,sold,amount / Shell,2024-01-01,10 / Total,2024-01-02,40 / BP,2024-01-03,20',
    'name,sold,amount / Shell,2024-01-01,10 / BP,2024-01-02,20 / Total Wine,2024-01-03,40',
    'code,name,amount / A1,Laptop,1250 / A2,Screen,700 / A3,Dock,300 / A4,Bag,250',
    'level*,readers / Public,all / Internal,staff / Confidential,',
    'name*,city / Acme,Rome / Bolt,Oslo / Bank of the West,',
    'name,city,amount / Rent,Rome,5 / Run 5k,Oslo, / Fee,Bern,5',
    'name,sold,amount / Rent,2024-01-01,5 / Fee,2024-01-01,5 / Created by Ann,2024-03-04,',
    'name,amount / Anna, / Bert,2 / Carl,3',
    'name,amount / Anna,1 / Bert, / Carl,3 / Dora,',
    'name,amount / Anna,19.99 / Bert,0 / Carl,19.99',
    'name,amount / Anna,39.98 / Bert,19.99 / Carl,19.99',
    'name,amount / Anna,19.99 / Bert,19.99 / Carl,39.98 / Dora,5',
    'id,amount / 7,39.98 / 8,19.99 / 9,19.99',
    'id*,name,sold,amount / 1,Anna,2024-01-01,10 / 2,Bert,2024-01-02,20 / 3,,,30',
    'name,sold,amount / Anna,2024-01-01,10 / Bert,2024-01-02,25 / SIEMENS,,7 / Dora,2024-01-04,5',
    'name*,city / Acme,Rome / Bolt,Oslo / Bundle: kettle and toaster,Bern',
    'code,name,sold,amount / 23,Tax,2024-01-01,1165.79 / 24,Fees,,2948.28 / 22,Paid,,4114.07',
    'code,name,qty,amount / A1,Rent,125,125 / A2,Fees,250,250 / A3,Wages,375,375',
    'name,amount / Travel: Air,100 / Travel: Rail,20 / Travel: Taxi,',
    'name,amount / Cost of sales,100 / Rent and rates,20 / Repairs and renewals,',
    'id*,name,qty,amount / 1001,Anna,1,199.99 / 1002,Bert,2,399.98 / 1003,Carl,3,599.97',
    'city,name,amount / Rome,  Pens,100 / Rome,  Ink,200 / Rome,  Paper,300',
    'code,name,sold,amount / I-1,Acme,2024-01-05,120 / I-2,Bolt,2024-01-09,75.5 / TBC,Dyn,,42',
    'code,sold,name,amount / R1,2024-01-01,Shell,10 / R2,2024-01-02,BP,20 / R3,2024-01-03,Total,70',
    'name* / Bank fees / Post / Tea and biscuits',
    'code*,(name) / A,Ant / Code,Source / B,Bee',
  ])('%s', async (drawn) => {
    const { rows, ...rest } = await readDrawn(drawn);
    expect([rows.length, rest]).toEqual([drawn.split('/').length - 1, { faults: {}, passedOver: {} }]);
  });
});

describe('what is not data is passed over', () => {
  test.each([
    ['amount,name / 10,A / 20.5,B / 40,C / 70.5,Total', 3, { total: 1 }],
    ['qty,name / 10,A / 20,B / 40,C / 70,Total', 3, { total: 1 }],
    ['region,name,amount / North,A,1 / North,B,2 / North,Subtotal,3 / South,A,4 / South,Subtotal,4', 3, { total: 2 }],
    ['name,id*,amount / A,7,5 / B,8,6 / Total,2,11', 2, { total: 1 }],
    ['name,sold,amount / A,2024-01-01,5 / B,2024-01-01,-5 / Total,,0', 2, { total: 1 }],
    ['name,sold,amount / Total,,0', 0, { total: 1 }],
    ['id*,amount / 1,5 / 2,6 / * provisional', 2, { note: 1 }],
    ['name,sold,amount / A,2024-01-01,5 / B,2024-01-01,6 / Amounts in EUR', 2, { note: 1 }],
    ['May sales / name,amount / A,5 / May sales / name,amount / B,7', 2, { title: 2, 'repeated header': 1 }],
  ])('%s', async (drawn, count, passedOver) => {
    const { rows, ...rest } = await readDrawn(drawn);
    expect([rows.length, rest]).toEqual([count, { faults: {}, passedOver }]);
  });
});

test.each([
  'name,city,amount / Anna,Rome,5.17 / Bert,Oslo,7.17 / Samtals,,12.34',
  'name,city / Anna,Rome / Bert,Oslo / Total,2',
  'name,city,amount / Acme Ltd,Rome,5 / Nord AS,Oslo,7 / Bank of the West,,',
])('a last row in doubt is rejected: %s', async (drawn) => {
  expect(Object.keys((await readDrawn(drawn)).faults)).toEqual(['4']);
});

test.each([
  'name,sold,amount / Rent,2024-01-01,100 / Fees,2024-01-02,200 / Overall,,300',
  'name,sold,amount / Rent,2024-01-01,100 / Fees,2024-01-02,100 / Overall,,200 / Source: ERP',
  'name,sold,amount / Overall,,300 / Rent,2024-01-01,100 / Fees,2024-01-02,200',
  'name,sold,amount / Rent,2024-01-01,12.34 / Overall,,12.34',
  'name,city,amount / Anna,Rome,100 / Bert,Oslo,150 / Everyone,,250',
  'name,amount / Rent,100 / Fees,200 / / Overall,300',
  'name,amount / Rent,100 / Fees,200 / OVERALL,300',
  'name,amount / Rent,100 / Fees,200 / Overall:,300',
  'name,amount / Jan-24,100 / Feb-24,200 / Year,300',
  'name,amount / Rent,100 / Fees,200 / Ads,100 / Post,300 / Tools,100 / Wages,200 / Overall,1000',
  'name,sold,amount / Rent,2024-01-01,100 / Fees,2024-01-02,200 / Total,2024-01-31,300',
  'sold,name,amount / 2024-01-01,Rent,100 / 2024-01-02,Fees,200 / 2024-01-31,Total,300',
  'name,city,amount / Rent,Rome,100 / Fees,Oslo,200 / Grand Total,(all),300',
  'name,sold,amount / Rent,2024-01-01,100 / Fees,2024-01-02,200 / Total,2024-01-31,340',
  'name,sold,amount / Rent,2024-01-01,100 / Fees,2024-01-02,200 / Total costs,2024-01-31,300',
  'name,amount / Rent,500 / Fees,800 / Ads,100 / Post,600 / Overall,2000',
  'name,amount / Rent,300 / Fees,700 / North,1000 / Ads,400 / Post,700 / Tools,600 / South,1700',
  'name,amount / ,2500 / Rent,800 / Fees,800 / ,1600 / Ads,200 / Post,700 / ,900',
  'name,amount / East,57.64 / Rent,57.64 / West,30.44 / Fees,30.44 / North,140.04 / Ads,41.52 / Post,98.52',
  'level,code,name,amount / Section,S1,Palace,3579.11 / Article,A1,Staff,1234.56 / Article,A2,Travel,2344.55',
  'level,code,city,name,amount / A,A1,Rome,Staff,1234.56 / A,A2,Oslo,Travel,2344.55 / S,S1,Bern,Palace,3579.11',
  'level,code,city,name,amount / S,S1,Bern,Palace,1234.56 / A,A1,Rome,Staff,1000 / A,A2,Oslo,Ads,200 / A,A3,Riga,Post,30 / A,A4,Riga,Fees,4.56 / S,S2,Bern,Courts,7',
  'last,first,amount / Ali,Musa,665 / Aden,Yare,380 / Maina,Guru,170 / / max,,665',
  'name,qty,amount / Pen,3,3.75 / Ink,2,29 / Pad,4,12.8 / Subtotal,,45.55 / VAT,,9.11',
  'name,qty,amount / Pen,3,3.75 / Ink,2,29 / Pad,4,12.8 / ,,49.55',
  'name,qty,amount / Pen,10,120 / Ink,2,280 / Pad,4,200 / Amount due,,600',
  'name,qty,amount / Rent,500,500 / Power,200,200 / Wages,1200,1200 / Overheads,1900,1900',
  'name,amount / Anna,100 / / ,110',
  'city,name,code,amount / Rome,Pens,A,100 / Rome,Ink,B,200 / Rome,Total,All,300 / Oslo,Pens,C,50',
  'name,amount / Sales,1000 / Fees,500 / Total income,1500 / Rent,300 / Wages,500 / Total costs,800 / Net profit,700',
  'name,amount / Income,1500 /   Sales,1000 /   Services,500 / Expenses,900 /   Rent,300 /   Wages,600',
  'sold,name,amount,side / 2022-10-06,DEPOSIT,156.01,CR / 2022-10-26,FEE,1,DR / ,CLOSING BALANCE:,155.01,CR',
  'code,name,amount / K1,Rent,100 / K2,Fees,200 / / Overall,,340',
  'name,amount / Rent,100 / Fees,200 / / OVERALL,340',
  'name* / Bolt Bros / Core / / Eon Energy plc',
  'name,amount / Anna,1 / Bert,2 / Carl,3 / Dora,4 / Emil,10',
  'name,sold,amount / Shell,2024-01-01,10 / BP,2024-01-02,20 / Total,2024-01-03,40',
  'name,amount / Anna,15 / ,20 / ,35',
  'amount,note / 15,late / 20, / 12, / 47,',
  'name,amount / COSTS, / Rent,100 / Fees,250',
  'name,amount / Costs, / 4000 Rent,100 / 4100 Fees,250',
  'name,amount / Rent,100 / Fees,250 / Other costs:, / Post,5',
])('a row that only its shape gives away is not loaded in silence: %s', async (drawn) => {
  const problems = await readDrawn(drawn).then(
    ({ faults }) => Object.values(faults),
    ({ message }) => [message],
  );
  expect(problems).toEqual([expect.stringContaining('`skip`')]);
});

test.each([
  'last,first,amount / Ali,Musa,665 / Aden,Yare,380 / Maina,Guru,170 / / max,,665 / min,,170',
  'sold,name,amount,side / 2022-10-06,DEPOSIT,156.01,CR / 2022-10-26,FEE,1,DR / ,BALANCE:,90,CR / ,ON HOLD:,0,DR',
])('both rows of a footer are in doubt: %s', async (drawn) => {
  const doubted = expect.stringContaining('`skip`');
  expect(Object.values((await readDrawn(drawn)).faults)).toEqual([doubted, doubted]);
});

test("the feed's decimal comma serves to add up totals, and does not cut a file of one column", async () => {
  const german = { locale: 'de-DE' };
  const totalled = await readDrawn('name;sold;amount / A;1.2.2024;1.500 / B;1.2.2024;750 / Summe;;2.250', german);
  expect(totalled).toMatchObject({ faults: {}, passedOver: { total: 1 } });
  expect((await readDrawn('amount / 1,5 / 2,25', german)).rows).toEqual(['1,5', '2,25']);
});

test.each([
  ['Actual / ,name,amount / ,Rent,5 / ,Fees,6 / / Budget / ,name,amount / ,Rent,7', 'B2:C5'],
  ['name,amount / Rent,5 / Fees,6 / / city,staff / Rome,7', 'A1:B4'],
])('the range that a message offers reads the whole first table: %s', async (drawn, range) => {
  const columns = { name: 'text', amount: 'int' };
  const text = csv(drawn);
  await expect(read(text, columns)).rejects.toThrow(`range: '${range}'`);
  expect((await read(text, columns, { range })).rows).toEqual(['Rent|5', 'Fees|6']);
});
