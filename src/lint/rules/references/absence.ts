import type { ObjectRef } from '../../../kubernetes/objects/object.js';
import type { Release } from '../release.js';

/** `words` follow "which". */
export type Absence = { how: 'pruned' | 'absent' | 'unasked'; words: string };

/** Undefined where the object will be there, or the cluster would not say: most likely it then is. */
export function absenceOf(ref: ObjectRef, release: Release): Absence | undefined {
  if (release.isPruned(ref)) return { how: 'pruned', words: 'has left the manifests, so this release deletes it' };
  const found = release.find(ref);
  if (found === null)
    return { how: 'absent', words: `is neither in this release nor in the namespace ${ref.namespace}` };
  return found || release.online ? undefined : { how: 'unasked', words: 'is not in these manifests' };
}
