import { isDeepStrictEqual } from 'node:util';
import { standsAsApplied } from '../../kubernetes/apply/drift.js';
import { type Attempt, attempt, dryRunApply } from '../../kubernetes/apply/dry-run.js';
import type { ApiError, ClusterReader } from '../../kubernetes/cluster.js';
import { type KubeObject, refOf } from '../../kubernetes/objects/object.js';
import { hashOf, isShared, sameMarks } from '../../kubernetes/objects/ownership-labels.js';
import { isJob, podTemplateOf, withReplicas } from '../../kubernetes/objects/pods.js';
import { sameContent } from '../../kubernetes/objects/server-set.js';
import { holds } from '../../kubernetes/objects/status.js';
import type { Call } from '../../system/logger.js';
import type { Change } from '../change.js';
import { shown } from '../change.js';
import { withLiveImages } from '../unbuilt-images.js';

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

/** What applying one object would do, by the server's own dry run where the answer is not already certain. */
export async function compare(comparing: Comparing, cluster: ClusterReader, call: Call): Promise<Compared> {
  const { wanted, live, autoscaled, unchecked } = comparing;
  const server = unchecked ? undefined : cluster;
  const tryNew = async (object: KubeObject): Promise<Attempt> => (server ? attempt(server.tryApply(object, call)) : {});
  const change = { ...refOf(wanted), object: wanted, unchecked };
  if (!live) {
    const object = autoscaled ? withReplicas(wanted, autoscaled.replicas) : wanted;
    return { change: { ...change, action: 'create', object, after: object }, refusal: (await tryNew(object)).refusal };
  }

  // A Job's template is immutable, so the new one is tried under another name.
  const replaced = async (after: KubeObject): Promise<Compared> => ({
    change: { ...change, action: 'update', first: ['delete'], before: shown(live), after: shown(after) },
    refusal: (await tryNew({ ...wanted, metadata: { ...wanted.metadata, name: `ship-${hashOf(wanted)}` } })).refusal,
  });
  if (isJob(live) && (holds(live, 'Failed') || live.metadata.deletionTimestamp))
    return replaced((await dryRunApply({ wanted, live }, undefined, call)).after);
  if (standsAsApplied(wanted, live)) return {};

  const standIn = withLiveImages(wanted, live, comparing.unbuilt);
  const { restore, inherits, taken, refusal, ...predicted } = await dryRunApply(
    { wanted: standIn.object, live, autoscaled: autoscaled !== undefined },
    server,
    call,
  );
  const after = standIn.undo(predicted.after);
  if (isJob(live) && (refusal?.status === 422 || !isDeepStrictEqual(podTemplateOf(live), podTemplateOf(after))))
    return replaced(after);
  // Whoever may only read a Namespace can still list it, as long as it has what the manifest asks for.
  const marksStand = sameMarks(live, wanted) || (isShared(live) && !server);
  if (!refusal && marksStand && sameContent(live, after)) return {};
  const first: Change['first'] = inherits ? [autoscaled ? 'hand-over-replicas' : 'inherit-fields'] : [];
  return {
    change: { ...change, action: 'update', restore, first, before: shown(live), after: shown(after), taken },
    refusal,
  };
}
