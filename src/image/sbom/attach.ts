import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { Project, SbomSettings } from '../../config/project.js';
import { isRecord, jsonObject, recordsIn } from '../../system/data.js';
import { errorCode, ShipError } from '../../system/errors.js';
import type { Logger } from '../../system/logger.js';
import { runProgram } from '../../system/process.js';
import { earlierImages, type ImageSources } from '../earlier.js';
import { allowsPlainHttp } from '../registry/address.js';
import type { Registries } from '../registry/repository.js';
import { digestOf, type Subject } from '../subjects.js';
import { formatOf, pushSbom, readSbom, type Sbom, type Scanned, sbomFileOf } from './attached.js';
import type { ScanJob } from './builtin.js';

type Surroundings = Logger & Omit<ImageSources, 'registries'> & { registries: Registries };

/** Scans an image and pushes the result. Without a referrers API, it has yet to be listed. */
export async function attachSbom(subject: Subject, settings: SbomSettings, context: Surroundings): Promise<Sbom> {
  const { project } = context;
  const config = project.images.find(({ name }) => subject.names.includes(name));
  const job = {
    ...context,
    repository: context.registries.repository(subject.repository),
    digest: digestOf(subject),
    earlier: async () => (config ? earlierImages(config, context) : []),
  };
  const scanned =
    settings.scanner === 'syft'
      ? await scanWithSyft(project, settings, job)
      : await (await import('./builtin.js')).scanBuiltIn(job);
  return pushSbom(job.repository, job.digest, scanned, formatOf(project), context);
}

/** Copies the attached document to `sbom.file`, where that is set. */
export async function writeSbom(subject: Subject, { digest }: Sbom, context: Surroundings): Promise<void> {
  const { project, registries } = context;
  for (const file of subject.names.flatMap((name) => sbomFileOf(project, name) ?? [])) {
    const document = await readSbom(registries.repository(subject.repository), digest, formatOf(project), context);
    try {
      await mkdir(dirname(file), { recursive: true });
      await writeFile(file, document);
    } catch (error) {
      const message = `The SBOM cannot be written to ${file} (${errorCode(error)})`;
      throw new ShipError({ reason: 'SbomNotWritten', message, remedy: 'Correct `sbom.file`.', file: project.file });
    }
  }
}

async function scanWithSyft(project: Project, { format }: SbomSettings, job: ScanJob): Promise<Scanned> {
  const { repository, digest, signal } = job;
  const plain = allowsPlainHttp(repository.host, project.insecureRegistries);
  job.progress('running syft');
  const output = await runProgram(
    ['syft', 'scan', `registry:${repository.reference(digest)}`, `--output=${format}-json`],
    {
      cwd: project.dir,
      env: { SYFT_CHECK_FOR_APP_UPDATE: 'false', ...(plain && { SYFT_REGISTRY_INSECURE_USE_HTTP: 'true' }) },
      signal,
      install: 'Install syft, or set `sbom: builtin`.',
    },
  );
  const document = jsonObject(output) ?? {};
  if (format === 'spdx' && document.spdxVersion) {
    const packages = recordsIn(document.packages).filter((item) => item.primaryPackagePurpose !== 'CONTAINER');
    return { document, packages: packages.length };
  }
  if (format === 'cyclonedx' && document.bomFormat === 'CycloneDX') {
    const packages = recordsIn(document.components).filter(
      ({ type }) => type !== 'operating-system' && type !== 'file',
    );
    const metadata = isRecord(document.metadata) ? { ...document.metadata, timestamp: undefined } : undefined;
    return { document: { ...document, serialNumber: undefined, metadata }, packages: packages.length };
  }
  throw new ShipError({
    reason: 'SbomUnreadable',
    message: `syft printed no ${format} document`,
    remedy: 'Check that its own configuration does not redirect the output, or set `sbom: builtin`.',
  });
}
