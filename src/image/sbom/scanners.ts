import pLimit from 'p-limit';
import type { Project } from '../../config/project.js';
import { ShipError } from '../../failure/error.js';
import { isRecord } from '../../objects/object.js';
import type { Voice } from '../../pipeline/task.js';
import { runProgram } from '../../process/run.js';
import { someOf } from '../../text/quantities.js';
import { platformImages } from '../platforms.js';
import { allowsPlainHttp } from '../registry/address.js';
import { jsonObject } from '../registry/formats.js';
import type { RepositoryReader } from '../registry/repository-reader.js';
import { together } from '../together.js';
import { type Bom, cycloneDx } from './cyclonedx.js';
import { inventoryOf } from './inventory.js';
import { scanLayer } from './scan-layer.js';

type Listener = Pick<Voice, 'signal' | 'warn'>;

const LAYERS_AT_ONCE = 4;

export function scanImage(
  project: Project,
  repository: RepositoryReader,
  digest: string,
  voice: Listener,
): Promise<Bom> {
  return project.sbom && project.sbom.scanner === 'syft'
    ? syft(project, repository, digest, voice)
    : builtin(repository, digest, voice);
}

async function builtin(repository: RepositoryReader, digest: string, voice: Listener): Promise<Bom> {
  const images = await platformImages(repository, digest, voice);
  const layers = new Map(images.flatMap((image) => image.layers.map((layer) => [layer.digest, layer] as const)));
  const limit = pLimit(LAYERS_AT_ONCE);
  const scans = new Map(
    await together([...layers.values()], voice.signal, (layer, signal) =>
      limit(async () => {
        const scan = await scanLayer(repository.blob(layer, { signal }), repository.reference(layer.digest));
        return [layer.digest, scan] as const;
      }),
    ),
  );
  const inventories = images.map((image) =>
    inventoryOf(image.layers.flatMap((layer) => scans.get(layer.digest) ?? [])),
  );
  const unread = inventories.flatMap((inventory) => inventory.unread);
  for (const what of new Set(unread.map((entry) => entry.what))) {
    const paths = someOf([...new Set(unread.filter((entry) => entry.what === what).map(({ path }) => path))], 2);
    voice.warn(`The SBOM of ${repository.name} leaves out ${what} (${paths}). \`sbom: syft\` reads more formats.`);
  }
  return cycloneDx({ repository: repository.name, digest }, inventories);
}

async function syft(project: Project, repository: RepositoryReader, digest: string, voice: Listener): Promise<Bom> {
  const plain = allowsPlainHttp(repository.host, project.insecureRegistries);
  const output = await runProgram(
    ['syft', 'scan', `registry:${repository.reference(digest)}`, '--output=cyclonedx-json'],
    {
      cwd: project.dir,
      env: { SYFT_CHECK_FOR_APP_UPDATE: 'false', ...(plain && { SYFT_REGISTRY_INSECURE_USE_HTTP: 'true' }) },
      signal: voice.signal,
      install: 'Install syft, or set `sbom: builtin`.',
    },
  );
  const { serialNumber: _, ...bom } = jsonObject(output) ?? {};
  if (bom.bomFormat !== 'CycloneDX')
    throw new ShipError({
      reason: 'SbomUnreadable',
      message: 'syft printed no CycloneDX document',
      remedy: 'Check that its own configuration does not redirect the output, or set `sbom: builtin`.',
    });
  const metadata = isRecord(bom.metadata) ? { ...bom.metadata, timestamp: undefined } : undefined;
  return { ...bom, metadata, components: Array.isArray(bom.components) ? bom.components : [] };
}
