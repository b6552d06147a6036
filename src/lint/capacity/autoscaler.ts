import { Field } from '../../kubernetes/objects/field.js';
import { type KubeObject, typeOf } from '../../kubernetes/objects/object.js';

export const HPA = { apiVersion: 'autoscaling/v2', kind: 'HorizontalPodAutoscaler' };

/** A target that is a percentage of the request: of one container's, or of the whole pod's. */
export type Utilization = { at: Field; resource: 'cpu' | 'memory'; container?: string; percent: number };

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
