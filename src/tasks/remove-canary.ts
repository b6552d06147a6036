import { removeCanaries } from '../delivery/canary/remove.js';
import { nameOf, type ObjectRef } from '../kubernetes/objects/object.js';
import { ShipError, Unseen } from '../system/errors.js';
import { someOf } from '../system/quantities.js';
import type { Canaries } from './canary.js';
import { targetIn } from './delivery.js';
import type { BuiltInTask } from './roles.js';

/** Deletes a canary that passed, which has served through the rollout. */
export const removeCanary: BuiltInTask<Partial<Canaries>, ObjectRef[], Record<never, never>> = {
  name: 'remove-canary',
  needs: [],
  wants: ['canaries'],
  gives: [],
  roles: {
    internal: true,
    addedAt(steps) {
      const giving = (value: string) => steps.findLastIndex(({ task }) => task.gives.includes(value));
      return giving('canaries') < 0 ? -1 : Math.max(giving('applied'), giving('verdicts')) + 1;
    },
  },

  async plan({ canaries: { objects } = { objects: [] } }) {
    const skip = objects.length === 0 ? 'there is no canary' : undefined;
    return { plan: objects, predicted: {}, skip, summary: `would remove ${someOf(objects.map(nameOf))}` };
  },

  async run(objects, context) {
    await removeCanaries(objects, await targetIn(context)).catch((error: unknown) => {
      // That is nothing against the release.
      throw error instanceof ShipError && !context.signal.aborted ? new Unseen(error.failure) : error;
    });
    return {};
  },

  summarize: (_outputs, objects) => someOf(objects.map(nameOf)),
};
