import { isDirect } from '../../config/project.js';
import { Stale } from '../../pipeline/task.js';
import type { Rollback } from '../../release/history.js';
import { undoMarker } from '../../release/undo-marker.js';
import { withTimeout } from '../../system/abort.js';
import { failureOf, usage } from '../../system/errors.js';
import type { Logger } from '../../system/logger.js';
import { apply, bump, commit, recall, rollout, validate, verify } from '../../tasks/list.js';
import { type AnyTask, type RunStep, stepOf } from '../../tasks/roles.js';
import type { Setting } from '../clients.js';
import type { Deploy } from '../deploy/deploy.js';
import { deploy } from '../deploy/deploy.js';
import type { Control, Performed } from '../perform.js';
import { lastChange } from './last-change.js';

const GIT_TIMEOUT_MS = 20_000;

/** `ship undo`: a forward deploy of an earlier release, which can itself be undone. None of the user's steps run. */
export async function rollback(settings: Setting[], control: Control, asked: Rollback): Promise<Performed[]> {
  const isOne = settings.length === 1;
  if (!isOne && asked.to !== undefined)
    throw usage('--to takes the number of one release, and each has its own', 'Choose one with --only and --cluster.');
  const releases = settings.map((setting): Deploy => {
    const inGit = isDirect(setting.project.environment)
      ? [withRecordedObjects(stepOf(bump)), stepOf(validate), withoutFailing(stepOf(commit))]
      : [bump, validate, commit].map(stepOf);
    return {
      ...{ ...setting, values: {}, intent: { action: 'rollback', ...asked } },
      steps: [stepOf(recall), ...inGit, ...[apply, rollout, verify].map(stepOf)],
      needsLock: async ({ past }) =>
        isOne || past().then(({ record, heldBy }) => record.history.length > 0 || Boolean(heldBy)),
    };
  });
  try {
    return await deploy(releases, control, (members) => lastChange(members, asked));
  } finally {
    if (!control.dryRun) await Promise.all(settings.map(({ project }) => undoMarker(project).remove()));
  }
}

/** The cluster gets the recorded objects. The bump only keeps Git's images true. */
function withRecordedObjects({ task, ...step }: RunStep): RunStep {
  const plan: AnyTask['plan'] = async ({ recorded: manifests, ...inputs }, context) => {
    const { project } = context;
    const bumped =
      project.environment.git && (await despiteGit(context, (logger) => task.plan(inputs, { ...context, ...logger })));
    const outputs = { edits: bumped?.predicted.edits ?? { dir: project.dir, files: [] }, manifests };
    return { plan: outputs, predicted: outputs, summary: 'the objects of that release', details: bumped?.details };
  };
  return { ...step, task: { ...task, needs: [...task.needs, 'recorded'], plan } };
}

function withoutFailing({ task, ...step }: RunStep): RunStep {
  const run: AnyTask['run'] = async (plan, context) => {
    const project = { ...context.project, environment: { ...context.project.environment, deadlineMs: GIT_TIMEOUT_MS } };
    const { commit: sha = null, pullRequest } =
      (await despiteGit(context, (logger) => task.run(plan, { ...context, ...logger, project }))) ?? {};
    // Giving the pull request would end the run before the cluster has gone back.
    if (pullRequest) context.warn(`Git keeps the newer images until ${pullRequest} is merged`);
    return { commit: pullRequest ? null : sha };
  };
  const summarize: AnyTask['summarize'] = (outputs, plan) =>
    outputs.commit ? (task.summarize?.(outputs, plan) ?? '') : 'not on the branch';
  return { ...step, task: { ...task, run, summarize } };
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
