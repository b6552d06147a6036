// Every container here is the real test application, so the table runs unchanged on a real kubelet.
import { EVICT_ANNOTATION } from '../../sandbox/node/pod.js';
import { container, podSpec, probe, service, task } from '../sandbox/pods.js';
import { sandbox } from '../support/sandbox.js';

export const object = (apiVersion, kind, name, rest = {}) => ({ apiVersion, kind, metadata: { name }, ...rest });

export function workload(main, { kind = 'Deployment', name = 'api', pod = {}, ...spec } = {}) {
  const labels = { app: name };
  const template = { metadata: { labels }, spec: podSpec(main, pod) };
  return object('apps/v1', kind, name, { spec: { selector: { matchLabels: labels }, template, ...spec } });
}

export const job = (fault, spec = {}) =>
  object('batch/v1', 'Job', 'migrate', {
    spec: { template: { spec: podSpec(task('app', fault), { restartPolicy: 'Never' }) }, ...spec },
  });

const front = (spec = {}) =>
  object('v1', 'Service', 'api', {
    spec: { selector: { app: 'api' }, ports: [{ port: 80, targetPort: 8080 }], ...spec },
  });
const good = (more = {}) => service('none', more);
const next = good({ workingDir: '/tmp' });
const fromSecret = good({ envFrom: [{ secretRef: { name: 'late' } }] });
const secret = object('v1', 'Secret', 'late', { stringData: { GREETING: 'late' } });
const mounting = (source) =>
  workload(good({ volumeMounts: [{ name: 'extra', mountPath: '/extra' }] }), {
    pod: { volumes: [{ name: 'extra', ...source }] },
  });
const account = object('v1', 'ServiceAccount', 'late');
const claim = object('v1', 'PersistentVolumeClaim', 'data', {
  spec: { storageClassName: 'absent', accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Mi' } } },
});
const patch = (name, body) => (place) => place.cluster.patch(place.ref('apps/v1', 'Deployment', name), body);
const FATAL = 'fatal: cannot open the database';

/**
 * `before` is deployed first, `prepare` is then awaited, and `objects` are the release. `meanwhile` runs once progress
 * shows `once`. One that `waits` fails only at the deadline, which is kept short by first waiting for its reason.
 */
export const FAILURES = {
  'a paused Deployment': {
    before: [workload(good())],
    objects: [workload(next, { paused: true })],
    fails: ['revision', 'DeploymentPaused'],
  },
  "someone else's value in the template": {
    objects: [workload(service('never-ready'))],
    once: /ready 0\/1/,
    meanwhile: patch('api', { spec: { template: { spec: { terminationGracePeriodSeconds: 7 } } } }),
    fails: ['revision', 'TemplateChanged'],
  },
  'scaling to zero before a pod was ready': {
    objects: [workload(service('never-ready'))],
    once: /ready 0\/1/,
    meanwhile: patch('api', { spec: { replicas: 0 } }),
    fails: ['ready', 'ScaledToZero'],
  },
  'a full quota': {
    before: [object('v1', 'ResourceQuota', 'none', { spec: { hard: { pods: '0' } } })],
    prepare: (place) => place.until('v1', 'ResourceQuota', 'none', ({ status }) => status?.hard),
    objects: [workload(good())],
    fails: ['created', 'FailedCreate', 'exceeded quota'],
  },
  'a LimitRange': {
    before: [
      object('v1', 'LimitRange', 'small', { spec: { limits: [{ type: 'Container', max: { memory: '8Mi' } }] } }),
    ],
    objects: [workload(good())],
    fails: ['created', 'FailedCreate', 'maximum memory usage'],
  },
  'Pod Security': {
    labels: { 'pod-security.kubernetes.io/enforce': 'restricted' },
    objects: [workload(good(), { kind: 'DaemonSet' })],
    fails: ['created', 'FailedCreate', 'violates PodSecurity'],
  },
  'a missing ServiceAccount': {
    objects: [workload(good(), { pod: { serviceAccountName: 'absent' } })],
    fails: ['created', 'FailedCreate', 'serviceaccount "absent" not found'],
  },
  'requests that fit no node': {
    objects: [workload(good({ resources: { requests: { cpu: '100000' } } }))],
    waits: ['scheduled', 'Unschedulable', 'Insufficient cpu'],
  },
  'an affinity for no node': {
    objects: [workload(good(), { pod: { nodeSelector: { no: 'where' } } })],
    waits: ['scheduled', 'Unschedulable', 'affinity'],
  },
  'a scheduling gate': {
    objects: [workload(good(), { pod: { schedulingGates: [{ name: 'example.com/hold' }] } })],
    waits: ['scheduled', 'SchedulingGated', 'gates'],
  },
  'an unbound claim': {
    prepare: (place) => place.apply(claim),
    objects: [mounting({ persistentVolumeClaim: { claimName: 'data' } })],
    waits: ['scheduled', 'Unschedulable', /persistentvolumeclaim/i],
  },
  'a claim of a class that is not there': {
    objects: [claim],
    waits: ['ready', 'ProvisioningFailed', '"absent" not found'],
  },
  'a missing image': {
    objects: [workload(good({ image: `${sandbox.registry}/absent:1` }))],
    fails: ['started', 'ErrImagePull', 'not found'],
  },
  'an invalid image name': {
    objects: [workload(good({ image: `${sandbox.registry}/absent:1:2` }))],
    fails: ['started', 'InvalidImageName'],
  },
  'a missing Secret': {
    objects: [workload(fromSecret)],
    fails: ['started', 'CreateContainerConfigError', 'secret "late" not found'],
  },
  'a missing ConfigMap': {
    objects: [workload(good({ envFrom: [{ configMapRef: { name: 'absent' } }] }))],
    fails: ['started', 'CreateContainerConfigError', 'configmap "absent" not found'],
  },
  'a missing key': {
    objects: [workload(good({ env: [{ name: 'A', valueFrom: { configMapKeyRef: { name: 'scripts', key: 'a' } } }] }))],
    fails: ['started', 'CreateContainerConfigError', "couldn't find key a"],
  },
  'a volume that does not mount': {
    objects: [mounting({ secret: { secretName: 'absent' } })],
    fails: ['started', 'FailedMount', 'secret "absent" not found'],
  },
  'a failing init container': {
    objects: [workload(good(), { pod: { initContainers: [task('setup', 'crash')] } })],
    fails: ['started', 'CrashLoopBackOff', 'init container setup', FATAL],
  },
  'a failing postStart hook': {
    objects: [
      workload(
        service('post-start', {
          lifecycle: { postStart: { exec: { command: ['sh', '/app/serve.sh', 'post-start'] } } },
        }),
      ),
    ],
    fails: ['started', 'FailedPostStartHook'],
  },
  'a crash': {
    before: [workload(good(), { replicas: 2 })],
    objects: [workload(service('crash'), { replicas: 2 })],
    fails: ['started', 'CrashLoopBackOff', 'exited with code 1', FATAL],
  },
  'a crash with no probe': {
    objects: [workload(container('app', 'crash'))],
    fails: ['started', 'CrashLoopBackOff', 'exited with code 1', FATAL],
  },
  'a crash in a StatefulSet': {
    before: [workload(good(), { kind: 'StatefulSet' })],
    objects: [workload(service('crash'), { kind: 'StatefulSet' })],
    fails: ['started', 'CrashLoopBackOff', 'exited with code 1', FATAL],
  },
  'a crash in a bare pod': {
    objects: [object('v1', 'Pod', 'once', { spec: podSpec(task('app', 'crash'), { restartPolicy: 'Never' }) })],
    fails: ['started', 'Error', 'exited with code 1', FATAL],
  },
  'too little memory': { objects: [workload(service('oom'))], fails: ['started', 'OOMKilled', /137.*32Mi/] },
  'outgrown storage': {
    objects: [workload(service('fill-disk'))],
    soakMs: 90_000,
    fails: ['started', 'Evicted', 'ephemeral'],
  },
  'a failed Job': {
    objects: [job('crash', { backoffLimit: 0 })],
    fails: ['started', 'BackoffLimitExceeded', 'code 1', FATAL],
  },
  'a Job that is still retrying': { objects: [job('crash')], waits: ['started', 'Error', 'code 1', FATAL] },
  'a failing readiness probe': {
    objects: [workload(service('never-ready'))],
    waits: ['ready', 'Unhealthy', /readiness probe \(GET \/ on port 8080\).*503/],
  },
  'a liveness probe that kills it while it starts': {
    objects: [workload(service('hang', { livenessProbe: probe }))],
    fails: ['ready', 'Unhealthy', 'killed for failing its liveness probe'],
  },
  'a startup probe that runs out': {
    objects: [workload(service('hang', { startupProbe: probe }))],
    fails: ['ready', 'Unhealthy', 'killed for failing its startup probe'],
  },
  'a crash inside the soak': {
    objects: [workload(service('late-crash'))],
    soakMs: 30_000,
    fails: ['started', 'CrashLoopBackOff', 'exited with code 1', FATAL],
  },
  'a selector that matches nothing': {
    objects: [workload(good()), front({ selector: { app: 'apl' } })],
    fails: ['serving', 'SelectorMatchesNothing', 'app=apl'],
  },
  'a named port that matches nothing': {
    objects: [workload(good()), front({ ports: [{ port: 80, targetPort: 'web' }] })],
    fails: ['serving', 'PortMatchesNothing', '"web"'],
  },
};

/** The late Secret holds the rollout open, so that `act` surely falls inside it. */
const disturbed = (act = async (_place, _pod) => {}) => ({
  objects: [workload(fromSecret)],
  once: /secret "late" not found/,
  async meanwhile(place) {
    const [{ metadata }] = await place.cluster.list({ apiVersion: 'v1', kind: 'Pod', namespace: place.namespace });
    await act(place, place.ref('v1', 'Pod', metadata.name));
    await place.apply(secret);
  },
});

export const HICCUPS = {
  nothing: { objects: [workload(good(), { replicas: 2 }), front()], summary: '2/2 pods serving' },
  'one crash': { objects: [workload(service('flaky'))] },
  'one crash with no probe': { objects: [workload(container('app', 'flaky'))] },
  'a slow start': { objects: [workload(service('slow'))] },
  'a late Secret': disturbed(),
  'a late ServiceAccount': {
    objects: [workload(good(), { pod: { serviceAccountName: 'late' } })],
    once: /FailedCreate/,
    meanwhile: (place) => place.apply(account),
  },
  'a deleted pod': disturbed(({ cluster }, pod) => cluster.delete(pod)),
  'an eviction': {
    simulated: true,
    ...disturbed(({ cluster }, pod) =>
      cluster.patch(pod, { metadata: { annotations: { [EVICT_ANNOTATION]: 'true' } } }),
    ),
  },
  "a controller's annotation in the template": disturbed(
    patch('api', { spec: { template: { metadata: { annotations: { by: 'someone' } } } } }),
  ),
  'a change of scale': { ...disturbed(patch('api', { spec: { replicas: 2 } })), summary: '2/2 pods ready' },
  "the last release's ProgressDeadlineExceeded": {
    async prepare(place) {
      await place.apply(workload(service('never-ready'), { progressDeadlineSeconds: 1 }));
      const exceeded = ({ status }) => status.conditions?.some(({ reason }) => reason === 'ProgressDeadlineExceeded');
      await place.until('apps/v1', 'Deployment', 'api', exceeded);
    },
    objects: [workload(service('slow'))],
  },
  "the last release's crashing pod": {
    prepare: (place) => place.apply(workload(service('crash'))),
    objects: [workload(good())],
  },
  'an old pod that ignores SIGTERM': {
    before: [workload(service('ignore-sigterm'), { pod: { terminationGracePeriodSeconds: 90 } })],
    objects: [workload(good())],
    stopping: 1,
  },
  'a pod that is meant to end': {
    objects: [object('v1', 'Pod', 'once', { spec: podSpec(task('app', 'none'), { restartPolicy: 'Never' }) })],
    summary: 'complete',
  },
  'a Job that vanishes as it ends': { objects: [job('none', { ttlSecondsAfterFinished: 0 })], summary: 'complete' },
};
