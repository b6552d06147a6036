import { isDeepStrictEqual } from 'node:util';
import { standsAsApplied } from '../../kubernetes/apply/drift.js';
import { type Attempt, attempt, dryRunApply } from '../../kubernetes/apply/dry-run.js';
import { withoutDuplicates } from '../../kubernetes/apply/duplicates.js';
import { ignoredPaths, staysHeadless, withoutInjected } from '../../kubernetes/apply/kept-values.js';
import { formerManagerOf } from '../../kubernetes/apply/managed-fields-migration.js';
import { dryRunnerOf } from '../../kubernetes/apply/schema.js';
import type { ApiError, ClusterReader } from '../../kubernetes/cluster.js';
import { type KubeObject, refOf } from '../../kubernetes/objects/object.js';
import { hashOf, isShared, sameMarks } from '../../kubernetes/objects/ownership-labels.js';
import { isJob, podTemplateOf, replicasOf, withReplicas } from '../../kubernetes/objects/pods.js';
import { sameContent } from '../../kubernetes/objects/server-set.js';
import { holds } from '../../kubernetes/objects/status.js';
import type { Call } from '../../system/logger.js';
import { someOf } from '../../system/quantities.js';
import { type Change, shown } from '../change.js';
import { settled } from '../placement.js';
import { isImmutable, mayReplace } from '../replace.js';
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
  const { live, autoscaled, unchecked } = comparing;
  const wanted = withoutInjected(comparing.wanted, live);
  const server = dryRunnerOf(cluster, unchecked);
  const tryNew = async (object: KubeObject): Promise<Attempt> => (server ? attempt(server.tryApply(object, call)) : {});
  const change = { ...refOf(wanted), object: wanted, unchecked };
  if (!live) {
    const object = autoscaled ? withReplicas(wanted, autoscaled.replicas) : wanted;
    return { change: { ...change, action: 'create', object, after: object }, refusal: (await tryNew(object)).refusal };
  }

  async function replaced(after: KubeObject): Promise<Compared> {
    const object = autoscaled ? withReplicas(comparing.wanted, replicasOf(live)) : comparing.wanted;
    // The new one is tried under another name. The old one still holds its ports and addresses.
    const { refusal } = await tryNew({ ...object, metadata: { ...object.metadata, name: `ship-${hashOf(object)}` } });
    // Putting an old Job back would run it again.
    const restore = live && !isJob(live) ? withoutDuplicates(settled(live, live.metadata.namespace)).object : undefined;
    return {
      change: {
        ...change,
        action: 'update',
        object,
        restore,
        first: ['delete'],
        before: live && shown(live),
        after: shown(after),
      },
      refusal: refusal?.message.includes('already allocated') ? undefined : refusal,
    };
  }
  if (isJob(live) && (holds(live, 'Failed') || live.metadata.deletionTimestamp))
    return replaced((await dryRunApply({ wanted, live }, undefined, call)).after);
  const isHeadless = staysHeadless(wanted, live);
  if (isHeadless && mayReplace(wanted, live)) return replaced(wanted);
  if (standsAsApplied(wanted, live)) return {};

  const standIn = withLiveImages(wanted, live, comparing.unbuilt);
  const { restore, inherits, migrates, taken, refusal, ...predicted } = await dryRunApply(
    { wanted: standIn.object, live, autoscaled: autoscaled !== undefined },
    server,
    call,
  );
  const after = standIn.undo(predicted.after);
  if (isJob(live) && (refusal?.status === 422 || !isDeepStrictEqual(podTemplateOf(live), podTemplateOf(after))))
    return replaced(after);
  if (isImmutable(refusal) && mayReplace(wanted, live)) return replaced(after);
  // Whoever may only read a Namespace can still list it, as long as it has what the manifest asks for.
  const marksStand = sameMarks(live, wanted) || (isShared(live) && unchecked !== undefined);
  if (!refusal && marksStand && sameContent(live, after)) return {};
  const first: Change['first'] = inherits ? [autoscaled ? 'hand-over-replicas' : 'inherit-fields'] : [];
  if (migrates) first.push('migrate-api-version');
  const ignored = refusal ? [] : ignoredPaths(wanted, live, after);
  const notes = [...taken];
  if (ignored.length > 0) notes.push(`keeps its ${someOf(ignored)}: the server ignores the manifest's value`);
  if (isHeadless)
    notes.push(
      'stays headless, since the server keeps its clusterIP. The annotation ship/replace: "true" has it made again',
    );
  return {
    change: {
      ...change,
      action: 'update',
      restore,
      first,
      before: shown(live),
      after: shown(after),
      notes,
      taken,
      formerManager: formerManagerOf(live),
    },
    refusal,
  };
}
