import { deliveryOf } from '../delivery/choose.js';
import { bump as bumpManifests } from '../manifests/bump.js';
import { diffFiles } from '../manifests/diff.js';
import { bumpInput } from '../manifests/input.js';
import { checkOrder } from '../release/order.js';
import { currentRevision } from '../release/record.js';
import { count, someOf } from '../system/quantities.js';
import type { Task } from './context.js';
import type { Values } from './values.js';

type Outputs = Pick<Values, 'edits' | 'manifests'>;

export const bump: Task<Pick<Values, 'source' | 'images'>, Outputs, Outputs> = {
  name: 'bump',
  needs: ['source', 'images'],
  gives: ['edits', 'manifests'],

  async plan({ source, images }, context) {
    const { project, steps } = context;
    const { environment } = project;
    const delivery = await deliveryOf(environment);
    const branch = source.dirty && !environment.git?.repository ? undefined : await context.branch();
    const [checkout, past] = await Promise.all([
      branch?.checkout(context),
      steps.includes('apply') ? context.past() : undefined,
    ]);
    if (steps.includes('commit') || steps.includes('apply')) {
      const inGit =
        checkout &&
        (await branch?.deployed(checkout.tip, { release: environment.release, environment: environment.name }));
      await checkOrder(
        source.commit,
        [inGit?.source, past?.newestSource, past && currentRevision(past.record)?.source],
        context,
      );
    }

    const dir = checkout?.dir ?? project.dir;
    const validates = steps.includes('validate');
    const { edits, shownEdits, installation, manifests } = await bumpManifests({
      ...bumpInput(project, images, context),
      dir,
      namespace: await context.namespace(),
      release: (validates && (await delivery.renderedAs?.(context))?.release) || environment.release,
      cluster: validates && delivery.direct ? context.cluster : undefined,
      toGit: checkout !== undefined,
      firstChecksum: validates || !delivery.direct ? delivery.firstChecksum(context) : async () => true,
    });
    const outputs = { edits: { dir, tip: checkout?.tip, files: edits, installation }, manifests };
    const edited = checkout
      ? someOf(
          edits.map(({ path }) => path),
          3,
        ) || 'no edits'
      : 'bumped in memory';
    return {
      plan: outputs,
      predicted: outputs,
      summary: `${count(manifests.length, 'object')}; ${edited}`,
      details: async () => diffFiles(await shownEdits()),
    };
  },

  run: async (outputs) => outputs,
};
