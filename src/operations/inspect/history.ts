import { isDirect } from '../../config/project.js';
import { numberedHistory } from '../../release/history.js';
import { heldBy, leaseOf } from '../../release/lock.js';
import { releaseNameOf } from '../../release/order.js';
import { currentRevision, type ReleaseRecord, type Revision, readRecord } from '../../release/record.js';
import type { ReadContext } from '../../tasks/context.js';
import { targetIn } from '../../tasks/delivery.js';

/** One line of the history. `committed`: Git is the record, and holds no verdict. `interrupted`: its run is gone. */
export type Entry = Pick<
  Revision,
  'source' | 'dirty' | 'commit' | 'restores' | 'images' | 'by' | 'startedAt' | 'failure'
> & {
  release: number;
  status: Revision['status'] | 'committed' | 'interrupted';
  /** The newest that went through. */
  current?: true;
};

/** `entries` are newest first. Only a delivery that writes to the cluster has a record and a lock. */
export type History = { entries: Entry[]; record?: ReleaseRecord; lockedBy?: string };

export async function readHistory(context: ReadContext): Promise<History> {
  const { environment } = context.project;
  if (!isDirect(environment)) return { entries: await fromGit(context) };
  const { cluster, release } = await targetIn(context);

  const lease = () => cluster.get(leaseOf(release), context).then((found) => heldBy(found, cluster.now()));
  const [first, lockedBy] = await Promise.all([readRecord(cluster, release, context), lease()]);
  // A run that began or ended between the two reads must not pass for one that died.
  const isDoubtful = !lockedBy && first.history.some(({ status }) => status === 'pending');
  const [holder, record] = isDoubtful
    ? [await lease(), await readRecord(cluster, release, context)]
    : [lockedBy, first];
  return { entries: entriesOf(record, holder !== undefined), record, lockedBy: holder };
}

export function entriesOf(record: ReleaseRecord, locked: boolean): Entry[] {
  const current = currentRevision(record);
  return record.history
    .filter(({ restart }) => !restart)
    .toReversed()
    .map((revision) => {
      const { number, status, source, dirty, commit, restores, images, by, startedAt, failure } = revision;
      return {
        release: number,
        status: status === 'pending' && !locked ? 'interrupted' : status,
        current: revision === current || undefined,
        ...{ source, dirty, commit, restores, images, by, startedAt, failure },
      };
    });
}

async function fromGit(context: ReadContext): Promise<Entry[]> {
  const branch = await context.branch();
  const commits = branch ? await numberedHistory(branch, releaseNameOf(context.project.environment)) : [];
  const current = commits.findLast(({ reverted }) => !reverted);
  return commits.toReversed().map((commit) => ({
    release: commit.number,
    status: commit.reverted ? 'undone' : 'committed',
    current: commit === current || undefined,
    source: commit.source,
    commit: commit.sha,
    restores: commit.restores || undefined,
    images: commit.images,
    by: commit.author,
    startedAt: commit.time,
  }));
}
