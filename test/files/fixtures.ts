import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { crc32, deflateRawSync } from 'node:zlib';
import ExcelJS from 'exceljs';
import { afterAll } from 'vitest';
import { parseModel } from '../../lib/model/parse.ts';
import { textOf } from '../../lib/sources/files/book.ts';
import { openBook } from '../../lib/sources/files/open-book.ts';
import { readFileRecords } from '../../lib/sources/files/read-file.ts';
import { cellIn } from '../../lib/sources/grid-cell.ts';

const folder = mkdtempSync(join(tmpdir(), 'starload-files-'));
let count = 0;
afterAll(() => rmSync(folder, { recursive: true }));

/** A file with no extension, since names have no say. */
export function save(content) {
  const path = join(folder, String(count++));
  writeFileSync(path, content);
  return path;
}

/** The text of lines drawn as `a / b`. */
export const csv = (drawn) => `${drawn.split(/ ?\/ ?/).join('\n')}\n`;

export function feedOf(columns, settings = {}) {
  const name = Object.keys(columns)[0];
  return parseModel({
    name: 'test',
    feeds: { rows: { files: '*', columns, ...settings } },
    facts: { rows: { feed: 'rows', reupload: 'append', columns: [name] } },
  }).feeds[0];
}

/** Each record's loaded cells as `a|b`, the faults by row, and the counts of what was passed over. */
export async function collect(batches) {
  const result = { rows: [], faults: {}, passedOver: {} };
  for await (const { grid, records, passedOver = {} } of batches) {
    for (const { row, cells, fault } of records) {
      if (fault) result.faults[row] = fault;
      else
        result.rows.push(
          grid.positions.map((at, i) => (at === null ? '∅' : textOf(cellIn(grid, i, { row, cells })))).join('|'),
        );
    }
    for (const [kind, rows] of Object.entries(passedOver))
      result.passedOver[kind] = (result.passedOver[kind] ?? 0) + rows;
  }
  return result;
}

export const read = (content, columns, settings = {}) =>
  collect(readFileRecords(save(content), feedOf(columns, settings)));

/** The first sheet's cells, with no search for a header. */
export async function rawCells(content) {
  const book = await openBook(save(content));
  try {
    const rows = [];
    for await (const batch of book.sheets[0].rows()) rows.push(...batch.map(({ cells }) => cells));
    return rows;
  } finally {
    book.close();
  }
}

/** A workbook from exceljs: { sheet name: rows }. A cell may be { value, numFmt }. */
export async function workbook(sheets, finish = (_book) => {}) {
  const book = new ExcelJS.Workbook();
  for (const [name, rows] of Object.entries(sheets)) {
    const sheet = book.addWorksheet(name);
    rows.forEach((row, r) =>
      row.forEach((cell, c) => Object.assign(sheet.getCell(r + 1, c + 1), cell?.numFmt ? cell : { value: cell })),
    );
  }
  finish(book);
  return Buffer.from(await book.xlsx.writeBuffer());
}

const le = (bytes, ...values) =>
  Buffer.concat(values.map((value) => Buffer.from(new Uint32Array([value]).buffer).subarray(0, bytes)));

/** A zip file. `lies` overrides what the directory says of a part: its `crc`, `size` or `flags`. */
export function zip(parts, lies = {}) {
  const [bodies, directory] = [[], []];
  let offset = 0;
  for (const [path, content] of Object.entries(parts)) {
    const [name, bytes] = [Buffer.from(path), Buffer.from(content)];
    const packed = deflateRawSync(bytes, { level: 1 });
    const { crc = crc32(bytes), size = bytes.length, flags = 0 } = lies[path] ?? {};
    const common = [le(2, 20, flags, 8, 0, 33), le(4, crc, packed.length, size), le(2, name.length, 0)];
    bodies.push(Buffer.concat([le(4, 0x04034b50), ...common, name, packed]));
    directory.push(Buffer.concat([le(4, 0x02014b50), le(2, 20), ...common, le(2, 0, 0, 0), le(4, 0, offset), name]));
    offset += bodies.at(-1).length;
  }
  const listing = Buffer.concat(directory);
  const end = [le(4, 0x06054b50, 0), le(2, bodies.length, bodies.length), le(4, listing.length, offset), le(2, 0)];
  return Buffer.concat([...bodies, listing, ...end]);
}

export const SHEET = 'xl/worksheets/sheet1.xml';

/** The parts of a workbook around one sheet's rows. Style 1 is a date. */
export function parts(rows, { strings = '', settings = '', after = '' } = {}) {
  const link = (id, type, target) =>
    `<Relationship Id="${id}" Type="http://x/relationships/${type}" Target="${target}"/>`;
  return {
    '_rels/.rels': `<Relationships>${link('a', 'officeDocument', 'xl/workbook.xml')}</Relationships>`,
    'xl/workbook.xml': `<workbook><sheets><sheet name="Data" sheetId="1" r:id="a"/></sheets>${settings}</workbook>`,
    'xl/_rels/workbook.xml.rels': `<Relationships>${link('a', 'worksheet', 'worksheets/sheet1.xml')}${link('b', 'styles', '/xl/styles.xml')}${link('c', 'sharedStrings', 'sharedStrings.xml')}</Relationships>`,
    [SHEET]: `<worksheet><sheetData>${rows}</sheetData>${after}</worksheet>`,
    'xl/styles.xml': '<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs></styleSheet>',
    'xl/sharedStrings.xml': `<sst>${strings}</sst>`,
  };
}

export const inline = (text, address = '') =>
  `<c ${address && `r="${address}" `}t="inlineStr"><is><t>${text}</t></is></c>`;
