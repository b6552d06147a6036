import { type Environment, isDirect } from '../config/project.js';
import { isEarlyConfiguration } from '../delivery/waves.js';
import { UsageError } from '../system/errors.js';
import { type ApplyInputs, type ApplyPlan, apply, type Configured, planApply, summarizeApply } from './apply.js';
import { deliveryOf } from './delivery.js';
import { type BuiltInTask, type RunStep, reaches } from './roles.js';

/** The part of `apply` that goes ahead of a Job: namespaces, accounts and configuration. */
export const configure: BuiltInTask<ApplyInputs, ApplyPlan, Configured> = {
  name: 'configure',
  needs: ['changes', 'manifests', 'images', 'edits'],
  gives: ['configured'],
  roles: { ...apply.roles, addedAt },
  async plan({ changes, ...release }, context) {
    const early = changes.filter(isEarlyConfiguration);
    const { subjects, ...planned } = await planApply({ ...release, changes: early, standing: [] }, context);
    return { ...planned, predicted: { configured: subjects } };
  },
  run: async (release, context) => ({ configured: await (await deliveryOf(context)).apply(release, context.save) }),
  summarize: summarizeApply,
};

/** Ahead of the first Job that runs once the changes are known, and before they are applied. */
function addedAt(steps: readonly RunStep[], environment: Environment): number {
  const validated = steps.findIndex(({ task }) => task.gives.includes('changes'));
  const applied = steps.findIndex((step) => reaches(step, 'cluster-write') && step.task.gives.includes('applied'));
  const job = steps.findIndex(({ user }, index) => user?.job && index > validated && index < applied);
  if (environment.delivery === 'helm' && (job >= 0 || steps.some(({ task }) => task.gives.includes('configured'))))
    throw new UsageError({
      reason: 'InvalidPipeline',
      message:
        'With delivery: helm a job step cannot run before apply: Helm applies configuration and workloads together',
      remedy:
        'Put the Job in the chart, with the annotation helm.sh/hook: pre-install,pre-upgrade. Or run it after rollout.',
    });
  return isDirect(environment) ? job : -1;
}
