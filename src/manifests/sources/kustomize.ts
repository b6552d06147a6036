import type { Call } from '../../process/call.js';
import { shownFrom } from './find-files.js';
import { layersOf } from './kustomization.js';
import { build } from './kustomize-build.js';
import type { Rendered } from './source.js';

/** `top` is the absolute path of the kustomization file. */
export async function renderKustomization(top: string, { dir, signal }: Call & { dir: string }): Promise<Rendered> {
  const layers = layersOf(top, dir);
  const manifests = await build({ top, dir, layers, signal });
  return { manifests, files: [...layers.files].map((file) => shownFrom(dir, file)) };
}
