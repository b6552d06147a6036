import { withoutDuplicates } from '../../kubernetes/apply/duplicates.js';
import { type Cluster, hasStatus, retryOnConflict } from '../../kubernetes/cluster.js';
import { type KubeObject, nameOf, refOf } from '../../kubernetes/objects/object.js';
import { isJob } from '../../kubernetes/objects/pods.js';
import { isSecret } from '../../manifests/secrets.js';
import { someOf } from '../../system/quantities.js';
import { deleteObjects } from '../prune.js';
import type { Target } from '../target.js';
import { HELM, managedFieldsFor, staleDefaults } from './managed-fields.js';
import type { Plan } from './plan.js';
import { hasDuplicates, keepsDuplicates, trialOf, type Write } from './write.js';

/** The merge patch, of no effect by itself, without which Helm's write would go wrong. */
function preparationOf(write: Write, live: KubeObject): { spec?: unknown; metadata?: object } | undefined {
  const { wanted, stored } = trialOf(write);
  if (write.serverSide) {
    const managedFields = managedFieldsFor(live, write.left, staleDefaults(live, wanted, stored));
    return managedFields && { metadata: { managedFields } };
  }
  const isDue = hasDuplicates(live) && !keepsDuplicates(write) && !isJob(live) && live.kind !== 'Pod';
  return isDue ? { spec: withoutDuplicates(live).object.spec } : undefined;
}

export async function beforeHelm({ writes }: Plan, { cluster, signal }: Target<Cluster>): Promise<void> {
  const prepare = async (write: Write) => {
    const live = await cluster.get(refOf(write.wanted), { signal });
    const patch = live && preparationOf(write, live);
    if (!patch) return;
    const metadata = { ...patch.metadata, resourceVersion: live.metadata.resourceVersion };
    await cluster.patch(refOf(live), { ...patch, metadata }, { signal, manager: HELM });
  };
  const due = writes.filter((write) => write.live && preparationOf(write, write.live));
  await Promise.all(due.map((write) => retryOnConflict(() => prepare(write))));
}

/** Removes what Helm leaves: a key that was written as `stringData`, and an object that it missed or did not know. */
export async function afterHelm({ writes, obsolete }: Plan, target: Target<Cluster>): Promise<void> {
  const { cluster, signal } = target;
  const keysOf = (secret: KubeObject | undefined) => Object.keys(secret?.data ?? {});
  const removeKeys = async ({ wanted, stored, live }: Write) => {
    const gone = keysOf(stored).filter((key) => keysOf(live).includes(key) && !keysOf(wanted).includes(key));
    const data = Object.fromEntries(gone.map((key) => [key, null]));
    if (gone.length > 0) await cluster.patch(refOf(wanted), { data }, { signal, manager: HELM });
  };
  await Promise.all(writes.filter(({ wanted }) => isSecret(wanted)).map(removeKeys));
  await deleteObjects(cluster, obsolete, target).catch((error: unknown) => {
    if (!hasStatus(error, 403)) throw error;
    target.warn(`${someOf(obsolete.map(nameOf))} left the release, and may still be there: ${error.message}`);
  });
}
