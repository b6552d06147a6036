import { isRestartable, type Restart, restartOf, writeMark } from '../../delivery/restart.js';
import { nameOf, typeOf } from '../../kubernetes/objects/object.js';
import { awaited, describeVerdicts } from '../../rollout/describe.js';
import { follow } from '../../rollout/follow.js';
import { subjectOf } from '../../rollout/subject.js';
import type { Subject } from '../../rollout/verdict.js';
import { ShipError, usage } from '../../system/errors.js';
import { chooseFrom } from '../../system/nearest.js';
import { someOf } from '../../system/quantities.js';
import type { Task } from '../../tasks/context.js';
import type { ReadContext } from '../../tasks/run-context.js';
import type { AnyTask } from '../../tasks/uses-step.js';
import type { Values } from '../../tasks/values.js';
import type { Clients } from '../deploy/clients.js';
import type { DeployStep } from '../deploy/steps.js';
import { releaseObjectsOf } from '../inspect/subjects.js';
import type { Target } from '../inspect/targets.js';

type Outputs = Pick<Values, 'applied'> & { workloads: Restart[] };

export function restartSteps(targets: Target[], clients: Clients): DeployStep[] {
  const restart: Task<Record<never, never>, Restart[], Outputs> = {
    name: 'restart',
    needs: [],
    gives: ['applied', 'workloads'],

    async plan(_inputs, context) {
      const cluster = await context.cluster();
      const { subjects } = await releaseObjectsOf({ clients, context });
      const live = await Promise.all(
        choose(subjects.filter(isRestartable), targets).map((one) => cluster.get(one, context)),
      );
      const workloads = live.flatMap((object) => (object ? [restartOf(object)] : []));
      if (workloads.length === 0)
        throw new ShipError({
          reason: 'NothingToRestart',
          message: 'the cluster has no such Deployment, StatefulSet, DaemonSet or Rollout of this release',
          remedy: 'See ship status.',
        });
      const summary = `would restart ${someOf(workloads.map(nameOf))}`;
      return { plan: workloads, predicted: { applied: workloads, workloads }, summary };
    },

    async run(workloads, context) {
      const cluster = await context.cluster();
      const mark = new Date(cluster.now()).toISOString();
      const written: Restart[] = [];
      // Every write has ended before any failure is thrown, so that none can land after the undo.
      const results = await Promise.allSettled(
        workloads.map(async (workload) => {
          const stored = await writeMark(cluster, { ...workload, mark }, {});
          written.push(workload);
          return subjectOf(stored, true);
        }),
      );
      await context.save(written);
      const applied = results.map((result) => {
        if (result.status === 'rejected') throw result.reason;
        return result.value;
      });
      return { applied, workloads };
    },

    summarize: ({ workloads }) => someOf(workloads.map(nameOf)),
  };
  // The runner passes each task the values that it names.
  return [restart, rollout].map((task) => ({ task: task as unknown as AnyTask }));
}

const rollout: Task<Pick<Values, 'applied'>, Subject[], Pick<Values, 'verdicts'>> = {
  name: 'rollout',
  needs: ['applied'],
  gives: ['verdicts'],
  plan: async ({ applied }) => ({
    plan: applied,
    predicted: { verdicts: [] },
    summary: `would wait for ${someOf(awaited(applied, []))}`,
  }),
  run: async (applied, context) => ({ verdicts: await followRestart(applied, context) }),
  summarize: ({ verdicts }) => describeVerdicts(verdicts).summary,
};

/** Whatever the delivery, these are ship's own writes, which no GitOps controller reports on. */
export async function followRestart(subjects: Subject[], context: ReadContext, undoing = false) {
  return follow(await context.cluster(), subjects, { ...context.project.environment, ...context, undoing });
}

function choose(workloads: Subject[], targets: Target[]): Subject[] {
  const isNamed = (workload: Subject, target: Target) =>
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
