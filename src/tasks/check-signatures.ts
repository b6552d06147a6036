import { findUnsigned, requiredSigner, signsAs, unsignedFailure } from '../image/sign/required.js';
import { type Failure, ShipError } from '../system/errors.js';
import type { ReadContext } from './context.js';
import { type BuiltInTask, deploys } from './roles.js';
import type { Values } from './values.js';

type Outputs = Pick<Values, 'signed'>;
type Plan = Outputs & { refusal?: Failure };

/** With `requireSignature`, and in `ship promote`: refuses unsigned images. */
export const checkSignatures: BuiltInTask<Pick<Values, 'images'> & Partial<Outputs>, Plan, Outputs> = {
  name: 'check-signatures',
  needs: ['images'],
  wants: ['signed'],
  gives: ['signed'],
  roles: {
    access: ['public-key'],
    withoutAccess: 'skip',
    // An earlier release's images were checked when it was deployed.
    addedAt: (steps, { requireSignature }, { action }) =>
      action === 'promote' || (requireSignature && action !== 'rollback')
        ? steps.findIndex((step) => step.user?.job || deploys(step))
        : -1,
  },

  async plan({ images, signed = [] }, context) {
    const { project } = context;
    const skip = (why: string) => ({ plan: { signed }, predicted: { signed }, skip: why });
    if (images.length === 0) return skip('the release has no images');
    const verifier = await requiredSigner(project, context);
    if (!verifier) return skip('no public key to check with: set requireSignature in ship.yaml');
    const unsigned = await findUnsigned(images, verifier, context);
    const predicted = { signed: images.map(({ name }) => name) };
    if (unsigned.length === 0)
      return { plan: predicted, predicted, summary: `${predicted.signed.join(', ')}: signed by ${verifier.name}` };

    // A signature that `sign` has only promised passes the plan, and never the run.
    const promised = context.access.has('signing-key') && (await signsAs(project, verifier, context)) ? signed : [];
    const hopeless = unsigned.filter(({ image }) => !promised.includes(image.name));
    if (hopeless.length > 0) throw new ShipError(unsignedFailure(hopeless, verifier, project));
    return {
      plan: { ...predicted, refusal: unsignedFailure(unsigned, verifier, project) },
      predicted,
      summary: `would check ${unsigned.map(({ image }) => image.name).join(', ')}, which this run has yet to sign`,
    };
  },

  async run({ signed, refusal }) {
    if (refusal) throw new ShipError(refusal);
    return { signed };
  },
};

/** Signing an image from `--image` in the run that checks its signature would let any image through. */
export const mustComeSigned = (name: string, { access, options }: ReadContext) =>
  access.has('public-key') && Object.hasOwn(options.images, name);
