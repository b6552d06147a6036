import { rollingLimitsOf } from '../../capacity/strategy.js';
import type { Rule } from '../rule.js';

export const minReadySeconds: Rule = {
  name: 'min-ready-seconds',
  severity: 'warning',
  summary: 'A Deployment rolls with no minReadySeconds',
  *check(release) {
    for (const workload of release.workloads) {
      const at = workload.spec.at('minReadySeconds');
      // An explicit 0 is a decision.
      if (workload.type !== 'Deployment.apps' || at.present) continue;
      const replicas = release.replicasOf(workload);
      if (rollingLimitsOf(workload, replicas).unavailable === replicas) continue;
      yield {
        at,
        message:
          'has no minReadySeconds, so a new pod that crashes a moment after it is ready has already replaced a good one',
        remedy: 'Set spec.minReadySeconds to a few seconds.',
      };
    }
  },
};
