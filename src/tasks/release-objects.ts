import { isDirect } from '../config/project.js';
import type { Bumped } from '../delivery/delivery.js';
import type { Image } from '../image/image.js';
import { nameOf, refOf } from '../kubernetes/objects/object.js';
import type { Manifest } from '../manifests/manifest.js';
import { currentRevision, type ReleaseRecord, readRecord } from '../release/record.js';
import type { Subject } from '../rollout/verdict.js';
import { ShipError } from '../system/errors.js';
import { bump } from './bump.js';
import type { ReadContext } from './context.js';
import { commitsOnly, gitOpsTargetOf, targetIn } from './delivery.js';

export type ReleaseObjects = {
  subjects: Subject[];
  /** Some may be those of a release that never went through. */
  mayBeAbsent?: boolean;
  /** Why ship cannot see the workloads. */
  unseen?: string;
};

export function inRecord(record: ReleaseRecord): ReleaseObjects {
  return {
    subjects: record.inventory.flatMap(({ step, hook, apiVersion, kind, namespace, name }) =>
      step || hook ? [] : [{ apiVersion, kind, namespace, name }],
    ),
    mayBeAbsent: record.history.at(-1) !== currentRevision(record),
  };
}

/** What a controller makes of the manifests. Objects of the same names here are not those that it keeps elsewhere. */
export async function objectsInGit(manifests: Manifest[], context: ReadContext): Promise<ReleaseObjects> {
  if (commitsOnly(context)) return { subjects: [], unseen: 'ship only commits to this environment' };
  const [{ expectedOf }, target] = await Promise.all([
    import('../delivery/gitops/expected.js'),
    gitOpsTargetOf(context),
  ]);
  const { objects, charts, unseen } = await expectedOf(manifests, target);
  return unseen
    ? { subjects: [], unseen: `${nameOf(target.app.ref)}: ${unseen}` }
    : { subjects: [...objects, ...charts].map(refOf) };
}

/** The release's objects: from the record where there is one, which needs no Git and is what was deployed. */
export async function releaseObjectsOf(context: ReadContext): Promise<ReleaseObjects> {
  if (isDirect(context.project.environment)) {
    const { cluster, release } = await targetIn(context);
    return inRecord(await readRecord(cluster, release, context));
  }
  const found = await objectsInGit((await renderWith([], context)).manifests, context);
  if (!found.unseen) return found;
  throw new ShipError({
    reason: 'WorkloadsUnseen',
    message: `cannot see the release's workloads (${found.unseen})`,
    remedy: 'Work in their own cluster: ship diagnose --all --context NAME -n NAMESPACE, or kubectl rollout restart.',
  });
}

/** The manifests in Git, with `images` in them. Asks no registry, and writes nothing. */
export async function renderWith(images: Image[], context: ReadContext): Promise<Bumped> {
  const state = await (await context.source()).state();
  const { predicted } = await bump.plan({ source: { ...state, dirty: false }, images }, context);
  return { ...predicted, images };
}
