// Builds the one folder of code that all the functions run.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type BuildFailure, type BuildOptions, buildSync } from 'esbuild';
import type { Mistake } from '../lib/errors.ts';
import type { Outline } from './outline.ts';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
const MODEL = 'model.mjs';

const FOR_LAMBDA: BuildOptions = {
  bundle: true,
  platform: 'node',
  target: 'node24',
  logLevel: 'silent',
  absWorkingDir: ROOT,
};
const AS_MODULE: BuildOptions = {
  ...FOR_LAMBDA,
  format: 'esm',
  // Bundled CommonJS still requires Node's own modules.
  banner: {
    js: `import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);`,
  },
};

/** Bundles the model, and runs it as a function would. Returns its outline, or its mistakes. */
export function bundleModel(
  file: string,
  folder: string,
  environment: Readonly<Record<string, string>>,
): Outline | Mistake[] {
  if (typeof file !== 'string' || !existsSync(file))
    return [{ path: 'model', message: `must be a file's path. There is none at ${file}.` }];
  const resolveDir = dirname(resolve(file));
  try {
    buildSync({
      ...AS_MODULE,
      // It is also run here, by whichever Node runs the CDK.
      target: 'node20',
      absWorkingDir: resolveDir,
      stdin: { contents: `export { default } from ${JSON.stringify(resolve(file))};`, resolveDir },
      alias: { starload: join(ROOT, 'lib/model/definition.js') },
      outfile: join(folder, MODEL),
    });
  } catch (error) {
    if (!(error as BuildFailure).errors) throw error;
    return (error as BuildFailure).errors.map(({ location, text }) => ({
      path: 'model',
      message: location && location.file !== '<stdin>' ? `${location.file}:${location.line}: ${text}` : text,
    }));
  }
  const printed = execFileSync(process.execPath, [join(ROOT, 'infra/print-outline.js'), join(folder, MODEL)], {
    cwd: folder,
    env: environment,
    encoding: 'utf8',
  });
  return JSON.parse(printed.slice(printed.lastIndexOf('\n'))) as Outline | Mistake[];
}

/** Adds the handlers to a folder that has the model. */
export function bundleHandlers(folder: string): void {
  const digest = createHash('sha256')
    .update(readFileSync(join(folder, MODEL)))
    .digest('hex');
  const contents = `
    import definition from './${MODEL}';
    import { fileHandler, planHandler, publishHandler, rangeHandler } from './functions/handlers.js';
    import { deployHandler } from './functions/deploy.js';
    import { startHandler } from './functions/start.js';
    export { notifyHandler as notify } from './functions/notify.js';
    import { parseModel } from './lib/model/parse.js';
    const model = parseModel(definition, '${digest}');
    export const plan = planHandler(model), file = fileHandler(model), range = rangeHandler(model), publish = publishHandler(model);
    export const deploy = deployHandler(model), start = startHandler(model);`;
  buildSync({
    ...AS_MODULE,
    stdin: { contents, resolveDir: ROOT },
    outdir: folder,
    entryNames: 'index',
    outExtension: { '.js': '.mjs' },
    // A function then loads only the driver that it uses.
    splitting: true,
    // The AWS SDK is bundled, since Lambda's own changes without notice.
    // The embedded database and the compiler of models are never used here.
    external: [`./${MODEL}`, '*/embedded.js', 'jiti', 'pg-native'],
  });
  // The thread that reads .xls files requires this by name.
  buildSync({
    ...FOR_LAMBDA,
    format: 'cjs',
    minify: true,
    entryPoints: [createRequire(import.meta.url).resolve('@e965/xlsx')],
    outfile: join(folder, 'node_modules/@e965/xlsx/index.js'),
  });
}
