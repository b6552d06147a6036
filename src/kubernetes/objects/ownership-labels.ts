import { contentHash, valueAt } from '../../system/data.js';
import { type KubeObject, typeOf } from './object.js';
import { podTemplateOf } from './pods.js';

/** Where a release keeps its lock and record. */
export type ReleaseId = { namespace: string; name: string };

export const RELEASE_LABEL = 'ship/release';
export const HOME_ANNOTATION = 'ship/namespace';
const HASH_ANNOTATION = 'ship/hash';

export const CRD = 'CustomResourceDefinition.apiextensions.k8s.io';

const SHARED = ['Namespace', CRD];
const NEVER_DELETED = [...SHARED, 'PersistentVolumeClaim', 'PersistentVolume'];

/** Several releases may list these, so none owns them. */
export const isShared = (subject: { apiVersion: string; kind: string }) => SHARED.includes(typeOf(subject));

/** Deleting these loses data, so neither pruning nor undo does. */
export const isNeverDeleted = (subject: { apiVersion: string; kind: string }) =>
  NEVER_DELETED.includes(typeOf(subject));

/** Ship's own mark, or Argo CD's or Flux's, for an object to delete and make again where a field cannot change. */
export function allowsReplacing({ metadata: { annotations = {} } }: KubeObject): boolean {
  return (
    annotations['ship/replace'] === 'true' ||
    String(annotations['argocd.argoproj.io/sync-options']).includes('Force=true') ||
    /^enabled$/i.test(annotations['kustomize.toolkit.fluxcd.io/force'] ?? '')
  );
}

/** The object as ship applies it. The hash shows a later run that a field has left the manifest. */
export function marked(object: KubeObject, release: ReleaseId): KubeObject {
  const { labels, annotations } = object.metadata;
  const metadata = {
    ...object.metadata,
    annotations: { ...annotations, [HASH_ANNOTATION]: hashFor(object) },
  };
  if (!isShared(object)) {
    metadata.labels = { ...defaultLabels(object), ...labels, [RELEASE_LABEL]: release.name };
    Object.assign(metadata.annotations, { [HOME_ANNOTATION]: release.namespace });
  }
  return { ...object, metadata };
}

/** The server gives these kinds their pods' labels, unless they have any label, which ship's would be. */
function defaultLabels(object: KubeObject): Record<string, string> | undefined {
  const inherits = ['Job.batch', 'ReplicationController'].includes(typeOf(object));
  const isBare = Object.keys(object.metadata.labels ?? {}).length === 0;
  return inherits && isBare ? (podTemplateOf(object)?.metadata?.labels as Record<string, string>) : undefined;
}

export const hashFor = (content: unknown) => contentHash(content).slice(0, 32);

export function sameMarks(live: KubeObject, wanted: KubeObject): boolean {
  const marks = ({ metadata: { labels, annotations } }: KubeObject) =>
    [labels?.[RELEASE_LABEL], annotations?.[HOME_ANNOTATION], annotations?.[HASH_ANNOTATION]].join();
  return isShared(live) ? hashOf(live) === hashOf(wanted) : marks(live) === marks(wanted);
}

export function hashOf(object: KubeObject | undefined): string | undefined {
  return object?.metadata.annotations?.[HASH_ANNOTATION];
}

export function belongsTo({ metadata }: KubeObject, release: ReleaseId): boolean {
  return (
    metadata.labels?.[RELEASE_LABEL] === release.name && metadata.annotations?.[HOME_ANNOTATION] === release.namespace
  );
}

export const HELM_MARKS = ['meta.helm.sh/release-name', 'meta.helm.sh/release-namespace'] as const;

/** Whether it has the annotations by which Helm knows the release's own. */
export function belongsToHelm({ metadata: { annotations = {} } }: KubeObject, { name, namespace }: ReleaseId): boolean {
  return annotations[HELM_MARKS[0]] === name && annotations[HELM_MARKS[1]] === namespace;
}

/** Who else says that the object is theirs. Marks that the manifest itself carries are no one else's. */
export function otherOwner(live: KubeObject, wanted: KubeObject | undefined, release: ReleaseId): string | undefined {
  if (isShared(live) || belongsTo(live, release)) return undefined;
  const marks = (object?: KubeObject) => ({ ...object?.metadata.labels, ...object?.metadata.annotations });
  const [theirs, ours] = [marks(live), marks(wanted)];
  if (theirs[RELEASE_LABEL])
    return `the release "${theirs[RELEASE_LABEL]}" of the namespace ${theirs[HOME_ANNOTATION]}`;
  const owners = {
    'meta.helm.sh/release-name': 'the Helm release',
    'argocd.argoproj.io/tracking-id': 'the Argo CD application',
    'argocd.argoproj.io/instance': 'the Argo CD application',
    'kustomize.toolkit.fluxcd.io/name': 'the Flux Kustomization',
    'helm.toolkit.fluxcd.io/name': 'the Flux HelmRelease',
  };
  for (const [mark, owner] of Object.entries(owners)) {
    if (theirs[mark] && theirs[mark] !== ours[mark]) return `${owner} "${theirs[mark].split(':')[0]}"`;
  }
  const byArgo = live.metadata.managedFields?.some(
    ({ manager, subresource }) => manager === 'argocd-controller' && !subresource,
  );
  return byArgo ? 'Argo CD' : undefined;
}

/** As `typeOf` gives it for the CRD's objects. */
export function typeDefinedBy(definition: KubeObject | undefined): string {
  return `${valueAt(definition, ['spec', 'names', 'kind'])}.${valueAt(definition, ['spec', 'group'])}`;
}
