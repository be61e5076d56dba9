// The commands that look at files and at a warehouse.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { type Bench, expectEqual, median, report, type Run, timeCommand, timeLoad } from './measure.ts';
import { dropSchemas } from './warehouse.ts';
import {
  laterCounts,
  laterSale,
  rowsOf,
  sale,
  SALE_HEADER,
  STAR,
  writeCsv,
  writeModel,
  writeStar,
} from './workloads.ts';

export async function inspect({ url, db, folder, runs, rows = 1_000_000 }: Bench): Promise<void> {
  const [old, now] = [join(folder, 'sales.csv'), join(folder, 'later.csv')];
  const { corrected, added } = laterCounts(rows);
  await writeCsv(old, SALE_HEADER, rowsOf(0, rows, sale));
  await writeCsv(
    now,
    SALE_HEADER,
    rowsOf(0, corrected + added, (n) => laterSale(rows, n)),
  );
  const model = writeModel(folder, STAR);
  const time = (words: string[], status = 0): Promise<Run> =>
    median(runs, () => timeCommand(url, model, words, status));

  const diff = await time(['diff', old, now, '--key', 'ticket'], 1);
  const counts = /^(\S+) unchanged, (\S+) new, (\S+) deleted, (\S+) updated/m.exec(
    diff.output.replace(/(?<=\d),(?=\d)/g, ''),
  );
  expectEqual(counts?.slice(1).map(Number), [0, added, rows - corrected, corrected]);
  report(`inspect: diff, ${rows} rows against half`, diff);

  const written = join(folder, 'written.ts');
  const init = await median(runs, () => {
    rmSync(written, { force: true });
    return timeCommand(url, written, ['init', old, '--json']);
  });
  expectEqual(JSON.parse(init.output).feeds[0].rows, rows);
  report('inspect: init', init);

  const profile = await time(['profile', old, '--json']);
  expectEqual(JSON.parse(profile.output).keys[0], ['ticket']);
  report('inspect: profile', profile);

  await dropSchemas(db);
  const inbox = await writeStar(folder, 'csv', 10, rows);
  await timeLoad(url, model, inbox);
  const check = await time(['check', inbox, '--json']);
  expectEqual(JSON.parse(check.output).ok, true);
  report('inspect: check', check);

  const matrix = await time([
    'report',
    '--rows',
    'item.family,tender.tender',
    '--columns',
    'sold.month_name',
    '--count',
    '--sum',
    'net',
    '--json',
  ]);
  expectEqual(JSON.parse(matrix.output).rows.at(-1).cells.at(-1).map(Number).includes(rows), true);
  report('inspect: report', matrix);

  const status = await time(['status', '--json']);
  expectEqual(JSON.parse(status.output).loads.length, 1);
  report('inspect: status', status);
}
