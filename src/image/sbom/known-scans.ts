import { gunzipSync, gzipSync } from 'node:zlib';
import { version } from '../../system/installation.js';
import type { Call } from '../../system/logger.js';
import { Cache } from '../cache.js';
import { ifAvailable } from '../earlier.js';
import { pushArtifact } from '../registry/attachments.js';
import { type Content, type Descriptor, describeBytes } from '../registry/formats.js';
import type { Repository } from '../registry/repository.js';
import type { RepositoryReader } from '../registry/repository-reader.js';
import type { Evidence } from './packages/reader.js';
import type { LayerScan } from './scan-layer.js';

/** A scan, compressed. `layer` is the digest of what was scanned. */
export type PackedScan = { layer: string; bytes: Buffer };

type Plain = { found: [string, Evidence][]; replaced: string[]; emptied: string[] };

const SCANS = 'application/vnd.ship.layer-scans.v1';
const SCAN = 'application/vnd.ship.layer-scan.v1.json+gzip';
const SCANNED = 'ship.scan.of';

const cache = new Cache<string>('scan');

export function packScan(layer: string, { found, replaced, emptied }: LayerScan): PackedScan {
  const plain: Plain = { found: [...found], replaced: [...replaced], emptied: [...emptied] };
  return { layer, bytes: gzipSync(JSON.stringify(plain)) };
}

/** Undefined where the bytes are no scan. */
export function unpackScan({ bytes }: PackedScan): LayerScan | undefined {
  try {
    const { found, replaced, emptied }: Plain = JSON.parse(gunzipSync(bytes).toString());
    if (![found, replaced, emptied].every(Array.isArray)) return undefined;
    return { found: new Map(found), replaced: new Set(replaced), emptied: new Set(emptied) };
  } catch {
    return undefined;
  }
}

export function cachedScan(layer: string, repository: RepositoryReader): PackedScan | undefined {
  const text = cache.read(layer) ?? cache.read(repository.reference(layer));
  return text === undefined ? undefined : { layer, bytes: Buffer.from(text, 'base64') };
}

/** A scan that came `from` a repository is believed for that repository alone. */
export function cacheScan({ layer, bytes }: PackedScan, from?: RepositoryReader): void {
  cache.write(from?.reference(layer) ?? layer, bytes.toString('base64'));
}

/** Leaves the scans beside the image for runners without a cache. Undefined where the registry will not take them. */
export async function publishScans(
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
export async function listScans(repository: RepositoryReader, artifact: string, call: Call): Promise<Descriptor[]> {
  const content = (await repository.find(artifact, call))?.content;
  return content && 'layers' in content && content.artifactType === SCANS ? content.layers : [];
}

export async function publishedScan(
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
