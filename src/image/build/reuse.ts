import type { Call } from '../../system/logger.js';
import { Cache, WORTH_REMEMBERING } from '../cache.js';
import { earlierImages, ifAvailable } from '../earlier.js';
import { platformImages, readSettings } from '../platforms.js';
import type { Descriptor, ImageManifest } from '../registry/formats.js';
import type { RepositoryReader } from '../registry/repository-reader.js';
import type { BuildJob } from './job.js';
import type { LayerFiles } from './layer-files.js';
import { diffIdOf } from './pack.js';

/** `diffId` is the digest of the archive before compression. */
export type StoredLayer = { descriptor: Descriptor; diffId: string };

/** The annotation that tells an image's own layers from its base's. Its value is the layer's destination. */
export const OWN_LAYER = 'ship.layer.destination';

const hashed = new Cache<{ fingerprint: string; diffId: string }>('files');
const packed = new Cache<Descriptor>('packed');

/** Reads the files only if they have been touched since a build last did. */
export async function identify(layer: LayerFiles, call: Call): Promise<string> {
  const last = layer.fingerprint && hashed.read(layer.place);
  return last && last.fingerprint === layer.fingerprint ? last.diffId : diffIdOf(layer.files, call);
}

/** A blob with these very files that the repository already holds. */
export async function findPacked(layer: LayerFiles, job: BuildJob): Promise<StoredLayer | undefined> {
  if (layer.size < WORTH_REMEMBERING) return undefined;
  const { repository } = job;
  const diffId = await identify(layer, job);
  const cached = packed.read(`${repository.name} ${diffId}`);
  if (cached && (await repository.hasBlob(cached, job))) return { descriptor: cached, diffId };
  // The newest alone: an older one seldom has more in common with this commit.
  const [earlier] = await earlierImages(job.image, job);
  const layers = earlier ? await ifAvailable(ownLayers(repository, earlier, job)) : undefined;
  const same = layers?.flat().find((stored) => stored.diffId === diffId);
  return same && (await repository.hasBlob(same.descriptor, job)) ? same : undefined;
}

export function rememberPacked(layer: LayerFiles, { descriptor, diffId }: StoredLayer, { repository }: BuildJob): void {
  if (layer.size < WORTH_REMEMBERING) return;
  const { fingerprint, place } = layer;
  const key = `${repository.name} ${diffId}`;
  if (fingerprint && hashed.read(place)?.fingerprint !== fingerprint) hashed.write(place, { fingerprint, diffId });
  if (packed.read(key)?.digest !== descriptor.digest) packed.write(key, descriptor);
}

/** For each platform of an image, the layers that ship added to its base. */
export async function ownLayers(repository: RepositoryReader, digest: string, call: Call): Promise<StoredLayer[][]> {
  const read = async ({ config, layers }: ImageManifest) => {
    const diffIds = (await readSettings(repository, config, call)).rootfs.diff_ids;
    return layers.flatMap((descriptor, at) =>
      descriptor.annotations?.[OWN_LAYER] ? [{ descriptor, diffId: diffIds[at] ?? '' }] : [],
    );
  };
  return Promise.all((await platformImages(repository, digest, call)).map(read));
}
