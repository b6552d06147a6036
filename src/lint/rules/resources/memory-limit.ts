import { containerName, type Rule } from '../rule.js';

export const memoryLimit: Rule = {
  name: 'memory-limit',
  severity: 'warning',
  summary: 'A container has no memory limit',
  asks: (release) => release.limitRanges(),
  *check(release) {
    for (const { containers, shared } of release.admitted().values()) {
      for (const { container, runs, limits } of containers) {
        if (!runs || limits.memory || shared.limits.memory) continue;
        yield {
          at: container.at('resources', 'limits'),
          message: `${containerName(container)} has no memory limit, so a leak takes its node's memory from other pods`,
          remedy: 'Set resources.limits.memory above the most that it should use.',
        };
      }
    }
  },
};
