import { containerName, type Rule } from '../rule.js';
import { runningContainers } from './probe.js';

const DEPENDENCY_PATH =
  /(^|[^a-z])(ready|readyz|readiness|deep|deps|dependencies|db|database|upstreams?)([^a-z]|$)|^\/actuator\/health\/?$/i;
const OWN_HOST = /^(localhost|127\.0\.0\.1|::1|0\.0\.0\.0)$/;

export const livenessDependency: Rule = {
  name: 'liveness-dependency',
  severity: 'warning',
  summary: 'The liveness probe is aimed at another host, or at a path that by its name checks dependencies',
  *check(release) {
    for (const container of runningContainers(release)) {
      const probe = container.at('livenessProbe');
      const path = probe.at('httpGet', 'path');
      // A query may hold a token.
      const [route = ''] = (path.text ?? '').split('?');
      const host = [probe.at('httpGet', 'host'), probe.at('tcpSocket', 'host')].find(
        ({ text }) => text && !OWN_HOST.test(text),
      );
      if (!host && (!DEPENDENCY_PATH.test(route) || /\/live(ness|z)?\b/i.test(route))) continue;
      yield {
        at: host ?? path,
        message: `${containerName(container)} takes its liveness from ${host?.text ?? route}: a dependency's blip would restart every pod`,
        remedy: 'Let liveness check the process alone, and leave dependencies to the readiness probe.',
      };
    }
  },
};
