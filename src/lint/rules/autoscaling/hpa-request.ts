import { nameOf } from '../../../kubernetes/objects/object.js';
import { requestFor } from '../../capacity/resources.js';
import { containerName, type Rule } from '../rule.js';

export const hpaRequest: Rule = {
  name: 'hpa-request',
  severity: 'warning',
  summary: 'An HPA aims at a percentage of a request that a container lacks',
  asks: (release) => release.limitRanges(),
  *check(release) {
    for (const autoscaler of release.autoscalers) {
      const workload = release.targetOf(autoscaler);
      const pod = workload && release.admitted().get(workload);
      if (!pod) continue;
      for (const { at, resource, container: name, percent } of autoscaler.utilizations) {
        if (requestFor(pod, resource, name)) continue;
        const lacking = pod.containers.find(({ runs, requests }) => runs && !requests[resource]);
        const which = name || !lacking ? `container ${name ?? ''}` : containerName(lacking.container);
        yield {
          at,
          message: `aims at ${percent}% of a ${resource} request that ${which} of ${nameOf(workload.object)} lacks, so it cannot scale on it`,
          remedy: 'Give every container that request, or aim at an averageValue.',
        };
      }
    }
  },
};
