import { nameOf } from '../kubernetes/objects/object.js';
import { holds, type Pod, readySince, restartsOf } from '../kubernetes/objects/status.js';
import { formatDuration } from '../system/quantities.js';
import type { Problem, RolloutView } from './assessment.js';
import { diagnosePod, lastExit } from './diagnosis/pod.js';
import { wasStopped } from './diagnosis/probe.js';

/** The soak of one workload's pods. */
export class SoakTracker {
  private readonly pods = new Map<string, { restarts: number; readyAt: number; endsAt: number; stopped?: boolean }>();

  /** `proven`: the restarts of each pod, by uid, when the rollout ended. Pods that were ready before `newSince` may come and go. */
  constructor(
    private readonly proven: Record<string, number>,
    private readonly soakMs: number,
    private readonly newSince: number,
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
        this.pods.set(uid, { restarts: restarts ?? restartsOf(pod), readyAt: readySince(pod) || view.now, endsAt });
      }
      const entry = this.pods.get(uid);
      if (!entry) continue;
      const restarted = restartsOf(pod) > entry.restarts;
      // A lapse that no watch showed has still moved the condition's time.
      const lapsed = !ready || restarted || readySince(pod) > entry.readyAt;
      if (lapsed && entry.readyAt >= this.newSince) {
        entry.stopped = !restarted && mayBeEvicted(pod);
        if (!entry.stopped) return this.lapse(pod, restarted, view.now < entry.endsAt, view);
      } else if (ready) ends.push(entry.endsAt);
    }
    // Pods that an autoscaler adds meanwhile must not draw the soak out for ever.
    const needed = Math.min(wanted, Object.keys(this.proven).length);
    return needed === 0 ? 0 : (ends.sort((a, b) => a - b)[needed - 1] ?? Infinity);
  }

  private lapse(pod: Pod, restarted: boolean, inSoak: boolean, view: RolloutView): Problem {
    const cause = (restarted ? lastExit(pod, view) : undefined) ??
      diagnosePod(pod, view).problem ?? {
        stage: 'ready',
        reason: restarted ? 'Restarted' : 'NotReady',
        message: restarted ? 'a container restarted' : 'the pod turned unready',
        remedy: `See kubectl describe ${nameOf(pod)}.`,
      };
    const span = inSoak ? `for the soak of ${formatDuration(this.soakMs)}` : 'until the release was verified';
    const message = `it did not stay up ${span}: ${cause.message}`;
    return { ...cause, object: nameOf(pod), message, gracePeriod: 'none' };
  }
}

/** The news of an eviction comes by another watch. A container that was stopped for any other cause restarts in a moment. */
function mayBeEvicted(pod: Pod): boolean {
  return (pod.status?.containerStatuses ?? []).some(({ state }) => state?.terminated && wasStopped(state.terminated));
}
