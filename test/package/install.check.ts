import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { Spec, Validation } from '@cyclonedx/cyclonedx-library';
import { execa } from 'execa';
import { expect, it } from 'vitest';
import { scratch, withCluster } from '../support/sandbox.js';
import { followTutorial } from '../support/tutorial.js';

const root = fileURLToPath(new URL('../..', import.meta.url));
// npm needs the real home for its settings and its cache.
const npm = (cwd, ...args) => execa('npm', args, { cwd, env: { HOME: userInfo().homedir } });
const timeout = 300_000;

const USE = `import { ShipError, type Task, type Values } from 'ship-deploy';
export const task: Task<Pick<Values, 'images'>, string[], Record<never, never>> = {
  name: 'announce',
  needs: ['images'],
  gives: [],
  plan: async ({ images }) => ({ plan: images.map(({ repository }) => repository), predicted: {} }),
  async run([first], context) {
    // @ts-expect-error The types are real ones.
    context.noSuchThing;
    throw new ShipError({ reason: 'Refused', message: first ?? '' });
  },
};
`;

async function listsWhatItBundles(installed) {
  const read = (file) => readFileSync(join(installed, 'dist', file), 'utf8');
  expect(await new Validation.JsonStrictValidator(Spec.Version.v1dot6).validate(read('sbom.cdx.json'))).toBeNull();
  const { components } = JSON.parse(read('sbom.cdx.json'));
  const listed = components.map(({ group, name, version }) => `${group ? `${group}/` : ''}${name} ${version}`);
  const locked = Object.entries<{ version: string }>(
    JSON.parse(readFileSync(join(root, 'package-lock.json'), 'utf8')).packages,
  ).map(([path, { version }]) => `${path.split('node_modules/').at(-1)} ${version}`);
  expect(locked).toEqual(expect.arrayContaining(listed));

  // Direct, scoped, indirect, and in a file of its own; but no tool of the build or the tests.
  const names = listed.map((one) => one.split(' ')[0]);
  expect(names).toEqual(expect.arrayContaining(['zod', '@kubernetes/client-node', 'cross-spawn', 'listr2']));
  expect(names.filter((name) => ['esbuild', 'vitest', 'ajv'].includes(name))).toEqual([]);
  const holders = components.flatMap(({ evidence }) => evidence.occurrences.map(({ location }) => location));
  const vendored = readdirSync(join(installed, 'dist/vendor')).map((file) => `dist/vendor/${file}`);
  expect(holders).toEqual(expect.arrayContaining(['dist/program.cjs', ...vendored]));

  const licenses = read('THIRD-PARTY-LICENSES.txt').split(/^-{80}\n\n/m);
  expect(licenses.map((text) => text.split(' (')[0]).sort()).toEqual(listed.sort());
  expect(licenses.find((text) => text.startsWith('zod '))).toContain('Permission is hereby granted');
}

withCluster('the package, installed outside the checkout', () => {
  it.concurrent('from its tarball runs the tutorial, and gives types, schemas, licences and an SBOM', {
    timeout,
  }, async () => {
    const dir = scratch();
    const tarball = (await npm(root, 'pack', '--silent', '--pack-destination', dir)).stdout.trim();
    writeFileSync(join(dir, 'package.json'), '{ "type": "module" }');
    await npm(dir, 'install', `./${tarball}`);
    await followTutorial(join(dir, 'node_modules/.bin/ship'));

    await listsWhatItBundles(join(dir, 'node_modules/ship-deploy'));
    expect(existsSync(join(dir, 'node_modules/ship-deploy/dist/schema/ship.json'))).toBe(true);
    writeFileSync(join(dir, 'task.ts'), USE);
    const types = ['--types', 'node', '--typeRoots', join(root, 'node_modules/@types')];
    await execa(
      join(root, 'node_modules/.bin/tsc'),
      ['--noEmit', '--strict', '--module', 'nodenext', ...types, 'task.ts'],
      { cwd: dir },
    );
  });

  it.concurrent('globally from a Git URL runs the tutorial', { timeout }, async () => {
    const prefix = scratch();
    await npm(prefix, 'install', '--global', '--prefix', prefix, `git+${pathToFileURL(root).href}`);
    await followTutorial(join(prefix, 'bin/ship'));
  });
});
