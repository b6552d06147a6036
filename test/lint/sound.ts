import { inspect } from '../../src/lint/inspect.js';
import { withValue } from '../../src/system/data.js';

export const object = (apiVersion, kind, name, body = {}) => ({ apiVersion, kind, metadata: { name }, ...body });

/** A release that no rule has anything against, by the names that `edited` knows. */
export function sound(name = 'api') {
  const labels = { app: name };
  const probe = (path) => ({ httpGet: { path, port: 'health' } });
  const container = {
    name: 'main',
    image: 'registry.invalid/api:1.4.2',
    ports: [
      { name: 'http', containerPort: 8080 },
      { name: 'health', containerPort: 8081 },
    ],
    env: [{ name: 'MODE', valueFrom: { configMapKeyRef: { name, key: 'mode' } } }],
    readinessProbe: probe('/readyz'),
    livenessProbe: probe('/livez'),
    lifecycle: { preStop: { sleep: { seconds: 10 } } },
    resources: { requests: { cpu: '200m', memory: '128Mi' }, limits: { memory: '256Mi' } },
  };
  const template = { metadata: { labels }, spec: { containers: [container] } };
  const metric = { name: 'cpu', target: { type: 'Utilization', averageUtilization: 70 } };
  const backend = { service: { name, port: { number: 80 } } };
  return {
    config: object('v1', 'ConfigMap', name, { data: { mode: 'fast' } }),
    deployment: object('apps/v1', 'Deployment', name, {
      spec: { minReadySeconds: 5, selector: { matchLabels: labels }, template },
    }),
    service: object('v1', 'Service', name, { spec: { selector: labels, ports: [{ port: 80, targetPort: 'http' }] } }),
    ingress: object('networking.k8s.io/v1', 'Ingress', name, { spec: { defaultBackend: backend } }),
    hpa: object('autoscaling/v2', 'HorizontalPodAutoscaler', name, {
      spec: {
        scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name },
        minReplicas: 2,
        maxReplicas: 10,
        metrics: [{ type: 'Resource', resource: metric }],
      },
    }),
    budget: object('policy/v1', 'PodDisruptionBudget', name, {
      spec: { selector: { matchLabels: labels }, minAvailable: 1 },
    }),
  };
}

/** The sound release with values set by dotted paths, where `pod` and `main` stand for the pod and its container. */
export function edited(edits = {}) {
  const release = Object.entries(edits).reduce((all, [path, value]) => {
    const steps = path
      .replace(/^main/, 'pod.containers.0')
      .replace(/^pod/, 'deployment.spec.template.spec')
      .split('.')
      .map((step) => (/^\d+$/.test(step) ? Number(step) : step));
    return withValue(all, steps, value);
  }, sound());
  return JSON.parse(JSON.stringify(Object.values(release).filter(Boolean)));
}

/** Answers from `objects` as a cluster that serves every kind but `Widget`. */
export function clusterOf(objects) {
  const list = async ({ kind, namespace }) =>
    objects
      .filter((one) => one.kind === kind && (!namespace || (one.metadata.namespace ?? 'shop') === namespace))
      .map((one) => ({ ...one, metadata: { namespace, ...one.metadata } }));
  return {
    list,
    get: async (ref) => (await list(ref)).find(({ metadata }) => metadata.name === ref.name),
    resource: async (type) => (type.kind === 'Widget' || type.apiVersion.includes('beta') ? undefined : type),
  };
}

export function findingsOf(objects, options = {}) {
  const manifests = objects.map((one) => ({ object: one, file: 'all.yaml' }));
  return inspect(manifests, { dir: '.', namespace: 'shop', notes: true, ...options });
}
