import type { ImageConfig } from '../../config/project.js';
import { type Image, imagesOf, referenceOf, splitReference } from '../../image/image.js';
import { nameOf } from '../../kubernetes/objects/object.js';
import { findImages } from '../../manifests/images.js';
import type { Manifest } from '../../manifests/manifest.js';
import type { ReleaseRecord } from '../../release/record.js';
import { runChecks } from '../../rollout/checks/checks.js';
import { soak } from '../../rollout/soak.js';
import { ShipError } from '../../system/errors.js';
import type { Logger } from '../../system/logger.js';
import { short } from '../../system/quantities.js';
import { awaitedOf } from '../gitops/delivery.js';
import { releasesOf, renderAt } from '../gitops/releases.js';
import { SyncWaiter } from '../gitops/sync-waiter.js';
import type { GitOpsTarget, InGit } from '../gitops/target.js';
import { type Awaited, judge } from '../gitops/wait.js';

/** What runs in an environment. `proof` says how that is known. */
export type Verified = { commit: string; images: Image[]; proof: string };

const notPromotable = (message: string, remedy: string) => new ShipError({ reason: 'NotPromotable', message, remedy });

export function fromRecord({ history }: Pick<ReleaseRecord, 'history'>, name: string): Verified {
  const last = history.findLast(({ status }) => status !== 'undone');
  if (!last) throw notPromotable(`nothing is deployed in ${name}`, `Run ship deploy ${name} first.`);
  const refuse = (why: string, remedy: string) => notPromotable(`release ${last.number} of ${name} ${why}`, remedy);
  const again = `run ship deploy ${name}`;
  if (last.status === 'pending') throw refuse('is under way, or was cut off', `Wait for it to end, or ${again}.`);
  if (last.status === 'stuck') throw refuse('failed, and was not undone', `Deploy a fix, or run ship undo ${name}.`);
  if (last.dirty) throw refuse('has uncommitted changes', `Commit them, and ${again}.`);
  if (last.status !== 'deployed')
    throw refuse('was applied, but its rollout was never followed', `To prove it, ${again}.`);
  return { commit: last.source, images: last.images, proof: `release ${last.number}` };
}

/** `asked` is absent where there is no controller, or its cluster is out of reach. */
export async function verifiedInGit(inGit: InGit & Pick<Logger, 'warn'>, asked?: GitOpsTarget): Promise<Verified> {
  const { environment, images: configured, dir } = inGit.project;
  const { name } = environment;
  const [releases, tip] = await Promise.all([releasesOf(inGit), inGit.branch.tip(inGit)]);
  const last = releases.find(({ reverted }) => !reverted);
  if (!last || !tip) throw notPromotable(`Git holds no release of ${name}`, `Run ship deploy ${name} first.`);

  const manifests = await renderAt(tip, inGit);
  const named = imagesOf(last);
  // A squash merge may have kept the commit's title alone.
  const images = named.length > 0 ? named : pinnedIn(await renderAt(last.sha, inGit), configured);
  const found = { commit: last.source, images };
  const edited = images.find(
    (image) => configured.some((one) => one.name === image.name && one.bump) && !isIn(manifests, image),
  );
  if (edited)
    throw notPromotable(
      `the manifests of ${name} no longer name ${referenceOf(edited)}, which ship's commit ${short(last.sha)} set`,
      `Run ship deploy ${name} first.`,
    );
  if (!asked) {
    inGit.warn(`only Git says that ${name} runs ${short(last.source)}: nothing shows that it came up`);
    return { ...found, proof: `commit ${short(last.sha)}` };
  }

  const release = { manifests, images, edits: { dir, tip: last.sha, files: [] } };
  await verifyAgain(await awaitedOf(release, asked), asked).catch((error: unknown) => {
    if (!(error instanceof ShipError) || asked.signal.aborted) throw error;
    const remedy = `Wait for its deploy to end, or prove it with: ship deploy ${name}`;
    const message = `the release of ${short(last.source)} is not up in ${name}: ${error.message}`;
    throw new ShipError({ ...error.failure, stage: undefined, reason: 'NotPromotable', message, remedy });
  });
  return { ...found, proof: `commit ${short(last.sha)}, up under ${asked.app.controller}` };
}

// A HelmRelease's values may hold the tag and the digest apart.
function isIn(manifests: Manifest[], { tag, digest }: Image): boolean {
  const text = JSON.stringify(manifests.map(({ object }) => object));
  return [digest, tag].some((version) => version && text.includes(version));
}

/** Those of `configured` of which the manifests name exactly one version. */
function pinnedIn(manifests: Manifest[], configured: ImageConfig[]): Image[] {
  const references = new Set(manifests.flatMap(({ object }) => findImages(object).map(({ reference }) => reference)));
  return configured.flatMap(({ name, repository }) => {
    const own = [...references].map(splitReference).filter((image) => image.repository === repository);
    return own.length === 1 ? own.map((image) => ({ name, ...image })) : [];
  });
}

// A release that is up has its verdict at once.
const DEADLINE_MS = 15_000;

/** Git holds no mark of a release that was verified, so this verifies it again, as far as that takes only reading. */
async function verifyAgain(awaited: Awaited, target: GitOpsTarget): Promise<void> {
  const { goal, expected } = awaited;
  const { app, cluster, namespace } = target;
  const progress = await new SyncWaiter(goal, expected, target).look();
  if (progress.failure) throw new ShipError(progress.failure);
  if (progress.stage !== 'done' || (expected.unseen && progress.unchecked))
    throw new ShipError({
      reason: 'NotSynced',
      object: nameOf(app.ref),
      message: `${app.controller} has not shown ${short(goal.sha)} to be healthy: ${progress.summary}`,
    });

  const { dir, environment } = target.project;
  const options = { ...target, deadlineMs: DEADLINE_MS };
  const { subjects, verdicts } = await judge(awaited, progress, options, target);
  const checks = environment.verify.filter((check) => 'http' in check && ('url' in check.http || !expected.unseen));
  await soak(cluster, subjects, verdicts, { ...options, soakMs: environment.soakMs }, async (pods, signal) => {
    await runChecks(checks, { ...options, cluster, namespace, pods, signal, cwd: dir });
  });
}
