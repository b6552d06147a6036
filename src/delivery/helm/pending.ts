import { type Cluster, hasStatus } from '../../kubernetes/cluster.js';
import { nameOf, refOf } from '../../kubernetes/objects/object.js';
import { hookObjectsOf, isPending, type Revision, readHistory, rewrite } from '../../manifests/chart/history.js';
import { pause } from '../../system/abort.js';
import { valueAt } from '../../system/data.js';
import type { Target } from '../target.js';
import { placed } from './diff.js';

// As long as ship's own lock outlives its holder.
const QUIET_MS = 15_000;
const POLL_MS = 500;

/**
 * Helm's history, with its last revision marked as failed if a killed job left it pending: Helm refuses to go on from
 * there. Nothing tells a dead Helm from a slow one, so unless the revision is `own`, it first gets time to end.
 */
export async function settledHistory(target: Target<Cluster>, own?: number): Promise<Revision[]> {
  const { cluster, release } = target;
  const giveUpAt = Date.now() + target.deadlineMs;
  for (;;) {
    const history = await readHistory(cluster, release, target);
    const last = history.at(-1);
    if (!last || !isPending(last)) return history;
    const awaited = last.version !== own && Date.now() < giveUpAt && (await stillRunning(last, target));
    if (awaited) {
      target.progress(`Helm revision ${last.version} is ${last.status}: waiting for ${awaited}`);
      await pause(POLL_MS, target.signal);
      continue;
    }
    const stored = last.stored();
    const info = { ...stored.info, status: 'failed', description: `Cut off while ${last.status}` };
    try {
      await rewrite(cluster, last, { ...stored, info }, target);
      if (last.version !== own)
        target.warn(`Helm revision ${last.version} was left ${last.status}, and is now marked as failed`);
    } catch (error) {
      if (!hasStatus(error, 409)) throw error;
    }
  }
}

async function stillRunning(revision: Revision, target: Target<Cluster>): Promise<string | undefined> {
  const { cluster } = target;
  const jobs = await placed(
    hookObjectsOf(revision).filter(({ kind }) => kind === 'Job'),
    target,
  );
  // Cutting a migration short does more harm than waiting.
  const running = (await Promise.all(jobs.map((job) => cluster.get(refOf(job), target)))).find((job) =>
    valueAt(job, ['status', 'ready']),
  );
  if (running) return `its hook ${nameOf(running)}`;
  const { creationTimestamp = '', labels } = revision.record.metadata;
  const writtenAt = Math.max(Date.parse(creationTimestamp), Number(labels?.modifiedAt ?? 0) * 1000);
  return cluster.now() - writtenAt < QUIET_MS ? 'the Helm that began it' : undefined;
}
