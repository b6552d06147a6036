import type { LayersBuild, Project } from '../../config/project.js';
import { ShipError } from '../../failure/error.js';
import type { Call } from '../../process/call.js';
import { count } from '../../text/quantities.js';
import { type ImageSettings, platformImages, readSettings } from '../platforms.js';
import { parseReference } from '../registry/address.js';
import { type Descriptor, DOCKER, jsonContent, OCI, type Platform } from '../registry/formats.js';
import type { RepositoryReader } from '../registry/repository-reader.js';
import { together } from '../together.js';
import type { BuildJob } from './job.js';
import { layerFiles } from './layer-files.js';
import { diffIdOf, packLayer } from './pack.js';
import { layeredSettings, PLATFORM, SCRATCH } from './settings.js';

type Part = { layers: Descriptor[]; diffId?: string; settings?: ImageSettings };

/** The base image and one layer for each `copy` entry. Resolves to the digest. */
export async function buildLayers(build: LayersBuild, job: BuildJob): Promise<string> {
  const { project, repository, tag } = job;
  const copies = Object.entries(build.copy).map(([source, destination]) => async (call: Call): Promise<Part> => {
    const layer = await packLayer(layerFiles(project, source, destination), call);
    job.progress(`pushing ${source} (${(layer.descriptor.size / 1e6).toFixed(1)} MB)`);
    await repository.putBlob(layer, call);
    return { layers: [layer.descriptor], diffId: layer.diffId };
  });
  job.progress(`packing ${count(copies.length, 'layer')}`);
  const base = (call: Call) => bringBase(build.base, job, call);
  const parts = await together([base, ...copies], job.signal, (part, signal) => part({ signal }));
  const diffIds = parts.flatMap(({ diffId }) => diffId ?? []);
  const config = jsonContent(OCI.config, layeredSettings(parts[0]?.settings ?? SCRATCH, build, diffIds, job.commit));
  await repository.putBlob(config, job);

  // Another run may have pushed the tag meanwhile, and a registry cannot be told to write only if it is free.
  const raced = (await repository.find(tag, job))?.descriptor.digest;
  if (raced) {
    await checkSameFiles(project, build, repository, { tag, digest: raced }, job);
    return raced;
  }
  const layers = parts.flatMap((part) => part.layers);
  return (await repository.putManifest({ config: config.descriptor, layers }, tag, job)).digest;
}

/** Refuses a tag that holds other files. Its base is not compared: that tag may have moved since. */
export async function checkSameFiles(
  project: Project,
  build: LayersBuild,
  repository: RepositoryReader,
  { tag, digest }: { tag: string; digest: string },
  call: Call,
): Promise<void> {
  const copies = Object.entries(build.copy);
  const [settings, ours] = await Promise.all([
    platformImages(repository, digest, call, isOurs).then(
      ([image]) => image && readSettings(repository, image.config, call),
    ),
    Promise.all(copies.map(([source, destination]) => diffIdOf(layerFiles(project, source, destination), call))),
  ]);
  const differing = copies.filter((_, at) => settings?.rootfs.diff_ids.at(at - copies.length) !== ours[at]);
  if (differing.length === 0) return;
  throw new ShipError({
    reason: 'TagHoldsOtherFiles',
    message: `${repository.reference(tag)} exists, with other files than are now in ${differing.map(([source]) => source).join(', ')}`,
    remedy:
      'A tag is never overwritten. Commit what changed, and check that `inputs` covers all that these files are made ' +
      'from. Untracked files, and build output that varies from run to run, also cause this.',
  });
}

async function bringBase(reference: string, { registries, repository }: BuildJob, call: Call): Promise<Part> {
  if (reference === 'scratch') return { layers: [] };
  const { repository: name, version } = parseReference(reference);
  const from = registries.repository(name);
  const [image] = await platformImages(from, version, call, isOurs);
  if (!image)
    throw new ShipError({
      reason: 'PlatformMissing',
      message: `The base image ${reference} has nothing for ${PLATFORM.os}/${PLATFORM.architecture}`,
      remedy: 'Choose another base, or name one of its platforms by digest.',
    });
  const [settings] = await Promise.all([
    readSettings(from, image.config, call),
    together(image.layers, call.signal, (layer, signal) => repository.copyBlob(layer, from, { signal })),
  ]);
  const layers = image.layers.map((layer) =>
    layer.mediaType === DOCKER.layer ? { ...layer, mediaType: OCI.layer } : layer,
  );
  return { layers, settings };
}

function isOurs({ os, architecture }: Platform): boolean {
  return os === PLATFORM.os && architecture === PLATFORM.architecture;
}
