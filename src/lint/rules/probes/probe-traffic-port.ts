import { containerName, type Rule } from '../rule.js';
import { portNumberOf, probesOf } from './probe.js';

export const probeTrafficPort: Rule = {
  name: 'probe-traffic-port',
  severity: 'note',
  summary: 'Probes share the port that takes the traffic',
  *check({ serving }) {
    for (const { containers, targets } of serving.values()) {
      for (const container of containers) {
        const isTargeted = (number: number | undefined) =>
          number !== undefined &&
          (targets.has(number) ||
            container
              .at('ports')
              .items.some((port) => port.at('containerPort').number === number && targets.has(port.at('name').text)));
        const at = probesOf(container).find((probe) => isTargeted(portNumberOf(probe, container)));
        if (!at) continue;
        yield {
          at,
          message: `${containerName(container)} is probed on its traffic port, where probes queue behind requests under load`,
          remedy: 'Answer probes on a port of their own.',
        };
      }
    }
  },
};
