import { checkSigner, describeAliases, moveAliases } from '../image/access.js';
import { builderOf, buildImage } from '../image/build/builders.js';
import { webAddress } from '../image/build/job.js';
import { provenanceOf } from '../image/build/provenance.js';
import { type Image, referenceOf } from '../image/image.js';
import { checkSources } from '../image/inputs.js';
import { checkComplete, type Located, locateImages, versionTaken } from '../image/lookup.js';
import { together } from '../image/together.js';
import { whoAmI } from '../release/holder.js';
import { ShipError } from '../system/errors.js';
import type { ReadContext } from './context.js';
import type { BuiltInTask } from './roles.js';
import type { Values } from './values.js';

/** `origin` is set on the images to build. Their configuration stays out of the plan: it may hold secrets. */
type Plan = { image: Image; origin?: Located['origin'] }[];

/** Builds and pushes each image, unless its tag exists. */
export const build: BuiltInTask<Pick<Values, 'source'>, Plan, Pick<Values, 'images' | 'imageProvenance'>> = {
  name: 'build',
  needs: ['source'],
  gives: ['images', 'imageProvenance'],
  roles: { access: ['registry-read', 'registry-push'], carries: ['images', 'imageProvenance'] },

  async plan(_inputs, context) {
    const located = await locateImages(context, (entry) => check(entry, context).then(() => true, unlessOtherFiles));
    await Promise.all(located.map((entry) => check(entry, context)));
    const plan = located.map(({ image, origin }) => (image.digest ? { image } : { image, origin }));
    const predicted = { images: located.map(({ image }) => image), imageProvenance: await provenanceIn(plan, context) };
    const details = context.access.has('pods') ? describeAliases(context.project).join('\n') : '';
    if (plan.some(({ origin }) => origin))
      return { plan, predicted, details, summary: describe(plan, 'would build and push') };
    return { plan, predicted, skip: describe(plan, '') || 'ship.yaml names no images' };
  },

  async run(plan, context) {
    const { project, registries, source, access } = context;
    const sourceUrl = webAddress((await (await source()).state()).url);
    const states = new Map<string, string>();
    const images = await together(plan, context.signal, async ({ image, origin }, signal) => {
      const config = project.images.find(({ name }) => name === image.name);
      if (!origin || !config) return image;
      const named = (text: string) => (plan.length > 1 ? `${image.name}: ${text}` : text);
      const progress = (text: string) => context.progress([...states.set(image.name, named(text)).values()].join('\n'));
      const digest =
        origin.digest ??
        (await buildImage({
          ...origin,
          sourceUrl,
          project,
          source,
          image: config,
          registries,
          repository: registries.repository(image.repository),
          cleared: async () => access.has('signing-key') && checkSigner(project, { signal }),
          signal,
          progress,
          log: (line) => context.log(named(line)),
          warn: (message) => context.warn(message),
        }));
      if (image.tag && image.tag !== origin.tag) {
        const repository = registries.repository(image.repository);
        // Another run may have taken the version during the build.
        const taken = (await repository.find(image.tag, { signal }))?.descriptor.digest ?? digest;
        if (taken !== digest) throw new ShipError(versionTaken(image.repository, image.tag));
        await repository.tag(digest, image.tag, { signal });
      }
      states.delete(image.name);
      return { ...image, digest };
    });
    return { images, imageProvenance: await provenanceIn(plan, context) };
  },

  summarize: (_outputs, plan) => describe(plan, 'pushed'),
  whenFinal: moveAliases,
};

async function provenanceIn(plan: Plan, { project, source }: Pick<ReadContext, 'project' | 'source'>) {
  const known = { sourceUrl: webAddress((await (await source()).state()).url), by: whoAmI() };
  const entries = project.images.flatMap((config) => {
    const origin = plan.find(({ image }) => image.name === config.name)?.origin;
    return origin ? [[config.name, provenanceOf(config, { ...origin, ...known })] as const] : [];
  });
  return Object.fromEntries(entries);
}

async function check({ config, origin, missing = [], refusal }: Located, context: ReadContext): Promise<void> {
  const { project, registries } = context;
  if (refusal) throw new ShipError(refusal);
  const digest = origin?.digest;
  // An incomplete checkout can deploy the commit's image, but has nothing to compare it with.
  if (!origin || (digest && missing.length > 0)) return;
  checkComplete(config.name, missing);
  const { checkSame } = await builderOf(config);
  if (!digest || checkSame) checkSources(project, config);
  if (digest)
    await checkSame?.({ ...origin, project, repository: registries.repository(config.repository), digest }, context);
}

function unlessOtherFiles(error: unknown): false {
  if (error instanceof ShipError && error.failure.reason === 'TagHoldsOtherFiles') return false;
  throw error;
}

function describe(plan: Plan, verb: string): string {
  const name = ({ tag, digest, repository }: Image) => referenceOf(tag ? { repository, tag } : { repository, digest });
  return plan.map(({ image, origin }) => (origin ? `${verb} ${name(image)}` : `${name(image)} exists`)).join(', ');
}
