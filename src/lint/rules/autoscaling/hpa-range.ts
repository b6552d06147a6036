import type { Rule } from '../rule.js';

export const hpaRange: Rule = {
  name: 'hpa-range',
  severity: 'error',
  summary: "An HPA's minimum is above its maximum",
  refusedByServer: true,
  *check({ autoscalers }) {
    for (const { spec, least, most } of autoscalers) {
      if (least <= most) continue;
      yield {
        at: spec.at('minReplicas'),
        message: `minReplicas (${least}) is above maxReplicas (${most}), which the cluster refuses`,
        remedy: 'Lower minReplicas, or raise maxReplicas.',
      };
    }
  },
};
