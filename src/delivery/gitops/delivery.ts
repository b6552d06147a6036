import type { Environment } from '../../config/project.js';
import type { Cluster } from '../../kubernetes/cluster.js';
import { pause } from '../../system/abort.js';
import { ShipError } from '../../system/errors.js';
import type { Committed, Delivery } from '../delivery.js';
import type { Undid } from '../target.js';
import type { Application, ControllerReader } from './application.js';
import { findArgo } from './argocd.js';
import { appliedCommit, diffInGit } from './diff.js';
import { expectedOf } from './expected.js';
import { findFlux } from './flux.js';
import { checkApplication } from './preflight.js';
import { checkNotSuperseded, firstChecksumInGit } from './releases.js';
import { SyncWaiter } from './sync-waiter.js';
import type { GitOpsTarget } from './target.js';
import { followRevert } from './undo.js';
import { type Awaited, type AwaitedCommit, commitToAwait, waitForSync } from './wait.js';

export async function findApplication(environment: Environment, controller: ControllerReader): Promise<Application> {
  const app = await (environment.delivery === 'flux' ? findFlux : findArgo)(environment, controller);
  if (environment.targetContext) return { ...app, elsewhere: undefined };
  return environment.argocd ? { ...app, elsewhere: 'a cluster for which ship has no targetContext' } : app;
}

/** The push is the deploy: a controller applies it, and ship follows. */
export function gitOpsDelivery(target: GitOpsTarget<Cluster> & Undid, askedNamespace: string | undefined): Delivery {
  const { app } = target;
  return {
    controller: app.controller,
    rendering: app.rendering,
    isHere: app.elsewhere === undefined,
    preflight: ({ checks }) => checkApplication(checks, askedNamespace, target),
    firstChecksum: async () => firstChecksumInGit(target, () => appliedCommit(target)),
    diff: (bumped) => diffInGit(bumped, target),

    async apply(release, save) {
      await save(commitToAwait(release));
      const { goal, expected } = await awaitedOf(release, target);
      const waiter = new SyncWaiter(goal, expected, target);
      await unlessSuperseded(release, target, () => waiter.until(({ stage }) => stage !== 'behind', target.controller));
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
