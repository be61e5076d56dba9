import { expect, test } from 'vitest';
import { remembersRows } from '../../lib/model/remembers.ts';

let count = 0;
const next = () => ++count;
const seen = new Set();
const remembers = (where) => remembersRows({ columns: [], split: [], where });

test.each([
  (row) => row.qty !== 0 && row.note !== 'count',
  ({ qty, unit_price: price }, input) => Math.round(qty * Number(price)) > 1e3 || input.name?.startsWith('x'),
  (row) => `${row.a}-${row.b}`,
  function named(row) {
    return typeof row.a === 'string' ? null : undefined;
  },
])('%s uses only its arguments', (run) => expect(remembers(run)).toBe(false));

test.each([
  () => count++ > 0,
  (row) => row.id > next(),
  (row) => `${row.id}-${next()}`,
  (row) => [...seen].includes(row.id),
  ({ count: own }) => own > count,
  (row, input, n = next()) => n > row.id + input.row,
  next.bind(null),
])('%s may keep something from row to row', (run) => expect(remembers(run)).toBe(true));
