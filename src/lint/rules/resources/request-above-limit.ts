import { containerName, type Rule } from '../rule.js';
import { isInThousandths } from './memory-unit.js';

export const requestAboveLimit: Rule = {
  name: 'request-above-limit',
  severity: 'error',
  summary: 'A request is above its limit',
  refusedByServer: true,
  *check({ workloads }) {
    for (const container of workloads.flatMap(({ containers }) => containers)) {
      for (const at of container.at('resources', 'requests').members) {
        const limit = container.at('resources', 'limits', at.key);
        if ((at.quantity ?? 0) <= (limit.quantity ?? Infinity) || isInThousandths(limit)) continue;
        yield {
          at,
          message: `${containerName(container)} requests ${at.value} of ${at.key}, above its limit of ${limit.value}, which the cluster refuses`,
          remedy: 'Lower the request, or raise the limit.',
        };
      }
    }
  },
};
