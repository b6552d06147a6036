import { containerName, type Rule } from '../rule.js';

export const readinessProbe: Rule = {
  name: 'readiness-probe',
  severity: 'warning',
  summary: 'A container behind a Service has no readiness probe',
  *check({ serving }) {
    for (const { containers } of serving.values()) {
      const [first, ...rest] = containers;
      // One probe holds back the whole pod.
      if (!first || [first, ...rest].some((container) => container.at('readinessProbe').present)) continue;
      yield {
        at: first,
        message: `${containerName(first)} has no readiness probe, so it gets traffic before it can answer`,
        remedy: 'Add a readinessProbe that passes once the container can serve.',
      };
    }
  },
};
