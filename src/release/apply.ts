import pLimit from 'p-limit';
import { type Cluster, hasStatus } from '../cluster/cluster.js';
import { ShipError } from '../failure/error.js';
import { type KubeObject, nameOf, refOf, typeOf } from '../objects/object.js';
import type { Voice } from '../pipeline/task.js';
import type { Call } from '../process/call.js';
import type { Change } from './change.js';
import { hasCondition } from './compare.js';
import { inheritFields } from './ownership.js';
import { inPhases } from './phases.js';
import { CRD } from './placement.js';
import { handOverReplicas } from './replicas.js';
import { until } from './until.js';

const IN_FLIGHT = 32;
const LANDING_MS = 2000;

/** Applies the creations and updates, phase by phase. When it settles, no write is still on its way. */
export async function applyChanges(cluster: Cluster, changes: readonly Change[], voice: Voice): Promise<KubeObject[]> {
  const writes = changes.flatMap((change) => (change.object ? [{ ...change, object: change.object }] : []));
  const limit = pLimit(IN_FLIGHT);
  const stored: KubeObject[] = [];
  const errors: unknown[] = [];
  // A write that is cut off may still land, after the undo has looked. So those under way get a moment to finish.
  const landing = new AbortController();
  voice.signal.addEventListener('abort', () =>
    setTimeout(() => landing.abort(voice.signal.reason), LANDING_MS).unref(),
  );

  for (const phase of inPhases(writes)) {
    await limit.map(phase, async ({ object, first = [] }) => {
      if (errors.length > 0 || voice.signal.aborted) return;
      try {
        stored.push(await applyOne(cluster, object, first, { signal: landing.signal }));
        if (stored.length % 100 === 0) voice.progress(`${stored.length} of ${writes.length} objects`);
      } catch (error) {
        errors.push(
          error instanceof ShipError
            ? new ShipError({ stage: 'admitted', object: nameOf(object), ...error.failure }, { cause: error })
            : error,
        );
      }
    });
    voice.signal.throwIfAborted();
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
  if (first.includes('inherit-fields')) await inheritFields(cluster, object, call);
  if (first.includes('hand-over-replicas')) await handOverReplicas(cluster, object, call);
  if (first.includes('delete') && (await cluster.delete(ref, call)))
    await until(cluster, ref, 'deleted', (live) => !live, call);

  const stored = await cluster.apply(object, call).catch(async (error: unknown) => {
    // A kind whose CRD has just come in is not in the discovery that was cached.
    if (!hasStatus(error, 404) || !(await cluster.resource(ref, { ...call, fresh: true }))) throw error;
    return cluster.apply(object, call);
  });
  const isEstablished = (live?: KubeObject) => hasCondition(live, 'Established');
  if (typeOf(object) === CRD && !isEstablished(stored)) await until(cluster, ref, 'established', isEstablished, call);
  return stored;
}
