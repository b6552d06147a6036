/** Live objects as a cluster would hold them. Times are seconds from the moment at which following begins. */
export const SINCE = Date.parse('2030-01-01T00:00:00Z');
export const at = (seconds) => new Date(SINCE + seconds * 1000).toISOString().replace('.000', '');

export function object(apiVersion, kind, name, { metadata = {}, owner = undefined, ...rest } = {}) {
  const ownerReferences = owner && [
    { apiVersion: owner.apiVersion, kind: owner.kind, name: owner.metadata.name, uid: owner.metadata.uid },
  ];
  const common = { name, namespace: 'shop', uid: `${kind}-${name}`, generation: 2, creationTimestamp: at(0) };
  return { apiVersion, kind, metadata: { ...common, ownerReferences, ...metadata }, ...rest };
}

export const CONTAINER = {
  name: 'app',
  ports: [{ name: 'http', containerPort: 8080 }],
  resources: { limits: { memory: '64Mi' } },
  readinessProbe: { httpGet: { path: '/readyz', port: 8080 } },
  livenessProbe: { tcpSocket: { port: 8080 } },
};

export const template = (app, version = 2) => ({
  metadata: { labels: { app } },
  spec: { containers: [{ ...CONTAINER, image: `app:${version}` }] },
});

export const condition = (type, status, more = {}) => ({ type, status: status ? 'True' : 'False', ...more });

export const exited = (exitCode, from, reason = 'Error') => ({
  terminated: { exitCode, reason, startedAt: at(from), finishedAt: at(from) },
});
export const running = (from = 0) => ({ running: { startedAt: at(from) } });
export const waits = (reason, message = undefined) => ({ state: { waiting: { reason, message } } });

/** Container statuses. */
export const READY = { ready: true, state: running() };
export const UNREADY = { state: running() };
export const crashed = (times, from = 2, exit = exited(1, from)) => ({
  restartCount: times - 1,
  state: exit,
  lastState: times > 1 ? exited(1, from - 1) : {},
});

/** `container` is the status of its one container; the rest is laid over the pod. */
export function pod(owner, name, container, { metadata = {}, spec = {}, status = {} } = {}) {
  const from = owner?.spec.template ?? template(name);
  const lastTransitionTime = container?.state?.running?.startedAt;
  return object('v1', 'Pod', name, {
    owner,
    metadata: { ...metadata, labels: { ...from.metadata.labels, ...metadata.labels } },
    spec: { ...from.spec, nodeName: 'node', ...spec },
    status: {
      phase: 'Running',
      conditions: [condition('Ready', container?.ready, { lastTransitionTime })],
      containerStatuses: container && [{ name: 'app', restartCount: 0, ready: false, ...container }],
      ...status,
    },
  });
}

export function event({ kind, metadata: { name, uid } }, reason, message, seconds = 3) {
  return object('v1', 'Event', `${name}.${reason}.${seconds}`, {
    involvedObject: { kind, name, uid },
    reason,
    message,
    lastTimestamp: at(seconds),
  });
}

/** A Deployment, its ReplicaSet and one pod for each entry: a container status, or that and the pod's overlay. */
export function deployment(pods, { name = 'api', spec = {}, status = {}, setStatus = {}, metadata = {} } = {}) {
  const own = object('apps/v1', 'Deployment', name, {
    metadata,
    spec: { replicas: Math.max(1, pods.length), progressDeadlineSeconds: 60, template: template(name), ...spec },
    status: { observedGeneration: 2, ...status },
  });
  const given = pods.map((entry) => [entry].flat());
  const set = replicaSet(own, 2, {
    availableReplicas: given.filter(([container]) => container?.ready).length,
    ...setStatus,
  });
  return [own, set, ...given.map(([container, more], index) => pod(set, `${name}-${index}`, container, more))];
}

export function replicaSet(owner, version, status = {}) {
  const { name } = owner.metadata;
  const { metadata, spec } = template(name, version);
  return object('apps/v1', 'ReplicaSet', `${name}-v${version}`, {
    owner,
    spec: { template: { metadata: { labels: { ...metadata.labels, 'pod-template-hash': `v${version}` } }, spec } },
    status: { observedGeneration: 2, ...status },
  });
}

/** Adds a pod of the revision before. */
export function withOld(objects, container, more = {}) {
  const set = replicaSet(objects[0], 1);
  return [...objects, set, pod(set, 'old', container, more)];
}

export const service = (spec = {}, name = 'api') =>
  object('v1', 'Service', name, {
    spec: { selector: { app: name }, ports: [{ port: 80, targetPort: 'http' }], ...spec },
  });

export const slice = (pods, name = 'api') =>
  object('discovery.k8s.io/v1', 'EndpointSlice', `${name}-x`, {
    metadata: { labels: { 'kubernetes.io/service-name': name } },
    endpoints: Object.entries(pods).map(([pod, ready]) => ({
      conditions: { ready },
      targetRef: { uid: `Pod-${pod}` },
    })),
  });
