import type { LayersBuild } from '../../config/project.js';
import { ShipError } from '../../system/errors.js';
import { formatPlatform, type ImageSettings, platformImages, readSettings, runsOn } from '../platforms.js';
import { parseReference } from '../registry/address.js';
import { type Descriptor, DOCKER, OCI, type Platform } from '../registry/formats.js';
import type { RepositoryReader } from '../registry/repository-reader.js';
import type { BuildJob } from './job.js';
import { OWN_LAYER } from './reuse.js';

export type Base = { settings: ImageSettings & Platform; layers: Descriptor[]; from?: RepositoryReader };

/** Never the building machine's own: the digest would depend on it. */
const USUAL: Platform = { os: 'linux', architecture: 'amd64' };

/** Without `wanted`, a base that has one platform decides. */
export async function readBase({ base }: LayersBuild, wanted: Platform | undefined, job: BuildJob): Promise<Base> {
  const platform = wanted ?? USUAL;
  const read = base === 'scratch' ? scratch(platform) : await fromRegistry(base, platform, job);
  if (!read || (wanted && !runsOn(read.settings, wanted)))
    throw new ShipError({
      reason: 'PlatformMissing',
      message: `The base image ${base} has nothing for ${formatPlatform(platform)}`,
      remedy: 'Choose another base, or name the platforms that it has in `platforms`.',
    });
  if (!wanted && process.arch !== 'x64' && runsOn(read.settings, USUAL))
    job.warn(`${job.image.name} is built for linux/amd64, which this machine is not. Set \`platforms\` to choose.`);
  return read;
}

function scratch(platform: Platform): Base {
  return { settings: { ...platform, rootfs: { type: 'layers', diff_ids: [] } }, layers: [] };
}

async function fromRegistry(reference: string, platform: Platform, job: BuildJob): Promise<Base | undefined> {
  const { repository, version } = parseReference(reference);
  const from = job.registries.repository(repository);
  const [image] = await platformImages(from, version, job, (offered) => runsOn(offered, platform));
  if (!image) return undefined;
  const settings = await readSettings(from, image.config, job);
  const layers = image.layers.map(({ annotations, ...layer }) => ({
    ...layer,
    mediaType: layer.mediaType === DOCKER.layer ? OCI.layer : layer.mediaType,
    annotations: annotations?.[OWN_LAYER] ? undefined : annotations,
  }));
  const { os, architecture } = settings;
  return {
    settings: { ...settings, os: os || platform.os, architecture: architecture || platform.architecture },
    layers,
    from,
  };
}
