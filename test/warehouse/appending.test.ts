import fc from 'fast-check';
import { expect, test } from 'vitest';
import { withTemporaries } from '../../lib/databases/sql.ts';
import { openStored } from '../../lib/ledger/warehouse.ts';
import { rederiveMembers } from '../../lib/publish/dimensions/publish-dimension.ts';
import { onEachDatabase } from '../support/databases.ts';
import { TestWarehouse } from '../support/warehouse.ts';
import { dayOf, SEED } from './scenarios.ts';

const RUNS = { embedded: 3, postgres: 6, mssql: 1 };
const ATTRIBUTES = ['label', 'tag', 'cost'];
const ALL = `select item_key, sku, label, tag, cost, valid_from, valid_to, is_current, is_inferred, _since, _serves_to
  from $.dim_item where _serves_to > valid_from`;

const value = fc.constantFrom('1', '1', '1', '2', '2', '');
/** Most rows take effect on the day of their load. */
const lag = fc.constantFrom(0, 0, 0, 0, 1, 1, 2, 'first');
const row = fc.record({ isUpper: fc.nat(5).map((n) => n === 0), label: value, tag: value, cost: value, lag });
const file = fc.record({
  lacks: fc.constantFrom(null, null, null, ...ATTRIBUTES),
  rows: fc.array(fc.option(row, { freq: 5 }), { minLength: 8, maxLength: 8 }),
});
const history = fc.record({
  settings: fc.constantFrom({ effective: 'since' }, { effective: 'since' }, {}, { missing: 'close' }),
  loads: fc.array(fc.record({ isSameDay: fc.nat(4).map((n) => n === 0), file }), { minLength: 6, maxLength: 6 }),
});

function model(settings) {
  const optional = ATTRIBUTES.map((name) => [name, { type: 'text(20)', optional: true }]);
  const item = { feed: 'items', key: ['sku'], type1: ['label'], type1Current: ['tag'], type2: ['cost'], ...settings };
  return {
    feeds: { items: { files: '*', columns: { sku: 'text(5)', since: 'date', ...Object.fromEntries(optional) } } },
    dimensions: { item },
  };
}

function csvOf({ lacks, rows }, day) {
  const names = ATTRIBUTES.filter((name) => name !== lacks);
  const lines = rows.flatMap((each, place) => {
    if (!each) return [];
    const since = each.lag === 'first' ? '1900-01-01' : dayOf(day - each.lag);
    return [[`${each.isUpper ? 'K' : 'k'}${place}`, since, ...names.map((name) => each[name])].join()];
  });
  return [['sku', 'since', ...names].join(), ...lines].join('\n');
}

async function deriveAll(w) {
  const { ledger, layout } = await openStored(w.db, w.name);
  await w.db.transaction((tx) =>
    withTemporaries(tx, (materialize) =>
      rederiveMembers({ tx, ledger, layout, parts: [], stepRows: 1000 }, layout.dimensions[0], materialize),
    ),
  );
}

onEachDatabase('appending', (target) => {
  test('after any load, deriving every member from its records changes nothing', { timeout: 0 }, async () => {
    const check = async ({ settings, loads }) => {
      const w = new TestWarehouse(target, model(settings));
      let day = 3;
      for (const [place, load] of loads.entries()) {
        if (!load.isSameDay) day++;
        w.put(`${place}.csv`, csvOf(load.file, day));
        await w.load({ at: dayOf(day), force: true });
        const appended = await w.rows(ALL);
        await deriveAll(w);
        expect(await w.rows(ALL)).toEqual(appended);
      }
      await w.drop();
    };
    const numRuns = Number(process.env.STARLOAD_TEST_RUNS ?? RUNS[target.kind]);
    await fc.assert(fc.asyncProperty(fc.noBias(history), check), { seed: SEED, numRuns, endOnFailure: true });
  });

  test.each([{ effective: 'since' }, {}])(
    'a row that comes again undoes an edit of the table: %o',
    async (settings) => {
      const w = new TestWarehouse(target, model(settings));
      for (const [place, rows] of [
        'k,2024-01-01,a,10',
        'k,2024-01-02,b,10',
        'k,2024-01-02,b,10\nm,2024-01-02,c,5',
      ].entries()) {
        if (place === 2) await w.rows(`update $.dim_item set cost = '99' where sku = 'k'`);
        w.put(`${place}.csv`, `sku,since,label,cost\n${rows}`);
        await w.load({ at: dayOf(place + 1) });
      }
      await w.expect(`select label, cost, valid_from from $.dim_item where sku = 'k'`, 'b | 10 | 1900-01-01');
    },
  );
});
