import type { FileEdit } from '../git/repositories.js';
import { skipsUpgrades } from '../kubernetes/objects/hooks.js';
import type { KubeObject } from '../kubernetes/objects/object.js';
import { contentHash, groupBy, valueAt } from '../system/data.js';
import { UsageError } from '../system/errors.js';
import { once } from '../system/once.js';
import { type Consumer, checksumOf, findConsumers, referencesOf } from './checksum.js';
import type { HelmInput } from './helm-input.js';
import { imageSettings } from './image-settings.js';
import { heldByGit } from './in-git.js';
import type { Manifest } from './manifest.js';
import { openSources, type RenderInput } from './open.js';
import {
  isCannotEdit,
  type Objects,
  type Rendered,
  type Setting,
  setInMemory,
  type Written,
} from './sources/source.js';
import { additionsFor, type Look, type Supplied } from './supplied-secrets.js';

export type BumpInput = RenderInput &
  Required<Pick<RenderInput, 'images' | 'toGit'>> & {
    /** Whether a workload whose manifest has no checksum gets one now. It comes with its new images. */
    firstChecksum(workload: KubeObject, uses: KubeObject[]): Promise<boolean>;
    /** From `secrets` in ship.yaml. */
    secrets?: Supplied[];
    look?: Look;
  };

export type Bump = {
  /** Here a checksum covers all configuration, whether Git holds it or not. */
  manifests: Manifest[];
  /** What to commit. Without `toGit` these are not worked out. */
  edits: FileEdit[];
  /** The edits, also where they are only to be shown. */
  shownEdits(): Promise<FileEdit[]>;
  installation?: HelmInput;
};

type Due = Consumer & { waits: boolean };

/** Sets images and checksums, in memory. */
export async function bump(input: BumpInput): Promise<Bump> {
  const sources = await openSources(input);
  const manifests = sources.flatMap((source) => source.manifests);
  const sourceOf = new Map(sources.flatMap((source) => source.manifests.map((manifest) => [manifest, source])));
  const bySource = (settings: Setting[]) => groupBy(settings, ({ manifest }) => sourceOf.get(manifest));
  const writeAll = (which: Rendered[], settings: Setting[]) => {
    const groups = bySource(settings);
    return Promise.all(which.map((source) => write(source, groups.get(source) ?? [], input.toGit)));
  };

  const images = imageSettings(sources, input);
  const echoing = sources.filter(({ echoes }) => echoes);
  const bumped = setInMemory(images, merged((await writeAll(echoing, images)).map(({ objects }) => objects)));
  // What only a chart's install writes keeps its content, whatever is rendered later.
  const isFixed = (manifest: Manifest) =>
    (input.delivery ?? 'apply') === 'apply' && sourceOf.get(manifest)?.placed && skipsUpgrades(manifest.object);
  const found = findConsumers(
    manifests.filter((manifest) => !isFixed(manifest)),
    input.namespace,
  ).filter(({ manifest }) => !sourceOf.get(manifest)?.hasOwnChecksum?.(manifest));
  const consumers = await markDue(found, bumped, input);
  const holders = [...new Set(consumers.flatMap(({ uses }) => uses.flatMap((used) => sourceOf.get(used) ?? [])))];
  const seenAs = async (which: Rendered[], view: (source: Rendered) => Promise<Objects> | undefined) =>
    merged(await Promise.all(which.map(async (source) => (await view(source)) ?? objectsOf(source, bumped))));

  const checksums = checksumSettings(consumers, await seenAs(holders, (source) => source.sealed?.steady()));
  const inFiles = once(async () =>
    checksumSettings(consumers, await seenAs(await heldByGit(holders, input), (source) => source.asInGit?.())),
  );
  const editsOf = async () =>
    distinct((await writeAll(sources, [...images, ...(await inFiles())])).flatMap(({ edits }) => edits));

  // A controller renders from Git, and so sees no other checksum than the one there.
  const forSealed = bySource(input.toGit && input.delivery !== 'helm' ? await inFiles() : checksums);
  const [edits, sealed] = await Promise.all([
    input.toGit ? editsOf() : [],
    Promise.all(sources.flatMap((source) => source.sealed?.render(forSealed.get(source) ?? []) ?? [])),
  ]);
  const objects = merged([setInMemory(checksums, bumped), ...sealed.map((result) => result.objects)]);
  const result = {
    manifests: manifests.map((manifest) => ({ ...manifest, object: objects.get(manifest) ?? manifest.object })),
    edits,
    shownEdits: async () => (input.toGit ? edits : editsOf()),
    installation: input.delivery === 'helm' ? sealed[0]?.installation : undefined,
  };
  return input.secrets?.length ? withSecrets(result, input.secrets, input) : result;
}

async function withSecrets(bumped: Bump, supplied: Supplied[], input: BumpInput): Promise<Bump> {
  const { manifests, installation } = bumped;
  const additions = await additionsFor(manifests, supplied, input);
  const { secrets, annotate } = additions;
  return {
    ...bumped,
    manifests: [
      ...secrets.map((object) => ({ object })),
      ...manifests.map((manifest) => ({ ...manifest, object: annotate(manifest.object) })),
    ],
    installation: installation && {
      ...installation,
      additions,
      inputs: installation.inputs && contentHash([installation.inputs, secrets]),
    },
  };
}

function markDue(consumers: Consumer[], bumped: Objects, { firstChecksum, secrets = [] }: BumpInput): Promise<Due[]> {
  const supplied = secrets.map(({ object }) => `Secret/${object.metadata.name}`);
  const objectOf = (manifest: Manifest) => bumped.get(manifest) ?? manifest.object;
  return Promise.all(
    consumers.map(async (consumer) => {
      const { manifest, path, uses } = consumer;
      const isDue =
        valueAt(manifest.object, path) !== undefined ||
        // It gets a checksum for those in any case.
        referencesOf(manifest.object).some((reference) => supplied.includes(reference)) ||
        firstChecksum(objectOf(manifest), uses.map(objectOf));
      return { ...consumer, waits: !(await isDue) };
    }),
  );
}

/** Only the configuration in `counted` counts, and as it is there. */
function checksumSettings(consumers: Due[], counted: Objects): Setting[] {
  return consumers.flatMap(({ manifest, path, uses, waits }) => {
    const used = uses.flatMap((one) => counted.get(one) ?? []).map((object) => ({ object }));
    return used.length > 0 ? [{ manifest, path, value: checksumOf(used), of: 'checksum', waits }] : [];
  });
}

function objectsOf({ manifests }: Rendered, bumped: Objects): Objects {
  return new Map(manifests.map((manifest) => [manifest, bumped.get(manifest) ?? manifest.object]));
}

function merged(all: Objects[]): Objects {
  return new Map(all.flatMap((objects) => [...objects]));
}

async function write(source: Rendered, settings: Setting[], toGit: boolean): Promise<Written> {
  const nothing = { edits: [], objects: new Map() };
  try {
    return (await source.write?.(settings)) ?? nothing;
  } catch (error) {
    // An edit that would only be shown is no reason to stop a deploy.
    if (!toGit && isCannotEdit(error)) return nothing;
    throw error;
  }
}

function distinct(edits: FileEdit[]): FileEdit[] {
  return [...groupBy(edits, ({ path }) => path)].flatMap(([file, same]) => {
    if (same.every(({ after }) => after === same[0]?.after)) return same.slice(0, 1);
    throw new UsageError({
      reason: 'CannotEdit',
      message: 'Two sources of this environment would edit the file, each in its own way',
      remedy: 'Give each chart a last values file of its own.',
      file,
    });
  });
}
