import { referenceOf, splitReference } from '../image/image.js';
import { nameOf, typeOf } from '../kubernetes/objects/object.js';
import { groupBy, valueAt } from '../system/data.js';
import { ShipError } from '../system/errors.js';
import { someOf } from '../system/quantities.js';
import { assignmentsFor, placesFor } from './chart/image-values.js';
import { findImages, findImagesInVariables, imageFor, pinned } from './images.js';
import type { Manifest } from './manifest.js';
import type { Rendered, Setting, Surroundings } from './sources/source.js';

const VALUES = ['spec', 'values'];

const isHelmRelease = ({ object }: Manifest) => typeOf(object) === 'HelmRelease.helm.toolkit.fluxcd.io';

/** What puts each image wherever the manifests name it, including where it is already so. */
export function imageSettings(sources: Rendered[], { images = [], warn }: Surroundings): Setting[] {
  const bumped = images.filter((image) => image.bump);
  if (bumped.length === 0) return [];
  const unused = new Set(bumped.filter(({ name }) => !sources.some(({ placed }) => placed?.has(name))));
  const manifests = sources.flatMap((source) => (source.sealed ? [] : source.manifests));
  const releases = manifests.filter(isHelmRelease);

  const inObjects = manifests.flatMap((manifest) =>
    (isHelmRelease(manifest) ? [] : findImages(manifest.object)).flatMap(({ path, reference }): Setting[] => {
      const image = imageFor(reference, images, manifest);
      if (!image?.bump) return [];
      unused.delete(image);
      return [{ manifest, path, value: referenceOf(pinned(image)), of: 'image' }];
    }),
  );
  for (const [manifest, own] of groupBy(inObjects, (setting) => setting.manifest)) {
    for (const { path, name, reference } of findImagesInVariables(manifest.object)) {
      const twin = own.find((setting) => valueAt(manifest.object, setting.path) === reference);
      const isRelease = own.some(({ value }) => value === reference);
      if (twin) inObjects.push({ ...twin, path, of: 'value' });
      else if (!isRelease && imageFor(reference, images, manifest)?.bump)
        warn?.(
          `${nameOf(manifest.object)} keeps ${reference} in ${name}. To have ship set it, make it equal to the container's image`,
        );
    }
  }
  const inValues = releases.flatMap((manifest) =>
    bumped.flatMap((image) => {
      // A path that ship.yaml names may be new only where there is no doubt which release it is for.
      const [places = []] = placesFor(
        image,
        images,
        valueAt(manifest.object, VALUES),
        releases.length === 1 && unused.has(image),
      );
      if (places.length > 0) unused.delete(image);
      // Flux renders the chart, so ship cannot see whether it copies the tag into a label.
      if (pinned(image).digest && image.tag && places.some(({ whole, digest }) => !whole && !digest))
        warn?.(
          `${nameOf(manifest.object)} gets ${image.name} by its tag alone: add digest: "" beside the tag, if the chart reads one`,
        );
      return assignmentsFor(places, pinned(image), false).map(
        ({ path, value }): Setting => ({ manifest, path: [...VALUES, ...path], value, of: 'value' }),
      );
    }),
  );

  const [missed] = unused;
  if (!missed) return [...inObjects, ...inValues];
  const present = sources
    .flatMap((source) => source.manifests.flatMap(({ object }) => findImages(object)))
    .map(({ reference }) => splitReference(reference).repository);
  const inChart = releases.length > 0 ? ', the path of its tag in the values (bump: { values: image.tag })' : '';
  throw new ShipError({
    reason: 'ImageNotInManifests',
    message: `No manifest uses ${missed.repository}. They use ${someOf([...new Set(present)].sort(), 20) || 'no image at all'}`,
    remedy: `In ship.yaml, give image "${missed.name}" a match with the name that the manifests use${inChart}, or bump: false.`,
  });
}
