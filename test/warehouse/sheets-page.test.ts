import { readFileSync } from 'node:fs';
import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';
import { workbook } from '../files/fixtures.ts';
import { onEachDatabase } from '../support/databases.ts';
import { runCli, TestWarehouse } from '../support/warehouse.ts';

const page = readFileSync('docs/sheets.md', 'utf8');
const examples = [...page.matchAll(/```js\n([^]*?)```\n\n(?:> (.*)|\|(.*)\|\n.*\n((?:\|.*\n)+))/g)].map(
  ({ 1: feed, 2: message, 3: header, 4: table, index }) => ({
    title: page
      .slice(0, index)
      .match(/(?<=^## ).*/gm)
      .at(-1),
    sheet: page
      .slice(0, index)
      .match(/(?<=```csv\n)[^`]*/g)
      .at(-1),
    feed: runInNewContext(`({ files: '*', ${feed} })`),
    message,
    header,
    table,
  }),
);

const modelOf = (feed) => ({
  feeds: { rows: feed },
  facts: { rows: { feed: 'rows', reupload: 'replace', columns: Object.keys(feed.columns) } },
});

/** A workbook, whose formulas have the results that Excel would store. */
function calculated(sheet) {
  const values = {};
  const rows = sheet.split('\n').map((line, r) =>
    line.split(',').map((text, c) => {
      const formula = text.startsWith('=') && text.slice(1);
      const value = formula ? runInNewContext(formula, values) : Number(text) || text;
      values[String.fromCharCode(65 + c) + (r + 1)] = value;
      return formula ? { formula, result: value } : value;
    }),
  );
  return workbook({ Sheet: rows });
}

test('every feed on the page is run', () => expect(examples).toHaveLength(page.match(/```js/g).length));

onEachDatabase('the page on sheets', (target) => {
  test.each(examples)('$title', async ({ sheet, feed, message, header, table }) => {
    const w = new TestWarehouse(target, modelOf(feed));
    w.put('sheet.csv', sheet.includes(',=') ? await calculated(sheet) : Buffer.from(sheet));
    if (message) return expect((await w.load({ ends: 'held' })).text).toContain(message);
    await w.load();
    await w.expect(`select ${header.replaceAll('|', ',')} from $.fact_rows`, table.replace(/^\||\|$/gm, ''));
  });

  test.each([0, 1100])('an unpivoted sheet spells a member as its first column does, %i rows on', async (between) => {
    const { feed } = examples.find((example) => example.feed.unpivot);
    const references = { account: { dimension: 'account', by: ['account'] } };
    const w = new TestWarehouse(target, {
      feeds: { rows: feed },
      dimensions: { account: { key: ['account'] } },
      facts: { rows: { feed: 'rows', reupload: 'replace', references, columns: ['amount'] } },
    });
    w.put('hull.csv', `Office:,Hull\nAccount,Jan-24,Feb-24\nrent,,5\n${'Travel,1,2\n'.repeat(between)}Rent,7,`);
    await w.load();
    await w.expect(`select account from $.dim_account where lower(account) = 'rent'`, 'Rent');
  });
});

// The command line needs a database that two processes can open.
onEachDatabase(
  'an unpivoted sheet',
  (target) => {
    test('is counted and rejected by cell, and every command knows its settings', async () => {
      const { feed } = examples.find((example) => example.feed.unpivot);
      const w = new TestWarehouse(target, modelOf({ ...feed, rejects: { max: 2 } }));
      w.put('hull.csv', 'Office:,Hull\nAccount,Jan-24,Feb-24\nTravel,ten,x\nPhones,,5\nRent,7,8');
      expect((await w.load()).inputs).toMatchObject([{ read: 5, loaded: 3, rejected: 2 }]);
      const cli = (...args) => runCli([...args, '--model', w.modelFile(), '--db', target.setting]);
      expect((await cli('rejects')).stdout).toMatch(/B3[^]*C3/);
      expect((await cli('plan')).stdout).toMatch(/office beside "Office"[^]*unpivot[^]*period as MMM-yy/);
      expect((await cli('profile', 'rows', w.inbox)).stdout).toMatch(/period.*2024-01-01/);
      w.put('hull.csv', 'Office:,Hull\nAccount,Jan-24,Remarks\nRent,7,');
      expect(await cli('check', w.inbox)).toMatchObject({
        status: 1,
        stdout: expect.stringContaining('"Remarks" in C2'),
      });
    });
  },
  ['postgres', 'mssql'],
);
