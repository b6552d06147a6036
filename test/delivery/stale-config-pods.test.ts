import { setTimeout as delay } from 'node:timers/promises';
import { it } from 'vitest';
import { chartYaml } from '../support/chart.js';
import { configMap, deployment, JSON_OUTPUT, release, shipJson, yamlOf } from '../support/releases.js';
import { kubectl, withCluster, withProgram } from '../support/sandbox.js';
import { startShip } from '../support/ship.js';

const TEMPLATE = 'chart/templates/all.yaml';

function version(key, stuck) {
  const container = { envFrom: [{ configMapRef: { name: 'settings' } }] };
  const api = deployment('api', container, { replicas: 2 });
  // New pods find no node, so the old ones stay.
  if (stuck) api.spec.template.spec.nodeSelector = { no: 'where' };
  return { [TEMPLATE]: yamlOf([configMap('settings', { key }), api]) };
}

withProgram('helm')('an old pod that starts during a failed release', () =>
  withCluster('is named, and its neighbour is not', () => {
    it.concurrent.for(['apply', 'helm'])('with delivery: %s', async (delivery, { expect }) => {
      const files = { 'chart/Chart.yaml': chartYaml('shop'), ...version('good') };
      const shop = await release([], { files, delivery, manifests: { chart: 'chart' } });
      const running = async () =>
        (await shop.get('pods', '--field-selector=status.phase=Running')).items.map(({ metadata }) => metadata.name);
      expect((await shipJson(shop)).exitCode).toBe(0);
      const old = await running();
      await shop.publish('Break it', version('bad', true));

      const run = await startShip(shop, JSON_OUTPUT);
      await run.printed(/Unschedulable/);
      // Start times are cut to the second.
      await delay(1000);
      await kubectl('delete', 'pod', old[0], '--namespace', shop.namespace);
      await expect.poll(running).toHaveLength(2);
      const [started] = (await running()).filter((name) => !old.includes(name));
      await delay(1000);
      run.child.kill('SIGINT');

      const { exitCode, json } = await run.result;
      expect([exitCode, json.warnings.filter((text) => !text.includes('podAnnotations'))]).toEqual([
        3,
        [
          expect.stringMatching(
            `^Pod/${started} started .* kubectl delete pod --namespace ${shop.namespace} ${started}$`,
          ),
        ],
      ]);
    });
  }),
);
