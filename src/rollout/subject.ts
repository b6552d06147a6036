import { extract } from '../kubernetes/apply/field-sets.js';
import { entriesOf, fieldsIn } from '../kubernetes/apply/ownership.js';
import { type KubeObject, refOf } from '../kubernetes/objects/object.js';
import { podTemplateOf } from '../kubernetes/objects/pods.js';
import { contentHash, valueAt } from '../system/data.js';
import { memoizeWeakly } from '../system/once.js';
import type { Subject } from './verdict.js';

/** What to follow of an object that the API server returned. `written`: this run stored it. */
export function subjectOf(stored: KubeObject, written: boolean): Subject {
  if (!written) return refOf(stored);
  const template = deployedTemplateHash(stored);
  const replicas = valueAt(stored, ['spec', 'replicas']);
  // Some kinds, such as Service, count no generations.
  return {
    ...refOf(stored),
    generation: stored.metadata.generation ?? 0,
    ...(template && { template }),
    ...(typeof replicas === 'number' && { replicas }),
  };
}

/**
 * Of the template's fields that belong to whoever set its images. A controller that adds a variable or an annotation
 * leaves it the same; one that changes a deployed value takes that field over, and so changes it.
 */
export function deployedTemplateHash(workload: KubeObject): string | undefined {
  const deployers = entriesOf(workload).filter(({ fieldsV1 }) => JSON.stringify(fieldsV1 ?? {}).includes('"f:image"'));
  if (deployers.length === 0 || !templateHash(workload)) return templateHash(workload);
  return hashOf({
    ...(extract(workload, fieldsIn(deployers)) as KubeObject),
    kind: workload.kind,
    apiVersion: workload.apiVersion,
  });
}

/** Equal for a workload and for the ReplicaSet or ControllerRevision that was made from its template. */
export const templateHash = memoizeWeakly(hashOf);

function hashOf(object: KubeObject): string | undefined {
  if (object.kind === 'Pod') return undefined;
  const template = podTemplateOf(object.kind === 'ControllerRevision' ? (Object(object.data) as KubeObject) : object);
  if (!template) return undefined;
  const { labels, annotations } = template.metadata ?? {};
  return contentHash([{ ...labels, 'pod-template-hash': undefined }, annotations, template.spec]);
}
