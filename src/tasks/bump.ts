import { isDirect } from '../config/project.js';
import { requireVariables } from '../config/unset.js';
import type { ManifestBranchReader } from '../git/repositories.js';
import { type Image, referenceOf } from '../image/image.js';
import { keyOf } from '../kubernetes/objects/object.js';
import { bump as bumpManifests } from '../manifests/bump.js';
import { diffFiles } from '../manifests/diff.js';
import { bumpInput } from '../manifests/input.js';
import type { ChartRevision } from '../manifests/sources/source.js';
import { type Look, readSecrets } from '../manifests/supplied-secrets.js';
import { findWithdrawn, numberedHistory } from '../release/history.js';
import { alreadyUndone, checkOrder, RECENT, releaseNameOf, Superseded } from '../release/order.js';
import { currentRevision, type ReleaseRecord, wentThrough } from '../release/record.js';
import type { Failure } from '../system/errors.js';
import { failureOf, ShipError } from '../system/errors.js';
import { count, someOf } from '../system/quantities.js';
import type { ReadContext } from './context.js';
import { deliveryOf } from './delivery.js';
import { holdRefusal } from './hold.js';
import type { BuiltInTask } from './roles.js';
import { cautionsOf } from './roles.js';
import type { Values } from './values.js';

type Outputs = Pick<Values, 'edits' | 'manifests'>;

/** Sets images and checksums in memory, and renders. */
export const bump: BuiltInTask<Pick<Values, 'source' | 'images'>, Outputs & { held?: Failure }, Outputs> = {
  name: 'bump',
  needs: ['source', 'images'],
  gives: ['edits', 'manifests'],
  roles: { access: ['manifests'], lock: true, withoutAccess: 'offline', supplies: true },

  async plan({ source, images }, context) {
    const { project, access, intent } = context;
    const { environment } = project;
    const branch = source.dirty && !environment.git?.repository ? undefined : await context.branch();
    const [delivery, checkout, held] = await Promise.all([
      deliveryOf(context),
      branch?.checkout(context),
      holdRefusal(context),
    ]);
    if (
      (access.has('git-push') || access.has('cluster-write')) &&
      !context.options.retry &&
      intent.action !== 'rollback'
    )
      await checkWanted(source.commit, images, branch && checkout && { branch, tip: checkout.tip }, context).catch(
        (error: unknown) => {
          const stops = error instanceof Superseded || failureOf(error).reason === 'AlreadyUndone';
          if (!stops || intent.action !== 'preview') throw error;
          context.warn(`a deploy would not go ahead: ${failureOf(error).message}`);
        },
      );

    const { rendering } = delivery;
    const dir = checkout?.dir ?? project.dir;
    const { edits, shownEdits, installation, ...bumped } = await bumpManifests({
      ...bumpInput(project, images, context),
      dir,
      ...(await secretsOf(delivery.isHere, context)),
      namespace: await context.namespace(),
      release: rendering?.release ?? environment.release,
      controllerValues: rendering?.values,
      cluster: delivery.isHere && isDirect(environment) ? context.cluster : undefined,
      revision: async () => (delivery.isHere ? chartRevision((await context.past()).record, source.commit) : undefined),
      toGit: checkout !== undefined,
      firstChecksum: await delivery.firstChecksum(),
    });
    const manifests = (await rendering?.transform?.(bumped.manifests, context)) ?? bumped.manifests;
    const outputs = { edits: { dir, tip: checkout?.tip, files: edits, installation }, manifests };
    const edited = checkout
      ? someOf(
          edits.map(({ path }) => path),
          3,
        ) || 'no edits'
      : 'bumped in memory';
    return {
      plan: { ...outputs, held },
      cautions: cautionsOf([held], context),
      predicted: outputs,
      summary: `${count(manifests.length, 'object')}; ${edited}`,
      details: async () => (intent.action === 'preview' ? '' : diffFiles(await shownEdits())),
    };
  },

  async run({ held, ...outputs }) {
    // It came during the build, or the wait for the lock.
    if (held) throw new ShipError(held);
    return outputs;
  },
};

async function secretsOf(hasCluster: boolean, context: ReadContext) {
  const { project, intent, signal, warn } = context;
  requireVariables(project, 'manifests');
  // An undo takes its Secrets from the record.
  if (intent.action === 'rollback') return {};
  requireVariables(project, 'variables', 'secrets');
  if (!project.environment.secrets) return {};
  const live = hasCluster ? await context.live() : undefined;
  const look: Look | undefined = live && (async (ref) => (await live.look([ref], context)).get(keyOf(ref)));
  const secrets = await readSecrets(project, {
    ...{ namespace: await context.namespace(), look, signal },
    lacking: !hasCluster || intent.action === 'preview' || intent.action === 'inspect' ? warn : undefined,
    // A pull request's job must not fetch the environment's secrets.
    runs: hasCluster && intent.action !== 'preview',
  });
  return { secrets, look };
}

/** A commit that is deployed renders as it did then, so that running again changes nothing. */
function chartRevision({ history }: ReleaseRecord, commit: string): ChartRevision | undefined {
  const good = history.filter(wentThrough);
  if (good.length === 0) return undefined;
  const since = good.findLastIndex(({ source }) => source !== commit) + 1;
  const number = good[since]?.number ?? (history.at(-1)?.number ?? 0) + 1;
  return since === 0 && history[0]?.number === 1 ? undefined : { number, isUpgrade: true };
}

/** Refuses a commit that is older than the deployed one, and what was undone. */
async function checkWanted(
  commit: string,
  images: Image[],
  git: { branch: ManifestBranchReader; tip: string } | undefined,
  context: ReadContext,
) {
  const { environment } = context.project;
  const name = releaseNameOf(environment);
  const hasRecord = isDirect(environment) && context.access.has('cluster-write');
  const [source, past, inGit, commits] = await Promise.all([
    context.source(),
    hasRecord ? context.past() : undefined,
    git?.branch.deployed(git.tip, name),
    git && !hasRecord && images.length > 0 ? numberedHistory(git.branch, name, RECENT, context) : [],
  ]);
  const deployed = [inGit?.source, past?.newestSource, past && currentRevision(past.record)?.source];
  await checkOrder(commit, deployed, { source, name, warn: context.warn });
  const withdrawn = findWithdrawn(
    images,
    past?.record.history.filter(wentThrough) ?? commits.filter(({ reverted }) => !reverted),
  );
  if (withdrawn)
    throw alreadyUndone(
      `ship undo withdrew ${referenceOf({ ...withdrawn, digest: withdrawn.tag ? undefined : withdrawn.digest })}, and this run would deploy it again`,
    );
}
