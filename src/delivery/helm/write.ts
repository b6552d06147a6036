import { isDeepStrictEqual } from 'node:util';
import { isWithin } from '../../kubernetes/apply/drift.js';
import { withoutDuplicates } from '../../kubernetes/apply/duplicates.js';
import { extract, isLeaf, omit } from '../../kubernetes/apply/field-sets.js';
import type { FieldSet, KubeObject } from '../../kubernetes/objects/object.js';
import { containersOf, podTemplateOf } from '../../kubernetes/objects/pods.js';
import { sameContent } from '../../kubernetes/objects/server-set.js';
import { mergeValues, type Values } from '../../manifests/chart/values.js';
import type { Trial } from './dry-run.js';
import { staleDefaults } from './managed-fields.js';

/** One object that Helm is to write, as the chart has it. Helm must not touch the fields that are `left`. */
export type Write = Trial & { left: FieldSet };

export const hasDuplicates = (object: KubeObject | undefined) =>
  object !== undefined && withoutDuplicates(object).repeated.length > 0;

/** A patch leaves a list alone that does not change, and ruins one that does while it has a key twice. */
export function keepsDuplicates({ wanted, stored, live, serverSide }: Write): boolean {
  const listsOf = (object: KubeObject | undefined) => {
    const template = object && podTemplateOf(object);
    const inContainers = containersOf(template).map(({ env, ports }) => [env, ports]);
    return [template?.spec?.imagePullSecrets, template?.spec?.hostAliases, inContainers];
  };
  return !serverSide && hasDuplicates(live) && isDeepStrictEqual(listsOf(wanted), listsOf(stored));
}

/** What Helm gets in the place of `object`, which is one rendering or another of the write's. */
export function forHelm(object: KubeObject, write: Write): KubeObject {
  const single = keepsDuplicates(write) ? object : withoutDuplicates(object).object;
  return isLeaf(write.left) ? single : (omit(single, write.left) as KubeObject);
}

export function trialOf(write: Write): Trial {
  return { ...write, wanted: forHelm(write.wanted, write), stored: write.stored && forHelm(write.stored, write) };
}

/** What Helm is to take for the object's last state. A patch removes what this has and the new one lacks. */
export function baselineOf(write: Write): KubeObject | undefined {
  const { wanted, stored, live, serverSide } = trialOf(write);
  const stale = live && !serverSide ? staleDefaults(live, wanted, stored) : {};
  return stored && !isLeaf(stale) ? (mergeValues(stored, extract(live, stale) as Values) as KubeObject) : stored;
}

export function isUnchanged(write: Write): boolean {
  return sameContent(write.stored, write.wanted) && isWithin(forHelm(write.wanted, write), write.live);
}
