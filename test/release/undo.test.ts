import { randomBytes } from 'node:crypto';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { previousOf } from '../../src/release/history.js';
import { startFaultProxy } from '../support/fault-proxy.js';
import { configMap, deployment, fault, JSON_OUTPUT, job, readyPods, release, shipJson } from '../support/releases.js';
import { createNamespace, exhaustive, kubectlApply, withCluster, withSimulatedNode } from '../support/sandbox.js';
import { ship } from '../support/ship.js';
import { nextRelease, service, wholeRelease } from './releases.js';

/** Fails where the variable CHECK says so, after running it. */
const verify = [{ run: ['sh', '-c', 'eval "$CHECK"'] }];
const failing = async (place, check = 'false', args = [], env = {}) =>
  ship(place, [...args, ...JSON_OUTPUT], { env: { CHECK: check, ...env } });

withCluster('an undo', () => {
  it.concurrent('restores over 1 MiB, and what ship had never deployed', async () => {
    const namespace = await createNamespace('undo');
    const large = () =>
      ['a', 'b', 'c'].map((name) =>
        configMap(name, { blob: randomBytes(450_000).toString('base64'), [`key-${Math.random()}`]: 'x' }),
      );
    const before = large();
    await kubectlApply(before, '--namespace', namespace, '--field-manager=someone');
    const shop = await release([...large(), configMap('new')], { namespace, verify });
    expect((await failing(shop)).exitCode).toBe(3);
    for (const { metadata, data } of before) {
      const live = await shop.get(`configmap/${metadata.name}`);
      expect([live.data, live.metadata.labels, live.metadata.annotations]).toEqual([data, undefined, undefined]);
    }
    await expect(shop.get('configmap/new')).rejects.toThrow('NotFound');
  });

  it.concurrent('leaves what someone else changed meanwhile', async () => {
    const shop = await release([configMap('settings', { ours: '1', theirs: '1' })], { verify });
    await shipJson(shop);
    await shop.change([configMap('settings', { ours: '2', theirs: '2' })]);
    const patch = `kubectl patch configmap/settings --namespace $SHIP_NAMESPACE --patch '{"data":{"theirs":"hotfix","more":"x"}}'`;
    const { exitCode, json } = await failing(shop, `${patch}; false`);
    expect([exitCode, json.warnings]).toEqual([3, [expect.stringContaining('keeps data.theirs')]]);
    expect((await shop.get('configmap/settings')).data).toEqual({ ours: '1', theirs: 'hotfix', more: 'x' });
  });

  it.concurrent('that cannot finish exits 4 with what is left, and the command that it names fixes that', async (test) => {
    const both = (key) => [configMap('free', { key }), configMap('locked', { key })];
    const [shop, proxy] = await Promise.all([release(both('old'), { verify }), startFaultProxy()]);
    test.onTestFinished(() => proxy.close());
    await shipJson(shop);
    await shop.change(both('new'));
    proxy.intercept(({ write, path, body }) =>
      write && path.endsWith('/locked') && body.includes('"old"') ? { refuse: 403 } : undefined,
    );
    const left = [
      {
        message: expect.stringContaining('could not undo ConfigMap/locked'),
        remedy: expect.stringContaining('ship undo test'),
      },
    ];
    expect(await failing(shop, 'false', [], { KUBECONFIG: proxy.kubeconfig })).toMatchObject({
      exitCode: 4,
      json: { undo: { done: ['restored ConfigMap/free'], left } },
    });

    expect(await shipJson(shop, 'undo', 'test')).toMatchObject({ exitCode: 0, release: 1 });
    expect((await shop.get('configmap/locked')).data).toEqual({ key: 'old' });
    expect(await shop.history()).toMatchObject([{ status: 'deployed' }, { status: 'undone' }]);
  });

  it.concurrent.runIf(exhaustive)(
    'ends whole though failed pods come up on the restored ConfigMap and displace the old',
    async (test) => {
      const [app, proxy] = await Promise.all([service({ restarts: 1 }), startFaultProxy()]);
      test.onTestFinished(() => proxy.close());
      const good = await nextRelease(app, 1);
      await shipJson(app);
      const old = await readyPods(app);
      await nextRelease(app, 2, 'crash');
      let writes = 0;
      proxy.intercept(async ({ write, path }) => {
        // The second is the undo's.
        if (write && path.endsWith('/deployments/greeter') && ++writes === 2)
          await test.expect.poll(() => readyPods(app)).not.toEqual(expect.arrayContaining(old));
      });
      const { exitCode, json } = await ship(app, JSON_OUTPUT, { env: { KUBECONFIG: proxy.kubeconfig } });
      expect([exitCode, json.warnings]).toEqual([3, []]);
      expect(await readyPods(app)).not.toEqual(old);
      expect((await wholeRelease(app)).source).toBe(good);
    },
  );

  it.concurrent('restores the cluster though the revert cannot be pushed', async () => {
    const app = await service({ verify });
    const good = await nextRelease(app, 1);
    await shipJson(app);
    await nextRelease(app, 2);
    const hook = join(app.remote, 'hooks/pre-receive');
    mkdirSync(join(app.remote, 'hooks'), { recursive: true });
    writeFileSync(`${hook}.later`, '#!/bin/sh\nexit 1\n', { mode: 0o755 });
    const { exitCode, json } = await failing(app, `mv "${hook}.later" "${hook}"; false`);
    expect([exitCode, json.undo.left]).toMatchObject([4, [{ step: 'commit' }]]);
    expect(json.undo.done.join()).toMatch(/restored .*Deployment\/greeter.*3\/3 pods serving/);

    rmSync(hook);
    expect((await shipJson(app, 'undo')).exitCode).toBe(0);
    expect((await wholeRelease(app)).source).toBe(good);
  });
});

withSimulatedNode('an undo of a StatefulSet', () => {
  it('deletes the pod that its controller would wait on for ever', async () => {
    const set = (container) => [
      {
        ...deployment(
          'db',
          { ...container, readinessProbe: { tcpSocket: { port: 1 } } },
          { replicas: 2, serviceName: 'db' },
        ),
        kind: 'StatefulSet',
      },
    ];
    const shop = await release(set({}));
    await shipJson(shop);
    await shop.change(set(fault('crash')));
    expect(await shipJson(shop)).toMatchObject({ exitCode: 3, failure: { object: 'Pod/db-1' } });
    expect((await shop.get('statefulset/db')).status).toMatchObject({ readyReplicas: 2, updatedReplicas: 2 });
  });
});

withCluster('ship undo', () => {
  it.concurrent('walks back through the good releases with Git in step, and a deploy then needs --retry', {
    timeout: 180_000,
  }, async () => {
    const app = await service();
    const sources = [];
    for (const version of [1, 2, 3]) {
      sources.push(await nextRelease(app, version));
      await shipJson(app);
    }
    expect(await shipJson(app, 'undo', '--to', '9')).toMatchObject({
      exitCode: 2,
      failure: { remedy: 'Use one of: 1, 2, 3.' },
    });
    for (const restores of [2, 1]) {
      expect(await shipJson(app, 'undo')).toMatchObject({ exitCode: 0, outcome: 'deployed' });
      expect(await wholeRelease(app)).toMatchObject({ restores, source: sources[restores - 1] });
    }
    expect(await shipJson(app)).toMatchObject({ exitCode: 1, failure: { reason: 'AlreadyUndone' } });
  });

  it.concurrent('takes back a release that --no-undo left, runs no old Job again, and needs no Git', async () => {
    const version = (key) => [configMap('settings', { key }), job('migrate', { args: [key] })];
    const shop = await release(version('1'), { verify, git: { push: true } });
    await shipJson(shop);
    await shop.change(version('2'));
    await shipJson(shop);
    const { uid } = (await shop.get('job/migrate')).metadata;
    await shop.change([configMap('settings', { key: '3' }), version('2')[1]]);
    expect((await failing(shop, 'false', ['--no-undo'])).exitCode).toBe(4);

    rmSync(shop.remote, { recursive: true });
    for (const key of ['2', '1']) {
      expect((await shipJson(shop, 'undo')).exitCode).toBe(0);
      expect((await shop.get('configmap/settings')).data).toEqual({ key });
    }
    expect((await shop.get('job/migrate')).metadata.uid).toBe(uid);
  });
});

describe('the release that an undo goes back to', () => {
  it.each([
    [[{ number: 1 }], undefined],
    [[{ number: 1 }, { number: 3 }], 1],
    [[{ number: 1 }, { number: 2 }, { number: 3 }, { number: 4, restores: 2 }], 1],
    [[{ number: 1 }, { number: 2 }, { number: 3, restores: 1 }], undefined],
    [[{ number: 1 }, { number: 2 }, { number: 3, restores: 1 }, { number: 4 }], 3],
  ])('of %j is %s', (good, number) => expect(previousOf(good)?.number).toBe(number));
});
