import pLimit from 'p-limit';
import { inheritFields, migrateApiVersion } from '../../kubernetes/apply/managed-fields-migration.js';
import type { Cluster } from '../../kubernetes/cluster.js';
import { type KubeObject, nameOf, type ObjectRef, refOf, typeOf } from '../../kubernetes/objects/object.js';
import { CRD } from '../../kubernetes/objects/ownership-labels.js';
import { holds } from '../../kubernetes/objects/status.js';
import { until } from '../../kubernetes/until.js';
import { nameConflict } from '../../rollout/kinds/crd.js';
import { subjectOf } from '../../rollout/subject.js';
import type { Subject } from '../../rollout/verdict.js';
import { ShipError, Unanswered } from '../../system/errors.js';
import type { Call, Logger } from '../../system/logger.js';
import { retry } from '../../system/retry.js';
import type { Change } from '../change.js';
import { inPhases } from '../phases.js';
import { retryRefusalMs } from '../prerequisites.js';
import { makeRoomFor } from '../replace.js';

const IN_FLIGHT = 32;

/** Applies the creations and updates, phase by phase. When it settles, no write is still on its way. */
export async function applyChanges(
  cluster: Cluster,
  changes: readonly Change[],
  { signal, progress }: Logger,
): Promise<Subject[]> {
  const writes = changes.flatMap((change) => (change.object ? [{ ...change, object: change.object }] : []));
  const limit = pLimit(IN_FLIGHT);
  const stored: Subject[] = [];
  const errors: unknown[] = [];

  for (const phase of inPhases(writes)) {
    await limit.map(phase, async (change) => {
      const { object, first = [] } = change;
      if (errors.length > 0 || signal.aborted) return;
      try {
        const when = (error: unknown, elapsedMs: number) => elapsedMs < retryRefusalMs(error, change);
        const write = () => applyOne(cluster, object, first, { signal });
        stored.push(
          subjectOf(
            await retry(write, { when, signal, waitMs: (failures) => Math.min(25 * 2 ** failures, 500) }),
            true,
          ),
        );
        if (stored.length % 100 === 0) progress(`${stored.length} of ${writes.length} objects`);
      } catch (error) {
        errors.push(
          error instanceof ShipError && !(error instanceof Unanswered)
            ? new ShipError({ stage: 'admitted', object: nameOf(object), ...error.failure }, { cause: error })
            : error,
        );
      }
    });
    if (errors.length > 0) throw errors.find((error) => error instanceof Unanswered) ?? errors[0];
    signal.throwIfAborted();
  }
  return stored;
}

export async function applyOne(
  cluster: Cluster,
  object: KubeObject,
  first: NonNullable<Change['first']>,
  call: Call,
): Promise<KubeObject> {
  const ref = refOf(object);
  const autoscaled = first.includes('hand-over-replicas');
  if (first.includes('migrate-api-version')) await migrateApiVersion(cluster, object, call);
  if (autoscaled || first.includes('inherit-fields')) await inheritFields(cluster, object, { ...call, autoscaled });
  if (first.includes('delete')) await makeRoomFor(cluster, object, call);

  const stored = await cluster.apply(object, call);
  if (typeOf(object) === CRD && !holds(stored, 'Established')) await establish(cluster, ref, call);
  return stored;
}

async function establish(cluster: Cluster, crd: ObjectRef, call: Call): Promise<void> {
  const isDecided = (live?: KubeObject) => Boolean(live && (holds(live, 'Established') || nameConflict(live)));
  const decided = await until(cluster, crd, 'established', isDecided, call);
  const conflict = decided && nameConflict(decided);
  if (conflict) throw new ShipError(conflict);
}
