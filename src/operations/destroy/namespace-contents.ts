import { type ClusterReader, hasStatus, ignoreForbidden } from '../../kubernetes/cluster.js';
import { type KubeObject, nameOf, typeOf } from '../../kubernetes/objects/object.js';
import { otherOwner, RELEASE_LABEL, type ReleaseId } from '../../kubernetes/objects/ownership-labels.js';
import { readRecord } from '../../release/record.js';
import { RECORD_LABEL } from '../../release/record-secrets.js';
import type { Call } from '../../system/logger.js';

const WORKLOADS = { 'apps/v1': ['Deployment', 'StatefulSet', 'DaemonSet'], 'batch/v1': ['CronJob'] };
const KINDS = [
  ...Object.entries(WORKLOADS),
  ['batch/v1', ['Job']] as const,
  ['coordination.k8s.io/v1', ['Lease']] as const,
  ['networking.k8s.io/v1', ['Ingress']] as const,
  ['v1', ['ConfigMap', 'Secret', 'Service', 'ServiceAccount', 'PersistentVolumeClaim']] as const,
].flatMap(([apiVersion, kinds]) => kinds.map((kind) => ({ apiVersion, kind })));

/** The metadata of a namespace's objects of the usual kinds, but for those that others make. */
export type NamespaceContents = { objects: KubeObject[]; unlisted: string[] };

export async function contentsOfNamespace(
  cluster: ClusterReader,
  namespace: string,
  { signal }: Call,
): Promise<NamespaceContents> {
  const keep = ({ apiVersion, kind, metadata }: KubeObject) =>
    metadata.ownerReferences?.length ? undefined : { apiVersion, kind, metadata };
  const unlisted: string[] = [];
  const lists = KINDS.map((type) =>
    cluster.list({ ...type, namespace }, { signal, keep }).catch((error: unknown) => {
      if (!hasStatus(error, 403)) throw error;
      unlisted.push(type.kind);
      return [];
    }),
  );
  return { objects: (await Promise.all(lists)).flat(), unlisted: unlisted.sort() };
}

/** Whose the object shows the namespace to be as well. It is none of those that the release applied. */
export function otherUserOf(object: KubeObject, release: ReleaseId, isHelm: boolean): string | undefined {
  const { labels = {}, name, namespace } = object.metadata;
  const isOwn = (other?: string) => other === release.name && namespace === release.namespace;
  const recorded = labels[RECORD_LABEL] ?? (object.kind === 'Lease' ? /^ship\.(.+)/.exec(name)?.[1] : undefined);
  if (recorded) return isOwn(recorded) ? undefined : `the release "${recorded}"`;
  const charted = labels.owner === 'helm' ? labels.name : object.metadata.annotations?.['meta.helm.sh/release-name'];
  if (charted) return isHelm && isOwn(charted) ? undefined : `the Helm release "${charted}"`;
  const isWorkload = Object.values(WORKLOADS).some((kinds) => kinds.includes(object.kind));
  return otherOwner(object, undefined, release) ?? (isWorkload ? nameOf(object) : undefined);
}

/** The name of the release, ship's or Helm's, that the object is part of. */
export function releaseOf({ kind, metadata: { name, labels = {}, annotations = {} } }: KubeObject): string | undefined {
  const leased = kind === 'Lease' ? /^ship\.(.+)/.exec(name)?.[1] : undefined;
  const charted = labels.owner === 'helm' ? labels.name : annotations['meta.helm.sh/release-name'];
  return labels[RECORD_LABEL] ?? labels[RELEASE_LABEL] ?? leased ?? charted;
}

/** For each namespace, a release that keeps its record elsewhere and has objects there. Empty without cluster-wide access. */
export async function releasesElsewhere(
  cluster: ClusterReader,
  release: ReleaseId,
  call: Call,
): Promise<Map<string, string>> {
  const keep = ({ apiVersion, kind, metadata }: KubeObject) => ({ apiVersion, kind, metadata });
  const records = await cluster
    .list({ apiVersion: 'v1', kind: 'ConfigMap', labelSelector: RECORD_LABEL }, { signal: call.signal, keep })
    .catch((error: unknown) => ignoreForbidden(error) ?? []);
  const guests = new Map<string, string>();
  const reads = records.map(async ({ metadata: { namespace = '', labels } }) => {
    const name = labels?.[RECORD_LABEL] ?? '';
    if (name === release.name && namespace === release.namespace) return;
    // Another release's damaged record is not this one's problem.
    const record = await readRecord(cluster, { namespace, name }, call).catch(() => undefined);
    for (const item of record?.inventory ?? []) {
      const used = typeOf(item) === 'Namespace' ? item.name : item.namespace;
      if (used && used !== namespace) guests.set(used, `the release "${name}" of the namespace ${namespace}`);
    }
  });
  await Promise.all(reads);
  call.signal?.throwIfAborted();
  return guests;
}

const AUTOMATIC = /^(kube-root-ca\.crt|istio-ca-(root-cert|crl)|openshift-service-ca\.crt)$/;
const MAKERS = /^(helm\.sh\/hook|kubernetes\.io\/service-account\.name|cert-manager\.io\/certificate-name)$/;

/** Whether deleting it may lose something for good. It is none of those that the release applied. */
export function isSomeonesData({ kind, metadata: { name, labels = {}, annotations } }: KubeObject): boolean {
  const isRemade =
    AUTOMATIC.test(name) ||
    labels.owner === 'helm' ||
    Object.keys({ ...labels, ...annotations }).some((key) => key === RECORD_LABEL || MAKERS.test(key));
  return kind === 'PersistentVolumeClaim' || (['Secret', 'ConfigMap'].includes(kind) && !isRemade);
}
