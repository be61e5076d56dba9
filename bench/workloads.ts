// Generated inputs. Each row is a function of its number, so every run loads the same data.
import { createWriteStream, mkdirSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { setImmediate as yieldToWriter } from 'node:timers/promises';
import ExcelJS from 'exceljs';

export type Row = (string | number | Date | null)[];

export const SCHEMA = 'starload_bench';
export const ITEM_COLUMNS = {
  sku: 'text(25)',
  title: 'text(60)',
  family: 'text(30)',
  cost: 'decimal(19,4)',
  since: 'date',
};
export const SALE_COLUMNS = {
  ticket: 'int',
  sku: 'text(25)',
  branch: 'text(20)',
  tender: 'text(10)',
  sold: 'date',
  sent: 'date',
  units: 'int',
  net: 'decimal(19,4)',
};
export const [ITEM_HEADER, SALE_HEADER] = [Object.keys(ITEM_COLUMNS), Object.keys(SALE_COLUMNS)];
export const STAR_ITEMS = 20_000;

export const day = (offset: number): Date => new Date(Date.UTC(2024, 0, 1 + offset));

/** A number below `limit` that looks random. */
export function pick(row: number, salt: number, limit: number): number {
  const mixed = Math.imul(row ^ Math.imul(salt, 0x9e3779b9), 0x85ebca6b);
  return (Math.imul(mixed ^ (mixed >>> 15), 0xc2b2ae35) >>> 4) % limit;
}

const sku = (item: number): string => `SKU${String(item).padStart(6, '0')}`;

export function item(n: number, since: number, { moved = 0, dearer = 0 } = {}): Row {
  return [sku(n), `Catalogue item ${n}`, `Family ${(n + moved) % 40}`, (500 + (n % 70_000) + dearer) / 100, day(since)];
}

/** One sale in a hundred is of an unknown item, and one in twenty is not sent yet. */
export function sale(n: number): Row {
  const sold = pick(n, 1, 366);
  const tender = ['Cash', 'Card', 'Account'][pick(n, 2, 3)]!;
  const sent = n % 20 === 0 ? null : day(sold + 2);
  return [
    n + 1,
    sku(pick(n, 3, STAR_ITEMS * 1.01)),
    `Branch ${pick(n, 4, 500)}`,
    tender,
    day(sold),
    sent,
    1 + pick(n, 5, 9),
    (100 + pick(n, 6, 500_000)) / 100,
  ];
}

/** How many of the sales that follow the first `rows` are corrections, and how many are new. */
export const laterCounts = (rows: number): { corrected: number; added: number } => ({
  corrected: Math.floor(rows / 5),
  added: Math.floor(rows / 2) - Math.floor(rows / 5),
});

/** One of half as many sales again, which come in no order. */
export function laterSale(rows: number, n: number): Row {
  const { corrected, added } = laterCounts(rows);
  // Multiplying by a prime that is larger than the count gives each place once.
  const place = (n * 179_424_673) % (corrected + added);
  const ticket = place < corrected ? 5 * place + pick(place, 10, 5) : rows + place - corrected;
  return [ticket + 1, ...sale(rows + n).slice(1)];
}

export function* rowsOf(from: number, to: number, row: (n: number) => Row): Generator<Row> {
  for (let n = from; n < to; n++) yield row(n);
}

export function* starItems(): Generator<Row> {
  yield* rowsOf(0, STAR_ITEMS, (n) => item(n, -365));
  yield* rowsOf(0, STAR_ITEMS / 2, (n) => item(n * 2, 182, { dearer: 40 }));
}

export async function writeCsv(file: string, header: readonly string[], rows: Iterable<Row>): Promise<void> {
  mkdirSync(dirname(file), { recursive: true });
  await pipeline(function* () {
    let text = `${header.join()}\n`;
    for (const row of rows) {
      text += `${row.map((value) => (value instanceof Date ? value.toISOString().slice(0, 10) : value)).join()}\n`;
      if (text.length < 1 << 16) continue;
      yield text;
      text = '';
    }
    yield text;
  }, createWriteStream(file));
}

export async function writeWorkbook(file: string, header: readonly string[], rows: Iterable<Row>): Promise<void> {
  mkdirSync(dirname(file), { recursive: true });
  const book = new ExcelJS.stream.xlsx.WorkbookWriter({ filename: file, useSharedStrings: true, useStyles: true });
  const sheet = book.addWorksheet('Data');
  sheet.addRow(header).commit();
  let written = 0;
  for (const row of rows) {
    sheet.addRow(row).commit();
    if (++written % 1000 === 0) await yieldToWriter();
  }
  await book.commit();
}

/** Shares sales equally among files in `folder`. */
export async function writeSales(
  folder: string,
  kind: 'csv' | 'xlsx',
  files: number,
  rows: number,
  row = sale,
): Promise<void> {
  const write = kind === 'csv' ? writeCsv : writeWorkbook;
  for (let file = 0; file < files; file++) {
    const [from, to] = [Math.floor((file * rows) / files), Math.floor(((file + 1) * rows) / files)];
    await write(join(folder, `${basename(dirname(folder))} ${file}.${kind}`), SALE_HEADER, rowsOf(from, to, row));
  }
}

/** An inbox for `STAR`, named after what it holds. */
export async function writeStar(folder: string, kind: 'csv' | 'xlsx', files: number, rows: number): Promise<string> {
  const inbox = join(folder, `${rows} in ${files}`);
  await (kind === 'csv' ? writeCsv : writeWorkbook)(join(inbox, `items/all.${kind}`), ITEM_HEADER, starItems());
  await writeSales(join(inbox, 'sales'), kind, files, rows);
  return inbox;
}

export const by = (dimension: string, column: string): object => ({ dimension, by: [column] });

export const ITEMS_ONLY = {
  feeds: { items: { files: 'items/*', columns: ITEM_COLUMNS } },
  dimensions: {
    item: { feed: 'items', key: ['sku'], type1: ['title', 'family'], type2: ['cost'], effective: 'since' },
  },
};

export const STAR = {
  feeds: { ...ITEMS_ONLY.feeds, sales: { files: 'sales/*', columns: SALE_COLUMNS } },
  dimensions: { ...ITEMS_ONLY.dimensions, branch: { key: ['branch'] }, tender: { key: ['tender'] } },
  facts: {
    sales: {
      feed: 'sales',
      key: ['ticket'],
      asOf: 'sold',
      columns: ['units', 'net'],
      references: {
        item: by('item', 'sku'),
        branch: by('branch', 'branch'),
        tender: by('tender', 'tender'),
        sold: by('calendar', 'sold'),
        sent: by('calendar', 'sent'),
      },
    },
  },
};

export function writeModel(folder: string, model: object): string {
  const file = join(folder, 'model.mjs');
  writeFileSync(file, `export default ${JSON.stringify({ name: SCHEMA, ...model })};\n`);
  return file;
}
