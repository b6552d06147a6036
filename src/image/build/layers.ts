import type { LayersBuild } from '../../config/project.js';
import { ShipError } from '../../system/errors.js';
import type { Call } from '../../system/logger.js';
import { SharedWork } from '../../system/once.js';
import { someOf } from '../../system/quantities.js';
import { copiesFor } from '../inputs.js';
import { formatPlatform, parsePlatform } from '../platforms.js';
import { type Descriptor, type ImageManifest, jsonContent, OCI, type Platform } from '../registry/formats.js';
import { both, together } from '../together.js';
import { Transfers } from '../transfers.js';
import { layeredSettings, readBase } from './base.js';
import { type Builder, type BuildJob, type BuiltImage, labelsOf } from './job.js';
import { danglingLinks, type LayerFiles, layersOf } from './layer-files.js';
import { readsOf } from './left-out.js';
import { packLayer } from './pack.js';
import { findPacked, identify, OWN_LAYER, ownLayers, rememberPacked, type StoredLayer } from './reuse.js';

/** `copied` lets the platforms share the layers that they have in common. */
type Job = BuildJob & { transfers: Transfers; copied: SharedWork<StoredLayer[]> };

export const layersBuilder = (build: LayersBuild): Builder => ({
  build: (job) => buildLayers(build, job),
  reads: (project) => readsOf(project, build),
  checkSame: (built, call) => checkSameFiles(build, built, call),
});

/** The base image and the layers of each `copy` entry, for each platform. Resolves to the digest. */
async function buildLayers(build: LayersBuild, plain: BuildJob): Promise<string> {
  const job: Job = { ...plain, transfers: new Transfers('pushing', plain.progress), copied: new SharedWork() };
  const { project, repository, tag } = job;
  const images = await together(platformsOf(build), job.signal, (platform, signal) =>
    assemble(build, platform, { ...job, signal }),
  );
  await job.cleared();
  const [only] = images.length === 1 ? images : [];
  const list = async ({ manifest, platform }: (typeof images)[number]): Promise<Descriptor> => ({
    ...(await repository.putManifest(manifest, undefined, job)),
    platform,
  });
  const content = only?.manifest ?? { manifests: await Promise.all(images.map(list)) };

  // Another run may have pushed the tag meanwhile, and a registry cannot be told to write only if it is free.
  const raced = (await repository.find(tag, job))?.descriptor.digest;
  if (!raced) return (await repository.putManifest(content, tag, job)).digest;
  await checkSameFiles(build, { project, repository, tag, digest: raced }, job);
  return raced;
}

/** Refuses a tag that holds other files. Its base is not compared: that tag may have moved since. */
async function checkSameFiles(
  build: LayersBuild,
  { project, repository, tag, digest }: BuiltImage,
  call: Call,
): Promise<void> {
  const copies = new Map(platformsOf(build).flatMap((platform) => copiesFor(build, platform)));
  const identified = async (layer: LayerFiles) => ({ name: layer.name, diffId: await identify(layer, call) });
  const [stored, layers] = await Promise.all([
    ownLayers(repository, digest, call),
    Promise.all([...copies].map(async (copy) => Promise.all((await layersOf(project, build, copy)).map(identified)))),
  ]);
  const theirs = new Set(stored.flat().map(({ diffId }) => diffId));
  const ours = new Map(layers.flat().map(({ diffId, name }) => [diffId, name]));
  const differing = [...ours].flatMap(([diffId, name]) => (theirs.has(diffId) ? [] : [name]));
  if (differing.length === 0 && theirs.size === ours.size) return;
  const where = (differing.length > 0 ? differing : [...copies.keys()]).join(', ');
  throw new ShipError({
    reason: 'TagHoldsOtherFiles',
    message: `${repository.reference(tag)} exists, with other files than are now in ${where}`,
    remedy:
      'A tag is never overwritten. Commit what changed, and check that `inputs` covers all that these files are made ' +
      'from. Files that Git ignores and that vary from run to run also cause this: add them to `ignore`.',
  });
}

function platformsOf({ platforms }: LayersBuild): (Platform | undefined)[] {
  return platforms.length > 0 ? platforms.map(parsePlatform) : [undefined];
}

/** Pushes all of one platform's image but its manifest. */
async function assemble(
  build: LayersBuild,
  wanted: Platform | undefined,
  job: Job,
): Promise<{ manifest: ImageManifest; platform: Platform }> {
  const [base, copied] = await both(
    job.signal,
    (signal) => bringBase(build, wanted, { ...job, signal }),
    (outer) => together(copiesFor(build, wanted), outer, (copy, signal) => pushCopy(build, copy, { ...job, signal })),
  );
  const added = copied.flat();
  const config = jsonContent(OCI.config, layeredSettings(base.settings, build, added, labelsOf(job)));
  await job.repository.putDocument(config, job);
  const { os, architecture, variant } = base.settings;
  const layers = [...base.layers, ...added.map(({ descriptor }) => descriptor)];
  return { manifest: { config: config.descriptor, layers }, platform: { os, architecture, variant } };
}

async function bringBase(build: LayersBuild, wanted: Platform | undefined, job: Job) {
  const base = await readBase(build, wanted, job);
  const { from, layers, settings } = base;
  job.progress(`building for ${formatPlatform(settings)}`);
  if (from)
    await together(layers, job.signal, (descriptor, signal) => {
      const open = () => job.transfers.count(descriptor, from.blob(descriptor, { signal }));
      return job.repository.copyBlob({ descriptor, open }, from, { signal });
    });
  return base;
}

function pushCopy(build: LayersBuild, copy: [string, string], job: Job): Promise<StoredLayer[]> {
  return job.copied.get(copy[0], job, async () => {
    const layers = await layersOf(job.project, build, copy);
    await warnOfLinks(build, layers, job);
    return together(layers, job.signal, async (layer, signal) => {
      const stored = (await findPacked(layer, { ...job, signal })) ?? (await pushLayer(layer, { ...job, signal }));
      rememberPacked(layer, stored, job);
      const { digest, size } = stored.descriptor;
      const annotations = { [OWN_LAYER]: layer.destination };
      return { diffId: stored.diffId, descriptor: { mediaType: OCI.layer, digest, size, annotations } };
    });
  });
}

async function warnOfLinks(build: LayersBuild, layers: LayerFiles[], { project, image, source, warn }: Job) {
  const copies = platformsOf(build).flatMap((platform) => copiesFor(build, platform));
  const files = layers.flatMap((layer) => layer.files);
  const links = danglingLinks(files, copies, project.dir, (await source()).root);
  if (links[0])
    warn(
      `In ${image.name}, the target of the link ${someOf(links.map(({ link }) => link))} is not copied. ` +
        `Add it to \`copy\`, as in \`${links[0].copy}\`, or the link to \`ignore\`.`,
    );
}

async function pushLayer({ name, files }: LayerFiles, job: Job): Promise<StoredLayer> {
  job.progress(`packing ${name}`);
  const layer = await packLayer(files, job);
  await job.repository.putBlob(layer, job, () => job.transfers.count(layer.descriptor, layer.open()));
  return layer;
}
