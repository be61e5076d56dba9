import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { DatabaseError } from '../../lib/errors.ts';
import {
  bigint,
  boolean,
  collect,
  date,
  datetime,
  decimal,
  embedded,
  float,
  int,
  range,
  servers,
  text,
  useDatabase,
} from './targets.ts';

for (const target of [embedded, ...servers]) {
  describe.skipIf(target !== embedded && !target.url)(`the driver of ${target.name}`, () => {
    const t = useDatabase(target);

    /** Copies the values in, and expects them back from `query` and from `stream`. */
    async function roundTrip(type, values, expected = values) {
      const rows = [...values, null].map((value, id) => [id, value]);
      const table = await t.table({ id: int, v: type }, rows);
      const sql = `select v from ${table.sql} order by id`;
      expect((await t.rows(sql)).flat()).toEqual([...expected, null]);
      expect((await collect(t.db.stream(sql))).flat()).toEqual([...expected, null]);
      return table;
    }
    const sample = (arbitrary) => fc.sample(arbitrary, { seed: 1, numRuns: 300 });

    describe('values', () => {
      it.each([1, 3])('keeps those of %i rows that are copied into a shared table', async (count) => {
        const columns = { a: int, b: bigint, c: decimal(38, 4), d: float, e: boolean, f: date, g: datetime, h: text() };
        const table = { ...(await t.table(columns)), isFilledInBulk: false };
        const rows = [
          [
            1,
            '9007199254740993',
            '-92233720368547758079.5807',
            0.1,
            true,
            '2024-01-02',
            '2024-01-02T03:04:05.123456',
            "é'$1",
          ],
          [2, null, null, null, null, null, null, null],
          [3, '0', '0.0001', 1e-7, false, '0001-01-01', '9999-12-31T23:59:59.999999', 'x'.repeat(5000)],
        ].slice(0, count);
        await t.db.transaction((tx) => tx.copy(table, [rows]));
        expect(await t.rows(`select * from ${table.sql} order by a`)).toEqual(rows);
      });

      it('keeps all 100,000 cent values', async () => {
        const cents = range(100_000).map((n) => `${Math.floor(n / 100)}.${String(n % 100).padStart(2, '0')}`);
        const table = await roundTrip(
          decimal(19, 4),
          cents,
          cents.map((value) => `${value}00`),
        );
        // The server's own arithmetic rules out two errors that undo each other.
        expect(await t.rows(`select id from ${table.sql} where v * 100 <> id`)).toEqual([]);
      });

      it.each([
        [38, 18],
        [38, 0],
        [38, 38],
        [19, 4],
        [5, 2],
      ])('keeps every digit of decimal(%i,%i)', async (precision, scale) => {
        const most = 10n ** BigInt(precision) - 1n;
        const values = [most, -most, 0n, 1n, -1n, ...sample(fc.bigInt(-most, most))].map((units: any) => {
          const digits = String(units < 0n ? -units : units).padStart(scale + 1, '0');
          return (units < 0n ? '-' : '') + (scale ? `${digits.slice(0, -scale)}.${digits.slice(-scale)}` : digits);
        });
        await roundTrip(decimal(precision, scale), values);
      });

      it('keeps whole numbers, floats and booleans', async () => {
        await roundTrip(int, [0, -2_147_483_648, 2_147_483_647]);
        await roundTrip(bigint, ['0', '9007199254740993', '-9223372036854775808', '9223372036854775807']);
        await roundTrip(float, [0, 0.1, -1.7976931348623157e308, 2.2250738585072014e-308, 1 / 3]);
        await roundTrip(boolean, [true, false]);
      });

      it('keeps dates and times from year 1 to year 9999', async () => {
        await roundTrip(date, ['0001-01-01', '0099-03-01', '1582-10-10', '1900-01-01', '2024-02-29', '9999-12-31']);
        const table = await roundTrip(datetime, [
          '2024-01-31T09:30:00.000001',
          '0001-01-01T00:00:00',
          '1899-12-31T23:59:59.5',
          '1969-12-31T23:59:59.12345',
          '2024-03-31T02:30:00',
          '9999-12-31T23:59:59.999999',
        ]);
        expect(await t.rows(`select id from ${table.sql} where v = '2024-01-31T09:30:00.000001'`)).toEqual([[0]]);
      });

      it('keeps any text', async () => {
        const awkward = ['', 'ñ€漢😀', `it's "$1"`, 'a\tb\r\nc\\N', '\\.', 'NULL'];
        await roundTrip(text(20), [...awkward, 'x'.repeat(20)]);
        await roundTrip(text(4000), ['é'.repeat(4000)]);
        await roundTrip(text(5000), ['é'.repeat(5000)]);
        await roundTrip(text(), [...awkward, '漢😀'.repeat(100_000), ...range(3000).map((n) => 'x'.repeat(n % 97))]);
      });

      it('refuses a value that does not fit, and never cuts it', async () => {
        for (const [type, value] of [
          [text(3), 'abcd'],
          [decimal(5, 2), '1000'],
          [int, 2 ** 31],
          [bigint, '9223372036854775808'],
          [{ type: int, notNull: true }, null],
        ]) {
          await expect(t.table({ v: type }, [[value]])).rejects.toThrow(DatabaseError);
        }
      });
    });

    describe('parameters', () => {
      it('go into, and compare with, columns of every type', async () => {
        const columns = {
          a: bigint,
          b: datetime,
          c: decimal(38, 18),
          d: text(),
          e: boolean,
          f: float,
          g: int,
          h: date,
        };
        const values = [
          '9007199254740993',
          '2024-01-31T09:30:00.123456',
          '12345678901234567890.123456789012345678',
          'é'.repeat(50_000),
          true,
          0.1,
          -7,
          '2024-03-04',
        ];
        const table = await t.table(columns);
        const insert = `insert into ${table.sql} values (${values.map((_, i) => `$${i + 1}`).join(', ')})`;
        const nulls = values.map(() => null);
        expect([await t.run(insert, values), await t.run(insert, nulls)]).toEqual([1, 1]);
        for (const [i, name] of Object.keys(columns).entries()) {
          expect(await t.rows(`select * from ${table.sql} where ${name} = $1`, [values[i]])).toEqual([values]);
        }
        expect(await t.rows(`select * from ${table.sql} where a is null`)).toEqual([nulls]);
        expect(await t.rows(`select g from ${table.sql} where a = $1`, ['9007199254740992'])).toEqual([]);
        expect(await t.rows(`select g from ${table.sql} where a > $1`, [2 ** 40])).toEqual([[-7]]);
      });

      it('leave a $ alone in strings, names and comments', async () => {
        const sql = `select 'it''s $1' as "$1", $1 + 1 as a$1 -- it's $2\n, /* it's $3 */ $1 + 2 as b`;
        expect(await t.db.query(sql, [1])).toEqual([{ $1: `it's $1`, a$1: 2, b: 3 }]);
      });
    });

    describe('a transaction', () => {
      it('copies several times into a table that it has just created', async () => {
        const table = t.describe({ id: { type: int, notNull: true }, name: text(9), note: text() });
        await t.db.transaction(async (tx) => {
          await tx.execute(table.create);
          await tx.copy(table, []);
          await tx.copy(table, [[], [[1, 'a', null]], []]);
          await tx.copy({ ...table, columns: [table.columns[2], { name: 'id', type: int }] }, [[['b', 2]]]);
          expect(await tx.execute(`update ${table.sql} set id = id + $1`, [10])).toBe(2);
        });
        expect(await t.rows(`select * from ${table.sql} order by id`)).toEqual([
          [11, 'a', null],
          [12, null, 'b'],
        ]);
      });

      it('keeps a NULL where the column has a default', async () => {
        const table = t.describe({ v: int });
        await t.run(`create table ${table.sql} (v int null default 5)`);
        await t.db.transaction((tx) => tx.copy(table, [[[null]]]));
        expect(await t.rows(`select v from ${table.sql}`)).toEqual([[null]]);
      });

      it.each([0, 3])('rolls back, and rethrows the error of a source that fails after %i batches', async (batches) => {
        const table = await t.table({ id: int });
        const error = new Error('the file is damaged');
        async function* source() {
          for (let i = 0; i < batches; i++) yield range(10_000).map((id) => [id]);
          throw error;
        }
        await expect(t.db.transaction((tx) => tx.copy(table, source()))).rejects.toBe(error);
        expect(await t.count(table)).toBe(0);
      });

      it('closes the source of a copy that the database refuses', async () => {
        let open = false;
        async function* source() {
          try {
            open = true;
            for (let i = 0; i < 20; i++) yield range(5000).map((id) => [id]);
          } finally {
            open = false;
          }
        }
        const table = await t.table({ id: int });
        await t.run(t.db.dialect.createIndex(table, { name: 'once', columns: ['id'], unique: true }));
        await expect(t.db.transaction((tx) => tx.copy(table, source()))).rejects.toThrow(/duplicate key/);
        await expect.poll(() => open).toBe(false);
        expect(await t.count(table)).toBe(0);
      });

      it('runs nothing more after a statement fails', async () => {
        const table = await t.table({ id: int });
        const work = t.db.transaction(async (tx) => {
          await tx.execute(`insert into ${table.sql} values (1)`);
          await tx.execute(`insert into ${table.sql} values (1 / 0)`).catch(() => {});
          await tx.execute(`insert into ${table.sql} values (2)`);
        });
        await expect(work).rejects.toMatchObject({ name: 'DatabaseError', transient: false });
        expect(await t.count(table)).toBe(0);
      });

      it('takes statements that are sent together', async () => {
        const answers = await t.db.transaction((tx) =>
          Promise.all(range(3).map((n) => tx.query('select $1 + 1 as n', [n]))),
        );
        expect(answers.flat()).toEqual([{ n: 1 }, { n: 2 }, { n: 3 }]);
      });

      it('holds a lock to its end, however many wait for it', async () => {
        const table = await t.table({ n: int }, [[0]]);
        const increment = () =>
          t.db.transaction(async (tx) => {
            await tx.lock(t.schema);
            const [{ n }] = await tx.query(`select n from ${table.sql}`);
            await tx.execute(`update ${table.sql} set n = $1`, [n + 1]);
          });
        await Promise.all(range(10).map(increment));
        expect(await t.rows(`select n from ${table.sql}`)).toEqual([[10]]);
      });
    });

    describe('a stream', () => {
      it('gives every row once, in batches', async () => {
        const rows = range(12_000).map((id) => [id]);
        const table = await t.table({ id: int }, rows);
        const batches = [];
        for await (const batch of t.db.stream(`select id from ${table.sql} where id >= $1 order by id`, [2000])) {
          batches.push(batch);
        }
        expect(batches.length).toBeGreaterThan(1);
        expect(batches.flat()).toEqual(rows.slice(2000));
        expect(await collect(t.db.stream(`select id from ${table.sql} where id < 0`))).toEqual([]);
      });

      it('fails if its query fails in the middle', async () => {
        const rows = range(12_000).map((id) => [id]);
        const table = await t.table({ id: int }, rows);
        await expect(collect(t.db.stream(`select 1 / (id - 11000) from ${table.sql}`))).rejects.toThrow(/by zero/);
      });
    });
  });
}
