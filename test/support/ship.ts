import { existsSync } from 'node:fs';
import { cp, mkdir, mkdtemp, rename } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { bundle } from '../../scripts/bundle.js';
import { once } from '../../src/system/once.js';
import { programFolder } from './program-folder.js';
import { sandbox } from './sandbox.js';

const root = fileURLToPath(new URL('../..', import.meta.url));

/** The path of `ship.cjs`, laid out as in the package. The first test of a run that asks for it makes it. */
export const program = once(async () => {
  const folder = programFolder(sandbox.id);
  const installed = join(folder, 'package');
  if (!existsSync(installed)) {
    await mkdir(folder, { recursive: true });
    const draft = await mkdtemp(join(folder, 'draft-'));
    const { files } = (await import('../../package.json')).default;
    const shipped = ['package.json', ...files].filter((name) => name !== 'dist' && existsSync(join(root, name)));
    await Promise.all(shipped.map((name) => cp(join(root, name), join(draft, name), { recursive: true })));
    await bundle(join(draft, 'dist'));
    await rename(draft, installed).catch((error) => {
      // Another worker may have been quicker.
      if (!existsSync(installed)) throw error;
    });
  }
  return join(installed, 'dist/ship.cjs');
});

/** A folder, or a repository. */
type Place = string | { dir: string };
type Options = { env?: Record<string, string | undefined>; input?: string };

/** Runs the bundled program to its end, whatever its exit code. */
export async function ship(place: Place, args: string[] = [], options: Options = {}) {
  return (await startShip(place, args, options)).result;
}

/** Starts the bundled program, for tests that signal it or act while it runs. */
export async function startShip(place: Place, args: string[] = [], { env, input = '' }: Options = {}) {
  const cwd = typeof place === 'string' ? place : place.dir;
  const options = { cwd, env, input, reject: false, stripFinalNewline: false, forceKillAfterDelay: false } as const;
  const child = execa(process.execPath, [await program(), ...args], options);
  let progress = '';
  child.stderr.on('data', (chunk) => {
    progress += chunk;
  });
  const result = child.then(({ exitCode, signal, stdout, stderr }) => ({
    exitCode,
    signal,
    stdout,
    stderr,
    /** With `--output json`. Anything else on standard output makes this throw. */
    get json() {
      try {
        return JSON.parse(stdout);
      } catch {
        if (!args.some((arg) => /^(--output=)?json$/.test(arg))) return undefined;
        throw new Error(`ship exited with ${exitCode ?? signal} and no JSON document:\n${stdout}\n${stderr}`);
      }
    },
  }));

  /** Resolves once standard error matches; rejects if the program ends first. */
  const printed = (pattern: RegExp) =>
    new Promise<void>((resolve, reject) => {
      const check = () => pattern.test(progress) && resolve();
      check();
      child.stderr.on('data', check);
      void child.then(() => reject(new Error(`ship ended without printing ${pattern}:\n${progress}`)));
    });
  return { child, result, printed };
}
