import { execa } from 'execa';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { app, CONFIG_MAP, configure } from '../support/app.js';
import { createNamespace, kubectl, sandbox, withCluster, withProgram } from '../support/sandbox.js';

test('configuring the application pushes a commit that changes only its ConfigMap', async () => {
  const git = await app();
  await configure(git, 'FAULT', 'crash');
  expect(await git.remoteGit('diff', '--name-only', 'main~', 'main')).toBe(CONFIG_MAP);
  expect(parse(await git.read(CONFIG_MAP)).data).toEqual({ GREETING: 'hello', FAULT: 'crash' });
});

withCluster("the application's own files", () => {
  withProgram('buildah')('without ship', () => {
    test('build, roll out and answer', async () => {
      const git = await app({ namespace: await createNamespace() });
      const [$, image] = [execa({ cwd: git.dir }), `${git.repository}:unbuilt`];
      const buildah = ['--root', `${git.dir}-images`, '--runroot', `${git.dir}-run`, '--tls-verify=false'];
      await $`buildah build ${buildah} --build-arg BASE=${sandbox.base} --tag ${image} .`;
      await $`buildah push ${buildah} ${image}`;
      await $`kubectl apply --namespace ${git.namespace} --filename deploy`;
      await $`kubectl rollout status --namespace ${git.namespace} deployment/greeter --timeout=60s`;
      const path = `/api/v1/namespaces/${git.namespace}/services/greeter:80/proxy/`;
      await expect.poll(() => kubectl('get', '--raw', path)).toBe('hello');
    });
  });
});
