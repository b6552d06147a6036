import type { ImageConfig } from '../config/project.js';
import { fullRepository, type Image, splitReference } from '../image/image.js';
import { type KubeObject, nameOf, typeOf } from '../kubernetes/objects/object.js';
import { podTemplatePath } from '../kubernetes/objects/pods.js';
import { isRecord, type Path, valueAt } from '../system/data.js';
import { ShipError } from '../system/errors.js';
import { someOf } from '../system/quantities.js';
import type { Manifest } from './manifest.js';

export type BumpImage = Image & { match: string[]; bump: ImageConfig['bump'] };

const WITHOUT_IMAGES = new Set(['ConfigMap', 'Secret', 'CustomResourceDefinition.apiextensions.k8s.io']);
// Users choose the keys in these, so one called `image` is no image.
const FREE_FORM = new Set(['metadata', 'status', 'labels', 'annotations', 'selector', 'matchLabels', 'nodeSelector']);

/** Every whole image reference in an object: containers, image volumes, and `image` fields of custom resources. */
export function findImages(object: KubeObject): { path: Path; reference: string }[] {
  const found: { path: Path; reference: string }[] = [];
  const walk = (value: unknown, path: Path) => {
    if (typeof value !== 'object' || value === null) return;
    for (const [key, item] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
      if (typeof item === 'object') {
        if (!FREE_FORM.has(String(key))) walk(item, [...path, key]);
      } else if (typeof item === 'string' && isRecord(value) && holdsImage(value, key, path.at(-1)))
        found.push({ path: [...path, key], reference: item });
    }
  };
  if (!WITHOUT_IMAGES.has(typeOf(object))) walk(object, []);
  return found;
}

/** The variables of an object's containers that hold what looks like an image with its tag or digest. */
export function findImagesInVariables(object: KubeObject): { path: Path; name: string; reference: string }[] {
  const spec = [...(podTemplatePath(object) ?? []), 'spec'];
  const itemsAt = (path: Path): Path[] => {
    const list = valueAt(object, path);
    return Array.isArray(list) ? list.map((_item, index) => [...path, index]) : [];
  };
  return ['initContainers', 'containers']
    .flatMap((list) => itemsAt([...spec, list]))
    .flatMap((container) => itemsAt([...container, 'env']))
    .flatMap((path) => {
      const { name, value } = Object(valueAt(object, path));
      return typeof value === 'string' && /^[\w.:/-]+[:@][\w.:@-]+$/.test(value)
        ? { path: [...path, 'value'], name, reference: value }
        : [];
    });
}

export const namedValue = ({ bump }: BumpImage) => (bump ? bump.values : undefined);

/** The reference that goes into a manifest. Without a tag, the digest is all that names the image. */
export function pinned(image: BumpImage): Image {
  return { ...image, digest: image.bump === false || image.bump.digest || !image.tag ? image.digest : undefined };
}

function holdsImage(map: Record<string, unknown>, key: unknown, parent: unknown): boolean {
  if (key === 'reference') return parent === 'image';
  // Beside a tag of its own, it is only the first half of a reference.
  return (key === 'image' || key === 'imageName') && !('tag' in map) && !('imageTag' in map);
}

/** The one of `images` that a reference stands for. */
export function imageFor(
  reference: string,
  images: BumpImage[],
  { object, file, line }: Partial<Manifest> = {},
): BumpImage | undefined {
  const written = splitReference(reference.trim());
  const repository = fullRepository(written.repository);
  const candidates = images.filter((image) =>
    [image.repository, ...image.match]
      .map(splitReference)
      .some((name) => fullRepository(name.repository) === repository && (!name.tag || name.tag === written.tag)),
  );
  if (candidates.length < 2) return candidates[0];
  if (!candidates.some((image) => image.bump)) return undefined;
  const [best, next] = candidates
    .map((image) => ({ image, fit: tagFit(image, written.tag) }))
    .sort((a, b) => b.fit - a.fit);
  if (best && next && best.fit > next.fit) return best.image;
  throw new ShipError({
    reason: 'AmbiguousImage',
    object: object && nameOf(object),
    message: `${reference} could be any of the images ${someOf(candidates.map(({ name }) => name))}`,
    remedy: 'Give each a tag template with a word of its own, as in "api-{sha}", and put that word in this tag.',
    file,
    line,
  });
}

/** Images that share a repository differ in the fixed words of their tags: `api` in `api-9f3c2a1b04de`. */
function tagFit(image: BumpImage, tag = ''): number {
  if (tag && image.match.some((name) => splitReference(name).tag === tag)) return Number.MAX_SAFE_INTEGER;
  const words = (text: string) => text.split(/[-_.]/).filter((word) => !/^([\da-f]{7,}|dirty|)$/.test(word));
  const own = words(image.tag ?? '');
  return own.every((word) => words(tag).includes(word)) ? own.length : -1;
}
