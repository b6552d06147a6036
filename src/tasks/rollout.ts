import { awaited, describeVerdicts } from '../rollout/describe.js';
import { urlsOf } from '../rollout/urls.js';
import { formatDuration } from '../text/quantities.js';
import { COMMIT_ONLY, handoverOf } from './apply.js';
import type { Task } from './context.js';
import type { Values } from './values.js';

export const rollout: Task<
  Pick<Values, 'applied' | 'manifests'>,
  Pick<Values, 'applied' | 'urls'>,
  Pick<Values, 'verdicts' | 'urls'>
> = {
  name: 'rollout',
  needs: ['applied', 'manifests'],
  gives: ['verdicts', 'urls'],

  async plan({ applied, manifests }, context) {
    const { deadlineMs, health } = context.project.environment;
    const urls = urlsOf(manifests.map(({ object }) => object));
    const waits = awaited(applied, health);
    return {
      plan: { applied, urls },
      predicted: { verdicts: [], urls },
      skip: (await handoverOf(context)) ? undefined : COMMIT_ONLY,
      summary: waits.length > 0 ? `would wait up to ${formatDuration(deadlineMs)}` : 'nothing to wait for',
      details: waits.join('\n'),
    };
  },

  async run({ applied, urls }, context) {
    return { verdicts: (await (await handoverOf(context))?.follow(applied, context)) ?? [], urls };
  },

  summarize({ verdicts }) {
    const { summary, details } = describeVerdicts(verdicts);
    return verdicts.length === 1 ? details : `${summary}\n${details}`.trim();
  },
};
