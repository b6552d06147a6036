import type { KubeObject } from '../../kubernetes/objects/object.js';
import { isShared, otherOwner, type ReleaseId } from '../../kubernetes/objects/ownership-labels.js';

const [NAME, HOME] = ['meta.helm.sh/release-name', 'meta.helm.sh/release-namespace'] as const;

/** Whether it has the annotations by which Helm knows the release's own. */
export function isOf({ metadata: { annotations = {} } }: KubeObject, { name, namespace }: ReleaseId): boolean {
  return annotations[NAME] === name && annotations[HOME] === namespace;
}

/** Who else says that `live` is theirs. */
export function ownerOf(live: KubeObject, wanted: KubeObject | undefined, release: ReleaseId): string | undefined {
  const { [NAME]: name, [HOME]: home, ...annotations } = live.metadata.annotations ?? {};
  if (name && !isOf(live, release)) return `the Helm release "${name}" of the namespace ${home}`;
  return isShared(live)
    ? undefined
    : otherOwner({ ...live, metadata: { ...live.metadata, annotations } }, wanted, release);
}
