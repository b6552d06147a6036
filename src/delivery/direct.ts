import type { Project } from '../config/project.js';
import { type Access, hasStatus } from '../kubernetes/cluster.js';
import type { ObjectRef } from '../kubernetes/objects/object.js';
import { isNeverDeleted } from '../kubernetes/objects/ownership-labels.js';
import { bumpInput } from '../manifests/input.js';
import { render } from '../manifests/render.js';
import type { Past } from '../release/record.js';
import { accessToCheck } from '../rollout/checks/checks.js';
import { follow } from '../rollout/follow.js';
import type { Verdict } from '../rollout/verdict.js';
import { failureOf } from '../system/errors.js';
import { accessFailure, accessToDelete, accessToDeploy, accessToRecord, deniedOf } from './access.js';
import type { Delivery } from './delivery.js';
import { firstChecksumRule } from './first-checksum.js';
import type { LiveObjects } from './live.js';
import type { AskedNamespace } from './namespaces.js';
import { place } from './placement.js';
import { leftBehind } from './prune.js';
import { findStaleConfigPods } from './stale-config-pods.js';
import type { Target, Transfers, UndoTarget } from './target.js';

/** What a delivery that writes to the cluster is opened with. The rest is read only where it is needed. */
export type DirectTarget = UndoTarget &
  Transfers & {
    project: Project;
    asked: AskedNamespace;
    live: LiveObjects;
    past(): Promise<Past>;
  };

/** The parts that `apply` and `helm` have in common. `more` is what the delivery needs besides ship's lock and record. */
export function directDelivery(target: DirectTarget, more: Access[] = []) {
  const { cluster, release, live } = target;
  return {
    isHere: true,
    async preflight({ writes, checks }) {
      const { context } = cluster.identity;
      const where = `context ${context}, namespace ${release.namespace}`;
      const toCheck = await accessToCheck(checks, release.namespace, cluster, target);
      const needed = [...accessToRecord(release.namespace), ...more, ...toCheck];
      if ((await deniedOf(cluster, needed, target)).length === 0 || !writes) return { where };
      // The run will stop before validate, so this is the one chance to list the rest.
      const rest = await accessToObjects(target).catch(() => []);
      return { where, refusal: accessFailure(await deniedOf(cluster, [...needed, ...rest], target), context) };
    },
    firstChecksum: async () => firstChecksumRule(cluster, live, release.namespace, target),
    wait: async (subjects) => ({ subjects, verdicts: await follow(cluster, subjects, target) }),
  } satisfies Partial<Delivery>;
}

async function accessToObjects({
  project,
  cluster,
  release: { namespace },
  past,
  signal,
}: DirectTarget): Promise<Access[]> {
  const manifests = await render({ ...bumpInput(project, [], { signal, warn() {} }), namespace });
  const { placed } = await place(manifests, cluster, namespace, { signal });
  const objects = placed.map(({ object }) => object);
  const left = leftBehind((await past()).record.inventory, objects).filter((item) => !isNeverDeleted(item));
  return [...accessToDeploy(placed), ...(await accessToDelete(left, cluster, { signal }))];
}

/** The verdict on an undo that ship wrote to the cluster itself. */
export async function followRestored(restored: ObjectRef[], failedSince: number, target: Target): Promise<Verdict[]> {
  const { cluster } = target;
  try {
    return await follow(cluster, restored, { ...target, undoing: true });
  } finally {
    // Only now are the failed release's own pods on their way out. A pod on its configuration may also be why the verdict is bad.
    const warnings = await findStaleConfigPods(cluster, restored, failedSince, target).catch((error: unknown) =>
      target.signal.aborted || hasStatus(error, 403)
        ? []
        : [`could not look for pods that started on the failed configuration: ${failureOf(error).message}`],
    );
    for (const warning of warnings) target.warn(warning);
  }
}
