import { describe, expect, it } from 'vitest';
import { findArgo } from '../../../src/delivery/gitops/argocd.js';
import { findFlux } from '../../../src/delivery/gitops/flux.js';
import { findSources, findUnread } from '../../../src/delivery/gitops/sources.js';
import { closedWindows } from '../../../src/delivery/gitops/sync-windows.js';
import { findUnlisted } from '../../../src/delivery/gitops/workloads.js';
import { formatMessage } from '../../../src/git/message.js';
import { bump } from '../../../src/manifests/bump.js';
import { chart, settings, workload } from '../../support/chart.js';
import { configMap, deployment } from '../../support/releases.js';
import { repository } from '../../support/repository.js';
import { withProgram } from '../../support/sandbox.js';

const URL = 'https://git.example/shop/config.git';
const SHA = 'a'.repeat(40);
const object = (kind, spec, more = {}) => ({
  apiVersion: 'x/v1',
  kind,
  metadata: { name: 'shop', namespace: 'cd' },
  spec,
  ...more,
});
const clusterOf = (...objects) => ({
  identity: {},
  resource: async () => ({}),
  get: async ({ kind }) => objects.find((one) => one.kind === kind),
});
const environment = { release: 'shop', manifests: [] };
const argo = (source, more = {}, ...others) =>
  findArgo(
    environment,
    clusterOf(
      object(
        'Application',
        { project: 'shop', source: { repoURL: URL, path: 'deploy', ...source }, ...more.spec },
        more.outer,
      ),
      ...others,
    ),
  );
const flux = (spec, ...others) =>
  findFlux(
    environment,
    clusterOf(
      object('Kustomization', { sourceRef: { kind: 'GitRepository' }, ...spec }),
      ...others,
      object('GitRepository', { url: URL, ref: { branch: 'main' } }),
    ),
  );
const location = (more = {}) => ({
  url: 'git@git.example:Shop/config',
  branch: 'main',
  defaultBranch: async () => 'main',
  ...more,
});

describe('before the push', () => {
  it.each([
    ['HEAD, by another kind of address', {}, {}, undefined],
    ['HEAD, from a feature branch', {}, { branch: 'feature' }, 'OtherBranch'],
    ['a tag', { targetRevision: 'v1' }, {}, 'OtherBranch'],
    ['a mirror', { repoURL: 'http://mirror.svc/copy/config' }, {}, undefined],
    ['another repository', { repoURL: 'https://git.example/shop/other' }, {}, 'OtherRepository'],
  ])('an Application that follows %s', async (_name, source, where, reason) => {
    expect((await findSources(await argo(source), location(where))).reason).toBe(reason);
  });

  const files = {
    'deploy/sub/app.yaml': '',
    'production/app.yaml': '',
    'overlay/kustomization.yaml': 'resources: [../deploy/sub/app.yaml]',
    'chart/Chart.yaml': '',
    'env.yaml': '',
  };
  const remote = { repoURL: 'https://charts.example', chart: 'shop', helm: { valueFiles: ['$git/env.yaml'] } };
  it.concurrent.each([
    ['another folder', () => argo({ path: 'production' }), 'deploy/sub/app.yaml', 'what it reads'],
    ['a folder without recursion', () => argo({}), 'deploy/sub/app.yaml', 'directory.recurse'],
    ['a folder with it', () => argo({ directory: { recurse: true } }), 'deploy/sub/app.yaml', undefined],
    [
      'an exclusion',
      () => argo({ directory: { recurse: true, exclude: '*app.yaml' } }),
      'deploy/sub/app.yaml',
      'exclude',
    ],
    ['a kustomization that lists it', () => argo({ path: 'overlay' }), 'deploy/sub/app.yaml', undefined],
    ['a chart without its values file', () => argo({ path: 'chart' }), 'env.yaml', 'what it reads'],
    ['a chart with it', () => argo({ path: 'chart', helm: { valueFiles: ['../env.yaml'] } }), 'env.yaml', undefined],
    [
      'a second source for values',
      () => argo({}, { spec: { sources: [remote, { repoURL: URL, ref: 'git' }] } }),
      'env.yaml',
      undefined,
    ],
    ["Flux's folder", () => flux({ path: './deploy' }), 'deploy/sub/app.yaml', undefined],
    ["Flux's other folder", () => flux({ path: './production' }), 'deploy/sub/app.yaml', 'what it reads'],
  ])('an edit meets %s', async (_name, find, path, remedy) => {
    const [app, { dir }] = await Promise.all([find(), repository(files)]);
    const found = findUnread(
      app,
      app.sources,
      '',
      { edits: { dir, files: [{ path, before: '' }] }, manifests: [] },
      [],
    );
    expect(found?.remedy).toEqual(remedy && expect.stringContaining(remedy));
  });

  const nights = { schedule: '0 22 * * *', duration: '8h', applications: ['sh*'] };
  it.each([
    ['a deny window in force', [{ ...nights, kind: 'deny' }], '03:00', false, 1],
    ['one that is over', [{ ...nights, kind: 'deny' }], '06:01', false, 0],
    ['one in another time zone', [{ ...nights, kind: 'deny', timeZone: 'Asia/Tokyo' }], '14:00', false, 1],
    [
      'one for other applications',
      [{ ...nights, kind: 'deny', andOperator: true, namespaces: ['x'] }],
      '03:00',
      false,
      0,
    ],
    ['one that allows a sync by hand', [{ ...nights, kind: 'deny', manualSync: true }], '03:00', true, 0],
    ['a closed allow window', [{ ...nights, kind: 'allow' }], '12:00', false, 1],
    ['an open one', [{ ...nights, kind: 'allow' }], '23:00', false, 0],
  ])('%s', (_name, windows, time, isManual, closed) => {
    expect(closedWindows(windows, object('Application', {}), isManual, Date.parse(`2030-01-02T${time}Z`))).toHaveLength(
      closed,
    );
  });

  it("an Application's project, set and health are read", async () => {
    const outer = {
      metadata: { name: 'shop', ownerReferences: [{ kind: 'ApplicationSet', name: 'all' }] },
      status: {
        health: { status: 'Degraded' },
        resources: [{ kind: 'CronJob', name: 'a', health: { status: 'Degraded' } }],
      },
    };
    const syncWindows = [{ kind: 'deny', schedule: '* * * * *', duration: '1h', applications: ['*'] }];
    const others = [
      object('AppProject', { syncWindows, signatureKeys: [{}] }),
      object('ApplicationSet', { strategy: { type: 'RollingSync' } }),
    ];
    expect(await argo({}, { outer }, ...others)).toMatchObject({
      manual: false,
      verifier: 'AppProject/shop',
      obstacle: { reason: 'SyncWindowClosed' },
      warnings: ['is Degraded before this release, by CronJob/a'],
    });
  });

  it("Flux's sources are traced to Git", async () => {
    const holding = (metadata) => ({ status: { artifact: { revision: 'latest@sha256:ab', metadata } } });
    const origin = holding({ 'org.opencontainers.image.revision': `main@sha1:${SHA}` });
    const [oci, external] = ['OCIRepository', 'ExternalArtifact'].map((kind) => ({
      sourceRef: { kind, name: 'shop' },
    }));
    expect(await flux(oci, object('OCIRepository', {}, origin))).toMatchObject({ needsCi: true, obstacle: undefined });
    expect((await flux(oci, object('OCIRepository', {}, holding()))).obstacle.reason).toBe('NotFromGit');
    const generator = object('ArtifactGenerator', {
      sources: [{ alias: 'git', kind: 'GitRepository', name: 'shop' }],
      artifacts: [{ name: 'shop', originRevision: '@git' }],
    });
    const made = object('ExternalArtifact', { sourceRef: { kind: 'ArtifactGenerator' } }, origin);
    expect((await flux(external, made, generator)).sources).toEqual([{ url: URL, revision: 'main' }]);
    expect((await flux({}, object('GitRepository', { verify: {} }))).verifier).toBe('GitRepository/shop');
    const commit = { release: 'shop', environment: 'test', source: SHA, images: {}, needsCi: true };
    expect(formatMessage(commit, { skipCi: true })).not.toContain('skip ci');
  });
});

withProgram('helm', 'kustomize')('rendering as the controller does', () => {
  const web = { object: deployment('web', { image: 'shop:new' }), file: 'web.yaml' };

  it.concurrent("Argo CD's kustomize options", async () => {
    const { rendering } = await argo({
      kustomize: { namePrefix: 'test-', images: ['shop=mirror/shop:old'], replicas: [{ name: 'web', count: '3' }] },
    });
    const [{ file, object }] = await rendering.transform([web], {});
    expect([file, object.metadata, object.spec.replicas, object.spec.template.spec.containers[0].image]).toEqual([
      'web.yaml',
      { name: 'test-web' },
      3,
      'mirror/shop:old',
    ]);
  });

  it.concurrent("Flux's patches and variables", async () => {
    const variable = (text) => `$\{${text}}`;
    const patch = `- { op: add, path: /spec/replicas, value: "${variable('count')}" }`;
    const postBuild = { substitute: { stage: 'test' }, substituteFrom: [{ kind: 'ConfigMap', name: 'a' }] };
    const { rendering } = await flux(
      { patches: [{ target: { kind: 'Deployment' }, patch }], postBuild },
      configMap('a', { count: '2', stage: 'x' }),
    );
    const data = { a: variable('stage'), b: variable('absent:=fallback'), c: `$${variable('stage')}` };
    const objects = (await rendering.transform([web, { object: configMap('settings', data) }], {})).map(
      ({ object }) => object,
    );
    expect(objects.reverse()).toMatchObject([
      { spec: { replicas: 2 } },
      { data: { a: 'test', b: 'fallback', c: variable('stage') } },
    ]);
  });

  it.concurrent('Helm values, unless they would override the bump', async () => {
    const { dir } = await repository(
      chart({ web: workload('web'), settings: settings() }, 'image: { repository: shop, tag: old }'),
    );
    const bumped = ({ rendering }) =>
      bump({
        ...{ dir, namespace: 'a', release: 'a', delivery: 'argocd', toGit: true, controllerValues: rendering.values },
        sources: [{ source: 'path', path: 'chart' }],
        images: [{ name: 'shop', repository: 'shop', tag: 'new', match: [], bump: {} }],
        firstChecksum: async () => true,
      });
    const dataIn = async (app) => (await bumped(app)).manifests.find(({ object }) => object.data).object.data;
    const helm = {
      values: 'settings: { a: x, b: x }',
      parameters: [{ name: 'settings.b', value: '1', forceString: true }],
    };
    expect(await dataIn(await argo({ helm }))).toEqual({ a: 'x', b: '1' });
    const release = object('HelmRelease', {
      values: { settings: { a: 'x' } },
      valuesFrom: [{ kind: 'ConfigMap', targetPath: 'settings.b' }],
    });
    const cluster = clusterOf(release, configMap('a', { 'values.yaml': 'y' }));
    expect(await dataIn(await findFlux({ ...environment, manifests: [{ source: 'chart' }] }, cluster))).toEqual({
      a: 'x',
      b: 'y',
    });
    const pinned = await argo({ helm: { parameters: [{ name: 'image.tag', value: 'old' }] } });
    await expect(bumped(pinned)).rejects.toMatchObject({ failure: { reason: 'Overridden' } });
  });
});

it.each([
  [{ images: ['shop:old', 'shop:new'], objects: ['Deployment/web'] }, undefined],
  [{}, undefined],
  [{ images: ['shop:old'] }, 'its pods run shop:old'],
  [{ objects: ['Deployment/other'] }, 'not among its objects'],
])("from afar, the controller's lists %j", (lists, message) => {
  const found = findUnlisted(
    [deployment('web', { image: 'shop:new' })],
    { images: [{ repository: 'shop', tag: 'new' }] },
    lists,
  );
  expect(found?.message).toEqual(message && expect.stringContaining(message));
});
