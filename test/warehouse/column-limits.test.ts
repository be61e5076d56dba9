import { expect, test } from 'vitest';
import { CodePage } from '../../lib/staging/code-page.ts';
import { hasCutDigits, limitsOf } from '../../lib/staging/column-limits.ts';
import { onEachDatabase } from '../support/databases.ts';
import { apiOf, ref, TestWarehouse } from '../support/warehouse.ts';

const INT = { kind: 'int' };
const TIME = { kind: 'datetime' };
const decimal = (precision, scale) => ({ kind: 'decimal', precision, scale });
const at = (clock) => `2024-01-31T${clock}`;

test.each([
  ['tinyint', INT, [0, 255, '7', true], [-1, 256, '1.5']],
  ['smallint', INT, [-32768, 32767], [32768, '99999999999999999999']],
  ['int', INT, ['2147483647'], ['2147483648', 0.5, 1e300]],
  ['money', decimal(19, 4), ['922337203685477.5807', '-0.0001', 0], ['922337203685477.5808', '0.00005']],
  ['smallmoney', decimal(10, 4), ['-214748.3648'], ['214748.3648']],
  ['decimal(5,2)', decimal(5, 2), ['999.99', 0.1 + 0.2], ['1000', '1.005', 1e-9]],
  ['numeric', decimal(38, 10), ['0.000000000001'], []],
  ['real', { kind: 'float' }, [0.1, '19.99', Math.fround(0.1), 16777216], [16777217, '1234567.89', 1e39]],
  ['float', { kind: 'float' }, ['0.1', '9007199254740992'], ['9007199254740993']],
  ['date', { kind: 'date' }, ['2024-01-31', at('00:00:00')], [at('00:00:01')]],
  [
    'datetime',
    TIME,
    ['1753-01-01', at('09:30:00.003'), at('09:30:00.006667'), at('09:30:00.997'), at('09:30:00.5')],
    ['1752-12-31', at('09:30:00.001'), at('23:59:59.999'), at('09:30:00.0031')],
  ],
  ['smalldatetime', TIME, ['2079-06-06', at('09:30:00')], ['2079-06-07', '1899-12-31', at('09:30:01')]],
  ['datetime2(3)', TIME, [at('09:30:00.123')], [at('09:30:00.1234')]],
  ['nvarchar(2)', { kind: 'text', length: 2 }, ['ab', '😀'], ['abc', '😀a']],
  ['uniqueidentifier', { kind: 'text', length: 36 }, ['6F9619FF-8B86-D011-B42D-00C04FC964FF'], ['6F9619FF']],
])('what %s keeps', (declared, type, kept, lost) => {
  const limits = limitsOf({ declared, type, fraction: 3 }, 'mssql');
  expect([...kept, ...lost].filter((value) => limits.some(({ fails }) => fails(value)))).toEqual(lost);
});

test.each([
  ['2024-01-31 09:30:05.1234567', '09:30:05.123456', true],
  ['31.01.2024 09:30:05,0000001 +01:00', '08:30:05', true],
  ['202401310930051234567', '09:30:05.123456', true],
  ['2024-01-31 09:30:05.123456000', '09:30:05.123456', false],
  ['20240131000000', '00:00:00', false],
])('whether %s has lost digits', (cell, time, lost) => {
  expect(hasCutDigits(cell, at(time))).toBe(lost);
});

test('a varchar counts the bytes that the server gives', async () => {
  const page = new CodePage('Japanese_CI_AS');
  page.notice('a日');
  await page.ask({ query: async () => [{ place: 0, kept: '日', bytes: 2 }] });
  expect([page.bytesOf('日a日'), page.hasQuestions]).toEqual([5, false]);
});

async function rejects(w) {
  const { inputs } = await apiOf(w).rejects();
  const all = inputs.flatMap((input) => input.rejects);
  return all.map(({ cell, reason }) => `${cell} ${reason.replace(/ of t\w+\.\w+|, which is .*/g, '')}`);
}

onEachDatabase("the types of the user's columns", (target) => {
  async function adopted(label) {
    const w = new TestWarehouse(target, {
      feeds: {
        items: { files: 'items/*', columns: { sku: 'text(20)', label: { type: 'text', optional: true } } },
        orders: { files: 'orders/*', columns: { id: 'int', item: 'text(20)', amount: 'decimal(19,4)' } },
      },
      dimensions: {
        item: { feed: 'items', key: ['sku'], type1: ['label'], table: { name: 'item', unknown: null } },
      },
      facts: {
        orders: {
          feed: 'orders',
          key: ['id'],
          references: { item: ref('item', 'item') },
          columns: ['amount'],
          table: 'orders',
        },
      },
    });
    await w.rows('create schema $');
    await w.rows(`create table $.item (item_key int primary key, sku varchar(3), label ${label} not null)`);
    await w.rows('create table $.orders (id smallint primary key, item_key int not null, amount decimal(6,2))');
    await apiOf(w).adopt();
    return w;
  }

  test('what they would change is rejected with its cell, until they are altered', async () => {
    const w = await adopted('varchar(5)');
    w.put('items/1.csv', 'sku,label\nA,Washer');
    w.put('orders/1.csv', 'id,item,amount\n1,A,1.005\n40000,A,1\n3,LONG,1\n4,,1\n5,A,10000\n6,B,9999.99');
    await w.load({ ends: 'held' });
    expect(await rejects(w)).toEqual([
      'B2 is too long for "label"',
      'C2 would be rounded by "amount"',
      'A3 is out of range for "id"',
      'B4 is too long for "sku"',
      'B5 is empty, but "item_key" is NOT NULL',
      'C6 is out of range for "amount"',
    ]);

    w.put('orders/1.csv', 'id,item,amount\n1,A,1.01');
    await w.rows(`alter table $.item alter column label ${target.kind === 'mssql' ? '' : 'type'} varchar(6)`);
    await w.load();
    w.put('items/2.csv', 'sku\nA');
    await w.load();
    await w.expect('select sku, label from $.item', 'A | Washer');
  });

  test("a second's seventh digit is rejected, and adopted times are carried on", async () => {
    const table = { name: 'item', validFrom: 'starts', validTo: 'ends', openEnd: null, unknown: null };
    const w = new TestWarehouse(target, {
      feeds: {
        items: {
          files: 'items/*',
          columns: { made: 'datetime', cost: 'int', seen: { type: 'datetime', optional: true }, since: 'datetime' },
        },
      },
      dimensions: {
        item: { feed: 'items', key: ['made'], type1: ['seen'], type2: ['cost'], effective: 'since', table },
      },
    });
    const time = target.kind === 'mssql' ? 'datetime2(7)' : 'timestamp';
    const [made, seen] = [at('09:30:00.123456'), at('23:59:59.999999')];
    await w.rows('create schema $');
    await w.rows(
      `create table $.item (item_key int primary key, made ${time}, cost int, seen ${time}, starts ${time}, ends ${time})`,
    );
    await w.rows(`insert into $.item values (1, '${made}', 1, '${seen}', '${made}', null)`);
    await apiOf(w).adopt();
    w.put(
      'items/1.csv',
      `made,cost,seen,since\n${made},2,${seen}9,2024-02-01\n${made},3,${seen}0,2024-03-01T00:00:00.0000001`,
    );
    await w.load({ ends: 'held' });
    expect((await rejects(w)).map((reject) => reject.slice(0, 31))).toEqual([
      'C2 has more than the six digits',
      'D3 has more than the six digits',
    ]);
    w.put('items/1.csv', `made,cost,since\n${made}0,2,2024-02-01`);
    await w.load();
    await w.expect(
      'select cost, seen, starts, ends from $.item',
      `1 | ${seen} | ${made} | 2024-02-01\n2 | ${seen} | 2024-02-01 | ∅`,
    );
  });

  test.runIf(target.kind === 'mssql')('the server says what a code page holds', async () => {
    const w = await adopted('varchar(4) collate Japanese_CI_AS');
    w.put('items/1.csv', 'sku,label\néüß,日本\nΩ,x\nC,日本語です\nD,é\nE,');
    await w.load({ ends: 'held' });
    expect(await rejects(w)).toEqual([
      'A3 has a character outside the code page of "sku"',
      'B4 is too long for "label"',
      'B5 has a character outside the code page of "label"',
      'B6 is empty, but "label" is NOT NULL',
    ]);
  });
});
