import { expect, it } from 'vitest';
import { answer } from '../../lib/api/stack/answer.ts';
import { PROTOCOL } from '../../lib/api/stack/calls.ts';
import { recordAfterFailure } from '../../lib/ledger/loads.ts';
import { openStored } from '../../lib/ledger/warehouse.ts';
import { onEachDatabase } from '../support/databases.ts';
import { TestWarehouse } from '../support/warehouse.ts';

const definition = {
  feeds: { sales: { files: '*.csv', columns: { id: 'int' } } },
  dimensions: { d: { feed: 'sales', key: ['id'] } },
  facts: { sales: { feed: 'sales', key: ['id'] } },
};

onEachDatabase("a worker's answers", (target) => {
  it('give rejects in pages, and the end of a load with a failure of its after', async () => {
    const w = new TestWarehouse(target, definition);
    w.put('a.csv', 'id\nx');
    w.put('b.csv', 'id\ny');
    const { load, inputs } = await w.load({ ends: 'held' });
    const service = { db: w.db, model: w.model, store: { location: 'elsewhere' } };
    const ask = (name, given) => answer(service, { protocol: PROTOCOL, name, given });

    const parts = [inputs[0].part, ...Array.from({ length: 199 }, (_, place) => 1000 + place), inputs[1].part];
    expect(await ask('readRejects', { parts })).toMatchObject({ taken: 200, inputs: [{ path: 'a.csv' }] });
    expect(await ask('readRejects', { parts: parts.slice(200) })).toMatchObject({ inputs: [{ path: 'b.csv' }] });

    const moved = `(${load}, 'd', 0, 0, 0, 0, 2000000000, '2999-01-01')`;
    await w.db.query(
      `insert into ${w.name}_etl.member_changes (load_id, dimension, added, changed, inferred, removed, facts_moved, published_at) values ${moved}, ${moved}`,
    );
    expect((await ask('followLoad', { load, failures: [] })).dimensions).toMatchObject([{ factsMoved: 4e9 }]);

    await recordAfterFailure(await openStored(w.db, w.name), load, 'No such table.');
    expect(await ask('followLoad', { load, failures: [] })).toMatchObject({
      state: 'failed',
      failures: [{ input: 'after', reason: 'No such table.' }],
    });
    await w.db.query(`update ${w.name}_etl.loads set state = 'running'`);
    expect(await ask('followLoad', { load, failures: [] })).toEqual({ activity: `Load ${load}: finishing` });
    expect(() => answer(service, { protocol: 0, name: 'status' })).toThrow('another release');
  });
});
