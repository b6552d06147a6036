import { amountOf } from '../../capacity/resources.js';
import { runningContainers } from '../probes/probe.js';
import { containerName, type Rule } from '../rule.js';

const LEAST_MILLICORES = 500;

export const cpuThrottling: Rule = {
  name: 'cpu-throttling',
  severity: 'note',
  summary: 'A CPU limit is under 500m, low enough to throttle',
  *check(release) {
    for (const container of runningContainers(release)) {
      const at = container.at('resources', 'limits', 'cpu');
      const millicores = amountOf(at, 'cpu');
      if (!millicores || millicores >= LEAST_MILLICORES) continue;
      yield {
        at,
        message: `${containerName(container)} may run for ${millicores / 10} ms in every 100, and is then paused, even on an idle node`,
        remedy: 'Raise the CPU limit, or keep the request alone.',
      };
    }
  },
};
