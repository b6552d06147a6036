import type { KubeObject } from '../../kubernetes/objects/object.js';
import {
  belongsToHelm,
  HELM_MARKS,
  isShared,
  otherOwner,
  type ReleaseId,
} from '../../kubernetes/objects/ownership-labels.js';

const [NAME, HOME] = HELM_MARKS;

/** Who else says that `live` is theirs. */
export function ownerOf(live: KubeObject, wanted: KubeObject | undefined, release: ReleaseId): string | undefined {
  const { [NAME]: name, [HOME]: home, ...annotations } = live.metadata.annotations ?? {};
  if (name && !belongsToHelm(live, release)) return `the Helm release "${name}" of the namespace ${home}`;
  return isShared(live)
    ? undefined
    : otherOwner({ ...live, metadata: { ...live.metadata, annotations } }, wanted, release);
}
