import { containerName, type Rule } from '../rule.js';
import { budgetOf, runningContainers } from './probe.js';

const LEAST_SECONDS = 30;

export const livenessBudget: Rule = {
  name: 'liveness-budget',
  severity: 'warning',
  summary: 'The liveness probe gives a container under 30 s to start, and there is no startup probe',
  *check(release) {
    for (const container of runningContainers(release)) {
      const at = container.at('livenessProbe');
      if (!at.present || container.at('startupProbe').present || budgetOf(at) >= LEAST_SECONDS) continue;
      yield {
        at,
        message: `${containerName(container)} is killed unless it answers within ${budgetOf(at)} s of starting, which a busy node may not allow`,
        remedy: 'Add a startupProbe, or raise initialDelaySeconds + failureThreshold × periodSeconds to 30.',
      };
    }
  },
};
