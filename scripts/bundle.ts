import { readFile, writeFile } from 'node:fs/promises';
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

// Most runs never use these, so they are files of their own, and the program loads the quicker.
const SELDOM = ['listr2', 're2js', 'fzstd', 'picomatch', 'simple-git', '@kubernetes/client-node/dist/oidc_auth.js'];
const fileOf = (name: string) => `vendor/${name.replace(/\W+/g, '-').replace(/^-/, '')}`;
const withoutSeldom: Plugin = {
  name: 'without-seldom',
  setup: ({ onResolve }) =>
    onResolve({ filter: /^[@\w]/ }, ({ path }) =>
      SELDOM.includes(path) ? { path: `./${fileOf(path)}.cjs`, external: true } : undefined,
    ),
};
const script = {
  ...common,
  format: 'cjs',
  minifySyntax: true,
  minifyWhitespace: true,
  legalComments: 'none',
  metafile: true,
} as const;

// One character beyond ASCII, in a dependency's pattern, would have V8 hold the whole script in two bytes each.
const asAscii = (code: string) =>
  code.replace(/[\u0080-\uffff]/g, (one) => `\\u${one.charCodeAt(0).toString(16).padStart(4, '0')}`);

// Only a separate process can change V8's flags harmlessly. They are set back because a cache is tied to them.
const COMPILE = `
  const [{ setFlagsFromString }, fs, { Script }] = ['v8', 'fs', 'vm'].map(require);
  const filename = process.argv[1];
  setFlagsFromString('--no-lazy');
  const script = new Script(fs.readFileSync(filename, 'latin1'), { filename });
  setFlagsFromString('--lazy');
  fs.writeFileSync(filename + '.cache', script.createCachedData());`;

/** Writes the launcher, the program that it loads with its compiled code, and the task API into `outdir`. */
export async function bundle(outdir: string): Promise<Metafile['outputs']> {
  const program = join(outdir, 'program.js');
  const [main, vendor] = await Promise.all([
    build({
      ...script,
      entryPoints: ['src/cli/program.ts'],
      outfile: program,
      plugins: [withoutTranslations, withoutSeldom],
      // What src/cli/main.ts calls. A script has no import() or import.meta of its own.
      banner: { js: '(function (module, require, __url) {"use strict";' },
      footer: { js: '})' },
      define: { 'import.meta.url': '__url' },
      supported: { 'dynamic-import': false },
    }),
    build({
      ...script,
      entryPoints: SELDOM.map((name) => ({ in: name, out: fileOf(name) })),
      outdir,
      outExtension: { '.js': '.cjs' },
    }),
    // Not a module, since Node would first have to start its loader for those.
    build({
      ...common,
      entryPoints: ['src/cli/main.ts'],
      outfile: join(outdir, 'ship.cjs'),
      format: 'cjs',
      banner: { js: '"use strict"; const __url = require("node:url").pathToFileURL(__filename).href;' },
      define: { 'import.meta.url': '__url' },
    }),
    build({ ...common, entryPoints: ['src/index.ts'], outdir, format: 'esm' }),
  ]);
  await writeFile(program, asAscii(await readFile(program, 'utf8')));
  await execa(process.execPath, ['-e', COMPILE, program]);
  return { ...main.metafile.outputs, ...vendor.metafile.outputs };
}
