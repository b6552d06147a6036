import type { ClusterReader } from '../kubernetes/cluster.js';
import { type ApiResource, type KubeObject, keyOf, nameOf, typeOf } from '../kubernetes/objects/object.js';
import { CRD, typeDefinedBy } from '../kubernetes/objects/ownership-labels.js';
import { SERVER_ANNOTATIONS, SERVER_FIELDS } from '../kubernetes/objects/server-set.js';
import type { Finding } from '../lint/finding.js';
import type { Manifest } from '../manifests/manifest.js';
import { valueAt } from '../system/data.js';
import type { Call } from '../system/logger.js';

/** A manifest with its namespace settled. It `awaits` the CRD of this release that will have it served. */
export type Placed = Manifest & { resource: ApiResource; awaits?: KubeObject };

export function findingOn({ object, file, line }: Manifest, rule: string, message: string, remedy?: string): Finding {
  return { rule, severity: 'error', object: nameOf(object), message, remedy, file, line };
}

/** Gives each object the namespace that its kind calls for, and drops what only the server sets. */
export async function place(
  manifests: readonly Manifest[],
  cluster: ClusterReader,
  namespace: string,
  call: Call,
  identify: (object: KubeObject) => string = keyOf,
) {
  const versionOf = ({ apiVersion, kind }: KubeObject) => `${apiVersion}/${kind}`;
  const samples = new Map(manifests.map(({ object }) => [versionOf(object), object]));
  const served = new Map(
    await Promise.all([...samples].map(async ([key, object]) => [key, await cluster.resource(object, call)] as const)),
  );
  const definitions = new Map(
    manifests.flatMap(({ object }) => (typeOf(object) === CRD ? [[typeDefinedBy(object), object]] : [])),
  );

  const placed = new Map<string, Placed>();
  const findings: Finding[] = [];
  for (const manifest of manifests) {
    const known = served.get(versionOf(manifest.object));
    const definition = definitions.get(typeOf(manifest.object));
    const resource = known ?? definedIn(definition, manifest.object);
    if (!resource) {
      const { apiVersion, kind } = manifest.object;
      const remedy = 'Check apiVersion and kind. A custom kind needs its CRD, in the cluster or in this release.';
      findings.push(
        findingOn(manifest, 'unserved-version', `the cluster does not serve ${kind} in ${apiVersion}`, remedy),
      );
      continue;
    }
    const object = settled(
      manifest.object,
      resource.namespaced ? manifest.object.metadata.namespace || namespace : undefined,
    );
    const key = identify(object);
    const twin = placed.get(key);
    if (twin) {
      const where = twin.file ? `, first in ${twin.file}${twin.line ? `:${twin.line}` : ''}` : '';
      findings.push(findingOn(manifest, 'duplicate-object', `is defined twice${where}`, 'Remove or rename one.'));
    } else placed.set(key, { ...manifest, object, resource, awaits: known ? undefined : definition });
  }
  return { placed: [...placed.values()], findings };
}

/** The API versions in which a CRD has its objects served. */
export function versionsOf(definition: KubeObject | undefined): string[] {
  const versions = valueAt(definition, ['spec', 'versions']);
  const served = Array.isArray(versions) ? versions.filter((version) => version?.served) : [];
  return served.map(({ name }) => `${valueAt(definition, ['spec', 'group'])}/${name}`);
}

function definedIn(definition: KubeObject | undefined, { apiVersion, kind }: KubeObject): ApiResource | undefined {
  if (!versionsOf(definition).includes(apiVersion)) return undefined;
  const plural = String(valueAt(definition, ['spec', 'names', 'plural']));
  return { apiVersion, kind, plural, namespaced: valueAt(definition, ['spec', 'scope']) === 'Namespaced' };
}

/** In `namespace`, and without what only the cluster sets: manifests are often saved from `kubectl get`. */
export function settled({ status: _status, metadata, ...body }: KubeObject, namespace: string | undefined): KubeObject {
  const annotations = without(metadata.annotations ?? {}, SERVER_ANNOTATIONS) as Record<string, string>;
  // A controller fills in an aggregated role's rules.
  if (body.kind === 'ClusterRole' && body.aggregationRule) delete body.rules;
  return {
    ...body,
    metadata: {
      ...without(metadata, [...SERVER_FIELDS, 'namespace', 'annotations']),
      name: metadata.name,
      ...(namespace && { namespace }),
      ...(Object.keys(annotations).length > 0 && { annotations }),
    },
  };
}

const without = (map: object, keys: string[]) =>
  Object.fromEntries(Object.entries(map).filter(([key]) => !keys.includes(key)));
