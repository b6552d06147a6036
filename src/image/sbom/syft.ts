import type { Project, SbomSettings } from '../../config/project.js';
import { isRecord, recordsIn } from '../../system/data.js';
import { ShipError } from '../../system/errors.js';
import { jsonObject } from '../../system/json.js';
import { runProgram } from '../../system/process.js';
import { allowsPlainHttp } from '../registry/address.js';
import type { Scanned } from './attached.js';
import type { ScanJob } from './builtin.js';

export async function scanWithSyft(project: Project, { format }: SbomSettings, job: ScanJob): Promise<Scanned> {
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
