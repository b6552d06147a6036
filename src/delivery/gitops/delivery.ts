import { setTimeout as sleep } from 'node:timers/promises';
import type { Environment, Project } from '../../config/project.js';
import type { ClusterReader } from '../../kubernetes/cluster.js';
import { follow } from '../../rollout/follow.js';
import { ShipError } from '../../system/errors.js';
import type { ReadContext } from '../../tasks/run-context.js';
import type { Asking, Committed, Delivery } from '../delivery.js';
import { followOptions } from '../follow-options.js';
import type { Application } from './application.js';
import { appliedCommit, diffInGit } from './diff.js';
import { expectedOf } from './expected.js';
import { firstChecksumInGit } from './first-checksum.js';
import { checkApplication } from './preflight.js';
import { checkNotSuperseded } from './superseded.js';
import { SyncWaiter } from './sync-waiter.js';
import { followRevert, type Handed } from './undo.js';
import { prove } from './verify-again.js';
import { type Awaited, waitForSync } from './wait.js';

type Find = (environment: Environment, cluster: ClusterReader) => Promise<Application>;

/** The push is the deploy: a controller applies it, and ship follows. */
export function throughController(name: string, find: Find): Delivery {
  const found = new WeakMap<Project, Promise<Application>>();
  function applicationOf({ project, cluster }: Asking): Promise<Application> {
    const app = found.get(project) ?? cluster().then((reader) => find(project.environment, reader));
    found.set(project, app);
    return app;
  }

  async function awaitedOf(release: Committed, context: ReadContext): Promise<Awaited> {
    const app = await applicationOf(context);
    const marks = { images: release.images, files: release.edits.files };
    const expected = await expectedOf(release.manifests, app, context);
    return { app, goal: { sha: handedOf(release).sha }, expected, marks };
  }

  return {
    direct: false,
    prunes: false,
    preflight: async (context) => checkApplication(await applicationOf(context), context),
    survey: async (bumped, context) => diffInGit(bumped, await applicationOf(context), context),

    async renderedAs(context) {
      const { namespace = 'default', release } = context.project.environment;
      const app = await applicationOf(context);
      return { namespace: app.namespace ?? namespace, release: app.release ?? release };
    },

    firstChecksum: (context) =>
      firstChecksumInGit(context, async () => {
        if (!context.steps.includes('validate')) return {};
        const app = await applicationOf(context);
        return { release: app.release, applied: await appliedCommit(app, context) };
      }),

    handover: {
      async apply(release, context) {
        await context.save(handedOf(release));
        const { app, goal, expected } = await awaitedOf(release, context);
        const waiter = new SyncWaiter(app, goal, expected, context);
        const cluster = await context.cluster();
        await unlessSuperseded(release, context, () => waiter.until(({ stage }) => stage !== 'behind', cluster));
        return [];
      },
      follow: async (subjects, context) => follow(await context.cluster(), subjects, followOptions(context)),
      // The commit's own undo pushes the revert. The controller would put back anything else.
      undo: async () => {},
      followUndo: async ([saved], context) =>
        followRevert(saved as Handed | undefined, await applicationOf(context), context),

      controller: {
        name,
        isElsewhere: async (context) => (await applicationOf(context)).elsewhere !== undefined,
        takeUp: (release, context) => context.save(handedOf(release)),
        deliver: (release, context) =>
          unlessSuperseded(release, context, async () => waitForSync(await awaitedOf(release, context), context)),

        async verify(release, checks, context) {
          const result = await unlessSuperseded(release, context, async () => {
            const awaited = await awaitedOf(release, context);
            const { soakMs } = context.project.environment;
            if (awaited.expected.blind && soakMs > 0) {
              await sleep(soakMs, undefined, { signal: context.signal });
              await waitForSync(awaited, context);
            }
            return checks();
          });
          // The checks may have been answered by a newer release's pods.
          await checkNotSuperseded(placeOf(release), context);
          return result;
        },

        prove: async (release, context) => prove(await awaitedOf(release, context), context),
      },
    },
  };
}

function handedOf({ commit, edits: { files, tip } }: Committed): Handed {
  if (files.length > 0 && commit) return { sha: commit, isOwn: true };
  if (files.length === 0 && tip) return { sha: tip, isOwn: false };
  throw new ShipError({
    reason: 'NotCommitted',
    message: 'the branch does not hold this release, so no controller can apply it',
    remedy: 'Merge its pull request, or run the step commit first.',
  });
}

function placeOf(release: Committed) {
  const { sha } = handedOf(release);
  return { sha, source: release.source?.commit ?? sha };
}

/** What fails under a newer release is that one's affair. */
async function unlessSuperseded<Value>(release: Committed, context: ReadContext, work: () => Promise<Value>) {
  try {
    return await work();
  } catch (error) {
    if (error instanceof ShipError && !context.signal.aborted)
      await checkNotSuperseded(placeOf(release), context, true).catch((found: unknown) => {
        // A remote that is down must not hide why the release failed.
        if (!(found instanceof ShipError)) throw found;
      });
    throw error;
  }
}
