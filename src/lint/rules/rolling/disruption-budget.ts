import { requirementsOf } from '../../../kubernetes/objects/selector.js';
import { memoize } from '../../../system/once.js';
import { scaled } from '../../capacity/strategy.js';
import type { Workload } from '../../capacity/workload.js';
import type { Release } from '../release.js';
import type { Rule } from '../rule.js';

export const disruptionBudget: Rule = {
  name: 'disruption-budget',
  severity: 'warning',
  summary: 'A PodDisruptionBudget allows no disruption',
  *check(release) {
    const totalOf = memoize((selected: readonly Workload[]) => podsOf(selected, release));
    for (const budget of release.all('PodDisruptionBudget.policy')) {
      const [most, least] = [budget.at('spec', 'maxUnavailable'), budget.at('spec', 'minAvailable')];
      const selector = budget.at('spec', 'selector');
      if (!selector.present) continue;
      const selected = release.pods.select(release.refOf(budget.object).namespace, requirementsOf(selector));
      const pods = totalOf(selected);
      const forbidden = most.value === 0 || most.value === '0%' || least.value === '100%';
      if (!forbidden && !(pods > 0 && (scaled(least, pods, Math.ceil) ?? 0) >= pods)) continue;
      yield {
        at: most.present ? most : least,
        message: `lets no pod${forbidden ? '' : ` of ${pods}`} be evicted, so no node that runs one can be drained`,
        remedy: 'Set maxUnavailable: 1 in its place, or run more replicas than minAvailable.',
      };
    }
  },
};

/** Zero where the number is not known. */
function podsOf(selected: readonly Workload[], release: Release): number {
  if (selected.some(({ type }) => type === 'DaemonSet.apps')) return 0;
  return selected.reduce((sum, workload) => sum + release.replicasOf(workload), 0);
}
