import { runInNewContext } from 'node:vm';
import { expect, it } from 'vitest';
import { remembersRows } from '../../lib/model/remembers.ts';

const remembers = (source) => remembersRows({ columns: [{ derive: runInNewContext(source) }], where: null, split: [] });

it.each([
  '() => ++count',
  '() => `INV-${state.count++}`',
  '(row) => (last = row.shop ?? last)',
  '(row) => { const amount = Math.max(0, balance, row.amount); return (balance += amount); }',
  '(row) => !seen.has(row.id) && !!seen.add(row.id)',
  '(row) => (firsts[ids[row.id]] ??= row.day)',
])('%s remembers earlier rows', (source) => expect(remembers(source)).toBe(true));

it.each([
  '(row) => row.qty >= 1 && row.qty !== 5 && row.kind == "a=b"',
  '(row, input) => { const [shop] = input.name.split("--"); let n = 0; n += 1; return shop + n; }',
  'e=>{let[t]=e.a,n=0,r=[];for(let o of t)n++,r.push(o);return n}',
])('%s remembers nothing', (source) => expect(remembers(source)).toBe(false));
