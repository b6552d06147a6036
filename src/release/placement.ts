import type { ApiResource, ClusterReader } from '../cluster/cluster.js';
import type { Manifest } from '../manifests/manifest.js';
import type { Finding } from '../objects/finding.js';
import { groupOf, type KubeObject, keyOf, nameOf, typeOf, valueAt } from '../objects/object.js';
import type { Call } from '../process/call.js';

export const CRD = 'CustomResourceDefinition.apiextensions.k8s.io';

/** A manifest with its namespace settled. It is not `served` where its CRD comes in the same release. */
export type Placed = Manifest & { resource: ApiResource; served: boolean };

export function findingOn({ object, file, line }: Manifest, rule: string, message: string, remedy?: string): Finding {
  return { rule, severity: 'error', object: nameOf(object), message, remedy, file, line };
}

/** Gives each object the namespace that its kind calls for, and drops what only the server sets. */
export async function place(manifests: readonly Manifest[], cluster: ClusterReader, namespace: string, call: Call) {
  const versionOf = ({ apiVersion, kind }: KubeObject) => `${apiVersion}/${kind}`;
  const samples = new Map(manifests.map(({ object }) => [versionOf(object), object]));
  const served = new Map(
    await Promise.all([...samples].map(async ([key, object]) => [key, await cluster.resource(object, call)] as const)),
  );
  const definitions = manifests.map(({ object }) => object).filter((object) => typeOf(object) === CRD);

  const placed = new Map<string, Placed>();
  const findings: Finding[] = [];
  for (const manifest of manifests) {
    const known = served.get(versionOf(manifest.object));
    const resource = known ?? definedIn(definitions, manifest.object);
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
    const twin = placed.get(keyOf(object));
    if (twin) {
      const where = twin.file ? `, first in ${twin.file}${twin.line ? `:${twin.line}` : ''}` : '';
      findings.push(findingOn(manifest, 'duplicate-object', `is defined twice${where}`, 'Remove or rename one.'));
    } else placed.set(keyOf(object), { ...manifest, object, resource, served: known !== undefined });
  }
  return { placed: [...placed.values()], findings };
}

export function defines(definition: KubeObject, object: { apiVersion: string; kind: string }): boolean {
  return (
    valueAt(definition, ['spec', 'group']) === groupOf(object) &&
    valueAt(definition, ['spec', 'names', 'kind']) === object.kind
  );
}

function definedIn(definitions: KubeObject[], { apiVersion, kind }: KubeObject): ApiResource | undefined {
  const definition = definitions.find((candidate) => defines(candidate, { apiVersion, kind }));
  if (!definition) return undefined;
  const plural = String(valueAt(definition, ['spec', 'names', 'plural']));
  return { apiVersion, kind, plural, namespaced: valueAt(definition, ['spec', 'scope']) === 'Namespaced' };
}

// Manifests are often saved from `kubectl get`.
function settled({ status: _status, metadata, ...body }: KubeObject, namespace: string | undefined): KubeObject {
  const serverSet = [
    'namespace',
    'uid',
    'resourceVersion',
    'generation',
    'creationTimestamp',
    'managedFields',
    'selfLink',
  ];
  const kept = Object.fromEntries(Object.entries(metadata).filter(([key]) => !serverSet.includes(key)));
  return { ...body, metadata: { ...kept, name: metadata.name, ...(namespace && { namespace }) } };
}
