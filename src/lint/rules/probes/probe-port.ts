import { containerName, type Rule } from '../rule.js';
import { portsOf } from '../services.js';
import { handlerOf, probesOf } from './probe.js';

export const probePort: Rule = {
  name: 'probe-port',
  severity: 'error',
  summary: 'A probe calls a port that the container lacks',
  *check({ workloads }) {
    for (const { running } of workloads) {
      // A name is looked up in the container; a number reaches any container of the pod.
      const ofPod = new Set(running.flatMap(portsOf));
      for (const container of running) {
        const own = portsOf(container);
        const doubted = new Set<number>();
        for (const probe of probesOf(container)) {
          const handler = handlerOf(probe);
          if (!handler || handler.at('host').text) continue;
          const at = handler.at('port');
          const subject = `the ${probe.key} of ${containerName(container)}`;
          if (at.text && !/^\d+$/.test(at.text) && !own.includes(at.text))
            yield {
              at,
              message: `${subject} calls the port "${at.text}", and the container has none of that name`,
              remedy: 'Give a containerPort that name, or probe the port by its number.',
              // The kubelet never acts on a liveness probe that it cannot run.
              severity: probe.key === 'livenessProbe' ? 'warning' : undefined,
            };
          else if (at.number && own.length > 0 && !ofPod.has(at.number) && !doubted.has(at.number)) {
            doubted.add(at.number);
            yield {
              at,
              message: `${subject} calls port ${at.number}, which the pod does not declare`,
              remedy: 'Correct the number, or list it under ports if the container does listen there.',
              severity: 'warning',
            };
          }
        }
      }
    }
  },
};
