// Making a database from nothing takes seconds and most of a gigabyte, so the build makes one and packs it.
import { existsSync, readFileSync } from 'node:fs';
import { readFile, rename, writeFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { PGlite, type PGliteOptions } from '@electric-sql/pglite';

const manifest = new URL('../package.json', import.meta.resolve('@electric-sql/pglite'));
const { version } = JSON.parse(readFileSync(manifest, 'utf8')) as { version: string };
const PACKED = fileURLToPath(new URL(`empty-database-${version}.tar.gz`, import.meta.url));

export async function packEmptyDatabase(): Promise<void> {
  if (existsSync(PACKED)) return;
  const pglite = await PGlite.create();
  await pglite.exec('checkpoint');
  await writeFile(`${PACKED}.draft`, Buffer.from(await (await pglite.dumpDataDir('gzip')).arrayBuffer()));
  await rename(`${PACKED}.draft`, PACKED);
  await pglite.close();
}

/** The options that start a database from it. Another version of PGlite makes its own. */
export async function readEmptyDatabase(): Promise<PGliteOptions> {
  return existsSync(PACKED) ? { loadDataDir: new Blob([await readFile(PACKED)], { type: 'application/gzip' }) } : {};
}
