import pLimit from 'p-limit';
import type { Call, Logger } from '../../system/logger.js';
import { once } from '../../system/once.js';
import { someOf } from '../../system/quantities.js';
import { WORTH_REMEMBERING } from '../cache.js';
import { ifAvailable } from '../earlier.js';
import { platformImages } from '../platforms.js';
import type { Descriptor } from '../registry/formats.js';
import type { Repository } from '../registry/repository.js';
import { together } from '../together.js';
import { Transfers } from '../transfers.js';
import { findScans, type Scanned } from './attached.js';
import { cycloneDx } from './cyclonedx.js';
import { type Inventory, inventoryOf } from './inventory.js';
import * as known from './known-scans.js';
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
  return { document, packages, scans: () => known.publishScans(repository, digest, packed, job) };
}

/** Takes a layer's scan from this machine's cache, or from an earlier image's SBOM, before it reads the layer. */
function layerScanner(job: ScanJob) {
  const { repository } = job;
  const limit = pLimit(LAYERS_AT_ONCE);
  const transfers = new Transfers('reading', job.progress);
  const published = once(async () => {
    const earlier = (await job.earlier()).find((digest) => digest !== job.digest);
    const artifact = earlier && (await findScans(repository, earlier, job));
    return artifact ? known.listScans(repository, artifact, job) : [];
  });
  const read = (layer: Descriptor, call: Call) =>
    limit(() => scanLayer(transfers.count(layer, repository.blob(layer, call)), repository.reference(layer.digest)));

  return async (layer: Descriptor, call: Call): Promise<{ scan: LayerScan; packed?: known.PackedScan }> => {
    if (layer.size < WORTH_REMEMBERING) return { scan: await read(layer, call) };
    const cached = known.cachedScan(layer.digest, repository);
    const had =
      cached ?? (await known.publishedScan(repository, (await ifAvailable(published())) ?? [], layer.digest, call));
    const taken = had && known.unpackScan(had);
    if (taken && !cached) known.cacheScan(had, repository);
    if (taken) return { scan: taken, packed: had };
    const scan = await read(layer, call);
    const packed = known.packScan(layer.digest, scan);
    known.cacheScan(packed);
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
