import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { ImageConfig, Project } from '../../config/project.js';
import { ShipError } from '../../failure/error.js';
import { parseReference } from '../registry/address.js';

/** Fails where something that the build reads is not there. */
export function checkSources(project: Project, { name, build }: ImageConfig): void {
  const need = (path: string, what: string, remedy: string) => {
    if (existsSync(resolve(project.dir, path))) return;
    const message = `Image ${name} needs ${what} ${path}, which does not exist`;
    throw new ShipError({ reason: 'BuildSourceMissing', message, remedy, file: project.file });
  };
  if (build.builder === 'dockerfile') {
    need(build.dockerfile, 'the file', 'Add it, name another in `build.dockerfile`, or use `build.layers`.');
    need(build.context, 'the folder', 'Correct `build.context`; it is relative to ship.yaml.');
  }
  if (build.builder === 'layers') {
    if (build.base !== 'scratch') parseReference(build.base);
    for (const source of Object.keys(build.copy))
      need(source, 'the path', 'Make it before ship runs, or correct `copy`; it is relative to ship.yaml.');
  }
}
