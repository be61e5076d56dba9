import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { sql, tablesIn } from '../../lib/databases/sql.ts';
import { startLoad } from '../../lib/ledger/loads.ts';
import { findFiles } from '../../lib/ledger/part.ts';
import { openMigrated } from '../../lib/migrate/migrate.ts';
import { erase } from '../../lib/run/erase.ts';
import { inFolder } from '../../lib/run/local/places.ts';
import { IN_FOLDER, stageInSections } from '../../lib/run/local/stage-in-sections.ts';
import { cutFile, mayBeCut } from '../../lib/staging/sections/cut-file.ts';
import { joinSections } from '../../lib/staging/sections/join-sections.ts';
import { stageSection } from '../../lib/staging/sections/stage-section.ts';
import { stageParts } from '../../lib/staging/stage.ts';
import { onEachDatabase } from '../support/databases.ts';
import { ref, runCli, TestWarehouse } from '../support/warehouse.ts';

const RUNS = { embedded: 3, postgres: 30, mssql: 2 };
const HEADER = ['note', 'id', 'sku', 'sold', 'amount'];

const model = (feed = {}) => ({
  calendar: { from: '2024-01-01', to: '2024-12-31' },
  feeds: {
    colours: { files: 'colours/*', columns: { code: 'text(9)', colour: 'text(9)' } },
    orders: {
      files: 'orders/*',
      encoding: 'windows-1252',
      rejects: { max: '40%' },
      clean: { futureDates: 'null' },
      columns: {
        note: 'text(40)',
        id: 'int',
        sku: 'text(9)',
        sold: 'date',
        amount: 'decimal(19,4)',
        corner: { type: 'text(99)', cell: 'A1' },
        line: { type: 'int', derive: (row, input) => (row.id % 7 === 0 ? input.row : null) },
      },
      lookups: [{ feed: 'colours', on: { sku: 'code' }, take: ['colour'], missing: 'null' }],
      where: (row) => row.id % 11 !== 0,
      checks: { some: ({ rows }) => rows > 9 },
      ...feed,
    },
  },
  dimensions: {
    item: { key: ['sku'] },
    paper: { feed: 'orders', key: ['id'], type2: ['note'], missing: 'close', duplicates: 'last' },
  },
  facts: {
    orders: {
      feed: 'orders',
      key: ['id'],
      reupload: 'replace',
      columns: ['note', 'amount', 'line', 'colour', 'corner'],
      references: { item: ref('item', 'sku'), sold: ref('calendar', 'sold') },
    },
  },
});

const pick = (...weighted) =>
  fc.oneof(...weighted.map(([weight, value]) => ({ weight, arbitrary: fc.constant(value) })));
const rows = fc.record({
  kind: pick([40, 'data'], [2, 'empty'], [2, 'same id'], [1, 'wide'], [1, 'bad date'], [1, 'header'], [1, 'subtotal']),
  note: fc.constantFrom(
    'plain',
    'two\nlines',
    'a\n7,S1,2024-01-01,5\nb',
    'say "hi"',
    'Ünï €',
    '\ufeffmark',
    '\u0a0a\u0100',
    '',
  ),
  sku: fc.constantFrom('S1', 's1', 'S2', 'S3', 'Ñ4', ''),
  sold: pick([8, '2024-03-01'], [1, '2019-05-05'], [1, '2999-01-01']),
  cents: fc.integer({ min: -5000, max: 99_999 }),
});
const files = fc.record({
  rows: fc.array(rows, { minLength: 12, maxLength: 70, size: 'max' }),
  top: fc.constantFrom('', 'title', 'sep'),
  end: pick([3, 'line end'], [3, 'total'], [1, 'wrong total'], [1, 'no line end'], [1, 'cut off']),
  // How amounts are written in the file's first and second half.
  amounts: pick(
    [8, ['#.#', '#.#']],
    [2, ['#,#', '#,#']],
    [2, ['$#.#', '#.#']],
    [1, ['#.#0', '#.#']],
    [1, ['#.#', '#,#']],
    [1, ['#.#0', '#,#']],
    [1, ['$#.#', '£#.#']],
    [1, ['#.#', '#.# Cr']],
  ),
  separator: fc.constantFrom(',', ';', '\t'),
  lineEnd: fc.constantFrom('\n', '\r\n', '\r', '\r\r\n'),
  encoding: fc.constantFrom('utf-8', 'marked utf-8', 'latin1', 'utf-16le', 'utf-16be'),
  sectionBytes: fc.integer({ min: 100, max: 700 }),
});

function bytesOf({ rows, top, end, amounts, separator, lineEnd, encoding }) {
  const spelt = (cents, form) => {
    const digits = (cents / 100).toFixed(2).split('.');
    return form.replaceAll('#', () => digits.shift());
  };
  const lines = [...(top === 'title' ? [['Orders of March'], []] : []), HEADER];
  let [total, subtotal] = [0, 0];
  for (const [place, { kind, note, sku, sold, cents }] of rows.entries()) {
    const amount = spelt(cents, amounts[Number(place * 2 > rows.length)]);
    if (kind === 'empty' || kind === 'header') lines.push(kind === 'empty' ? [] : HEADER);
    else if (kind === 'subtotal') [subtotal] = [0, lines.push(['Subtotal', '', '', '', spelt(subtotal, amounts[0])])];
    else {
      const cells = [note, kind === 'same id' ? 3 : place + 1, sku, kind === 'bad date' ? 'soon' : sold, amount];
      lines.push(kind === 'wide' ? [...cells, 'more'] : cells);
      [total, subtotal] = [total + cents, subtotal + cents];
    }
  }
  if (end.endsWith('total'))
    lines.push(['Total', '', '', '', spelt(total + (end === 'total' ? 0 : 777_777), amounts[0])]);
  if (end === 'cut off') lines.push(['last', 999]);
  const quoted = (cell) => (/[",\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  const body = lines.map((cells) => cells.map(String).map(quoted).join(separator)).join(lineEnd);
  const text = `${top === 'sep' ? `sep=${separator}${lineEnd}` : ''}${body}${/^(no|cut)/.test(end) ? '' : lineEnd}`;
  if (encoding === 'latin1') return Buffer.from(text.replace(/[^\0-ÿ]/g, '?'), 'latin1');
  if (encoding.endsWith('8')) return Buffer.from(encoding === 'utf-8' ? text : `\ufeff${text}`);
  const wide = Buffer.from(`\ufeff${text}`, 'utf16le');
  return encoding === 'utf-16le' ? wide : wide.swap16();
}

const PLAIN = `${HEADER.join()}\n${Array.from({ length: 40 }, (_, i) => `n,${i + 1},S${i % 3},2024-03-01,${i}.25\n`).join('')}`;

onEachDatabase('a file in sections', (target) => {
  async function setUp(feed?) {
    const w = new TestWarehouse(target, model(feed));
    w.put('colours/all.csv', 'code,colour\nS1,red\nS2,blue');
    await w.load();
    const warehouse = await openMigrated(w.db, w.model);
    const load = await startLoad(warehouse, { startedBy: 'a test' });
    async function deliver(path, content) {
      w.put(path, content);
      await inFolder(w.inbox, undefined).discover(warehouse, load, w.model.feeds);
      return (await findFiles(w.db, warehouse.ledger, sql`path = ${path}`)).at(-1);
    }
    async function cut(part) {
      const sections = [];
      const id = await cutFile(warehouse, part, { ...IN_FOLDER, sectionBytes: 300 }, (section) =>
        sections.push(section),
      );
      return { id, sections };
    }
    async function expectTidy() {
      expect(await w.rows('select section_no from $_etl.sections')).toEqual([]);
      expect([...(await tablesIn(w.db, `${w.name}_etl`))].filter((name) => name.startsWith('stage_'))).toEqual([]);
    }
    return { w, warehouse, deliver, cut, expectTidy };
  }

  /** All that staging has left of a part, which is pending again afterwards. */
  async function takeStaged(w, { part_id }) {
    const of = (table) => `from $_etl.${table} where part_id = ${part_id}`;
    const [{ stage_table, settled_at: _, ...part }] = await w.db.query(`select * ${of('parts')}`.replace('$', w.name));
    const found = { part };
    for (const table of ['rejects', 'reject_counts', 'lookup_uses']) {
      found[table] = await w.rows(`select * ${of(table)}`);
      await w.rows(`delete ${of(table)}`);
    }
    if (stage_table) {
      found.rows = await w.rows(`select * from $_etl.${stage_table}`);
      // A member may be mentioned more than once, and its first mention counts.
      found.mentions = await w.rows(`select _dimension, _match, _row, _spelt0 from $_etl.${stage_table}_mentions m
        where _row = (select min(_row) from $_etl.${stage_table}_mentions o where o._match = m._match)`);
      await w.rows(`drop table $_etl.${stage_table}, $_etl.${stage_table}_mentions`);
    }
    await w.rows(`update $_etl.parts set state = 'pending', reason = null, stage_table = null, fingerprint = null,
      key_spans = null, sheets = null, passed_over = null, rows_read = 0, rows_filtered = 0, rows_rejected = 0 where part_id = ${part_id}`);
    return found;
  }

  it('is staged exactly as in one piece, though its sections come twice', async () => {
    const { w, warehouse, deliver } = await setUp();
    const { STARLOAD_TEST_SEED: seed = 17, STARLOAD_TEST_RUNS: runs = RUNS[target.kind] } = process.env;
    let [delivered, joined] = [0, 0];
    const property = fc.asyncProperty(files, async (file) => {
      const part = await deliver(`orders/${++delivered}.csv`, bytesOf(file));
      await stageParts(warehouse, [part.part_id], IN_FOLDER);
      const whole = await takeStaged(w, part);

      let rowsRead = 0;
      const options = { ...IN_FOLDER, sectionBytes: file.sectionBytes, onRows: (count) => (rowsRead += count) };
      const twice = (section) => Promise.all([1, 2].map(() => stageSection(warehouse, section, options)));
      await stageInSections(warehouse, part, options, [twice]);
      const inSections = await takeStaged(w, part);
      const [, second] = file.amounts;
      const isMixed = second !== '#.#' && second !== file.amounts[0];
      // Of a fault in the table and one in a column, either may be named.
      if (isMixed && whole.part.state === 'held' && whole.part.rows_read === 0)
        whole.part.reason = inSections.part.reason;
      expect(inSections).toEqual(whole);
      if (isMixed || whole.part.state !== 'staged') return;
      expect(rowsRead).toBe(whole.part.rows_read);
      joined++;
    });
    await fc.assert(property, { seed: Number(seed), numRuns: Number(runs), endOnFailure: true });
    expect(joined).toBeGreaterThan(Number(runs) / 4);
  }, 600_000);

  it('appears only once all its sections are staged, in any order, and the cut that lost is dropped', async () => {
    const { w, warehouse, deliver, cut, expectTidy } = await setUp();
    const part = await deliver('orders/a.csv', PLAIN);
    const [lost, { id, sections }] = [await cut(part), await cut(part)];
    await stageSection(warehouse, lost.sections[0], IN_FOLDER);
    expect(sections.length).toBeGreaterThan(2);
    for (const section of sections.toReversed()) {
      expect(await joinSections(warehouse, id, IN_FOLDER)).toEqual({ parts: [] });
      await stageSection(warehouse, section, IN_FOLDER);
    }
    expect((await joinSections(warehouse, id, IN_FOLDER)).parts).toMatchObject([{ state: 'staged', rows_read: 40 }]);
    expect(await joinSections(warehouse, id, IN_FOLDER)).toEqual({ parts: [] });
    await stageSection(warehouse, sections[0], IN_FOLDER);
    await w.load();
    await w.expect('select count(*) as n, sum(amount) as amount from $.fact_orders', '37 | 726.25');
    await expectTidy();
  });

  it('loads nothing of a version that is replaced between its sections', async () => {
    const { w, warehouse, deliver, cut, expectTidy } = await setUp();
    const { id, sections } = await cut(await deliver('orders/a.csv', PLAIN));
    await stageSection(warehouse, sections[0], IN_FOLDER);
    w.put('orders/a.csv', readFileSync(join(w.inbox, 'orders/a.csv'), 'utf8').replaceAll('.25', '.75'));
    for (const section of sections) await stageSection(warehouse, section, IN_FOLDER);
    expect((await joinSections(warehouse, id, IN_FOLDER)).doubt).toMatch(/changed/);
    await w.load();
    await w.expect('select count(*) as n, sum(amount) as amount from $.fact_orders', '37 | 744.75');
    await expectTidy();
  });

  if (target.kind !== 'postgres') return;

  it('rejects decimal commas that come long after its decimal points', async () => {
    const { warehouse, deliver } = await setUp();
    const part = await deliver('orders/a.csv', PLAIN.replace(/,(3\d)\.25/g, ',"$1,25"'));
    await stageInSections(warehouse, part, { ...IN_FOLDER, sectionBytes: 1 }, []);
    const staged = await findFiles(warehouse.db, warehouse.ledger, sql`part_id = ${part.part_id}`);
    expect(staged).toMatchObject([{ rows_read: 40, rows_rejected: 10 }]);
  });

  it('is not carried on under another model', async () => {
    const { w, warehouse, deliver, cut } = await setUp();
    const { id, sections } = await cut(await deliver('orders/a.csv', PLAIN));
    for (const section of sections) await stageSection(warehouse, section, IN_FOLDER);
    w.setModel(model({ where: (row) => row.id > 5 }));
    expect(await joinSections(await openMigrated(w.db, w.model), id, IN_FOLDER)).toEqual({ parts: [] });
  });

  it('leaves no value of an erased member in a cut that was abandoned', async () => {
    const { w, warehouse, deliver, cut, expectTidy } = await setUp();
    w.put('orders/a.csv', PLAIN);
    await w.load();
    const { sections } = await cut(await deliver('orders/b.csv', PLAIN));
    await stageSection(warehouse, sections[0], IN_FOLDER);
    await w.db.transaction((tx) => erase({ ...warehouse, tx }, { dimension: 'paper', keys: [1] }));
    await expectTidy();
  });

  it('is not cut if it is packed, or if its feed reshapes or remembers rows', async () => {
    const { w, warehouse, deliver } = await setUp();
    const part = await deliver('orders/a.csv', PLAIN);
    expect(await mayBeCut(warehouse, part, IN_FOLDER)).toBe(true);
    expect(await mayBeCut(warehouse, await deliver('orders/b.csv', Buffer.from('1f8b08', 'hex')), IN_FOLDER)).toBe(
      false,
    );
    const { columns } = w.definition.feeds.orders;
    let count = 0;
    for (const feed of [
      { range: 'A1:E' },
      { where: () => count++ > 0 },
      { columns: { ...columns, sku: { type: 'text(9)', fillDown: true } } },
    ]) {
      w.setModel(model(feed));
      expect(await mayBeCut({ ...warehouse, model: w.model }, part, IN_FOLDER)).toBe(false);
    }
  });

  it('is shared among the threads of the command line', async () => {
    const line = { type: 'int', derive: (_, input) => input.row };
    const w = new TestWarehouse(target, {
      feeds: { wide: { files: '*.csv', columns: { id: 'int', sold: 'date', amount: 'decimal(9,2)', line } } },
      facts: { wide: { feed: 'wide', key: ['id'], columns: ['amount', 'line'] } },
    });
    const body = Array.from({ length: 3000 }, (_, i) => `${i + 1},2024-03-01,1.25,"${'x'.repeat(6000)}\ny"\n`);
    w.put('a.csv', Buffer.from(`id,sold,amount,unread\n${body.join('')}Total,,3750.00,\n`));
    const { status, stderr } = await runCli(['load', w.inbox, '--model', w.modelFile(), '--db', target.setting]);
    expect(status, stderr).toBe(0);
    await w.expect('select count(*) as n, sum(amount) as amount from $.fact_wide where line = id + 1', '3000 | 3750');
  });
});
