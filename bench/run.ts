// Each workload generates its inputs, and checks its result before it reports a time.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { openServer } from '../lib/databases/open.ts';
import { adopt } from './adopt.ts';
import { features } from './features.ts';
import { inspect } from './inspect.ts';
import { lambda } from './lambda.ts';
import { csv, joined, many, scd, small, star, wide } from './loads.ts';
import type { Bench } from './measure.ts';
import { again, daily, embedded, versions } from './nightly.ts';
import { reader } from './reader.ts';
import { tds } from './tds.ts';
import { dropSchemas } from './warehouse.ts';

const WORKLOADS: Record<string, Record<string, (bench: Bench) => Promise<void>>> = {
  postgres: {
    star,
    again,
    scd,
    versions,
    daily,
    embedded,
    csv,
    many,
    wide,
    reader,
    small,
    joined,
    adopt,
    features,
    inspect,
    lambda,
  },
  mssql: { tds },
};

const { values, positionals } = parseArgs({
  options: { runs: { type: 'string', default: '3' }, rows: { type: 'string' } },
  allowPositionals: true,
});
const [url, ...names] = positionals;
if (!url) {
  console.error('Usage: npm run bench -- postgres://…|mssql://… [WORKLOAD…] [--runs N] [--rows N]');
  process.exit(2);
}

const db = await openServer(url, { connections: 1 });
const workloads = WORKLOADS[db.dialect.name]!;
try {
  for (const name of names.length > 0 ? names : Object.keys(workloads)) {
    if (!workloads[name]) throw new Error(`This database has the workloads ${Object.keys(workloads).join(', ')}.`);
    const folder = mkdtempSync(join(tmpdir(), 'starload-bench-'));
    const bench = { url, db, folder, runs: Number(values.runs), rows: values.rows ? Number(values.rows) : undefined };
    await workloads[name](bench).finally(() => rmSync(folder, { recursive: true }));
  }
} finally {
  if (db.dialect.name === 'postgres') await dropSchemas(db);
  await db.close();
}
