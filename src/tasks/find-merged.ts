import { releaseNameOf } from '../release/order.js';
import { short } from '../system/quantities.js';
import { revertSaved } from './commit.js';
import { type BuiltInTask, reaches } from './roles.js';
import type { Values } from './values.js';

/** After the merge of ship's pull request: finds its commit, so that a failure can open the revert. */
export const findMerged: BuiltInTask<Pick<Values, 'source'>, { sha: string } | null, Record<never, never>> = {
  name: 'find-merged',
  needs: ['source'],
  gives: [],
  roles: {
    changes: 'git',
    // After all that could stop the run sooner.
    addedAt: (steps, { git }, { action }) =>
      git?.pullRequest && action !== 'rollback' && action !== 'restart' && steps.some((step) => reaches(step, 'pods'))
        ? steps.findIndex(
            (step) => reaches(step, 'pods') || (reaches(step, 'cluster-write') && step.task.gives.includes('applied')),
          )
        : -1,
  },

  async plan({ source }, context) {
    const [[newest] = [], head] = await Promise.all([
      context.branch().then((branch) => branch?.history(releaseNameOf(context.project.environment), 1, context)),
      context.source().then((repository) => repository.ownHead()),
    ]);
    // A later failure may be the fault of any later commit, and a revert would not fix it.
    const isThisRun = newest && (source.commit.startsWith(newest.source) || head?.source === newest.source);
    if (!isThisRun || newest.reverted || newest.rollback || source.dirty)
      return { plan: null, predicted: {}, skip: "no commit of ship's deploys this one" };
    return { plan: { sha: newest.sha }, predicted: {}, summary: `merged as ${short(newest.sha)}` };
  },

  async run(plan, context) {
    await context.save(plan);
    return {};
  },

  // A run that was cut off has shown nothing against a change that people approved.
  undo: async (saved, context) => (context.undoCause === 'interrupted' ? undefined : revertSaved(saved, context)),
};
