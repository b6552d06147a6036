import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { app, changeSource } from '../../support/app.js';
import {
  configMap,
  deployment,
  fault,
  JSON_OUTPUT,
  job,
  release,
  shipJson,
  statusOf,
  yamlOf,
} from '../../support/releases.js';
import { scratch, withCluster, withSimulatedNode } from '../../support/sandbox.js';
import { ship, startShip } from '../../support/ship.js';

const pipeline = (...steps) => stringify({ extends: 'default', steps });
const note = (text) => ['sh', '-c', `echo ${text} >> .git/notes`];
const withSteps = (objects, steps, files = {}) =>
  release(objects, { pipeline: 'own.yaml', files: { 'own.yaml': pipeline(...steps), ...files } });

const TASK = `import { appendFileSync } from 'node:fs';
export default {
  needs: ['source'],
  gives: [],
  plan: async ({ source }, context) => ({ plan: { commit: source.commit, writable: 'apply' in (await context.cluster()) }, predicted: {} }),
  async run(plan, context) { await context.save({ id: 7 }); appendFileSync('.git/notes', JSON.stringify(plan) + '\\n'); return {}; },
  async whenFinal() { appendFileSync('.git/notes', 'final\\n'); },
  async undo(saved) { appendFileSync('.git/notes', 'undo task ' + saved.id + '\\n'); },
};`;

withCluster('a pipeline with steps of the user’s', () => {
  it.concurrent('runs none of them in a dry run, retries, and undoes them last first', async () => {
    const steps = [
      { name: 'first', before: 'apply', run: note('$SHIP_NAMESPACE ${SHIP_COMMIT}'), undo: note('undo first') },
      { name: 'task', after: 'apply', uses: './task.mjs' },
      {
        name: 'e2e',
        after: 'rollout',
        run: ['sh', '-c', 'echo try >> .git/notes; sleep 30'],
        timeout: '500ms',
        retries: 1,
      },
    ];
    const shop = await withSteps([configMap('settings')], steps, { 'task.mjs': TASK });
    expect((await shipJson(shop, '--dry-run')).outcome).toBe('planned');
    expect(existsSync(shop.path('.git/notes'))).toBe(false);

    expect(await shipJson(shop)).toMatchObject({ exitCode: 3, failure: { step: 'e2e', reason: 'Timeout' } });
    const commit = await shop.head();
    const notes = [
      `${shop.namespace} ${commit}`,
      JSON.stringify({ commit, writable: false }),
      'try',
      'try',
      'undo task 7',
      'undo first',
      '',
    ];
    expect(await shop.read('.git/notes')).toBe(notes.join('\n'));
  });

  it.concurrent('undoes the release when a task can never end', async () => {
    const files = { 'task.mjs': 'export default { plan() {}, run: () => new Promise(() => {}) };' };
    const shop = await withSteps(
      [configMap('settings')],
      [{ name: 'task', after: 'apply', uses: './task.mjs' }],
      files,
    );
    expect(await shipJson(shop)).toMatchObject({ exitCode: 3, failure: { step: 'task', reason: 'TaskFailed' } });
  });

  it.concurrent('does not undo past an irreversible step', async () => {
    const steps = [
      { name: 'migrate', before: 'apply', run: ['true'], irreversible: true },
      { name: 'e2e', after: 'rollout', run: ['false'] },
    ];
    const shop = await withSteps([configMap('settings')], steps);
    expect(await shipJson(shop)).toMatchObject({
      exitCode: 4,
      outcome: 'stuck',
      undo: { left: [{ reason: 'Irreversible' }] },
    });
    expect((await shop.get('configmap/settings')).data).toEqual({ key: 'value' });
  });

  it.concurrent('reports a failure after verify, and keeps the release', async () => {
    const shop = await withSteps(
      [configMap('settings')],
      [
        { name: 'task', after: 'apply', uses: './task.mjs' },
        { name: 'notify', after: 'verify', run: ['false'] },
      ],
      { 'task.mjs': TASK },
    );
    expect(await shipJson(shop)).toMatchObject({ exitCode: 1, outcome: 'failed', failure: { step: 'notify' } });
    expect(await shop.history()).toMatchObject([{ status: 'deployed' }]);
    expect(await shop.read('.git/notes')).toMatch(/}\nfinal\n$/);
  });

  it.concurrent('undoes the release on a signal', async () => {
    const shop = await withSteps(
      [configMap('settings')],
      [{ name: 'hold', after: 'apply', run: ['sh', '-c', 'echo holding; sleep 60'] }],
    );
    const { child, result, printed } = await startShip(shop, JSON_OUTPUT);
    await printed(/\| holding/);
    child.kill('SIGTERM');
    expect(await result).toMatchObject({ exitCode: 3, json: { failure: { reason: 'Interrupted' } } });
    await expect(shop.get('configmap/settings')).rejects.toThrow('NotFound');
  });
});

withSimulatedNode('a job step', () => {
  const migration = { 'job.yaml': yamlOf([job('migrate', { envFrom: [{ configMapRef: { name: 'settings' } }] })]) };
  const steps = [{ name: 'migrate', before: 'apply', job: 'job.yaml' }];

  it.concurrent('runs after the configuration and before the workloads, and only once', async () => {
    const shop = await withSteps([configMap('settings'), deployment('api')], steps, migration);
    expect(await shipJson(shop)).toMatchObject({ outcome: 'deployed' });
    const [done, api] = [await shop.get('job/migrate'), await shop.get('deployment/api')];
    expect(done.status.completionTime <= api.metadata.creationTimestamp).toBe(true);
    expect(done.spec.template.spec.containers[0].env).toContainEqual({ name: 'SHIP_COMMIT', value: await shop.head() });
    const again = await shipJson(shop);
    expect([again.outcome, statusOf(again, 'migrate')]).toEqual(['unchanged', 'skipped']);
  });

  it.concurrent('that fails keeps the workloads from changing, and the configuration is undone', async () => {
    const shop = await withSteps([configMap('settings'), deployment('api')], steps, {
      'job.yaml': yamlOf([job('migrate', fault('crash'))]),
    });
    const result = await shipJson(shop);
    expect(result).toMatchObject({
      exitCode: 3,
      failure: { step: 'migrate', logs: expect.arrayContaining(['fatal: cannot open the database']) },
    });
    for (const gone of ['configmap/settings', 'deployment/api'])
      await expect(shop.get(gone)).rejects.toThrow('NotFound');
  });
});

withCluster('ship run', () => {
  it.concurrent('builds in one job without a cluster, and deploys in another', async () => {
    const service = await app({ environment: { soak: 0 } });
    const state = ['--env', 'staging', '--state', join(scratch(), 'state.json')];
    expect(await shipJson(service, 'deploy', '--pipeline', 'deploy')).toMatchObject({
      exitCode: 1,
      failure: { step: 'find-images' },
    });
    const built = await ship(service, ['run', 'build', 'sbom', 'sign', ...state, ...JSON_OUTPUT], {
      env: { KUBECONFIG: '/nowhere' },
    });
    expect(built).toMatchObject({ exitCode: 0, json: { outcome: 'done' } });

    const other = await service.clone({ depth: 1 });
    expect(await shipJson(other, 'run', 'rollout', ...state)).toMatchObject({
      exitCode: 1,
      failure: { reason: 'NotApplied' },
    });
    expect(await shipJson(other, 'run', 'commit', 'apply', ...state)).toMatchObject({
      outcome: 'done',
      images: built.json.images,
    });
    expect(await shipJson(other, 'run', 'rollout', 'verify', ...state)).toMatchObject({
      exitCode: 0,
      outcome: 'deployed',
    });

    await changeSource(other);
    expect(await shipJson(other, 'run', 'apply', ...state)).toMatchObject({
      exitCode: 2,
      failure: { reason: 'InvalidState' },
    });
  });
});

describe('wrong usage', () => {
  it.concurrent.each([
    [['--dryrun'], 'Did you mean --dry-run?'],
    [['--deadline', '90'], 'with its unit'],
    [['stagin'], 'Did you mean "staging"?'],
    [['run', 'biuld'], 'Did you mean "build"?'],
    [['--image', 'greter=a/b:1'], 'Did you mean "greeter"?'],
    [['--context='], 'It is empty'],
    [['--config', 'missing.yaml'], 'missing.yaml: cannot be read'],
  ])('%j exits 2 with a JSON document and no stack trace', async (args, hint) => {
    const result = await shipJson(await app(), ...args);
    expect(result).toMatchObject({ exitCode: 2, outcome: 'failed', stderr: expect.stringContaining(hint) });
    expect(result.stderr).not.toMatch(/\n\s+at /);
  });
});

describe('without a cluster', () => {
  it('builds, bumps and commits, and then has nothing to do', async () => {
    const service = await app({ environment: { delivery: 'none', verify: undefined } });
    const run = async () => (await ship(service, JSON_OUTPUT, { env: { KUBECONFIG: '/nowhere' } })).json;
    expect(await run()).toMatchObject({ outcome: 'committed', commit: await service.remoteGit('rev-parse', 'main') });
    expect((await run()).outcome).toBe('unchanged');
  });
});
