import { rollingLimitsOf } from '../../capacity/strategy.js';
import { containerName, type Rule } from '../rule.js';

export const preStop: Rule = {
  name: 'pre-stop',
  severity: 'warning',
  summary: 'A container behind a Service has no preStop hook',
  *check(release) {
    for (const [workload, { containers, balanced }] of release.serving) {
      const replicas = release.replicasOf(workload);
      // Where no other pod takes over, a sleep would only lengthen the outage.
      if (
        !balanced ||
        (workload.type !== 'DaemonSet.apps' && rollingLimitsOf(workload, replicas).unavailable === replicas)
      )
        continue;
      for (const container of containers) {
        if (container.at('lifecycle', 'preStop').present) continue;
        yield {
          at: container,
          message: `${containerName(container)} has no preStop sleep, so it gets SIGTERM while requests still arrive`,
          remedy:
            'Add lifecycle: { preStop: { sleep: { seconds: 10 } } }; 5 to 15 seconds lets the endpoints catch up.',
        };
      }
    }
  },
};
