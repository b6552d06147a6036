import { awaited, describeVerdicts } from '../rollout/describe.js';
import { urlsOf } from '../rollout/urls.js';
import type { Subject } from '../rollout/verdict.js';
import { formatDuration } from '../system/quantities.js';
import { COMMIT_ONLY, handoverOf } from './apply.js';
import type { Task } from './context.js';
import type { Values } from './values.js';

type Inputs = Pick<Values, 'applied' | 'manifests'> & Partial<Pick<Values, 'source' | 'images' | 'edits' | 'commit'>>;
/** The objects that the verdicts are about. Under a controller they are known only once it has applied them. */
export type Followed = { followed: Subject[] };

export const rollout: Task<Inputs, Inputs & Pick<Values, 'urls'>, Pick<Values, 'verdicts' | 'urls'> & Followed> = {
  name: 'rollout',
  needs: ['applied', 'manifests'],
  wants: ['source', 'images', 'edits', 'commit'],
  gives: ['verdicts', 'urls', 'followed'],

  async plan(inputs, context) {
    const { applied, manifests } = inputs;
    const { deadlineMs, health } = context.project.environment;
    const handover = await handoverOf(context);
    const urls = urlsOf(manifests.map(({ object }) => object));
    const waits = [
      ...(handover?.controller ? [`${handover.controller.name} to apply the commit`] : []),
      ...awaited(applied, health),
    ];
    return {
      plan: { ...inputs, urls },
      predicted: { verdicts: [], urls, followed: applied },
      skip: handover ? undefined : COMMIT_ONLY,
      summary: waits.length > 0 ? `would wait up to ${formatDuration(deadlineMs)}` : 'nothing to wait for',
      details: waits.join('\n'),
    };
  },

  async run({ applied, urls, edits, images = [], ...release }, context) {
    const handover = await handoverOf(context);
    if (handover?.controller && edits) {
      const { subjects, verdicts } = await handover.controller.deliver({ ...release, edits, images }, context);
      return { verdicts, urls, followed: subjects };
    }
    return { verdicts: (await handover?.follow(applied, context)) ?? [], urls, followed: applied };
  },

  summarize({ verdicts }) {
    const { summary, details } = describeVerdicts(verdicts);
    return verdicts.length === 1 ? details : `${summary}\n${details}`.trim();
  },
};
