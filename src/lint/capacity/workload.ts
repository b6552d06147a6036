import { Field } from '../../kubernetes/objects/field.js';
import { type KubeObject, typeOf } from '../../kubernetes/objects/object.js';
import { podTemplatePath } from '../../kubernetes/objects/pods.js';

/** An object that makes pods. */
export type Workload = {
  object: KubeObject;
  /** As `Deployment.apps`. */
  type: string;
  namespace: string;
  /** As `Deployment/namespace/name`: what an HPA names. */
  id: string;
  spec: Field;
  /** Of its pods. */
  labels: Field;
  /** Its pods' spec. */
  pod: Field;
  /** Init containers first, as they start. */
  containers: Field[];
  /** Those that run as long as the pod does: sidecars, and the ordinary ones. */
  running: Field[];
};

export const isSidecar = (container: Field) => container.at('restartPolicy').text === 'Always';

export function workloadsOf(objects: readonly KubeObject[], namespace: string): Workload[] {
  return objects.flatMap((object) => {
    const path = podTemplatePath(object);
    if (!path) return [];
    const root = Field.of(object);
    const pod = root.at(...path, 'spec');
    const [init, ordinary] = [pod.at('initContainers').items, pod.at('containers').items];
    const own = object.metadata.namespace || namespace;
    return {
      object,
      type: typeOf(object),
      namespace: own,
      id: `${object.kind}/${own}/${object.metadata.name}`,
      spec: root.at('spec'),
      labels: root.at(...path, 'metadata', 'labels'),
      pod,
      containers: [...init, ...ordinary],
      running: [...init.filter(isSidecar), ...ordinary],
    };
  });
}

/** How many pods a rollout may add, and how many it may take away. */
type RollingLimits = { surge: number; unavailable: number };

const RUN_ONCE = ['Pod', 'Job.batch', 'CronJob.batch'];

/** Its pods are replaced when its template changes. */
export const isLongLived = ({ type }: Workload) => !RUN_ONCE.includes(type);

/** As the manifest has it. A DaemonSet counts as one node's. */
export function replicasOf({ type, spec }: Workload): number {
  if (type !== 'Job.batch' && type !== 'CronJob.batch') return spec.at('replicas').number ?? 1;
  const job = type === 'Job.batch' ? spec : spec.at('jobTemplate', 'spec');
  return Math.min(job.at('parallelism').number ?? 1, job.at('completions').number ?? Infinity);
}

/** A count, or a percentage of `total`. */
export function scaled(amount: Field, total: number, round: (exact: number) => number): number | undefined {
  const percent = /^(\d+)%$/.exec(amount.text ?? '')?.[1];
  return percent === undefined ? amount.number : round((Number(percent) * total) / 100);
}

export const strategyOf = ({ type, spec }: Workload) =>
  spec.at(type === 'StatefulSet.apps' || type === 'DaemonSet.apps' ? 'updateStrategy' : 'strategy');

export function rollingLimitsOf(workload: Workload, replicas: number): RollingLimits {
  const { surge, unavailable } = allowed(workload, replicas);
  return { surge: Math.min(surge, replicas), unavailable: Math.min(unavailable, replicas) };
}

function allowed(workload: Workload, replicas: number): RollingLimits {
  const strategy = strategyOf(workload);
  const rolling = strategy.at('rollingUpdate');
  if (strategy.at('type').text === 'OnDelete') return { surge: 0, unavailable: 0 };
  switch (workload.type) {
    case 'Deployment.apps':
      return strategy.at('type').text === 'Recreate' ? { surge: 0, unavailable: replicas } : rolled(rolling, replicas);
    case 'Rollout.argoproj.io':
      return strategy.at('blueGreen').present
        ? { surge: replicas, unavailable: 0 }
        : rolled(strategy.at('canary'), replicas);
    case 'DaemonSet.apps':
    case 'StatefulSet.apps':
      return {
        surge: scaled(rolling.at('maxSurge'), replicas, Math.ceil) ?? 0,
        unavailable: scaled(rolling.at('maxUnavailable'), replicas, Math.ceil) ?? 1,
      };
    default:
      return { surge: 0, unavailable: 0 };
  }
}

function rolled(rolling: Field, replicas: number): RollingLimits {
  const surge = scaled(rolling.at('maxSurge'), replicas, Math.ceil) ?? Math.ceil(replicas / 4);
  const unavailable = scaled(rolling.at('maxUnavailable'), replicas, Math.floor) ?? Math.floor(replicas / 4);
  // Where both round to nothing, the controller takes one pod away so as to move at all.
  return { surge, unavailable: surge === 0 ? Math.max(1, unavailable) : unavailable };
}

export const HPA = { apiVersion: 'autoscaling/v2', kind: 'HorizontalPodAutoscaler' };

/** A target that is a percentage of the request: of one container's, or of the whole pod's. */
type Utilization = { at: Field; resource: 'cpu' | 'memory'; container?: string; percent: number };

export type Autoscaler = {
  object: KubeObject;
  namespace: string;
  spec: Field;
  /** The `id` of the workload that it scales. */
  target: string;
  least: number;
  most: number;
  utilizations: Utilization[];
};

export function autoscalersOf(objects: readonly KubeObject[], namespace: string): Autoscaler[] {
  return objects
    .filter((object) => typeOf(object) === typeOf(HPA))
    .map((object) => {
      const spec = Field.of(object).at('spec');
      const own = object.metadata.namespace || namespace;
      const least = spec.at('minReplicas').number ?? 1;
      return {
        object,
        namespace: own,
        spec,
        target: `${spec.at('scaleTargetRef', 'kind').text}/${own}/${spec.at('scaleTargetRef', 'name').text}`,
        least,
        most: spec.at('maxReplicas').number ?? least,
        utilizations: utilizationsOf(spec),
      };
    });
}

function utilizationsOf(spec: Field): Utilization[] {
  const metrics = spec.at('metrics').items;
  if (metrics.length === 0) {
    // With no metric at all, Kubernetes aims at 80% of the CPU request.
    const at = spec.at('targetCPUUtilizationPercentage');
    return [{ at, resource: 'cpu', percent: at.number ?? 80 }];
  }
  return metrics
    .flatMap((metric) => [metric.at('resource'), metric.at('containerResource')])
    .flatMap((at) => {
      const resource = at.at('name').text;
      const percent = at.at('target', 'averageUtilization').number;
      if (percent === undefined || (resource !== 'cpu' && resource !== 'memory')) return [];
      return { at, resource, container: at.at('container').text, percent };
    });
}
