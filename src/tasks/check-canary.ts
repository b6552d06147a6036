import { planCanaries, refusalOf } from '../delivery/canary/plan.js';
import { isEarlyConfiguration } from '../delivery/waves.js';
import { configure } from './configure.js';
import { targetIn } from './delivery.js';
import type { BuiltInTask } from './roles.js';
import type { Values } from './values.js';

/** With `canary` and `unchecked: fail`: refuses a release whose canary cannot run, before any change. */
export const checkCanary: BuiltInTask<Pick<Values, 'changes' | 'manifests'>, null, Record<never, never>> = {
  name: 'check-canary',
  needs: ['changes', 'manifests'],
  gives: [],
  roles: {
    ...{ access: ['cluster-read'], lock: true, withoutAccess: 'skip', internal: true },
    addedAt(steps, { unchecked }) {
      const giving = (value: string) => steps.findIndex(({ task }) => task.gives.includes(value));
      return unchecked === 'fail' && giving('canaries') >= 0 ? giving('changes') + 1 : -1;
    },
  },

  async plan({ changes: all, manifests }, context) {
    const { canary: stages = [] } = context.project.environment;
    const changes = context.steps.includes(configure.name) ? all.filter((one) => !isEarlyConfiguration(one)) : all;
    const objects = manifests.map(({ object }) => object);
    const { blocked } = await planCanaries({ changes, objects, stages }, await targetIn(context));
    return { plan: null, predicted: {}, summary: 'nothing keeps a canary from running', failure: refusalOf(blocked) };
  },

  run: async () => ({}),
};
