import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { connect } from '../../../src/kubernetes/client/connect.js';
import { Lock } from '../../../src/release/lock.js';
import { podSpec, scripts, service } from '../../sandbox/pods.js';
import { app, changeSource } from '../../support/app.js';
import { startFaultProxy } from '../../support/fault-proxy.js';
import { configMap, deployment, release, shipJson } from '../../support/releases.js';
import { createNamespace, kubectl, kubectlApply, scratch, withCluster } from '../../support/sandbox.js';
import { ship, startShip } from '../../support/ship.js';

// Each of these runs the program many times over.
vi.setConfig({ testTimeout: 240_000 });

const has = (text) => expect.stringContaining(text);
const FATAL = 'fatal: cannot open the database';

/** The real test application. With no fault of its own, it takes one from the ConfigMap "outside". */
function workload(name, fault = undefined) {
  const outside = { env: [], envFrom: [{ configMapRef: { name: 'outside', optional: true } }] };
  const object = deployment(name);
  object.spec.template.spec = podSpec(service(fault, fault ? {} : outside));
  return object;
}

withCluster('the days after', () => {
  test.concurrent('status and history tell what runs, what drifted and what failed, and write nothing', async ({
    onTestFinished,
  }) => {
    const settings = configMap('settings', { colour: 'red' });
    const repo = await release([scripts, settings, workload('api')]);
    expect(await shipJson(repo, 'status', '--check')).toMatchObject({ exitCode: 1, health: 'unchecked', objects: [] });
    const { source } = await shipJson(repo);

    await repo.change([scripts, settings, workload('api', 'crash'), workload('extra')]);
    expect((await shipJson(repo)).outcome).toBe('undone');
    await kubectl('patch', 'configmap/settings', '-n', repo.namespace, '-p', '{"data":{"colour":"blue"}}');
    const proxy = await startFaultProxy();
    onTestFinished(() => proxy.close());
    const status = await shipJson(repo, 'status', '--kubeconfig', proxy.kubeconfig);
    expect(status).toMatchObject({
      exitCode: 0,
      health: 'healthy',
      current: { release: 1, source, by: expect.any(String) },
      latest: { release: 2, status: 'undone', failure: { reason: 'CrashLoopBackOff' } },
      objects: [{ object: 'Deployment/api', health: 'healthy', summary: '1/1 pod ready' }],
    });
    expect(status.drift.changes).toEqual([
      expect.objectContaining({ action: 'update', name: 'settings', diff: has('-  colour: blue') }),
      expect.objectContaining({ action: 'update', name: 'api' }),
      expect.objectContaining({ action: 'create', name: 'extra' }),
    ]);
    expect(proxy.writes()).toEqual([]);

    const { stdout } = await ship(repo, ['history']);
    expect(stdout).toMatch(new RegExp(`\\n2 +undone .*CrashLoopBackOff.*\\n1 \\* +deployed +${source.slice(0, 12)}`));

    writeFileSync(join(repo.dir, 'deploy/all.yaml'), 'a: [');
    const unreadable = await ship(repo, ['status']);
    expect(unreadable).toMatchObject({ exitCode: 0, stdout: has('Drift is unknown: deploy/all.yaml') });
    expect(unreadable.stdout).toMatch(/Deployment\/api +healthy/);
  });

  test.concurrent('status names an image that Git is ahead of, and needs no registry for it', async () => {
    const repo = await app();
    const { images } = await shipJson(repo);
    await changeSource(repo);
    const config = await repo.read('ship.yaml');
    // Nothing listens on port 1.
    await repo.publish('Move the registry', {
      'ship.yaml': config.replace(/repository: localhost:\d+/, 'repository: localhost:1'),
    });
    const status = await shipJson(repo, 'status', '--check');
    expect(status).toMatchObject({ exitCode: 1, health: 'healthy', current: { images } });
    expect(status.drift).toMatchObject({ changes: [], images: [{ deployed: images[0].tag }] });
  });

  test.concurrent('a restart waits for the lock, replaces the pods, and is neither drift nor undone', async ({
    onTestFinished,
  }) => {
    const repo = await release([scripts, workload('api'), workload('other')], { confirm: true });
    const pods = async () =>
      (await repo.get('pods')).items.flatMap(({ metadata }) => (metadata.deletionTimestamp ? [] : [metadata.name]));
    await shipJson(repo, '--yes');
    const [api, other] = await pods();
    expect(await shipJson(repo, 'restart')).toMatchObject({ exitCode: 2, failure: { reason: 'NotConfirmed' } });
    const planned = await shipJson(repo, 'restart', '--dry-run');
    expect(planned).toMatchObject({ outcome: 'planned', workloads: ['Deployment/api', 'Deployment/other'] });

    const cluster = await connect({ warn() {} });
    onTestFinished(() => cluster.close());
    const lock = new Lock(cluster, { namespace: repo.namespace, name: 'shop' });
    await lock.acquire({ signal: new AbortController().signal, progress() {} });
    const { printed, result } = await startShip(repo, ['restart', 'deploy/api', '--yes', '--output', 'json']);
    await printed(/waiting for the lock/);
    expect(await pods()).toEqual([api, other]);
    await lock.free();
    expect((await result).json).toMatchObject({ outcome: 'restarted', workloads: ['Deployment/api'] });

    const after = await pods();
    expect(after).toEqual([expect.not.stringContaining(api), other]);
    expect(await shipJson(repo, 'status', '--check')).toMatchObject({ exitCode: 0, drift: { changes: [] } });
    expect(await shipJson(repo, '--yes')).toMatchObject({ outcome: 'unchanged', release: 1 });
    expect(await pods()).toEqual(after);

    await kubectlApply([configMap('outside', { FAULT: 'crash' })], '-n', repo.namespace);
    expect(await shipJson(repo, 'restart', 'deploy/api', '--yes')).toMatchObject({
      exitCode: 3,
      failure: { reason: 'CrashLoopBackOff', logs: expect.arrayContaining([FATAL]) },
    });
    expect(await pods()).toEqual(after);
  });

  test.concurrent('diagnose explains workloads that ship never saw, and masks the Secrets that they use', async () => {
    const namespace = await createNamespace('diagnose');
    const broken = workload('broken', 'crash');
    broken.spec.template.spec.containers[0].envFrom = [{ secretRef: { name: 'theirs' } }];
    const secret = {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: 'theirs' },
      stringData: { WORD: 'the database' },
    };
    await kubectlApply([scripts, secret, broken, workload('fine')], '-n', namespace);
    await kubectl('wait', '--for=condition=Available', 'deployment/fine', '-n', namespace, '--timeout=60s');
    const restarts = '--for=jsonpath={.status.containerStatuses[0].state.waiting.reason}=CrashLoopBackOff';
    await kubectl('wait', restarts, 'pod', '--selector=app=broken', '-n', namespace, '--timeout=60s');

    const dir = scratch();
    expect(await shipJson(dir, 'diagnose', '-n', namespace)).toMatchObject({
      exitCode: 1,
      objects: [
        {
          object: 'Deployment/broken',
          health: 'failing',
          diagnosis: {
            stage: 'started',
            reason: 'CrashLoopBackOff',
            logs: expect.arrayContaining(['fatal: cannot open ***']),
          },
        },
        { object: 'Deployment/fine', health: 'healthy' },
      ],
    });
    expect(await shipJson(dir, 'diagnose', 'deploy/absent', '-n', namespace)).toMatchObject({
      exitCode: 1,
      failure: { reason: 'NotFound' },
    });
  });

  test.concurrent('where Git is the record, the history comes from the trailers', async () => {
    const repo = await app({ environment: { delivery: 'none' } });
    const { commit, source, images } = await shipJson(repo);
    expect((await shipJson(repo, 'history')).releases).toMatchObject([
      { release: 1, status: 'committed', current: true, commit, source, images },
    ]);
  });
});
