import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { it } from 'vitest';
import { startFaultProxy } from '../../support/fault-proxy.js';
import { crd } from '../../support/in-process.js';
import { configMap, deployment, shipJson, yamlOf } from '../../support/releases.js';
import { exhaustive, kubectl, scratch, uniqueName, withSimulatedNode } from '../../support/sandbox.js';
import { ship } from '../../support/ship.js';
import { outcomesOf, system, withContexts } from '../../support/system.js';

const everywhere = (value, labels = ['db', 'api', 'web']) => Object.fromEntries(labels.map((label) => [label, value]));
const pipeline = (...own) =>
  JSON.stringify({ steps: ['preflight', 'build', 'bump', 'validate', ...own, 'commit', 'apply', 'rollout', 'verify'] });

withSimulatedNode('several releases', () => {
  it.concurrent('are deployed in order in one commit, and after that only what has changed', async (test) => {
    const { expect } = test;
    const shop = await system({ git: {} });
    const proxy = await startFaultProxy();
    test.onTestFinished(proxy.close);
    const run = (...args) => shipJson(shop, ...args, '--kubeconfig', proxy.kubeconfig);
    const written = () =>
      proxy.requests.splice(0).flatMap(({ write, path }) => (write ? path.split('/').slice(-2).join('/') : []));

    expect(await run('--dry-run')).toMatchObject({ exitCode: 0, outcome: 'planned' });
    expect(written()).toEqual([]);
    const first = await run();
    expect(outcomesOf(first), first.stderr).toEqual(everywhere('deployed'));
    expect(written().filter((path) => path.startsWith('deployments'))).toEqual([
      'deployments/db',
      'deployments/api',
      'deployments/web',
    ]);
    expect(await shop.pushedSubjects()).toEqual([expect.stringMatching(/^Deploy db, api, web to test at/), 'Start']);

    expect(outcomesOf(await run())).toEqual(everywhere('unchanged'));
    expect(written()).toEqual([]);

    const older = await shop.clone();
    await shop.change({ api: 2 });
    const preview = await ship(shop, ['preview', '--base', await older.head()]);
    expect(preview.stdout).toMatch(
      /1 would change.*api: 2 to update, 1 to restart.*no change: db, web.*api: update .ConfigMap/s,
    );
    const second = await run();
    expect(outcomesOf(second)).toEqual({ db: 'unchanged', api: 'deployed', web: 'unchanged' });
    expect(written().filter((path) => /db|web/.test(path))).toEqual([]);
    expect(await shipJson(older)).toMatchObject({ exitCode: 0, outcome: 'superseded' });
    expect(await shop.versions()).toEqual({ db: 1, api: 2, web: 1 });
  });

  it.concurrent('are all undone when the last fails, dependants first, with one revert', async ({ expect }) => {
    const shop = await system({ git: {}, clusters: ['eu', 'us'], helm: ['db'] });
    const [eu, us] = shop.contexts.map((cluster) => ['db', 'api', 'web'].map((name) => `${name} in ${cluster}`));
    const first = await shop.ship();
    expect(first, first.stderr).toMatchObject({ exitCode: 0, outcome: 'deployed' });
    await shop.change({ db: 2, api: 2, web: [2, 'crash'] });
    const source = await shop.head();
    const failed = await shop.ship();
    expect(failed, failed.stderr).toMatchObject({
      exitCode: 3,
      outcome: 'undone',
      failure: { release: 'web', cluster: 'eu', step: 'rollout' },
    });
    expect(outcomesOf(failed)).toEqual({ ...everywhere('undone', eu), ...everywhere('skipped', us) });
    expect([...failed.stderr.matchAll(/^(\w+) in eu +undo done/gm)].map(([, name]) => name)).toEqual([
      'web',
      'api',
      'db',
    ]);
    expect(await shop.versions()).toEqual(everywhere(1, [...eu, ...us]));
    expect((await shop.pushedSubjects()).slice(0, 3).map((subject) => subject.split(' ')[0])).toEqual([
      'Revert',
      'Deploy',
      'Change',
    ]);
    expect(await shop.remoteGit('diff', source, 'main')).toBe('');
    expect((await shop.histories())['api in us']).toHaveLength(1);
  });

  it.concurrent('go back one change at each ship undo, in all that it touched', async ({ expect }) => {
    const shop = await system({ git: {} });
    for (const versions of [undefined, { db: 2, web: 2 }, { api: 3 }]) {
      if (versions) await shop.change(versions);
      expect(await shop.ship()).toMatchObject({ exitCode: 0 });
    }
    expect(await shop.ship('undo', '--to', '1')).toMatchObject({ exitCode: 2 });
    expect(outcomesOf(await shop.ship('undo'))).toEqual({ db: 'unchanged', api: 'deployed', web: 'unchanged' });
    const second = await shop.ship('undo');
    expect(outcomesOf(second), second.stderr).toEqual({ db: 'deployed', api: 'unchanged', web: 'deployed' });
    expect(await shop.versions()).toEqual(everywhere(1));
    expect(await shop.ship('undo')).toMatchObject({ exitCode: 1, failure: { reason: 'NothingToUndo' } });
    expect(await shop.ship()).toMatchObject({ exitCode: 1, failure: { reason: 'AlreadyUndone' } });
  });

  it.concurrent.runIf(exhaustive)(
    'stay with one that ran an irreversible step, where it needs them',
    async ({ expect }) => {
      const shop = await system({
        releases: {
          db: {},
          cache: {},
          api: { needs: ['db'], pipeline: './api.yaml' },
          web: { needs: ['api', 'cache'] },
        },
        files: {
          'api.yaml': pipeline({ name: 'migrate', run: ['sh', '-c', 'echo >> .git/migrated'], irreversible: true }),
        },
      });
      await shop.ship();
      await shop.change({ cache: 2 });
      await shop.ship();
      expect(await shop.read('.git/migrated')).toBe('\n');

      await shop.change({ db: 3, cache: 3, api: 3, web: [3, 'crash'] });
      const failed = await shop.ship();
      expect(failed).toMatchObject({ exitCode: 4, failure: { release: 'web' } });
      expect(outcomesOf(failed)).toEqual({ db: 'stuck', cache: 'undone', api: 'stuck', web: 'undone' });
      expect(await shop.ship('undo')).toMatchObject({ exitCode: 1, failure: { reason: 'Irreversible' } });
      expect(await shop.versions()).toEqual({ db: 3, cache: 2, api: 3, web: 1 });
      expect(await shop.ship('undo', '--allow-irreversible')).toMatchObject({ exitCode: 0 });
      expect(await shop.versions()).toEqual({ db: 1, cache: 2, api: 1, web: 1 });
    },
  );

  it.concurrent('that were left unproven run all their steps again, and are not called unchanged', async ({
    expect,
  }) => {
    const shop = await system({
      ...{ releases: { api: {}, web: { needs: ['api'] } }, bare: ['api', 'web'] },
      verify: [{ run: ['test', '!', '-e', '.git/fail-{release}'], retries: 0 }],
    });
    await shop.write({ '.git/fail-web': '' });
    expect(outcomesOf(await shop.ship('--no-undo'))).toEqual({ api: 'stuck', web: 'stuck' });
    await shop.write({ '.git/fail-web': null });
    expect((await shop.ship('--dry-run')).warnings).toContain(
      'api: release 1 was never proven, so all steps run again',
    );
    expect(outcomesOf(await shop.ship())).toEqual({ api: 'deployed', web: 'deployed' });
  });

  it.concurrent('that have passed stay with onFailure: stop', async ({ expect }) => {
    const shop = await system({ onFailure: 'stop', git: {} });
    await shop.change({ api: [1, 'crash'] });
    const failed = await shop.ship();
    expect(outcomesOf(failed), failed.stderr).toEqual({ db: 'deployed', api: 'undone', web: 'skipped' });
    expect(await shop.remoteGit('diff', '--name-only', 'main~2', 'main')).toBe('db/deploy/all.yaml');
  });

  it.concurrent('validate at their turn what rests on one that they need', async (test) => {
    const group = `${uniqueName('joint')}.example.com`;
    test.onTestFinished(async () => void (await kubectl('delete', 'crd', `widgets.${group}`, '--ignore-not-found')));
    const widget = { apiVersion: `${group}/v1`, kind: 'Widget', metadata: { name: 'one' }, spec: {} };
    const shop = await system({
      releases: { base: {}, api: { needs: ['base'] } },
      files: {
        'base/deploy/more.yaml': yamlOf([crd('Widget', group), configMap('shared')]),
        'api/deploy/more.yaml': yamlOf([
          { ...widget, kind: 'Wodget' },
          deployment('user', { envFrom: [{ configMapRef: { name: 'shared' } }] }),
        ]),
      },
    });
    const refused = await shop.ship();
    test.expect(outcomesOf(refused)).toEqual({ base: 'skipped', api: 'failed' });
    await shop.replace('api/deploy/more.yaml', 'Wodget', 'Widget');
    await shop.publish('Spell it');
    const deployed = await shop.ship();
    test.expect(outcomesOf(deployed), deployed.stderr).toEqual({ base: 'deployed', api: 'deployed' });
  });

  it.concurrent('are refused before any change, with file and line', async ({ expect }) => {
    const twice = await system({ files: { 'web/deploy/more.yaml': yamlOf([configMap('db')]) } });
    expect(await twice.ship()).toMatchObject({
      exitCode: 1,
      failure: { object: 'ConfigMap/db', message: 'is in both db and web', file: 'web/deploy/more.yaml', line: 1 },
    });
    expect(await twice.histories()).toEqual({});

    const far = await system({ clusters: ['eu', 'us'] });
    const line = (await far.read('ship.yaml')).split('\n').findIndex((text) => text.includes('clusters:')) + 1;
    const { failure } = await shipJson(far, '--kubeconfig', withContexts(['eu']));
    expect(failure).toMatchObject({
      reason: 'UnknownContext',
      cluster: 'us',
      file: expect.stringMatching(/ship.yaml$/),
      line,
    });
    expect(await far.histories()).toEqual({});
  });

  it.concurrent('work with the other commands, whole and with --only', async ({ expect }) => {
    const shop = await system({ releases: { db: {}, api: { needs: ['db'] } } });
    const both = ['db', 'api'];
    const state = join(scratch(), 'state.json');
    expect(outcomesOf(await shop.ship('run', 'build', '--state', state))).toEqual(everywhere('done', both));
    expect(Object.keys(JSON.parse(readFileSync(state, 'utf8')).releases)).toEqual(both);
    expect(outcomesOf(await shop.ship('run', 'apply', 'rollout', 'verify', '--only', 'db', '--state', state))).toEqual({
      db: 'deployed',
    });
    expect(outcomesOf(await shop.ship())).toEqual({ db: 'unchanged', api: 'deployed' });

    const [status, history, rendered, linted] = await Promise.all(
      ['status', 'history', 'render', 'lint'].map((name) => shop.ship(name)),
    );
    expect(status).toMatchObject({ exitCode: 0, health: 'healthy', releases: [{ name: 'db' }, { name: 'api' }] });
    expect(history.releases.map(({ releases }) => releases.length)).toEqual([1, 1]);
    expect([rendered.items.length, linted.objects]).toEqual([4, 4]);
    expect(outcomesOf(await shop.ship('restart', 'deployment/api'))).toEqual({ api: 'restarted' });

    const production = uniqueName('production');
    await shop.replace('ship.yaml', /^environments:/m, `environments:\n  production: { namespace: ${production} }`);
    await shop.change({ api: 2 });
    const promoted = await shop.ship('promote', 'test', 'production');
    expect(promoted.images, promoted.stderr).toEqual(status.releases.flatMap(({ current }) => current.images));

    for (const [outcome, ...flags] of [['planned', '--dry-run'], ['destroyed']]) {
      const destroyed = await shop.ship('destroy', 'production', ...flags);
      expect(outcomesOf(destroyed)).toEqual(everywhere(outcome, both));
      expect(destroyed.releases[0].changes).toContainEqual({ action: 'delete', kind: 'Namespace', name: production });
      expect(destroyed.left).toEqual([]);
    }
  });
});
