import { findLacking, type Lacking, supplyLacking } from '../image/sign/signatures.js';
import { digestOf, type Subject, subjectsOf } from '../image/subjects.js';
import { together } from '../image/together.js';
import type { Task } from './context.js';
import type { Values } from './values.js';

type Inputs = Pick<Values, 'images'> & Partial<Pick<Values, 'sboms'>>;
type Plan = { key: string; signed: string[]; work: { subject: Subject; lacking: Lacking }[] };

export const sign: Task<Inputs, Plan, Pick<Values, 'signed'>> = {
  name: 'sign',
  needs: ['images'],
  wants: ['sboms'],
  gives: ['signed'],

  async plan({ images, sboms = {} }, context) {
    const { project, registries } = context;
    const skip = (why: string) => ({ plan: { key: '', signed: [], work: [] }, predicted: { signed: [] }, skip: why });
    if (!project.sign) return skip('no key: set sign.key in ship.yaml');
    const subjects = subjectsOf(project, images, (why) => context.warn(`Not signing ${why}`));
    if (subjects.length === 0) return skip('no image of this project');
    const key = await loadKey(project.sign.key, project.dir);
    const all = await Promise.all(
      subjects.map(async (subject) => {
        const made = sboms[subject.names[0] ?? ''];
        const lacking = subject.digest
          ? await findLacking(registries.repository(subject.repository), subject.digest, key, made, context)
          : { signature: true, attestation: !!made, listing: !!made };
        return { subject, lacking };
      }),
    );
    const work = all.filter(({ lacking }) => lacking.signature || lacking.attestation || lacking.listing);
    const signed = subjects.flatMap(({ names }) => names);
    const planned = { plan: { key: project.sign.key, signed, work }, predicted: { signed } };
    if (work.length === 0) return { ...planned, skip: 'already signed' };
    return { ...planned, summary: `would add ${describe(work)}` };
  },

  async run({ key: setting, signed, work }, { project, registries, signal }) {
    const key = await loadKey(setting, project.dir);
    await together(work, signal, ({ subject, lacking }, signal) =>
      supplyLacking(registries.repository(subject.repository), digestOf(subject), key, lacking, { signal }),
    );
    return { signed };
  },

  summarize: (_outputs, { work }) => `added ${describe(work)}`,
};

async function loadKey(setting: string, dir: string) {
  return (await import('../image/sign/keys.js')).loadKey(setting, dir);
}

function describe(work: Plan['work']): string {
  const parts = work.map(({ subject, lacking }) => {
    const added = [lacking.signature && 'a signature', lacking.attestation && 'an SBOM attestation'].filter(Boolean);
    return `${added.join(' and ') || 'the SBOM'} to ${subject.names.join(', ')}`;
  });
  return parts.join('; ');
}
