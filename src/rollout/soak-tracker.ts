import { nameOf } from '../kubernetes/objects/object.js';
import { holds, type Pod, readySince, restartsOf } from '../kubernetes/objects/status.js';
import { formatDuration } from '../system/quantities.js';
import type { Problem, RolloutView } from './assessment.js';
import { diagnosePod, lastExit } from './diagnosis/pod.js';
import { wasStopped } from './diagnosis/probe.js';

/** The soak of one workload's pods. */
export class SoakTracker {
  private readonly pods = new Map<string, { restarts: number; endsAt: number; stopped?: boolean }>();

  /** `proven`: the restarts of each pod, by uid, when the rollout ended. */
  constructor(
    private readonly proven: Record<string, number>,
    private readonly soakMs: number,
  ) {}

  /** What went wrong; or else when enough pods will have stayed up, which is never while one is missing. */
  review({ running, wanted }: { running: Pod[]; wanted: number }, view: RolloutView): Problem | number {
    const ends: number[] = [];
    for (const pod of running) {
      const { uid = '' } = pod.metadata;
      const ready = holds(pod, 'Ready');
      const restarts = this.proven[uid];
      // A pod that replaces an evicted one joins when it is ready.
      if (!this.pods.has(uid) && (ready || restarts !== undefined)) {
        // Timestamps are cut to the second, and a node's clock may run ahead.
        const endsAt = (ready ? Math.min(view.now, readySince(pod) + 1000) : view.now) + this.soakMs;
        this.pods.set(uid, { restarts: restarts ?? restartsOf(pod), endsAt });
      }
      const entry = this.pods.get(uid);
      if (!entry) continue;
      const restarted = restartsOf(pod) > entry.restarts;
      if ((view.now < entry.endsAt || entry.stopped) && (!ready || restarted)) {
        entry.stopped = !restarted && mayBeEvicted(pod);
        if (!entry.stopped) return this.lapse(pod, restarted, view);
      } else ends.push(entry.endsAt);
    }
    // Pods that an autoscaler adds meanwhile must not draw the soak out for ever.
    const needed = Math.min(wanted, Object.keys(this.proven).length);
    return needed === 0 ? 0 : (ends.sort((a, b) => a - b)[needed - 1] ?? Infinity);
  }

  private lapse(pod: Pod, restarted: boolean, view: RolloutView): Problem {
    const cause = (restarted ? lastExit(pod, view) : undefined) ??
      diagnosePod(pod, view).problem ?? {
        stage: 'ready',
        reason: restarted ? 'Restarted' : 'NotReady',
        message: restarted ? 'a container restarted' : 'the pod is no longer ready',
        remedy: `See kubectl describe ${nameOf(pod)}.`,
      };
    const message = `it did not stay up for the soak of ${formatDuration(this.soakMs)}: ${cause.message}`;
    return { ...cause, object: nameOf(pod), message, gracePeriod: 'none' };
  }
}

/** The news of an eviction comes by another watch. A container that was stopped for any other cause restarts in a moment. */
function mayBeEvicted(pod: Pod): boolean {
  return (pod.status?.containerStatuses ?? []).some(({ state }) => state?.terminated && wasStopped(state.terminated));
}
