import type { Delivery } from './delivery.js';
import { firstChecksumInGit } from './gitops/first-checksum.js';

/** The commit is all: something else deploys it. Needs no cluster. */
export const delivery: Delivery = {
  direct: false,
  prunes: false,
  preflight: async () => ({}),
  firstChecksum: (context) => firstChecksumInGit(context),
  survey: async () => ({ changes: [], findings: [], standing: [], inventory: [] }),
};
