import { expect, it } from 'vitest';
import { stringify } from 'yaml';
import { configMap, shipJson, yamlOf } from '../support/releases.js';
import { repository } from '../support/repository.js';
import { createNamespace, kubectlGet, withCluster } from '../support/sandbox.js';

async function project(more = {}) {
  const namespace = await createNamespace('twins');
  const config = (...names) =>
    stringify({
      ...{ name: 'shop', defaults: { namespace, manifests: '{env}.yaml', soak: 0 }, ...more },
      environments: Object.fromEntries(names.map((name) => [name, {}])),
    });
  const of = (key) => yamlOf([configMap('settings', { key })]);
  const repo = await repository({
    'ship.yaml': config('staging', 'production'),
    'web.yaml': yamlOf([configMap('web')]),
    ...{ 'staging.yaml': of('trial'), 'production.yaml': of('real'), 'live.yaml': of('real') },
  });
  await shipJson(repo, 'production');
  return {
    ship: (args) => shipJson(repo, ...args.split(' ')),
    rename: (...names) => repo.publish('Rename', { 'ship.yaml': config(...names) }),
    value: async () => (await kubectlGet('--namespace', namespace, 'configmap/settings')).data.key,
  };
}

const refused = { exitCode: 1, failure: { reason: 'OtherEnvironment' } };

withCluster('two environments that are one release', () => {
  it.concurrent('cannot change what the other deployed, without --adopt', async () => {
    const shop = await project();
    expect(await shop.ship('staging')).toMatchObject({ failure: { step: 'preflight', ...refused.failure } });
    for (const command of ['undo', 'restart', 'destroy'])
      expect(await shop.ship(`${command} staging`), command).toMatchObject(refused);
    for (const args of ['status staging', 'destroy staging --dry-run'])
      expect((await shop.ship(args)).warnings).toContainEqual(expect.stringContaining('that production deployed'));
    expect(await shop.value()).toBe('real');
    await shop.ship('staging --adopt');
    expect(await shop.value()).toBe('trial');
  });

  it.concurrent.each([[{}], [{ releases: { api: {}, web: { manifests: 'web.yaml' } } }]])(
    'pass it on to a new name, with %j',
    async (more) => {
      const shop = await project(more);
      await shop.rename('staging', 'live');
      expect((await shop.ship('live')).outcome).toBe('unchanged');
      expect(await shop.ship('destroy staging')).toMatchObject(refused);
      expect(await shop.value()).toBe('real');
    },
  );
});
