import { BUILT_IN_KINDS } from '../../../kubernetes/objects/built-in-kinds.js';
import { Field } from '../../../kubernetes/objects/field.js';
import { groupOf, type KubeObject, typeOf } from '../../../kubernetes/objects/object.js';
import { groupBy } from '../../../system/data.js';
import type { Release } from '../release.js';
import type { Problem, Rule } from '../rule.js';
import { removalOf } from './removals.js';

// Ship works with no older cluster.
const OLDEST_MINOR = 23;

export const unservedVersion: Rule = {
  name: 'unserved-version',
  severity: 'error',
  summary: 'The cluster does not serve an API version, or Kubernetes has removed it',
  *check(release) {
    const defined = new Set(
      release
        .all('CustomResourceDefinition.apiextensions.k8s.io')
        .map((crd) => `${crd.at('spec', 'names', 'kind').text}.${crd.at('spec', 'group').text}`),
    );
    for (const objects of groupBy(release.objects, ({ apiVersion, kind }) => `${apiVersion}/${kind}`).values()) {
      const [sample] = objects;
      const problem = sample && !defined.has(typeOf(sample)) && problemOf(sample, release);
      if (problem) for (const object of objects) yield { at: Field.of(object).at('apiVersion'), ...problem };
    }
  },
};

function problemOf(sample: KubeObject, { answers, circumstances }: Release): Omit<Problem, 'at'> | undefined {
  const { apiVersion, kind } = sample;
  const served = answers.serves(sample);
  const removal = removalOf(sample);
  if (removal)
    return {
      message: `Kubernetes 1.${removal.minor} and later do not serve ${kind} in ${apiVersion}`,
      remedy: removal.successor
        ? `Move to ${removal.successor}, and check its fields against that version.`
        : 'Remove it, and label the namespace for Pod Security admission.',
      severity: (served ?? removal.minor > OLDEST_MINOR) ? 'warning' : undefined,
    };
  if (served) return undefined;
  // No custom kind can have a group without a dot.
  const isBuiltIn = !groupOf(sample).includes('.');
  const homes = BUILT_IN_KINDS.filter((known) => known.kind === kind).map((known) => known.apiVersion);
  if (isBuiltIn && homes.length > 0 && !homes.includes(apiVersion))
    return { message: `Kubernetes has no ${kind} in ${apiVersion}`, remedy: `Write apiVersion: ${homes.at(-1)}.` };
  if (served === undefined) return undefined;
  return {
    message: `the cluster does not serve ${kind} in ${apiVersion}`,
    remedy: 'Check apiVersion and kind. A custom kind needs its CRD, in the cluster or in this release.',
    severity: !isBuiltIn && circumstances.othersMaySupply ? 'warning' : undefined,
  };
}
