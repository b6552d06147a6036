import type { Field } from '../../kubernetes/objects/field.js';
import { canonicalJson } from '../../system/data.js';
import { containerName, type Release, type Rule } from './rule.js';
import { portsOf } from './services.js';

export const runningContainers = ({ workloads }: Release) => workloads.flatMap(({ running }) => running);

const probesOf = (container: Field) =>
  ['startupProbe', 'readinessProbe', 'livenessProbe'].map((key) => container.at(key)).filter(({ present }) => present);

/** What the probe does, as opposed to when. */
const handlerOf = (probe: Field) =>
  ['httpGet', 'tcpSocket', 'grpc', 'exec'].map((key) => probe.at(key)).find(({ present }) => present);

// Kubernetes reads 0 as "the default" here.
const periodOf = (probe: Field) => probe.at('periodSeconds').number || 10;

/** The seconds from a container's start until the probe gives up on it. */
export const budgetOf = (probe: Field) =>
  (probe.at('initialDelaySeconds').number ?? 0) + (probe.at('failureThreshold').number || 3) * periodOf(probe);

/** The number of the port that a probe calls, where it can be told. */
function portNumberOf(probe: Field, container: Field): number | undefined {
  const port = handlerOf(probe)?.at('port');
  if (!port?.text) return port?.number;
  const named = container.at('ports').items.find((declared) => declared.at('name').text === port.text);
  return named?.at('containerPort').number;
}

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

const livenessEqualsReadiness: Rule = {
  name: 'liveness-equals-readiness',
  severity: 'warning',
  summary: 'The liveness probe makes the same check as the readiness probe, and waits no longer',
  *check(release) {
    for (const container of runningContainers(release)) {
      const [liveness, readiness] = ['livenessProbe', 'readinessProbe'].map((key) => {
        const at = container.at(key);
        return { at, handler: handlerOf(at), gracePeriod: (at.at('failureThreshold').number || 3) * periodOf(at) };
      });
      if (!liveness?.handler || !readiness?.handler || liveness.gracePeriod > readiness.gracePeriod) continue;
      if (liveness.handler.key !== readiness.handler.key) continue;
      if (canonicalJson(liveness.handler.value) !== canonicalJson(readiness.handler.value)) continue;
      yield {
        at: liveness.at,
        message: `${containerName(container)} has one check for liveness and readiness, so a busy pod is restarted, not rested`,
        remedy: 'Aim liveness at a check of the process alone, or give it a higher failureThreshold.',
      };
    }
  },
};

const DEPENDENCY_PATH =
  /(^|[^a-z])(ready|readyz|readiness|deep|deps|dependencies|db|database|upstreams?)([^a-z]|$)|^\/actuator\/health\/?$/i;
const OWN_HOST = /^(localhost|127\.0\.0\.1|::1|0\.0\.0\.0)$/;

const livenessDependency: Rule = {
  /** Such as `/ready`, `/health/db` or `/actuator/health`. */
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

const LEAST_SECONDS = 30;

const livenessBudget: Rule = {
  /** That time is `initialDelaySeconds + failureThreshold × periodSeconds`. */
  name: 'liveness-budget',
  severity: 'warning',
  summary: 'The liveness probe gives a container under 30 s to start, and there is no startup probe',
  *check(release) {
    for (const container of runningContainers(release)) {
      const at = container.at('livenessProbe');
      if (!at.present || container.at('startupProbe').present || budgetOf(at) >= LEAST_SECONDS) continue;
      yield {
        at,
        message: `${containerName(container)} is killed unless it answers within ${budgetOf(at)} s of starting, which a busy node may not allow`,
        remedy: 'Add a startupProbe, or raise initialDelaySeconds + failureThreshold × periodSeconds to 30.',
      };
    }
  },
};

const probeTimeout: Rule = {
  name: 'probe-timeout',
  severity: 'warning',
  summary: "A probe's timeout is longer than its period",
  *check(release) {
    for (const container of runningContainers(release)) {
      for (const probe of probesOf(container)) {
        const at = probe.at('timeoutSeconds');
        if ((at.number ?? 1) <= periodOf(probe)) continue;
        yield {
          at,
          message: `the ${probe.key} of ${containerName(container)} waits ${at.number ?? 1} s but is due every ${periodOf(probe)} s, so a hang is noticed later than it seems`,
          remedy: 'Keep timeoutSeconds at or below periodSeconds.',
        };
      }
    }
  },
};

const probePort: Rule = {
  /** A warning for liveness, and for a number that the pod does not declare. */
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

const probeTrafficPort: Rule = {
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

export const PROBE_RULES = [
  readinessProbe,
  livenessEqualsReadiness,
  livenessDependency,
  livenessBudget,
  probeTimeout,
  probePort,
  probeTrafficPort,
];
