import { isDirect } from '../config/project.js';
import { checkPresent } from '../delivery/present.js';
import { awaited, describeVerdicts } from '../rollout/describe.js';
import { follow } from '../rollout/follow.js';
import { refuseUnchecked } from '../rollout/unchecked.js';
import { urlsOf } from '../rollout/urls.js';
import type { Subject } from '../rollout/verdict.js';
import { formatDuration } from '../system/quantities.js';
import { COMMIT_ONLY, commitsOnly, deliveryOf, targetIn } from './delivery.js';
import type { BuiltInTask } from './roles.js';
import type { Values } from './values.js';

type Inputs = Pick<Values, 'applied' | 'manifests'> & Partial<Pick<Values, 'source' | 'images' | 'edits' | 'commit'>>;
/** The objects that the verdicts are about, which under a controller are known only now; and when they were followed. */
export type Followed = { followed: { subjects: Subject[]; from?: number; to?: number } };

/** Follows every workload to its verdict. */
export const rollout: BuiltInTask<Inputs, Inputs & Pick<Values, 'urls'>, Pick<Values, 'verdicts' | 'urls'> & Followed> =
  {
    name: 'rollout',
    needs: ['applied', 'manifests'],
    wants: ['source', 'images', 'edits', 'commit'],
    gives: ['verdicts', 'urls', 'followed'],
    roles: { access: ['cluster-read', 'pods'], withoutAccess: 'skip', supplies: true },

    async plan(inputs, context) {
      const { applied, manifests } = inputs;
      const { deadlineMs, health } = context.project.environment;
      const controller = inputs.edits && (await deliveryOf(context)).controller;
      const urls = urlsOf(manifests.map(({ object }) => object));
      const waits = [...(controller ? [`${controller} to apply the commit`] : []), ...awaited(applied, health)];
      return {
        plan: { ...inputs, urls },
        predicted: { verdicts: [], urls, followed: { subjects: applied } },
        skip: commitsOnly(context) ? COMMIT_ONLY : undefined,
        summary: waits.length > 0 ? `would wait up to ${formatDuration(deadlineMs)}` : 'nothing to wait for',
        details: waits.join('\n'),
      };
    },

    async run({ applied, urls, edits, images = [], ...release }, context) {
      const target = await targetIn(context);
      const { cluster } = target;
      const from = cluster.now();
      // Without a release these are ship's own writes, as of a restart, which no controller reports on.
      const { subjects, verdicts } = edits
        ? await (await deliveryOf(context)).wait(applied, { ...release, edits, images })
        : { subjects: applied, verdicts: await follow(cluster, applied, target) };
      if (isDirect(context.project.environment)) await checkPresent(subjects, from, target);
      // Nothing is to stand in the way of going back.
      if (target.unchecked === 'fail' && context.intent.action !== 'rollback') refuseUnchecked(verdicts);
      return { verdicts, urls, followed: { subjects, from, to: cluster.now() } };
    },

    summarize({ verdicts }) {
      const { summary, details } = describeVerdicts(verdicts);
      return verdicts.length === 1 ? details : `${summary}\n${details}`.trim();
    },
  };
