import { LabelIndex } from '../../../kubernetes/objects/selector.js';
import { groupBy } from '../../../system/data.js';
import { PODS } from '../../capacity/cluster-state.js';
import { workloadsOf } from '../../capacity/workload.js';
import type { Release } from '../release.js';
import type { Rule } from '../rule.js';
import { hasOperator } from './suppliers.js';

export const serviceSelector: Rule = {
  name: 'service-selector',
  severity: 'warning',
  summary: 'A Service selects no pod',
  asks: (release) => [...unmatched(release).keys()].map((namespace) => ({ ...PODS, namespace })),
  *check(release) {
    const isOperated = hasOperator(release);
    for (const [namespace, services] of unmatched(release)) {
      const pods = release.answers.list({ ...PODS, namespace });
      const running = new LabelIndex(workloadsOf(pods ?? [], namespace));
      for (const { spec, selector } of services) {
        if (running.select(namespace, selector).length > 0) continue;
        const wanted = selector.map(({ key, values }) => `${key}=${values[0]}`).join(',');
        yield {
          at: spec.at('selector'),
          message: `selects ${wanted}, which no pod of this release${pods ? ' or its namespace' : ''} has, so it leads nowhere`,
          remedy: "Make the selector agree with the labels of the workload's pod template.",
          severity: isOperated ? 'note' : undefined,
        };
      }
    }
  },
};

const unmatched = ({ services }: Release) =>
  groupBy(
    services.filter(({ selected }) => selected.length === 0),
    ({ namespace }) => namespace,
  );
