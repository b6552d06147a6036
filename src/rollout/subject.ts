import { type KubeObject, refOf } from '../kubernetes/objects/object.js';
import { podTemplateOf } from '../kubernetes/objects/pods.js';
import { contentHash } from '../system/hash.js';
import type { Subject } from './verdict.js';

/** What to follow of an object that the API server returned. `written`: this run stored it. */
export function subjectOf(stored: KubeObject, written: boolean): Subject {
  if (!written) return refOf(stored);
  const template = templateHash(stored);
  // Some kinds, such as Service, count no generations.
  return { ...refOf(stored), generation: stored.metadata.generation ?? 0, ...(template && { template }) };
}

const hashes = new WeakMap<KubeObject, string | undefined>();

/** Equal for a workload and for the ReplicaSet or ControllerRevision that was made from its template. */
export function templateHash(object: KubeObject): string | undefined {
  if (!hashes.has(object)) hashes.set(object, hashOf(object));
  return hashes.get(object);
}

function hashOf(object: KubeObject): string | undefined {
  if (object.kind === 'Pod') return undefined;
  const template = podTemplateOf(object.kind === 'ControllerRevision' ? (Object(object.data) as KubeObject) : object);
  if (!template) return undefined;
  const { labels, annotations } = template.metadata ?? {};
  return contentHash([{ ...labels, 'pod-template-hash': undefined }, annotations, template.spec]);
}
