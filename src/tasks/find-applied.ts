import { refOfChange } from '../delivery/change.js';
import type { Committed } from '../delivery/delivery.js';
import { commitToAwait } from '../delivery/gitops/wait.js';
import { nameOf } from '../kubernetes/objects/object.js';
import { count, someOf } from '../system/quantities.js';
import type { ReadContext } from './context.js';
import { checkNotOlder, deliveryOf } from './delivery.js';
import type { BuiltInTask } from './roles.js';
import type { Values } from './values.js';

type Inputs = Pick<Values, 'changes' | 'standing' | 'manifests' | 'images' | 'edits'> &
  Partial<Pick<Values, 'source' | 'commit'>>;
type Outputs = Pick<Values, 'applied'>;

/** Stands in for `apply` where another job ran it: a rollout proves nothing unless it is this release's. */
export const findApplied: BuiltInTask<Inputs, Outputs & { release: Committed }, Outputs> = {
  name: 'find-applied',
  needs: ['changes', 'standing', 'manifests', 'images', 'edits'],
  wants: ['source', 'commit'],
  gives: ['applied'],
  roles: { access: ['cluster-read'], changes: 'cluster', withoutAccess: 'skip', supplies: true },

  async plan({ changes, standing, ...release }, context) {
    const written = changes.filter(({ object }) => object);
    if ((await deliveryOf(context)).controller) {
      const applied = [...standing, ...written.map(refOfChange)];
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
    // The job that committed is not the one that will see the release fail.
    if ((await deliveryOf(context)).controller) await context.save(commitToAwait(release));
    return { applied };
  },
};

async function uncommitted({ source, edits: { files } }: Committed, context: ReadContext) {
  if (files.length === 0 || context.access.has('git-push')) return undefined;
  if (source) await checkNotOlder(source.commit, context);
  return {
    reason: 'NotCommitted',
    message: `the branch does not hold this release's ${someOf(files.map(({ path }) => path))}`,
    remedy: 'Merge its pull request, or run the step commit first.',
  };
}
