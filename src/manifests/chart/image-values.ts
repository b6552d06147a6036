import { fullRepository, type Image, referenceOf, splitReference } from '../../image/image.js';
import { isRecord, type Path, valueAt } from '../../system/data.js';
import { type BumpImage, imageFor, namedValue } from '../images.js';
import { entriesOf, parsePath } from './values.js';

type Field = { path: Path; value: string };

/** Where values name one image: `whole`, or in parts. A `prefix` is a repository to which the chart adds a name. */
export type Place = Partial<Record<'whole' | 'registry' | 'repository' | 'prefix' | 'tag' | 'digest', Field>> & {
  /** The tag may be that of other images too. */
  shared?: boolean;
};

const REPOSITORY = /^(repository|repo|image|image_?(repository|repo|name)|.+Image)$/i;
const TAG = /^(tag|image_?tag|version)$/i;
const DIGEST = /^(digest|image_?digest|sha|sha256)$/i;
const SHARED_TAGS = ['tag', 'imageTag', 'image.tag', 'images.tag', 'global.tag', 'global.imageTag', 'global.image.tag'];

/** The ways in which `values` may take `image`, the likeliest first. With `mayAdd`, a path in ship.yaml may be new. */
export function placesFor(image: BumpImage, images: BumpImage[], values: unknown, mayAdd: boolean): Place[][] {
  const written = namedValue(image);
  const named = written && parsePath(written);
  if (named && (mayAdd || valueAt(values, named) !== undefined)) return [[namedPlace(named, values, image)]];

  const own: Place[] = [];
  const shared: Place[] = [];
  for (const { path, key, value } of entriesOf(values)) {
    const inImage = /image/i.test(String(path.at(-2)));
    if (typeof value !== 'string' || !value || !(REPOSITORY.test(key) || (inImage && key !== 'registry'))) continue;
    const parts = partsBeside(path, values);
    const { tag, digest } = splitReference(value);
    const full = [parts.registry?.value, value].filter(Boolean).join('/');
    const means = (reference: string) => imageFor(reference, images) === image;
    const sharedTag = sharedTagFor(path, values);
    if (tag || digest) {
      if (means(value)) own.push({ whole: { path, value } });
    } else if ([full, value].some((name) => means(referenceOf({ repository: name, tag: parts.tag?.value })))) {
      const place = { ...parts, repository: { path, value } };
      const isImage = /image$/i.test(key) || (inImage && !REPOSITORY.test(key) && key !== 'name');
      if (parts.tag) own.push(place);
      else if (isImage && !sharedTag) own.push({ whole: { path, value } });
      else if (!sharedTag) own.push({ ...place, tag: { path: [...path.slice(0, -1), 'tag'], value: '' } });
      if (sharedTag) (parts.tag ? shared : own).push({ ...place, tag: sharedTag, shared: true });
    } else if (parts.tag && isPrefix(full, image) && key !== 'name')
      shared.push({ tag: parts.tag, prefix: { path, value }, shared: true });
  }
  return [own, shared].filter((places) => places.length > 0);
}

/** What to set for `places` to name `image`. `digestInTag`: where there is no place for a digest, it follows the tag. */
export function assignmentsFor(places: Place[], image: Image, digestInTag: boolean): Field[] {
  return places.flatMap((place) => {
    const { whole, tag, digest } = place;
    if (whole) return [{ path: whole.path, value: referenceOf(image) }];
    const to = (field: Field | undefined, value: string) =>
      field && field.value !== value ? [{ ...field, value }] : [];
    const pinsInTag = image.digest && !digest && (!image.tag || (digestInTag && !place.shared));
    const bare = /^sha/i.test(String(digest?.path.at(-1)));
    return [
      ...repositoryParts(place, image.repository).flatMap(([field, value]) => to(field, value)),
      ...to(tag, pinsInTag ? `${image.tag ?? 'latest'}@${image.digest}` : (image.tag ?? '')),
      ...to(digest, (image.digest ?? '').replace(bare ? 'sha256:' : '', '')),
    ];
  });
}

function repositoryParts({ registry, repository, prefix }: Place, wanted: string): [Field | undefined, string][] {
  if (prefix)
    return wanted.startsWith(`${prefix.value}/`) || wanted.includes(`/${prefix.value}/`)
      ? []
      : [[prefix, wanted.replace(/\/[^/]*$/, '')]];
  const written = [registry?.value, repository?.value].filter(Boolean).join('/');
  if (fullRepository(written) === fullRepository(wanted)) return [];
  if (!registry?.value) return [[repository, wanted]];
  const full = fullRepository(wanted);
  // A registry may be given with the first part of the path.
  const host = full.startsWith(`${registry.value}/`) ? registry.value : full.slice(0, full.indexOf('/'));
  return [
    [registry, host],
    [repository, full.slice(host.length + 1)],
  ];
}

function namedPlace(path: Path, values: unknown, image: BumpImage): Place {
  const key = String(path.at(-1));
  const isMap = isRecord(valueAt(values, path));
  if (!isMap && !/(tag|version)$/i.test(key)) return { whole: fieldAt(path, values) };
  const tag = fieldAt(isMap ? [...path, 'tag'] : path, values);
  const repository = beside(tag.path, values, /^(repository|repo)$/i);
  const parts = { ...partsBeside(tag.path, values), tag };
  if (repository && isPrefix(repository.value, image)) return { tag, prefix: repository, shared: true };
  return repository ? { ...parts, repository } : { tag, digest: parts.digest };
}

function partsBeside(path: Path, values: unknown): Place {
  const key = String(path.at(-1));
  const inImage = /image/i.test(String(path.at(-2)));
  const global = ['global.imageRegistry', 'global.image.registry'].map((text) => fieldAt(parsePath(text), values));
  const registry = beside(path, values, /^(image_?)?registry$/i);
  // Beside `sidecarImage`, a plain `tag` is another image's.
  const tag = /.Image$/.test(key)
    ? beside(path, values, new RegExp(`^${key.replace(/\W/g, '.')}Tag$`))
    : (beside(path, values, /^(tag|image_?tag)$/i) ?? (inImage ? beside(path, values, TAG) : undefined));
  return { registry: global.find(({ value }) => value) ?? registry, tag, digest: beside(path, values, DIGEST) };
}

function sharedTagFor(path: Path, values: unknown): Field | undefined {
  for (let depth = path.length - 2; depth >= 0; depth--) {
    const found = SHARED_TAGS.map((text) => [...path.slice(0, depth), ...text.split('.')]).find((candidate) => {
      const hasOwnImage = beside(candidate, values, REPOSITORY);
      return (
        valueAt(values, candidate) !== undefined &&
        !hasOwnImage &&
        candidate.slice(0, -1).join() !== path.slice(0, -1).join()
      );
    });
    if (found) return fieldAt(found, values);
  }
  return undefined;
}

function isPrefix(written: string, { repository, match }: BumpImage): boolean {
  return [repository, ...match].some((name) => name.startsWith(`${written}/`));
}

function beside(path: Path, values: unknown, name: RegExp): Field | undefined {
  const map = valueAt(values, path.slice(0, -1));
  const key = isRecord(map) && Object.keys(map).find((one) => name.test(one) && !isRecord(map[one]));
  return key ? fieldAt([...path.slice(0, -1), key], values) : undefined;
}

function fieldAt(path: Path, values: unknown): Field {
  return { path, value: String(valueAt(values, path) ?? '') };
}
