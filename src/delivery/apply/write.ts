import { setMaxListeners } from 'node:events';
import pLimit from 'p-limit';
import { inheritFields } from '../../kubernetes/apply/managed-fields-migration.js';
import type { Cluster } from '../../kubernetes/cluster.js';
import { type KubeObject, nameOf, refOf, typeOf } from '../../kubernetes/objects/object.js';
import { CRD } from '../../kubernetes/objects/ownership-labels.js';
import { holds } from '../../kubernetes/objects/status.js';
import { until } from '../../kubernetes/until.js';
import { subjectOf } from '../../rollout/subject.js';
import type { Subject } from '../../rollout/verdict.js';
import { pause } from '../../system/abort.js';
import { ShipError } from '../../system/errors.js';
import type { Call, Logger } from '../../system/logger.js';
import type { Change } from '../change.js';
import { inPhases } from '../phases.js';
import { timeoutMs } from '../prerequisites.js';

const IN_FLIGHT = 32;
const LANDING_MS = 2000;

/** Applies the creations and updates, phase by phase. When it settles, no write is still on its way. */
export async function applyChanges(cluster: Cluster, changes: readonly Change[], logger: Logger): Promise<Subject[]> {
  const writes = changes.flatMap((change) => (change.object ? [{ ...change, object: change.object }] : []));
  const limit = pLimit(IN_FLIGHT);
  const stored: Subject[] = [];
  const errors: unknown[] = [];
  // A write that is cut off may still land, after the undo has looked. So those under way get a moment to finish.
  const landing = new AbortController();
  setMaxListeners(0, landing.signal);
  logger.signal.addEventListener('abort', () =>
    setTimeout(() => landing.abort(logger.signal.reason), LANDING_MS).unref(),
  );

  for (const phase of inPhases(writes)) {
    await limit.map(phase, async (change) => {
      const { object, first = [] } = change;
      if (errors.length > 0 || logger.signal.aborted) return;
      try {
        const write = () => applyOne(cluster, object, first, { signal: landing.signal });
        stored.push(subjectOf(await retryingRefusals(write, change, logger.signal), true));
        if (stored.length % 100 === 0) logger.progress(`${stored.length} of ${writes.length} objects`);
      } catch (error) {
        errors.push(
          error instanceof ShipError
            ? new ShipError({ stage: 'admitted', object: nameOf(object), ...error.failure }, { cause: error })
            : error,
        );
      }
    });
    logger.signal.throwIfAborted();
    if (errors.length > 0) throw errors[0];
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
  if (autoscaled || first.includes('inherit-fields')) await inheritFields(cluster, object, { ...call, autoscaled });
  // In the foreground, so that the old Job's pods never run beside the new one's.
  if (first.includes('delete') && (await cluster.delete(ref, { ...call, propagation: 'Foreground' })))
    await until(cluster, ref, 'deleted', (live) => !live, call);

  const stored = await cluster.apply(object, call);
  const isEstablished = (live?: KubeObject) => holds(live, 'Established');
  if (typeOf(object) === CRD && !isEstablished(stored)) await until(cluster, ref, 'established', isEstablished, call);
  return stored;
}

async function retryingRefusals(
  write: () => Promise<KubeObject>,
  change: Change,
  signal: AbortSignal,
): Promise<KubeObject> {
  const start = performance.now();
  for (let waitMs = 50; ; waitMs = Math.min(waitMs * 2, 500)) {
    try {
      return await write();
    } catch (error) {
      if (performance.now() - start >= timeoutMs(error, change)) throw error;
    }
    await pause(waitMs, signal);
  }
}
