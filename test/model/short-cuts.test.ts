// Each short cut on a row's way gives what the plain code gives.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { encodeRows } from '../../lib/databases/postgres/wire.ts';
import { createConverter } from '../../lib/flow/convert.ts';
import { digitsFitter, plainDigits, roundDigits, spellNumber } from '../../lib/model/digits.ts';
import { hashOf } from '../../lib/model/hash.ts';
import { cleanText } from '../../lib/model/text.ts';
import { TextIndex } from '../../lib/model/text-index.ts';
import { Unfit } from '../../lib/model/unfit.ts';
import { numberReader } from '../../lib/sources/files/number-format.ts';
import { dateCell } from '../../lib/sources/files/serial-date.ts';

const holds = (arbitrary, check, numRuns = 500) => fc.assert(fc.property(arbitrary, check), { seed: 17, numRuns });
const nearPower = fc.tuple(fc.nat(11), fc.integer({ min: -2, max: 2 })).map(([power, off]) => 10 ** power + off);
const number = fc.oneof(fc.integer(), fc.nat(), nearPower, fc.double({ noNaN: true, noDefaultInfinity: true }));
const text = fc.string({ unit: fc.constantFrom(...Array.from('aZ0 ~\\\t\n\r\x7fé\u00a0東🚲')), maxLength: 6 });
const digits = fc.stringMatching(/^-?\d{1,11}(\.\d{1,5})?$/).map((typed) => plainDigits(typed));
const UTC = { locale: null, timeZone: 'UTC' };

test('a number is spelt as String spells it', () => {
  holds(number, (value) => spellNumber(value) === String(value));
});

test('a text is cleaned as it is with an invisible space after it', () => {
  holds(text, (typed) => cleanText(typed) === cleanText(`${typed}\u200b`));
  for (let code = 0x20; code <= 0x20d0; code++) {
    const typed = `e${String.fromCharCode(code)}`;
    if (cleanText(typed) !== cleanText(`${typed}\u200b`)) expect.unreachable(typed);
  }
});

test('plain digits are those of the same number with an exponent', () => {
  const typed = fc.string({ unit: fc.constantFrom(...Array.from('00019.-,')), maxLength: 6 });
  holds(typed, (each) => plainDigits(each) === plainDigits(`${each}e0`), 3000);
});

test('a column of numbers reads as it does with a space after each', () => {
  const column = fc.array(fc.stringMatching(/^-?[01]{0,3}([.,][01]{0,4})?$/), { maxLength: 4 });
  const type = { kind: 'decimal', precision: 19, scale: 4 };
  holds(
    fc.tuple(column, fc.constantFrom(null, null, 'de', 'en'), fc.constantFrom(',', ';')),
    ([cells, locale, delimiter]) => {
      const [one, other] = [0, 1].map(() => createConverter(type, { ...UTC, locale, delimiter }));
      expect(cells.map((cell) => one(cell))).toEqual(cells.map((cell) => other(`${cell} `)));
    },
  );
});

test('digits fit an int exactly when they are a whole number in its range', () => {
  const fit = digitsFitter({ kind: 'int' });
  holds(fc.oneof(digits, fc.constantFrom('2147483647', '2147483648', '-2147483648', '-2147483649')), (plain) => {
    const value = Number(plain);
    expect(fit(plain)).toEqual(!plain.includes('.') && (value | 0) === value ? value : expect.any(Unfit));
  });
});

test('digits fit a decimal exactly when they do after rounding', () => {
  holds(fc.tuple(digits, fc.nat(10), fc.nat(4)), ([plain, room, scale]) => {
    const rounded = roundDigits(plain, scale);
    const fitted = digitsFitter({ kind: 'decimal', precision: room + scale, scale })(plain);
    expect(fitted).toEqual(Math.abs(Number(rounded)) < 10 ** room ? rounded : expect.any(Unfit));
  });
});

test('whole cents read as their digits do', () => {
  const convert = createConverter({ kind: 'decimal', precision: 19, scale: 4 }, UTC);
  holds(fc.oneof(fc.integer({ min: -2e11, max: 2e11 }), nearPower), (cents) => {
    expect(convert(cents / 100)).toBe(plainDigits(String(cents), -2));
  });
});

test('a remembered day reads as its ISO text does', () => {
  const serial = fc.oneof(fc.integer({ min: -5, max: 3_000_000 }), fc.nat(70));
  holds(fc.tuple(serial, fc.boolean(), fc.constantFrom('date', 'datetime')), ([first, date1904, kind]) => {
    const convert = createConverter({ kind }, { locale: null, timeZone: 'Asia/Tokyo' });
    for (const days of [first, first + 4096, first, first + 0.25]) {
      const cell = numberReader('yyyy-mm-dd', date1904)(days);
      expect(cell).toEqual(dateCell(days, date1904));
      if (cell.kind === 'date') expect(convert(cell)).toBe(convert(cell.iso));
    }
  });
});

test('an index numbers texts as a Map does', () => {
  const texts = fc.array(fc.oneof(text, fc.nat(300).map(String)), { maxLength: 600, size: 'max' });
  const agree = (all) => {
    const [index, map] = [new TextIndex(), new Map()];
    return all.every((each) => {
      const found = index.numberOf(each);
      if (found >= 0 || map.has(each)) return found === map.get(each);
      index.add(each);
      return map.set(each, map.size).size === index.size;
    });
  };
  holds(texts, agree, 30);
});

test('an index tells apart texts with one hash', () => {
  const [one, other] = ['1u2w78h', '0m6v1tl'];
  const index = new TextIndex();
  index.add(one);
  expect([hashOf(other), index.numberOf(other), index.numberOf(one)]).toEqual([hashOf(one), -1, 0]);
});

test('rows are encoded as their values joined by tabs', () => {
  const escapes = { '\\': '\\\\', '\t': '\\t', '\n': '\\n', '\r': '\\r' };
  const spelt = (value) => (value === null ? '\\N' : String(value).replace(/[\\\t\n\r]/g, (found) => escapes[found]));
  const long = fc.tuple(text, fc.nat(120_000)).map(([start, length]) => start + 'x'.repeat(length));
  const value = fc.oneof(number, text, fc.boolean(), fc.constant(null), long);
  const agree = (rows) =>
    encodeRows({ columns: [{}, {}, {}] }, rows).toString() ===
    rows.map((row) => `${row.map(spelt).join('\t')}\n`).join('');
  holds(fc.array(fc.tuple(value, value, value)), agree, 150);
});
