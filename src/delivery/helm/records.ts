import type { Cluster } from '../../kubernetes/cluster.js';
import { type KubeObject, keyOf, type ObjectRef, refOf } from '../../kubernetes/objects/object.js';
import { sameContent } from '../../kubernetes/objects/server-set.js';
import { isAmended, mapDocuments, originalOf, standIn, withAdded } from '../../manifests/chart/amendments.js';
import { type Revision, rewrite } from '../../manifests/chart/history.js';
import { readOutput } from '../../manifests/chart/output.js';
import { failureOf } from '../../system/errors.js';
import { LiveObjects } from '../live.js';
import { place, settled } from '../placement.js';
import type { Target } from '../target.js';

/** Each object with the namespace that its kind calls for. One whose kind is not served is left out. */
export async function placed(objects: KubeObject[], target: Target): Promise<KubeObject[]> {
  const manifests = objects.map((object) => ({ object }));
  const result = await place(manifests, target.cluster, target.release.namespace, target);
  return result.placed.map(({ object }) => object);
}

export const byKey = (objects: KubeObject[]) => new Map(objects.map((object) => [keyOf(object), object]));

/** Finds what `known` has for an object as a chart writes it, with or without the namespace that it gets. */
export function lookUp<Value>(known: Map<string, Value>, object: KubeObject, namespace: string): Value | undefined {
  const ref = refOf(object);
  return known.get(keyOf({ namespace, ...ref })) ?? known.get(keyOf({ ...ref, namespace: undefined }));
}

export function readNow(refs: ObjectRef[], target: Target): Promise<Map<string, KubeObject>> {
  return new LiveObjects(target.cluster, target.release.name).find(refs, target);
}

/** A manifest that holds just `objects`. The documents that need no change stay as they are. */
export function manifestWith(manifest: string, objects: KubeObject[], namespace: string): string {
  const rest = byKey(objects);
  const all = new Map(rest);
  const amended = mapDocuments(originalOf(manifest), (document) => {
    const own = readOutput(document, { shown: "Helm's record" }).map(({ object }) => object);
    const next = own.flatMap((object) => lookUp(all, object, namespace) ?? []);
    for (const object of next) rest.delete(keyOf(object));
    const isSame = (object: KubeObject, index: number) =>
      sameContent(settled(object, next[index]?.metadata.namespace), next[index]);
    return own.every(isSame) ? document : standIn(document, next);
  });
  return [...rest.values()].reduce(withAdded, amended);
}

/** Has Helm find `objects` in the revision, until `restoreRecords`. Resolves to whether there is anything to restore. */
export async function amendRecord(
  revision: Revision,
  objects: KubeObject[],
  target: Target<Cluster>,
): Promise<boolean> {
  const stored = revision.stored();
  const manifest = manifestWith(stored.manifest ?? '', objects, target.release.namespace);
  if (manifest !== (stored.manifest ?? '')) await rewrite(target.cluster, revision, { ...stored, manifest }, target);
  return isAmended(manifest);
}

/** For whoever runs Helm by hand. Ship reads the chart's objects either way, so a failure stops nothing. */
export async function restoreRecords(history: Revision[], target: Target<Cluster>): Promise<void> {
  const restore = async (revision: Revision) => {
    const { manifest = '', ...stored } = revision.stored();
    if (isAmended(manifest))
      await rewrite(target.cluster, revision, { ...stored, manifest: originalOf(manifest) }, target);
  };
  await Promise.all(
    history.map((revision) =>
      restore(revision).catch((error: unknown) => {
        if (!target.signal.aborted)
          target.warn(`Helm revision ${revision.version} may differ from its chart: ${failureOf(error).message}`);
      }),
    ),
  );
}

export function setStatus(revision: Revision, status: string, description: string, target: Target<Cluster>) {
  const stored = revision.stored();
  return rewrite(target.cluster, revision, { ...stored, info: { ...stored.info, status, description } }, target);
}
