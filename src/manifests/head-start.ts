import { resolve } from 'node:path';
import type { Project } from '../config/project.js';
import type { Call } from '../process/call.js';
import { packageAt } from './sources/find-files.js';

/** Has kustomize run while the images are built. Whatever goes wrong here, `bump` meets again and reports. */
export async function renderAhead({ dir, environment }: Project, { signal }: Call): Promise<void> {
  if (environment.git?.repository) return;
  for (const source of environment.manifests) {
    const top = source.source === 'path' && packageAt(resolve(dir, source.path)).kustomization;
    if (top)
      await (await import('./sources/kustomize.js')).buildAhead(top, { dir, signal, delivery: environment.delivery });
  }
}
