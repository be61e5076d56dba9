import { describe, expect, test } from 'vitest';
import { createRowFlow } from '../../lib/flow/row-flow.ts';
import { readFileRecords } from '../../lib/sources/files/read-file.ts';
import { feedOf, inline, parts, read, save, workbook, zip } from './fixtures.ts';

const PAIRS = { label: 'text', amount: 'decimal(9,2)' };
const HEADER = ['label', 'amount'];
const f = (formula, result = 1) => ({ formula, result });
const sheet = (rows, finish?) => workbook({ S: rows }, finish);
const csv = (drawn) => `${drawn.split(/ ?\/ ?/).join('\n')}\n`;

/** The rows as loaded, and each reject by its cell. */
async function load(content, columns, settings = {}) {
  const feed = feedOf(columns, settings);
  const flow = createRowFlow(feed, { path: 'f', timeZone: 'UTC', now: '2030-01-01', log() {}, lookups: new Map() });
  const rows = [];
  for await (const batch of readFileRecords(save(content), feed)) {
    for (const { values, problems } of flow.run(batch)) rows.push(problems ? `!${problems[0].cell}` : values.join('|'));
  }
  return rows;
}

describe('formulas', () => {
  const START = [HEADER, ['a', 11], ['b', 23], ['c', 47]];
  async function fates(...formulas) {
    const rows = formulas.map((formula, i) => [`x${i}`, typeof formula === 'string' ? f(formula) : formula]);
    const result = await read(await sheet([...START, ...rows]), PAIRS);
    const fate = (i) =>
      result.faults[i + 5] ? 'doubt' : result.rows.some((row) => row.startsWith(`x${i}`)) ? 'data' : 'total';
    return rows.map((_, i) => fate(i)).join(' ');
  }

  test.each([
    [['B2-B3', 'AVERAGE(B2:B4)', 'ROUND($B$3/$B$2*100,1)', 'SUM(B4)', 'S!B2+S!B3'], 'total total total total total'],
    [['SUMIF($A$2:$A$4,A5,$B$2:$B$4)', 'SUMIF($A$2:$A$4,A6,$B$2:$B$4)'], 'total total'],
    [['SUM(B2:OFFSET(B5,-1,0))', 'sum(b2:b4)', 'ROUND(SUM(B2:B4),-1)'], 'total total total'],
    [['SUM(B2:B4)', 'B5'], 'total total'],
    [['SUM(B2:B5)', 'SUM(B:B)', 'SUM(B7:B9)'], 'total total total'],
    [['ROWS(B$2:B5)', 'SUM(H:H)', 'SUM(Other!B:B)'], 'data data data'],
    [['12*5', 'Other!B2+Other!B3', 'VLOOKUP(A7,$H$1:$I$9,2)', '$H$1*2'], 'data data data data'],
    [['B4*1.1', 'B5*1.2', 'B6+5'], 'data data data'],
    [['AVERAGE(B2:B4)', 'AVERAGE(B3:B5)'], 'data data'],
    [['B2*1.1', 'B3*1.1'], 'data data'],
    [['SUM(B2:B4)*5%'], 'doubt'],
    [['SUM(B2:B4)', 'B5*0.2'], 'total doubt'],
  ])('%j are %s', async (formulas, expected) => expect(await fates(...formulas)).toBe(expected));

  test('that are shared move with their cell', async () => {
    const row = (r, label, b, c) =>
      `<row r="${r}">${inline(label, `A${r}`)}<c r="B${r}">${b}</c><c r="C${r}">${c}</c></row>`;
    const rows = [
      `<row r="1">${['label', 'other', 'amount'].map((text) => inline(text)).join('')}</row>`,
      row(2, 'a', '<v>1</v>', '<v>5</v>'),
      row(3, 'b', '<v>2</v>', '<v>9</v>'),
      row(4, 'Net', '<f t="shared" ref="B4:C4" si="0">B3-B2</f><v>1</v>', '<f t="shared" si="0"/><v>4</v>'),
      row(5, 'c', '<v>2</v>', '<v>7</v>'),
    ];
    expect((await read(zip(parts(rows.join(''), { after: ' '.repeat(200) + '<x/>' })), PAIRS)).rows).toEqual([
      'a|5',
      'b|9',
      'c|7',
    ]);
  });

  test('across a row leave its total a total, and a typed amount leaves it in doubt', async () => {
    const columns = { ...PAIRS, other: 'int' };
    const start = [
      [...HEADER, 'other'],
      ['a', 5, f('B2*2', 10)],
      ['b', 9, f('B3*2', 18)],
    ];
    expect((await read(await sheet([...start, ['Net', f('B3-B2'), f('B4*2')]]), columns)).passedOver).toEqual({
      total: 1,
    });
    expect((await read(await sheet([...start, ['Both', f('B3+B2'), 7]]), columns)).faults[4]).toContain('`skip`');
  });
});

describe('typed totals', () => {
  test('in a profit and loss sheet are each named, until the feed skips them', async () => {
    const text = csv(
      'label,amount / Goods,900.5 / Services,300 / Total sales,1200.5 / Materials,410.25 / Gross profit,790.25 / Rent,60 / Result,730.25',
    );
    expect(Object.keys((await read(text, PAIRS)).faults)).toEqual(['6', '8']);
    const skip = ({ label }) => label === 'Gross profit';
    expect(Object.keys((await read(text, PAIRS, { skip })).faults)).toEqual(['8']);
  });

  test('above many batches are found, or hold the file', async () => {
    const lines = Array.from({ length: 3000 }, (_, i) => `C${i},1.01`).join('\n');
    expect((await read(`label,amount\nTotal,3030\n${lines}`, PAIRS)).rows).toHaveLength(3000);
    await expect(read(`label,amount\nTotal,3031.01\n${lines}`, PAIRS)).rejects.toThrow('add up to 3030');
    await expect(read(`label,amount\nAll shops,3031.01\nx,1.01\n${lines}`, PAIRS)).rejects.toThrow(
      'sum of the rows below',
    );
  });

  test('must be right in each column that is loaded, but may hold an average', async () => {
    const columns = { label: 'text', qty: 'int', price: 'float', amount: 'float' };
    const start = 'label,qty,price,amount / a,2,5,10 / b,3,7,21 / Total,5,6.2,';
    expect((await read(csv(`${start}31`), columns)).rows).toHaveLength(2);
    await expect(read(csv(`${start}41`), columns)).rejects.toThrow('D4 is 41, but its rows add up to 31');
  });

  test('of amounts with both signs never pass for an average', async () => {
    const text = csv('label,qty,amount / a,2,-50 / b,3,90 / Total,5,45');
    await expect(read(text, { label: 'text', qty: 'int', amount: 'int' })).rejects.toThrow('add up to 40');
  });

  test('leave a mistyped amount to be rejected by itself', async () => {
    expect(await load(csv('label,amount / a,1O / b,20 / Total,30'), PAIRS)).toEqual(['!B2', 'b|20']);
  });
});

describe('a second table holds the file', () => {
  test.each([
    'Actual 2023 / label,amount / a,1 / Actual 2024 / label,amount / a,2',
    'Year,2023 / label,amount / a,1 / / Year,2024 / label,amount / a,2',
    'label,amount / a,1 / / Budget / / label,amount / a,2',
    'label,amount / a,1 / b,5 / / region,sales / North,6',
    'label,amount / Actual / a,1 / b,5 / / Budget / a,2 / b,6',
  ])('%s', (drawn) => expect(read(csv(drawn), PAIRS)).rejects.toThrow('`range`'));

  test('unlike another page', async () => {
    const text = csv('Sales,Page 1 / label,amount / a,1 / / Sales,Page 2 / label,amount / b,2');
    expect(await read(text, PAIRS)).toMatchObject({ rows: ['a|1', 'b|2'], faults: {} });
  });
});

describe('range', () => {
  const ROWS = [
    ['label', 'amount', null, 'label', 'amount'],
    ['a', 1, null, 'x', 7],
    ['b', 2, null, 'y', 8],
  ];

  test.each([
    ['D1:E', ['x|7', 'y|8']],
    ['A:B', ['a|1', 'b|2']],
    ['A1:B2', ['a|1']],
  ])('%s', async (range, rows) => {
    expect((await read(await sheet(ROWS), PAIRS, { range })).rows).toEqual(rows);
    expect((await read(ROWS.join('\n'), PAIRS, { range })).rows).toEqual(rows);
  });

  test('may be a defined name, which also chooses the sheet', async () => {
    const file = await workbook({ One: ROWS, "It's two": ROWS }, (book) =>
      book.definedNames.add("'It''s two'!$D$1:$E$2", 'Budget'),
    );
    expect((await read(file, PAIRS, { range: 'budget' })).rows).toEqual(['x|7']);
    await expect(read(file, PAIRS, { range: 'Other' })).rejects.toThrow('It has "Budget"');
  });

  test('may be an Excel table, below which rows hold the file', async () => {
    const table = {
      name: 'Sales',
      ref: 'A1',
      totalsRow: true,
      columns: HEADER.map((name) => ({ name })),
      rows: [
        ['a', 1],
        ['b', 2],
      ],
    };
    const file = await sheet([[], [], [], [], ['c', 5]], (book) => book.worksheets[0].addTable(table));
    await expect(read(file, PAIRS)).rejects.toThrow("range: 'Sales'");
    expect(await read(file, PAIRS, { range: 'Sales' })).toEqual({
      rows: ['a|1', 'b|2'],
      faults: {},
      passedOver: { total: 1 },
    });
  });
});

describe('columns by position', () => {
  const columns = { label: { type: 'text', at: 1 }, amount: { type: 'int', at: 'B' } };

  test('keep the first row only with header: false', async () => {
    expect(await load(csv('x,y / a,1'), columns)).toEqual(['a|1']);
    await expect(load(csv('a,1 / b,2'), columns)).rejects.toThrow('header: false');
    expect(await load(csv('a^1 / b^2 / Total^3'), columns, { header: false, separator: '^' })).toEqual(['a|1', 'b|2']);
  });
});

describe('cell', () => {
  const columns = (cell) => ({ office: { type: 'text(4)', cell }, ...PAIRS });

  test.each([
    ['B1', 'Office:,Hull'],
    [{ beside: 'office' }, 'Year:,2024,Office:,Hull'],
    [{ beside: 'Office' }, 'Office: Hull'],
  ])('%j is read from %s, also outside the range', async (cell, title) => {
    expect(await load(csv(`${title} / label,amount / a,1`), columns(cell), { range: 'A2:B' })).toEqual(['Hull|a|1']);
  });

  test.each([
    ['Branch:,Hull', 'no label "Office"'],
    ['Office:,Hull / Office:,York', 'two values'],
    ['Office:,London', '"London" in B1'],
  ])('holds the file under %s', (title, message) =>
    expect(load(csv(`${title} / label,amount / a,1`), columns({ beside: 'Office' }))).rejects.toThrow(message),
  );
});

test('skip sees text as delivered, and a misspelt name holds the file', async () => {
  const text = csv('Label,amount / a,1 / b, / c,(2)');
  expect(await load(text, PAIRS, { skip: ({ amount }) => amount === '' || amount === '(2)' })).toEqual(['a|1']);
  await expect(load(text, PAIRS, { skip: (cells) => cells.lable })).rejects.toThrow('Did you mean "label"?');
});

describe('unpivot', () => {
  const columns = { label: 'text', period: { type: 'date', format: 'MMM-yy' }, amount: 'int' };
  const unpivot = { header: 'period', value: 'amount' };

  test('rejects a cell by its address, and passes over empty cells and totals', async () => {
    const text = csv('label,Jan-24,Feb-24,Q1 Total,Notes / a,1,,1,x / b,2,3,5,');
    const settings = { unpivot: { ...unpivot, except: ['notes'] } };
    expect(await load(text, columns, settings)).toEqual(['a|2024-01-01|1', 'b|2024-01-01|2', 'b|2024-02-01|3']);
    expect(await load(csv('label,Jan-24,Feb-24 / a,1,x'), columns, { unpivot })).toEqual(['a|2024-01-01|1', '!C2']);
  });

  test('knows a total column by its sums', async () => {
    const text = csv('label,North,South,All / a,1001,2002,3003 / b,1234,1111,2345');
    expect(await load(text, { ...columns, period: 'text' }, { unpivot })).toHaveLength(4);
  });

  test.each([
    ['label,Jan-24,Notes / a,1,', '`except`'],
    ['label,Jan-24,Jan-24 / a,1,2', 'twice'],
    ['label,Jan-24,,Mar-24 / a,1,2,4', 'C2 has no header'],
    ['label,Jan-24 / a,1 / label,Feb-24 / a,2', '`range`'],
    ['label,Jan-24,Feb-24 / a,$1,€2', '`units'],
  ])('holds %s', (drawn, message) => expect(load(csv(drawn), columns, { unpivot })).rejects.toThrow(message));
});

describe('units', () => {
  const shown = (...formats) => sheet([HEADER, ...formats.map((numFmt, i) => [`x${i}`, { value: 5 + i, numFmt }])]);

  test.each(['a,$10 / b,JPY 15000', 'a,10 Dr / b,5 Cr', 'a,10 / b,5 CR'])(
    '%s hold the file, unless they may be mixed',
    async (rows) => {
      await expect(load(csv(`label,amount / ${rows}`), PAIRS)).rejects.toThrow("units: 'mixed'");
      expect(
        (await load(csv(`label,amount / ${rows}`), { ...PAIRS, amount: { type: 'int', units: 'mixed' } }))[0],
      ).toBe('a|10');
    },
  );

  test.each([
    ['"$"0.00', '[$€-407]0.00'],
    ['0.00" Dr"', '0.00\\ \\C\\r'],
    ['General', '0.00" Cr"'],
  ])('of the formats %s and %s hold the file', async (...formats) => {
    await expect(load(await shown(...formats), PAIRS)).rejects.toThrow(/in B2.* in B3/);
  });

  test('that mean the same load', async () => {
    expect(await load(csv('label,amount / a,€10 / b,EUR 5 / c,7 / d,$0 / e,1e2'), PAIRS)).toHaveLength(5);
    expect(await load(await shown('_($* #,##0.00_)', '[$$-409]0.00;[Red]0', '0.00', '0 "USD"'), PAIRS)).toHaveLength(4);
    expect(await load(await shown('0" Dr";0" Cr"', '0.00" Dr";0.00" Cr"'), PAIRS)).toHaveLength(2);
  });
});

test('a short CSV row is rejected if a number may have moved', async () => {
  const columns = { label: 'text', qty: 'float', amount: 'float' };
  expect((await read(csv('label,qty,amount / a,1,9.5 / b,25.5'), columns)).faults[3]).toContain('wrong column');
  expect((await read(csv('label,qty,amount / a,,9.5 / b,2 / c,3'), columns)).faults).toEqual({});
});
