import { execa } from 'execa';
import { expect, test } from 'vitest';
import { acting, chart, hook, reading, settings, workload } from '../../support/chart.js';
import { changesOf, configMap, release, shipJson } from '../../support/releases.js';
import {
  createNamespace,
  exhaustive,
  kubectl,
  kubectlApply,
  sandbox,
  withCluster,
  withProgram,
} from '../../support/sandbox.js';
import { ship, startShip } from '../../support/ship.js';

const api = workload('api', {
  image: sandbox.base,
  container: [...acting('{{ .Values.fault }}', 'sleep 3600'), 'readinessProbe: {exec: {command: ["true"]}}', reading()],
});
const DEFAULTS = 'fault: none\nsettings: {level: one}\npodAnnotations: {}\n';
const LOG = expect.arrayContaining(['fatal: cannot open the database']);
const CRASH = 'fault: crash\n';
const claim =
  'apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: data}\nspec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}\n';
const when = (value, text) => `{{ if ${value} }}\n${text}{{ end }}\n`;

async function app(templates = {}, { values = '', ...environment } = {}) {
  const namespace = await createNamespace('helm');
  const files = { ...chart({ api, settings: settings(), ...templates }, DEFAULTS), 'test.yaml': values };
  const git = await release([], {
    namespace,
    files,
    delivery: 'helm',
    restarts: 1,
    manifests: { chart: 'chart', values: ['test.yaml'] },
    ...environment,
  });
  const helm = async (...args) => (await execa('helm', [...args, '--namespace', namespace], { cwd: git.dir })).stdout;
  return Object.assign(git, {
    helm,
    set: (text) => git.publish('Change the values', { 'test.yaml': text }),
    revisions: async () =>
      (await git.get('secrets', '--selector=owner=helm')).items.map(({ metadata }) => metadata.labels.status),
    level: async () => (await git.get('configmap/settings')).data.level,
    names: async (kinds) => (await git.get(kinds)).items.map(({ metadata }) => metadata.name),
  });
}

withCluster('delivery: helm', () =>
  withProgram('helm')('with Helm', () => {
    test.runIf(exhaustive)(
      "the undo of a takeover does not pass over someone's upgrade, nor a deploy over half an uninstall",
      async () => {
        const shop = await app({}, { values: 'settings: {level: two}\n' });
        await shop.helm('install', 'shop', 'chart');
        await shipJson(shop);
        expect((await ship(shop, ['undo', '--dry-run'])).stdout).toContain('would take back the first release, of');
        await shop.helm('upgrade', 'shop', 'chart', '--set=settings.level=three');
        expect([(await shipJson(shop, 'undo')).exitCode, await shop.level()]).toEqual([4, 'three']);
        expect([(await shipJson(shop)).outcome, await shop.level()]).toEqual(['deployed', 'two']);
        await kubectl(
          'label',
          'secret/sh.helm.release.v1.shop.v4',
          'status=uninstalling',
          '--overwrite',
          '-n',
          shop.namespace,
        );
        expect((await shipJson(shop)).failure.remedy).toContain('ship destroy');
      },
    );

    test('a release made by helm install is taken over, updated, broken, undone and rolled back', async () => {
      const shop = await app({
        old: when('not .Values.newer', settings('{}', 'old')),
      });
      await shop.helm('install', 'shop', 'chart');
      expect(await shipJson(shop)).toMatchObject({ outcome: 'unchanged', release: 1 });

      await shop.set('settings: {level: two}\n');
      const planned = await ship(shop, ['--dry-run']);
      expect(planned.stdout).toMatch(/-\s+level: one\n\s*\+\s+level: two/);
      expect(await shop.revisions()).toEqual(['deployed']);
      expect(changesOf(await shipJson(shop))).toEqual(['update ConfigMap/settings', 'update Deployment/api']);

      await shop.set(`${CRASH}settings: {level: three}\nnewer: true\n`);
      const broken = await shipJson(shop);
      expect(broken).toMatchObject({ exitCode: 3, failure: { step: 'rollout', logs: LOG } });
      expect(await shop.level()).toBe('two');
      expect(await shop.names('configmaps')).toContain('old');
      expect(JSON.parse(await shop.helm('list', '--output=json'))).toMatchObject([
        { revision: '4', status: 'deployed' },
      ]);

      expect(await shipJson(shop, 'undo', '--to', '1')).toMatchObject({ outcome: 'deployed' });
      expect(await shop.level()).toBe('one');
    });

    test('a second run makes no revision, though the chart is random, and drift makes one', async () => {
      const secret =
        'apiVersion: v1\nkind: Secret\nmetadata: {name: key}\nstringData: {key: {{ randAlphaNum 20 }}, new: "{{ .Release.IsInstall }}"}\n';
      const shop = await app({
        secret,
        migrate: hook('pre-install,pre-upgrade', 'none', ', helm.sh/hook-delete-policy: hook-succeeded'),
      });
      expect(await shipJson(shop)).toMatchObject({ outcome: 'deployed' });
      expect(await shipJson(shop)).toMatchObject({ outcome: 'unchanged' });
      expect(await shop.revisions()).toEqual(['deployed']);

      await kubectl(
        'patch',
        'configmap/settings',
        '--namespace',
        shop.namespace,
        '--patch={"data":{"level":"edited"}}',
      );
      expect(changesOf(await shipJson(shop))).toContain('update ConfigMap/settings');
      expect(await shop.level()).toBe('one');
    });

    test.each([...(exhaustive ? [['pre-upgrade', []]] : []), ['post-upgrade', ['data']]])(
      'a failing %s hook is named with its log, and all but a new volume goes back',
      async (event, volumes) => {
        const migrate = hook(event, 'crash');
        const shop = await app({
          migrate,
          claim: when('.Values.newer', claim),
          old: when('not .Values.newer', settings('{}', 'old')),
        });
        await shop.helm('install', 'shop', 'chart');
        await shop.set('settings: {level: two}\nnewer: true\n');
        const { exitCode, failure } = await shipJson(shop);
        expect(failure).toMatchObject({
          step: 'apply',
          message: expect.stringContaining('hook Job/migrate'),
          logs: LOG,
        });
        expect([exitCode, await shop.level(), (await shop.revisions()).at(-1)]).toEqual([3, 'one', 'deployed']);
        expect([await shop.names('pvc'), await shop.names('configmaps')]).toEqual([
          volumes,
          expect.arrayContaining(['old']),
        ]);
      },
    );

    test('a takeover names the values that it drops, and shows none', async () => {
      const shop = await app({}, { values: 'fault: none\n' });
      await shop.helm('install', 'shop', 'chart', '--set=fault=none,settings.level=by-hand');
      const { warnings } = await shipJson(shop, '--dry-run');
      expect(warnings).toContainEqual(expect.stringContaining('defaults replace them: settings.level. To keep'));
    });

    test.runIf(exhaustive)('a broken first install leaves no release, and gives back what it adopted', async () => {
      // A kind that takes no update without its resourceVersion.
      const budget = (maxUnavailable) => ({
        ...{ apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', metadata: { name: 'api' } },
        spec: { maxUnavailable, selector: { matchLabels: { app: 'api' } } },
      });
      const shop = await app({ budget: JSON.stringify(budget(1)) }, { values: CRASH });
      await kubectlApply([configMap('settings', { level: 'by hand' }), budget(2)], '--namespace', shop.namespace);
      expect(await shipJson(shop)).toMatchObject({ exitCode: 3 });
      expect((await shop.get('pdb/api')).spec.maxUnavailable).toBe(2);
      expect([await shop.revisions(), await shop.names('deployments'), await shop.level()]).toEqual([
        [],
        [],
        'by hand',
      ]);
    });

    // It waits out the 15 s in which another Helm could still be at work.
    test.runIf(exhaustive)('a release that a killed Helm left pending is deployed', async () => {
      const shop = await app();
      const killed = execa(
        'helm',
        ['install', 'shop', 'chart', '--wait', '--set=fault=never-ready', '--namespace', shop.namespace],
        { cwd: shop.dir, reject: false },
      );
      await expect.poll(() => shop.names('deployments'), { timeout: 60_000 }).toEqual(['api']);
      killed.kill('SIGKILL');
      await killed;
      expect(await shop.revisions()).toEqual(['pending-install']);
      const result = await shipJson(shop);
      expect(result).toMatchObject({
        outcome: 'deployed',
        warnings: [
          expect.stringContaining('defaults replace them: fault'),
          expect.stringContaining('was left pending-install'),
        ],
      });
      expect((await shop.revisions()).at(-1)).toBe('deployed');
    });

    test.runIf(exhaustive)('a run that is killed during a hook is rolled back by the next', async () => {
      const shop = await app(
        { migrate: hook('pre-upgrade', '{{ .Values.migrate }}') },
        { values: 'migrate: never-ready\nsettings: {level: two}\n', deadline: '15s' },
      );
      await shop.helm('install', 'shop', 'chart');
      const run = await startShip(shop, ['--verbose']);
      await run.printed(/running the hook/);
      const children = (await execa('pgrep', ['-P', String(run.child.pid)])).stdout.split('\n');
      for (const pid of [run.child.pid, ...children]) process.kill(Number(pid), 'SIGKILL');
      await run.result;
      expect(await shop.revisions()).toEqual(['deployed', 'pending-upgrade']);
      await shop.set('settings: {level: three}\n');
      expect(await shipJson(shop)).toMatchObject({
        outcome: 'deployed',
        warnings: expect.arrayContaining([expect.stringMatching(/hook Job\/migrate .* was deleted/)]),
      });
      expect([await shop.level(), await shop.revisions()]).toEqual([
        'three',
        ['superseded', 'failed', 'superseded', 'deployed'],
      ]);
    });

    test('a signal during a hook ends Helm and rolls back', async () => {
      const shop = await app({ migrate: hook('pre-upgrade', 'never-ready') }, { values: 'settings: {level: two}\n' });
      await shop.helm('install', 'shop', 'chart');
      const run = await startShip(shop, ['--verbose']);
      await run.printed(/running the hook/);
      run.child.kill('SIGTERM');
      expect(await run.result).toMatchObject({ exitCode: 3 });
      expect([await shop.level(), await shop.revisions()]).toEqual(['one', ['superseded', 'failed', 'deployed']]);
      expect(await shop.names('jobs')).toEqual([]);
    });

    test('ship destroy uninstalls the release, but leaves its CRD, what is marked to stay, and a namespace that it did not make', async () => {
      const group = '{{ .Release.Namespace }}.example.com';
      const shop = await app({
        home: 'apiVersion: v1\nkind: Namespace\nmetadata: {name: {{ .Release.Namespace }}}\n',
        kept: 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: kept, annotations: {argocd.argoproj.io/sync-options: Prune=false}}\n',
        definition: `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: "gadgets.${group}"}
spec:
  group: "${group}"
  scope: Namespaced
  names: {plural: gadgets, kind: Gadget}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`,
      });
      expect(await shipJson(shop)).toMatchObject({ outcome: 'deployed' });
      const { exitCode, left } = await shipJson(shop, 'destroy', '--yes');
      expect([exitCode, left.map(({ kind }) => kind).sort()]).toEqual([
        0,
        ['ConfigMap', 'CustomResourceDefinition', 'Namespace'],
      ]);
      expect((await shop.get('configmap/kept')).metadata.name).toBe('kept');
      expect([await shop.revisions(), await shop.names('deployments')]).toEqual([[], []]);
      expect((await shop.get(`namespace/${shop.namespace}`)).status.phase).toBe('Active');
      expect((await shop.get(`crd/gadgets.${shop.namespace}.example.com`)).metadata.deletionTimestamp).toBeUndefined();
    });

    test('a job step before apply is refused, and a hook is suggested', async () => {
      const shop = await app({}, { pipeline: 'migrate.yaml' });
      await shop.publish('Migrate', {
        'migrate.yaml': 'extends: default\nsteps: [{name: migrate, before: apply, job: job.yaml}]',
        'job.yaml': hook('', 'none'),
      });
      expect(await shipJson(shop)).toMatchObject({
        exitCode: 2,
        failure: { remedy: expect.stringContaining('pre-upgrade') },
      });
    });

    test('with delivery: apply, random values stay until the inputs change, and the chart sees the cluster', async () => {
      const facts = settings(
        '{level: "{{ .Values.settings.level }} {{ randAlphaNum 20 }}", old: "{{ .Capabilities.APIVersions.Has "policy/v1beta1" }}", home: "{{ (lookup "v1" "Namespace" "" .Release.Namespace).kind }}"}',
      );
      const shop = await app({ settings: facts }, { delivery: 'apply' });
      expect(await shipJson(shop)).toMatchObject({ outcome: 'deployed' });
      expect((await shop.get('configmap/settings')).data).toMatchObject({ old: 'false', home: 'Namespace' });
      expect(await shipJson(shop)).toMatchObject({ outcome: 'unchanged' });
      await shop.set('settings: {level: two}\n');
      expect(await shipJson(shop)).toMatchObject({ outcome: 'deployed' });
      expect(await shop.level()).toMatch(/^two /);
    });
  }),
);
