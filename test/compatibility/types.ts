import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { pathOf, type Setting } from './fixtures.js';

const root = fileURLToPath(new URL('../..', import.meta.url));

/** Compiles user/task.ts, with `entry` as the package. */
export async function typeCheck({ pin, scratch }: Setting, entry = join(root, 'src/index.ts')) {
  const file = join(scratch(), 'tsconfig.json');
  const compilerOptions = { paths: { 'ship-deploy': [entry] }, typeRoots: [join(root, 'node_modules/@types')] };
  const files = [pathOf(pin, 'user/task.ts')];
  writeFileSync(file, JSON.stringify({ extends: join(root, 'tsconfig.json'), compilerOptions, files, include: [] }));
  const { exitCode, all } = await execa('tsc', ['-p', file], {
    cwd: root,
    preferLocal: true,
    reject: false,
    all: true,
  });
  return { exitCode, errors: all };
}
