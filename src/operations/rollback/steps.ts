import type { Project } from '../../config/project.js';
import { deliveryOf } from '../../delivery/choose.js';
import { withTimeout } from '../../pipeline/runner.js';
import { Stale } from '../../pipeline/task.js';
import { failureOf } from '../../system/errors.js';
import type { Logger } from '../../system/logger.js';
import { recall } from '../../tasks/recall.js';
import type { AnyTask } from '../../tasks/uses-step.js';
import { builtInStep, type DeployStep } from '../deploy/steps.js';

const GIT_TIMEOUT_MS = 20_000;

/** `ship undo`: a forward deploy of an earlier release, which can itself be undone. None of the user's steps run. */
export async function undoSteps({ environment }: Project, to: number | undefined): Promise<DeployStep[]> {
  const steps = await Promise.all(
    (['bump', 'validate', 'commit', 'apply', 'rollout', 'verify'] as const).map(builtInStep),
  );
  const { direct } = await deliveryOf(environment);
  const adapted: Record<string, (task: AnyTask) => AnyTask> = direct
    ? { bump: withRecordedObjects, commit: withoutFailing }
    : {};
  return [
    { task: recall(to) as unknown as AnyTask },
    ...steps.map(({ task }) => ({ task: adapted[task.name]?.(task) ?? task })),
  ];
}

/** The cluster gets the recorded objects. The bump only keeps Git's images true. */
function withRecordedObjects(bump: AnyTask): AnyTask {
  return {
    ...bump,
    needs: [...bump.needs, 'recorded'],
    async plan({ recorded: manifests, ...inputs }, context) {
      const { project } = context;
      const bumped =
        project.environment.git &&
        (await despiteGit(context, (logger) => bump.plan(inputs, { ...context, ...logger })));
      const outputs = { edits: bumped?.predicted.edits ?? { dir: project.dir, files: [] }, manifests };
      return { plan: outputs, predicted: outputs, summary: 'the objects of that release', details: bumped?.details };
    },
  };
}

function withoutFailing(commit: AnyTask): AnyTask {
  return {
    ...commit,
    async run(plan, context) {
      const { commit: sha = null, pullRequest } =
        (await despiteGit(context, (logger) => commit.run(plan, { ...context, ...logger }))) ?? {};
      // Giving the pull request would end the run before the cluster has gone back.
      if (pullRequest) context.warn(`Git keeps the newer images until ${pullRequest} is merged`);
      return { commit: pullRequest ? null : sha };
    },
    summarize: (outputs, plan) => (outputs.commit ? (commit.summarize?.(outputs, plan) ?? '') : 'not on the branch'),
  };
}

// A remote that is down, or manifests that no longer render, must not keep a bad release in the cluster.
async function despiteGit<Value>(logger: Logger, work: (logger: Logger) => Promise<Value>): Promise<Value | undefined> {
  try {
    return await withTimeout(GIT_TIMEOUT_MS, logger, work);
  } catch (error) {
    if (error instanceof Stale || logger.signal.aborted) throw error;
    logger.warn(`Git keeps the newer images, and the cluster goes back without it: ${failureOf(error).message}`);
    return undefined;
  }
}
