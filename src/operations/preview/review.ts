import type { Change } from '../../delivery/change.js';
import { describeUnchecked } from '../../delivery/describe.js';
import { type KubeObject, nameOf } from '../../kubernetes/objects/object.js';
import type { Capacity } from '../../lint/capacity/figures.js';
import type { Manifest } from '../../manifests/manifest.js';
import { someOf } from '../../system/quantities.js';
import type { Preview } from '../preview-result.js';
import { changesFromBase, diffOf, keyIn, renderingsOf, setDriftApart } from './diffs.js';
import { imageChangesOf, type Named } from './images.js';
import { restartsOf } from './restarts.js';
import type { Unchecked } from './unchecked.js';

export type Evidence = {
  namespace: string;
  manifests: Manifest[];
  named: Named[];
  capacity: Capacity;
  /** What `validate` found, and whether any of the release is in the cluster yet. */
  validated: { changes: Change[]; isNew: boolean };
  base?: { ref: string; commit: string; objects: KubeObject[] };
  unchecked: Pick<Unchecked, 'noCluster' | 'hidden' | 'notes'>;
};

type Review = Omit<Preview, 'release' | 'userSteps'> & { changes: Change[] };

/** The cluster's word where there is one, and the base branch's for the rest. */
export function review({ namespace, manifests, named, capacity, validated, base, unchecked }: Evidence): Review {
  const { noCluster } = unchecked;
  const head = manifests.map(({ object }) => object);
  const renderings = base && renderingsOf(base.objects, head, namespace);
  const hidden = new Set([...unchecked.hidden.values()].map((ref) => keyIn(namespace, ref)));
  const isUnread = noCluster !== undefined || head.every((object) => hidden.has(keyIn(namespace, object)));
  // On a first deploy even what cannot be read is new.
  const isSeen = (change: Change) => !isUnread && (validated.isNew || !hidden.has(keyIn(namespace, change)));
  const seen = validated.changes.filter(isSeen);
  const inferred = renderings ? changesFromBase(renderings).filter((change) => !isSeen(change)) : [];
  const changes = [...seen, ...inferred];
  // A first deploy, as to a pull request's own environment, has nothing to drift from.
  const { own, drift } = renderings && !validated.isNew ? setDriftApart(seen, renderings) : { own: seen, drift: [] };

  const instead = base ? `compared with ${base.ref}` : 'compared with nothing';
  const unread = someOf([...unchecked.hidden.values()].map(nameOf));
  const notes = [
    noCluster && `The cluster was not asked, so admission and drift are unchecked: ${noCluster}`,
    !noCluster && unread && `No permission to read ${unread}: ${instead}`,
    ...describeUnchecked(seen).split('\n'),
    ...unchecked.notes,
  ];
  return {
    changes,
    namespace,
    comparedWith: isUnread ? (base ? 'base' : 'nothing') : 'cluster',
    base: base && { ref: base.ref, commit: base.commit },
    images: imageChangesOf(changes, named),
    diffs: [...own, ...inferred].map(diffOf),
    drift: drift.map(diffOf),
    restarts: restartsOf(changes, manifests, namespace),
    capacity,
    unchecked: notes.flatMap((text) => (text ? [text.charAt(0).toUpperCase() + text.slice(1)] : [])),
  };
}
