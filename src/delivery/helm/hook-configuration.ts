import { isWithin } from '../../kubernetes/apply/drift.js';
import { type Cluster, hasStatus, retryOnConflict } from '../../kubernetes/cluster.js';
import { type KubeObject, keyOf, nameOf, refOf } from '../../kubernetes/objects/object.js';
import { isNeverDeleted } from '../../kubernetes/objects/ownership-labels.js';
import { sameContent } from '../../kubernetes/objects/server-set.js';
import { hookObjectsOf, objectsOf, type Revision } from '../../manifests/chart/history.js';
import { hooksOf } from '../../manifests/chart/output.js';
import { makeRoomFor } from '../replace.js';
import type { Target } from '../target.js';
import { runsPods } from './hooks.js';
import { byKey, placed, readNow } from './records.js';

const isUpgraded = (hook: KubeObject) => hooksOf(hook).some((event) => event.endsWith('-upgrade'));

/** Whether `hook` outlasts its run, and an upgrade to `later` may have written over it. */
export function mayBeOverwritten(hook: KubeObject, later: KubeObject | undefined): boolean {
  const isRemoved = String(hook.metadata.annotations?.['helm.sh/hook-delete-policy']).includes('hook-succeeded');
  if (runsPods(hook) || isNeverDeleted(hook) || isRemoved || !later) return false;
  // One that only an install writes may hold a password, which each later revision draws anew and never uses.
  return hooksOf(later).length === 0 || isUpgraded(later);
}

/** A rollback runs no upgrade hook, so Helm would leave the configuration that the hooks of `since` wrote. */
export async function restoreHookConfiguration(to: Revision, since: Revision[], target: Target<Cluster>) {
  const { cluster } = target;
  const written = since.flatMap((revision) => [...objectsOf(revision), ...hookObjectsOf(revision)]);
  const [hooks, later] = await Promise.all([
    placed(hookObjectsOf(to), target),
    placed(written.toReversed(), target).then(byKey),
  ]);
  const candidates = hooks.filter((hook) => mayBeOverwritten(hook, later.get(keyOf(hook))));
  const live = await readNow(candidates.map(refOf), target);
  const due = candidates.filter(
    (hook) => !sameContent(hook, later.get(keyOf(hook))) || !isWithin(hook, live.get(keyOf(hook))),
  );
  async function putBack(hook: KubeObject) {
    const found = await cluster.get(refOf(hook), target);
    if (!found) return cluster.create(hook, target);
    const metadata = { ...hook.metadata, resourceVersion: found.metadata.resourceVersion };
    return cluster.replace({ ...hook, metadata }, target).catch(async (error: unknown) => {
      if (!hasStatus(error, 403, 422)) throw error;
      // Helm itself makes a hook anew, which an immutable one needs.
      await makeRoomFor(cluster, hook, target);
      return cluster.create(hook, target);
    });
  }
  const restored = due.map((hook) =>
    retryOnConflict(() => putBack(hook)).then(
      () => [hook],
      (error: unknown) => {
        if (!hasStatus(error, 400, 403, 422)) throw error;
        target.warn(`the hook ${nameOf(hook)} does not go back: ${error.message}`);
        return [];
      },
    ),
  );
  return (await Promise.all(restored)).flat();
}
