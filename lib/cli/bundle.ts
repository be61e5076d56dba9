// The last step of the build. Node loads modules one by one, and a load needs hundreds, so the command line is made
// again as a few dozen. It behaves the same without this step.
import { rmSync } from 'node:fs';
import { resolve } from 'node:path';
import { build } from 'esbuild';

const OUT = 'dist/lib/cli';
/** As deep as `demo`, so that its path to the example holds. A thread's entry is looked for beside its starter. */
const CHUNKS = 'chunks';

rmSync(`${OUT}/${CHUNKS}`, { recursive: true, force: true });
await build({
  entryPoints: { main: 'lib/cli/main.ts', [`${CHUNKS}/stage-thread`]: 'lib/run/local/stage-thread.ts' },
  outdir: OUT,
  chunkNames: `${CHUNKS}/[name]-[hash]`,
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  packages: 'external',
  plugins: [
    {
      // From outside the bundle, it would throw errors of classes that the bundle doesn't know.
      name: 'platform',
      setup: (bundler) => bundler.onResolve({ filter: /^#platform$/ }, () => ({ path: resolve('client/index.ts') })),
    },
  ],
});
