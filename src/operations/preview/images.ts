import type { Change } from '../../delivery/change.js';
import { type Image, referenceOf, splitReference } from '../../image/image.js';
import { type Located, locateImages } from '../../image/lookup.js';
import type { RegistryReader } from '../../image/registry/repository.js';
import type { RepositoryReader } from '../../image/registry/repository-reader.js';
import { containersOf, podTemplateOf } from '../../kubernetes/objects/pods.js';
import { render } from '../../manifests/render.js';
import { once } from '../../system/once.js';
import type { ReadContext } from '../../tasks/context.js';
import type { ImageChange } from '../preview-result.js';
import type { Unchecked } from './unchecked.js';

/** `built` is absent where the registry could not be asked. */
export type Named = Pick<Located, 'image' | 'origin'> & { built?: boolean };

/** The images that a deploy would use. Needs neither what the build reads nor, at a pinch, the registry. */
export async function nameImages(context: ReadContext, unchecked: Unchecked): Promise<Named[]> {
  const unread = new Set<string>();
  const deployed = once(() => deployedImages(context, unchecked));
  const registries: RegistryReader = {
    repository(name) {
      const repository = context.registries.repository(name);
      const find: RepositoryReader['find'] = (version, call) =>
        repository.find(version, call).catch(async (error: unknown) => {
          unchecked.note(`Whether ${name} is built`, error, context);
          unread.add(name);
          // Without its digest, an image that is already deployed would look like a change.
          const same = (await deployed()).find(({ repository, tag }) => repository === name && tag === version);
          return same && ({ descriptor: { digest: same.digest } } as Awaited<ReturnType<RepositoryReader['manifest']>>);
        });
      const manifest: RepositoryReader['manifest'] = (version, call) => repository.manifest(version, call);
      return Object.assign(Object.create(repository), { find, manifest });
    },
  };
  const located = await locateImages({ ...context, registries });
  const known = unread.size > 0 ? await deployed() : [];
  return located.map(({ image, origin, refusal }) => {
    if (!unread.has(image.repository)) {
      if (refusal) context.warn(`a deploy would be refused: ${refusal.message}`);
      return { image, origin, built: image.digest !== undefined };
    }
    const same = known.find(({ repository, tag }) => repository === image.repository && tag === image.tag);
    return { image: { ...image, digest: same?.digest }, origin };
  });
}

/** By the release's record, and by what ship committed. Whatever fails here is met again, and reported, in a later step. */
async function deployedImages(context: ReadContext, unchecked: Unchecked): Promise<Omit<Image, 'name'>[]> {
  const { project, signal } = context;
  const { manifests: sources, release, variables } = project.environment;
  const recorded = async () =>
    (await unchecked.hasCluster(context)) ? (await context.past()).record.history.flatMap(({ images }) => images) : [];
  const committed = async () => {
    const checkout = await (await context.branch())?.checkout(context);
    if (!checkout) return [];
    const namespace = await context.namespace();
    const manifests = await render({ sources, dir: checkout.dir, namespace, release, variables, signal });
    return manifests.flatMap(({ object }) =>
      containersOf(podTemplateOf(object)).map(({ image }) => splitReference(String(image))),
    );
  };
  const found = await Promise.all([recorded(), committed()].map((images) => images.catch(() => [])));
  return found.flat().filter(({ digest }) => digest);
}

/** Each image that a container gets in place of another, the project's or not, and the project's that are new. */
export function imageChangesOf(changes: readonly Change[], named: readonly Named[]): ImageChange[] {
  const ownOf = (reference: string) => {
    const { repository, tag, digest } = splitReference(reference);
    return named.find(
      ({ image }) => image.repository === repository && (tag ? image.tag === tag : image.digest === digest),
    );
  };
  const found = new Map<string, ImageChange>();
  const unused = new Set(named);
  for (const { before, after } of changes) {
    const running = new Map(containersOf(before && podTemplateOf(before)).map(({ name, image }) => [name, image]));
    for (const { name, image: to } of containersOf(after && podTemplateOf(after))) {
      if (typeof to !== 'string') continue;
      const [from, own] = [running.get(name), ownOf(to)];
      if (from === to || (!from && !own)) continue;
      found.set(`${from} ${to}`, { from, to, built: own?.built });
      if (own) unused.delete(own);
    }
  }
  const toBuild = [...unused].filter(({ built }) => built === false);
  return [...found.values(), ...toBuild.map(({ image }) => ({ to: referenceOf(image), built: false }))];
}
