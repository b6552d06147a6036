import { describe, expect, test } from 'vitest';
import { planHooks, sortByOccasion } from '../../../src/delivery/apply/due-hooks.js';
import { describeChanges } from '../../../src/delivery/describe.js';
import { inDeletionOrder } from '../../../src/delivery/phases.js';
import { hookOf } from '../../../src/kubernetes/objects/hooks.js';
import { keyOf, nameOf, refOf } from '../../../src/kubernetes/objects/object.js';
import { chart, hook, reading, settings, workload } from '../../support/chart.js';
import { run, secret, service, succeed } from '../../support/in-process.js';
import { changesOf, configMap, deployment, fault, job, release, shipJson } from '../../support/releases.js';
import { kubectl, sandbox, withProgram, withSimulatedNode } from '../../support/sandbox.js';
import { startShip } from '../../support/ship.js';

const annotated = (object, annotations) => ({
  ...object,
  metadata: { ...object.metadata, annotations: { ...object.metadata.annotations, ...annotations } },
});
const helm = (object, events, weight = 0, policy = '') =>
  annotated(object, {
    'helm.sh/hook': events,
    'helm.sh/hook-weight': String(weight),
    'helm.sh/hook-delete-policy': policy,
  });
const wave = (object, number) => annotated(object, { 'argocd.argoproj.io/sync-wave': String(number) });
const argo = (object, events, policy = '') =>
  annotated(object, { 'argocd.argoproj.io/hook': events, 'argocd.argoproj.io/hook-delete-policy': policy });
const account = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'tasks' } };
const asAccount = (task) => {
  task.spec.template.spec.serviceAccountName = 'tasks';
  return task;
};
const generated = ({ metadata: { name, ...metadata }, ...object }) => ({
  ...object,
  metadata: { ...metadata, generateName: `${name}-` },
});
const claim = { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'data' } };

test.each([
  ['an ordinary object', configMap('a'), undefined],
  ["Helm 2's CRD", helm(configMap('a'), 'crd-install'), undefined],
  ['a test', helm(job('a'), 'test'), { events: [] }],
  ['Skip', argo(helm(job('a'), 'pre-install'), 'Skip'), { events: [] }],
  ['a list', helm(job('a'), 'Pre-Install, post-upgrade', -5), { events: ['pre-install', 'post-upgrade'], wave: -5 }],
  ['a weight that is no integer', helm(job('a'), 'pre-install', '1.5'), { wave: 0, life: 'task' }],
  ['both tools', wave(argo(helm(job('a'), 'pre-install', 1), 'Sync'), 2), { events: ['Sync'], wave: 2 }],
  ['configuration', helm(configMap('a'), 'pre-install', 0, 'before-hook-creation'), { life: 'lasting' }],
  [
    'a policy',
    argo(account, 'PreSync', 'HookSucceeded,HookFailed'),
    { life: 'temporary', deleteOn: ['succeeded', 'failed'] },
  ],
  ['data', helm(claim, 'pre-install', 0, 'hook-succeeded'), { life: 'lasting', deleteOn: [] }],
])('the annotations of %s are read as their tool does', (_name, object, wanted) => {
  expect(hookOf(object)).toEqual(wanted && expect.objectContaining(wanted));
});

/** One run against the objects in `live` and an earlier run's inventory, without a cluster. */
function plan(objects, occasion, { live = [], inventory = [], history = [] } = {}) {
  const seen = new Map(live.map((object) => [keyOf(object), object]));
  const placed = objects.map((object) => ({ object }));
  const sorted = sortByOccasion(placed, occasion, seen);
  const changeOf = ({ object, hook }) => ({ ...refOf(object), action: 'create', object, hook });
  const compared = sorted.members.map((one) => ({
    one,
    change: live.includes(one.object) ? undefined : changeOf(one),
  }));
  const { members, runs, recorded, ...rest } = planHooks(sorted, compared, [], occasion, { inventory, history });
  const changes = [...members.flatMap(({ change }) => change ?? []), ...runs.map(changeOf), ...recorded];
  const own = members.map(({ one }) => one.object);
  return {
    lines: describeChanges(changes).split('\n').filter(Boolean),
    live: [...live, ...own],
    inventory: [...own.map(refOf), ...rest.inventory],
  };
}

describe('what a run does', () => {
  const api = deployment('api');
  const password = helm(secret('password', { a: 'one' }), 'pre-install,pre-delete');
  const migrate = helm(job('migrate-1'), 'pre-upgrade');
  const backup = helm(job('backup'), 'pre-delete');
  const rest = [helm(configMap('late'), 'pre-upgrade'), helm(job('back'), 'post-rollback'), argo(job('no'), 'Skip')];
  const objects = [api, password, migrate, backup, ...rest];
  const installed = plan(objects, 'install');
  const swap = (old, next) => objects.map((object) => (object === old ? next : object));
  const UPGRADE = ['create ConfigMap/late (pre-upgrade hook)', 'run Job/migrate-1 (pre-upgrade hook)'];

  test.each([
    ['nothing', objects, []],
    ["a task's name alone", swap(migrate, helm(job('migrate-2'), 'pre-upgrade')), []],
    ['what only the install writes', swap(password, helm(secret('password', { a: 'two' }), 'pre-install')), []],
    ['a workload', swap(api, deployment('api')), [...UPGRADE, 'create Deployment/api (wave 0)']],
    ['a hook that is due', swap(migrate, helm(job('migrate-1', fault('x')), 'pre-upgrade')), UPGRADE],
    [
      'a delete hook',
      swap(backup, helm(job('backup', fault('x')), 'pre-delete')),
      [...UPGRADE, 'update Job/backup (recorded for pre-delete)'],
    ],
  ])('after the install, with a change to %s', (_name, next, lines) => {
    const upgraded = plan(next, 'upgrade', installed);
    expect(upgraded.lines).toEqual(lines);
    expect(plan(next, 'upgrade', upgraded).lines).toEqual([]);
  });

  test('hooks run again after a failure that was not undone', () => {
    expect(plan(objects, 'upgrade', { ...installed, history: [{ status: 'stuck' }] }).lines).toEqual(UPGRADE);
  });

  test('a rollback restores configuration, and runs no task but its own', () => {
    const earlier = [...swap(api, deployment('api')), argo(job('sync'), 'PreSync')];
    expect(plan(earlier, 'rollback', installed).lines).toEqual([
      'create ConfigMap/late (pre-upgrade hook)',
      'create Deployment/api (wave 0)',
      'run Job/back (post-rollback hook)',
    ]);
  });

  test('the order is by phase, wave, kind and name', () => {
    const space = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'n' } };
    const all = [
      argo(job('smoke'), 'PostSync'),
      wave(api, 1),
      wave(configMap('first'), -1),
      wave(argo(job('between'), 'Sync'), 0),
      helm(job('b'), 'pre-install'),
      helm(job('a'), 'pre-install'),
      helm(job('a'), 'post-install', 10),
      helm(job('c'), 'pre-install', -2),
      helm(account, 'pre-install,post-install', 0, 'hook-succeeded'),
      configMap('twin'),
      helm(configMap('twin'), 'pre-install', -3, 'hook-succeeded'),
      space,
    ];
    expect(plan(all, 'install').lines).toEqual([
      'create Namespace/n',
      'create ConfigMap/twin (pre-install hook, weight -3)',
      'run Job/c (pre-install hook, weight -2)',
      'create ServiceAccount/tasks (pre-install hook, then deleted)',
      'run Job/a (pre-install hook)',
      'run Job/b (pre-install hook)',
      'create ConfigMap/first (wave -1)',
      'run Job/between (Sync hook)',
      'create Deployment/api (wave 1)',
      'create ServiceAccount/tasks (post-install hook, then deleted)',
      'run Job/smoke (PostSync hook)',
      'run Job/a (post-install hook, weight 10)',
    ]);
    expect(
      inDeletionOrder([wave(api, -1), configMap('a')])
        .flat()
        .map(nameOf),
    ).toEqual(['ConfigMap/a', 'Deployment/api']);
  });
});

const LOG = expect.arrayContaining(['fatal: cannot open the database']);
const names = async (shop, kinds) => (await shop.get(kinds, '--selector=ship/release')).items.map(nameOf).sort();
const uidOf = async (shop, name) => (await shop.get(name)).metadata.uid;
const colour = async (shop) => (await shop.get('configmap/settings')).data.colour;
const painted = (value) => configMap('settings', { colour: value });

withSimulatedNode('hooks and waves', () => {
  test.concurrent("Helm's hooks run from the install to the undo and the destroy", async () => {
    const objects = (value, migration = 'none') => [
      deployment('api', { envFrom: [{ configMapRef: { name: 'settings' } }] }),
      helm(painted(value), 'pre-install,pre-upgrade', -1),
      helm(account, 'pre-install,pre-upgrade,pre-delete', 0, 'hook-succeeded'),
      helm(asAccount(job('migrate', fault(migration))), 'pre-install,pre-upgrade'),
      helm(job('seed'), 'post-install', 0, 'hook-succeeded'),
      helm(job('seed'), 'post-upgrade', 0, 'hook-succeeded'),
      helm(job('back'), 'pre-rollback'),
      helm(asAccount(job('backup')), 'pre-delete'),
      helm(job('farewell'), 'post-delete'),
    ];
    const shop = await release(objects('red'));
    await kubectl('create', 'namespace', shop.namespace);
    const planned = await succeed(shop, { dryRun: true });
    expect(await succeed(shop)).toMatchObject({ outcome: 'deployed', changes: planned.changes });
    expect(await names(shop, 'jobs,serviceaccounts')).toEqual(['Job/migrate']);
    expect(await succeed(shop)).toMatchObject({ outcome: 'unchanged', changes: [] });

    await shop.change(objects('black', 'crash'));
    expect(await run(shop)).toMatchObject({
      outcome: 'undone',
      failure: { message: expect.stringContaining('the pre-upgrade hook Job/migrate failed'), logs: LOG },
      warnings: [expect.stringContaining('does not take back what a hook has done: Job/migrate')],
    });
    expect([await colour(shop), await names(shop, 'jobs,serviceaccounts')]).toEqual(['red', ['Job/migrate']]);
    expect((await shop.get('deployment/api')).metadata.generation).toBe(1);

    await shop.change(objects('blue'));
    await succeed(shop);
    const migrated = await uidOf(shop, 'job/migrate');
    const undone = await shipJson(shop, 'undo');
    expect(changesOf(undone)).toEqual(['create Job/back', 'update ConfigMap/settings', 'update Deployment/api']);
    expect([undone.exitCode, await colour(shop), await uidOf(shop, 'job/migrate')]).toEqual([0, 'red', migrated]);

    expect(await shipJson(shop, 'destroy')).toMatchObject({
      outcome: 'destroyed',
      hooks: ['ServiceAccount/tasks (pre-delete)', 'Job/backup (pre-delete)', 'Job/farewell (post-delete)'],
    });
    const completed = (await shop.get('events', '--field-selector=reason=Completed')).items;
    expect(completed.map(({ involvedObject }) => involvedObject.name)).toEqual(
      expect.arrayContaining(['backup', 'farewell']),
    );
    expect(await names(shop, 'jobs,serviceaccounts,configmaps,deployments')).toEqual([]);
  });

  test.concurrent('a wave waits for the one before, and its failure runs SyncFail alone', async () => {
    const objects = (db, value) => [
      { ...service('api'), spec: { selector: { app: 'api' }, ports: [{ port: 80 }] } },
      deployment('db', fault(db)),
      wave(painted(value), 1),
      wave(deployment('api'), 1),
      generated(argo(job('smoke'), 'PostSync', 'HookSucceeded')),
      argo(job('alarm'), 'SyncFail'),
      argo({ apiVersion: 'example.com/v1', kind: 'Unserved', metadata: { name: 'skipped' } }, 'Skip'),
    ];
    const shop = await release(objects('none', 'red'), { restarts: 1 });
    expect(changesOf(await succeed(shop))).toContainEqual(expect.stringMatching(/^create Job\/smoke-\w{5}$/));
    expect(await names(shop, 'jobs')).toEqual([]);
    expect((await succeed(shop)).outcome).toBe('unchanged');

    const { resourceVersion } = (await shop.get('configmap/settings')).metadata;
    await shop.change(objects('crash', 'blue'));
    expect(await run(shop)).toMatchObject({
      outcome: 'undone',
      failure: { object: expect.stringContaining('db') },
    });
    expect((await shop.get('configmap/settings')).metadata.resourceVersion).toBe(resourceVersion);
    expect(await names(shop, 'jobs')).toEqual(['Job/alarm']);
  });

  test.concurrent('the next run lets the hook of a killed one end, and cleans up after it', async () => {
    const objects = (value, more) => [painted(value), ...more];
    const shop = await release(objects('red', []), { deadline: '3s' });
    await succeed(shop);
    const hooks = [
      helm(account, 'post-upgrade', 0, 'hook-succeeded'),
      helm(asAccount(job('endless', fault('never-ready'))), 'post-upgrade'),
    ];
    await shop.change(objects('blue', hooks));
    const killed = await startShip(shop, ['--deadline', '60s']);
    await killed.printed(/hook Job\/endless/);
    killed.child.kill('SIGKILL');
    await killed.result;
    await shop.change(objects('red', []));
    const { outcome, warnings } = await succeed(shop);
    expect(warnings).toContainEqual(expect.stringContaining('Job/endless, which an earlier run started'));
    expect([outcome, await colour(shop), await names(shop, 'jobs,serviceaccounts')]).toEqual(['unchanged', 'red', []]);
  });

  test.concurrent("a hook takes no one else's object, and a delete hook that fails stops the destroy", async () => {
    const backup = helm(job('backup', fault('crash')), 'pre-delete');
    const shop = await release([painted('red'), backup]);
    await succeed(shop);
    await kubectl('create', 'serviceaccount', 'tasks', '--namespace', shop.namespace);
    await shop.change([painted('red'), backup, helm(account, 'pre-upgrade', 0, 'hook-succeeded')]);
    expect((await run(shop)).findings[0]).toMatchObject({ rule: 'ownership', object: 'ServiceAccount/tasks' });

    expect((await shipJson(shop, 'destroy')).failure).toMatchObject({
      logs: LOG,
      remedy: expect.stringContaining('--no-hooks'),
    });
    expect(await colour(shop)).toBe('red');
    expect(await shipJson(shop, 'destroy', '--no-hooks')).toMatchObject({ outcome: 'destroyed', hooks: [] });
  });

  withProgram('helm')('of a chart', () => {
    test.concurrent('a password that the install drew stays, and a random name is no change', async () => {
      const templates = {
        api: workload('api', { image: sandbox.base, container: [reading()] }),
        settings: settings('{colour: "{{ randAlpha 12 }}"}').replace(
          '  name:',
          '  annotations: {helm.sh/hook: pre-install}\n  name:',
        ),
        migrate: hook('post-install,post-upgrade', '{{ .Values.step }}').replace(
          'migrate',
          'migrate-{{ randAlpha 5 | lower }}',
        ),
      };
      const files = (step) => chart(templates, `step: ${step}\npodAnnotations: {}\n`);
      const shop = await release([], { manifests: { chart: 'chart' }, files: files('one') });
      await succeed(shop);
      const [drawn, first] = [await colour(shop), await names(shop, 'jobs')];
      await shop.publish('Step two', files('two'));
      expect(changesOf(await succeed(shop))).toEqual([expect.stringMatching(/^create Job/), `delete ${first[0]}`]);
      expect([(await succeed(shop)).outcome, await colour(shop)]).toEqual(['unchanged', drawn]);

      await shop.publish('Render it no more', { ...files('three'), 'chart/templates/settings.yaml': '' });
      expect(changesOf(await succeed(shop))).not.toContain('delete ConfigMap/settings');
      expect([(await succeed(shop)).outcome, await colour(shop)]).toEqual(['unchanged', drawn]);
    });
  });
});
