import { ShipError } from '../system/errors.js';
import type { Call } from '../system/logger.js';
import { formatDuration } from '../system/quantities.js';
import type { ClusterReader } from './cluster.js';
import { type KubeObject, nameOf, type ObjectRef } from './objects/object.js';

const TIMEOUT_MS = 60_000;

/** Watches one object until it is as `test` wants; undefined stands for gone. `what` completes "was not …". */
export async function until(
  cluster: ClusterReader,
  ref: ObjectRef,
  what: string,
  test: (object?: KubeObject) => boolean,
  call: Call,
): Promise<KubeObject | undefined> {
  const done = new AbortController();
  let reached: { object?: KubeObject } | undefined;
  const see = (object?: KubeObject) => {
    if (reached || !test(object)) return;
    reached = { object };
    done.abort();
  };
  const timer = setTimeout(() => done.abort(), TIMEOUT_MS);
  const { apiVersion, kind, namespace, name } = ref;
  await cluster
    .watch(
      { apiVersion, kind, namespace, fieldSelector: `metadata.name=${name}` },
      { reset: ([object]) => see(object), change: (type, object) => see(type === 'DELETED' ? undefined : object) },
      AbortSignal.any(call.signal ? [done.signal, call.signal] : [done.signal]),
    )
    .finally(() => clearTimeout(timer));
  if (reached) return reached.object;
  call.signal?.throwIfAborted();
  const message = `was not ${what} within ${formatDuration(TIMEOUT_MS)}`;
  throw new ShipError({
    stage: 'admitted',
    reason: 'Timeout',
    object: nameOf(ref),
    message,
    remedy: 'Look at its status and finalizers.',
  });
}
