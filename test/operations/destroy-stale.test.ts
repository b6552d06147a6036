import { expect, it } from 'vitest';
import { stringify } from 'yaml';
import { configMap, JSON_OUTPUT, yamlOf } from '../support/releases.js';
import { repository } from '../support/repository.js';
import { kubectl, kubectlGet, uniqueName, withCluster } from '../support/sandbox.js';
import { ship } from '../support/ship.js';

async function project(environments) {
  const repo = await repository({
    'ship.yaml': stringify({ name: 'shop', defaults: { manifests: 'deploy', soak: 0 }, environments }),
    'deploy/all.yaml': yamlOf([configMap('settings')]),
  });
  return (args, env = {}) => ship(repo, [...args.split(' '), ...JSON_OUTPUT], { env });
}

const patch = (namespace, object, content) =>
  kubectl('patch', '--namespace', namespace, object, '--type=merge', '--patch', JSON.stringify(content));

async function backdate(namespace, days, release = 'shop') {
  const { data } = await kubectlGet('--namespace', namespace, `configmap/ship.${release}`);
  const startedAt = new Date(Date.now() - days * 86_400_000).toISOString();
  const history = JSON.parse(data.history).map((revision) => ({ ...revision, startedAt }));
  await patch(namespace, `configmap/ship.${release}`, { data: { history: JSON.stringify(history) } });
}

withCluster('ship destroy --older-than', () => {
  it.concurrent('removes the old reviews alone, and goes on past one that fails', async () => {
    const prefix = uniqueName('stale');
    const run = await project({ review: { namespace: `${prefix}-\${PR}` }, shard: { namespace: `${prefix}-9` } });
    const ages = { 1: 8, 2: 6, 3: 30, 4: 30, 9: 30, production: 30 };
    await Promise.all(
      Object.entries(ages).map(async ([PR, days]) => {
        await run('deploy review', { PR });
        await backdate(`${prefix}-${PR}`, days);
      }),
    );
    const renewTime = new Date().toISOString().replace('Z', '000Z');
    const spec = { holderIdentity: 'another run', renewTime, leaseDurationSeconds: 600 };
    await patch(`${prefix}-3`, 'lease/ship.shop', { spec });
    const left = async () =>
      (await kubectl('get', 'namespaces', '--output=name')).match(new RegExp(`(?<=${prefix}-).*`, 'g'));

    const planned = await run('destroy review --older-than 7d --dry-run');
    expect(planned.json).toMatchObject({ outcome: 'planned', releases: [{ number: '1' }, { number: '4' }] });
    expect(planned.json.spared).toEqual([
      { number: '2', reason: expect.stringContaining('deployed lately') },
      { number: '3', reason: expect.stringContaining('locked by another run') },
      { number: '9', reason: 'it is the environment shard' },
    ]);
    expect((await run('destroy review --older-than 7d')).json.failure.reason).toBe('NotConfirmed');
    expect(await left()).toHaveLength(6);

    await patch(`${prefix}-1`, 'configmap/ship.shop', { data: { history: 'damaged' } });
    expect(await run('destroy review --older-than 7d --yes')).toMatchObject({
      exitCode: 1,
      json: {
        failure: { reason: 'RecordDamaged' },
        releases: [{ number: '1' }, { number: '4', outcome: 'destroyed' }],
      },
    });
    expect(await left()).toEqual(['1', '2', '3', '9', 'production']);
  });

  it.concurrent('finds releases by their names in one namespace', async () => {
    const namespace = uniqueName('stale');
    const run = await project({ review: { namespace, release: 'shop-${PR}' } });
    await run('deploy review', { PR: '12' });
    expect((await run('destroy review --older-than 1h --yes')).json.outcome).toBe('unchanged');
    await backdate(namespace, 1, 'shop-12');
    expect((await run('destroy review --older-than 1h --yes')).json).toMatchObject({
      outcome: 'destroyed',
      releases: [{ name: 'shop-12' }],
    });
  });

  it.concurrent.each([
    ['destroy staging --older-than 7d', {}, 'only one staging'],
    ['destroy review --older-than 7d', { PR: '1' }, 'leave just that one unset'],
    ['destroy review --older-than 7d --namespace shop', {}, 'Leave out --namespace'],
    ['destroy review --older-than 7', {}, 'with its unit'],
  ])('refuses %s %j', async (args, env, text) => {
    const run = await project({ staging: {}, review: { namespace: 'shop-${PR}' } });
    expect(await run(`${args} --yes`, env)).toMatchObject({ exitCode: 2, stderr: expect.stringContaining(text) });
  });
});
