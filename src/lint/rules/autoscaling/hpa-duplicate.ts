import { nameOf } from '../../../kubernetes/objects/object.js';
import { groupBy } from '../../../system/data.js';
import type { Rule } from '../rule.js';

export const hpaDuplicate: Rule = {
  name: 'hpa-duplicate',
  severity: 'warning',
  summary: 'Two HPAs scale one workload',
  *check({ autoscalers }) {
    for (const [first, ...rest] of groupBy(autoscalers, ({ target }) => target).values()) {
      for (const { object, spec } of rest) {
        if (!first || first.object.metadata.name === object.metadata.name) continue;
        yield {
          at: spec.at('scaleTargetRef'),
          message: `scales the same workload as ${nameOf(first.object)}, so Kubernetes lets neither act`,
          remedy: 'Put all the metrics in one HPA, which follows the one that asks for most.',
        };
      }
    }
  },
};
