import { containerName, type Rule } from '../rule.js';
import { periodOf, probesOf, runningContainers } from './probe.js';

export const probeTimeout: Rule = {
  name: 'probe-timeout',
  severity: 'warning',
  summary: "A probe's timeout is longer than its period",
  *check(release) {
    for (const container of runningContainers(release)) {
      for (const probe of probesOf(container)) {
        const at = probe.at('timeoutSeconds');
        if ((at.number ?? 1) <= periodOf(probe)) continue;
        yield {
          at,
          message: `the ${probe.key} of ${containerName(container)} waits ${at.number ?? 1} s but is due every ${periodOf(probe)} s, so a hang is noticed later than it seems`,
          remedy: 'Keep timeoutSeconds at or below periodSeconds.',
        };
      }
    }
  },
};
