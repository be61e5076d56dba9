import * as XLSX from '@e965/xlsx';
import { describe, expect, test } from 'vitest';
import { textOf } from '../../lib/sources/files/book.ts';
import { LIMITS } from '../../lib/sources/files/limits.ts';
import { rawCells, read, zip } from './fixtures.ts';
import { ods, odsCell, odsContent, odsRow, xmlCell, xmlRow, xmlSpreadsheet } from './markup-fixtures.ts';

const COLUMNS = { name: 'text', amount: 'decimal(9,2)' };
const date = (iso) => expect.objectContaining({ kind: 'date', iso });
const shown = async (content) => (await rawCells(content)).map((cells) => Array.from(cells, textOf).join('|'));

describe('a web page', () => {
  test.each([
    ['no type is guessed', '<tr><td>00420<td>03/04/2024<td>1,234<td>TRUE<td>1E5', ['00420|03/04/2024|1,234|TRUE|1E5']],
    ['entities', '<tr><td>Caf&eacute; &amp;lt;<td>&#8364;&#45;5<td>&nbsp;<td>&#x1F600;', ['Café &lt;|€-5||😀']],
    ['markup in a cell', '<tr><td>\n Acme <b>Ltd</b> <br> Hull<td>100<sup>1</sup>', ['Acme Ltd\nHull|100 1']],
    ['careless tags', "<TR><input><TD/><TD title='a>b'><font>a<TD>b</font>c</TR><tr><td>d", ['|a|bc', 'd']],
    ['what is not shown', '<!-- <tr><td>x --><tr><td>a<script>"<td>"</script><style>b{}</style>', ['a']],
    ['spans', '<tr><td rowspan=2 colspan=2>a<td>b<tr><td>c<tr><td>d', ['a||b', '||c', 'd']],
    ['a value in a table of its own', '<tr><td>a<td><table><tr><td><td>1</table><td>b', ['a|1|b']],
    ['a table that frames others', '<tr><td>T<table><tr><td>a<td>b</table><tr><td>c', ['T', 'a|b', 'c']],
    ["Excel's mark for text", '<tr><td>=&quot;0045&quot;', ['0045']],
  ])('%s', async (_, rows, expected) => {
    expect(await shown(`<table>${rows}</table>`)).toEqual(expected);
  });

  test('keeps a row together across a stray end tag', async () => {
    const page = '<body><div><table><tr><td>a</div></td><td>1</td></tr><tr><td>b<td>2</table></body>';
    expect(await shown(page)).toEqual(['a|1', 'b|2']);
  });

  test('is one sheet, whatever the feed calls it, with its pages below each other', async () => {
    const page = (name) => `<table><tr><th>Name<th>Amount<tr><td rowspan=9>${name}<td>1<tr><td>5</table>`;
    const { rows, passedOver } = await read(`<b>Sales</b>${page('a')}${page('b')}`, COLUMNS, { sheet: 'Sales' });
    expect(rows).toEqual(['a|1', 'a|5', 'b|1', 'b|5']);
    expect(passedOver).toEqual({ title: 1, 'repeated header': 1 });
  });

  test.each([
    ['that it declares', Buffer.from('<meta charset="windows-1252"><table><td>\x80</table>', 'latin1')],
    ['UTF-8 against its word', '<meta charset="iso-8859-1"><table><td>€</table>'],
    ['UTF-16', Buffer.from('\ufeff<html><table><td>€</table>', 'utf16le')],
  ])('is read in the encoding: %s', async (_, content) => {
    expect(await shown(content)).toEqual(['€']);
  });
});

describe('an XML Spreadsheet', () => {
  const styles =
    '<Styles><Style ss:ID="a"><NumberFormat ss:Format="Short Date"/></Style><Style ss:ID="b" ss:Parent="a"/>' +
    '<Style ss:ID="c" ss:Parent="a"><NumberFormat ss:Format="0000"/></Style></Styles>';

  test.each([
    [xmlCell('String', '00420'), '00420'],
    [xmlCell('String', '<![CDATA[a <b> & c]]>'), 'a <b> & c'],
    [xmlCell('String', '<B>a</B> &lt;b&gt;&#10;&#128512; _x0041_ &amp;#65;'), 'a <b>\n😀 _x0041_ &#65;'],
    ["<Cell><Data ss:Type = 'Number'> -1.5 </Data></Cell>", -1.5],
    [xmlCell('Number', ''), undefined],
    [xmlCell('Number', '1,5'), '1,5'],
    [xmlCell('Number', '12345678901234567'), '12345678901234567'],
    [xmlCell('Number', 45322, 'ss:StyleID="b"'), date('2024-01-31T00:00:00')],
    [xmlCell('Number', 45, 'ss:StyleID="c"'), { kind: 'padded', value: 45, shown: '0045' }],
    [xmlCell('DateTime', '2024-01-31T09:30:00.000'), date('2024-01-31T09:30:00')],
    [xmlCell('DateTime', '1899-12-31T12:00:00.000'), { kind: 'time', clock: '12:00:00', days: 0.5 }],
    [xmlCell('DateTime', '2024-02-30T00:00:00'), '2024-02-30T00:00:00'],
    [xmlCell('DateTime', '03/04/2024'), '03/04/2024'],
    [xmlCell('Boolean', 1), true],
    [xmlCell('Error', '#N/A'), { kind: 'error', code: '#N/A' }],
    [xmlCell('Error', '#SPILL!'), { kind: 'error', code: '#VALUE!' }],
    ['<Cell ss:Formula="=1+1"/>', { kind: 'uncalculated' }],
    ['<Cell><Comment><Data>why</Data></Comment></Cell>', undefined],
  ])('reads %s', async (cell, expected) => {
    expect((await rawCells(xmlSpreadsheet(xmlRow('a', cell), { before: styles })))[0][1]).toEqual(expected);
  });

  test('keeps each value in its column', async () => {
    const row = xmlRow('<Cell ss:MergeAcross="1"/>', 'c', xmlCell('String', 'e', 'ss:Index="5"'), '<Cell/>', 'g');
    expect(await shown(xmlSpreadsheet(row))).toEqual(['||c||e||g']);
  });

  test('passes over a hidden sheet, and reads its declared code page', async () => {
    const header = xmlRow('name', 'amount');
    const after =
      `<Worksheet ss:Name="Old"><Table>${header}${xmlRow('b', 2)}</Table>` +
      '<WorksheetOptions><Visible>SheetHidden</Visible></WorksheetOptions></Worksheet>';
    const declaration = '<?xml version="1.0" encoding="ISO-8859-1"?>';
    const file = Buffer.from(xmlSpreadsheet(header + xmlRow('é', 1), { after, declaration }), 'latin1');
    expect((await read(file, COLUMNS)).rows).toEqual(['é|1']);
  });
});

describe('an .ods', () => {
  const styles =
    '<number:number-style style:name="N"><number:number number:min-integer-digits="4"/></number:number-style>' +
    '<style:style style:name="code" style:family="table-cell" style:data-style-name="N"/>' +
    '<style:style style:name="bold" style:family="table-cell" style:parent-style-name="code"/>' +
    '<style:style style:name="unseen" style:family="table"><style:table-properties table:display="false"/></style:style>';

  test.each([
    [odsCell('string', '', '00420'), '00420'],
    [odsCell('string', '', 'a<text:s text:c="2"/><text:span>="é"</text:span></text:p><text:p>&lt;'), 'a  ="é"\n<'],
    ['<table:table-cell office:value-type="currency" office:currency="EUR" office:value="1.5"/>', 1.5],
    [odsCell('percentage', 'office:value="0.125"', '13%'), 0.125],
    [odsCell('float', 'office:value="45" table:style-name="bold"'), { kind: 'padded', value: 45, shown: '0045' }],
    [odsCell('date', 'office:date-value="2024-01-31T09:30:00"', '31/01/24'), date('2024-01-31T09:30:00')],
    [odsCell('date', 'office:date-value="1850-01-31"'), '1850-01-31'],
    [odsCell('time', 'office:time-value="PT36H00M00S"'), { kind: 'time', clock: '36:00:00', days: 1.5 }],
    [odsCell('boolean', 'office:boolean-value="false"', 'FALSCH'), false],
    [odsCell('float', 'office:value="0" table:formula="of:=1/0"', '#DIV/0!'), { kind: 'error', code: '#DIV/0!' }],
    [odsCell('string', 'table:formula="of:=X()"', 'Err:502'), { kind: 'error', code: '#VALUE!' }],
    ['<table:table-cell table:formula="of:=1+1"/>', { kind: 'uncalculated' }],
    ['<table:table-cell><office:annotation><text:p>why</text:p></office:annotation></table:table-cell>', undefined],
  ])('reads %s', async (cell, expected) => {
    expect((await rawCells(ods(odsContent(odsRow('a', cell), { styles }))))[0][1]).toEqual(expected);
  });

  test("writes out repeats, under their columns' formats, and passes over the empty rest of the sheet", async () => {
    const rest = '<table:table-cell table:number-columns-repeated="16000"></table:table-cell>';
    const rows =
      '<table:table-column/><table:table-column table:default-cell-style-name="code"/>' +
      `<table:table-row table:number-rows-repeated="2">${odsCell('float', 'office:value="7" table:number-columns-repeated="2"')}${rest}</table:table-row>` +
      `<table:table-row table:number-rows-repeated="1048574">${rest}</table:table-row>`;
    expect(await shown(ods(odsContent(rows, { styles })))).toEqual(['7|0007', '7|0007']);
  });

  test('passes over a hidden sheet unless it is named', async () => {
    const header = odsRow('name', 'amount');
    const after = `<table:table table:name="P&amp;L" table:style-name="unseen">${header}${odsRow('b', 2)}</table:table>`;
    const file = ods(odsContent(header + odsRow('a', 1), { styles, after }));
    expect((await read(file, COLUMNS, { sheet: '*' })).rows).toEqual(['a|1']);
    expect((await read(file, COLUMNS, { sheet: 'P&L' })).rows).toEqual(['b|2']);
  });
});

test.each(['ods', 'fods', 'xlml', 'html'])('a %s file that SheetJS wrote has its rows and merges', async (bookType) => {
  const sheet = XLSX.utils.aoa_to_sheet([
    ['name', 'amount'],
    ['007', 1.5],
    [null, 4],
  ]);
  sheet['!merges'] = [XLSX.utils.decode_range('A2:A3')];
  const file = XLSX.write(XLSX.utils.book_new(sheet), { bookType, type: 'buffer' });
  expect((await read(file, COLUMNS)).rows).toEqual(['007|1.5', '007|4']);
});

const repeated = (rows, columns, text = 'x') =>
  ods(
    odsContent(
      `<table:table-row table:number-rows-repeated="${rows}">` +
        `${odsCell('string', `table:number-columns-repeated="${columns}"`, text)}</table:table-row>`,
    ),
  );

test.each([
  ['a web page that is cut off', () => '<table><tr><td>name<td>amount<tr><td>a<td>12', /cut off/],
  ['a table beside values', () => '<table><td>a<td><table><td>b<td>c</table></table>', /table inside a cell/],
  ['endless nesting', () => '<div>'.repeat(5000), /nested too deeply/],
  ['endless spans', () => `<table>${'<td colspan=1000>'.repeat(20)}</table>`, /16,384 columns/],
  ['XML rows out of order', () => xmlSpreadsheet('<Row ss:Index="5"/><Row ss:Index="4"/>'), /out of order/],
  ['a far XML row', () => xmlSpreadsheet('<Row ss:Index="99999999"><Cell/></Row>'), /1,048,576 rows/],
  ['a DTD', () => xmlSpreadsheet('', { declaration: '<!DOCTYPE a [<!ENTITY b "c">]>' }), /DTD/],
  ['an .ods of repeated cells', () => repeated(1_000_000, 1000), /past the limit of [\d,]+ cells/],
  ['an .ods of repeated long text', () => repeated(1000, 1, 'x'.repeat(900_000)), /past the limit of \d+ MB/],
  ['an .ods of repeated spaces', () => repeated(1, 1, '<text:s text:c="999999999"/>'), /1,000,000 characters/],
  ['a large .ods', () => zip({ 'content.xml': 'x' }, { 'content.xml': { size: LIMITS.markupBytes + 1 } }), /Unpacked/],
  ['an encrypted .ods', () => ods('x', { 'META-INF/manifest.xml': '<m><manifest:encryption-data/></m>' }), /password/],
])('%s is refused', async (_, make, words) => {
  await expect(read(make(), COLUMNS)).rejects.toMatchObject({
    name: 'InputError',
    message: expect.stringMatching(words),
  });
});
