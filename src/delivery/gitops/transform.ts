import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { KubeObject } from '../../kubernetes/objects/object.js';
import type { Manifest } from '../../manifests/manifest.js';
import { readObjects } from '../../manifests/objects.js';
import { toYaml } from '../../manifests/print.js';
import { render } from '../../manifests/render.js';
import { withValue } from '../../system/data.js';
import type { Call } from '../../system/logger.js';
import { scratchFolder } from '../../system/paths.js';
import { writeYaml } from '../../system/yaml/write.js';

const PLACE = ['metadata', 'annotations', 'ship/place'];
const NO_SUBSTITUTION = 'kustomize.toolkit.fluxcd.io/substitute';

/** Runs kustomize over the objects with a controller's own `fields` of a kustomization. */
export async function kustomized(manifests: Manifest[], fields: object, { signal }: Call): Promise<Manifest[]> {
  if (Object.values(fields).every((value) => !value || value.length === 0)) return manifests;
  const dir = scratchFolder('controller');
  writeFileSync(
    join(dir, 'objects.yaml'),
    toYaml(manifests.map(({ object }, index) => withValue(object, PLACE, String(index)))),
  );
  writeFileSync(join(dir, 'kustomization.yaml'), JSON.stringify({ resources: ['objects.yaml'], ...fields }));
  const built = await render({
    sources: [{ source: 'path', path: '.' }],
    dir,
    namespace: '',
    release: '',
    delivery: 'none',
    signal,
  });
  return built.map(
    ({
      object: {
        metadata: { annotations: { 'ship/place': index, ...annotations } = {}, ...metadata },
        ...body
      },
    }) => ({
      ...manifests[Number(index)],
      object: {
        ...body,
        metadata: Object.keys(annotations).length > 0 ? { ...metadata, annotations } : metadata,
      } as KubeObject,
    }),
  );
}

/** Flux's `postBuild`, which works on each object's text. Unless `variables` are `complete`, an unknown one stays. */
export function substituted(manifests: Manifest[], variables: Record<string, string>, complete: boolean): Manifest[] {
  if (Object.keys(variables).length === 0) return manifests;
  return manifests.map((manifest) => {
    const { labels, annotations } = manifest.object.metadata;
    if ({ ...labels, ...annotations }[NO_SUBSTITUTION] === 'disabled') return manifest;
    const before = writeYaml(manifest.object);
    const text = before.replace(/\$\$|\$\{([A-Za-z_]\w*)(?::?[=-]([^}]*))?\}/g, (whole, name, fallback = '') => {
      if (!name) return '$';
      return Object.hasOwn(variables, name) || complete
        ? (Object.hasOwn(variables, name) && variables[name]) || fallback
        : whole;
    });
    const [found] = text === before ? [] : readObjects(text, manifest.file ?? 'the manifests', { keepEncrypted: true });
    return found ? { ...manifest, object: found.manifest.object } : manifest;
  });
}
