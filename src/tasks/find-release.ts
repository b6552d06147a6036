import { isDirect } from '../config/project.js';
import { promotedImages } from '../delivery/promotion/images.js';
import type { Verified } from '../delivery/promotion/verified.js';
import { moveAliases } from '../image/access.js';
import { referenceOf } from '../image/image.js';
import { hasStatus } from '../kubernetes/cluster.js';
import { readRecord } from '../release/record.js';
import { failureOf } from '../system/errors.js';
import { short } from '../system/quantities.js';
import type { ReadContext } from './context.js';
import { checkNotOlder, commitsOnly, gitOpsTargetOf, inGitOf, targetIn } from './delivery.js';
import type { BuiltInTask } from './roles.js';
import type { Values } from './values.js';

/** In `ship promote`: the user's commit that the images were released from. It takes the place of the checkout's. */
export type Promoted = { promoted: { commit: string } };
type Outputs = Pick<Values, 'images'> & Promoted;

const NO_CLUSTER = ['NoKubeconfig', 'UnknownContext'];

/** Starts `ship promote`: takes the images of the other environment. */
export const findRelease: BuiltInTask<Record<never, never>, Outputs, Outputs> = {
  name: 'find-release',
  needs: [],
  gives: ['images', 'promoted'],
  roles: { internal: true },

  async plan(_inputs, context) {
    const there = context.intent.action === 'promote' ? context.intent.from(context) : context;
    const { name } = there.project.environment;
    const { commit, images, proof } = await findVerified(there);
    await checkNotOlder(commit, context);
    const outputs = {
      images: await promotedImages(images, name, context.project.images, context),
      promoted: { commit },
    };
    return {
      plan: outputs,
      predicted: outputs,
      summary: `${name} runs ${short(commit)} (${proof})`,
      details: outputs.images.map(referenceOf).join('\n'),
    };
  },

  run: async (outputs) => outputs,
  whenFinal: moveAliases,
};

async function findVerified(there: ReadContext): Promise<Verified> {
  const { environment } = there.project;
  const { fromRecord, verifiedInGit } = await import('../delivery/promotion/verified.js');
  if (isDirect(environment)) {
    const { cluster, release } = await targetIn(there);
    return fromRecord(await readRecord(cluster, release, there), environment.name);
  }
  const outOfReach = (error: unknown) => {
    if (!hasStatus(error, 403) && !NO_CLUSTER.includes(failureOf(error).reason)) throw error;
    return void there.warn(`the cluster of ${environment.name} cannot be asked: ${failureOf(error).message}`);
  };
  const asked = commitsOnly(there) ? undefined : await gitOpsTargetOf(there).catch(outOfReach);
  return verifiedInGit(asked ?? { ...(await inGitOf(there)), warn: there.warn }, asked);
}
