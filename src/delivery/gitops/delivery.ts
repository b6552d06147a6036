import type { Environment } from '../../config/project.js';
import type { Cluster, ClusterReader } from '../../kubernetes/cluster.js';
import { keyOf, nameOf, refOf } from '../../kubernetes/objects/object.js';
import { pause } from '../../system/abort.js';
import { ShipError } from '../../system/errors.js';
import type { Diff } from '../change.js';
import type { Bumped, Committed, Delivery } from '../delivery.js';
import type { Undid } from '../target.js';
import { findArgo } from './argocd.js';
import { expectedOf, placed } from './expected.js';
import { findFlux } from './flux.js';
import { checkApplication } from './preflight.js';
import { changesBetween, checkNotSuperseded, firstChecksumInGit, renderPast } from './releases.js';
import { SyncWaiter } from './sync-waiter.js';
import type { GitOpsTarget } from './target.js';
import { followRevert } from './undo.js';
import { type Awaited, type AwaitedCommit, commitToAwait, waitForSync } from './wait.js';

export const findApplication = (environment: Environment, cluster: ClusterReader) =>
  (environment.delivery === 'flux' ? findFlux : findArgo)(environment, cluster);

/** The push is the deploy: a controller applies it, and ship follows. */
export function gitOpsDelivery(
  target: GitOpsTarget<Cluster> & Undid,
  asked: Parameters<typeof checkApplication>[1],
): Delivery {
  const { app } = target;
  return {
    controller: app.controller,
    helmRelease: app.release,
    isHere: app.elsewhere === undefined,
    preflight: ({ checks }) => checkApplication(checks, asked, target),
    firstChecksum: async () => firstChecksumInGit(target, () => appliedCommit(target)),
    diff: (bumped) => diffInGit(bumped, target),

    async apply(release, save) {
      await save(commitToAwait(release));
      const { goal, expected } = await awaitedOf(release, target);
      const waiter = new SyncWaiter(goal, expected, target);
      await unlessSuperseded(release, target, () => waiter.until(({ stage }) => stage !== 'behind', target.cluster));
      return [];
    },

    wait: (_applied, release) =>
      unlessSuperseded(release, target, async () => waitForSync(await awaitedOf(release, target), target)),

    async verify(release, checks) {
      const result = await unlessSuperseded(release, target, async () => {
        const awaited = await awaitedOf(release, target);
        const { soakMs } = target.project.environment;
        if (awaited.expected.unseen && soakMs > 0) {
          await pause(soakMs, target.signal);
          await waitForSync(awaited, target);
        }
        return checks();
      });
      // The checks may have been answered by a newer release's pods.
      await checkNotSuperseded(placeOf(release), target);
      return result;
    },

    // The commit's own undo pushes the revert. The controller would put back anything else.
    undo: async () => {},
    waitForUndo: ([saved]) => followRevert(saved as AwaitedCommit | undefined, target),
  };
}

export async function awaitedOf(release: Committed, target: GitOpsTarget): Promise<Awaited> {
  const marks = { images: release.images, files: release.edits.files };
  return { goal: { sha: commitToAwait(release).sha }, expected: await expectedOf(release.manifests, target), marks };
}

function placeOf(release: Committed) {
  const { sha } = commitToAwait(release);
  return { sha, source: release.source?.commit ?? sha };
}

/** What fails under a newer release is that one's affair. */
async function unlessSuperseded<Value>(release: Committed, target: GitOpsTarget, work: () => Promise<Value>) {
  try {
    return await work();
  } catch (error) {
    if (error instanceof ShipError && !target.signal.aborted)
      await checkNotSuperseded(placeOf(release), target, true).catch((found: unknown) => {
        // A remote that is down must not hide why the release failed.
        if (!(found instanceof ShipError)) throw found;
      });
    throw error;
  }
}

/** The commit of this branch that the controller last applied. */
async function appliedCommit(target: GitOpsTarget, tip?: string) {
  const { app, branch } = target;
  const at = tip ?? (await branch.tip(target));
  for (const revision of app.revisions.filter((one) => /^[0-9a-f]{12,64}$/.test(one))) {
    if (at?.startsWith(revision)) return at;
    if (at && (await branch.contains(at, revision, target))) return revision;
  }
  return undefined;
}

/**
 * Compares the release with the commit that the controller last applied. That reads no workload and no Secret, holds
 * for another cluster too, and is not misled by what the controller decrypts or substitutes.
 */
async function diffInGit(bumped: Bumped, target: GitOpsTarget): Promise<Diff> {
  const { app } = target;
  const { manifests, edits } = bumped;
  const [wanted, { unseen }, applied] = await Promise.all([
    placed(manifests, target),
    expectedOf(manifests, target),
    appliedCommit(target, edits.tip),
  ]);
  if (unseen) target.warn(`${nameOf(app.ref)}: ${unseen}, so the verdict is ${app.controller}'s own`);

  const isApplied = applied === edits.tip && edits.files.length === 0;
  const before = isApplied ? manifests : applied && (await renderPast(applied, target));
  const unchecked = `${app.controller} applies it`;
  const changes = changesBetween(await placed(before || [], target), wanted).map((change) =>
    change.object ? { ...change, unchecked } : change,
  );
  const changed = new Set(changes.map(keyOf));
  const standing = wanted.map(({ object }) => refOf(object)).filter((ref) => !changed.has(keyOf(ref)));
  return { changes, standing, findings: [], inventory: [] };
}
