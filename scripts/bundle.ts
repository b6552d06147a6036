import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type BuildOptions, build, type Metafile, type Plugin } from 'esbuild';
import { execa } from 'execa';

const root = fileURLToPath(new URL('..', import.meta.url));
const common: BuildOptions = {
  absWorkingDir: root,
  bundle: true,
  platform: 'node',
  target: 'node20',
  logLevel: 'warning',
};

// Ship writes its own messages, and zod's fifty translations would be loaded on every run.
const withoutTranslations: Plugin = {
  name: 'without-translations',
  setup: ({ onLoad }) => onLoad({ filter: /zod[\\/]v4[\\/]locales[\\/]index\.js$/ }, () => ({ contents: '' })),
};

// Only a separate process can change V8's flags harmlessly. They are set back because a cache is tied to them.
const COMPILE = `
  const [{ setFlagsFromString }, fs, { Script }] = ['v8', 'fs', 'vm'].map(require);
  const filename = process.argv[1];
  setFlagsFromString('--no-lazy');
  const script = new Script(fs.readFileSync(filename, 'utf8'), { filename });
  setFlagsFromString('--lazy');
  fs.writeFileSync(filename + '.cache', script.createCachedData());`;

/** Writes the launcher, the program that it loads with its compiled code, and the task API into `outdir`. */
export async function bundle(outdir: string): Promise<Metafile> {
  const program = join(outdir, 'program.js');
  const [{ metafile }] = await Promise.all([
    build({
      ...common,
      entryPoints: ['src/cli/program.ts'],
      outfile: program,
      format: 'cjs',
      minifySyntax: true,
      minifyWhitespace: true,
      legalComments: 'none',
      metafile: true,
      plugins: [withoutTranslations],
      // What src/cli/main.ts calls. A script has no import() or import.meta of its own.
      banner: { js: '(function (module, require, __url) {"use strict";' },
      footer: { js: '})' },
      define: { 'import.meta.url': '__url' },
      supported: { 'dynamic-import': false },
    }),
    build({ ...common, entryPoints: { ship: 'src/cli/main.ts', index: 'src/index.ts' }, outdir, format: 'esm' }),
  ]);
  await execa(process.execPath, ['-e', COMPILE, program]);
  return metafile;
}
