import { chooseFrom } from '../../../system/nearest.js';
import { OVERCOMMIT_QUESTIONS, operatorOf } from '../../capacity/overcommit.js';
import type { Rule } from '../rule.js';

export const overcommitClass: Rule = {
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
