import { nameOf } from '../../../kubernetes/objects/object.js';
import type { Rule } from '../rule.js';

export const hpaReplicas: Rule = {
  name: 'hpa-replicas',
  severity: 'warning',
  summary: 'A workload sets replicas beside an HPA',
  *check(release) {
    for (const [workload, autoscaler] of new Map(release.autoscalers.map((one) => [release.targetOf(one), one]))) {
      const at = workload?.spec.at('replicas');
      if (!at?.present) continue;
      yield {
        at,
        message: `sets replicas beside ${nameOf(autoscaler.object)}, so a sync by Argo CD, Flux, Helm or kubectl undoes its scaling`,
        remedy: "Remove replicas, and set the HPA's minReplicas.",
      };
    }
  },
};
