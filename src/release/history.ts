import type { ManifestBranchReader, ReleaseName } from '../git/repositories.js';
import { type Image, imagesOf } from '../image/image.js';
import type { ClusterReader } from '../kubernetes/cluster.js';
import { hookOf } from '../kubernetes/objects/hooks.js';
import type { KubeObject } from '../kubernetes/objects/object.js';
import type { ReleaseId } from '../kubernetes/objects/ownership-labels.js';
import { isJob } from '../kubernetes/objects/pods.js';
import { isSecret, redactSecretValues } from '../manifests/secrets.js';
import { ShipError, UsageError } from '../system/errors.js';
import type { Call } from '../system/logger.js';
import {
  currentRevision,
  irreversibleSteps,
  type Past,
  type ReleaseRecord,
  type Revision,
  wentThrough,
} from './record.js';
import { readRecordSecrets } from './record-secrets.js';

/** What `ship undo` was asked for. */
export type Rollback = { to?: number; allowIrreversible: boolean };

type Candidate = Pick<Revision, 'number' | 'restores' | 'images' | 'irreversible'>;

/** The number of the release that `item` brought back, or its own. */
export function originOf(good: readonly Candidate[], item: Candidate | undefined): number {
  const restored = good.find(({ number }) => number === item?.restores && number < item.number);
  return restored ? originOf(good, restored) : (item?.restores ?? item?.number ?? 0);
}

/** The good release before the current one. After an undo that is the one before its target: undoing twice never toggles. */
export function previousOf<Item extends Candidate>(good: readonly Item[]): Item | undefined {
  const before = originOf(good, good.at(-1));
  return good.findLast((item) => item.number < before && originOf(good, item) < before);
}

function choose<Item extends Candidate>(good: readonly Item[], to: number | undefined): Item {
  const chosen = to === undefined ? previousOf(good) : good.find(({ number }) => number === to);
  if (chosen) return chosen;
  if (to === undefined) {
    const remedy = 'See ship history. To remove the release altogether, run ship destroy.';
    throw new ShipError({ reason: 'NothingToUndo', message: 'there is no earlier release to go back to', remedy });
  }
  const remedy = good.length > 0 ? `Use one of: ${good.map(({ number }) => number).join(', ')}.` : 'See ship history.';
  throw new UsageError({
    reason: 'UnknownRelease',
    message: `release ${to} is not a good release in the history`,
    remedy,
  });
}

/** The release that `ship undo` goes back to. Undefined where it takes back the first one. */
export function rollbackTarget({ record, undoingTo }: Past, rollback: Rollback): Revision | undefined {
  const good = record.history.filter(wentThrough);
  const current = good.at(-1);
  const unfinished = record.history.filter(
    ({ number, journal, restart }) => journal.length > 0 && !restart && number > (current?.number ?? 0),
  );
  const last = unfinished.at(-1);
  // A killed undo goes on. Otherwise, taking back a release that never went through is the whole undo.
  const known = undoingTo ?? (last && ((last.status === 'pending' && last.restores) || 0));
  const target =
    rollback.to === undefined && known !== undefined
      ? (good.find(({ number }) => number === known) ?? (undoingTo === 0 ? undefined : current))
      : rollback.to === undefined && good.length === 1 && current?.journal.length
        ? undefined
        : choose(good, rollback.to);
  // A release that already stands for the target has gone back past the rest.
  const since = (target && current?.restores === target.number ? current : target)?.number ?? 0;
  const passed = record.history.filter(({ status, number }) => status !== 'undone' && number > since);
  refuseIrreversible(
    passed.map((one) => ({ ...one, irreversible: irreversibleSteps(one.journal, one) })),
    rollback,
  );
  return target;
}

/** The same where the trailers are the record. */
export function rollbackTargetInGit<Item extends Candidate>(good: readonly Item[], rollback: Rollback): Item {
  const target = choose(good, rollback.to);
  refuseIrreversible(
    good.filter(({ number }) => number > target.number),
    rollback,
  );
  return target;
}

function refuseIrreversible(passed: readonly Candidate[], { allowIrreversible }: Rollback): void {
  const found = passed.findLast(({ irreversible }) => irreversible);
  if (!found || allowIrreversible) return;
  throw new ShipError({
    reason: 'Irreversible',
    message: `release ${found.number} ran the irreversible step ${found.irreversible?.join(' and ')}, so the code before it may no longer work`,
    remedy: 'Deploy a fix, or go back all the same with --allow-irreversible.',
  });
}

/** The first of `images` that a rollback took out of service, and no later release brought back. `good` is oldest first. */
export function findWithdrawn(images: readonly Image[], good: readonly Candidate[]): Image | undefined {
  return images.find((image) => {
    const isSame = (other: Image) =>
      other.repository === image.repository &&
      (other.digest && image.digest ? other.digest === image.digest : other.tag === image.tag);
    const last = good.findLast((one) => one.images.some(isSame));
    return (
      last &&
      good.some(({ number, restores }) => restores !== undefined && restores < last.number && last.number < number)
    );
  });
}

/** Where the trailers are the record: the newest `most`, oldest first. Only with all of them is a number for good. */
export async function numberedHistory(branch: ManifestBranchReader, release: ReleaseName, most = 100_000, call?: Call) {
  const commits = (await branch.history(release, most, call)).toReversed();
  return commits.map((commit, index) => {
    const restores =
      commit.rollback && commits.findIndex(({ source, reverted }) => source === commit.source && !reverted) + 1;
    return { ...commit, images: imagesOf(commit), number: index + 1, restores };
  });
}

/** The objects that going back to `target` applies. An old Job put back would run again: an old migration on a new schema. */
export async function objectsToRestore(
  cluster: ClusterReader,
  release: ReleaseId,
  record: ReleaseRecord,
  target: Revision,
) {
  const open = async (revision?: Revision) =>
    revision?.manifests ? ((await readRecordSecrets(cluster, release, revision.manifests)) as KubeObject[]) : [];
  // A hook runs only at its events.
  const isPlainJob = (object: KubeObject) => isJob(object) && !hookOf(object);
  const [then, now] = await Promise.all([open(target), open(currentRevision(record))]);
  const objects = [...then.filter((object) => !isPlainJob(object)), ...now.filter(isPlainJob)];
  for (const object of objects.filter(isSecret)) redactSecretValues(object);
  return objects;
}
