import { nameOf } from '../../kubernetes/objects/object.js';
import { groupBy } from '../../system/data.js';
import { requestFor } from '../capacity/resources.js';
import { absenceOf } from './pod-references.js';
import { containerName, type Release, type Rule } from './rule.js';

const hpaTarget: Rule = {
  name: 'hpa-target',
  severity: 'warning',
  summary: 'An HPA scales a workload that does not exist',
  asks: (release) => outsideTargets(release).map(({ ref }) => ref),
  *check(release) {
    for (const { at, ref } of outsideTargets(release)) {
      const absence = absenceOf(ref, release);
      if (!absence) continue;
      yield {
        at: at.at('name'),
        message: `scales ${ref.kind}/${ref.name}, which ${absence.words}`,
        remedy: "Put the workload's kind and name in scaleTargetRef.",
      };
    }
  },
};

function outsideTargets(release: Release) {
  return release.autoscalers.flatMap((autoscaler) => {
    const at = autoscaler.spec.at('scaleTargetRef');
    const [apiVersion = 'apps/v1', kind, name] = ['apiVersion', 'kind', 'name'].map((key) => at.at(key).text);
    if (!kind || !name || release.targetOf(autoscaler)) return [];
    const ref = { apiVersion, kind, name, namespace: autoscaler.namespace };
    return release.own(ref) ? [] : { at, ref };
  });
}

const hpaRequest: Rule = {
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

const hpaReplicas: Rule = {
  name: 'hpa-replicas',
  severity: 'warning',
  summary: 'A workload sets replicas beside an HPA',
  *check(release) {
    for (const [workload, autoscaler] of new Map(release.autoscalers.map((one) => [release.targetOf(one), one]))) {
      const at = workload?.spec.at('replicas');
      if (!at?.present) continue;
      yield {
        at,
        message: `sets replicas beside ${nameOf(autoscaler.object)}, so a sync by Argo CD, Flux, Helm or kubectl undoes its scaling`,
        remedy: "Remove replicas, and set the HPA's minReplicas.",
      };
    }
  },
};

const hpaDuplicate: Rule = {
  name: 'hpa-duplicate',
  severity: 'warning',
  summary: 'Two HPAs scale one workload',
  *check({ autoscalers }) {
    for (const [first, ...rest] of groupBy(autoscalers, ({ target }) => target).values()) {
      for (const { object, spec } of rest) {
        if (!first || first.object.metadata.name === object.metadata.name) continue;
        yield {
          at: spec.at('scaleTargetRef'),
          message: `scales the same workload as ${nameOf(first.object)}, so Kubernetes lets neither act`,
          remedy: 'Put all the metrics in one HPA, which follows the one that asks for most.',
        };
      }
    }
  },
};

const hpaRange: Rule = {
  name: 'hpa-range',
  severity: 'error',
  summary: "An HPA's minimum is above its maximum",
  refusedByServer: true,
  *check({ autoscalers }) {
    for (const { spec, least, most } of autoscalers) {
      if (least <= most) continue;
      yield {
        at: spec.at('minReplicas'),
        message: `minReplicas (${least}) is above maxReplicas (${most}), which the cluster refuses`,
        remedy: 'Lower minReplicas, or raise maxReplicas.',
      };
    }
  },
};

export const AUTOSCALING_RULES = [hpaTarget, hpaRequest, hpaReplicas, hpaDuplicate, hpaRange];
