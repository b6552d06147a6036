import type { CommitSummary, PastCommit } from '../../git/repositories.js';
import { imagesOf } from '../../image/image.js';
import type { Cluster } from '../../kubernetes/cluster.js';
import { keyOf, nameOf } from '../../kubernetes/objects/object.js';
import type { Manifest } from '../../manifests/manifest.js';
import { pathsOf } from '../../release/working-tree.js';
import { describeVerdicts } from '../../rollout/describe.js';
import type { Verdict } from '../../rollout/verdict.js';
import { type Failure, failureOf, ShipError } from '../../system/errors.js';
import { short, someOf } from '../../system/quantities.js';
import type { Undid } from '../target.js';
import { expectedOf } from './expected.js';
import { changesBetween, laterRelease, releasesOf, renderAt, renderPast } from './releases.js';
import type { GitOpsTarget, InGit } from './target.js';
import { type AwaitedCommit, waitForSync } from './wait.js';

/** How the manifests differ from a release's, and by whose commits. */
type Departure = { objects: string[]; commits: CommitSummary[] };

/** Follows the revert to its verdict. Rejects, naming the commits, where Git still differs from the last good release. */
export async function followRevert(
  commit: AwaitedCommit | undefined,
  target: GitOpsTarget<Cluster> & Undid,
): Promise<Verdict[]> {
  const releases = await releasesOf(target);
  const unreverted = releases.filter(({ reverted }) => !reverted);
  if (commit && !commit.isOwn) throw new ShipError(await nothingToRevert(commit.sha, unreverted, target));
  // Without `commit`, the run failed after its commit, before it began to wait.
  const own = commit ? releases.find(({ sha }) => sha === commit.sha) : releases[0];
  const tip = await target.branch.tip(target);
  const [good] = unreverted;
  if (own && good && releases.indexOf(good) < releases.indexOf(own)) return leftTo(good, target);
  // The commit's own undo reports why there is no revert.
  if (!own?.reverted || !tip) return [];

  const manifests = await renderAt(tip, target);
  const images = good ? imagesOf(good) : [];
  const awaited = {
    goal: { sha: tip, reverted: own.sha },
    expected: await expectedOf(manifests, target),
    marks: { images, files: [] },
  };
  const [arrival, departure] = await Promise.all([
    waitForSync(awaited, target, true).catch((error: unknown) => ({ error })),
    good && departureOf(good, { sha: tip, manifests }, target),
  ]);
  if (!departure) {
    if (!('error' in arrival)) return arrival.verdicts;
    const newer = await laterRelease(tip, target);
    if (newer) return leftTo(newer, target);
    throw arrival.error;
  }
  const state =
    'error' in arrival
      ? `The revert is not up: ${failureOf(arrival.error).message}`
      : `The revert is synced (${describeVerdicts(arrival.verdicts).summary}), but the cluster has those changes too.`;
  throw new ShipError(
    stillInGit(`the revert does not bring back the last good release: ${told(departure)}\n${state}`, departure),
  );
}

function leftTo({ source }: PastCommit, target: Undid): Verdict[] {
  target.undid(`the release of ${short(source)} has taken this one's place, and its own run follows it`);
  return [];
}

/** The release was in Git before this run: by the user's own commits, by a merged pull request, or by an earlier run. */
async function nothingToRevert(sha: string, unreverted: PastCommit[], target: InGit) {
  const [last, earlier] = unreverted;
  const opening = 'the release was in Git before this run, and still is';
  const now = { sha, manifests: await renderAt(sha, target) };
  const since = last && (await departureOf(last, now, target));
  if (since) return stillInGit(`${opening}. Since the last release, ${told(since)}`, since);
  if (!last)
    return { reason: 'StillInGit', message: opening, remedy: 'Revert the commit that broke it, or commit a fix.' };

  const others = earlier ? await usersCommits(earlier.sha, sha, now.manifests, target) : [];
  const commits = [{ sha: last.sha, subject: `ship's release of ${short(last.source)}` }, ...others];
  const remedy = `If that release is the cause, revert it: git revert ${shas(commits)}`;
  return { reason: 'StillInGit', message: `${opening}. It came with:\n${listed(commits)}`, remedy };
}

async function departureOf(
  release: PastCommit,
  now: { sha: string; manifests: Manifest[] },
  target: InGit,
): Promise<Departure | undefined> {
  if (release.sha === now.sha) return undefined;
  const before = (await renderPast(release.sha, target)) ?? [];
  const changes = changesBetween(before, now.manifests);
  if (changes.length === 0) return undefined;
  const changed = new Set(changes.map(keyOf));
  const touched = [...before, ...now.manifests].filter(({ object }) => changed.has(keyOf(object)));
  const commits = await usersCommits(release.sha, now.sha, touched, target);
  if (commits.length > 0) return { objects: changes.map(nameOf), commits };

  // A chart may differ from one render to the next all by itself. Otherwise the cause is in a file that ship does not know.
  const unstable = new Set(changesBetween(await renderAt(now.sha, target), now.manifests).map(keyOf));
  const objects = changes.filter((change) => !unstable.has(keyOf(change))).map(nameOf);
  if (objects.length === 0) return undefined;
  return { objects, commits: await target.branch.commitsBetween(release.sha, now.sha, [], target) };
}

async function usersCommits(older: string, newer: string, manifests: Manifest[], target: InGit) {
  const files = manifests.flatMap(({ file }) => file ?? []);
  const paths = [...new Set([...target.project.environment.manifests.flatMap(pathsOf), ...files])];
  return target.branch.commitsBetween(older, newer, paths, target);
}

function stillInGit(message: string, { commits }: Departure): Failure {
  const remedy =
    commits.length > 0 ? `Commit a fix, or take those changes back: git revert ${shas(commits)}` : 'Commit a fix.';
  return { reason: 'StillInGit', message, remedy };
}

const told = ({ objects, commits }: Departure) =>
  `${someOf(objects)} changed${commits.length > 0 ? ` with:\n${listed(commits)}` : ''}`;
const listed = (commits: CommitSummary[]) => commits.map(({ sha, subject }) => `  ${short(sha)} ${subject}`).join('\n');
const shas = (commits: CommitSummary[]) => commits.map(({ sha }) => short(sha)).join(' ');
