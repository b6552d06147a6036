import type { ManifestBranchReader, ReleaseName } from '../git/repositories.js';
import { type Image, imagesOf } from '../image/image.js';
import type { KubeObject } from '../kubernetes/objects/object.js';
import { isJob } from '../kubernetes/objects/pods.js';
import { isSecret, redactSecretValues } from '../manifests/secrets.js';
import { Halt, ShipError, UsageError } from '../system/errors.js';
import type { ReadContext } from '../tasks/run-context.js';
import { currentRevision, type ReleaseRecord, type Revision, wentThrough } from './record.js';
import { readRecordSecrets } from './record-secrets.js';

const MOST_COMMITS = 100_000;

/** An earlier release. `objects` is absent where Git is the record. */
export type Recalled = { number: number; commit: string; dirty?: boolean; images: Image[]; objects?: KubeObject[] };

type Candidate = Pick<Revision, 'number' | 'restores'>;

/** The good release before the current one. After an undo that is the one before its target: undoing twice never toggles. */
export function previousOf<Item extends Candidate>(good: readonly Item[]): Item | undefined {
  const origin = (item: Item | undefined): number => {
    const restored = good.find(({ number }) => number === item?.restores && number < item.number);
    return restored ? origin(restored) : (item?.restores ?? item?.number ?? 0);
  };
  const before = origin(good.at(-1));
  return good.findLast((item) => item.number < before && origin(item) < before);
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

const isUnsettled = (record: ReleaseRecord) =>
  record.history.some(({ number, journal }) => journal.length > 0 && number > (currentRevision(record)?.number ?? 0));

export async function recallFromRecord(to: number | undefined, context: ReadContext): Promise<Recalled> {
  const { record, rolledBack } = await context.past();
  const current = currentRevision(record);
  // Taking back a release that never went through is the whole undo.
  const staysAtCurrent = to === undefined && (rolledBack || isUnsettled(record));
  if (staysAtCurrent && !current) throw new Halt('nothing was deployed before the release that failed');
  const target = staysAtCurrent && current ? current : choose(record.history.filter(wentThrough), to);

  const release = { namespace: await context.namespace(), name: context.project.environment.release };
  const open = async (revision?: Revision) =>
    revision?.manifests
      ? ((await readRecordSecrets(await context.cluster(), release, revision.manifests)) as KubeObject[])
      : [];
  const [then, now] = await Promise.all([open(target), open(current)]);
  // An old Job put back would run again: an old migration on a new schema.
  const objects = [...then.filter((object) => !isJob(object)), ...now.filter(isJob)];
  for (const object of objects.filter(isSecret)) redactSecretValues(object);
  return { number: target.number, commit: target.source, dirty: target.dirty, images: target.images, objects };
}

/** Where the trailers are the record: oldest first, and counted from the first so that a number never changes. */
export async function numberedHistory(branch: ManifestBranchReader, release: ReleaseName) {
  const commits = (await branch.history(release, MOST_COMMITS)).toReversed();
  return commits.map((commit, index) => {
    const restores =
      commit.rollback && commits.findIndex(({ source, reverted }) => source === commit.source && !reverted) + 1;
    return { ...commit, number: index + 1, restores };
  });
}

/** Where the push is the deploy, only ship's own part goes back: the images. */
export async function recallFromGit(to: number | undefined, context: ReadContext): Promise<Recalled> {
  const { release, name: environment } = context.project.environment;
  const branch = await context.branch();
  const history = branch ? await numberedHistory(branch, { release, environment }) : [];
  const target = choose(
    history.filter(({ reverted }) => !reverted),
    to,
  );
  const images = imagesOf(target);
  return { number: target.number, commit: target.source, images };
}
