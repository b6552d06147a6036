import { readFileSync, statSync } from 'node:fs';
import type { KustomizeSettings } from '../../config/project.js';
import { keyOf } from '../../kubernetes/objects/object.js';
import { contentHash } from '../../system/data.js';
import { failureOf } from '../../system/errors.js';
import { checkSize, readDocuments } from '../../system/yaml/read.js';
import { hasAnchors } from '../../system/yaml/split.js';
import type { Manifest } from '../manifest.js';
import { decrypt, isEncrypted } from '../sops.js';
import { reading, shownFrom } from '../sources/find-files.js';
import { isChange, onlyCommits, type Rendered, type Surroundings } from '../sources/source.js';
import { build, type Kustomization } from './build.js';
import { layersOf } from './kustomization.js';

const ahead = new Map<string, Promise<Manifest[] | undefined>>();

/** Equal only where kustomize would read the same bytes. */
const keyOfBuild = ({ dir, keepEncrypted, variables = {} }: Kustomization, texts: Map<string, string>) =>
  contentHash([dir, keepEncrypted, variables, [...texts]]);

function open(
  top: string,
  surroundings: Pick<Surroundings, 'dir' | 'signal' | 'delivery' | 'variables'>,
  { loadRestrictor, enableHelm }: KustomizeSettings,
) {
  const { dir, signal } = surroundings;
  const layers = layersOf(top, dir);
  const texts = new Map(
    [...layers.files].map((absolute) => [absolute, withinLimits(absolute, shownFrom(dir, absolute))]),
  );
  return {
    kustomization: {
      top,
      dir,
      layers,
      signal,
      loadRestrictor,
      variables: surroundings.variables,
      inflates: enableHelm ?? layers.fields.has('helmCharts'),
      keepEncrypted: onlyCommits(surroundings),
    },
    texts,
  };
}

/** Starts the build that `renderKustomization` will want. It is used only if no file has changed by then. */
export function buildAhead(top: string, surroundings: Parameters<typeof open>[1], settings: KustomizeSettings): void {
  const { kustomization, texts } = open(top, surroundings, settings);
  // A chart's folder, and a file that is not text, could change without showing in the key.
  if (kustomization.inflates || [...texts.values()].some((text) => isEncrypted(text) || text.includes('\ufffd')))
    return;
  ahead.set(
    keyOfBuild(kustomization, texts),
    build(kustomization).catch(() => undefined),
  );
}

/** `top` is the absolute path of the kustomization file. */
export async function renderKustomization(
  top: string,
  surroundings: Surroundings,
  settings: KustomizeSettings,
): Promise<Rendered> {
  const { dir, signal } = surroundings;
  const { kustomization, texts } = open(top, surroundings, settings);
  const { layers, keepEncrypted } = kustomization;
  const decrypted = new Map<string, string>();
  for (const [absolute, text] of texts) {
    if (!keepEncrypted && isEncrypted(text))
      decrypted.set(absolute, await decrypt({ file: shownFrom(dir, absolute), absolute, text }, { signal }));
  }
  const key = ahead.size > 0 ? keyOfBuild(kustomization, texts) : '';
  const early = ahead.get(key);
  ahead.delete(key);
  const manifests = (await early) ?? (await build(kustomization, decrypted));

  async function asInGit() {
    const stored = await build({ ...kustomization, keepEncrypted: true, variables: {} }).catch(() => []);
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
    asInGit: decrypted.size > 0 || Object.keys(surroundings.variables ?? {}).length > 0 ? asInGit : undefined,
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
