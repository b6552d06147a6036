import type { Cluster } from '../../kubernetes/cluster.js';
import { nameOf, type ObjectRef } from '../../kubernetes/objects/object.js';
import { pause } from '../../system/abort.js';
import { someOf } from '../../system/quantities.js';
import { deleteObjects } from '../prune.js';
import type { Target } from '../target.js';
import { canaryPodsOf, isCanaryOf } from './objects.js';

const LONGEST_MS = 60_000;
const AGAIN_MS = 250;

/** Deletes those of `refs` that are this release's canary, and waits for its pods to go. Resolves to their names. */
export async function removeCanaries(refs: readonly ObjectRef[], target: Target<Cluster>): Promise<string[]> {
  const { cluster, release, signal } = target;
  const live = await Promise.all(refs.map((ref) => cluster.get(ref, { signal })));
  const own = live.flatMap((object) => (object && isCanaryOf(object, release) ? object : []));
  await deleteObjects(cluster, own, { signal });

  const endsAt = performance.now() + Math.min(LONGEST_MS, target.deadlineMs);
  for (const deployment of own.filter(({ kind }) => kind === 'Deployment')) {
    const { namespace } = deployment.metadata;
    const query = { apiVersion: 'v1', kind: 'Pod', namespace, labelSelector: canaryPodsOf(deployment) };
    let pods = await cluster.list(query, { signal });
    for (; pods.length > 0 && performance.now() < endsAt; pods = await cluster.list(query, { signal })) {
      target.progress(`waiting for the pods of ${nameOf(deployment)} to stop`);
      await pause(AGAIN_MS, signal);
    }
    if (pods.length > 0)
      target.warn(`${nameOf(deployment)} is deleted, but ${someOf(pods.map(nameOf))} has not stopped yet`);
  }
  return own.map(nameOf);
}
