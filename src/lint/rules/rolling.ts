import { Field } from '../../kubernetes/objects/field.js';
import { requirementsOf } from '../../kubernetes/objects/selector.js';
import { memoize } from '../../system/once.js';
import { count } from '../../system/quantities.js';
import { rollingLimitsOf, scaled, strategyOf, type Workload } from '../capacity/workload.js';
import { referencesOf } from './pod-references.js';
import { budgetOf } from './probes.js';
import type { Release, Rule } from './rule.js';

const zeroSurge: Rule = {
  name: 'zero-surge',
  severity: 'error',
  summary: 'maxSurge and maxUnavailable are both 0',
  refusedByServer: true,
  *check({ workloads }) {
    for (const workload of workloads.filter(cannotMove))
      yield {
        at: strategyOf(workload).at('rollingUpdate', 'maxUnavailable'),
        message: 'maxSurge and maxUnavailable are both 0, so no pod could ever be replaced',
        remedy: 'Set maxSurge to 1 or more.',
      };
  },
};

function cannotMove(workload: Workload): boolean {
  const isZero = ({ value }: Field) => value === 0 || value === '0%';
  const rolling = strategyOf(workload).at('rollingUpdate');
  const surge = rolling.at('maxSurge');
  if (!isZero(rolling.at('maxUnavailable')) || strategyOf(workload).at('type').text === 'OnDelete') return false;
  // A DaemonSet has no surge unless it asks for one.
  if (workload.type === 'DaemonSet.apps') return isZero(surge) || !surge.present;
  return workload.type === 'Deployment.apps' && isZero(surge);
}

const rolloutDowntime: Rule = {
  /** One that mounts a PersistentVolumeClaim passes. */
  name: 'rollout-downtime',
  severity: 'warning',
  summary: "A Deployment's strategy leaves no pod serving",
  *check(release) {
    for (const workload of release.workloads) {
      const replicas = release.replicasOf(workload);
      if (workload.type !== 'Deployment.apps' || replicas === 0 || cannotMove(workload)) continue;
      if (rollingLimitsOf(workload, replicas).unavailable < replicas) continue;
      // Such pods often must not overlap, and `surge-volume` asks for just this strategy.
      if (workload.pod.at('volumes').items.some((volume) => volume.at('persistentVolumeClaim').present)) continue;
      const strategy = strategyOf(workload);
      const recreates = strategy.at('type').text === 'Recreate';
      if (recreates && !release.serving.has(workload)) continue;
      yield {
        at: recreates ? strategy.at('type') : strategy.at('rollingUpdate', 'maxUnavailable'),
        message: `a rollout may stop ${count(replicas, 'pod')} of ${replicas} before a new one is ready`,
        remedy: 'Use RollingUpdate with maxUnavailable: 0 and a maxSurge of 1 or more.',
      };
    }
  },
};

const surgeVolume: Rule = {
  name: 'surge-volume',
  severity: 'warning',
  summary: 'A rollout starts a new pod while the old one holds a ReadWriteOnce PersistentVolumeClaim',
  asks: (release) => pvcsOf(release).flatMap(({ ref }) => (release.own(ref) ? [] : ref)),
  *check(release) {
    for (const { workload, ref, at } of pvcsOf(release)) {
      const pvc = release.find(ref);
      const modes = pvc ? Field.of(pvc).at('spec', 'accessModes').items : [];
      if (modes.length === 0 || !modes.every(({ text }) => text?.startsWith('ReadWriteOnce'))) continue;
      yield {
        at: strategyOf(workload).present ? strategyOf(workload) : at,
        message: `its old pod holds the ${modes[0]?.text} PersistentVolumeClaim ${ref.name} while the new one starts, which hangs on another node`,
        remedy: 'Set strategy.type to Recreate, or use a StatefulSet or a ReadWriteMany PersistentVolumeClaim.',
      };
    }
  },
};

function pvcsOf(release: Release) {
  return referencesOf(release).filter(
    ({ ref, workload }) =>
      ref.kind === 'PersistentVolumeClaim' &&
      workload.type !== 'DaemonSet.apps' &&
      rollingLimitsOf(workload, release.replicasOf(workload)).surge > 0,
  );
}

const minReadySeconds: Rule = {
  /** An explicit 0 passes. */
  name: 'min-ready-seconds',
  severity: 'warning',
  summary: 'A Deployment rolls with no minReadySeconds',
  *check(release) {
    for (const workload of release.workloads) {
      const at = workload.spec.at('minReadySeconds');
      // An explicit 0 is a decision.
      if (workload.type !== 'Deployment.apps' || at.present) continue;
      const replicas = release.replicasOf(workload);
      if (rollingLimitsOf(workload, replicas).unavailable === replicas) continue;
      yield {
        at,
        message:
          'has no minReadySeconds, so a new pod that crashes a moment after it is ready has already replaced a good one',
        remedy: 'Set spec.minReadySeconds to a few seconds.',
      };
    }
  },
};

const progressDeadline: Rule = {
  name: 'progress-deadline',
  severity: 'warning',
  summary: 'progressDeadlineSeconds is shorter than the time that a pod is given to start',
  *check({ workloads }) {
    for (const { type, spec, running } of workloads) {
      if (type !== 'Deployment.apps' && type !== 'Rollout.argoproj.io') continue;
      const at = spec.at('progressDeadlineSeconds');
      const deadline = at.number ?? 600;
      const budget = running.reduce((most, container) => Math.max(most, startupOf(container)), 0);
      if (deadline >= budget) continue;
      yield {
        at,
        message: `its rollout counts as failed after ${deadline} s, though its probes give a pod ${budget} s to start`,
        remedy: 'Raise progressDeadlineSeconds above the time to pull the image and start.',
      };
    }
  },
};

function startupOf(container: Field): number {
  const startup = container.at('startupProbe');
  const readiness = container.at('readinessProbe', 'initialDelaySeconds').number ?? 0;
  return Math.max(readiness, startup.present ? budgetOf(startup) : 0);
}

const disruptionBudget: Rule = {
  /** It is judged at the fewest replicas. */
  name: 'disruption-budget',
  severity: 'warning',
  summary: 'A PodDisruptionBudget allows no disruption',
  *check(release) {
    const totalOf = memoize((selected: readonly Workload[]) => podsOf(selected, release));
    for (const budget of release.all('PodDisruptionBudget.policy')) {
      const [most, least] = [budget.at('spec', 'maxUnavailable'), budget.at('spec', 'minAvailable')];
      const selector = budget.at('spec', 'selector');
      if (!selector.present) continue;
      const selected = release.pods.select(release.refOf(budget.object).namespace, requirementsOf(selector));
      const pods = totalOf(selected);
      const forbidden = most.value === 0 || most.value === '0%' || least.value === '100%';
      if (!forbidden && !(pods > 0 && (scaled(least, pods, Math.ceil) ?? 0) >= pods)) continue;
      yield {
        at: most.present ? most : least,
        message: `lets no pod${forbidden ? '' : ` of ${pods}`} be evicted, so no node that runs one can be drained`,
        remedy: 'Set maxUnavailable: 1 in its place, or run more replicas than minAvailable.',
      };
    }
  },
};

/** Zero where the number is not known. */
function podsOf(selected: readonly Workload[], release: Release): number {
  if (selected.some(({ type }) => type === 'DaemonSet.apps')) return 0;
  return selected.reduce((sum, workload) => sum + release.replicasOf(workload), 0);
}

export const ROLLING_RULES = [
  zeroSurge,
  rolloutDowntime,
  surgeVolume,
  minReadySeconds,
  progressDeadline,
  disruptionBudget,
];
