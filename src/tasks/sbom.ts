import { listAttachments } from '../image/registry/attachments.js';
import { attachSbom, writeSbom } from '../image/sbom/attach.js';
import { findSbom, formatOf, type Sbom, sbomFileOf } from '../image/sbom/attached.js';
import { digestOf, type Subject, subjectsOf } from '../image/subjects.js';
import { together } from '../image/together.js';
import { count } from '../system/quantities.js';
import { mustComeSigned } from './check-signatures.js';
import type { BuiltInTask } from './roles.js';
import type { Values } from './values.js';

type Plan = { subject: Subject; attached?: Sbom }[];

/** Attaches the list of packages to the digest. */
export const sbom: BuiltInTask<Pick<Values, 'images'>, Plan, Pick<Values, 'sboms'>> = {
  name: 'sbom',
  needs: ['images'],
  gives: ['sboms'],
  roles: { background: true, withoutAccess: 'skip', carries: ['sboms'] },

  async plan({ images }, context) {
    const { project, registries } = context;
    const skip = (why: string) => ({ plan: [], predicted: { sboms: {} }, skip: why });
    if (!project.sbom) return skip('turned off in ship.yaml');
    const subjects = subjectsOf(project, images, (why) => context.warn(`No SBOM is made for ${why}`));
    if (subjects.length === 0) return skip('no image of this project');
    const format = formatOf(project);
    const plan = await Promise.all(
      subjects.map(async (subject) => {
        const { repository, digest } = subject;
        const attached = digest
          ? await findSbom(registries.repository(repository), digest, format, context)
          : undefined;
        return { subject, attached };
      }),
    );
    const lacking = plan.flatMap(({ subject, attached }) => (attached ? [] : subject.names));
    const files = subjects.flatMap(({ names }) => names).flatMap((name) => sbomFileOf(project, name) ?? []);
    const work = [
      ...(lacking.length > 0 ? [`attach a list of packages (${format.name}) to ${lacking.join(', ')}`] : []),
      ...(files.length > 0 ? [`write ${files.join(', ')}`] : []),
    ];
    if (work.length === 0) return { plan, predicted: byName(plan), skip: 'already attached' };
    return { plan, predicted: byName(plan), summary: `would ${work.join(' and ')}` };
  },

  async run(plan, context) {
    const { project, registries, access } = context;
    const settings = project.sbom;
    if (!settings) return { sboms: {} };
    const done = await together(plan, context.signal, async ({ subject, attached: found }, signal) => {
      const attached = found ?? (await attachSbom(subject, settings, { ...context, signal }));
      // Where tags are immutable the list of attachments can be written only once, so that is left to `sign`.
      const signFollows =
        project.sign && access.has('signing-key') && subject.names.some((name) => !mustComeSigned(name, context));
      if (!found && !signFollows)
        await listAttachments(registries.repository(subject.repository), digestOf(subject), [attached.digest], {
          signal,
        });
      await writeSbom(subject, attached, { ...context, signal });
      return { subject, attached };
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
