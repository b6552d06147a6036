import { type KubeObject, typeOf } from '../kubernetes/objects/object.js';
import type { ReleaseId } from '../kubernetes/objects/ownership-labels.js';
import type { Finding } from '../lint/finding.js';
import { MADE_BY_ANNOTATION } from '../release/locked-release.js';
import { findingOn, type Placed } from './placement.js';

export const isNamespace = (subject: { apiVersion: string; kind: string }) => typeOf(subject) === 'Namespace';

// A release's name is unique only within the namespace that keeps its record.
const signature = (namespace: string, release: ReleaseId) =>
  namespace === release.namespace ? release.name : `${release.namespace}/${release.name}`;

export function wasMadeBy({ metadata }: KubeObject, release: ReleaseId): boolean {
  return metadata.annotations?.[MADE_BY_ANNOTATION] === signature(metadata.name, release);
}

/** A Namespace keeps the name of the release that made it, whichever release applies it later. */
export function withMaker(wanted: KubeObject, live: KubeObject | undefined, release: ReleaseId): KubeObject {
  if (!isNamespace(wanted)) return wanted;
  const { metadata } = wanted;
  const maker = live ? live.metadata.annotations?.[MADE_BY_ANNOTATION] : signature(metadata.name, release);
  const annotations = { ...metadata.annotations, ...(maker && { [MADE_BY_ANNOTATION]: maker }) };
  return { ...wanted, metadata: { ...metadata, annotations } };
}

/** The namespace that ship.yaml or `--namespace` names. */
export type AskedNamespace = { namespace?: string; byFlag: boolean };

/** Whoever asks for the namespace "test" must not reach production because the manifests say so. */
export function wrongNamespace(placed: readonly Placed[], { namespace, byFlag }: AskedNamespace): Finding[] {
  const namespaced = placed.filter(({ resource }) => resource.namespaced);
  const [first] = namespaced;
  if (!namespace || !first || namespaced.some(({ object }) => object.metadata.namespace === namespace)) return [];
  const message = `goes to the namespace ${first.object.metadata.namespace}; nothing of this release goes to ${namespace}`;
  const remedy = 'Remove the namespace from the manifests, or name the same one for the release.';
  return [{ ...findingOn(first, 'namespace', message, remedy), severity: byFlag ? 'error' : 'warning' }];
}
