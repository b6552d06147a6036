import type { Field } from '../../kubernetes/objects/field.js';
import { chooseFrom } from '../../system/nearest.js';
import { OVERCOMMIT_QUESTIONS, operatorOf } from '../capacity/overcommit.js';
import { amountOf, RESOURCES } from '../capacity/resources.js';
import { runningContainers } from './probes.js';
import { containerName, type Rule } from './rule.js';

const requests: Rule = {
  /** One from a limit or a LimitRange counts. */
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

const memoryLimit: Rule = {
  /** One from a LimitRange counts. */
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

const requestAboveLimit: Rule = {
  name: 'request-above-limit',
  severity: 'error',
  summary: 'A request is above its limit',
  refusedByServer: true,
  *check({ workloads }) {
    for (const container of workloads.flatMap(({ containers }) => containers)) {
      for (const at of container.at('resources', 'requests').members) {
        const limit = container.at('resources', 'limits', at.key);
        if ((at.quantity ?? 0) <= (limit.quantity ?? Infinity) || isInThousandths(limit)) continue;
        yield {
          at,
          message: `${containerName(container)} requests ${at.value} of ${at.key}, above its limit of ${limit.value}, which the cluster refuses`,
          remedy: 'Lower the request, or raise the limit.',
        };
      }
    }
  },
};

const LEAST_MILLICORES = 500;

const cpuThrottling: Rule = {
  name: 'cpu-throttling',
  severity: 'note',
  summary: 'A CPU limit is under 500m, low enough to throttle',
  *check(release) {
    for (const container of runningContainers(release)) {
      const at = container.at('resources', 'limits', 'cpu');
      const millicores = amountOf(at, 'cpu');
      if (!millicores || millicores >= LEAST_MILLICORES) continue;
      yield {
        at,
        message: `${containerName(container)} may run for ${millicores / 10} ms in every 100, and is then paused, even on an idle node`,
        remedy: 'Raise the CPU limit, or keep the request alone.',
      };
    }
  },
};

/** The API server itself writes 1.2Gi as 1288490188800m, so the size counts too. */
const isInThousandths = ({ key, text, quantity = 0 }: Field) =>
  key === 'memory' && Boolean(text?.endsWith('m')) && quantity > 0 && quantity < 2 ** 20;

const memoryUnit: Rule = {
  /** A warning for a request. */
  name: 'memory-unit',
  severity: 'error',
  summary: 'Memory is written in m, which is thousandths of a byte',
  *check({ workloads }) {
    for (const container of workloads.flatMap(({ containers }) => containers)) {
      for (const side of ['requests', 'limits']) {
        const at = container.at('resources', side, 'memory');
        if (!isInThousandths(at)) continue;
        const harm = side === 'limits' ? 'no process can start in that' : 'no node keeps room for it';
        yield {
          at,
          message: `${containerName(container)} has ${at.text} of memory in its ${side}, which is ${at.quantity} bytes: ${harm}`,
          remedy: `Write ${at.text?.slice(0, -1)}Mi.`,
          severity: side === 'requests' ? 'warning' : undefined,
        };
      }
    }
  },
};

const overcommitClass: Rule = {
  /** A warning on a Namespace, and where the manifests have other classes and no cluster is asked. */
  name: 'overcommit-class',
  severity: 'error',
  summary: 'A pod or a Namespace names an overcommit class that does not exist, or to no effect',
  asks: (release) => (release.workloads.length + release.all('Namespace').length > 0 ? OVERCOMMIT_QUESTIONS : []),
  *check(release) {
    const { label, classes, certain } = operatorOf(release.objects, release.answers);
    if (!certain && classes.size === 0) return;
    const names = [...classes.keys()];
    const remedyFor = (name: string) =>
      names.length > 0 ? chooseFrom(name, names) : 'Create the class, or remove the label.';
    const unknown = certain ? 'does not exist' : 'is not in these manifests';

    for (const { labels } of release.workloads) {
      const at = labels.at(label);
      if (!at.text || classes.has(at.text)) continue;
      yield {
        at,
        message: `the overcommit class ${at.text} ${unknown}, and the operator refuses pods that name an unknown one`,
        remedy: remedyFor(at.text),
        severity: !certain || release.circumstances.othersMaySupply ? 'warning' : undefined,
      };
    }
    const hasDefault = [...classes.values()].some((spec) => spec.at('isDefault').value === true);
    for (const namespace of release.all('Namespace')) {
      const at = namespace.at('metadata', 'labels', label);
      if (at.text && !classes.has(at.text))
        yield {
          at,
          message: `the overcommit class ${at.text} ${unknown}, and an unknown one leaves requests as they are`,
          remedy: remedyFor(at.text),
          severity: 'warning',
        };
      else if (at.text && certain && !hasDefault)
        yield {
          at,
          message: "a namespace's overcommit class does nothing while no class is the default",
          remedy: 'Set isDefault on one class, or put the label on the pods.',
          severity: 'warning',
        };
    }
  },
};

export const RESOURCE_RULES = [requests, memoryLimit, requestAboveLimit, cpuThrottling, memoryUnit, overcommitClass];
