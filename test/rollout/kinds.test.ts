import fc from 'fast-check';
import { expect, test } from 'vitest';
import { subjectOf } from '../../src/rollout/subject.js';
import { evaluatorOf, rule } from './evaluate.js';
import {
  at,
  condition,
  crashed,
  deployment,
  event,
  object,
  pod,
  READY,
  SINCE,
  service,
  slice,
  template,
  UNREADY,
  waits,
} from './objects.js';

const has = (text) => expect.stringContaining(text);
const revision = (hash) => ({ metadata: { labels: { 'controller-revision-hash': hash } } });

/** `pods`: the revision and the container status of each. */
function set(kind, pods, { spec = {}, status = {} } = {}) {
  const ready = pods.filter(([, container]) => container.ready).length;
  const updated = pods.filter(([hash]) => hash === 'new').length;
  const own = object('apps/v1', kind, 'db', {
    spec: { replicas: 2, template: template('db'), ...spec },
    status: {
      observedGeneration: 2,
      updateRevision: 'new',
      updatedReplicas: updated,
      availableReplicas: ready,
      desiredNumberScheduled: 2,
      updatedNumberScheduled: updated,
      numberAvailable: ready,
      ...status,
    },
  });
  const revisions = Object.entries({ old: 1, new: 2 }).map(([hash, version]) =>
    object('apps/v1', 'ControllerRevision', hash, {
      owner: own,
      ...revision(hash),
      data: { spec: { template: { $patch: 'replace', ...template('db', version) } } },
    }),
  );
  return [
    own,
    ...revisions,
    ...pods.map(([hash, container], index) => pod(own, `db-${index}`, container, revision(hash))),
  ];
}
const [NEW, OLD] = [
  ['new', READY],
  ['old', READY],
];
const refusedAt = (seconds, objects) => [
  ...objects,
  event(objects[0], 'FailedCreate', 'pods "db-0" is forbidden: violates PodSecurity', seconds),
];

function job(conditions, container = undefined, spec = {}) {
  const own = object('batch/v1', 'Job', 'migrate', {
    spec: { template: template('migrate'), ...spec },
    status: { conditions },
  });
  return container ? [own, pod(own, 'migrate-0', container, { spec: { restartPolicy: 'OnFailure' } })] : [own];
}
const GAVE_UP = [
  condition('Failed', true, { reason: 'BackoffLimitExceeded', message: 'Job has reached the specified backoff limit' }),
];
const ofJob = { subjects: [subjectOf(job([])[0], true)] };
const bare = (container, phase) => [
  pod(undefined, 'task', container, {
    spec: { restartPolicy: 'Never', containers: [{ name: 'app' }] },
    status: { phase },
  }),
];
const claim = (phase) => object('v1', 'PersistentVolumeClaim', 'data', { status: { phase } });
const custom = (status) => [object('example.com/v1', 'Database', 'main', { status })];
const argo = (phase, observedGeneration = '2') => [
  object('argoproj.io/v1alpha1', 'Rollout', 'api', { status: { phase, observedGeneration } }),
];
const definition = (...conditions) => [
  object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'a.b.c', { status: { conditions } }),
];
const RULE = {
  health: [{ kind: 'Database', ready: { condition: 'Available' }, failed: { path: 'status.phase', equals: 'Failed' } }],
};

// biome-ignore format: one case a line
const CASES = [
  ['a StatefulSet that is updated', set('StatefulSet', [NEW, NEW]), { outcome: 'up', summary: '2/2 pods ready' }],
  ['a StatefulSet half way', set('StatefulSet', [OLD, NEW]), { outcome: 'waits', stage: 'created' }],
  ['a StatefulSet up to its partition', set('StatefulSet', [OLD, NEW], { spec: { updateStrategy: { rollingUpdate: { partition: 1 } } } }), { outcome: 'up', summary: has('1 held back') }],
  ['a StatefulSet whose new pod crashes', set('StatefulSet', [OLD, ['new', crashed(2)]]), { outcome: 'fails', object: 'Pod/db-1' }],
  ['a StatefulSet stuck on a broken old pod', set('StatefulSet', [NEW, ['old', crashed(5)]]), { outcome: 'grace', reason: 'StuckOnOldPod', remedy: has('kubectl delete pod db-1') }],
  ['the same in an undo', set('StatefulSet', [NEW, ['old', crashed(5)]]), { outcome: 'waits', reason: 'StuckOnOldPod' }, { undoing: true }],
  ['a StatefulSet with OnDelete', set('StatefulSet', [OLD, OLD], { spec: { updateStrategy: { type: 'OnDelete' } } }), { outcome: 'up' }],
  ['a StatefulSet whose pod is refused', refusedAt(3, set('StatefulSet', [])), { outcome: 'fails', stage: 'created', reason: 'FailedCreate' }],
  ['a refusal from before an undo', refusedAt(0, set('StatefulSet', [])), { outcome: 'waits', reason: 'DeadlineExceeded' }, { undoing: true }],
  ['a DaemonSet on every node', set('DaemonSet', [NEW, NEW]), { outcome: 'up' }],
  ['a DaemonSet with an old pod left', set('DaemonSet', [OLD, NEW]), { outcome: 'waits' }],
  ['a DaemonSet whose new pod crashes', set('DaemonSet', [OLD, ['new', crashed(2)]]), { outcome: 'fails', reason: 'CrashLoopBackOff' }],
  ['a DaemonSet on no node', set('DaemonSet', [], { status: { desiredNumberScheduled: 0 } }), { outcome: 'up', warning: has('no node') }],
  ['a complete Job', job([condition('Complete', true)]), { outcome: 'up', summary: 'complete' }],
  ['a running Job', job([], READY), { outcome: 'waits', message: has('running, 0/1 complete') }],
  ['a Job within its backoffLimit', job([], crashed(4)), { outcome: 'waits', message: has('exited with code 1') }],
  ['a failed Job', job(GAVE_UP, crashed(1)), { outcome: 'fails', reason: 'BackoffLimitExceeded', message: has('code 1'), log: { pod: { metadata: { name: 'migrate-0' } } } }],
  ['a Job with no image', job([], waits('ErrImagePull', 'manifest unknown')), { outcome: 'fails', reason: 'ErrImagePull' }],
  ['a suspended Job', job([], undefined, { suspend: true }), { outcome: 'up', unchecked: true }],
  ['a Job that completed and vanished', [event(job([])[0], 'Completed', '')], { outcome: 'up', summary: 'complete' }, ofJob],
  ['a Job that failed and vanished', [event(job([])[0], 'BackoffLimitExceeded', '')], { outcome: 'fails' }, ofJob],
  ['a Job that vanished without a trace', [], { outcome: 'up', unchecked: true, warning: has('ttlSecondsAfterFinished') }, ofJob],
  ['a CronJob', [object('batch/v1', 'CronJob', 'nightly')], { outcome: 'up' }],
  ['a bare pod that serves', [pod(undefined, 'web', READY)], { outcome: 'up' }],
  ['a bare pod that has yet to end', bare(READY, 'Running'), { outcome: 'waits' }],
  ['a bare pod that ended well', bare(undefined, 'Succeeded'), { outcome: 'up' }],
  ['a bare pod that failed', bare(crashed(1), 'Failed'), { outcome: 'fails', reason: 'Error', message: has('code 1') }],
  ['a bound claim', [claim('Bound')], { outcome: 'up' }],
  ['a claim that waits for a pod', [claim('Pending'), event(claim(), 'WaitForFirstConsumer', '')], { outcome: 'up' }],
  ['a claim without a class', [claim('Pending'), event(claim(), 'ProvisioningFailed', 'no class "fast"')], { outcome: 'waits', reason: 'ProvisioningFailed' }],
  ['a crash loop beside a pending claim', [claim('Pending'), ...deployment([crashed(3)])], { outcome: 'fails', reason: 'CrashLoopBackOff' }],
  ['a crash loop beside a claim without a class', [claim('Pending'), event(claim(), 'ProvisioningFailed', ''), ...deployment([crashed(3)])], { outcome: 'fails', reason: 'CrashLoopBackOff' }],
  ['a crash loop beside a claim and a starting workload', [claim('Pending'), ...deployment([UNREADY], { name: 'db' }), ...deployment([crashed(3)])], { outcome: 'waits' }],
  ['a crash loop beside a starting custom resource', [...custom({ conditions: [condition('Ready', false)] }), ...deployment([crashed(3)])], { outcome: 'waits' }],
  ['a lost claim', [claim('Lost')], { outcome: 'fails', reason: 'ClaimLost' }],
  ['a LoadBalancer without an address', [service({ type: 'LoadBalancer' })], { outcome: 'up', warning: has('no address') }],
  ['a Service of a workload with no replicas', [service(), ...deployment([], { spec: { replicas: 0 } })], { outcome: 'up', warning: undefined }],
  ['an Ingress without an address', [object('networking.k8s.io/v1', 'Ingress', 'web')], { outcome: 'up', warning: has('no address') }],
  ['a Gateway with an address', [object('gateway.networking.k8s.io/v1', 'Gateway', 'web', { status: { addresses: [{ value: 'a' }] } })], { outcome: 'up', warning: undefined }],
  ['a route to nowhere', [object('gateway.networking.k8s.io/v1', 'HTTPRoute', 'web', { status: { parents: [{ conditions: [condition('ResolvedRefs', false, { reason: 'BackendNotFound' })] }] } })], { outcome: 'up', warning: has('BackendNotFound') }],
  ['an HPA without a target', [object('autoscaling/v2', 'HorizontalPodAutoscaler', 'api', { status: { conditions: [condition('AbleToScale', false, { message: 'no target' })] } })], { outcome: 'up', warning: has('no target') }],
  ['an established CRD', definition(condition('Established', true)), { outcome: 'up' }],
  ['a new CRD', definition(), { outcome: 'waits' }],
  ['a CRD whose name is taken', definition(condition('NamesAccepted', false, { reason: 'KindConflict' })), { outcome: 'fails', reason: 'KindConflict' }],
  ['a Ready custom resource', custom({ conditions: [condition('Ready', true)] }), { outcome: 'up', summary: 'Ready=True' }],
  ['one that was Ready a generation ago', custom({ observedGeneration: 1, conditions: [condition('Ready', true)] }), { outcome: 'waits', stage: 'revision' }],
  ['one that is not Ready', custom({ conditions: [condition('Ready', false, { reason: 'Provisioning' })] }), { outcome: 'waits', reason: 'Provisioning' }],
  ['one that is Stalled', custom({ conditions: [condition('Stalled', true, { reason: 'BadSpec' })] }), { outcome: 'fails', reason: 'BadSpec' }],
  ['one with no conditions', custom({ conditions: 'odd' }), { outcome: 'up', unchecked: true }],
  ['one whose controller has had no time', custom({}), { outcome: 'up later', at: 2 }, { now: SINCE }],
  ['one that meets its rule', custom({ conditions: [condition('Available', true)] }), { outcome: 'up', summary: 'Available=True' }, RULE],
  ['one that has yet to', custom({ conditions: [condition('Ready', true)] }), { outcome: 'waits' }, RULE],
  ['one that fails by its rule', custom({ phase: 'Failed' }), { outcome: 'fails', message: has('status.phase=Failed') }, RULE],
  ['a healthy Argo Rollout', argo('Healthy'), { outcome: 'up' }],
  ['one that was healthy a generation ago', argo('Healthy', '1'), { outcome: 'waits', stage: 'revision' }],
  ['a paused one', argo('Paused'), { outcome: 'waits', reason: 'Paused' }],
  ['a degraded one', argo('Degraded'), { outcome: 'fails', reason: 'Degraded' }],
];

test.each(CASES.map(([name, objects, expected, options]) => ({ name, objects, expected, options })))(
  '$name',
  ({ objects, expected, options }) => {
    expect(rule(objects, options)).toMatchObject(expected);
  },
);

test.each([
  ['complete', [condition('Complete', true)], []],
  ['failed', GAVE_UP, ['BackoffLimitExceeded']],
  ['unfinished', [], ['Deleted']],
])('a Job that is deleted when %s is judged by its last state', (_name, conditions, reasons) => {
  const { live, evaluator } = evaluatorOf(job([]));
  evaluator.rule(SINCE);
  live.remove(job(conditions)[0]);
  expect(evaluator.rule(SINCE).open.map(({ assessment }) => assessment.problem.reason)).toEqual(reasons);
});

test('any field of a status may be absent', () => {
  const samples = [
    ...CASES.map(([, objects]) => objects),
    [
      ...deployment([READY, UNREADY, crashed(2), [READY, { metadata: { deletionTimestamp: at(1) } }]]),
      service(),
      slice({ 'api-0': true }),
    ],
  ];
  const thin = (value, keep) => {
    if (Array.isArray(value)) return value.map((item) => thin(item, keep));
    if (typeof value !== 'object' || value === null) return value;
    return Object.fromEntries(
      Object.entries(value).flatMap(([key, item]) => (keep.next().value ? [[key, thin(item, keep)]] : [])),
    );
  };
  const property = fc.property(
    fc.constantFrom(...samples.filter((objects) => objects.some(({ kind }) => kind !== 'Event'))),
    fc.infiniteStream(fc.integer({ min: 0, max: 5 })),
    (objects, keep) => {
      const thinned = objects.map(({ apiVersion, kind, metadata, ...rest }) => ({
        apiVersion,
        kind,
        metadata,
        ...thin(rest, keep),
      }));
      expect(JSON.stringify(rule(thinned))).not.toMatch(/undefined|NaN/);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 1500 });
});

test.each([
  [{ 'operated-by': 'main' }, 'up'],
  [{ app: 'typo' }, 'grace'],
])('beside a custom resource, a Service that selects %j and finds nothing is %s', (selector, outcome) => {
  const objects = [service({ selector }), ...deployment([READY]), object('example.com/v1', 'Database', 'main')];
  expect(rule(objects)).toMatchObject({ outcome, [outcome === 'up' ? 'warning' : 'message']: has('matches no pod') });
});
