import type { Project } from '../../config/project.js';
import { deliveryOf } from '../../delivery/choose.js';
import { wasMadeBy } from '../../delivery/namespaces.js';
import { inPhases } from '../../delivery/phases.js';
import { deleteObjects } from '../../delivery/prune.js';
import { type ClusterReader, ignoreForbidden } from '../../kubernetes/cluster.js';
import { type KubeObject, nameOf, type ObjectRef, refOf } from '../../kubernetes/objects/object.js';
import { leaseOf } from '../../release/lock.js';
import type { LockedRelease } from '../../release/locked-release.js';
import { recordOf, recordSecretsOf } from '../../release/record.js';
import { deleteRecordSecrets, listRecordSecrets } from '../../release/record-secrets.js';
import { pause } from '../../system/abort.js';
import { ShipError, UsageError } from '../../system/errors.js';
import type { Logger } from '../../system/logger.js';
import { formatDuration, someOf } from '../../system/quantities.js';
import type { Context } from '../../tasks/run-context.js';
import { Clients, type Setting } from '../deploy/clients.js';
import { type DestroyPlan, type Left, planDestroy, readNamespace } from './plan.js';

const POLL_MS = 250;

export type Destroyed = {
  outcome: 'destroyed' | 'planned' | 'unchanged';
  /** As `context staging, namespace billing`. */
  where: string;
  deleted: ObjectRef[];
  left: Left[];
};

export async function checkDestroyable({ environment }: Project): Promise<void> {
  if ((await deliveryOf(environment)).direct) return;
  throw new UsageError({
    reason: 'NotDestroyable',
    message: `with "delivery: ${environment.delivery}", ship applies nothing to ${environment.name}, so it removes nothing`,
    remedy: 'Remove the manifests from Git, or delete the application in whatever deploys them.',
  });
}

/** Removes what the release applied, then its record, then its lock, so that a run that is killed can be repeated. */
export async function destroy(setting: Omit<Setting, 'steps' | 'warn'>, dryRun: boolean, logger: Logger) {
  const clients = new Clients({ ...setting, steps: [], warn: logger.warn });
  try {
    return await destroyWith(clients, dryRun, logger);
  } finally {
    await clients.locked?.lock.free();
    clients.close();
  }
}

async function destroyWith(clients: Clients, dryRun: boolean, logger: Logger): Promise<Destroyed> {
  const reading = clients.read(logger);
  const [cluster, release] = await Promise.all([reading.cluster(), clients.release()]);
  const { deadlineMs } = reading.project.environment;
  const where = `context ${cluster.identity.context}, namespace ${release.namespace}`;
  const [record, lease, home] = await Promise.all([
    cluster.get(recordOf(release), logger),
    cluster.get(leaseOf(release), logger),
    readNamespace(cluster, release.namespace, logger),
  ]);
  const ownHome = typeof home === 'object' && wasMadeBy(home, release) ? home : undefined;
  // Taking the lock would make the namespace.
  if (!record && !lease && !ownHome) return { outcome: 'unchanged', where, deleted: [], left: [] };
  if (ownHome?.metadata.deletionTimestamp) {
    if (!dryRun) await untilGone(cluster, [ownHome], Date.now(), deadlineMs, logger);
    return { outcome: dryRun ? 'planned' : 'destroyed', where, deleted: [refOf(ownHome)], left: [] };
  }

  const locked = dryRun ? undefined : await clients.lock(logger);
  const plan = await planDestroy(release, reading);
  const { objects, namespaces, left, refusal } = plan;
  const deleted = [...inPhases(objects).reverse().flat(), ...namespaces].map(refOf);
  if (!locked) {
    if (refusal) logger.warn(`destroying would be refused: ${refusal.message}`);
    return { outcome: 'planned', where, deleted, left };
  }
  if (refusal) throw new ShipError(refusal);
  await remove(plan, locked, clients.write(logger));
  return { outcome: record || deleted.length > 0 ? 'destroyed' : 'unchanged', where, deleted, left };
}

async function remove(
  { objects, namespaces, left }: DestroyPlan,
  locked: LockedRelease,
  context: Context,
): Promise<void> {
  const { cluster, release, record } = locked;
  const { delivery, deadlineMs } = context.project.environment;
  const start = Date.now();
  const removeAll = async (some: KubeObject[], awaited: KubeObject[]) => {
    if (some.length > 0) context.progress(`deleting ${someOf(some.map(nameOf))}`);
    await deleteObjects(cluster, some, context);
    await untilGone(cluster, awaited, start, deadlineMs, context);
  };
  // Should this run be cut off and a deploy follow, the Jobs must run again.
  if (record.inventory.some(({ ran }) => ran))
    await locked.writeInventory(record.inventory.map(({ ran: _ran, ...item }) => item));

  if (delivery === 'helm') await (await import('../../delivery/helm/delivery.js')).uninstall(left, context);
  for (const phase of inPhases(objects).reverse()) {
    // What has a finalizer goes first: the operator that lifts it may be in the same phase.
    const held = phase.filter(({ metadata }) => metadata.finalizers?.length);
    await removeAll(held, held);
    await removeAll(
      phase.filter(({ metadata }) => !metadata.finalizers?.length),
      [],
    );
  }

  // The release's own namespace takes the record and the lock with it, so it is asked for last.
  const home = namespaces.filter(({ metadata }) => metadata.name === release.namespace);
  await removeAll(
    namespaces.filter((namespace) => !home.includes(namespace)),
    home.length > 0 ? [] : namespaces,
  );
  if (home.length > 0) return removeAll(home, namespaces);
  await cluster.delete(recordOf(release), context);
  const parts = await listRecordSecrets(cluster, release).catch(
    (error: unknown) => ignoreForbidden(error) ?? recordSecretsOf(record.history).flat(),
  );
  await deleteRecordSecrets(cluster, release, parts);
  await cluster.delete(leaseOf(release), context);
}

async function untilGone(
  cluster: ClusterReader,
  objects: KubeObject[],
  start: number,
  deadlineMs: number,
  logger: Logger,
) {
  for (let rest = objects; rest.length > 0; ) {
    const found = await Promise.all(rest.map((object) => cluster.get(refOf(object), logger)));
    rest = found.flatMap((live, index) => (live && live.metadata.uid === rest[index]?.metadata.uid ? live : []));
    const [first] = rest;
    if (!first) return;
    if (Date.now() - start > deadlineMs) {
      const { finalizers = [] } = first.metadata;
      throw new ShipError({
        reason: 'DeadlineExceeded',
        object: nameOf(first),
        message: `is still being deleted after ${formatDuration(deadlineMs)}${finalizers.length > 0 ? `, and waits for ${someOf(finalizers)}` : ''}`,
        remedy: 'Find in its status and finalizers what holds it, then run ship destroy again.',
      });
    }
    logger.progress(`waiting for ${someOf(rest.map(nameOf))} to go`);
    await pause(POLL_MS, logger.signal);
  }
}
