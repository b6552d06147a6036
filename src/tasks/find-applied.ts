import type { Committed } from '../delivery/delivery.js';
import { checkOrderInGit } from '../delivery/gitops/superseded.js';
import { nameOf } from '../kubernetes/objects/object.js';
import { count, someOf } from '../system/quantities.js';
import { handoverOf } from './apply.js';
import type { ReadContext, Task } from './context.js';
import type { Values } from './values.js';

type Inputs = Pick<Values, 'changes' | 'standing' | 'manifests' | 'images' | 'edits'> &
  Partial<Pick<Values, 'source' | 'commit'>>;
type Outputs = Pick<Values, 'applied'>;

/** Stands in for `apply` where another job ran it: a rollout proves nothing unless it is this release's. */
export const findApplied: Task<Inputs, Outputs & { release: Committed }, Outputs> = {
  name: 'find-applied',
  needs: ['changes', 'standing', 'manifests', 'images', 'edits'],
  wants: ['source', 'commit'],
  gives: ['applied'],

  async plan({ changes, standing, ...release }, context) {
    const written = changes.filter(({ object }) => object);
    if ((await handoverOf(context))?.controller) {
      const applied = [
        ...standing,
        ...written.map(({ apiVersion, kind, namespace, name }) => ({ apiVersion, kind, namespace, name })),
      ];
      const failure = await uncommitted(release, context);
      return { plan: { applied, release }, predicted: { applied }, summary: 'Git holds the release', failure };
    }
    const failure = {
      reason: 'NotApplied',
      message: `the cluster does not hold this release's ${someOf(written.map(nameOf))}`,
      remedy: 'Run the step apply first.',
    };
    return {
      plan: { applied: standing, release },
      predicted: { applied: standing },
      summary: count(standing.length, 'object'),
      failure: written.length > 0 ? failure : undefined,
    };
  },

  async run({ applied, release }, context) {
    await (await handoverOf(context))?.controller?.takeUp(release, context);
    return { applied };
  },
};

async function uncommitted({ source, edits: { files } }: Committed, context: ReadContext) {
  if (files.length === 0 || context.steps.includes('commit')) return undefined;
  if (source) await checkOrderInGit(source.commit, context);
  return {
    reason: 'NotCommitted',
    message: `the branch does not hold this release's ${someOf(files.map(({ path }) => path))}`,
    remedy: 'Merge its pull request, or run the step commit first.',
  };
}
