import { type Cluster, hasStatus } from '../../kubernetes/cluster.js';
import { isDeployed, isPending, type Revision, readHistory } from '../../manifests/chart/history.js';
import { pause } from '../../system/abort.js';
import type { Target } from '../target.js';
import { awaitLeftHooks } from './hooks.js';
import { setStatus } from './records.js';

// As long as ship's own lock outlives its holder.
const QUIET_MS = 15_000;
const POLL_MS = 500;

/**
 * Helm's history, once no hook of a revision that was cut off still runs. Where a killed job left that pending, it is
 * marked as failed: Helm refuses to go on from there. Nothing tells a dead Helm from a slow one, so unless the revision
 * is `own`, it first gets time to end.
 */
export async function settledHistory(target: Target<Cluster>, own?: number): Promise<Revision[]> {
  const { cluster, release } = target;
  const giveUpAt = Date.now() + target.deadlineMs;
  const awaited = new Set<string | undefined>();
  for (;;) {
    const history = await readHistory(cluster, release, target);
    const last = history.at(-1);
    if (!last || isDeployed(last)) return history;
    if (await awaitLeftHooks(last, awaited, target)) continue;
    if (!isPending(last)) return history;
    const { creationTimestamp = '', labels } = last.record.metadata;
    const writtenAt = Math.max(Date.parse(creationTimestamp), Number(labels?.modifiedAt ?? 0) * 1000);
    if (last.version !== own && Date.now() < giveUpAt && cluster.now() - writtenAt < QUIET_MS) {
      target.progress(`Helm revision ${last.version} is ${last.status}: waiting for the Helm that began it`);
      await pause(POLL_MS, target.signal);
      continue;
    }
    try {
      await setStatus(last, 'failed', `Cut off while ${last.status}`, target);
      if (last.version !== own)
        target.warn(`Helm revision ${last.version} was left ${last.status}, and is now marked as failed`);
    } catch (error) {
      if (!hasStatus(error, 409)) throw error;
    }
  }
}
