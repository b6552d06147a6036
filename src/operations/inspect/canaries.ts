import { isDirect } from '../../config/project.js';
import { CANARY_LABEL, isCanaryOf } from '../../delivery/canary/objects.js';
import { ignoreForbidden } from '../../kubernetes/cluster.js';
import { nameOf, type ObjectRef, refOf, typeOf } from '../../kubernetes/objects/object.js';
import { heldBy, leaseOf } from '../../release/lock.js';
import type { ObjectHealth } from '../../rollout/examine.js';
import { distinct, valueAt } from '../../system/data.js';
import type { ReadContext } from '../../tasks/context.js';
import { targetIn } from '../../tasks/delivery.js';

/** `isLeft`: no run holds the lock, so none is judging it. */
export type LiveCanary = { ref: ObjectRef; serves: boolean; isLeft: boolean; message: string; remedy: string };

/** The canaries beside `subjects`, which are in no inventory. */
export async function findCanaries(subjects: readonly ObjectRef[], context: ReadContext): Promise<LiveCanary[]> {
  if (!isDirect(context.project.environment)) return [];
  const { cluster, release, signal } = await targetIn(context);
  const deployments = subjects.filter((one) => typeOf(one) === 'Deployment.apps');
  const lists = distinct(deployments.map(({ namespace = release.namespace }) => namespace)).map((namespace) =>
    cluster
      .list({ apiVersion: 'apps/v1', kind: 'Deployment', namespace, labelSelector: CANARY_LABEL }, { signal })
      .catch(ignoreForbidden),
  );
  const found = (await Promise.all(lists))
    .flatMap((list) => list ?? [])
    .filter((one) => isCanaryOf(one, release) && !one.metadata.deletionTimestamp);
  if (found.length === 0) return [];
  const holder = heldBy(await cluster.get(leaseOf(release), { signal }).catch(ignoreForbidden), cluster.now());
  return found.map((canary) => {
    const ref = refOf(canary);
    const serves = Number(valueAt(canary, ['status', 'readyReplicas'])) > 0;
    const whose = holder ? `of the run by ${holder}` : 'that a run left behind';
    return {
      ...{ ref, serves, isLeft: !holder },
      message: `${nameOf(ref)}, a canary ${whose}, is still ${serves ? 'taking requests' : 'there'}`,
      remedy: `To remove it: kubectl delete deployment ${ref.name} -n ${ref.namespace}`,
    };
  });
}

export const describeCanary = ({ message, remedy }: LiveCanary) => `${message}. ${remedy}`;

/** Ready pods do not make a canary healthy: its release has not passed. */
export function markCanaries(objects: ObjectHealth[], canaries: readonly LiveCanary[]): ObjectHealth[] {
  return objects.map((report) => {
    const canary = canaries.find(({ ref }) => nameOf(ref) === report.object && ref.namespace === report.namespace);
    if (!canary) return report;
    const marked = { ...report, warnings: [describeCanary(canary), ...(report.warnings ?? [])] };
    const { isLeft, serves, message, remedy } = canary;
    if (report.health === 'failing' || (isLeft && !serves)) return marked;
    if (!isLeft) return { ...marked, health: 'progressing' };
    const diagnosis = { stage: 'serving', reason: 'CanaryLeft', message, remedy } as const;
    return { ...marked, health: 'failing', diagnosis };
  });
}
