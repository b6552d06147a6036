import { absenceOf } from '../references/absence.js';
import type { Release } from '../release.js';
import type { Rule } from '../rule.js';

export const hpaTarget: Rule = {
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
