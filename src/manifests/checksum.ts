import { type KubeObject, typeOf } from '../kubernetes/objects/object.js';
import { containersOf, podTemplateOf, podTemplatePath } from '../kubernetes/objects/pods.js';
import { contentHash, type Path, valueAt } from '../system/data.js';
import { memoizeWeakly } from '../system/once.js';
import type { Manifest } from './manifest.js';

/** For each kind of configuration: what pods see it as, and the fields that decide what they read. */
const CONFIGURATION: Record<string, { as: string; content: Path[]; name?: Path }> = {
  ConfigMap: { as: 'ConfigMap', content: [['data'], ['binaryData']] },
  Secret: { as: 'Secret', content: [['data']] },
  'SealedSecret.bitnami.com': {
    as: 'Secret',
    content: [
      ['spec', 'encryptedData'],
      ['spec', 'template', 'data'],
    ],
  },
  'ExternalSecret.external-secrets.io': {
    as: 'Secret',
    content: [
      ['spec', 'data'],
      ['spec', 'dataFrom'],
      ['spec', 'secretStoreRef'],
      ['spec', 'target', 'template'],
    ],
    name: ['spec', 'target', 'name'],
  },
};

export const CHECKSUM = 'checksum/config';

/** Ship's own, or one that a chart makes. */
export const isChecksum = (annotation: string) => annotation.startsWith('checksum/');

/** A workload that uses some of the release's configuration. `path` leads to its checksum. */
export type Consumer = { manifest: Manifest; path: Path; uses: Manifest[] };

export function findConsumers(manifests: Manifest[], namespace: string): Consumer[] {
  const spaceOf = ({ metadata }: KubeObject) => metadata.namespace || namespace;
  const configuration = new Map<string, Manifest[]>();
  for (const manifest of manifests) {
    const reference = referenceTo(manifest.object);
    if (!reference) continue;
    const key = `${spaceOf(manifest.object)}/${reference}`;
    configuration.set(key, [...(configuration.get(key) ?? []), manifest]);
  }
  return manifests.flatMap((manifest) => {
    const path = checksumPath(manifest.object);
    if (!path) return [];
    const uses = referencesOf(manifest.object).flatMap(
      (reference) => configuration.get(`${spaceOf(manifest.object)}/${reference}`) ?? [],
    );
    return uses.length > 0 ? { manifest, path, uses } : [];
  });
}

// A ConfigMap may be large, and used by hundreds of workloads.
const hashOf = memoizeWeakly((object: KubeObject) =>
  contentHash([referenceTo(object), CONFIGURATION[typeOf(object)]?.content.map((path) => valueAt(object, path) ?? {})]),
);

/** Depends on names and content alone, so that a file shared by two namespaces has one checksum. */
export function checksumOf(uses: Manifest[]): string {
  return contentHash(uses.map(({ object }) => hashOf(object)));
}

function checksumPath(object: KubeObject): Path | undefined {
  const template = podTemplatePath(object);
  // An annotation restarts no bare Pod, so there it would only claim that the new configuration is in use.
  if (!template || object.kind === 'Pod') return undefined;
  if (String(object.metadata.annotations?.['ship/checksum']) === 'false') return undefined;
  const path = [...template, 'metadata', 'annotations', CHECKSUM];
  // A Job with a new template is replaced and runs again, which its author must ask for.
  return typeOf(object) === 'Job.batch' && valueAt(object, path) === undefined ? undefined : path;
}

/** The ConfigMap or Secret that pods see an object as. */
export function referenceTo(object: KubeObject): string | undefined {
  const kind = CONFIGURATION[typeOf(object)];
  return kind?.as && `${kind.as}/${(kind.name && valueAt(object, kind.name)) || object.metadata.name}`;
}

/** Sorted, as `ConfigMap/name` and `Secret/name`. Pull secrets are left out: pods do not read them. */
export function referencesOf(workload: KubeObject): string[] {
  return [...new Set(referencePlaces(workload).map(({ reference }) => reference))].sort();
}

/** Each place where a workload names one: at `path` in `item`. */
export function referencePlaces(workload: KubeObject): { reference: string; item: unknown; path: Path }[] {
  const template = podTemplateOf(workload);
  const inContainers = (field: string) => containersOf(template).flatMap((container) => listAt(container, [field]));
  const volumes = listAt(template, ['spec', 'volumes']);
  const projected = volumes.flatMap((volume) => listAt(volume, ['projected', 'sources']));
  const places: [unknown[], Path, Path][] = [
    [inContainers('env'), ['valueFrom', 'configMapKeyRef', 'name'], ['valueFrom', 'secretKeyRef', 'name']],
    [inContainers('envFrom'), ['configMapRef', 'name'], ['secretRef', 'name']],
    [volumes, ['configMap', 'name'], ['secret', 'secretName']],
    [projected, ['configMap', 'name'], ['secret', 'name']],
  ];
  const named = (items: unknown[], kind: string, path: Path) =>
    items.flatMap((item) => {
      const name = valueAt(item, path);
      return typeof name === 'string' ? { reference: `${kind}/${name}`, item, path } : [];
    });
  return places.flatMap(([items, configMap, secret]) => [
    ...named(items, 'ConfigMap', configMap),
    ...named(items, 'Secret', secret),
  ]);
}

function listAt(root: unknown, path: Path): unknown[] {
  const list = valueAt(root, path);
  return Array.isArray(list) ? list : [];
}
