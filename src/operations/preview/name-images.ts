import { type Image, splitReference } from '../../image/image.js';
import { type Located, locateImages } from '../../image/lookup.js';
import type { RegistryReader } from '../../image/registry/registries.js';
import type { RepositoryReader } from '../../image/registry/repository-reader.js';
import { containersOf, podTemplateOf } from '../../kubernetes/objects/pods.js';
import { render } from '../../manifests/render.js';
import type { ReadContext } from '../../tasks/context.js';
import type { Unchecked } from './unchecked.js';

/** `built` is absent where the registry could not be asked. */
export type Named = Pick<Located, 'image' | 'origin'> & { built?: boolean };

/** The images that a deploy would use. Needs neither what the build reads nor, at a pinch, the registry. */
export async function nameImages(context: ReadContext, unchecked: Unchecked): Promise<Named[]> {
  const unread = new Set<string>();
  const registries: RegistryReader = {
    repository(name) {
      const repository = context.registries.repository(name);
      const find: RepositoryReader['find'] = (version, call) =>
        repository.find(version, call).catch((error: unknown) => {
          unchecked.note(`Whether ${name} is built`, error, context);
          unread.add(name);
          return undefined;
        });
      const manifest: RepositoryReader['manifest'] = (version, call) => repository.manifest(version, call);
      return Object.assign(Object.create(repository), { find, manifest });
    },
  };
  const located = await locateImages({ ...context, registries });
  // Without its digest, an image that is already deployed would look like a change.
  const known = unread.size > 0 ? await deployedImages(context, unchecked) : [];
  return located.map(({ image, origin }) => {
    if (!unread.has(image.repository)) return { image, origin, built: image.digest !== undefined };
    const same = known.find(({ repository, tag }) => repository === image.repository && tag === image.tag);
    return { image: { ...image, digest: same?.digest }, origin };
  });
}

/** By the release's record, and by what ship committed. Whatever fails here is met again, and reported, in a later step. */
async function deployedImages(context: ReadContext, unchecked: Unchecked): Promise<Omit<Image, 'name'>[]> {
  const { project, signal } = context;
  const { manifests: sources, release } = project.environment;
  const recorded = async () =>
    (await unchecked.hasCluster(context)) ? (await context.past()).record.history.flatMap(({ images }) => images) : [];
  const committed = async () => {
    const checkout = await (await context.branch())?.checkout(context);
    if (!checkout) return [];
    const manifests = await render({
      sources,
      dir: checkout.dir,
      namespace: await context.namespace(),
      release,
      signal,
    });
    return manifests.flatMap(({ object }) =>
      containersOf(podTemplateOf(object)).map(({ image }) => splitReference(String(image))),
    );
  };
  const found = await Promise.all([recorded(), committed()].map((images) => images.catch(() => [])));
  return found.flat().filter(({ digest }) => digest);
}
