import { canonicalJson } from '../../../system/hash.js';
import { containerName, type Rule } from '../rule.js';
import { handlerOf, periodOf, runningContainers } from './probe.js';

export const livenessEqualsReadiness: Rule = {
  name: 'liveness-equals-readiness',
  severity: 'warning',
  summary: 'The liveness probe makes the same check as the readiness probe, and waits no longer',
  *check(release) {
    for (const container of runningContainers(release)) {
      const [liveness, readiness] = ['livenessProbe', 'readinessProbe'].map((key) => {
        const at = container.at(key);
        return { at, handler: handlerOf(at), gracePeriod: (at.at('failureThreshold').number || 3) * periodOf(at) };
      });
      if (!liveness?.handler || !readiness?.handler || liveness.gracePeriod > readiness.gracePeriod) continue;
      if (liveness.handler.key !== readiness.handler.key) continue;
      if (canonicalJson(liveness.handler.value) !== canonicalJson(readiness.handler.value)) continue;
      yield {
        at: liveness.at,
        message: `${containerName(container)} has one check for liveness and readiness, so a busy pod is restarted, not rested`,
        remedy: 'Aim liveness at a check of the process alone, or give it a higher failureThreshold.',
      };
    }
  },
};
