import { describe, expect, test } from 'vitest';
import { progressOf } from '../../src/rollout/progress.js';
import { subjectOf } from '../../src/rollout/subject.js';
import { evaluatorOf, rule } from './evaluate.js';
import {
  at,
  CONTAINER,
  condition,
  crashed,
  deployment,
  event,
  exited,
  READY,
  running,
  SINCE,
  service,
  slice,
  template,
  UNREADY,
  waits,
  withOld,
} from './objects.js';

const has = (text) => expect.stringContaining(text);
const one = (container, more = {}) => deployment([[container, more]]);
const withEvents = (objects, ...events) => [...objects, ...events.map((told) => event(objects[2], ...told))];
const refused = (message, pods = []) =>
  deployment(pods, {
    spec: { replicas: 2 },
    setStatus: { conditions: [condition('ReplicaFailure', true, { reason: 'FailedCreate', message })] },
  });
const timedOut = (seconds) => ({
  status: {
    conditions: [condition('Progressing', false, { reason: 'ProgressDeadlineExceeded', lastUpdateTime: at(seconds) })],
  },
});
const evicted = (message, born = 0) => [
  undefined,
  { metadata: { creationTimestamp: at(born) }, status: { phase: 'Failed', reason: 'Evicted', message } },
];
const OLD = { metadata: { creationTimestamp: at(-86_400) } };
const STOPPING = { metadata: { deletionTimestamp: at(30) } };
const CREATING = waits('ContainerCreating');
const QUOTA = 'pods "api-x" is forbidden: exceeded quota: small, requested: pods=1, used: pods=1, limited: pods=1';
const NO_SECRET = waits('CreateContainerConfigError', 'secret "db" not found');
const MOUNT = ['FailedMount', 'MountVolume.SetUp failed for volume "tls" : secret "tls" not found'];
const LOOP = { ...waits('CrashLoopBackOff'), restartCount: 40, lastState: exited(1, -20) };
const ours = [subjectOf(deployment([])[0], true)];

describe('a failure names its stage and reason', () => {
  // biome-ignore format: one case a line
  test.each([
    ['paused', withOld(deployment([], { spec: { paused: true } }), READY), 'fails', 'revision', 'DeploymentPaused', 'paused'],
    ['no controller', deployment([READY], { status: { observedGeneration: 1 } }), 'waits', 'revision', 'DeadlineExceeded', 'its controller'],
    ['Pod Security', refused('pods "api-x" is forbidden: violates PodSecurity "restricted:latest"'), 'fails', 'created', 'FailedCreate', 'PodSecurity'],
    ['a LimitRange', refused('pods "x" is forbidden: maximum memory usage per Container is 1Gi'), 'fails', 'created', 'FailedCreate', '1Gi'],
    ['a quota', refused(QUOTA), 'grace', 'created', 'FailedCreate', 'exceeded quota'],
    ['a quota that old pods hold', withOld(refused(QUOTA), READY, STOPPING), 'waits', 'created', 'FailedCreate', 'exceeded quota'],
    ['no ServiceAccount', refused('pods "x" is forbidden: error looking up service account a/b: serviceaccount "b" not found'), 'grace', 'created', 'FailedCreate', '"b"'],
    ['a webhook that is down', refused('Internal error occurred: failed calling webhook "w"'), 'waits', 'created', 'FailedCreate', 'webhook'],
    ['no node', one(undefined, { spec: { nodeName: undefined }, status: { conditions: [condition('PodScheduled', false, { reason: 'Unschedulable', message: '1 Insufficient cpu' })] } }), 'waits', 'scheduled', 'Unschedulable', 'Insufficient cpu'],
    ['an invalid image name', one(waits('InvalidImageName', 'invalid reference format')), 'fails', 'started', 'InvalidImageName', 'invalid reference'],
    ['an image that is not there', one(waits('ErrImagePull', 'rpc error: code = NotFound desc = app:2: not found')), 'fails', 'started', 'ErrImagePull', 'app:2'],
    ['the same, told by an event', withEvents(one(waits('ImagePullBackOff', 'Back-off pulling image "app:2"')), ['Failed', 'Failed to pull image "app:2": manifest unknown']), 'fails', 'started', 'ErrImagePull', 'manifest unknown'],
    ['a refused login', one(waits('ErrImagePull', '401 Unauthorized')), 'grace', 'started', 'ErrImagePull', '401'],
    ['a throttled pull', one(waits('ErrImagePull', '429 Too Many Requests: denied')), 'waits', 'started', 'ErrImagePull', '429'],
    ['a DNS blip', one(waits('ErrImagePull', 'lookup registry: host not found, try again')), 'waits', 'started', 'ErrImagePull', 'lookup'],
    ['a missing Secret', one(NO_SECRET), 'grace', 'started', 'CreateContainerConfigError', '"db"'],
    ['a root image', one(waits('CreateContainerConfigError', 'container has runAsNonRoot and image will run as root')), 'fails', 'started', 'CreateContainerConfigError', 'root'],
    ['a missing volume', withEvents(one(CREATING), MOUNT), 'grace', 'started', 'FailedMount', '"tls"'],
    ['a slow pull after a late volume', withEvents(one(CREATING), MOUNT, ['Pulling', 'Pulling image "app:2"', 4]), 'waits', 'started', 'Pulling', 'app:2'],
    ['a second crash', one(crashed(2)), 'fails', 'started', 'CrashLoopBackOff', 'exited with code 1'],
    ['a first crash', one(crashed(1)), 'waits', 'started', 'CrashLoopBackOff', 'exited with code 1'],
    ['Ready between crashes', one({ ready: true, restartCount: 2, state: running(9), lastState: exited(1, 2) }), 'fails', 'started', 'CrashLoopBackOff', 'code 1'],
    ['a server that ends well', one(crashed(2, 2, exited(0, 2, 'Completed'))), 'fails', 'started', 'CrashLoopBackOff', 'meant to keep running'],
    ['too little memory', one(crashed(2, 2, exited(137, 2, 'OOMKilled'))), 'fails', 'started', 'OOMKilled', '137) at its limit of 64Mi'],
    ['an OOM kill that the runtime missed', one(crashed(2, 2, exited(137, 2))), 'fails', 'started', 'OOMKilled', 'probably ran out of memory'],
    ['a postStart hook whose event is late', one(crashed(2, 2, exited(0, 2)), { spec: { containers: [{ ...CONTAINER, lifecycle: { postStart: {} } }] } }), 'fails', 'started', 'FailedPostStartHook', 'probably'],
    ['a probe whose events are late', one(crashed(2, 2, exited(143, 2)), { spec: { containers: [{ ...CONTAINER, startupProbe: { grpc: { port: 9 }, failureThreshold: 1 } }] } }), 'fails', 'ready', 'Unhealthy', 'probably was killed for failing its startup probe'],
    ['a failing init container', one(waits('PodInitializing'), { spec: { initContainers: [{ name: 'migrate' }] }, status: { initContainerStatuses: [{ name: 'migrate', ...crashed(2) }] } }), 'fails', 'started', 'CrashLoopBackOff', 'init container migrate'],
    ['a postStart hook', withEvents(one(crashed(2)), ['FailedPostStartHook', 'PostStartHook failed']), 'fails', 'started', 'FailedPostStartHook', 'postStart'],
    ['its own storage limit', deployment([evicted('Pod ephemeral local storage usage exceeds the total limit of containers 1Mi.'), READY], { spec: { replicas: 1 } }), 'fails', 'started', 'Evicted', '1Mi'],
    ['a readiness probe', withEvents(one(UNREADY), ['Unhealthy', 'Readiness probe failed: HTTP probe failed with statuscode: 503']), 'waits', 'ready', 'Unhealthy', '(GET /readyz on port 8080): HTTP probe failed with statuscode: 503'],
    ['a startup probe', one({ ...UNREADY, started: false }, { spec: { containers: [{ ...CONTAINER, startupProbe: { grpc: { port: 9 } } }] } }), 'waits', 'ready', 'Unhealthy', 'startup probe (gRPC port 9)'],
    ['a liveness kill', withEvents(one(crashed(2, 2, exited(137, 2))), ['Unhealthy', 'Liveness probe failed: connection refused'], ['Killing', 'Container app failed liveness probe, will be restarted']), 'fails', 'ready', 'Unhealthy', 'liveness probe (TCP port 8080): connection refused'],
    ['minReadySeconds', deployment([READY], { spec: { minReadySeconds: 900 }, setStatus: { availableReplicas: 0 } }), 'waits', 'ready', 'DeadlineExceeded', 'minReadySeconds'],
    ['its progress deadline', deployment([UNREADY], timedOut(9)), 'fails', 'ready', 'Unhealthy', 'progressDeadlineSeconds'],
    ['no endpoint', [...one(READY), service(), slice({ 'api-0': false, old: true })], 'waits', 'serving', 'DeadlineExceeded', 'Service/api'],
    ['a selector with a typo', [...one(READY), service({ selector: { app: 'apii' } })], 'fails', 'serving', 'SelectorMatchesNothing', 'app=apii'],
    ['a selector that only old pods match', [...withOld(one(READY), READY, { metadata: { labels: { app: 'before' } } }), service({ selector: { app: 'before' } })], 'fails', 'serving', 'SelectorMatchesNothing', 'app=before'],
    ['a selector on a label set later', [...one(READY), service({ selector: { role: 'leader' } })], 'grace', 'serving', 'SelectorMatchesNothing', 'role=leader'],
    ['an unknown port name', [...one(READY), service({ ports: [{ port: 80, targetPort: 'web' }] })], 'fails', 'serving', 'PortMatchesNothing', '"web"'],
    ['old pods that are not told to stop', withOld(one(READY), READY), 'waits', 'drained', 'DeadlineExceeded', '1 old pod still running'],
  ])('%s', (_name, objects, outcome, stage, reason, words) => {
    expect(rule(objects)).toMatchObject({ outcome, stage, reason, message: has(words), remedy: expect.any(String) });
  });

  test('pods that fail alike are told once, with the log of the run that crashed', () => {
    expect(rule(deployment([crashed(2), LOOP, crashed(2, 5)]))).toMatchObject({
      object: 'Pod/api-2',
      message: 'container app exited with code 1 (3 pods alike)',
      log: { pod: { metadata: { name: 'api-2' } }, container: 'app', previous: false },
    });
    expect(rule(one(LOOP)).log.previous).toBe(true);
  });
});

describe('a harmless hiccup', () => {
  // biome-ignore format: one case a line
  test.each([
    ['serving', [...one(READY), service(), slice({ 'api-0': true })], { summary: '1/1 pod serving', reached: ['admitted', 'revision', 'created', 'scheduled', 'started', 'ready', 'serving', 'drained'] }],
    ['one crash', one({ ...READY, restartCount: 1, lastState: exited(1, 0) }), {}],
    ['an eviction', deployment([evicted('The node was low on resource: ephemeral-storage.'), READY], { spec: { replicas: 1 } }), {}],
    ['an eviction from long ago', deployment([evicted('Usage of EmptyDir volume "a" exceeds the limit', -900), READY], { spec: { replicas: 1 } }), {}],
    ['a deleted pod that crashed', deployment([[crashed(3), STOPPING], READY], { spec: { replicas: 1 } }), {}],
    ['a late Secret', withEvents(one(READY), MOUNT), {}],
    ['old restarts', one({ ...READY, restartCount: 40, lastState: exited(1, -9000) }, OLD), {}],
    ['no replicas, before its controller has looked', deployment([], { spec: { replicas: 0 }, status: { observedGeneration: 0 } }), { summary: 'no pods wanted' }],
    ['no replicas', deployment([], { spec: { replicas: 0 } }), { summary: 'no pods wanted' }],
    ['a pause with nothing to replace', deployment([READY], { spec: { paused: true } }), {}],
    ['an old pod that is stopping', withOld(one(READY), crashed(9), STOPPING), { stopping: 1, warning: undefined, reached: expect.not.arrayContaining(['drained']) }],
    ['an old pod that a finalizer holds', withOld(one(READY), READY, { metadata: { deletionTimestamp: at(-60), finalizers: ['a/b'] } }), { warning: has('a/b') }],
  ])('%s is up', (_name, objects, more) => expect(rule(objects)).toMatchObject({ outcome: 'up', ...more }));

  test.each([
    ["the last release's progress deadline", deployment([UNREADY], timedOut(-5))],
    ["the last release's crashing pod", withOld(one(CREATING), crashed(9))],
    [
      'one crash of a pod with old restarts',
      one({ restartCount: 40, state: exited(1, -9000), lastState: exited(1, -80_000) }, OLD),
    ],
  ])('%s is waited out', (_name, objects) => expect(rule(objects).outcome).toBe('waits'));

  test('a restarted container must outlive its last run', () => {
    const lastState = { terminated: { exitCode: 1, startedAt: at(0), finishedAt: at(5) } };
    expect(rule(one({ ready: true, restartCount: 9, state: running(8), lastState }, OLD))).toEqual({
      outcome: 'up later',
      at: 16,
    });
  });
});

describe('whose fault a crash is', () => {
  const db = (container) => deployment([container], { name: 'db' });
  const dbUpAt = (seconds) => db({ ready: true, state: running(seconds) });

  // biome-ignore format: one case a line
  test.each([
    ['the database is still starting', [...one(crashed(3)), ...db(UNREADY)], {}, 'waits'],
    ['the database came up after the crash', [...one(crashed(3, 4)), ...dbUpAt(5)], {}, 'waits'],
    ['it crashed again with the database up', [...one(crashed(3, 6)), ...dbUpAt(5)], {}, 'fails'],
    ['it recovered with the database up', [...one({ ready: true, restartCount: 3, state: running(6), lastState: exited(1, 4) }), ...dbUpAt(5)], {}, 'up'],
    ['both crash', [...one(crashed(2)), ...db(crashed(2))], {}, 'fails'],
    ['more restarts are allowed', one(crashed(2)), { restarts: 3 }, 'waits'],
    ['none are', one(crashed(1)), { restarts: 1 }, 'fails'],
    ['an unchanged release is in a loop now', one(LOOP, OLD), { written: false }, 'fails'],
    ['an undo returns to pods that crashed before it', one(LOOP, OLD), { undoing: true }, 'waits'],
    ['they crash again after it', one({ ...LOOP, lastState: exited(1, 5) }, OLD), { undoing: true }, 'fails'],
  ])('%s', (_name, objects, options, outcome) => expect(rule(objects, options).outcome).toBe(outcome));

  test('at the deadline the crash is told, not what waited for it', () => {
    expect(rule([...db(UNREADY), ...one(crashed(3))])).toMatchObject({
      reason: 'CrashLoopBackOff',
      message: 'Deployment/api was not up within 5m: container app exited with code 1. Also waiting: Deployment/db',
    });
  });

  test('grace does not run out while another workload may yet supply the Secret', () => {
    expect(rule([...one(NO_SECRET), ...db(CREATING)]).outcome).toBe('waits');
  });
});

describe('a later generation', () => {
  const later = (spec) => deployment([READY], { metadata: { generation: 3 }, status: { observedGeneration: 3 }, spec });
  test('from scaling is fine', () => expect(rule(later({}), { subjects: ours }).outcome).toBe('up'));
  test('from another template fails', () => {
    expect(rule(later({ template: template('api', 3) }), { subjects: ours })).toMatchObject({
      outcome: 'fails',
      stage: 'revision',
      reason: 'TemplateChanged',
    });
  });
  test('is waited for where the watch lags behind the write', () => {
    expect(rule(one(READY), { subjects: [{ ...ours[0], generation: 3 }] })).toMatchObject({
      outcome: 'waits',
      stage: 'revision',
    });
  });
  test('a deleted workload fails', () =>
    expect(rule([], { subjects: ours })).toMatchObject({ outcome: 'fails', reason: 'Deleted' }));
});

describe('over time', () => {
  test('a workload that was up stays so through scaling, but not through a loss of readiness', () => {
    const { live, evaluator } = evaluatorOf(one(READY));
    const open = (objects) => {
      for (const object of objects) live.put(object);
      return evaluator.rule(SINCE + 10_000).open.length;
    };
    expect([open([]), open(deployment([READY, UNREADY])), open(deployment([UNREADY, UNREADY]))]).toEqual([0, 0, 1]);
  });

  test('one change among 5,000 objects has one workload and its Service assessed again', () => {
    const names = Array.from({ length: 1000 }, (_, index) => `w${index}`);
    const { live, evaluator } = evaluatorOf(
      names.flatMap((name) => [...deployment([UNREADY], { name }), service({}, name), slice({}, name)]),
    );
    const { open } = evaluator.rule(SINCE + 10_000);
    expect(progressOf(open).split('\n').slice(7)).toEqual([has('Deployment/w7: ready 0/1; Unhealthy'), 'and 992 more']);
    live.put(deployment([READY], { name: 'w5' })[2]);
    expect(
      evaluator
        .rule(SINCE)
        .changed.map(({ subject }) => `${subject.kind}/${subject.name}`)
        .sort(),
    ).toEqual(['Deployment/w5', 'Service/w5']);
  });

  test("progress keeps the cluster's text to one short line", () => {
    const { evaluator } = evaluatorOf(one(waits('ErrImagePull', `a\n\u001b[2J${'x'.repeat(999)}`)));
    expect(progressOf(evaluator.rule(SINCE).open)).toMatch(
      /^Deployment\/api: started 0\/1, ready 0\/1; ErrImagePull: \P{Cc}{1,160}$/u,
    );
  });
});

test.each([
  ['a spare port', {}, [{ port: 80, targetPort: 8080 }]],
  ['a waiver', { 'ship/lint-ignore': 'service-port' }, []],
])('a Service port that no pod has is no failure, given %s', (_name, annotations, working) => {
  const broken = service({ ports: [...working, { port: 81, targetPort: 'web' }] });
  broken.metadata.annotations = annotations;
  expect(rule([...one(READY), broken]).outcome).not.toBe('fails');
});
