// The entry point of the embedded database's thread. It runs statements one after another, while the caller reads on.
import { existsSync } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { parentPort, workerData } from 'node:worker_threads';
import { PGlite, type Results, types } from '@electric-sql/pglite';
import { messageOf } from '../../errors.ts';
import type { Value } from '../../model/column-type.ts';
import { dataFolder } from './data-folder.ts';
import type { Reply, Request, Result } from './embedded-connection.ts';
import { readEmptyDatabase } from './empty-database.ts';
import { PARSERS } from './wire.ts';

const SETTINGS = [
  'timezone=UTC',
  // Nothing replicates it, so a table that one transaction creates and fills is written once.
  'wal_level=minimal',
  'max_wal_senders=0',
  // Each checkpoint then gives the log's room back.
  'wal_recycle=off',
  'wal_init_zero=off',
  // The system caches the files as well.
  'shared_buffers=48MB',
];
const startParams = [...PGlite.defaultStartParams, ...SETTINGS.flatMap((setting) => ['-c', setting])];

// PGlite would turn dates into the machine's zone, and bigints into numbers.
const typeIds = Object.values(types).filter((id) => typeof id === 'number');
const parsers = Object.fromEntries(typeIds.map((id) => [id, PARSERS[id] ?? String]));
const serializers = Object.fromEntries(typeIds.map((id) => [id, String]));

async function start(folder: string): Promise<PGlite> {
  const data = dataFolder(folder);
  if (!existsSync(data)) {
    // Made under another name, so that a kill never leaves half a database.
    const draft = join(folder, 'starload.draft');
    await rm(draft, { recursive: true, force: true });
    await (await PGlite.create(draft, { startParams, ...(await readEmptyDatabase()) })).close();
    await rename(draft, data);
  }
  return PGlite.create(data, { startParams, parsers, serializers });
}

let pglite: PGlite;

async function serve(request: Request): Promise<Result> {
  let results: Results<unknown> | undefined;
  if (request === 'open') pglite = await start(workerData as string);
  else if (request === 'close') await pglite.close();
  else {
    const { sql, parameters = [], bytes } = request;
    const options = { rowMode: 'array', ...(bytes && { blob: new Blob([bytes]) }) } as const;
    if (bytes || parameters.length > 0) results = await pglite.query(sql, [...parameters], options);
    else results = (await pglite.exec(sql, options)).at(-1);
  }
  const { fields = [], rows = [], rowCount = 0 } = results ?? {};
  return { names: fields.map(({ name }) => name), rows: rows as Value[][], rowCount };
}

let served = Promise.resolve();
parentPort!.on('message', (request: Request) => {
  served = served.then(async () => {
    const reply: Reply = await serve(request).catch((error: unknown) => ({ failure: messageOf(error) }));
    parentPort!.postMessage(reply);
  });
});
