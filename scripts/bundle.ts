import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type BuildOptions, build, type Metafile, type Plugin } from 'esbuild';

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

// Many runs never use these, so they are files of their own, and the program loads the quicker.
const SELDOM = [
  'listr2',
  'execa',
  're2js',
  'fzstd',
  'picomatch',
  'simple-git',
  'ws',
  'tar',
  'croner',
  '@kubernetes/client-node/dist/oidc_auth.js',
];
const fileOf = (name: string) => `vendor/${name.replace(/\W+/g, '-').replace(/^-/, '')}`;
// Through require(), since for import() Node would first have to start its loader of modules.
const inOwnFiles = (files: Record<string, string>): Plugin => ({
  name: 'in-own-files',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /./ }, ({ path, namespace }) => {
      if (namespace === 'own-file') return { path, external: true };
      return Object.hasOwn(files, path) ? { path: `./${files[path]}.cjs`, namespace: 'own-file' } : undefined;
    });
    onLoad({ filter: /./, namespace: 'own-file' }, ({ path }) => ({ contents: `module.exports = require('${path}')` }));
  },
});
const script = {
  ...common,
  format: 'cjs',
  minifySyntax: true,
  minifyWhitespace: true,
  legalComments: 'none',
  metafile: true,
  outExtension: { '.js': '.cjs' },
  banner: { js: '"use strict"; const __url = require("node:url").pathToFileURL(__filename).href;' },
  define: { 'import.meta.url': '__url' },
} as const;

// One character beyond ASCII, in a dependency's pattern, would have V8 hold the whole script in two bytes each.
const asAscii = (code: string) =>
  code.replace(/[\u0080-\uffff]/g, (one) => `\\u${one.charCodeAt(0).toString(16).padStart(4, '0')}`);

/** Writes the launcher, the program that it loads, and the task API into `outdir`. */
export async function bundle(outdir: string): Promise<Metafile['outputs']> {
  const vendored = Object.fromEntries(SELDOM.map((name) => [name, fileOf(name)]));
  const builds = await Promise.all([
    build({
      ...script,
      entryPoints: ['src/cli/program.ts'],
      outdir,
      plugins: [withoutTranslations, inOwnFiles(vendored)],
    }),
    build({ ...script, entryPoints: SELDOM.map((name) => ({ in: name, out: fileOf(name) })), outdir }),
    build({
      ...script,
      entryPoints: { ship: 'src/cli/main.ts' },
      outdir,
      plugins: [inOwnFiles({ './program.js': 'program' })],
    }),
    build({ ...common, entryPoints: ['src/index.ts'], outdir, format: 'esm', metafile: true }),
  ]);
  const program = join(outdir, 'program.cjs');
  await writeFile(program, asAscii(await readFile(program, 'utf8')));
  return Object.assign({}, ...builds.map(({ metafile }) => metafile.outputs));
}
