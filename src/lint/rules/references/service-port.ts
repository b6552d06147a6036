import { groupBy } from '../../../system/data.js';
import { someOf } from '../../../system/quantities.js';
import type { Rule } from '../rule.js';
import { portsOf, targetOf } from '../services.js';

export const servicePort: Rule = {
  name: 'service-port',
  severity: 'error',
  summary: 'A Service leads to a port that its pods lack',
  *check({ services }) {
    for (const [selected, group] of groupBy(services, (service) => service.selected)) {
      if (selected.length === 0) continue;
      const declared = new Set<unknown>(selected.flatMap(({ running }) => running.flatMap(portsOf)));
      const theirs = declared.size > 0 ? ` They have ${someOf([...declared].map(String), 8)}.` : '';
      for (const { spec } of group) {
        const targets = spec.at('ports').items.map(targetOf);
        // A number works without being declared, so it is in doubt only where the pods declare others.
        const lost = targets.filter(({ value, text, number }) => !declared.has(value) && (text || (number && theirs)));
        for (const at of lost)
          yield {
            at,
            message: `leads to port ${at.value}, which its pods do not declare`,
            remedy: `Correct targetPort, or list the port in the container.${theirs}`,
            // Beside a port that works, it may be meant for a container that a webhook adds.
            severity: !(at.text && lost.length === targets.length) ? 'warning' : undefined,
          };
      }
    }
  },
};
