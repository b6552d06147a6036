import { nameOf } from '../objects/object.js';
import { count, someOf } from '../text/quantities.js';
import type { Task } from './context.js';
import type { Values } from './values.js';

type Outputs = Pick<Values, 'applied'>;

/** Stands in for `apply` where another job ran it: a rollout proves nothing unless it is this release's. */
export const findApplied: Task<Pick<Values, 'changes' | 'standing'>, Outputs, Outputs> = {
  name: 'find-applied',
  needs: ['changes', 'standing'],
  gives: ['applied'],

  async plan({ changes, standing }) {
    const outputs = { applied: standing };
    const differing = changes.filter(({ object }) => object).map(nameOf);
    const failure = {
      reason: 'NotApplied',
      message: `the cluster does not hold this release's ${someOf(differing)}`,
      remedy: 'Run the step apply first.',
    };
    return {
      plan: outputs,
      predicted: outputs,
      summary: count(standing.length, 'object'),
      failure: differing.length > 0 ? failure : undefined,
    };
  },

  run: async (outputs) => outputs,
};
