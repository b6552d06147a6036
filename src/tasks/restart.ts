import { isRestartable, type Restart, restartOf, undoRestart, writeMarks } from '../delivery/restart.js';
import { nameOf, type ObjectRef, typeOf } from '../kubernetes/objects/object.js';
import { otherEnvironment } from '../release/environment.js';
import { subjectOf } from '../rollout/subject.js';
import type { Subject } from '../rollout/verdict.js';
import { ShipError, usage } from '../system/errors.js';
import { chooseFrom } from '../system/nearest.js';
import { someOf } from '../system/quantities.js';
import { targetIn } from './delivery.js';
import { releaseObjectsOf } from './release-objects.js';
import type { BuiltInTask } from './roles.js';
import type { Values } from './values.js';

type Outputs = Pick<Values, 'applied'>;

export const NOTHING_TO_RESTART = {
  reason: 'NothingToRestart',
  message: 'the cluster has no such Deployment, StatefulSet, DaemonSet or Rollout of this release',
  remedy: 'See ship status.',
};

/** Starts `ship restart`. */
export const restart: BuiltInTask<Record<never, never>, Restart[], Outputs> = {
  name: 'restart',
  needs: [],
  gives: ['applied'],
  roles: { access: ['manifests', 'cluster-read', 'cluster-write'], lock: true, changes: 'other', internal: true },

  async plan(_inputs, context) {
    const [cluster, { subjects }] = await Promise.all([context.cluster(), releaseObjectsOf(context)]);
    const chosen = chooseWorkloads(
      subjects.filter(isRestartable),
      context.intent.action === 'restart' ? context.intent.targets : [],
    );
    const live = await Promise.all(chosen.map((one) => cluster.get(one, context)));
    const workloads = live.flatMap((object) => (object ? [restartOf(object)] : []));
    if (workloads.length === 0) throw new ShipError(NOTHING_TO_RESTART);
    const refusal = await otherEnvironment((await context.past()).record, context);
    return {
      plan: workloads,
      cautions: refusal && [`a restart would be refused: ${refusal.message}`],
      predicted: { applied: workloads },
      summary: `would restart ${someOf(workloads.map(nameOf))}`,
    };
  },

  async run(workloads, context) {
    const cluster = await context.cluster();
    await context.save(workloads);
    const mark = new Date(cluster.now()).toISOString();
    const stored = await writeMarks(
      cluster,
      workloads.map((workload) => ({ ...workload, mark })),
      context,
    );
    return { applied: stored.map((object) => subjectOf(object, true)) };
  },

  summarize: ({ applied }) => someOf(applied.map(nameOf)),
  undo: async (saved, context) =>
    undoRestart(saved as Restart[], { ...(await targetIn(context)), undid: context.undid }),
};

export function chooseWorkloads(workloads: Subject[], targets: Omit<ObjectRef, 'namespace'>[]): Subject[] {
  const isNamed = (workload: Subject, target: Omit<ObjectRef, 'namespace'>) =>
    typeOf(workload) === typeOf(target) && workload.name === target.name;
  const unknown = targets.find((target) => !workloads.some((workload) => isNamed(workload, target)));
  if (unknown && workloads.length > 0)
    throw usage(
      `${nameOf(unknown)} is no workload of this release that can be restarted`,
      chooseFrom(nameOf(unknown), workloads.map(nameOf)),
    );
  return targets.length > 0
    ? workloads.filter((workload) => targets.some((target) => isNamed(workload, target)))
    : workloads;
}
