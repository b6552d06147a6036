import { resolve } from 'node:path';
import type { Project } from '../../config/project.js';
import { UsageError } from '../../system/errors.js';

export type SbomFormat = { name: string; mediaType: string; predicateType: string };

export const FORMATS = {
  cyclonedx: {
    name: 'CycloneDX',
    mediaType: 'application/vnd.cyclonedx+json',
    predicateType: 'https://cyclonedx.org/bom',
  },
  spdx: { name: 'SPDX', mediaType: 'application/spdx+json', predicateType: 'https://spdx.dev/Document' },
};

export function formatOf({ sbom }: Pick<Project, 'sbom'>): SbomFormat {
  return FORMATS[sbom ? sbom.format : 'cyclonedx'];
}

/** Where the SBOM of the image `name` is to be written, if anywhere. */
export function sbomFileOf({ sbom, dir }: Pick<Project, 'sbom' | 'dir'>, name: string): string | undefined {
  const { file } = sbom || {};
  return file && resolve(dir, file.replaceAll('{name}', name));
}

export function checkSbomFile({ sbom, images, file }: Project): void {
  const { file: target } = sbom || {};
  if (!target || target.includes('{name}') || images.length < 2) return;
  const message = `The SBOMs of all images would be written to ${target}`;
  throw new UsageError({ reason: 'InvalidConfig', message, remedy: 'Put {name} in `sbom.file`.', file });
}
