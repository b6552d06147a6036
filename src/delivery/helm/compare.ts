import { isWithin } from '../../kubernetes/apply/drift.js';
import { ApiError, type ClusterReader } from '../../kubernetes/cluster.js';
import { groupOf, type KubeObject, refOf, typeOf } from '../../kubernetes/objects/object.js';
import type { ReleaseId } from '../../kubernetes/objects/ownership-labels.js';
import { replicasOf, withReplicas } from '../../kubernetes/objects/pods.js';
import { sameContent } from '../../kubernetes/objects/server-set.js';
import { mergeValues } from '../../manifests/chart/values.js';
import { valueAt } from '../../system/data.js';
import type { Call } from '../../system/logger.js';
import type { Change } from '../change.js';
import { withLiveImages } from '../unbuilt-images.js';

export type Comparing = {
  wanted: KubeObject;
  /** As Helm's current revision has it. */
  stored?: KubeObject;
  live?: KubeObject;
  autoscaled: boolean;
  /** Helm applies this release on the server's side. */
  serverSide: boolean;
  /** Why the server cannot be asked. */
  unchecked?: string;
  /** References of images that are not built yet. */
  unbuilt: readonly string[];
};

/** The annotations by which Helm knows its own. */
export const helmMarks = ({ name, namespace }: ReleaseId) => ({
  'meta.helm.sh/release-name': name,
  'meta.helm.sh/release-namespace': namespace,
});

export function isOf(live: KubeObject, release: ReleaseId): boolean {
  return Object.entries(helmMarks(release)).every(([key, value]) => live.metadata.annotations?.[key] === value);
}

/** What an upgrade would do to one object. No `change` where it is as Helm stored it, and has not drifted. */
export async function compare(
  comparing: Comparing,
  cluster: ClusterReader,
  call: Call,
): Promise<{ change?: Change; refusal?: ApiError }> {
  const { wanted, stored, live, autoscaled, serverSide, unbuilt } = comparing;
  const asStored = sameContent(stored, wanted);
  // A Job that has run may have been cleaned up.
  if (!live && asStored && typeOf(wanted) === 'Job.batch') return {};
  const scaled =
    autoscaled && live && replicasOf(wanted) !== undefined ? withReplicas(wanted, replicasOf(live)) : wanted;
  // On the client's side Helm does not look at a live custom resource, so it could not fix one.
  const fixes = serverSide || !/\./.test(groupOf(wanted)) || groupOf(wanted).endsWith('.k8s.io');
  if (live && asStored && (!fixes || isWithin(scaled, live))) return {};

  const standIn = live && withLiveImages(scaled, live, unbuilt);
  const answer = comparing.unchecked
    ? undefined
    : await cluster.tryApply(standIn?.object ?? wanted, call).catch((error: unknown) => {
        if (error instanceof ApiError && ![401, 429].includes(error.status)) return error;
        throw error;
      });
  const [tried, refused] = answer instanceof ApiError ? [undefined, answer] : [answer, undefined];
  const excuse = refused && excuseFor(refused, comparing);
  const result = (action: 'create' | 'update', before: KubeObject | undefined, after: KubeObject) => ({
    change: { ...refOf(wanted), action, object: wanted, before, after, unchecked: comparing.unchecked ?? excuse },
    refusal: excuse ? undefined : refused,
  });
  if (!live) return result('create', undefined, wanted);
  if (stored && !asStored) return result('update', stored, wanted);
  if (asStored && tried && sameContent(live, tried)) return {};
  return result('update', live, tried && standIn ? standIn.undo(tried) : (mergeValues(live, scaled) as KubeObject));
}

/** Unlike Helm, the dry run keeps the fields that have left the chart. */
function excuseFor({ status, message }: ApiError, { stored, wanted }: Comparing): string | undefined {
  const isForGood = /immutable|Forbidden: updates/.test(message);
  return status === 422 && !isForGood && losesField(stored, wanted) ? 'only Helm can remove its old fields' : undefined;
}

function losesField(stored: unknown, wanted: unknown): boolean {
  if (typeof stored !== 'object' || stored === null) return false;
  return Object.entries(stored).some(
    ([key, value]) => valueAt(wanted, [key]) === undefined || losesField(value, valueAt(wanted, [key])),
  );
}
