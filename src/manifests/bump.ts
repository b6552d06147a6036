import { ShipError } from '../failure/error.js';
import type { FileEdit } from '../git/repositories.js';
import { type KubeObject, valueAt } from '../objects/object.js';
import { type Consumer, checksumOf, findConsumers } from './checksum.js';
import { type BumpImage, imageSettings } from './images.js';
import { heldByGit } from './in-git.js';
import type { Manifest } from './manifest.js';
import { openSources, type RenderInput } from './sources/open.js';
import { type Rendered, type Setting, setInMemory, type Written } from './sources/source.js';

export type BumpInput = RenderInput & {
  images: BumpImage[];
  /** The edits will be committed, so their checksums cover only what Git holds. */
  toGit: boolean;
  /** Whether a workload whose manifest has no checksum gets one now. It comes with its new images. */
  firstChecksum(workload: KubeObject, uses: KubeObject[]): Promise<boolean>;
};

/** Sets images and checksums, in memory. In `manifests` a checksum covers all configuration, whether Git holds it or not. */
export async function bump(input: BumpInput): Promise<{ edits: FileEdit[]; manifests: Manifest[] }> {
  const sources = await openSources(input);
  const manifests = sources.flatMap((source) => source.manifests);
  const images = imageSettings(manifests, input.images);
  const consumers = await dueChecksum(findConsumers(manifests, input.namespace), setInMemory(images), input);
  const checksums = checksumSettings(consumers);
  const inFiles = input.toGit ? checksumSettings(await withinGit(consumers, sources, input)) : checksums;

  const bySource = groupBySource([...images, ...inFiles].filter(isChange), sources);
  const written = await Promise.all([...bySource].map(([source, settings]) => write(source, settings, input.toGit)));
  const objects = setInMemory([...images, ...checksums], new Map(written.flatMap((result) => [...result.objects])));
  return {
    edits: written.flatMap((result) => result.edits),
    manifests: manifests.map((manifest) => ({ ...manifest, object: objects.get(manifest) ?? manifest.object })),
  };
}

async function dueChecksum(consumers: Consumer[], bumped: Written['objects'], input: BumpInput): Promise<Consumer[]> {
  const due = await Promise.all(
    consumers.map(
      ({ manifest, path, uses }) =>
        valueAt(manifest.object, path) !== undefined ||
        input.firstChecksum(
          bumped.get(manifest) ?? manifest.object,
          uses.map(({ object }) => object),
        ),
    ),
  );
  return consumers.filter((_consumer, index) => due[index]);
}

async function withinGit(consumers: Consumer[], sources: Rendered[], input: BumpInput): Promise<Consumer[]> {
  const used = new Set(consumers.flatMap(({ uses }) => uses));
  const holders = sources.filter(({ manifests }) => manifests.some((manifest) => used.has(manifest)));
  const held = new Set((await heldByGit(holders, input)).flatMap(({ manifests }) => manifests));
  return consumers
    .map((consumer) => ({ ...consumer, uses: consumer.uses.filter((manifest) => held.has(manifest)) }))
    .filter(({ uses }) => uses.length > 0);
}

function checksumSettings(consumers: Consumer[]): Setting[] {
  return consumers.map(({ manifest, path, uses }) => ({ manifest, path, value: checksumOf(uses), of: 'checksum' }));
}

function isChange({ manifest, path, value }: Setting): boolean {
  return valueAt(manifest.object, path) !== value;
}

function groupBySource(settings: Setting[], sources: Rendered[]): Map<Rendered, Setting[]> {
  const groups = new Map(sources.map((source) => [source, [] as Setting[]]));
  const groupOf = new Map(
    [...groups].flatMap(([source, group]) => source.manifests.map((manifest) => [manifest, group] as const)),
  );
  for (const setting of settings) groupOf.get(setting.manifest)?.push(setting);
  return new Map([...groups].filter(([, group]) => group.length > 0));
}

async function write(source: Rendered, settings: Setting[], toGit: boolean): Promise<Written> {
  const nothing = { edits: [], objects: new Map() };
  try {
    return (await source.write?.(settings)) ?? nothing;
  } catch (error) {
    // An edit that would only be shown is no reason to stop a deploy.
    if (!toGit && error instanceof ShipError && error.failure.reason === 'CannotEdit') return nothing;
    throw error;
  }
}
