import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { diff } from '../../lib/inspect/diff/diff.ts';
import { Inputs, tableInput } from '../../lib/inspect/profile/inputs.ts';
import { readTable } from '../../lib/sources/tables/read-table.ts';
import { workbook } from '../files/fixtures.ts';
import { onEachDatabase, SERVERS } from '../support/databases.ts';
import { runCli } from '../support/warehouse.ts';
import { csv, folderOf, schemaWith } from './support.ts';

async function compare(old, now, options = {}) {
  const folder = folderOf({ old, now });
  const inputs = new Inputs();
  const rows = [];
  const sides = [await inputs.open(join(folder, 'old')), await inputs.open(join(folder, 'now'))];
  return { ...(await diff(...sides, { key: ['id'], ...options }, (row) => void rows.push(row))), rows };
}

const single = (value) =>
  csv([
    ['id', 'v'],
    ['k', value],
  ]);

describe('diff', () => {
  const OLD = 'Id,Name,Price,Stamp,Gone\n1,Bike,100,a,x\n2,Bell,5,a,x\n3,Pump,,a,x\n4,Lock,9,a,x\n5,Cap,3,a,x';
  const NEW = 'stamp,price,NAME,ID,Added\nb,4,Hat,5,y\nb,1,Pump,3,y\nb,5.00,BELL,2,y\nb,100,Bike,1,y\nb,,Tyre,6,y';

  test('classes rows in any order, and warns of columns that one side has', async () => {
    const result = await compare(OLD, NEW, { ignore: ['stamp'] });
    expect(result).toMatchObject({
      unchanged: 1,
      updated: 3,
      new: 1,
      deleted: 1,
      onlyOld: ['Gone'],
      onlyNew: ['Added'],
    });
    expect(result.rows.find(({ key }) => key.ID === '3')).toMatchObject({
      status: 'updated',
      oldRow: 4,
      newRow: 3,
      values: { stamp: 'b' },
      changes: [{ column: 'price', old: null, new: '1' }],
    });
    expect(result.warnings).toHaveLength(2);
  });

  test('ignores case, keeps old values, and takes the first group that changed', async () => {
    const groups = [
      { name: 'renamed', columns: ['name'] },
      { name: 'repriced', columns: ['price'] },
    ];
    const result = await compare(OLD, NEW, { keepOld: ['stamp'], ignoreCase: true, groups });
    expect(result.groups).toEqual({ renamed: 1, repriced: 1 });
    expect(result.rows.map(({ group, values }) => [group, values.NAME, values.stamp])).toEqual([
      ['repriced', 'Pump', 'a'],
      [null, 'Lock', 'a'],
      ['renamed', 'Hat', 'a'],
      [null, 'Tyre', 'b'],
    ]);
  });

  test.each([
    ['12.50', '12.5', {}, true],
    ['00123', '123', {}, false],
    ['1.10', '1.1', { text: ['v'] }, false],
    ['9007199254740993', '9007199254740992', {}, false],
    ['0.12345678901234567891', '0.12345678901234567892', {}, false],
    ['$5', '€5', {}, false],
    ['31.01.2024', '2024-01-31 00:00', {}, true],
    ['2024-01-31', '2024-01-31 00:00:01', {}, false],
    ['2024-01-31T12:00:00Z', '2024-01-31 13:00', { timeZone: 'Europe/Madrid' }, true],
    ['1.234,5', '1234.5', { oldLocale: 'de-DE' }, true],
    ['03/04/2024', '03/04/2024', {}, true],
    ['yes', 'TRUE', {}, true],
    ['N', 'F', {}, false],
    ['NULL', '', {}, false],
    ['0', '', {}, false],
    [' a ', 'a', {}, true],
    [' a ', 'a', { keepSpaces: true }, false],
  ])('%j and %j with %j: the same is %s', async (old, now, options, same) => {
    expect((await compare(single(old), single(now), options)).same).toBe(same);
  });

  test('refuses what it could only guess at', async () => {
    await expect(compare(single('03/04/2024'), single('2024-04-03'))).rejects.toThrow('--old-locale');
    await expect(compare('id,v\n1,a\n2,b,c', 'id,v\n1,a')).rejects.toThrow(/row 3: The row has 3 cells/);
    await expect(compare(OLD, NEW, { ignore: ['stmap'] })).rejects.toThrow('Did you mean "stamp"?');
    await expect(compare(OLD, NEW, { key: ['Gone'] })).rejects.toThrow('--rename');
  });

  test('pairs renamed columns, and never two currencies', async () => {
    const result = await compare('No,Net €\n1,5', 'Id,Net $\n1,5', { rename: [['no', 'id']] });
    expect(result).toMatchObject({ unchanged: 1, onlyOld: ['Net €'], onlyNew: ['Net $'] });
  });

  test('agrees with a plain count, with repeated and NULL keys, when it sorts on disk', async () => {
    const part = fc.constantFrom(null, 'a', 'a b', 'a\tb', 'null', '"', '😀', '\uffee', 'é\nx');
    const rows = fc.array(fc.tuple(part, part, part), { maxLength: 60, size: 'max' });
    const property = fc.asyncProperty(rows, rows, async (old, now) => {
      const expected = { unchanged: 0, updated: 0, new: 0, deleted: 0, repeatedKeys: 0, nullKeys: 0 };
      const keyOf = (row) => JSON.stringify(row.slice(0, 2));
      for (const key of new Set([...old, ...now].map(keyOf))) {
        const [before, after] = [old, now].map((side) => side.filter((row) => keyOf(row) === key).map((row) => row[2]));
        const repeated = before.length > 1 || after.length > 1;
        const gone = before.filter((value) => !after.includes(value) || !after.splice(after.indexOf(value), 1));
        const updated = repeated ? 0 : Math.min(gone.length, after.length);
        expected.unchanged += before.length - gone.length;
        expected.updated += updated;
        expected.deleted += gone.length - updated;
        expected.new += after.length - updated;
        expected.repeatedKeys += Number(repeated);
        expected.nullKeys += Number(JSON.parse(key).includes(null));
      }
      const file = (side) => csv([['w', 'x', 'k1', 'k2', 'v'], ...side.map((row) => ['p', 'q', ...row])]);
      expect(await compare(file(old), file(now), { key: ['k1', 'k2'], room: 500 })).toMatchObject(expected);
    });
    await fc.assert(property, { seed: 3, numRuns: 60 });
  });

  test('counts the rows past its limit without reporting them', async () => {
    const { rows, ...summary } = await compare(OLD, NEW, { groups: [{ name: 'money', columns: ['price'] }] });
    expect(await compare(OLD, NEW, { groups: [{ name: 'money', columns: ['price'] }], limit: 1 })).toEqual({
      ...summary,
      warnings: expect.any(Array),
      rows: rows.slice(0, 1),
    });
  });

  test('judges a column by all its rows, however unlike the first they are', async () => {
    const side = (early, late) =>
      csv([['id', 'v'], ...Array.from({ length: 5000 }, (_, id) => [id, id < 2000 ? early : late])]);
    expect(await compare(side('1.10', 'word'), side('1.1', 'word'))).toMatchObject({ updated: 2000 });
    expect(await compare(side('', '1.10'), side('', '1.1'))).toMatchObject({ same: true });
    expect(await compare(side('1,234', 'word'), side('1234', 'word'))).toMatchObject({ updated: 2000 });
  });

  test('exits with 0 for the same rows, 1 for a difference and 2 for any failure', async () => {
    const cwd = folderOf({ 'a.csv': OLD, 'b.csv': NEW, 'c.csv': Buffer.from('%PDF-1.4') });
    const run = (other, ...more) => runCli(['diff', 'a.csv', other, '--key', 'id', ...more], { cwd });
    const [same, different, json, broken] = await Promise.all([
      run('a.csv'),
      run('b.csv'),
      run('b.csv', '--json'),
      run('c.csv'),
    ]);
    expect([same.status, different.status, json.status, broken.status]).toEqual([0, 1, 1, 2]);
    expect(different.stdout).toContain('price: NULL → "1"');
    expect(different.stderr).toContain('Only a.csv has these columns: Gone.');
    expect(JSON.parse(json.stdout)).toMatchObject({ summary: { updated: 4 }, rows: { length: 6 } });
  });
});

onEachDatabase('diff of a table', (target) => {
  test('finds equal values equal in a workbook and a CSV file, and one cent different', async () => {
    const [bit, stamp, uuid, binary, bytes] =
      target.kind === 'mssql'
        ? ['bit', 'datetime2', 'uniqueidentifier', 'varbinary(4)', '0xAB01']
        : ['boolean', 'timestamp', 'uuid', 'bytea', "'\\xab01'"];
    const guid = '6F9619FF-8B86-D011-B42D-00C04FC964FF';
    const schema = await schemaWith(target, [
      `create table $.t (id bigint, code char(8), net decimal(19,4), ratio real, wide float, ok ${bit}, born date,
         seen ${stamp}, opens time, guid ${uuid}, raw ${binary})`,
      `insert into $.t values (1, '007', 12.5, 0.1, 0.30000000000000004, '1', '2024-01-31', '2024-01-31 09:30:00.5', '09:30', '${guid}', ${bytes})`,
      'insert into $.t (id) values (2)',
    ]);
    const header = 'id code net ratio wide ok born seen opens guid raw'.split(' ');
    const typed = (net) => [
      '1',
      '007',
      net,
      '0.1',
      '0.3',
      'yes',
      '31.01.2024',
      '2024-01-31 09:30:00.500',
      '9:30',
      guid,
      '0xAB01',
    ];
    const [born, seen] = [new Date('2024-01-31Z'), new Date('2024-01-31T09:30:00.5Z')];
    const opens = { value: 9.5 / 24, numFmt: 'h:mm' };
    const empty = [2, ...Array(10).fill(null)];
    const cells = [1, { value: 7, numFmt: '000' }, 12.5, 0.1, 0.1 + 0.2, true, born, seen, opens, guid, '0xab01'];
    const folder = folderOf({
      'same.xlsx': await workbook({ A: [header, empty, cells] }),
      'same.csv': csv([header, empty, typed('12.50')]),
      'other.csv': csv([header, empty, typed('12.51')]),
    });

    // The embedded database takes one process at a time, so the test's own connection is used.
    const table = tableInput('t', await readTable(target.db, { table: `${schema}.t` }));
    const changes = async (file) => {
      const rows = [];
      const input = await new Inputs().open(join(folder, file));
      const { oldRows } = await diff(table, input, { key: ['id'] }, (row) => void rows.push(row.changes));
      return [oldRows, ...rows];
    };
    expect(await changes('same.xlsx')).toEqual([2]);
    expect(await changes('same.csv')).toEqual([2]);
    expect(await changes('other.csv')).toEqual([2, [{ column: 'net', old: '12.5', new: '12.51' }]]);
  });

  test.skipIf(target.kind === 'embedded')('compares a source with a warehouse on any server', async () => {
    const schema = await schemaWith(target, [
      'create table $.t (id int, net decimal(9,2), _part int)',
      'insert into $.t values (1, 2.5, 1), (null, 0, 1)',
    ]);
    const env = { STARLOAD_SOURCE_OLD: SERVERS.mssql ?? target.setting, STARLOAD_DB: target.setting };
    const query = 'old:select 1 as ID, cast(2.5 as float) as Net union all select null, 0';
    const { status, stdout, stderr } = await runCli(['diff', query, `db:${schema}.t`, '--key', 'id'], { env });
    expect([status, stdout]).toEqual([0, 'No differences in 2 rows.\n']);
    expect(stderr).toBe('Warning: NULL is part of 1 key. There it matches only NULL.\n');
  });
});
