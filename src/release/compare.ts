import { ApiError, type ClusterReader } from '../cluster/cluster.js';
import { sameContent } from '../manifests/diff.js';
import { type KubeObject, refOf, typeOf, valueAt } from '../objects/object.js';
import type { Call } from '../process/call.js';
import type { Change } from './change.js';
import { standsAsApplied } from './drift.js';
import { hashOf } from './marks.js';
import { fieldsTaken, needsInheriting, restoreOf, withoutLeftovers } from './ownership.js';
import { ownsReplicas, replicasOf, withReplicas } from './replicas.js';
import { withLiveImages } from './stand-ins.js';

export type Comparing = {
  /** As ship would apply it, without `replicas` where it is autoscaled. */
  wanted: KubeObject;
  live?: KubeObject;
  /** Present where an HPA targets the object: the `replicas` in its manifest. */
  autoscaled?: { replicas: unknown };
  /** Why the server cannot be asked. */
  unchecked?: string;
  /** References of images that are not built yet. */
  unbuilt: readonly string[];
};

/** `change` is absent where the object stands as wanted. A refused object is still a change, so that it can be shown. */
export type Compared = { change?: Change; refusal?: ApiError };

export const isJob = (subject: { apiVersion: string; kind: string }) => typeOf(subject) === 'Job.batch';

export function hasCondition(object: KubeObject | undefined, type: string): boolean {
  const conditions = valueAt(object, ['status', 'conditions']);
  return Array.isArray(conditions) && conditions.some((one) => one?.type === type && one.status === 'True');
}

/** What applying one object would do, by the server's own dry run where the answer is not already certain. */
export async function compare(comparing: Comparing, cluster: ClusterReader, call: Call): Promise<Compared> {
  const { wanted, live, autoscaled } = comparing;
  if (!live)
    return compareNew(autoscaled ? withReplicas(wanted, autoscaled.replicas) : wanted, comparing, cluster, call);
  if (isJob(live) && hasCondition(live, 'Failed')) return compareReplaced(comparing, cluster, call);
  if (standsAsApplied(wanted, live)) return {};

  const inherits = needsInheriting(live);
  const handsOver = autoscaled !== undefined && (inherits || ownsReplicas(live));
  const standIn = withLiveImages(handsOver ? withReplicas(wanted, replicasOf(live)) : wanted, live, comparing.unbuilt);
  const { tried, refusal } = await attempt(standIn.object, comparing, cluster, call);
  if (isJob(live) && refusal?.status === 422) return compareReplaced(comparing, cluster, call);

  const restore = restoreOf(live, tried);
  const after = tried ? standIn.undo(withoutLeftovers(live, tried)) : wanted;
  const before = tried ? live : restore;
  if (!refusal && hashOf(live) === hashOf(wanted) && sameContent(before, after)) return {};
  const change: Change = {
    ...refOf(wanted),
    action: 'update',
    object: wanted,
    restore: autoscaled ? withReplicas(restore, undefined) : restore,
    first: [...(inherits ? ['inherit-fields' as const] : []), ...(handsOver ? ['hand-over-replicas' as const] : [])],
    before,
    after,
    taken: tried && fieldsTaken(live, tried),
    unchecked: comparing.unchecked,
  };
  return { change, refusal };
}

async function compareNew(
  object: KubeObject,
  comparing: Comparing,
  cluster: ClusterReader,
  call: Call,
): Promise<Compared> {
  const { refusal } = await attempt(object, comparing, cluster, call);
  return {
    change: { ...refOf(object), action: 'create', object, after: object, unchecked: comparing.unchecked },
    refusal,
  };
}

// A Job's template is immutable, so the new one is tried under another name.
async function compareReplaced(comparing: Comparing, cluster: ClusterReader, call: Call): Promise<Compared> {
  const { wanted, live, unchecked } = comparing;
  const renamed = { ...wanted, metadata: { ...wanted.metadata, name: `ship-${hashOf(wanted)}` } };
  const { refusal } = await attempt(renamed, comparing, cluster, call);
  const before = live && restoreOf(live, undefined);
  return {
    change: { ...refOf(wanted), action: 'update', object: wanted, first: ['delete'], before, after: wanted, unchecked },
    refusal,
  };
}

async function attempt(object: KubeObject, { unchecked }: Comparing, cluster: ClusterReader, call: Call) {
  if (unchecked) return {};
  try {
    return { tried: await cluster.tryApply(object, call) };
  } catch (error) {
    if (error instanceof ApiError && ![401, 429].includes(error.status)) return { refusal: error };
    throw error;
  }
}
