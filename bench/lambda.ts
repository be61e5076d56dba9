// The deployed stack's own functions, over the emulators of its tests. Their waits are skipped, and cold starts are counted.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Bench, report, timeWork } from './measure.ts';
import { dropSchemas, expectRows, loads } from './warehouse.ts';
import { rowsOf, sale, SALE_HEADER, STAR, writeCsv, writeModel, writeStar } from './workloads.ts';

export async function lambda(bench: Bench): Promise<void> {
  const { db, folder, rows = 500_000 } = bench;
  const inbox = await writeStar(folder, 'csv', 10, rows);
  const { seconds } = await loads(bench, STAR, inbox);
  await dropSchemas(db);

  process.env.STARLOAD_TEST_ROOT = folder;
  const { Cloud } = await import('../test/aws/cloud/cloud.ts');
  const { secretArn, synthesize } = await import('../test/aws/cloud/template.ts');
  const template = synthesize((secret: (name: string) => unknown) => ({
    model: writeModel(folder, STAR),
    warehouse: secret('warehouse'),
  }));
  const url = new URL(bench.url);
  if (!url.searchParams.has('sslmode')) url.searchParams.set('sslmode', 'disable');
  const cloud = new Cloud();
  await cloud.start(template);
  const upload = (paths: readonly string[]): ReturnType<typeof timeWork> =>
    timeWork(async () => {
      for (const path of paths) await cloud.bucket.put(path, readFileSync(join(inbox, path)));
      await cloud.settle();
    });
  try {
    cloud.secrets = { [secretArn('warehouse')]: url.href };
    await cloud.formation.deploy(template);
    await cloud.settle();
    const cost = await upload(['items/all.csv', ...readdirSync(join(inbox, 'sales')).map((name) => `sales/${name}`)]);
    await expectRows(db, 'fact_sales', rows);
    report(`lambda: ${rows} facts in 10 files`, cost, { name: 'the command line', seconds });

    await writeCsv(join(inbox, 'sales/more.csv'), SALE_HEADER, rowsOf(rows, rows + 1000, sale));
    const more = await upload(['sales/more.csv']);
    await expectRows(db, 'fact_sales', rows + 1000);
    report('lambda: 1000 more', more);
  } finally {
    await cloud.close();
  }
}
