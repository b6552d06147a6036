import type { CanaryStage } from '../../config/project.js';
import { Field } from '../../kubernetes/objects/field.js';
import { type KubeObject, nameOf } from '../../kubernetes/objects/object.js';
import { hashFor, RELEASE_LABEL, type ReleaseId } from '../../kubernetes/objects/ownership-labels.js';
import { podTemplateOf } from '../../kubernetes/objects/pods.js';
import { selectorText } from '../../kubernetes/objects/selector.js';
import { referencePlaces } from '../../manifests/checksum.js';
import { valueAt } from '../../system/data.js';

export const CANARY_LABEL = 'ship/canary';
const OWNER_ANNOTATION = 'ship/canary-of';
const LONGEST_LABEL = 63;

// By these a tool would take the canary for part of its release.
const OWNER_LABELS = [RELEASE_LABEL, 'app.kubernetes.io/managed-by', 'argocd.argoproj.io/instance'];

export const canaryName = (name: string) => `${name}-canary`;

const labelOf = ({ metadata: { name } }: KubeObject) => (name.length > LONGEST_LABEL ? hashFor(name) : name);
const ownerOf = ({ namespace, name }: ReleaseId) => `${namespace}/${name}`;

export const isCanaryOf = ({ metadata }: KubeObject, release: ReleaseId) =>
  metadata.annotations?.[OWNER_ANNOTATION] === ownerOf(release);

export const canaryPodsOf = (canary: KubeObject) => selectorText(Field.of(canary).at('spec', 'selector'));

/** A workload's selector fits its canary's pods too. */
export const ownPodsOf = (workload: KubeObject) => `${canaryPodsOf(workload)},!${CANARY_LABEL}`;

/** Never more than the Deployment has, or than `most`. */
export const podsAt = ({ pods }: CanaryStage, replicas: number, most = replicas) =>
  Math.min(replicas, most, typeof pods === 'number' ? pods : Math.ceil((Number.parseInt(pods, 10) * replicas) / 100));

function metadataOf(object: KubeObject, labels: Record<string, string>, release: ReleaseId) {
  const { namespace = release.namespace, name } = object.metadata;
  return {
    ...{ namespace, name: canaryName(name), labels: { ...labels, [CANARY_LABEL]: labelOf(object) } },
    annotations: { [OWNER_ANNOTATION]: ownerOf(release) },
  };
}

/** Without its labels and annotations, by which controllers would load or replicate it. */
export function copyOf(configuration: KubeObject, release: ReleaseId): KubeObject {
  const { metadata: _metadata, immutable: _immutable, ...content } = configuration;
  return { ...content, metadata: metadataOf(configuration, {}, release) } as KubeObject;
}

/** The places where a pod names a ConfigMap or Secret, for its images too. */
export function configurationOf(workload: KubeObject): ReturnType<typeof referencePlaces> {
  const pulls = podTemplateOf(workload)?.spec?.imagePullSecrets ?? [];
  return [
    ...referencePlaces(workload),
    ...pulls.map((item) => ({ reference: `Secret/${item.name}`, item, path: ['name'] })),
  ];
}

/** The new pods under a Deployment of their own, reading copies in place of `changed`. */
export function canaryOf(wanted: KubeObject, changed: readonly KubeObject[], release: ReleaseId): KubeObject {
  const copy = structuredClone(wanted);
  const copied = new Set(changed.map(nameOf));
  for (const { reference, item, path } of configurationOf(copy))
    if (copied.has(reference))
      Reflect.set(
        Object(valueAt(item, path.slice(0, -1))),
        String(path.at(-1)),
        canaryName(String(valueAt(item, path))),
      );
  const own = { [CANARY_LABEL]: labelOf(wanted) };
  const template = podTemplateOf(copy);
  const labels = Object.entries(wanted.metadata.labels ?? {}).filter(([key]) => !OWNER_LABELS.includes(key));
  const { replicas: _replicas, ...spec } = Object(copy.spec);
  return {
    apiVersion: wanted.apiVersion,
    kind: wanted.kind,
    metadata: metadataOf(wanted, Object.fromEntries(labels), release),
    spec: {
      ...spec,
      selector: { matchLabels: own },
      strategy: { type: 'RollingUpdate', rollingUpdate: { maxSurge: 0, maxUnavailable: '100%' } },
      template: { ...template, metadata: { ...template?.metadata, labels: { ...template?.metadata?.labels, ...own } } },
    },
  };
}

/** Its pods lack these labels, and so get no requests. */
export function withoutPodLabels(canary: KubeObject, keys: readonly string[]): KubeObject {
  const copy = structuredClone(canary);
  for (const key of keys) delete podTemplateOf(copy)?.metadata?.labels?.[key];
  return copy;
}
