// What a deploy of this release does to a warehouse that the first release left in mid-batch.
import { realpathSync } from 'node:fs';
import { expect, it, onTestFinished, vi } from 'vitest';
import { ModelError, NotReadyError } from '../../lib/errors.ts';
import { openWarehouse } from '../../lib/index.ts';
import { LEDGER_INDEXES } from '../../lib/ledger/ledger-tables.ts';
import { readState } from '../../lib/ledger/warehouse.ts';
import { openMigrated } from '../../lib/migrate/migrate.ts';
import { parseModel } from '../../lib/model/parse.ts';
import { publishAll } from '../../lib/publish/publish.ts';
import { applyModel } from '../../lib/run/queued/apply-model.ts';
import { plan } from '../../lib/run/queued/plan.ts';
import { onEachDatabase, scratchFolder } from '../support/databases.ts';
import { modelNamed } from '../warehouse/format-1/model.ts';
import { restore, STOPS } from '../warehouse/format-1/restore.ts';

onEachDatabase(
  'a deploy on a ledger of format 1',
  (target) => {
    it('is alone in upgrading it, and only for a model that is not refused, and first has its staged rows published', async () => {
      const { db, kind } = target;
      const name = target.newName();
      const warehouse = await openWarehouse({ model: modelNamed(name), db: target.setting });
      onTestFinished(() => warehouse.close());
      await restore(warehouse, { dialect: kind, name, inbox: realpathSync(scratchFolder()), stop: STOPS[0] });
      const platform = { db, log: vi.fn(), startPublisher: vi.fn(), queues: { sendPlan: vi.fn() } };
      const apply = (definition) => applyModel({ ...platform, model: parseModel(definition) } as any);

      const [rekeyed, wider] = [modelNamed(name), modelNamed(name)];
      rekeyed.facts.sales.key = ['ticket', 'sku'];
      await expect(apply(rekeyed)).rejects.toThrow(ModelError);
      const mapped: any = modelNamed(name);
      mapped.dimensions.kind = { feed: 'kinds', key: ['code'], table: { name: 'their_kinds', unknown: null } };
      await db.query(`create table ${name}.their_kinds (kind_key int primary key, code varchar(5))`);
      await expect(apply(mapped)).rejects.toThrow('starload adopt');
      const send = (request) => plan({ ...platform, model: parseModel(wider) } as any, request);
      for (const request of [
        { undo: true },
        { withdraw: '**' },
        { erase: 'product', keys: ['A'] },
        {},
        { job: 'sweep' },
      ])
        await expect(send(request)).rejects.toThrow(NotReadyError);
      await expect(send({ job: 'apply' })).rejects.toThrow('not understood');
      expect((await readState(db, name)).formatVersion).toBe(1);

      wider.feeds.products.columns.name = 'text(60)';
      await expect(apply(wider)).rejects.toThrow(NotReadyError);
      expect(platform.startPublisher).toHaveBeenCalledOnce();
      await publishAll(db, name);
      await apply(wider);
      expect((await openMigrated(db, parseModel(wider))).layout.name).toBe(name);
      const indexes = await db.query(
        kind === 'mssql'
          ? `select name from sys.indexes where object_id = object_id('${name}_etl.parts')`
          : `select indexname as name from pg_indexes where schemaname = '${name}_etl' and tablename = 'parts'`,
      );
      expect(indexes.filter((index) => index.name)).toHaveLength(LEDGER_INDEXES.parts.length);
    });
  },
  ['postgres', 'mssql'],
);
