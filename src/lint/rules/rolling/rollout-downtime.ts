import { count } from '../../../system/quantities.js';
import { rollingLimitsOf, strategyOf } from '../../capacity/strategy.js';
import type { Rule } from '../rule.js';
import { cannotMove } from './zero-surge.js';

export const rolloutDowntime: Rule = {
  name: 'rollout-downtime',
  severity: 'warning',
  summary: "A Deployment's strategy leaves no pod serving",
  *check(release) {
    for (const workload of release.workloads) {
      const replicas = release.replicasOf(workload);
      if (workload.type !== 'Deployment.apps' || replicas === 0 || cannotMove(workload)) continue;
      if (rollingLimitsOf(workload, replicas).unavailable < replicas) continue;
      // Such pods often must not overlap, and `surge-volume` asks for just this strategy.
      if (workload.pod.at('volumes').items.some((volume) => volume.at('persistentVolumeClaim').present)) continue;
      const strategy = strategyOf(workload);
      const recreates = strategy.at('type').text === 'Recreate';
      if (recreates && !release.serving.has(workload)) continue;
      yield {
        at: recreates ? strategy.at('type') : strategy.at('rollingUpdate', 'maxUnavailable'),
        message: `a rollout may stop ${count(replicas, 'pod')} of ${replicas} before a new one is ready`,
        remedy: 'Use RollingUpdate with maxUnavailable: 0 and a maxSurge of 1 or more.',
      };
    }
  },
};
