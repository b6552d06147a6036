import { RESOURCES } from '../../capacity/resources.js';
import { containerName, type Rule } from '../rule.js';

export const requests: Rule = {
  name: 'requests',
  severity: 'warning',
  summary: 'A container requests neither CPU nor memory',
  asks: (release) => release.limitRanges(),
  *check(release) {
    for (const { containers, shared, qos } of release.admitted().values()) {
      if (RESOURCES.some((resource) => shared.requests[resource] || shared.limits[resource])) continue;
      for (const { container, runs, requests } of containers) {
        if (!runs || requests.cpu || requests.memory) continue;
        const harm =
          qos === 'BestEffort' ? 'its pod is BestEffort, and is evicted first' : 'no node keeps any room for it';
        yield {
          at: container.at('resources'),
          message: `${containerName(container)} has no requests: ${harm}`,
          remedy: 'Set resources.requests.cpu and memory to what it usually uses.',
        };
      }
    }
  },
};
