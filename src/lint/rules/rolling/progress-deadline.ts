import type { Field } from '../../../kubernetes/objects/field.js';
import { budgetOf } from '../probes/probe.js';
import type { Rule } from '../rule.js';

export const progressDeadline: Rule = {
  name: 'progress-deadline',
  severity: 'warning',
  summary: 'progressDeadlineSeconds is shorter than the time that a pod is given to start',
  *check({ workloads }) {
    for (const { type, spec, running } of workloads) {
      if (type !== 'Deployment.apps' && type !== 'Rollout.argoproj.io') continue;
      const at = spec.at('progressDeadlineSeconds');
      const deadline = at.number ?? 600;
      const budget = running.reduce((most, container) => Math.max(most, startupOf(container)), 0);
      if (deadline >= budget) continue;
      yield {
        at,
        message: `its rollout counts as failed after ${deadline} s, though its probes give a pod ${budget} s to start`,
        remedy: 'Raise progressDeadlineSeconds above the time to pull the image and start.',
      };
    }
  },
};

function startupOf(container: Field): number {
  const startup = container.at('startupProbe');
  const readiness = container.at('readinessProbe', 'initialDelaySeconds').number ?? 0;
  return Math.max(readiness, startup.present ? budgetOf(startup) : 0);
}
