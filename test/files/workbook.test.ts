import * as XLSX from '@e965/xlsx';
import { describe, expect, test } from 'vitest';
import { textOf } from '../../lib/sources/files/book.ts';
import { inline, parts, rawCells, read, SHEET, workbook, zip } from './fixtures.ts';

const cellsOf = async (row, options = {}) => (await rawCells(zip(parts(`<row r="1">${row}</row>`, options))))[0];
const date = (iso) => expect.objectContaining({ kind: 'date', iso });

describe('a number', () => {
  test.each([
    [45322, 'dd/mm/yyyy', date('2024-01-31T00:00:00')],
    [45322 + 34200.25 / 86400, 'yyyy-mm-dd hh:mm:ss.000', date('2024-01-31T09:30:00.25')],
    [45322 + 86399.9996 / 86400, '[$-409]d-mmm-yy;@', date('2024-02-01T00:00:00')],
    [59, 'd/m/yy', date('1900-02-28T00:00:00')],
    [60, 'd/m/yy', 60],
    [61, 'd/m/yy', date('1900-03-01T00:00:00')],
    [20240131, 'd/m/yy', 20240131],
    [0.75, 'h:mm AM/PM', { kind: 'time', clock: '18:00:00', days: 0.75 }],
    [1.5, '[h]:mm', { kind: 'time', clock: '36:00:00', days: 1.5 }],
    [0.12, '0%', 0.12],
    [5, '[Red]0.0" days"', 5],
    [5, '#,##0.00\\ [$DKK];[Red]-0', 5],
    [5, '0.00E+00', 5],
    [123, '00000', { kind: 'padded', value: 123, shown: '00123' }],
    [1234567, '000\\-00\\-0000', { kind: 'padded', value: 1234567, shown: '001-23-4567' }],
    [123456, '00000', 123456],
  ])('%d under the format %s', async (value, numFmt, expected) => {
    expect(await rawCells(await workbook({ Data: [[{ value, numFmt }]] }))).toEqual([[expected]]);
  });

  test('counts from 1904 where the workbook says so', async () => {
    const cells = await cellsOf('<c s="1"><v>1</v></c>', { settings: '<workbookPr date1904="true"/>' });
    expect(cells).toEqual([date('1904-01-02T00:00:00')]);
  });
});

test('formulas give their stored result, and say when there is none', async () => {
  const row =
    '<c><f>1+1</f><v>2</v></c><c t="e"><f>1/0</f><v>#DIV/0!</v></c><c><f>A1</f><v/></c><c t="str"><f>""</f><v/></c><c t="b"><v>0</v></c>';
  expect(await cellsOf(row)).toEqual([
    2,
    { kind: 'error', code: '#DIV/0!' },
    { kind: 'uncalculated' },
    undefined,
    false,
  ]);
});

test('a zero that a library stored in place of a result is no result', async () => {
  const row = '<c><f>B1*2</f><v>0</v></c><c><v>0</v></c>';
  expect(await cellsOf(row)).toEqual([0, 0]);
  expect(await cellsOf(row, { settings: '<calcPr calcId="124519" fullCalcOnLoad="1"/>' })).toEqual([
    { kind: 'uncalculated' },
    0,
  ]);
});

test('ISO dates keep their milliseconds', async () => {
  const row = ['2024-01-31', '2024-01-31T09:30:10.50Z', '2024-02-30']
    .map((text) => `<c t="d"><v>${text}</v></c>`)
    .join('');
  expect(await cellsOf(row)).toEqual([date('2024-01-31T00:00:00'), date('2024-01-31T09:30:10.5'), '2024-02-30']);
});

test('hidden rows, and rows written in pieces, are data', async () => {
  const rows =
    '<row r="1" hidden="1"><c r="A1"><v>1</v></c></row><row r="1"><c r="B1"><v>2</v></c></row><row><c><v>3</v></c></row>';
  expect(await rawCells(zip(parts(rows)))).toEqual([[1, 2], [3]]);
});

test('parts may be in UTF-16', async () => {
  const all = parts(`<row>${inline('Łódź')}</row>`);
  expect(await rawCells(zip({ ...all, [SHEET]: Buffer.from(`\ufeff${all[SHEET]}`, 'utf16le') }))).toEqual([['Łódź']]);
});

test('a large table of shared strings gives each one back', async () => {
  const text = (i) => (i % 7 === 0 ? '' : `${i % 3 ? 'x' : 'é'}${i}`.padEnd(i % 1000 ? 45 : 3000, '.'));
  const strings = Array.from({ length: 300_000 }, (_, i) => `<si><t>${text(i)}</t></si>`).join('');
  const rows = Array.from({ length: 300_000 }, (_, i) => `<row><c><v>1</v></c><c t="s"><v>${i}</v></c></row>`).join('');
  const cells = await rawCells(zip(parts(rows, { strings })));
  expect([cells.length, cells.findIndex((row, i) => textOf(row[1]) !== text(i))]).toEqual([300_000, -1]);
});

test('a value that a merge hides is not counted', async () => {
  const rows = `<row>${inline('name')}${inline('amount')}</row><row>${inline('a')}<c><v>5</v></c></row><row>${inline('b')}<c><v>5</v></c></row>`;
  const file = zip(parts(rows, { after: '<mergeCells><mergeCell ref="B2:B3"/></mergeCells>' }));
  expect((await read(file, { name: 'text', amount: 'int' })).rows).toEqual(['a|5', 'b|']);
});

describe.each(['xls', 'xlsb'])('an .%s workbook', (bookType) => {
  function binary(rows, finish = (_sheet) => {}) {
    const sheet = XLSX.utils.aoa_to_sheet(rows);
    finish(sheet);
    return XLSX.write(XLSX.utils.book_new(sheet, 'Data'), { bookType, type: 'buffer' });
  }

  test('gives the cells that an .xlsx would', async () => {
    const row = [
      '00420',
      1.5,
      true,
      { t: 'n', v: 45322, z: 'dd/mm/yyyy' },
      { t: 'n', v: 7, z: '000' },
      { t: 'e', v: 7 },
    ];
    expect(await rawCells(binary([row]))).toEqual([
      [
        '00420',
        1.5,
        true,
        date('2024-01-31T00:00:00'),
        { kind: 'padded', value: 7, shown: '007' },
        { kind: 'error', code: '#DIV/0!' },
      ],
    ]);
  });

  test('has its merges filled', async () => {
    const file = binary(
      [
        ['name', 'amount'],
        ['a', 1],
        [null, 2],
      ],
      (sheet) => (sheet['!merges'] = [XLSX.utils.decode_range('A2:A3')]),
    );
    expect((await read(file, { name: 'text', amount: 'int' })).rows).toEqual(['a|1', 'a|2']);
  });

  test('that is cut off is refused, never read in part', async () => {
    const file = binary(Array.from({ length: 500 }, (_, i) => [i, `name ${i}`]));
    for (const share of [0.001, 0.1, 0.3, 0.5, 0.7, 0.9, 0.97]) {
      await expect(rawCells(file.subarray(0, Math.floor(file.length * share)))).rejects.toThrow(/cut off/);
    }
  });
});
