import { gunzipSync, gzipSync } from 'node:zlib';
import pLimit from 'p-limit';
import type { Call, Logger } from '../../system/logger.js';
import { once } from '../../system/once.js';
import { version } from '../../system/paths.js';
import { someOf } from '../../system/quantities.js';
import { Cache, WORTH_REMEMBERING } from '../cache.js';
import { ifAvailable } from '../earlier.js';
import { platformImages } from '../platforms.js';
import { pushArtifact } from '../registry/attachments.js';
import { type Content, type Descriptor, describeBytes } from '../registry/formats.js';
import type { Repository } from '../registry/repository.js';
import type { RepositoryReader } from '../registry/repository-reader.js';
import { together } from '../together.js';
import { Transfers } from '../transfers.js';
import { findScans, type Scanned } from './attached.js';
import { cycloneDx } from './cyclonedx.js';
import { type Inventory, inventoryOf } from './inventory.js';
import type { Evidence } from './packages/reader.js';
import { type LayerScan, scanLayer } from './scan-layer.js';

/** `earlier` gives the digests of images that are likely to share layers with this one, the likeliest first. */
export type ScanJob = Omit<Logger, 'log'> & { repository: Repository; digest: string; earlier(): Promise<string[]> };

const LAYERS_AT_ONCE = 4;

export async function scanBuiltIn(job: ScanJob): Promise<Scanned> {
  const { repository, digest } = job;
  const images = await platformImages(repository, digest, job);
  const layers = new Map(images.flatMap((image) => image.layers.map((layer) => [layer.digest, layer] as const)));
  const scan = layerScanner(job);
  const results = await together([...layers.values()], job.signal, async (layer, signal) => ({
    digest: layer.digest,
    ...(await scan(layer, { signal })),
  }));
  const scans = new Map(results.map((result) => [result.digest, result.scan]));
  const inventories = images.map((image) =>
    inventoryOf(image.layers.flatMap((layer) => scans.get(layer.digest) ?? [])),
  );
  warnOfUnread(inventories, job);
  const document = cycloneDx({ repository: repository.name, digest }, inventories);
  const packages = document.components.filter(({ type }) => type === 'library').length;
  const packed = results.flatMap((result) => result.packed ?? []);
  return { document, packages, scans: () => publishScans(repository, digest, packed, job) };
}

/** Takes a layer's scan from this machine's cache, or from an earlier image's SBOM, before it reads the layer. */
function layerScanner(job: ScanJob) {
  const { repository } = job;
  const limit = pLimit(LAYERS_AT_ONCE);
  const transfers = new Transfers('reading', job.progress);
  const published = once(async () => {
    const earlier = (await job.earlier()).find((digest) => digest !== job.digest);
    const artifact = earlier && (await findScans(repository, earlier, job));
    return artifact ? listScans(repository, artifact, job) : [];
  });
  const read = (layer: Descriptor, call: Call) =>
    limit(() => scanLayer(transfers.count(layer, repository.blob(layer, call)), repository.reference(layer.digest)));

  return async (layer: Descriptor, call: Call): Promise<{ scan: LayerScan; packed?: PackedScan }> => {
    if (layer.size < WORTH_REMEMBERING) return { scan: await read(layer, call) };
    const cached = cachedScan(layer.digest, repository);
    const had = cached ?? (await publishedScan(repository, (await ifAvailable(published())) ?? [], layer.digest, call));
    const taken = had && unpackScan(had);
    if (taken && !cached) cacheScan(had, repository);
    if (taken) return { scan: taken, packed: had };
    const scan = await read(layer, call);
    const packed = packScan(layer.digest, scan);
    cacheScan(packed);
    return { scan, packed };
  };
}

function warnOfUnread(inventories: Inventory[], { repository, warn }: ScanJob): void {
  const unread = inventories.flatMap((inventory) => inventory.unread);
  for (const what of new Set(unread.map((entry) => entry.what))) {
    const paths = someOf([...new Set(unread.filter((entry) => entry.what === what).map(({ path }) => path))], 2);
    warn(`The SBOM of ${repository.name} leaves out ${what} (${paths}). \`sbom: syft\` reads more formats.`);
  }
}

/** A scan, compressed. `layer` is the digest of what was scanned. */
type PackedScan = { layer: string; bytes: Buffer };

type Plain = { found: [string, Evidence][]; replaced: string[]; emptied: string[] };

const SCANS = 'application/vnd.ship.layer-scans.v1';
const SCAN = 'application/vnd.ship.layer-scan.v1.json+gzip';
const SCANNED = 'ship.scan.of';

const cache = new Cache<string>('scan');

function packScan(layer: string, { found, replaced, emptied }: LayerScan): PackedScan {
  const plain: Plain = { found: [...found], replaced: [...replaced], emptied: [...emptied] };
  return { layer, bytes: gzipSync(JSON.stringify(plain)) };
}

/** Undefined where the bytes are no scan. */
function unpackScan({ bytes }: PackedScan): LayerScan | undefined {
  try {
    const { found, replaced, emptied }: Plain = JSON.parse(gunzipSync(bytes).toString());
    if (![found, replaced, emptied].every(Array.isArray)) return undefined;
    return { found: new Map(found), replaced: new Set(replaced), emptied: new Set(emptied) };
  } catch {
    return undefined;
  }
}

function cachedScan(layer: string, repository: RepositoryReader): PackedScan | undefined {
  const text = cache.read(layer) ?? cache.read(repository.reference(layer));
  return text === undefined ? undefined : { layer, bytes: Buffer.from(text, 'base64') };
}

/** A scan that came `from` a repository is believed for that repository alone. */
function cacheScan({ layer, bytes }: PackedScan, from?: RepositoryReader): void {
  cache.write(from?.reference(layer) ?? layer, bytes.toString('base64'));
}

/** Leaves the scans beside the image for runners without a cache. Undefined where the registry will not take them. */
async function publishScans(
  repository: Repository,
  image: string,
  scans: PackedScan[],
  call: Call,
): Promise<string | undefined> {
  if (scans.length === 0) return undefined;
  const blobs = scans.map(
    ({ layer, bytes }): Content => ({
      descriptor: { ...describeBytes(SCAN, bytes), annotations: { [SCANNED]: labelOf(layer) } },
      open: () => [bytes],
    }),
  );
  const stored = Promise.all(blobs.map((blob) => repository.putBlob(blob, call)));
  const layers = blobs.map(({ descriptor }) => descriptor);
  return ifAvailable(pushArtifact(repository, image, { artifactType: SCANS, layers }, stored, call));
}

/** The blobs of an artifact from `publishScans`. */
async function listScans(repository: RepositoryReader, artifact: string, call: Call): Promise<Descriptor[]> {
  const content = (await repository.find(artifact, call))?.content;
  return content && 'layers' in content && content.artifactType === SCANS ? content.layers : [];
}

async function publishedScan(
  repository: RepositoryReader,
  listed: Descriptor[],
  layer: string,
  call: Call,
): Promise<PackedScan | undefined> {
  const blob = listed.find(({ annotations }) => annotations?.[SCANNED] === labelOf(layer));
  const bytes = blob && (await ifAvailable(repository.document(blob, call)));
  return bytes && { layer, bytes };
}

function labelOf(layer: string): string {
  return `${layer} by ${version()}`;
}
