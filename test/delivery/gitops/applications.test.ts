import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { it } from 'vitest';
import { stringify } from 'yaml';
import { CONFIG_MAP, changeSource, DEPLOYMENT } from '../../support/app.js';
import { startArgoServer } from '../../support/controllers/argocd-server.js';
import { argoSpec, gitOpsService } from '../../support/controllers/service.js';
import { changesOf, configMap, deployment, JSON_OUTPUT, yamlOf } from '../../support/releases.js';
import { repository } from '../../support/repository.js';
import { kubectl, kubectlApply, scratch, withProgram, withSimulatedNode } from '../../support/sandbox.js';
import { ship } from '../../support/ship.js';
import { DEPLOYED, ends, imageOf, released } from './runs.js';

const UNDONE = { exitCode: 3, outcome: 'undone', failure: { reason: 'CrashLoopBackOff' } };
const refused = (reason) => ({ exitCode: 1, failure: { step: 'preflight', reason } });
const argo = (more) => (service) => ({ spec: argoSpec(service, more(service)) });

/** Flags for a user who has only these rules, in the service's namespace. */
async function asUser({ namespace }, rules) {
  const [apiVersion, metadata] = ['rbac.authorization.k8s.io/v1', { name: 'ci', namespace }];
  await kubectlApply([
    { apiVersion, kind: 'Role', metadata, rules },
    {
      apiVersion,
      kind: 'RoleBinding',
      metadata,
      roleRef: { kind: 'Role', name: 'ci' },
      subjects: [{ kind: 'User', name: 'ci' }],
    },
  ]);
  const config = JSON.parse(await kubectl('config', 'view', '--flatten', '--minify', '--output=json'));
  config.users[0].user.as = 'ci';
  const file = join(scratch(), 'kubeconfig');
  writeFileSync(file, JSON.stringify(config));
  return ['--kubeconfig', file];
}

const applications = (...verbs) => ({
  apiGroups: ['argoproj.io'],
  resources: ['applications'],
  resourceNames: ['greeter'],
  verbs,
});
const WATCH = { apiGroups: ['', 'apps', 'discovery.k8s.io'], verbs: ['get', 'list', 'watch'] };
const WORKLOADS = {
  ...WATCH,
  resources: ['deployments', 'replicasets', 'pods', 'events', 'services', 'endpointslices'],
};

withSimulatedNode('an application of a stand-in controller', () => {
  it('that is synced by hand is named, and synced with its own options by a user who can write nothing else', async (test) => {
    const syncPolicy = { syncOptions: ['ServerSideApply=true'] };
    const service = await gitOpsService('argocd', test, {
      controller: argo(() => ({ syncPolicy })),
      environment: { verify: [] },
    });
    await ends(test, refused('Forbidden'), service, ...(await asUser(service, [applications('get'), WORKLOADS])));
    const result = await ends(
      test,
      DEPLOYED,
      service,
      ...(await asUser(service, [applications('get', 'patch'), WORKLOADS])),
    );
    test.expect(result.warnings).toContainEqual(test.expect.stringContaining('Application/greeter is synced by hand'));
    test
      .expect(service.controller.syncs)
      .toMatchObject([{ sync: { revision: result.commit, ...syncPolicy }, phase: 'Succeeded' }]);
    test.expect(await service.serving()).toEqual([imageOf(result)]);
  });

  it('with several sources, and an object that is never pruned, still comes to a verdict', async (test) => {
    const other = await repository({ 'extra/map.yaml': yamlOf([configMap('extra')]) });
    const sources = (service) => [
      { repoURL: other.url, path: 'extra', targetRevision: 'main' },
      argoSpec(service).source,
    ];
    const service = await released('argocd', test, {
      controller: argo((service) => ({ source: undefined, sources: sources(service) })),
      files: () => ({ 'deploy/old.yaml': yamlOf([configMap('old')]) }),
    });
    await service.write({ 'deploy/old.yaml': null });
    await changeSource(service);
    const result = await ends(test, DEPLOYED, service);
    test.expect(changesOf(result)).toEqual(['delete ConfigMap/old', 'update Deployment/greeter']);
    test.expect(result.warnings).toContain('Application/greeter: it has not pruned ConfigMap/old');
    await service.faultyImage('crash');
    await ends(test, UNDONE, service);
  });

  it("in another cluster is judged by the controller's health, and ship says so", async (test) => {
    const service = await gitOpsService('argocd', test, {
      controller: argo(({ namespace }) => ({ destination: { name: 'edge', namespace } })),
      environment: { verify: [], soak: '1s' },
    });
    await service.replace(DEPLOYMENT, 'replicas: 1', 'replicas: 1\n  progressDeadlineSeconds: 10');
    await service.publish('Give up sooner');
    const user = await asUser(service, [applications('get', 'patch')]);
    const result = await ends(test, DEPLOYED, service, ...user);
    test.expect(result.warnings).toContain("Application/greeter: it deploys to edge, so the verdict is Argo CD's own");
    test.expect(await service.serving()).toEqual([imageOf(result)]);
    await service.faultyImage('crash');
    await ends(test, { ...UNDONE, failure: { reason: 'Degraded' } }, service, ...user);
  });

  it("is followed through Argo CD's API with no kubeconfig, and with targetContext ship sees the pods", async (test) => {
    const server = await startArgoServer('made-up-token');
    test.onTestFinished(server.stop);
    const service = await gitOpsService('argocd', test, {
      controller: argo(({ namespace }) => ({ destination: { name: 'edge', namespace }, syncPolicy: {} })),
      environment: { verify: [], argocd: server.url },
    });
    const run = async (env) =>
      (await ship(service, JSON_OUTPUT, { env: { ARGOCD_AUTH_TOKEN: 'made-up-token', ...env } })).json;
    const KUBECONFIG = join(scratch(), 'absent');
    test.expect((await run({ KUBECONFIG, ARGOCD_AUTH_TOKEN: 'expired' })).failure.reason).toBe('Unauthorized');
    const result = await run({ KUBECONFIG });
    test.expect([result.failure, await service.serving()]).toEqual([undefined, [imageOf(result)]]);
    await service.replace(
      'ship.yaml',
      'delivery: argocd',
      `delivery: argocd\n    targetContext: ${await kubectl('config', 'current-context')}`,
    );
    await service.faultyImage('crash');
    test.expect(await run()).toMatchObject({ outcome: 'undone', failure: { reason: 'CrashLoopBackOff' } });
  });

  it('that is suspended is named in preflight, and nothing is committed', async (test) => {
    const service = await gitOpsService('flux', test);
    await service.controller.edit({ suspend: true });
    const { failure } = await ends(test, refused('Suspended'), service);
    test.expect(failure.message).toBe('Kustomization/greeter is suspended');
    test.expect(await service.pushedSubjects()).toEqual(['Start']);
  });

  it('takes no uncommitted change, no other namespace and no other branch; a dry run shows the change', async (test) => {
    const service = await gitOpsService('argocd', test);
    await test.expect.poll(service.controller.applied).toBe(await service.tip());
    await ends(test, refused('OtherNamespace'), service, '--namespace', 'elsewhere');
    await service.git('switch', '--create', 'feature');
    await service.push();
    await ends(test, refused('OtherBranch'), service);
    await service.git('switch', 'main');
    await service.replace(CONFIG_MAP, 'hello', 'hi');
    await ends(test, refused('UncommittedChanges'), service, '--allow-dirty');
    const plan = await ends(test, { exitCode: 0, outcome: 'planned' }, service, '--dry-run');
    test.expect(changesOf(plan)).toEqual(['update ConfigMap/greeter', 'update Deployment/greeter']);
    test.expect(plan.changes.map(({ namespace }) => namespace)).toEqual([service.namespace, service.namespace]);
  });
});

/** A chart whose objects are named after the Helm release. */
function chart({ repository }) {
  const workload = deployment('NAME', {
    image: 'IMAGE',
    command: undefined,
    readinessProbe: { httpGet: { port: 8080 } },
  });
  return {
    'chart/Chart.yaml': stringify({ apiVersion: 'v2', name: 'greeter', version: '1.0.0' }),
    'chart/values.yaml': stringify({ image: { repository, tag: 'unbuilt' } }),
    'chart/staging.yaml': stringify({ image: { tag: 'unbuilt' } }),
    'chart/templates/deployment.yaml': yamlOf([workload])
      .replaceAll('NAME', '{{ .Release.Name }}')
      .replace('IMAGE', '"{{ .Values.image.repository }}:{{ .Values.image.tag }}"'),
  };
}

const CHART = { manifests: { chart: 'chart', values: ['chart/staging.yaml'] }, verify: [] };
const fromGit = (more = {}) => ({
  spec: { chart: 'chart', sourceRef: { kind: 'GitRepository', name: 'greeter' }, ...more },
});
const CHARTS = {
  'a HelmRelease whose values are in Git': {
    delivery: 'flux',
    environment: { manifests: 'release', verify: [] },
    controller: ({ namespace }) => ({ spec: { path: 'release', targetNamespace: namespace } }),
    files: (named) => ({
      ...chart(named),
      'release/greeter.yaml': stringify({
        apiVersion: 'helm.toolkit.fluxcd.io/v2',
        kind: 'HelmRelease',
        metadata: { name: 'greeter' },
        spec: {
          interval: '1h',
          timeout: '2s',
          chart: fromGit(),
          values: { image: { repository: named.repository, tag: 'unbuilt' } },
        },
      }),
    }),
  },
  'a HelmRelease whose chart is in Git': {
    delivery: 'flux',
    environment: CHART,
    files: chart,
    controller: () => ({
      spec: undefined,
      helmRelease: {
        releaseName: 'web',
        timeout: '2s',
        chart: fromGit({ reconcileStrategy: 'Revision', valuesFiles: ['chart/staging.yaml'] }),
      },
    }),
  },
  'an Application of a chart': {
    delivery: 'argocd',
    environment: CHART,
    files: chart,
    controller: argo(({ url }) => ({
      source: {
        repoURL: url,
        path: 'chart',
        targetRevision: 'main',
        helm: { releaseName: 'web', valueFiles: ['staging.yaml'] },
      },
    })),
  },
};

withSimulatedNode('a chart under a stand-in controller', () => {
  withProgram('helm')('with the name that the controller gives it', () => {
    for (const [name, { delivery, ...options }] of Object.entries(CHARTS))
      it(`${name} is proven by its pods, and reverted`, async (test) => {
        const service = await released(delivery, test, options);
        const tagged = [test.expect.stringContaining(service.good.split('@')[0])];
        test.expect(await service.serving()).toEqual(tagged);
        await service.faultyImage('crash');
        await ends(test, UNDONE, service);
        test.expect(await service.serving()).toEqual(tagged);
      });
  });
});
