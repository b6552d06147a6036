import { expect, test } from 'vitest';
import { accessToFollow } from '../../src/rollout/describe.js';
import { follow } from '../../src/rollout/follow.js';
import { readLog } from '../../src/rollout/log.js';
import { soak } from '../../src/rollout/soak.js';
import { STAGES } from '../../src/rollout/verdict.js';
import { kubectl, withSimulatedNode } from '../support/sandbox.js';
import { failureOf, restricted, serviceFor, stage, workload } from './releases.js';

const has = (text) => expect.stringContaining(text);

test('with nothing to wait for, and no pods to soak, the cluster is not asked', async () => {
  const subjects = [{ apiVersion: 'v1', kind: 'ConfigMap', namespace: 'a', name: 'b' }];
  expect(await follow({}, subjects, { health: [] })).toEqual([]);
  const pod = [{ ...subjects[0], kind: 'Pod' }];
  await expect(
    soak({}, pod, [{ object: 'Pod/b', namespace: 'a', restarts: {} }], { health: [], soakMs: 10 }),
  ).resolves.toEqual([]);
});

withSimulatedNode('following a release', () => {
  test.concurrent('proves every kind of workload, through a change and back', async ({ onTestFinished }) => {
    const { cluster, options, apply, said } = await stage(onTestFinished);
    const release = (version) => {
      const container = { image: `localhost/app:${version}` };
      return apply(
        serviceFor('api'),
        workload('api', { container, spec: { replicas: 2 } }),
        workload('db', { kind: 'StatefulSet', container }),
        workload('agent', { kind: 'DaemonSet', container }),
        workload('once', {
          kind: 'Job',
          container: { readinessProbe: undefined },
          pod: { restartPolicy: 'Never' },
          spec: { ttlSecondsAfterFinished: 0 },
        }),
      );
    };
    const seen = new Set();
    for (const version of [1, 2, 1]) {
      const subjects = await release(version);
      const verdicts = await follow(cluster, subjects, options);
      expect(verdicts.map(({ summary }) => summary)).toEqual([
        '2/2 pods serving',
        '1/1 pod ready',
        '1/1 pod ready',
        'complete',
      ]);
      expect(Object.keys(verdicts[0].stages)).toEqual(expect.arrayContaining(STAGES.slice(0, -1)));
      for (const { restarts = {} } of verdicts) for (const uid of Object.keys(restarts)) seen.add(uid);
      await soak(cluster, subjects, verdicts, { ...options, soakMs: 100 });
    }
    expect(seen.size).toBe(12);
    expect(said.warnings).toEqual([]);
    expect(said.progress).toContainEqual(has('Deployment/api: '));
  });

  test.concurrent.for(['kubectl', 'keda'])('tells who scaled it to zero in a check: %s', async (manager, test) => {
    const { cluster, options, apply, said } = await stage(test.onTestFinished);
    const subjects = await apply(workload('api'));
    const verdicts = await follow(cluster, subjects, options);
    // The garbage collector leaves alone what a kind that it does not know owns.
    const ownerReferences = [{ apiVersion: 'keda.sh/v1alpha1', kind: 'ScaledObject', name: 'api', uid: 'none' }];
    await apply({
      ...{ apiVersion: 'autoscaling/v2', kind: 'HorizontalPodAutoscaler' },
      metadata: { name: 'api', ...(manager === 'keda' && { ownerReferences }) },
      spec: { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'api' }, maxReplicas: 2 },
    });
    const soaking = soak(cluster, subjects, verdicts, { ...options, soakMs: 0 }, async () => {
      const [{ namespace }] = subjects;
      const scale = ['--subresource=scale', '--type=merge', '--patch={"spec":{"replicas":0}}'];
      await kubectl('patch', 'deployment/api', ...scale, `--field-manager=${manager}`, '--namespace', namespace);
      await kubectl('wait', '--for=delete', 'pods', '--all', '--namespace', namespace);
    });
    if (manager === 'kubectl') return expect(await failureOf(soaking)).toMatchObject({ reason: 'ScaledToZero' });
    expect([await soaking, said.warnings]).toEqual([['Deployment/api'], [has('its pods were not seen to stay up')]]);
  });

  test.concurrent('fails on a crash with its log, and proves the undo on the old pods', async ({ onTestFinished }) => {
    const { cluster, options, apply } = await stage(onTestFinished);
    const [good] = await follow(cluster, await apply(workload('api')), options);
    expect(await failureOf(follow(cluster, await apply(workload('api', { fault: 'crash' })), options))).toMatchObject({
      stage: 'started',
      reason: 'CrashLoopBackOff',
      object: has('Pod/api-'),
      logs: expect.arrayContaining(['fatal: cannot open the database']),
    });
    const [undone] = await follow(cluster, await apply(workload('api')), { ...options, undoing: true });
    expect(undone.restarts).toEqual(good.restarts);
  });

  test.concurrent.for([false, true])(
    'reads the log of a first crash where the container has restarted meanwhile: %s',
    async (restarts, { onTestFinished }) => {
      const { cluster, options, apply, until } = await stage(onTestFinished);
      const pod = { restartPolicy: restarts ? 'Always' : 'Never' };
      const { spec } = workload('api', { fault: 'flaky', pod }).spec.template;
      const [subject] = await apply({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'api' }, spec });
      await until('v1', 'Pod', 'api', ({ status }) => status.phase === 'Failed' || status.containerStatuses?.[0].ready);
      const status = { containerStatuses: [{ name: 'app', state: { terminated: { exitCode: 1 } }, lastState: {} }] };
      const asSeen = { ...(await cluster.get(subject)), status };
      const lines = await readLog(cluster, { pod: asSeen, container: 'app', previous: false }, options);
      expect(lines).toEqual(['starting', 'fatal: cannot open the database']);
    },
  );

  test.concurrent('tells at the deadline what was waiting, and ends on a signal', async ({ onTestFinished }) => {
    const { cluster, options, apply } = await stage(onTestFinished);
    const subjects = await apply(workload('api', { pod: { nodeSelector: { no: 'where' } } }));
    const stop = new AbortController();
    const progress = (text) => text.includes('Unschedulable') && stop.abort(new Error('stopped'));
    await expect(follow(cluster, subjects, { ...options, progress, signal: stop.signal })).rejects.toThrow('stopped');
    expect(await failureOf(follow(cluster, subjects, { ...options, deadlineMs: 3000 }))).toMatchObject({
      stage: 'scheduled',
      reason: 'Unschedulable',
      message: has('Deployment/api was not up within 3s'),
    });
  });

  test.concurrent('needs no more than the access it asks for, and warns of the rest', async ({ onTestFinished }) => {
    const place = await stage(onTestFinished);
    const { options, apply, said } = place;
    const subjects = await apply(serviceFor('api'), workload('api'));
    const cluster = await restricted(place, accessToFollow(subjects), onTestFinished);
    expect(await follow(cluster, subjects, options)).toMatchObject([{ health: 'healthy', summary: '1/1 pod ready' }]);
    expect(said.warnings.toSorted()).toEqual([has('EndpointSlice'), has('Event'), has('Service')]);
    const failure = await failureOf(follow(cluster, await apply(workload('api', { fault: 'oom' })), options));
    expect(failure).toMatchObject({ reason: 'OOMKilled' });
    expect(said.warnings.at(-1)).toContain('Could not read the log');
  });
});
