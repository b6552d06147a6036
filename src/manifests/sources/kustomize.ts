import { readFileSync, statSync } from 'node:fs';
import { failureOf } from '../../failure/error.js';
import { keyOf } from '../../objects/object.js';
import { checkSize, readDocuments } from '../../yaml/read.js';
import { hasAnchors } from '../../yaml/split.js';
import { decrypt, isEncrypted } from '../sops.js';
import { reading, shownFrom } from './find-files.js';
import { layersOf } from './kustomization.js';
import { build } from './kustomize-build.js';
import { isChange, onlyCommits, type Rendered, type Surroundings } from './source.js';

/** `top` is the absolute path of the kustomization file. */
export async function renderKustomization(top: string, surroundings: Surroundings): Promise<Rendered> {
  const { dir, signal } = surroundings;
  const layers = layersOf(top, dir);
  const keepEncrypted = onlyCommits(surroundings);
  const kustomization = { top, dir, layers, signal, keepEncrypted };
  const decrypted = new Map<string, string>();
  for (const absolute of layers.files) {
    const file = shownFrom(dir, absolute);
    const text = withinLimits(absolute, file);
    if (!keepEncrypted && isEncrypted(text))
      decrypted.set(absolute, await decrypt({ file, absolute, text }, { signal }));
  }
  const manifests = await build(kustomization, decrypted);

  async function asInGit() {
    const stored = await build({ ...kustomization, keepEncrypted: true }).catch(() => []);
    const byKey = new Map(stored.map(({ object }) => [keyOf(object), object]));
    return new Map(
      manifests.flatMap((manifest) => {
        const object = byKey.get(keyOf(manifest.object));
        return object ? [[manifest, object]] : [];
      }),
    );
  }

  return {
    manifests,
    files: [...layers.files].map((file) => shownFrom(dir, file)),
    echoes: layers.fields.has('replacements') || layers.fields.has('vars'),
    asInGit: decrypted.size > 0 ? asInGit : undefined,
    async write(settings) {
      if (!settings.some(isChange)) return { edits: [], objects: new Map() };
      const { editOverlay } = await import('./overlay.js');
      return editOverlay(kustomization, manifests, settings, (pending) =>
        build(kustomization, new Map([...decrypted, ...pending])),
      );
    },
  };
}

/** The file's text, unless kustomize would choke on it. What else is wrong with it is for kustomize to say. */
function withinLimits(absolute: string, file: string): string {
  const stats = statSync(absolute);
  if (!stats.isFile()) return '';
  checkSize(stats.size, file);
  const text = reading(file, () => readFileSync(absolute, 'utf8'));
  try {
    if (/\.ya?ml$/i.test(file) && hasAnchors(text)) readDocuments(text, file);
  } catch (error) {
    if (failureOf(error).reason !== 'InvalidYaml') throw error;
  }
  return text;
}
