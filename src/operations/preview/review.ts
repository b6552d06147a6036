import { isDeepStrictEqual } from 'node:util';
import type { Change } from '../../delivery/change.js';
import { describeUnchecked } from '../../delivery/describe.js';
import { type KubeObject, nameOf } from '../../kubernetes/objects/object.js';
import { containersOf, type PodTemplate, podTemplateOf } from '../../kubernetes/objects/pods.js';
import { sameContent } from '../../kubernetes/objects/server-set.js';
import type { Capacity } from '../../lint/capacity/figures.js';
import { findConsumers, isChecksum } from '../../manifests/checksum.js';
import type { Manifest } from '../../manifests/manifest.js';
import { isRecord, valueAt } from '../../system/data.js';
import { someOf } from '../../system/quantities.js';
import type { Comparison } from '../compare.js';
import type { Preview, Restart } from '../preview-result.js';
import { changesFromBase, diffOf, keyIn, renderingsOf, setDriftApart } from './diffs.js';
import { imageChangesOf, type Named } from './images.js';
import type { Unchecked } from './unchecked.js';

export type Evidence = {
  namespace: string;
  manifests: Manifest[];
  named: Named[];
  since?: Comparison;
  capacity: Capacity;
  /** What `validate` found, and whether any of the release is in the cluster yet. */
  validated: { changes: Change[]; isNew: boolean };
  base?: { ref: string; commit: string; objects: KubeObject[] };
  unchecked: Pick<Unchecked, 'noCluster' | 'hidden' | 'notes'>;
};

type Review = Omit<Preview, 'release' | 'userSteps'> & { changes: Change[] };

/** The cluster's word where there is one, and the base branch's for the rest. */
export function review({ namespace, manifests, named, capacity, validated, base, since, unchecked }: Evidence): Review {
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
    commits: since?.commits,
    packages: since?.packages,
    diffs: [...own, ...inferred].map(diffOf),
    drift: drift.map(diffOf),
    restarts: restartsOf(changes, manifests, namespace),
    capacity,
    unchecked: notes.flatMap((text) => (text ? [text.charAt(0).toUpperCase() + text.slice(1)] : [])),
  };
}

/** The workloads whose running pods are replaced, and what in their templates brings that about. */
export function restartsOf(changes: readonly Change[], manifests: Manifest[], namespace: string): Restart[] {
  // Taking an object over changes only ship's own marks on it.
  const differs = ({ before, after }: Change) => !before || !sameContent(before, after);
  const changed = new Set(changes.filter(differs).map((change) => keyIn(namespace, change)));
  const changedUses = new Map(
    findConsumers(manifests, namespace).map(({ manifest, uses }) => [
      keyIn(namespace, manifest.object),
      uses.flatMap(({ object }) => (changed.has(keyIn(namespace, object)) ? [nameOf(object)] : [])),
    ]),
  );
  return changes.flatMap((change) => {
    const [before, after] = [change.before, change.after].map((object) => object && podTemplateOf(object));
    if (!before || !after || !change.after || !replacesPods(change.after)) return [];
    const causes = causesOf(before, after, changedUses.get(keyIn(namespace, change)) ?? []);
    return causes.length > 0 ? [{ object: nameOf(change), causes }] : [];
  });
}

function replacesPods(workload: KubeObject): boolean {
  const spec = (...path: string[]) => valueAt(workload, ['spec', ...path]);
  if (['Pod', 'Job', 'CronJob', 'ReplicaSet', 'ReplicationController'].includes(workload.kind)) return false;
  return spec('paused') !== true && spec('replicas') !== 0 && spec('updateStrategy', 'type') !== 'OnDelete';
}

function causesOf(before: PodTemplate, after: PodTemplate, configuration: string[]): string[] {
  const [old, next] = [before, after].map((template) => new Map(containersOf(template).map((one) => [one.name, one])));
  const containers = [...new Set([...(old?.keys() ?? []), ...(next?.keys() ?? [])])].flatMap((name) => {
    if (!old?.has(name) || !next?.has(name)) return [`container ${name} is ${old?.has(name) ? 'removed' : 'added'}`];
    const fields = differing(old.get(name), next.get(name));
    return fields.length > 0 ? [`new ${fields.join(', ')} in container ${name}`] : [];
  });
  const annotations = differing(before.metadata?.annotations, after.metadata?.annotations);
  const checksum =
    configuration.length > 0 ? configuration.map((name) => `${name} changes`) : ['new configuration checksum'];
  const pod = [
    ...differing(before.spec, after.spec).filter(
      (field) => containers.length === 0 || !/^(initC|c)ontainers$/.test(field),
    ),
    ...(differing(before.metadata?.labels, after.metadata?.labels).length > 0 ? ['labels'] : []),
    ...(annotations.every(isChecksum) ? [] : ['annotations']),
  ];
  return [
    ...containers,
    ...(annotations.some(isChecksum) ? checksum : []),
    ...(pod.length > 0 ? [`new ${pod.join(', ')} in the pod`] : []),
  ];
}

function differing(before: unknown, after: unknown): string[] {
  const [old, next] = [isRecord(before) ? before : {}, isRecord(after) ? after : {}];
  return Object.keys({ ...old, ...next }).filter((key) => !isDeepStrictEqual(old[key], next[key]));
}
