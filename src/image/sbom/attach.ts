import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { SbomSettings } from '../../config/project.js';
import { errorCode, ShipError } from '../../system/errors.js';
import type { Logger } from '../../system/logger.js';
import { earlierImages, type ImageSources } from '../earlier.js';
import type { Registries } from '../registry/registries.js';
import { digestOf, type Subject } from '../subjects.js';
import { pushSbom, readSbom, type Sbom } from './attached.js';
import { formatOf, sbomFileOf } from './formats.js';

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
      ? await (await import('./syft.js')).scanWithSyft(project, settings, job)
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
