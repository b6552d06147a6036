import { attempt } from '../../kubernetes/apply/dry-run.js';
import { withoutDuplicates } from '../../kubernetes/apply/duplicates.js';
import type { ClusterReader } from '../../kubernetes/cluster.js';
import { dueOn, type Hook, hookOf, isEphemeral, type Occasion } from '../../kubernetes/objects/hooks.js';
import { type KubeObject, keyOf, refOf } from '../../kubernetes/objects/object.js';
import { hashOf, marked, type ReleaseId } from '../../kubernetes/objects/ownership-labels.js';
import type { Call } from '../../system/logger.js';
import { type Change, refOfChange } from '../change.js';
import { LiveObjects } from '../live.js';
import { place, settled } from '../placement.js';
import type { Target } from '../target.js';
import type { Compared } from './compare.js';

type HookChange = Change & { object: KubeObject };

/** Makes the hook anew, in place of one that an earlier run left. */
export function hookChange(written: KubeObject, hook: Hook | undefined, release: ReleaseId): HookChange {
  const object = marked(withoutDuplicates(written).object, release);
  const first: Change['first'] = isEphemeral(hook) ? ['delete'] : [];
  return { ...refOf(object), action: 'create', object, after: object, first, hook };
}

/** The same with the server's word on it. Without `server` it is not asked. */
export async function tryHook(
  change: HookChange,
  live: KubeObject | undefined,
  server: ClusterReader | undefined,
  call: Call,
): Promise<Compared> {
  const { object, hook } = change;
  const trial = live ? { ...object, metadata: { ...object.metadata, name: `ship-${hashOf(object)}` } } : object;
  const { refusal } = server ? await attempt(server.tryApply(trial, call)) : {};
  // An object of the release that becomes a temporary hook must come back with an undo.
  const restore =
    live && hook?.life === 'temporary' && !isEphemeral(hookOf(live))
      ? settled(live, live.metadata.namespace)
      : undefined;
  return {
    change: { ...change, restore },
    refusal: refusal?.message.includes('already allocated') ? undefined : refusal,
  };
}

/** The hooks of an occasion on which nothing else is applied. What the release itself has made stays as it is. */
export async function hooksOn(
  occasion: Occasion,
  objects: readonly KubeObject[],
  target: Target,
): Promise<HookChange[]> {
  const { cluster, release } = target;
  const due = objects.filter((object) => dueOn(hookOf(object), occasion)).map((object) => ({ object }));
  const { placed } = await place(due, cluster, release.namespace, target);
  const changes = placed.map(({ object }) => hookChange(object, dueOn(hookOf(object), occasion), release));
  const deployed = changes.filter(
    ({ object, hook }) => !isEphemeral(hook) && dueOn(hookOf(object), 'install', 'upgrade'),
  );
  const live = await new LiveObjects(cluster, release.name).find(deployed.map(refOfChange), target);
  return changes.filter((change) => !live.has(keyOf(change)));
}
