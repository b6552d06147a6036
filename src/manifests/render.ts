import { resolve } from 'node:path';
import type { Project } from '../config/project.js';
import type { Call } from '../system/logger.js';
import type { Manifest } from './manifest.js';
import { openSources, type RenderInput } from './open.js';
import { packageAt } from './sources/find-files.js';

export type { RenderInput };

/** The objects of `sources`, in the order written. Namespaces stay as written too. */
export async function render(input: RenderInput): Promise<Manifest[]> {
  return (await openSources(input)).flatMap(({ manifests }) => manifests);
}

/** Has kustomize run while the run waits for its connections and images. Whatever goes wrong, `bump` meets again and reports. */
export async function buildKustomizationsAhead({ dir, environment }: Project, { signal }: Call): Promise<void> {
  for (const source of environment.git?.repository ? [] : environment.manifests) {
    const kustomization = source.source === 'path' && packageAt(resolve(dir, source.path)).kustomization;
    if (kustomization && source.source === 'path')
      (await import('./kustomize/source.js')).buildAhead(
        kustomization,
        {
          dir,
          signal,
          delivery: environment.delivery,
          variables: environment.variables,
        },
        source,
      );
  }
}
