import { once } from 'node:events';
import { existsSync, readdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import which from 'which';
import { existingCluster } from '../../sandbox/existing.js';
import { CONTROL_PLANE } from '../../sandbox/programs.js';
import { startSandbox } from '../../sandbox/sandbox.js';
import { scratch, withProgram } from '../support/sandbox.js';

const root = fileURLToPath(new URL('../..', import.meta.url));
const hold = (env) => execa(process.execPath, ['--import=tsx', 'sandbox/main.ts'], { cwd: root, env, reject: false });
const sandboxesIn = (dir) => readdirSync(dir).filter((name) => name.startsWith('ship-sandbox-'));

/** A PATH that holds only `names`. */
function pathWith(...names) {
  const bin = scratch();
  for (const name of names) symlinkSync(which.sync(name), join(bin, name));
  return bin;
}

test("the user's KUBECONFIG is never taken for the sandbox's, and half a setting is refused", () => {
  expect(existingCluster({ KUBECONFIG: '/production' })).toBeUndefined();
  expect(() => existingCluster({ SHIP_SANDBOX_KUBECONFIG: '/kind' })).toThrow('SHIP_SANDBOX_REGISTRY is not set');
  expect(() => existingCluster({ SHIP_SANDBOX_CONTEXT: 'kind' })).toThrow('SHIP_SANDBOX_KUBECONFIG is not set');
});

test('in CI, a missing cluster is an error that says how to get one', async () => {
  const { exitCode, stderr } = await hold({ PATH: pathWith(), CI: 'true' });
  expect(exitCode).toBe(1);
  expect(stderr).toMatch(/^error: CI is set, and there is no cluster without etcd.*\nWith micromamba/);
});

withProgram(
  ...CONTROL_PLANE,
  'kubectl',
  'ps',
)('a sandbox of its own', () => {
  const processes = async () => (await execa('ps', ['-A', '-o', 'pid=,pgid=,args='])).stdout.split('\n');

  test('leaves no process and no file when its parent is killed', async () => {
    const parent = hold({ PATH: pathWith(...CONTROL_PLANE, 'kubectl') });
    onTestFinished(() => void parent.kill());
    const [exports] = await once(parent.stdout, 'data');
    const dir = dirname(/KUBECONFIG='(.*)'/.exec(exports)[1]);
    const group = (await processes())
      .find((line) => line.includes(dir))
      .trim()
      .split(/\s+/)[1];
    const members = async () =>
      (await processes()).filter((line) => line.trim().split(/\s+/)[1] === group && !line.includes('<defunct>'));
    expect((await members()).join()).toContain('kube-apiserver');
    parent.kill('SIGKILL');
    await expect.poll(members).toEqual([]);
    expect(existsSync(dir)).toBe(false);
  });

  test('shows the log of a program that cannot start, and cleans up', async () => {
    const [PATH, TMPDIR] = [pathWith(...CONTROL_PLANE.filter((name) => name !== 'etcd'), 'kubectl'), scratch()];
    symlinkSync(process.execPath, join(PATH, 'etcd'));
    const { exitCode, stderr } = await hold({ PATH, TMPDIR });
    expect(exitCode).toBe(1);
    expect(stderr).toMatch(/^error: etcd ended as it started\n.*bad option/);
    expect(sandboxesIn(TMPDIR)).toEqual([]);
  });

  test('keeps its pods, and runs new ones, after the API server restarts', async () => {
    const { facts, restartApiServer, close } = await startSandbox('own');
    onTestFinished(close);
    const $ = execa({ env: facts.env });
    await $`kubectl run before --image=${facts.base} --env=FAULT=late-crash`;
    await $`kubectl wait --for=condition=Ready pod/before`;
    await restartApiServer();
    await $`kubectl run after --image=${facts.base}`;
    await $`kubectl wait --for=condition=Ready pod/after --timeout=60s`;
    await expect.poll(async () => (await $`kubectl logs before --previous`).stdout).toContain('fatal');
  });
});
