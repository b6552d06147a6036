import { execa, execaSync } from 'execa';
import { describe, expect, test } from 'vitest';
import which from 'which';
import { chart } from '../../support/chart.js';
import { startFaultProxy } from '../../support/fault-proxy.js';
import { BREAKABLE, crd, idleClaim, run, secret, succeed } from '../../support/in-process.js';
import { configMap, deployment, fault, job, release, shipJson, yamlOf } from '../../support/releases.js';
import { createNamespace, kubectl, kubectlApply, kubectlGet, withSimulatedNode } from '../../support/sandbox.js';

const version = which.sync('helm', { nothrow: true }) && execaSync('helm', ['version', '--short']).stdout;
const isHelm3 = version?.startsWith('v3');
const SIDES = !version ? [] : isHelm3 ? ['client'] : ['client', 'server'];

const annotated = (object, annotations) => ({ ...object, metadata: { ...object.metadata, annotations } });
const asHook = (object, events = 'pre-install,pre-upgrade') => annotated(object, { 'helm.sh/hook': events });
const service = (name, spec) => ({
  ...{ apiVersion: 'v1', kind: 'Service', metadata: { name } },
  spec: { ports: [{ port: 80 }], ...spec },
});
const variables = (...pairs) => ({ env: pairs.map(([name, value]) => ({ name, value })) });

/** A chart of `objects`. With a `side`, Helm alone has installed it. */
async function app(objects, { side = '', namespace = '', files = {} } = {}) {
  namespace ||= await createNamespace('helm');
  const filesOf = (all) => chart({ all: yamlOf(all) });
  const shop = await release([], {
    ...{ namespace, files: { ...filesOf(objects), ...files }, delivery: 'helm', manifests: { chart: 'chart' } },
    ...BREAKABLE,
  });
  const helm = async (...args) => (await execa('helm', [...args, '-n', namespace], { cwd: shop.dir })).stdout;
  if (side) await helm('install', 'shop', 'chart', ...(isHelm3 ? [] : [`--server-side=${side === 'server'}`]));
  return Object.assign(shop, {
    helm,
    change: (next, more = {}) => shop.publish('Change the chart', { ...filesOf(next), ...more }),
    names: async (kind) => (await shop.get(kind)).items.map(({ metadata }) => metadata.name),
    revisions: async () =>
      (await shop.get('secrets', '--selector=owner=helm')).items.map(({ metadata }) => metadata.labels.status),
  });
}

withSimulatedNode('delivery: helm', () => {
  describe.each(SIDES)('on the %s side', (side) => {
    test('an upgrade loses nothing that is needed, and the next run changes nothing', async ({ onTestFinished }) => {
      const namespace = await createNamespace('helm');
      const group = `${namespace}.example.com`;
      const widgets = crd('Widget', group, undefined, ['v1', 'v1beta1']);
      const gadgets = (properties) => ({ 'chart/crds/gadgets.yaml': yamlOf([crd('Gadget', group, properties)]) });
      const widget = (version, spec) => ({
        apiVersion: `${group}/${version}`,
        kind: 'Widget',
        metadata: { name: 'one' },
        spec,
      });
      const webhook = {
        ...{ apiVersion: 'admissionregistration.k8s.io/v1', kind: 'ValidatingWebhookConfiguration' },
        metadata: { name: namespace },
        webhooks: [
          {
            ...{ name: group, admissionReviewVersions: ['v1'], sideEffects: 'None' },
            clientConfig: { caBundle: 'Cg==', service: { namespace, name: 'none' } },
          },
        ],
      };
      const cleanUp = [`crd/widgets.${group}`, `crd/gadgets.${group}`, `validatingwebhookconfiguration/${namespace}`];
      onTestFinished(async () => void (await kubectl('delete', '--wait=false', '--ignore-not-found', ...cleanUp)));
      await kubectlApply([widgets]);
      await expect.poll(() => kubectl('get', `widgets.v1beta1.${group}`).catch(() => undefined)).toBeDefined();
      const script = configMap('script', { run: 'one\ntwo\n' });
      const shop = await app(
        [
          ...[script, configMap('moved'), configMap('settings'), configMap('nightly'), configMap('old'), webhook],
          secret('logins', { current: 'first-value', revoked: 'second-value' }),
          deployment('web', {}, { replicas: 2 }),
          service('headless', { clusterIP: 'None' }),
          widget('v1beta1', { size: 1, old: true }),
        ],
        { side, namespace, files: gadgets({ size: { type: 'integer' } }) },
      );
      const before = await shop.helm('get', 'manifest', 'shop');

      widgets.spec.versions[1].served = false;
      const injected = [{ op: 'replace', path: '/webhooks/0/clientConfig/caBundle', value: btoa('authority') }];
      const tonight = job('tonight', { ...fault('never-ready'), envFrom: [{ configMapRef: { name: 'nightly' } }] });
      await Promise.all([
        kubectlApply([widgets, tonight], '-n', namespace),
        kubectl('annotate', 'configmap/moved', 'meta.helm.sh/release-name=other', '--overwrite', '-n', namespace),
        kubectl('patch', cleanUp[2], '--field-manager=injector', '--type=json', '-p', JSON.stringify(injected)),
      ]);
      const autoscaler = {
        ...{ apiVersion: 'autoscaling/v2', kind: 'HorizontalPodAutoscaler', metadata: { name: 'web' } },
        spec: { maxReplicas: 4, scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' } },
      };
      const stray = side === 'client' ? { priorityClassName: 'high' } : {};
      await shop.change(
        [
          ...[script, asHook(configMap('settings')), webhook, autoscaler, widget('v1', { size: 2 })],
          secret('logins', { current: 'first-value' }),
          deployment('web', variables(['LEVEL', 'info'], ['LEVEL', 'debug']), {
            strategy: { type: 'Recreate' },
            ...stray,
          }),
          service('headless'),
        ],
        gadgets({ size: { type: 'integer' }, ceiling: { type: 'integer' } }),
      );
      const { warnings } = await succeed(shop);
      expect(warnings.join('\n')).toMatch(/moved .* belongs to the Helm release "other"/);
      expect(warnings.join('\n')).toMatch(/nightly .* while (Job|Pod)\/tonight/);
      expect(warnings.join('\n')).toMatch(/headless stays headless/);
      expect(warnings.join('\n').includes('unknown field spec.priorityClassName')).toBe(side === 'client');
      const live = await shop.get(
        'deployment/web',
        'secret/logins',
        'configmap/script',
        `widget.${group}/one`,
        ...cleanUp.slice(1),
      );
      const [web, logins, text, one, definition, { webhooks }] = live.items;
      expect([web.spec.replicas, web.spec.strategy]).toEqual([2, { type: 'Recreate' }]);
      expect(web.spec.template.spec.containers[0].env).toEqual([{ name: 'LEVEL', value: 'debug' }]);
      expect([Object.keys(logins.data), text.data, one.spec]).toEqual([['current'], script.data, { size: 2 }]);
      expect(JSON.stringify(definition.spec)).toContain('ceiling');
      expect(atob(webhooks[0].clientConfig.caBundle)).toBe('authority');
      const kept = await shop.names('configmaps');
      expect(['moved', 'settings', 'nightly', 'old'].filter((name) => !kept.includes(name))).toEqual(['old']);
      expect(await shop.helm('get', 'manifest', 'shop', '--revision=1')).toBe(before);
      expect(await shop.helm('get', 'manifest', 'shop')).toMatch(/caBundle: Cg==/);

      await kubectl('delete', 'job/tonight', '--cascade=foreground', '-n', namespace);
      expect((await succeed(shop)).outcome).toBe('unchanged');
      await shop.change([script]);
      await succeed(shop);
      expect(await shop.names('configmaps')).not.toContain('nightly');
    });

    test('an undo restores hooks, runs no Job again, and leaves what cannot go back', async ({ onTestFinished }) => {
      const claim = await idleClaim(onTestFinished);
      const objects = (colour, { lasting = {}, env = [['LEVEL', 'debug']] } = {}) => [
        asHook(configMap('settings', { colour, [colour]: 'only' })),
        annotated({ ...configMap('fixed', { colour }), immutable: true }, { 'ship/replace': 'true' }),
        { ...claim, spec: { ...claim.spec, ...lasting } },
        job(`migrate-${colour}`),
        deployment('web', variables(...env, ['COLOUR', colour])),
      ];
      const twice = [
        ['LEVEL', 'info'],
        ['LEVEL', 'debug'],
      ];
      const shop = await app(objects('red', side === 'client' ? { env: twice } : {}), { side });
      const volume = { apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: shop.namespace } };
      const { storageClassName, accessModes } = claim.spec;
      const spec = { storageClassName, accessModes, capacity: { storage: '1Mi' }, hostPath: { path: '/data' } };
      await kubectlApply([{ ...volume, spec }]);
      onTestFinished(async () => void (await kubectl('delete', 'pv', shop.namespace, '--wait=false')));
      await kubectl('patch', 'storageclass', storageClassName, '-p', '{"allowVolumeExpansion":true}');
      const binding = JSON.stringify({ spec: { volumeName: shop.namespace } });
      await kubectl('patch', 'pvc/data', '-p', binding, '-n', shop.namespace);
      await expect.poll(async () => (await shop.get('pvc/data')).status.phase).toBe('Bound');
      await succeed(shop);
      const state = async () => {
        const [settings, fixed, web] = (await shop.get('cm/settings', 'cm/fixed', 'deployment/web')).items;
        return [settings.data, fixed.data.colour, web.spec.template.spec.containers[0].env, await shop.names('jobs')];
      };
      const red = [{ colour: 'red', red: 'only' }, 'red', variables(['LEVEL', 'debug'], ['COLOUR', 'red']).env, []];

      const lasting =
        side === 'client' ? { volumeName: shop.namespace } : { resources: { requests: { storage: '2Mi' } } };
      await shop.change(objects('blue', { lasting }), { broken: '' });
      const { outcome, warnings } = await run(shop);
      expect([outcome, await state()]).toEqual(['undone', red]);
      expect(warnings.join('\n')).toMatch(/migrate-red does not go back/);
      expect(warnings.join('\n')).toContain(`data keeps its spec.${Object.keys(lasting)[0]}`);

      await shop.change(objects('green'), { broken: null });
      await succeed(shop);
      expect(await shipJson(shop, 'undo')).toMatchObject({ outcome: 'deployed' });
      expect(await state()).toEqual(red);
    });

    test('a Service keeps its selector until the new pods are ready', async () => {
      const objects = (labels) => {
        const web = deployment('web');
        Object.assign(web.spec.template.metadata.labels, labels);
        return [web, service('web', { selector: { app: 'web', ...labels } })];
      };
      const shop = await app(objects({}), { side });
      await shop.change(objects({ tier: 'front' }));
      const proxy = await startFaultProxy();
      const ready: number[] = [];
      proxy.intercept(async ({ write, path, body }) => {
        if (!write || !path.endsWith('/services/web') || !body.includes('front')) return undefined;
        const { items } = await kubectlGet('pods', '-n', shop.namespace, '--selector=tier=front');
        ready.push(items.filter(({ status }) => status.containerStatuses?.[0].ready).length);
      });
      await succeed(shop, { kubeconfig: proxy.kubeconfig }).finally(proxy.close);
      expect([ready, (await shop.get('service/web')).spec.selector.tier]).toEqual([[1], 'front']);
    });
  });

  test.runIf(version)(
    'a dry run refuses a volume that becomes a hook, and a port that is in the way',
    async ({ onTestFinished }) => {
      const claim = await idleClaim(onTestFinished);
      const shop = await app([claim, service('old', { type: 'NodePort' })], { side: 'client' });
      const [{ nodePort }] = (await shop.get('service/old')).spec.ports;
      await shop.change([asHook(claim), service('new', { type: 'NodePort', ports: [{ port: 80, nodePort }] })]);
      const { findings } = await run(shop, { dryRun: true });
      expect(findings.filter(({ severity }) => severity === 'error').map(({ message }) => message)).toEqual([
        expect.stringContaining('Service/old holds'),
        expect.stringContaining('becomes a hook'),
      ]);
    },
  );

  describe.runIf(version)('with an API server that is rough', () => {
    test('passing errors fail no install, upgrade or rollback, and a refusal is not repeated', async ({
      onTestFinished,
    }) => {
      const proxy = await startFaultProxy();
      onTestFinished(proxy.close);
      const { kubeconfig } = proxy;
      const byHelm = ({ headers }) => /helm/i.test(headers['user-agent']);
      const writes = (text) => (request) =>
        request.write && byHelm(request) && request.path.includes('/configmaps') && request.body.includes(text);
      const installed = asHook(configMap('installed'), 'post-install');
      const objects = (colour) => [configMap('settings', { colour }), installed];
      const shop = await app([...objects('scarlet'), configMap('extra')]);
      proxy.fail(writes('scarlet'), { refuse: 503 });
      await succeed(shop, { kubeconfig });
      expect(await shop.names('configmaps')).toContain('installed');

      await shop.change(objects('blue'), { broken: '' });
      proxy.fail(writes('blue'), { drop: 'after' });
      proxy.fail(writes('scarlet'), { refuse: 500 });
      const amends = (request) => request.method === 'PUT' && request.path.includes('sh.helm') && !byHelm(request);
      proxy.fail(amends, { drop: 'after' });
      expect(await run(shop, { kubeconfig })).toMatchObject({ outcome: 'undone', failure: { step: 'verify' } });
      expect((await shop.get('cm/settings', 'cm/extra')).items[0].data.colour).toBe('scarlet');

      await shop.change(objects('green'), { broken: null });
      proxy.fail(writes('green'), { refuse: 403 }, 9);
      expect(await run(shop, { kubeconfig })).toMatchObject({ outcome: 'undone', failure: { reason: 'HelmFailed' } });
      expect(proxy.requests.filter(writes('green'))).toHaveLength(1);
    });
  });
});
