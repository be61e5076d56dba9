// Random tables, laid out as people do. Each must give exactly its data rows, or be held.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { InputError } from '../../lib/errors.ts';
import { columnLetters } from '../../lib/sources/files/address.ts';
import { inline, parts, read, zip } from './fixtures.ts';

const NAMES = [
  'Rent',
  'Power',
  'Wages',
  'Travel',
  'Phones',
  'Fees',
  'Goods',
  'Repairs',
  'Water',
  'Post',
  'Tools',
  'Ads',
];
const GROUPS = ['North', 'South', 'West'];
const MONTHS = ['Jan-24', 'Feb-24', 'Mar-24'];

const cents = fc.noBias(fc.integer({ min: 1000, max: 999_999 }));
const anyReport = fc.record({
  round: fc.constantFrom(false, false, true),
  groups: fc.array(fc.array(fc.tuple(cents, cents, cents), { minLength: 1, maxLength: 4 }), {
    minLength: 1,
    maxLength: 3,
  }),
  kind: fc.constantFrom('pairs', 'dated', 'months'),
  written: fc.constantFrom('csv', 'typed', 'formulas'),
  subtotals: fc.constantFrom(null, 'above', 'below', 'below'),
  grand: fc.constantFrom(null, 'above', 'below', 'below'),
  label: fc.constantFrom('Total', 'Total', 'Total %', '% Total', 'Subtotal', 'Altogether', ''),
  headings: fc.constantFrom(null, null, 'plain', 'fillDown'),
  gaps: fc.boolean(),
  title: fc.boolean(),
  footnote: fc.boolean(),
});

/** The sheet's rows, the feed that reads it, and the rows that it should give. */
function layOut({ round, groups, kind, subtotals, grand, label, headings, gaps, title, footnote }) {
  const front = headings === 'fillDown' ? [null] : [];
  const width = kind === 'months' ? 3 : 1;
  const header = [
    ...front.map(() => 'team'),
    'label',
    ...{ pairs: ['amount'], dated: ['day', 'amount'], months: [...MONTHS, 'Total'] }[kind],
  ];
  const rows = title ? [['Costs in 2024'], [], header] : [header];
  const line = (name, day, amounts) => [...front, name, ...(kind === 'dated' ? [day] : []), ...amounts];
  const totals = [];
  const total = (name) => {
    const over = [];
    totals.push({ at: rows.push([]) - 1, name, over });
    return over;
  };
  const [expected, all] = [[], []];
  const grandName = label === 'Altogether' || label === '' ? label : 'Grand total';
  const grandAbove = grand === 'above' ? total(grandName) : null;
  for (const [g, group] of groups.entries()) {
    const name = label.replace('%', GROUPS[g]);
    if (gaps && g > 0) rows.push([]);
    if (headings) rows.push([GROUPS[g]]);
    const above = subtotals === 'above' ? total(name) : null;
    const members = group.map((figures) => {
      const amounts = figures.slice(0, width).map((each) => (round ? 100 + (each % 9) * 100 : each / 100));
      const [item, day] = [NAMES[all.length], `2024-03-${10 + all.length}`];
      const lead = [...front.map(() => GROUPS[g]), item];
      if (kind === 'months') expected.push(...MONTHS.map((month, i) => [...lead, month, amounts[i]].join('|')));
      else expected.push([...lead, ...(kind === 'dated' ? [day] : []), amounts[0]].join('|'));
      all.push(rows.push(line(item, day, kind === 'months' ? [...amounts, sum(amounts)] : amounts)));
      return rows.length;
    });
    (above ?? (subtotals ? total(name) : [])).push(...members);
  }
  (grandAbove ?? (grand ? total(grandName) : [])).push(...all);
  const first = line(null, null, []).length;
  for (const { at, name, over } of totals) {
    const cells = header.slice(first).map((_, i) => ({
      formula: `SUM(${over.map((row) => columnLetters(first + i) + row).join(',')})`,
      value: sum(over.map((row) => rows[row - 1][first + i])),
    }));
    rows[at] = line(name, null, cells);
  }
  if (footnote) rows.push([], ['Source: the ledger']);
  const columns = {
    ...(front.length > 0 && { team: { type: 'text', fillDown: true } }),
    label: 'text',
    ...(kind !== 'pairs' && { day: kind === 'dated' ? 'date' : 'text' }),
    amount: 'decimal(19,2)',
  };
  return {
    rows,
    expected,
    columns,
    settings: kind === 'months' ? { unpivot: { header: 'day', value: 'amount' } } : {},
  };
}

const inOrder = (a, b) => a.localeCompare(b);
const sum = (amounts) => Number(amounts.reduce((a, b) => a + b, 0).toFixed(2));

function write(rows, written) {
  if (written === 'csv') return rows.map((row) => `${row.map((cell) => cell?.value ?? cell).join(',')}\n`).join('');
  const cellXml = (cell, address) => {
    if (!cell) return '';
    if (typeof cell === 'string') return inline(cell, address);
    const formula = written === 'formulas' && cell.formula ? `<f>${cell.formula}</f>` : '';
    return `<c r="${address}">${formula}<v>${cell.value ?? cell}</v></c>`;
  };
  const rowXml = (row, r) =>
    `<row r="${r + 1}">${row.map((cell, c) => cellXml(cell, columnLetters(c) + (r + 1))).join('')}</row>`;
  return zip(parts(rows.map(rowXml).join('')));
}

/** With no formula, no known label and no cell missing, a total of one row, or a round one, is one more row. */
function isUndecidable(report) {
  const { kind, headings, groups, subtotals, grand } = report;
  // So is a lone first row in two columns: it is a row with no amount, unless the sheet has other marks of a report.
  const isMarked = (subtotals ?? grand) && (report.written === 'formulas' || /total/i.test(report.label));
  if (kind === 'pairs' && headings === 'plain' && groups.length === 1 && !isMarked) return true;
  if (report.written === 'formulas' || /total/i.test(report.label)) return false;
  if (kind === 'dated' || report.label === '') return false;
  const totals = layOut(report).rows.flatMap((row) => row.filter((cell) => cell?.formula));
  return totals.some(({ formula, value }) => !formula.includes(',') || String(value).replace(/\.|0+$/g, '').length < 4);
}

test.each([
  { seed: 13, numRuns: 600 },
  { seed: 5, numRuns: 1500 },
])('a report gives exactly its data rows, or is held (seed $seed)', async (runs) => {
  const counts = { tried: 0, held: 0, known: 0, knownHeld: 0 };
  await fc.assert(
    fc.asyncProperty(
      anyReport.filter((report) => !isUndecidable(report)),
      async (report) => {
        const { rows, expected, columns, settings } = layOut(report);
        const result = await read(write(rows, report.written), columns, settings).catch((error) => {
          if (!(error instanceof InputError)) throw error;
          return { faults: { file: error.message } };
        });
        const reasons = Object.values(result.faults);
        const isKnown = report.written === 'formulas' || /total/i.test(report.label);
        counts.tried++;
        counts.known += Number(isKnown);
        if (reasons.length === 0) {
          expect(result.rows.sort(inOrder), write(rows, 'csv')).toEqual(expected.sort(inOrder));
          return;
        }
        counts.held++;
        counts.knownHeld += Number(isKnown);
        for (const reason of reasons) expect(reason).toMatch(/`(skip|range|except)`/);
        expect(report.subtotals ?? report.grand ?? report.headings, 'a tidy table is never held').not.toBeNull();
      },
    ),
    runs,
  );
  // Holding everything would pass the property.
  expect(counts.held / counts.tried).toBeLessThan(0.2);
  expect(counts.knownHeld / counts.known).toBeLessThan(0.07);
});
