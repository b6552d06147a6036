import type { Manifest } from './manifest.js';
import { openSources, type RenderInput } from './open.js';

export type { RenderInput };

/** The objects of `sources`, in the order written. Namespaces stay as written too. */
export async function render(input: RenderInput): Promise<Manifest[]> {
  return (await openSources(input)).flatMap(({ manifests }) => manifests);
}
