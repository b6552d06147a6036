import { homedir } from 'node:os';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { repository } from '../support/repository.js';
import { createNamespace, kubectlGet, sandbox, withCluster } from '../support/sandbox.js';

test("tests have a home, a kubeconfig and a Git configuration that are not the user's", async () => {
  for (const path of [homedir(), process.env.KUBECONFIG, process.env.DOCKER_CONFIG])
    expect(path).toContain(sandbox.dir);
  const { stdout } = await execa('git', ['config', '--list', '--show-origin'], { cwd: sandbox.dir });
  expect(stdout.split('\n').filter((line) => !line.includes(sandbox.dir))).toEqual([]);
});

test('a clone one commit deep has the pushed files and no history', async () => {
  const origin = await repository({ 'a/b.txt': 'one' });
  await origin.publish('Second', { 'a/b.txt': 'two' });
  const clone = await origin.clone({ depth: 1, detached: true });
  expect(await clone.read('a/b.txt')).toBe('two');
  expect(await clone.git('log', '--format=%s')).toBe('Second');
  expect(await clone.pushedSubjects()).toEqual(['Second', 'Start']);
});

withCluster('a new namespace', () => {
  test('has its service account at once', async () => {
    const namespace = await createNamespace();
    expect((await kubectlGet('serviceaccount/default', '-n', namespace)).metadata.namespace).toBe(namespace);
  });
});
