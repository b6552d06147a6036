import { stringify } from 'yaml';
import { appFile } from '../../sandbox/app/project.js';
import { chartYaml } from './chart.js';
import { secret } from './in-process.js';
import { configMap, deployment, release, yamlOf } from './releases.js';

export const HTTP = { http: { service: 'shop' }, retries: 0 };

const scripts = configMap(
  'scripts',
  Object.fromEntries(['serve.sh', 'answer.sh', 'version'].map((name) => [name, appFile(`service/${name}`)])),
);

/** The test application, which takes its fault from a ConfigMap. Its Secret comes in a projected volume. */
export function objectsOf({ fault = 'busy', version = 1, replicas = 2, token = 'first-token' } = {}) {
  const shop = deployment(
    'shop',
    {
      command: ['sh', '/app/serve.sh'],
      envFrom: [{ configMapRef: { name: 'shop' } }],
      ports: [{ name: 'http', containerPort: 8080 }],
      readinessProbe: { httpGet: { path: '/', port: 'http' }, periodSeconds: 1 },
      volumeMounts: [
        { name: 'scripts', mountPath: '/app' },
        { name: 'keys', mountPath: '/keys' },
      ],
    },
    { replicas },
  );
  shop.spec.template.spec.volumes = [
    { name: 'scripts', configMap: { name: 'scripts' } },
    { name: 'keys', projected: { sources: [{ secret: { name: 'shop' } }] } },
  ];
  // A chart gets no checksum from ship.
  shop.spec.template.metadata.annotations = { version: `${version} ${fault}` };
  const spec = { selector: { app: 'shop' }, ports: [{ name: 'http', port: 80, targetPort: 'http' }] };
  const service = { apiVersion: 'v1', kind: 'Service', metadata: { name: 'shop' }, spec };
  return [scripts, configMap('shop', { FAULT: fault }), secret('shop', { TOKEN: token }), shop, service];
}

export async function shopOf({ delivery = 'apply', ...environment }, objects = objectsOf()) {
  const file = delivery === 'helm' ? 'chart/templates/all.yaml' : 'deploy/all.yaml';
  const chart = { 'chart/Chart.yaml': chartYaml('shop'), 'chart/values.yaml': stringify({}), [file]: yamlOf(objects) };
  const shop = await release(objects, {
    ...(delivery === 'helm' && { manifests: { chart: 'chart' }, files: chart }),
    ...{ delivery, git: { push: true }, restarts: 1, ...environment },
  });
  return Object.assign(shop, {
    async next(settings, more = []) {
      await shop.pull();
      await shop.publish('Change the shop', { [file]: yamlOf([...objectsOf(settings), ...more]) });
    },
    /** All that a failed canary must leave as it was, and anything that it left behind. */
    async state() {
      const { items } = await shop.get('deployments,configmaps,secrets,pods');
      return items
        .filter(
          ({ metadata }) =>
            /^shop/.test(metadata.name) && !(metadata.deletionTimestamp && !/canary/.test(metadata.name)),
        )
        .map(({ kind, metadata: { name, uid, generation }, data }) => ({
          name: `${kind}/${name}`,
          uid,
          generation,
          data,
        }));
    },
  });
}

export const canariesIn = (state) => state.map(({ name }) => name).filter((name) => name.includes('canary'));
