import type { Field } from '../../../kubernetes/objects/field.js';
import { containerName, type Rule } from '../rule.js';

/** The API server itself writes 1.2Gi as 1288490188800m, so the size counts too. */
export const isInThousandths = ({ key, text, quantity = 0 }: Field) =>
  key === 'memory' && Boolean(text?.endsWith('m')) && quantity > 0 && quantity < 2 ** 20;

export const memoryUnit: Rule = {
  name: 'memory-unit',
  severity: 'error',
  summary: 'Memory is written in m, which is thousandths of a byte',
  *check({ workloads }) {
    for (const container of workloads.flatMap(({ containers }) => containers)) {
      for (const side of ['requests', 'limits']) {
        const at = container.at('resources', side, 'memory');
        if (!isInThousandths(at)) continue;
        const harm = side === 'limits' ? 'no process can start in that' : 'no node keeps room for it';
        yield {
          at,
          message: `${containerName(container)} has ${at.text} of memory in its ${side}, which is ${at.quantity} bytes: ${harm}`,
          remedy: `Write ${at.text?.slice(0, -1)}Mi.`,
          severity: side === 'requests' ? 'warning' : undefined,
        };
      }
    }
  },
};
