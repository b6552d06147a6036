import type { LayersBuild } from '../../config/project.js';
import { ShipError } from '../../system/errors.js';
import { formatPlatform, type ImageSettings, platformImages, readSettings, runsOn } from '../platforms.js';
import { parseReference } from '../registry/address.js';
import { type Descriptor, DOCKER, OCI, type Platform } from '../registry/formats.js';
import type { RepositoryReader } from '../registry/repository-reader.js';
import { type BuildJob, SOURCE_LABEL } from './job.js';
import { OWN_LAYER, type StoredLayer } from './reuse.js';

type Base = { settings: ImageSettings & Platform; layers: Descriptor[]; from?: RepositoryReader };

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

const CREATED = '1970-01-01T00:00:00Z';

/** The base image's configuration with the build laid over it, by a Dockerfile's rules. */
export function layeredSettings(
  base: ImageSettings,
  build: LayersBuild,
  layers: StoredLayer[],
  labels: Record<string, string>,
): ImageSettings {
  const inherited = base.config ?? {};
  const kept = (inherited.Env ?? []).filter((entry) => !Object.hasOwn(build.env, entry.split('=')[0] ?? ''));
  // A history must account for every layer, or for none.
  const history = base.history ?? base.rootfs.diff_ids.map(() => ({}));
  const added = layers.map(({ descriptor }) => ({
    created: CREATED,
    created_by: `ship: copy to ${descriptor.annotations?.[OWN_LAYER]}`,
  }));
  const { [SOURCE_LABEL]: _ofBase, ...inheritedLabels } = inherited.Labels ?? {};
  return {
    ...base,
    created: CREATED,
    config: {
      ...inherited,
      Env: [...kept, ...Object.entries(build.env).map(([name, value]) => `${name}=${value}`)],
      Entrypoint: build.entrypoint ?? inherited.Entrypoint,
      // The base's command was meant for the base's entry point.
      Cmd: build.cmd ?? (build.entrypoint ? undefined : inherited.Cmd),
      WorkingDir: build.workdir ?? inherited.WorkingDir,
      User: build.user ?? inherited.User,
      Labels: { ...inheritedLabels, ...labels },
    },
    rootfs: { type: 'layers', diff_ids: [...base.rootfs.diff_ids, ...layers.map(({ diffId }) => diffId)] },
    history: [...history, ...added],
  };
}
