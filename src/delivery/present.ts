import { keyOf, nameOf, typeOf } from '../kubernetes/objects/object.js';
import { isStopping } from '../kubernetes/objects/status.js';
import type { Subject } from '../rollout/verdict.js';
import { ShipError, Unseen } from '../system/errors.js';
import { someOf } from '../system/quantities.js';
import { LiveObjects } from './live.js';
import type { Target } from './target.js';

/** What was read this lately is not read again. */
export const FRESH_MS = 1000;

/** Fails where one of the release's objects has been deleted since `seenAt`. Jobs and pods may go when they are done. */
export async function checkPresent(subjects: Subject[], seenAt: number, target: Target): Promise<void> {
  const { cluster, release } = target;
  if (cluster.now() - seenAt < FRESH_MS) return;
  const lasting = subjects.filter((subject) => !['Job.batch', 'Pod'].includes(typeOf(subject)));
  const seen = await new LiveObjects(cluster, release.name).look(lasting, target).catch((error: unknown) => {
    throw error instanceof ShipError && !target.signal.aborted ? new Unseen(error.failure) : error;
  });
  const gone = lasting.filter((subject) => {
    const live = seen.get(keyOf(subject));
    return !live || (live !== 'unreadable' && isStopping(live));
  });
  if (gone[0])
    throw new ShipError({
      stage: 'admitted',
      reason: 'Deleted',
      object: nameOf(gone[0]),
      message: `${someOf(gone.map(nameOf))} ${gone.length > 1 ? 'were' : 'was'} deleted during the release`,
      remedy: 'Find what deleted it, then deploy again.',
    });
}
