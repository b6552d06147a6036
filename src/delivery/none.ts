import type { Delivery } from './delivery.js';

/** The commit is all: something else deploys it. Needs no cluster. */
export const delivery: Delivery = {
  direct: false,
  prunes: false,
  preflight: async () => ({}),
  firstChecksum: () => async () => true,
  survey: async () => ({ changes: [], findings: [], standing: [], inventory: [] }),
};
