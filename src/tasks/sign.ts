import { PROVENANCE } from '../image/build/provenance.js';
import { formatOf } from '../image/sbom/attached.js';
import { SIGNATURE } from '../image/sign/bundle.js';
import { findLacking, type Lacking, openSigner, supplyLacking } from '../image/sign/signer.js';
import { digestOf, type Subject, subjectsOf } from '../image/subjects.js';
import { together } from '../image/together.js';
import { mustComeSigned } from './check-signatures.js';
import type { BuiltInTask } from './roles.js';
import type { Values } from './values.js';

type Inputs = Pick<Values, 'images'> & Partial<Pick<Values, 'sboms' | 'imageProvenance'>>;
type Plan = { signed: string[]; work: { subject: Subject; lacking: Lacking }[] };

/** Signs the digest, and attests the SBOM and the provenance. */
export const sign: BuiltInTask<Inputs, Plan, Pick<Values, 'signed'>> = {
  name: 'sign',
  needs: ['images'],
  wants: ['sboms', 'imageProvenance'],
  gives: ['signed'],
  roles: { access: ['signing-key'], background: true, withoutAccess: 'skip', carries: ['signed'] },

  async plan({ images, sboms = {}, imageProvenance = {} }, context) {
    const { project, registries, signal } = context;
    const skip = (why: string) => ({ plan: { signed: [], work: [] }, predicted: { signed: [] }, skip: why });
    if (!project.sign) return skip('no key: set sign.key in ship.yaml');
    const own = images.filter(({ name }) => !mustComeSigned(name, context));
    const subjects = subjectsOf(project, own, (why) => context.warn(`Not signing ${why}`));
    if (subjects.length === 0) return skip('no image that this project built');
    const signing = { signer: await openSigner(project, project.sign, context), format: formatOf(project), signal };
    const all = await Promise.all(
      subjects.map(async (subject) => {
        const [name = ''] = subject.names;
        const made = { sbom: sboms[name], provenance: imageProvenance[name] };
        return {
          subject,
          lacking: await findLacking(registries.repository(subject.repository), subject.digest, made, signing),
        };
      }),
    );
    const work = all.filter(({ lacking }) => lacking.bundles.length + lacking.tags.length > 0 || lacking.listing);
    const signed = subjects.flatMap(({ names }) => names);
    const planned = { plan: { signed, work }, predicted: { signed } };
    if (work.length === 0) return { ...planned, skip: 'already signed' };
    return { ...planned, summary: `would add ${describe(work)}` };
  },

  async run({ signed, work }, context) {
    const { project, registries } = context;
    if (!project.sign) return { signed: [] };
    const signing = { signer: await openSigner(project, project.sign, context), format: formatOf(project) };
    await together(work, context.signal, ({ subject, lacking }, signal) =>
      supplyLacking(registries.repository(subject.repository), digestOf(subject), lacking, {
        ...signing,
        signal,
        warn: (text) => context.warn(text),
      }),
    );
    return { signed };
  },

  summarize: (_outputs, { work }) => `added ${describe(work)}`,
};

const NAMES: Record<string, string> = { [SIGNATURE]: 'a signature', [PROVENANCE]: 'provenance' };

function describe(work: Plan['work']): string {
  const parts = work.map(({ subject, lacking: { bundles, tags } }) => {
    const added = [...new Set([...bundles, ...tags])].map((type) => NAMES[type] ?? 'an SBOM attestation');
    return `${added.join(', ').replace(/, ([^,]*)$/, ' and $1') || 'the SBOM'} to ${subject.names.join(', ')}`;
  });
  return parts.join('; ');
}
