import { Field } from '../../kubernetes/objects/field.js';
import { keyOf, nameOf, type ObjectRef } from '../../kubernetes/objects/object.js';
import { isRecord } from '../../system/data.js';
import { nearest } from '../../system/nearest.js';
import { absenceOf, hasOperator, promisedBy, type Reference, referencesOf } from './pod-references.js';
import type { Release, Rule } from './rule.js';

// Controllers copy these into each new namespace.
const TRUST_BUNDLE = /(^|[-.])(ca|trust|bundle)([-.]|$)/;
const MOST_OBJECTS_TO_COMPARE = 200;

const missingReference: Rule = {
  /**
   * A warning offline, for a Secret, ServiceAccount or CA bundle, where something else may yet supply it, and where it
   * is not needed now. Optional references, and Secrets that a SealedSecret, ExternalSecret or Certificate will make,
   * pass.
   */
  name: 'missing-reference',
  severity: 'error',
  summary: 'A pod needs a ConfigMap, Secret, PersistentVolumeClaim or ServiceAccount that does not exist',
  asks: (release) => outside(release).map(({ ref }) => ref),
  *check(release) {
    const isOpen =
      release.circumstances.othersMaySupply ||
      hasOperator(release) ||
      release.workloads.some(({ type }) => type === 'Job.batch');
    const maySupply = ({ kind, name }: ObjectRef) =>
      isOpen || kind === 'Secret' || kind === 'ServiceAccount' || TRUST_BUNDLE.test(name);
    const said = new Set<string>();
    for (const { workload, at, ref, blocks } of outside(release)) {
      const absence = absenceOf(ref, release);
      const id = `${workload.id} ${keyOf(ref)}`;
      if (!absence || said.has(id)) continue;
      said.add(id);
      const breaks = blocks && (absence.how === 'pruned' || (absence.how === 'absent' && !maySupply(ref)));
      yield {
        at,
        message: `needs ${nameOf(ref)}, which ${absence.words}`,
        remedy: remedyFor(ref, release),
        severity: !breaks ? 'warning' : undefined,
      };
    }
  },
};

function outside(release: Release): Reference[] {
  const foreign = referencesOf(release).filter(({ ref }) => !release.own(ref));
  if (foreign.length === 0) return [];
  const isPromised = promisedBy(release);
  return foreign.filter(({ ref }) => !isPromised(ref));
}

function remedyFor({ kind, name, namespace }: ObjectRef, release: Release): string {
  const peers =
    release.objects.length > MOST_OBJECTS_TO_COMPARE
      ? []
      : release.all(kind).map(({ object }) => release.refOf(object));
  const elsewhere = peers.find((peer) => peer.name === name);
  if (elsewhere) return `The release has one in the namespace ${elsewhere.namespace}; put both in the same.`;
  const meant = nearest(
    name,
    peers.flatMap((peer) => (peer.namespace === namespace ? peer.name : [])),
  );
  return `${meant ? `Did you mean "${meant}"? Otherwise add` : 'Add'} it to the release, or see that it exists before the pods start.`;
}

const MAPS = ['data', 'binaryData', 'stringData'];
const MOST_KEYS_TO_COMPARE = 100;

const missingKey: Rule = {
  /** A warning where that is empty, or is a Secret outside the release. */
  name: 'missing-key',
  severity: 'error',
  summary: 'A pod needs a key that its ConfigMap or Secret lacks',
  asks: (release) =>
    referencesOf(release).flatMap(({ ref, keys }) => (keys.length > 0 && !release.own(ref) ? ref : [])),
  *check(release) {
    let isPromised: ReturnType<typeof promisedBy> | undefined;
    const listed = new Map<unknown, string[]>();
    for (const { ref, keys, blocks } of referencesOf(release)) {
      const found = keys.length > 0 && release.find(ref);
      if (!found) continue;
      const holder = Field.of(found);
      for (const at of keys) {
        const key = at.text ?? '';
        if (MAPS.some((map) => holder.at(map, key).value !== undefined)) continue;
        isPromised ??= promisedBy(release);
        if (isPromised(ref) || holder.at('type').text === 'kubernetes.io/service-account-token') continue;
        const has = listed.get(found) ?? MAPS.flatMap((map) => (isRecord(found[map]) ? Object.keys(found[map]) : []));
        listed.set(found, has);
        const meant = has.length <= MOST_KEYS_TO_COMPARE && nearest(key, has);
        // An empty one is there for a controller to fill; and whoever keeps the cluster's Secret may yet add the key.
        const isSettled = release.own(ref)
          ? has.length > 0
          : ref.kind === 'ConfigMap' && !release.circumstances.othersMaySupply;
        yield {
          at,
          message: `needs the key ${key}, which ${release.own(ref) ? '' : "the cluster's "}${nameOf(ref)} lacks`,
          remedy: meant ? `Did you mean "${meant}"?` : 'Add the key, or mark the reference optional.',
          severity: !(blocks && isSettled) ? 'warning' : undefined,
        };
      }
    }
  },
};

export const REFERENCE_RULES = [missingReference, missingKey];
