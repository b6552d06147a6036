import type { Project } from '../../config/project.js';

export type SbomFormat = { name: string; mediaType: string; predicateType: string };

const FORMATS = {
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
