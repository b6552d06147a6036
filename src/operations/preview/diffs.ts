import { isDeepStrictEqual } from 'node:util';
import type { Change } from '../../delivery/change.js';
import { whyKept } from '../../delivery/prune.js';
import { isEphemeral } from '../../kubernetes/objects/hooks.js';
import { type KubeObject, keyOf, type ObjectRef, refOf } from '../../kubernetes/objects/object.js';
import { isNeverDeleted } from '../../kubernetes/objects/ownership-labels.js';
import { podTemplatePath } from '../../kubernetes/objects/pods.js';
import { sameContent } from '../../kubernetes/objects/server-set.js';
import { isChecksum } from '../../manifests/checksum.js';
import { diffObjects } from '../../manifests/diff.js';
import { isRecord, valueAt, withValue } from '../../system/data.js';
import type { ObjectDiff } from '../preview-result.js';

/** Two renderings of a release, each by `keyOf`, where every object is taken to have a namespace. */
type Renderings = { base: Map<string, KubeObject>; head: Map<string, KubeObject>; namespace: string };

export function keyIn(namespace: string, subject: KubeObject | ObjectRef): string {
  const ref = 'metadata' in subject ? refOf(subject) : subject;
  return keyOf({ ...ref, namespace: ref.namespace || namespace });
}

export function renderingsOf(base: KubeObject[], head: KubeObject[], namespace: string): Renderings {
  const byKey = (objects: KubeObject[]) => new Map(objects.map((object) => [keyIn(namespace, object), object]));
  return { base: byKey(base), head: byKey(head), namespace };
}

/** What a deploy would change in a cluster that holds the base branch. */
export function changesFromBase({ base, head }: Renderings): Change[] {
  const written = [...head].flatMap(([key, after]): Change[] => {
    const before = base.get(key);
    return sameContent(before, after) ? [] : [{ ...refOf(after), action: before ? 'update' : 'create', before, after }];
  });
  const gone = [...base].filter(([key, object]) => !head.has(key) && !isNeverDeleted(object) && !whyKept(object));
  return [...written, ...gone.map(([, before]): Change => ({ ...refOf(before), action: 'delete', before }))];
}

/** Parts the branch's own changes from the rest, field by field. An object may be in both. */
export function setDriftApart(changes: readonly Change[], renderings: Renderings): { own: Change[]; drift: Change[] } {
  const own: Change[] = [];
  const drift: Change[] = [];
  for (const change of changes) {
    const key = keyIn(renderings.namespace, change);
    const [base, head] = [renderings.base.get(key), renderings.head.get(key)];
    const { before, after } = change;
    if (isEphemeral(change.hook)) own.push(change);
    // What a controller renames or adds is in neither rendering.
    else if ((head || change.action === 'delete') && sameContent(base, head)) drift.push(change);
    else if (!before || !after || !base) own.push(change);
    else {
      const between = withDriftUndone({ before, after, base, head }) as KubeObject;
      const drifted = !sameContent(before, between);
      if (drifted) drift.push({ ...change, after: between });
      if (!drifted) own.push(change);
      else if (!sameContent(between, after)) own.push({ ...change, before: between, notes: undefined });
    }
  }
  return { own, drift };
}

export function diffOf({ action, kind, namespace, name, before, after, first, notes, hook }: Change): ObjectDiff {
  const diff =
    action === 'delete' ? '' : diffObjects(before && withoutChecksums(before), after && withoutChecksums(after));
  return {
    ...{ action, kind, namespace, name, diff },
    replaced: (first?.includes('delete') && !isEphemeral(hook)) || undefined,
    taken: notes?.length ? notes : undefined,
  };
}

// The list of restarts says it better, and the hash of a weak password is not for a public page.
function withoutChecksums(object: KubeObject): KubeObject {
  const template = podTemplatePath(object);
  const path = [...(template ?? []), 'metadata', 'annotations'];
  const annotations = template && valueAt(object, path);
  if (!isRecord(annotations)) return object;
  const kept = Object.entries(annotations).filter(([key]) => !isChecksum(key));
  return withValue(object, path, kept.length > 0 ? Object.fromEntries(kept) : undefined);
}

/** One value in the cluster (`before`, `after`) and in Git (`base`, `head`). */
type Sides = { before: unknown; after: unknown; base: unknown; head: unknown };

/**
 * The value as it would be had the base branch been deployed first. From `before` to this is drift; from this to
 * `after` is the branch's own doing. What cannot be told apart counts as the branch's.
 */
export function withDriftUndone(sides: Sides): unknown {
  const { before, after, base, head } = sides;
  if (isDeepStrictEqual(before, after)) return after;
  if (head !== undefined && isDeepStrictEqual(base, head)) return after;
  if (isRecord(before) && isRecord(after)) {
    const keys = new Set([...Object.keys(before), ...Object.keys(after)]);
    const entries = [...keys].map((key) => [key, descend(sides, (side) => (isRecord(side) ? side[key] : undefined))]);
    return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
  }
  if (isNamedList(before) && isNamedList(after)) {
    const names = new Set([...before, ...after].map(({ name }) => name));
    const named = (name: string) => (side: unknown) =>
      isNamedList(side) ? side.find((item) => item.name === name) : undefined;
    return [...names].flatMap((name) => descend(sides, named(name)) ?? []);
  }
  return before;
}

function descend({ before, after, base, head }: Sides, pick: (side: unknown) => unknown): unknown {
  return withDriftUndone({ before: pick(before), after: pick(after), base: pick(base), head: pick(head) });
}

/** As containers, variables and volumes are. */
function isNamedList(value: unknown): value is { name: string }[] {
  if (!Array.isArray(value) || !value.every((item) => isRecord(item) && typeof item.name === 'string')) return false;
  return new Set(value.map(({ name }) => name)).size === value.length;
}
