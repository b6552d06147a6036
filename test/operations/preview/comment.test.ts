import { describe, expect, it } from 'vitest';
import { startForge } from '../../support/forges.js';
import { useGitea } from '../../support/gitea.js';
import { configMap, release, yamlOf } from '../../support/releases.js';
import { withCluster, withProgram } from '../../support/sandbox.js';
import { ship } from '../../support/ship.js';
import { NO_CLUSTER } from './readers.js';

const ingress = {
  apiVersion: 'networking.k8s.io/v1',
  kind: 'Ingress',
  metadata: { name: 'shop' },
  spec: { rules: [{ host: 'shop.example.com' }] },
};

withProgram('gitea')('on Gitea', () => {
  const gitea = useGitea();

  it('three pushes leave one current comment, which mentions no one', async () => {
    const [bystander, shop] = await Promise.all([gitea.user(), release([configMap('settings')])]);
    const { path, remote } = await gitea.repository(gitea.admin, [bystander]);
    await shop.git('remote', 'set-url', 'origin', remote);
    await shop.push();
    await shop.git('switch', '--create', 'feature');
    const env = {
      ...{ ...NO_CLUSTER, GITEA_ACTIONS: 'true', GITEA_TOKEN: gitea.admin.token, GITHUB_SERVER_URL: gitea.url },
      ...{ GITHUB_REPOSITORY: path, GITHUB_REF: 'refs/pull/1/head', GITHUB_BASE_REF: 'main' },
    };
    const said = [];
    for (const word of ['first', 'second', 'third']) {
      const commit = await shop.change([configMap('settings', { key: `${word}\n\`\`\`\n @${bystander.name} \n` })]);
      if (word === 'first')
        await gitea.api('POST', `/repos/${path}/pulls`, { title: 'Change', head: 'feature', base: 'main' });
      const { stderr } = await ship(shop, ['preview', '--comment'], { env });
      const comments = await gitea.api('GET', `/repos/${path}/issues/1/comments`);
      expect(comments.map(({ body }) => body)).toEqual([
        expect.stringMatching(`${commit.slice(0, 12)}[^]*\\+ +${word}`),
      ]);
      said.push(/^comment (\w+)/m.exec(stderr)?.[1]);
    }
    expect(said).toEqual(['created', 'updated', 'updated']);
    const mentioning = () => gitea.api('GET', `/repos/${path}/issues?mentioned_by=${bystander.name}`);
    expect(await mentioning()).toEqual([]);
    await gitea.api('POST', `/repos/${path}/issues/1/comments`, { body: `A real mention: @${bystander.name}` });
    expect(await mentioning()).toHaveLength(1);
  });
});

describe("on GitHub's stand-in", () => {
  it('a token that cannot comment only warns, and a long preview is cut to fit', async () => {
    const [forge, shop] = await Promise.all([startForge('github'), release([configMap('settings')])]);
    const pull = forge.addPull();
    await shop.git('switch', '--create', 'feature');
    await shop.commit('Grow', {
      'deploy/long.yaml': yamlOf([configMap('long', { text: 'a long line\n'.repeat(9000) })]),
    });
    const preview = (token) =>
      ship(shop, ['preview', '--comment'], { env: { ...NO_CLUSTER, ...forge.job(pull, token) } });

    expect(await preview(forge.readOnlyToken)).toMatchObject({
      exitCode: 0,
      stderr: expect.stringContaining('warning: no comment was written'),
      stdout: expect.not.stringContaining('Shortened'),
    });
    await preview(forge.token);
    expect(forge.comments.map(({ body }) => body)).toEqual([expect.stringMatching(/1 to create.*Shortened to fit/s)]);
  });
});

withCluster("on GitLab's stand-in", () => {
  it("a deploy puts its outcome and addresses in place of the preview's failure", async () => {
    const [forge, shop] = await Promise.all([startForge('gitlab'), release([ingress])]);
    const env = forge.job(forge.addPull());
    const bodies = () => forge.comments.map(({ body }) => body);
    await ship(shop, ['preview', '--comment', '--pipeline', 'unknown'], { env });
    expect(bodies()).toEqual([expect.stringMatching(/Failed.*no pipeline/s)]);
    await ship(shop, ['deploy', '--comment'], { env });
    expect(bodies()).toEqual([expect.stringMatching(/Deployed .* as release 1.*<http:\/\/shop.example.com\/?>/s)]);
  });
});
