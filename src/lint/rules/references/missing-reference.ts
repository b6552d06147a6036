import { keyOf, nameOf, type ObjectRef } from '../../../kubernetes/objects/object.js';
import { nearest } from '../../../system/nearest.js';
import type { Release } from '../release.js';
import type { Rule } from '../rule.js';
import { absenceOf } from './absence.js';
import { type Reference, referencesOf } from './references.js';
import { hasOperator, promisedBy } from './suppliers.js';

// Controllers copy these into each new namespace.
const TRUST_BUNDLE = /(^|[-.])(ca|trust|bundle)([-.]|$)/;
const MOST_TO_COMPARE = 200;

export const missingReference: Rule = {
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
    release.objects.length > MOST_TO_COMPARE ? [] : release.all(kind).map(({ object }) => release.refOf(object));
  const elsewhere = peers.find((peer) => peer.name === name);
  if (elsewhere) return `The release has one in the namespace ${elsewhere.namespace}; put both in the same.`;
  const meant = nearest(
    name,
    peers.flatMap((peer) => (peer.namespace === namespace ? peer.name : [])),
  );
  return `${meant ? `Did you mean "${meant}"? Otherwise add` : 'Add'} it to the release, or see that it exists before the pods start.`;
}
