import { listAttachments } from '../image/registry/attachments.js';
import { findSbom, pushSbom, type Sbom } from '../image/sbom/attached.js';
import { formatOf } from '../image/sbom/formats.js';
import { digestOf, mustComeSigned, type Subject, subjectsOf } from '../image/subjects.js';
import { together } from '../image/together.js';
import { count } from '../text/quantities.js';
import type { Task } from './context.js';
import type { Values } from './values.js';

type Plan = { subject: Subject; attached?: Sbom }[];

export const sbom: Task<Pick<Values, 'images'>, Plan, Pick<Values, 'sboms'>> = {
  name: 'sbom',
  needs: ['images'],
  gives: ['sboms'],

  async plan({ images }, context) {
    const skip = (why: string) => ({ plan: [], predicted: { sboms: {} }, skip: why });
    if (!context.project.sbom) return skip('turned off in ship.yaml');
    const subjects = subjectsOf(context.project, images, (why) => context.warn(`No SBOM is made for ${why}`));
    if (subjects.length === 0) return skip('no image of this project');
    const plan = await Promise.all(
      subjects.map(async (subject) => {
        const repository = context.registries.repository(subject.repository);
        return {
          subject,
          attached: subject.digest
            ? await findSbom(repository, subject.digest, formatOf(context.project), context)
            : undefined,
        };
      }),
    );
    const lacking = plan.flatMap(({ subject, attached }) => (attached ? [] : subject.names));
    if (lacking.length === 0) return { plan, predicted: byName(plan), skip: 'already attached' };
    return { plan, predicted: byName(plan), summary: `would attach a CycloneDX SBOM to ${lacking.join(', ')}` };
  },

  async run(plan, context) {
    const { scanImage } = await import('../image/sbom/scanners.js');
    // Where tags are immutable the list of attachments can be written only once, so that is left to `sign`.
    const signFollows = context.project.sign !== undefined && context.steps.includes('sign');
    const warn = (message: string) => context.warn(message);
    context.progress('reading layers');
    const done = await together(plan, context.signal, async ({ subject, attached }, signal) => {
      if (attached) return { subject, attached };
      const repository = context.registries.repository(subject.repository);
      const digest = digestOf(subject);
      const bom = await scanImage(context.project, repository, digest, { signal, warn });
      const pushed = await pushSbom(
        repository,
        digest,
        {
          document: bom,
          packages: bom.components.filter(({ type }) => type !== 'operating-system' && type !== 'file').length,
        },
        formatOf(context.project),
        { signal },
      );
      if (!signFollows || subject.names.every((name) => mustComeSigned(name, context)))
        await listAttachments(repository, digest, [pushed.digest], { signal });
      return { subject, attached: pushed };
    });
    return byName(done);
  },

  summarize: ({ sboms }) =>
    Object.entries(sboms)
      .map(([name, { packages = 0 }]) => `${count(packages, 'package')} in ${name}`)
      .join(', '),
};

function byName(plan: Plan): Pick<Values, 'sboms'> {
  const entries = plan.flatMap(({ subject, attached }) => subject.names.map((name) => [name, attached ?? {}] as const));
  return { sboms: Object.fromEntries(entries) };
}
