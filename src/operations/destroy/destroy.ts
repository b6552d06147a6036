import { isDirect, type Project } from '../../config/project.js';
import { wasMadeBy } from '../../delivery/namespaces.js';
import { inDeletionOrder } from '../../delivery/phases.js';
import { deleteObjects } from '../../delivery/prune.js';
import type { Target } from '../../delivery/target.js';
import { type Cluster, ignoreForbidden } from '../../kubernetes/cluster.js';
import { type KubeObject, nameOf, type ObjectRef, refOf } from '../../kubernetes/objects/object.js';
import { otherEnvironment } from '../../release/environment.js';
import { heldFailure, holdIn } from '../../release/hold.js';
import { leaseOf } from '../../release/lock.js';
import type { LockedRelease } from '../../release/locked-release.js';
import { recordOf, recordSecretsOf } from '../../release/record.js';
import { deleteRecordSecrets, listRecordSecrets } from '../../release/record-secrets.js';
import { pause } from '../../system/abort.js';
import { ShipError, UsageError, usage } from '../../system/errors.js';
import { formatDuration, someOf } from '../../system/quantities.js';
import { targetIn } from '../../tasks/delivery.js';
import { type BuiltInTask, stepOf } from '../../tasks/roles.js';
import type { Setting } from '../clients.js';
import { type Control, type Performed, perform } from '../perform.js';
import { Run } from '../run.js';
import { type DeleteHooks, describeDeleteHooks, findDeleteHooks, NO_HOOKS, runDeleteHooks } from './hooks.js';
import { type DestroyPlan, type Left, planDestroy, readNamespace } from './plan.js';

const POLL_MS = 250;

export type Destroyed = {
  outcome: 'destroyed' | 'planned' | 'unchanged';
  /** As `context staging, namespace billing`. */
  where: string;
  deleted: ObjectRef[];
  left: Left[];
  /** As `Job/backup (pre-delete)`. */
  hooks: string[];
};

export type DestroyFlags = { deleteData?: boolean; hooks?: boolean };

export function checkDestroyable({ environment }: Project): void {
  if (isDirect(environment)) return;
  throw new UsageError({
    reason: 'NotDestroyable',
    message: `with "delivery: ${environment.delivery}", ship applies nothing to ${environment.name}, so it removes nothing`,
    remedy: 'Remove the manifests from Git, or delete the application in whatever deploys them.',
  });
}

/** Removes what the release applied, then its record, then its lock, so that a run that is killed can be repeated. */
export async function destroy(
  request: Setting & Control,
  { deleteData = false, hooks: runsHooks = true, companions = [] }: DestroyFlags & { companions?: string[] } = {},
): Promise<Performed & { destroyed?: Destroyed }> {
  const { name, release } = request.project.environment;
  if (!runsHooks && request.project.environment.delivery === 'helm')
    throw usage('--no-hooks is for delivery: apply', `Run helm uninstall ${release} --no-hooks, then ship destroy.`);
  const values: { destroyed?: Destroyed } = {};
  const task: BuiltInTask<
    Record<never, never>,
    DestroyPlan & { destroyed: Destroyed; hooks: DeleteHooks },
    typeof values
  > = {
    name: 'destroy',
    needs: [],
    gives: ['destroyed'],
    roles: { access: ['cluster-read', 'cluster-write'], lock: true },
    async plan(_inputs, context) {
      const target = await targetIn(context);
      const where = `context ${target.cluster.identity.context}, namespace ${target.release.namespace}`;
      const { record, exists, going } = await findRemains(target);
      const { delivery } = context.project.environment;
      const plan: DestroyPlan =
        exists && !going
          ? await planDestroy(
              {
                isHelm: delivery === 'helm',
                deleteData,
                companions: { names: companions, stillThere: request.dryRun },
              },
              {
                ...target,
                live: await context.live(),
                past: await context.past(),
              },
            )
          : { objects: [], namespaces: going ? [going] : [], left: [] };
      const hold = holdIn(record);
      if (hold) plan.refusal = heldFailure(hold, context.project.environment);
      if (record && !going)
        plan.refusal = (await otherEnvironment((await context.past()).record, context)) ?? plan.refusal;
      const hooks =
        record && !going && runsHooks ? await findDeleteHooks((await context.past()).record, target) : NO_HOOKS;
      const deleted = [...inDeletionOrder(plan.objects).flat(), ...plan.namespaces].map(refOf);
      const outcome = !exists
        ? 'unchanged'
        : request.dryRun
          ? 'planned'
          : record || deleted.length > 0
            ? 'destroyed'
            : 'unchanged';
      const destroyed = { outcome, where, deleted, left: plan.left, hooks: describeDeleteHooks(hooks) } as const;
      return {
        plan: { ...plan, destroyed, hooks },
        predicted: { destroyed },
        cautions: plan.refusal && [`destroying would be refused: ${plan.refusal.message}`],
      };
    },
    async run({ destroyed, ...plan }, context) {
      if (plan.refusal) throw new ShipError(plan.refusal);
      const [target, { locked }] = [await targetIn(context), run.session];
      if (locked) await remove(plan, locked, context.project.environment.delivery === 'helm', target);
      else await untilGone(plan.namespaces, Date.now(), target);
      return { destroyed };
    },
  };
  const run: Run = new Run({
    ...{ ...request, values, steps: [stepOf(task)], title: `${release} in ${name}`, intent: { action: 'destroy' } },
    needsLock: async (context) => findRemains(await targetIn(context)).then(({ exists, going }) => exists && !going),
  });
  return { ...(await perform(run, { undo: false })), ...values };
}

/** `going` is the release's own namespace, where an earlier destroy has got as far as deleting it. */
async function findRemains({ cluster, release, signal }: Target) {
  const [record, lease, home] = await Promise.all([
    cluster.get(recordOf(release), { signal }),
    cluster.get(leaseOf(release), { signal }),
    readNamespace(cluster, release.namespace, { signal }),
  ]);
  const own = typeof home === 'object' && wasMadeBy(home, release) ? home : undefined;
  return { record, exists: Boolean(record || lease || own), going: own?.metadata.deletionTimestamp ? own : undefined };
}

async function remove(
  { objects, namespaces, left, hooks }: DestroyPlan & { hooks: DeleteHooks },
  locked: LockedRelease,
  isHelm: boolean,
  target: Target<Cluster>,
): Promise<void> {
  const { cluster, release, record } = locked;
  await runDeleteHooks(hooks, 'pre', target);
  let start = Date.now();
  const removeAll = async (some: KubeObject[], awaited: KubeObject[]) => {
    if (some.length > 0) target.progress(`deleting ${someOf(some.map(nameOf))}`);
    await deleteObjects(cluster, some, target);
    await untilGone(awaited, start, target);
  };
  // Should this run be cut off and a deploy follow, the Jobs must run again.
  if (record.inventory.some(({ ran }) => ran))
    await locked.store({ inventory: record.inventory.map(({ ran: _ran, ...item }) => item) });

  if (isHelm) await (await import('../../delivery/helm/operations.js')).uninstall(left, target);
  for (const phase of inDeletionOrder(objects)) {
    // What has a finalizer goes first: the operator that lifts it may be in the same phase.
    const held = phase.filter(({ metadata }) => metadata.finalizers?.length);
    await removeAll(held, held);
    await removeAll(
      phase.filter(({ metadata }) => !metadata.finalizers?.length),
      [],
    );
  }

  if (hooks.post.length > 0) {
    await untilGone(objects, start, target);
    await runDeleteHooks(hooks, 'post', target);
    start = Date.now();
  }

  // The release's own namespace takes the record and the lock with it, so it is asked for last.
  const home = namespaces.filter(({ metadata }) => metadata.name === release.namespace);
  await removeAll(
    namespaces.filter((namespace) => !home.includes(namespace)),
    home.length > 0 ? [] : namespaces,
  );
  if (home.length > 0) {
    await removeAll(home, []);
    // The lease goes well before a namespace with pods has, and renewing it would count that as a lost lock.
    await locked.lock.free();
    return untilGone(namespaces, start, target);
  }
  await cluster.delete(recordOf(release), target);
  const parts = await listRecordSecrets(cluster, release).catch(
    (error: unknown) => ignoreForbidden(error) ?? recordSecretsOf(record.history).flat(),
  );
  await deleteRecordSecrets(cluster, release, parts);
  await cluster.delete(leaseOf(release), target);
}

async function untilGone(objects: KubeObject[], start: number, { cluster, deadlineMs, signal, progress }: Target) {
  for (let rest = objects; rest.length > 0; ) {
    const found = await Promise.all(rest.map((object) => cluster.get(refOf(object), { signal })));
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
    progress(`waiting for ${someOf(rest.map(nameOf))} to go`);
    await pause(POLL_MS, signal);
  }
}
