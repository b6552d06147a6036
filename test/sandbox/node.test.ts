// These run the real test application where the node is real, so they also show whether the simulated one agrees.
import { beforeAll, expect, test } from 'vitest';
import { EVICT_ANNOTATION } from '../../sandbox/node/pod.js';
import { podStatus } from '../../sandbox/node/status.js';
import {
  createNamespace,
  kubectl,
  kubectlApply,
  kubectlGet,
  sandbox,
  uniqueName,
  withCluster,
} from '../support/sandbox.js';
import { container, pod, podSpec, probe, scripts, service, task } from './pods.js';

const FATAL = 'fatal: cannot open the database';
const absent = `${sandbox.registry}/${uniqueName('absent')}:1`;
const needs = (ref) => ({ env: [{ name: 'NEEDED', valueFrom: ref }] });
const hook = { lifecycle: { postStart: { exec: { command: ['sh', '/app/serve.sh', 'post-start'] } } } };
const sidecar = container('proxy', 'none', { restartPolicy: 'Always', env: [{ name: 'PORT', value: '8081' }] });
const volume = (source) => [
  service('none', { volumeMounts: [{ name: 'extra', mountPath: '/extra' }] }),
  { volumes: [{ name: 'extra', ...source }] },
];
const job = (name, fault) => ({
  apiVersion: 'batch/v1',
  kind: 'Job',
  metadata: { name },
  spec: {
    backoffLimit: 0,
    template: { spec: podSpec(task('app', fault), { restartPolicy: 'Never', initContainers: [sidecar] }) },
  },
});

const main = (status, more = {}) => ({ containerStatuses: [status], ...more });
const waiting = (reason, message = '') => ({
  state: { waiting: { reason, ...(message && { message: expect.stringContaining(message) }) } },
});
const died = (reason, exitCode) => ({ lastState: { terminated: { reason, exitCode } } });
const running = main({ ready: true, restartCount: 0 }, { phase: 'Running' });

/** Name: the pod, the status that it reaches, and one of its events. */
const CASES = {
  good: [[service('none')], main({ ready: true, imageID: expect.stringMatching(/@sha256:[0-9a-f]{64}$/) })],
  errors: [[service('errors')], running],
  slow: [[service('slow')], running, /Readiness probe failed: .*connection refused/],
  flaky: [[service('flaky')], main({ ready: true, restartCount: 1, ...died('Error', 1) })],
  crash: [[service('crash')], main({ ready: false, ...died('Error', 1) }), /Back-off restarting failed container app/],
  'late-crash': [[service('late-crash')], main(died('Error', 1))],
  oom: [[service('oom')], main(died('OOMKilled', 137))],
  'never-ready': [[service('never-ready')], main({ ready: false, started: true }), /failed with statuscode: 503/],
  'http-500': [[service('http-500')], running],
  'ignore-sigterm': [[service('ignore-sigterm')], running],
  liveness: [[service('hang', { livenessProbe: probe })], main(died('Completed', 0)), /app failed liveness probe/],
  'post-start': [[service('post-start', hook)], main({ lastState: { terminated: {} } }), /PostStartHook failed/],
  'fill-disk': [[service('fill-disk')], { phase: 'Succeeded' }, /ephemeral local storage usage/],
  'invalid-image': [
    [service('none', { image: `${absent}:2` })],
    main(waiting('InvalidImageName', 'invalid reference')),
  ],
  'absent-image': [
    [service('none', { image: absent })],
    main(waiting('ImagePullBackOff', 'not found')),
    /ErrImagePull/,
  ],
  'absent-secret': [
    [service('none', needs({ secretKeyRef: { name: 'absent', key: 'a' } }))],
    main(waiting('CreateContainerConfigError', 'secret "absent" not found')),
  ],
  'absent-key': [
    [service('none', needs({ configMapKeyRef: { name: 'scripts', key: 'a' } }))],
    main(waiting('CreateContainerConfigError', "couldn't find key a in ConfigMap")),
  ],
  'optional-secret': [[service('none', { envFrom: [{ secretRef: { name: 'absent', optional: true } }] })], running],
  'absent-volume': [
    volume({ configMap: { name: 'absent' } }),
    main(waiting('ContainerCreating'), { phase: 'Pending' }),
    /MountVolume.SetUp failed for volume "extra" : configmap "absent" not found/,
  ],
  init: [
    [service('none'), { initContainers: [task('setup', 'none'), sidecar] }],
    { ...running, initContainerStatuses: [{ state: { terminated: { exitCode: 0 } } }, { state: { running: {} } }] },
  ],
  'init-crash': [
    [service('none'), { initContainers: [task('setup', 'crash')] }],
    main(waiting('PodInitializing'), { phase: 'Pending', initContainerStatuses: [died('Error', 1)] }),
  ],
};

withCluster('the node', () => {
  let namespace;
  const run = (...args) => kubectl(...args, '-n', namespace);
  const statusOf = async (name) =>
    (await kubectlGet(name.includes('/') ? name : `pod/${name}`, '-n', namespace)).status;
  const reaches = (name, status) => expect.poll(() => statusOf(name), { interval: 500 }).toMatchObject(status);
  const eventsOf = (name) => run('get', 'events', `--field-selector=involvedObject.name=${name}`);
  const proxied = (name) => kubectl('get', '--raw', `/api/v1/namespaces/${namespace}/pods/${name}:8080/proxy/`);

  beforeAll(async () => {
    namespace = await createNamespace('node');
    const pods = Object.entries(CASES).map(([name, [spec]]) => pod(name, ...spec));
    const late = [
      pod('late-env', service('none', { envFrom: [{ secretRef: { name: 'late' } }] })),
      pod('late-volume', ...volume({ secret: { secretName: 'late' } })),
    ];
    await kubectlApply([scripts, ...pods, ...late, job('passes', 'none'), job('fails', 'crash')], '-n', namespace);
  });

  test.for(Object.keys(CASES))('reports a pod as a kubelet does: %s', async (name) => {
    const [, status, event] = CASES[name];
    await reaches(name, status);
    if (event) await expect.poll(() => eventsOf(name), { interval: 500 }).toMatch(event);
  });

  test('serves the log of each container, and of its previous run', async () => {
    expect(await run('logs', 'flaky')).toBe('starting');
    expect((await run('logs', 'flaky', '--previous')).split('\n').sort()).toEqual([FATAL, 'starting']);
    expect((await run('logs', 'flaky', '--previous', '--tail=1')).split('\n')).toHaveLength(1);
    expect(await run('logs', 'init-crash', '--container=setup')).toContain(FATAL);
    await expect(run('logs', 'good', '--previous')).rejects.toThrow('previous terminated container "app"');
    await expect(run('logs', 'init-crash', '--container=app')).rejects.toThrow('waiting to start: PodInitializing');
  });

  test('serves a log that goes on: its tail, from a time, with timestamps, and as it is written', async () => {
    const followed = await run('logs', 'errors', '--follow', '--tail=0', '--timestamps', '--limit-bytes=600');
    const lines = followed.split('\n').slice(0, -1);
    const orders = lines.map((line) => Number(/^\S+\.\d{9}Z (?:INFO|ERROR) order (\d+)/.exec(line)[1]));
    expect(orders).toEqual(orders.map((_, index) => orders[0] + index));
    const second = `${lines.at(-1).slice(0, 19)}Z`;
    const since = (await run('logs', 'errors', '--timestamps', `--since-time=${second}`)).split('\n');
    expect(since).toContain(lines.at(-1));
    expect(since).not.toContain(lines[0]);
  });

  test('answers HTTP through the API server', async () => {
    expect(await proxied('good')).toBe('ok');
    await expect(proxied('http-500')).rejects.toThrow('InternalError');
    await expect(proxied('liveness')).rejects.toThrow('ServiceUnavailable');
  });

  test('starts pods whose Secret comes late', async () => {
    await reaches('late-env', main(waiting('CreateContainerConfigError')));
    await run('create', 'secret', 'generic', 'late', '--from-literal=GREETING=late');
    await Promise.all([reaches('late-env', running), reaches('late-volume', running)]);
    expect(await proxied('late-env')).toBe('late');
  });

  test('ends Jobs, and their sidecars with them', async () => {
    await reaches('job/passes', { succeeded: 1 });
    await reaches('job/fails', { failed: 1 });
  });

  test('kills a process that ignores SIGTERM, and stops one that heeds it', async () => {
    // A finalizer keeps the last status readable.
    const finalize = (finalizers) => JSON.stringify({ metadata: { finalizers } });
    const each = (patch) =>
      Promise.all(['good', 'ignore-sigterm'].map((name) => run('patch', 'pod', name, '-p', patch)));
    await each(finalize(['example.com/hold']));
    try {
      await run('delete', 'pod', 'good', 'ignore-sigterm', '--wait=false');
      await reaches('good', main({ state: { terminated: { exitCode: 0 } } }, { phase: 'Succeeded' }));
      await reaches('ignore-sigterm', main({ state: { terminated: { exitCode: 137 } } }, { phase: 'Failed' }));
    } finally {
      await each(finalize(null));
    }
    await expect.poll(() => run('get', 'pod', 'good', 'ignore-sigterm', '--ignore-not-found')).toBe('');
  });

  test.skipIf(sandbox.cluster !== 'simulated')('evicts an annotated pod as if memory were short', async () => {
    await run('annotate', 'pod', 'slow', `${EVICT_ANNOTATION}=true`);
    const conditions = expect.arrayContaining([expect.objectContaining({ reason: 'TerminationByKubelet' })]);
    await reaches('slow', { phase: 'Failed', reason: 'Evicted', conditions });
  });
});

test('a condition keeps its time until its status changes', () => {
  let status;
  const times = [false, false, true, true, false].map((ready, second) => {
    const containers = [{ role: 'main', status: { name: 'app', ready } }];
    status = podStatus({ containers, ended: false }, status, `second ${second}`);
    return status.conditions.find(({ type }) => type === 'Ready').lastTransitionTime;
  });
  expect(times).toEqual(['second 0', 'second 0', 'second 2', 'second 2', 'second 4']);
});
