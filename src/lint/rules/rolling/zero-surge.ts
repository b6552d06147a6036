import type { Field } from '../../../kubernetes/objects/field.js';
import { strategyOf } from '../../capacity/strategy.js';
import type { Workload } from '../../capacity/workload.js';
import type { Rule } from '../rule.js';

export const zeroSurge: Rule = {
  name: 'zero-surge',
  severity: 'error',
  summary: 'maxSurge and maxUnavailable are both 0',
  refusedByServer: true,
  *check({ workloads }) {
    for (const workload of workloads.filter(cannotMove))
      yield {
        at: strategyOf(workload).at('rollingUpdate', 'maxUnavailable'),
        message: 'maxSurge and maxUnavailable are both 0, so no pod could ever be replaced',
        remedy: 'Set maxSurge to 1 or more.',
      };
  },
};

export function cannotMove(workload: Workload): boolean {
  const isZero = ({ value }: Field) => value === 0 || value === '0%';
  const rolling = strategyOf(workload).at('rollingUpdate');
  const surge = rolling.at('maxSurge');
  if (!isZero(rolling.at('maxUnavailable')) || strategyOf(workload).at('type').text === 'OnDelete') return false;
  // A DaemonSet has no surge unless it asks for one.
  if (workload.type === 'DaemonSet.apps') return isZero(surge) || !surge.present;
  return workload.type === 'Deployment.apps' && isZero(surge);
}
