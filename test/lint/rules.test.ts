import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { capacityOf } from '../../src/lint/capacity/capacity.js';
import { merged } from '../../src/lint/lint-release.js';
import { RULES } from '../../src/lint/rules/list.js';
import { withValue } from '../../src/system/data.js';
import { exhaustive } from '../support/sandbox.js';
import { clusterOf, edited, findingsOf, object, sound } from './sound.js';

const http = (path, port = 'health', more = {}) => ({ httpGet: { path, port }, ...more });
const rolling = (maxSurge, maxUnavailable) => ({
  'deployment.spec.strategy': { rollingUpdate: { maxSurge, maxUnavailable } },
});
const env = (name, value) => ({ 'main.env': [{ name, value }] });
const secretRef = (name, more = {}) => ({ 'main.envFrom': [{ secretRef: { name, ...more } }] });
const claim = (mode) => ({
  'pod.volumes': [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }],
  claim: object('v1', 'PersistentVolumeClaim', 'data', { spec: { accessModes: [mode] } }),
});
const route = (...rules) => ({
  route: object('gateway.networking.k8s.io/v1', 'HTTPRoute', 'api', { spec: { rules } }),
});
const OVERCOMMIT = 'overcommit.inditex.dev/v1alphav1';
const overcommitClass = (name, spec = {}) => object(OVERCOMMIT, 'OvercommitClass', name, { spec });
const classLabel = (name, key = 'inditex.com/overcommit-class') => ({
  'deployment.spec.template.metadata.labels': { app: 'api', [key]: name },
});
const classed = (name) => ({
  home: { ...object('v1', 'Namespace'), metadata: { name: 'shop', labels: { 'inditex.com/overcommit-class': name } } },
});
const immutable = (mode) => object('v1', 'ConfigMap', 'api', { immutable: true, data: { mode } });
const operator = object('db.example.com/v1', 'Database', 'db');
const limitRange = object('v1', 'LimitRange', 'defaults', {
  spec: { limits: [{ type: 'Container', default: { cpu: 1, memory: '1Gi' } }] },
});
const strayPod = { ...object('v1', 'Pod'), metadata: { name: 'x', labels: { app: 'web' } }, spec: { containers: [] } };
const node = (name) => ({
  ...object('v1', 'Node'),
  metadata: { name, labels: { 'kubernetes.io/os': 'linux', 'kubernetes.io/arch': name } },
});
const onlyOn = (architecture) => ({ 'pod.nodeSelector': { 'kubernetes.io/arch': architecture } });
// An image without a registry is named for its architectures.
const platformsOf = (image) =>
  image.includes('/') ? [] : image.split(',').map((architecture) => ({ os: 'linux', architecture }));

// By rule: the severity or `passes`, the edits to a sound release, and what the cluster holds where there is one.
const CASES = {
  'image-tag': [
    ['warning', { 'main.image': 'registry.invalid:5000/api' }],
    ['warning', { 'pod.initContainers': [{ name: 'init', image: 'registry.invalid/init:latest' }] }],
    ['passes', { 'main.image': `registry.invalid/api:latest@sha256:${'a'.repeat(64)}` }],
  ],
  'image-platform': [
    ['error', { 'main.image': 'arm64' }, [node('amd64')]],
    ['error', { 'main.image': 'arm64', ...onlyOn('amd64') }, [node('amd64'), node('arm64')]],
    ['warning', { 'main.image': 'arm64' }, [node('amd64'), node('arm64')]],
    ['passes', { 'main.image': 'arm64', ...onlyOn('arm64') }, [node('amd64')]],
    ['passes', { 'main.image': 'amd64,arm64' }, [node('amd64'), node('arm64')]],
    ['passes', { 'main.image': '386' }, [node('amd64')]],
    ['passes', { 'main.image': 'arm64' }],
  ],
  'readiness-probe': [
    ['warning', { 'main.readinessProbe': undefined }],
    ['passes', { 'main.readinessProbe': undefined, service: undefined }],
  ],
  'liveness-equals-readiness': [
    ['warning', { 'main.readinessProbe': http('/livez') }],
    ['passes', { 'main.readinessProbe': http('/livez'), 'main.livenessProbe.failureThreshold': 10 }],
  ],
  'liveness-dependency': [
    ['warning', { 'main.livenessProbe': http('/health/db') }],
    ['warning', { 'main.livenessProbe': http('/actuator/health') }],
    ['warning', { 'main.livenessProbe': { tcpSocket: { host: 'postgres', port: 5432 } } }],
    ['passes', { 'main.livenessProbe': http('/feedback/already-up') }],
  ],
  'liveness-budget': [
    ['warning', { 'main.livenessProbe': http('/livez', 'health', { initialDelaySeconds: 14, periodSeconds: 5 }) }],
    ['passes', { 'main.livenessProbe': http('/livez', 'health', { initialDelaySeconds: 15, periodSeconds: 5 }) }],
    ['passes', { 'main.livenessProbe.periodSeconds': 1, 'main.startupProbe': http('/livez') }],
  ],
  'probe-timeout': [
    ['warning', { 'main.readinessProbe.timeoutSeconds': 11 }],
    ['passes', { 'main.readinessProbe.timeoutSeconds': 10 }],
  ],
  'probe-port': [
    ['error', { 'main.readinessProbe': http('/', 'helth') }],
    ['warning', { 'main.livenessProbe': http('/', 'helth') }],
    ['warning', { 'main.readinessProbe': http('/', 9000), 'main.livenessProbe': http('/', 9000) }],
    ['passes', { 'main.readinessProbe': http('/', 8081) }],
  ],
  'probe-traffic-port': [
    ['note', { 'main.readinessProbe': http('/', 8080) }],
    ['passes', { 'main.readinessProbe': http('/', 8081) }],
  ],
  'pre-stop': [
    ['warning', { 'main.lifecycle': undefined }],
    ['passes', { 'main.lifecycle': undefined, 'service.spec.clusterIP': 'None' }],
  ],
  'grace-period': [
    ['warning', { 'pod.terminationGracePeriodSeconds': 10 }],
    ['warning', { 'main.lifecycle.preStop': { exec: { command: ['sh', '-c', 'sleep 30 && quit'] } } }],
    ['passes', { 'pod.terminationGracePeriodSeconds': 11 }],
  ],
  'zero-surge': [
    ['error', rolling(0, '0%')],
    ['passes', rolling(0, '10%')],
  ],
  'rollout-downtime': [
    ['warning', rolling(1, 2)],
    ['warning', { ...rolling(0, '10%'), 'hpa.spec.minReplicas': 1 }],
    ['warning', { 'deployment.spec.strategy': { type: 'Recreate' } }],
    ['passes', rolling('1%', '99%')],
    ['passes', { 'deployment.spec.strategy': { type: 'Recreate' }, ...claim('ReadWriteOnce') }],
  ],
  'surge-volume': [
    ['warning', claim('ReadWriteOnce')],
    ['warning', { ...claim('ReadWriteOnce'), claim: undefined }, [claim('ReadWriteOnce').claim]],
    ['passes', claim('ReadWriteMany')],
    ['passes', { ...claim('ReadWriteOnce'), ...rolling(0, 1) }],
  ],
  'min-ready-seconds': [
    ['warning', { 'deployment.spec.minReadySeconds': undefined }],
    ['passes', { 'deployment.spec.minReadySeconds': 0 }],
  ],
  'progress-deadline': [
    ['warning', { 'main.startupProbe': http('/', 'health', { failureThreshold: 61 }) }],
    ['passes', { 'main.startupProbe': http('/', 'health', { failureThreshold: 60 }) }],
  ],
  'disruption-budget': [
    ['warning', { 'budget.spec.minAvailable': 2 }],
    ['warning', { 'budget.spec.minAvailable': '51%' }],
    ['warning', { 'budget.spec.minAvailable': undefined, 'budget.spec.maxUnavailable': 0 }],
    ['passes', { 'budget.spec.minAvailable': '50%' }],
  ],
  requests: [
    ['warning', { 'main.resources': undefined }],
    ['passes', { 'main.resources.requests': undefined }],
    ['passes', { 'main.resources': undefined }, [limitRange]],
  ],
  'memory-limit': [
    ['warning', { 'main.resources.limits': undefined }],
    ['passes', { 'main.resources.limits': undefined, limitRange }],
    ['passes', { 'main.resources.limits': undefined, 'pod.resources': { limits: { memory: '1Gi' } } }],
  ],
  'request-above-limit': [
    ['error', { 'main.resources.requests.memory': '0.3G' }],
    ['passes', { 'main.resources.requests.memory': '0.25Gi' }],
  ],
  'cpu-throttling': [
    ['note', { 'main.resources.limits.cpu': 0.25 }],
    ['passes', { 'main.resources.limits.cpu': '500m' }],
  ],
  'memory-unit': [
    ['error', { 'main.resources.limits.memory': '256m' }],
    ['warning', { 'main.resources.requests.memory': '128m' }],
    ['passes', { 'main.resources.limits.memory': '1288490188800m' }],
  ],
  'overcommit-class': [
    ['error', classLabel('lo'), [overcommitClass('low')]],
    [
      'error',
      classLabel('lo', 'tier'),
      [object(OVERCOMMIT, 'Overcommit', 'cluster', { spec: { overcommitLabel: 'tier' } })],
    ],
    ['warning', { ...classLabel('lo'), class: overcommitClass('low') }],
    ['warning', classed('lo'), [overcommitClass('low', { isDefault: true })]],
    ['warning', classed('low'), [overcommitClass('low')]],
    ['passes', { ...classLabel('new'), class: overcommitClass('new') }, [overcommitClass('low')]],
    ['passes', classLabel('low'), []],
  ],
  'hpa-target': [
    ['warning', { 'hpa.spec.scaleTargetRef.name': 'web' }],
    ['passes', { 'hpa.spec.scaleTargetRef.name': 'web' }, [sound('web').deployment]],
  ],
  'hpa-request': [
    ['warning', { 'main.resources.requests.cpu': undefined }],
    ['warning', { 'pod.initContainers': [{ name: 'proxy', restartPolicy: 'Always' }], 'hpa.spec.metrics': undefined }],
    ['passes', { 'main.resources.requests.cpu': undefined, 'main.resources.limits.cpu': 1 }],
    ['passes', { 'pod.initContainers': [{ name: 'init' }] }],
  ],
  'hpa-replicas': [
    ['warning', { 'deployment.spec.replicas': 3 }],
    ['passes', { 'deployment.spec.replicas': 3, hpa: undefined }],
  ],
  'hpa-duplicate': [
    ['warning', { second: { ...sound().hpa, metadata: { name: 'second' } } }],
    ['passes', { second: { ...sound().hpa, metadata: { name: 'second', namespace: 'other' } } }],
  ],
  'hpa-range': [
    ['error', { 'hpa.spec.minReplicas': 11 }],
    ['passes', { 'hpa.spec.minReplicas': 10 }],
  ],
  'missing-reference': [
    ['error', { config: undefined }, []],
    ['error', { ...claim('ReadWriteMany'), claim: undefined }, []],
    ['warning', { config: undefined }],
    ['warning', { config: undefined, operator }, []],
    ['warning', { config: undefined, hpa: undefined, 'deployment.spec.replicas': 0 }, []],
    ['warning', { 'pod.volumes': [{ name: 'unmounted', configMap: { name: 'gone' } }] }, []],
    ['warning', secretRef('db'), []],
    ['warning', { 'pod.serviceAccountName': 'api' }, []],
    ['passes', { config: undefined }, [sound().config]],
    ['passes', secretRef('db', { optional: true }), []],
    ['passes', { ...secretRef('db'), sealed: object('bitnami.com/v1alpha1', 'SealedSecret', 'db') }, []],
    [
      'passes',
      { ...secretRef('tls'), cert: object('cert-manager.io/v1', 'Certificate', 'c', { spec: { secretName: 'tls' } }) },
    ],
  ],
  'missing-key': [
    ['error', { 'config.data': { Mode: 'fast' } }],
    ['error', { config: undefined }, [object('v1', 'ConfigMap', 'api', { data: { other: '' } })]],
    ['warning', { 'config.data': undefined }],
    ['passes', { 'config.data': { mode: '' } }],
  ],
  'service-selector': [
    ['warning', { 'service.spec.selector': { app: 'web' } }],
    ['note', { 'service.spec.selector': { app: 'web' }, operator }],
    ['passes', { 'service.spec.selector': { app: 'web' } }, [strayPod]],
    ['passes', { 'service.spec.selector': { app: 'api', 'apps.kubernetes.io/pod-index': '0' } }],
  ],
  'service-port': [
    ['error', { 'service.spec.ports.0.targetPort': 'web' }],
    ['warning', { 'service.spec.ports.0.targetPort': undefined }],
    ['warning', { 'service.spec.ports': [{ port: 8080 }, { port: 81, targetPort: 'injected' }] }],
    ['passes', { 'service.spec.ports.0.targetPort': 9000, 'main.ports': undefined }],
  ],
  'route-backend': [
    ['error', { 'ingress.spec.defaultBackend.service.port': { number: 8080 } }],
    ['error', route({ backendRefs: [{ name: 'api', port: 81 }] })],
    ['warning', { service: undefined }, []],
    ['warning', route({ matches: [] })],
    ['passes', { service: undefined }, [sound().service]],
    [
      'passes',
      route({
        backendRefs: [
          { name: 'api', port: 80 },
          { group: 'x.example.com', kind: 'Bucket', name: 'b' },
        ],
      }),
    ],
  ],
  'duplicate-object': [
    ['error', { twin: { ...sound().config, metadata: { name: 'api', namespace: 'shop' } } }],
    ['passes', { twin: { ...sound().config, metadata: { name: 'api', namespace: 'other' } } }],
  ],
  'plain-secret': [
    ['warning', { secret: object('v1', 'Secret', 'db', { data: { password: 'aHVudGVyMg==' } }) }],
    ['passes', { secret: object('v1', 'Secret', 'db', { data: { password: '' } }) }],
  ],
  'exposed-credential': [
    ['warning', env('DB_PASSWORD', 'correct horse')],
    ['warning', { 'config.data.url': 'postgres://shop:hunter2-db@db/shop' }],
    ['passes', env('DB_PASSWORD_FILE', '/run/secrets/db')],
  ],
  'immutable-change': [
    ['error', { config: immutable('slow') }, [immutable('fast')]],
    ['passes', { config: immutable('fast') }, [immutable('fast')]],
    ['passes', { config: immutable('slow') }, [sound().config]],
  ],
  'unserved-version': [
    ['error', { 'ingress.apiVersion': 'extensions/v1beta1' }],
    ['error', { 'deployment.apiVersion': 'v1' }],
    ['error', { 'budget.apiVersion': 'policy/v1beta1' }, []],
    ['error', { widget: object('example.com/v1', 'Widget', 'w') }, []],
    ['warning', { 'budget.apiVersion': 'policy/v1beta1' }],
    ['passes', { widget: object('example.com/v1', 'Widget', 'w') }],
    [
      'passes',
      {
        widget: object('example.com/v1', 'Widget', 'w'),
        crd: object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'widgets.example.com', {
          spec: { group: 'example.com', names: { kind: 'Widget' } },
        }),
      },
      [],
    ],
  ],
  'unknown-waiver': [
    ['warning', { 'config.metadata.annotations': { 'ship/lint-ignore': 'prestop' } }],
    ['passes', { 'config.metadata.annotations': { 'ship/lint-ignore': 'pre-stop, requests' } }],
  ],
};

describe.each(RULES.map(({ name }) => name))('%s', (rule) => {
  test('has a failing and a passing case', () => {
    expect(new Set(CASES[rule].map(([outcome]) => outcome === 'passes')).size).toBe(2);
  });

  test.each(CASES[rule].map(([outcome, edits, live]) => [outcome, edits, live]))(
    '%s: %j',
    async (outcome, edits, live) => {
      const findings = await findingsOf(edited(edits), { cluster: live && clusterOf(live), platformsOf });
      const own = findings.filter((finding) => finding.rule === rule);
      expect(own.map(({ severity }) => severity)).toEqual(outcome === 'passes' ? [] : [outcome]);
      for (const { message, remedy } of own) expect(`${message} ${remedy}`).not.toMatch(/undefined|NaN|\[object/);
    },
  );
});

test('a sound release gets no finding, with or without a cluster', async () => {
  expect(await findingsOf(edited())).toEqual([]);
  expect(await findingsOf(edited(), { cluster: clusterOf([]) })).toEqual([]);
});

describe('severity', () => {
  const faults = { 'main.lifecycle': undefined, 'main.resources.limits.cpu': '250m', 'hpa.spec.minReplicas': 11 };
  const said = async (edits, options) =>
    (await findingsOf(edited({ ...faults, ...edits }), { notes: false, ...options })).map(
      ({ severity, rule }) => `${severity} ${rule}`,
    );

  test('errors come first, and notes only on request', async () => {
    expect(await said()).toEqual(['error hpa-range', 'warning pre-stop']);
    expect(await said({}, { notes: true })).toContain('note cpu-throttling');
  });

  test('can be raised, lowered and turned off', async () => {
    const severities = { 'cpu-throttling': 'error', 'hpa-range': 'warning', 'pre-stop': 'off' };
    expect(await said({}, { severities })).toEqual(['error cpu-throttling', 'warning hpa-range']);
  });

  test('a waiver holds for its own object alone', async () => {
    const waiver = { 'deployment.metadata.annotations': { 'ship/lint-ignore': 'pre-stop,hpa-range' } };
    expect(await said(waiver)).toEqual(['error hpa-range']);
  });

  test('what a pipeline step or another application may supply is no error', async () => {
    const findings = await findingsOf(edited({ config: undefined }), { cluster: clusterOf([]), othersMaySupply: true });
    expect(findings).toMatchObject([{ rule: 'missing-reference', severity: 'warning' }]);
  });

  const error = (rule) => ({ rule, severity: 'error', object: 'Deployment/api', message: rule });
  const [api, other] = ['api', 'other'].map((name) => ({ apiVersion: 'apps/v1', kind: 'Deployment', name }));
  test.each([
    ['a changed object', 'probe-port', { changes: [api] }, {}, 'error'],
    ['an object that stands as it is', 'probe-port', { standing: [api], changes: [other] }, {}, 'warning'],
    ['one that another change breaks', 'missing-reference', { standing: [api], changes: [other] }, {}, 'error'],
    ["the user's own policy", 'pre-stop', { standing: [api] }, { severities: { 'pre-stop': 'error' } }, 'error'],
    ['a rollback', 'pre-stop', { changes: [api] }, { severities: { 'pre-stop': 'error' }, goingBack: true }, 'warning'],
  ])('in a deploy, of %s', (_, rule, survey, policy, severity) => {
    const all = merged(
      [error(rule)],
      { findings: [], changes: [], standing: [], ...survey },
      { severities: {}, ...policy },
    );
    expect(all).toMatchObject([{ rule, severity }]);
  });
});

test('no malformed object stops the rules or the capacity figures', async () => {
  const pathsIn = (value, path) => [
    path,
    ...(typeof value === 'object' && value ? Object.keys(value) : []).flatMap((key) =>
      pathsIn(value[key], [...path, Array.isArray(value) ? Number(key) : key]),
    ),
  ];
  const releases = Object.values(CASES).flatMap((cases) => cases.map(([, edits]) => edited(edits)));
  const junk = fc.oneof(
    fc.constantFrom(null, [null], [[]], {}, '', -1, 1e308, true, { toString: 1 }),
    fc.jsonValue({ maxDepth: 2 }),
  );
  const damage = fc.array(fc.tuple(fc.nat(), junk), { minLength: 1, maxLength: 6 });
  const property = fc.asyncProperty(fc.constantFrom(...releases), damage, async (release, hits) => {
    const objects = hits.reduce((all, [pick, value]) => {
      // Reading a manifest refuses one that lacks these.
      const paths = pathsIn(all, []).filter(
        (path) => !/^(\d+(\.(apiVersion|kind|metadata(\.name(space)?)?))?)?$/.test(path.join('.')),
      );
      return withValue(all, paths[pick % paths.length], value);
    }, release);
    const cluster = clusterOf(objects);
    for (const { message } of await findingsOf(objects, { cluster })) expect(message).toBeTypeOf('string');
    expect((await capacityOf(objects, { namespace: 'shop', cluster, before: objects })).workloads).toBeInstanceOf(
      Array,
    );
  });
  await fc.assert(property, { seed: 7, numRuns: exhaustive ? 20_000 : 400 });
}, 300_000);

test('the work grows in proportion to the release, even where every Service selects every pod', async () => {
  const readsFor = async (copies) => {
    let reads = 0;
    const counted = (value) =>
      typeof value === 'object' && value
        ? new Proxy(value, {
            get(target, key) {
              reads++;
              return counted(target[key]);
            },
          })
        : value;
    const objects = Array.from({ length: copies }, (_, index) => {
      const { deployment, service, budget, hpa, ingress } = sound(`api-${index}`);
      deployment.spec.template.metadata.labels.tier = 'web';
      const broad = {
        ...service,
        metadata: { name: `all-${index}` },
        spec: { ...service.spec, selector: { tier: 'web' } },
      };
      return [deployment, service, broad, budget, hpa, ingress].map(counted);
    }).flat();
    await findingsOf(objects);
    await capacityOf(objects, { namespace: 'shop' });
    return reads;
  };
  expect((await readsFor(200)) / (await readsFor(50))).toBeLessThan(4.1);
});
