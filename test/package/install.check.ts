import { existsSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { execa } from 'execa';
import { expect, it } from 'vitest';
import { app } from '../support/app.js';
import { scratch, withCluster } from '../support/sandbox.js';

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

async function deploys(program) {
  const service = await app({ environment: { soak: 0 } });
  const { stdout } = await execa(program, ['--output=json'], { cwd: service.dir });
  expect(JSON.parse(stdout)).toMatchObject({ outcome: 'deployed', steps: { length: 10 } });
}

withCluster('the package, installed outside the checkout', () => {
  it.concurrent('from its tarball deploys, and gives types and schemas', { timeout }, async () => {
    const dir = scratch();
    const tarball = (await npm(root, 'pack', '--silent', '--pack-destination', dir)).stdout.trim();
    writeFileSync(join(dir, 'package.json'), '{ "type": "module" }');
    await npm(dir, 'install', `./${tarball}`);
    await deploys(join(dir, 'node_modules/.bin/ship'));

    expect(existsSync(join(dir, 'node_modules/ship-deploy/dist/schema/ship.json'))).toBe(true);
    writeFileSync(join(dir, 'task.ts'), USE);
    const types = ['--types', 'node', '--typeRoots', join(root, 'node_modules/@types')];
    await execa(
      join(root, 'node_modules/.bin/tsc'),
      ['--noEmit', '--strict', '--module', 'nodenext', ...types, 'task.ts'],
      { cwd: dir },
    );
  });

  it.concurrent('globally from a Git URL deploys', { timeout }, async () => {
    const prefix = scratch();
    await npm(prefix, 'install', '--global', '--prefix', prefix, `git+${pathToFileURL(root).href}`);
    await deploys(join(prefix, 'bin/ship'));
  });
});
