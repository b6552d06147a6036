import { ownPodsOf } from '../delivery/canary/objects.js';
import { changesPods } from '../delivery/canary/plan.js';
import { Field } from '../kubernetes/objects/field.js';
import { nameOf } from '../kubernetes/objects/object.js';
import { holds } from '../kubernetes/objects/status.js';
import { activePods, type Compared, type ComparedPods } from '../rollout/checks/compare-pods.js';
import { readPastPods } from '../rollout/checks/logs/past.js';
import { failureOf } from '../system/errors.js';
import { someOf } from '../system/quantities.js';
import { redact } from '../system/redact.js';
import { type BuiltInTask, deploys } from './roles.js';
import type { Values } from './values.js';

/** The workloads whose pods change, as they were. */
export type OldPods = { oldPods: Compared };

type Plan = Omit<ComparedPods, 'old'>[];

/** For the check `logs`: reads the old pods' logs, which go with them in the rollout. */
export const sampleLogs: BuiltInTask<Pick<Values, 'changes'>, Plan, OldPods> = {
  name: 'sample-logs',
  needs: ['changes'],
  gives: ['oldPods'],
  roles: {
    internal: true,
    carries: ['oldPods'],
    addedAt(steps, { verify, delivery }, { action }) {
      const validated = steps.findIndex(({ task }) => task.gives.includes('changes'));
      const isWanted = verify.some((check) => 'logs' in check) && delivery !== 'none' && action !== 'rollback';
      // Of several releases, each reads at its turn, and so after the steps that plan it.
      const next = steps.findIndex(({ roles }, index) => index > validated && !(roles.lock && !roles.changes));
      return isWanted && validated >= 0 && steps.slice(validated).some(deploys) ? next : -1;
    },
  },

  async plan({ changes }, context) {
    const home = await context.namespace();
    const plan = changes.filter(changesPods).flatMap(({ before, namespace = home }) => {
      const isSelected = before && before.kind !== 'Job' && Field.of(before).at('spec', 'selector').members.length > 0;
      return isSelected ? { object: nameOf(before), namespace, new: ownPodsOf(before) } : [];
    });
    return {
      plan,
      predicted: { oldPods: { workloads: [], unread: [] } },
      skip: plan.length === 0 ? 'no running pods are replaced' : undefined,
      summary: `would read the logs of ${someOf(plan.map(({ object }) => object))}`,
    };
  },

  async run(plan, context) {
    const { signal } = context;
    const checks = context.project.environment.verify.flatMap((check) => ('logs' in check ? check.logs : []));
    const oldPods: Compared = { workloads: [], unread: [] };
    context.progress("reading the old pods' logs");
    // One at a time, so that few logs are held at once.
    for (const workload of plan)
      try {
        const cluster = await context.cluster();
        const pods = (await activePods(cluster, workload.namespace, workload.new, signal)).filter((pod) =>
          holds(pod, 'Ready'),
        );
        if (pods.length === 0) oldPods.unread.push(`${workload.object} had no ready pod to compare with`);
        else oldPods.workloads.push({ ...workload, old: await readPastPods(cluster, pods, checks, context) });
      } catch (error) {
        signal.throwIfAborted();
        oldPods.unread.push(
          `the old pods of ${workload.object} could not be read: ${redact(failureOf(error).message)}`,
        );
      }
    return { oldPods };
  },

  summarize: ({ oldPods }) => someOf(oldPods.workloads.map(({ object }) => object)) || 'no logs could be read',
};
