// The entry point of a staging thread.
import { parentPort, workerData } from 'node:worker_threads';
import { openServer } from '../../databases/open.ts';
import { DatabaseError, messageOf } from '../../errors.ts';
import { openMigrated } from '../../migrate/migrate.ts';
import { loadModel } from '../../model/load.ts';
import type { SectionOptions } from '../../staging/sections/cut-file.ts';
import { stageSection } from '../../staging/sections/stage-section.ts';
import { stageParts } from '../../staging/stage.ts';
import { IN_FOLDER } from './stage-in-sections.ts';
import { logDetails, type ThreadJob, type ThreadMessage, type ThreadSetup } from './stage-threads.ts';
import { tuneNode } from './tune-node.ts';

tuneNode();
const { modelFile, databaseUrl } = workerData as ThreadSetup;
const send = (message: ThreadMessage): void => parentPort!.postMessage(message);
const warehouse = await openMigrated(await openServer(databaseUrl, { connections: 1 }), await loadModel(modelFile));

const options: SectionOptions = {
  ...IN_FOLDER,
  log: (part, message, details) => send({ kind: 'log', part, message, details: logDetails(details) }),
  onRows: (rows) => send({ kind: 'rows', rows }),
};

parentPort!.on('message', (job: ThreadJob) => {
  (Array.isArray(job) ? stageParts(warehouse, job, options) : stageSection(warehouse, job, options)).then(
    () => send({ kind: 'done' }),
    (error: unknown) =>
      send({ kind: 'failed', reason: messageOf(error), transient: error instanceof DatabaseError && error.transient }),
  );
});
