import { expect, onTestFinished, test } from 'vitest';
import { connect } from '../../src/kubernetes/client/connect.js';
import { capacityOf } from '../../src/lint/capacity/capacity.js';
import { startFaultProxy } from '../support/fault-proxy.js';
import { configMap, deployment, release, shipJson } from '../support/releases.js';
import { createNamespace, kubectlApply, kubectlGet, withCluster } from '../support/sandbox.js';
import { ship } from '../support/ship.js';
import { edited, findingsOf, object, sound } from './sound.js';

async function behindProxy(options) {
  const proxy = await startFaultProxy(options);
  const cluster = await connect({ kubeconfig: proxy.kubeconfig, warn: () => {} });
  onTestFinished(() => {
    cluster.close();
    proxy.close();
  });
  return { proxy, cluster };
}

const errorsOf = ({ findings }) =>
  findings.filter(({ severity }) => severity === 'error').map(({ rule, object }) => `${rule} ${object}`);
const using = (name) => ({ envFrom: [{ configMapRef: { name } }] });

withCluster('the rules beside a cluster', () => {
  test('look references up with as many requests for 200 workloads as for 5', async () => {
    const namespace = await createNamespace('lint');
    await kubectlApply([sound('api-0').config], '--namespace', namespace);
    const run = async (copies) => {
      const { proxy, cluster } = await behindProxy();
      const objects = Array.from({ length: copies }, (_, index) => sound(`api-${index}`).deployment);
      const findings = await findingsOf(objects, { namespace, cluster });
      expect(errorsOf({ findings })).toEqual(
        objects.slice(1).map(({ metadata }) => `missing-reference Deployment/${metadata.name}`),
      );
      return proxy.requests.filter(({ path }) => !path.includes('overcommit')).length;
    };
    expect([await run(5), await run(200)]).toEqual([2, 2]);
  });

  test('claim nothing, and call capacity unknown, where the user may read nothing', async () => {
    const { cluster } = await behindProxy({ user: { as: 'nobody' } });
    const objects = edited({ config: undefined });
    expect(await findingsOf(objects, { cluster })).toEqual([]);
    const [{ peak }] = (await capacityOf(objects, { namespace: 'shop', cluster })).workloads;
    expect([peak.quota, peak.nodes]).toEqual([
      { fits: 'unknown', reason: "the namespace's quota could not be read" },
      { fits: 'unknown', reason: 'the nodes could not be read' },
    ]);
  });

  test("capacity reads the namespace's quota and defaults, and the nodes", async () => {
    const namespace = await createNamespace('lint');
    const limits = [{ type: 'Container', defaultRequest: { cpu: '10m' } }];
    await kubectlApply(
      [
        object('v1', 'ResourceQuota', 'team', { spec: { hard: { cpu: '50m' } } }),
        object('v1', 'LimitRange', 'team', { spec: { limits } }),
      ],
      '--namespace',
      namespace,
    );
    const { cluster } = await behindProxy();
    expect((await capacityOf(edited({ 'main.resources': undefined }), { namespace, cluster })).workloads).toMatchObject(
      [
        {
          peak: { requests: { cpu: 30 }, quota: { fits: 'yes' }, nodes: { fits: 'yes' } },
          atMaximum: { quota: { fits: 'no' } },
        },
      ],
    );
  });

  test('stop a deploy before it changes anything, and say each fault once', async () => {
    const namespace = await createNamespace('lint');
    const greedy = deployment('greedy', { resources: { requests: { cpu: 2 }, limits: { cpu: 1 } } });
    const old = object('batch/v1beta1', 'CronJob', 'old');
    const objects = [deployment('api', using('setings')), configMap('settings'), configMap('settings'), greedy, old];
    const result = await shipJson(await release(objects, { namespace }));
    expect(result).toMatchObject({ exitCode: 1, failure: { step: 'validate' } });
    expect(errorsOf(result).sort()).toEqual([
      'admission Deployment/greedy',
      'duplicate-object ConfigMap/settings',
      'missing-reference Deployment/api',
      'unserved-version CronJob/old',
    ]);
    expect(result.findings.map(({ remedy }) => remedy).join()).toMatch(/Move to batch\/v1.*Did you mean "settings"/);
    expect((await kubectlGet('deployments', '--namespace', namespace)).items).toEqual([]);
  });

  test('count the warnings and list them at the end, hide credentials in the diff, and keep what pods need from being pruned', async () => {
    const objects = (password) => [
      deployment('api', { ...using('settings'), env: [{ name: 'API_TOKEN', value: `${password}-env` }] }),
      configMap('settings', { DB_PASSWORD: password }),
    ];
    const shop = await release(objects('planted-before'), { namespace: await createNamespace('lint') });
    const deployed = await ship(shop);
    expect(deployed.exitCode).toBe(0);
    const counted = Number(deployed.stderr.match(/validate.* (\d+) warnings/)[1]);
    expect(deployed.stdout.match(/^ {2}warning: .*/gm)).toHaveLength(counted);

    await shop.change(objects('planted-after'));
    const { stdout, stderr } = await ship(shop, ['--dry-run']);
    expect(stdout).toMatch(/\+ +DB_PASSWORD: \*\*\*/);
    expect(stdout + stderr).not.toContain('planted');

    await shop.change(objects('planted-after').slice(0, 1));
    expect((await shipJson(shop, '--dry-run')).failure.message).toContain('this release deletes it');
  });
});
