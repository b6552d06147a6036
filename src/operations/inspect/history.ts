import { deliveryOf } from '../../delivery/choose.js';
import { imagesOf } from '../../image/image.js';
import { numberedHistory } from '../../release/history.js';
import { heldBy, leaseOf } from '../../release/lock.js';
import { currentRevision, type ReleaseRecord, type Revision, readRecord } from '../../release/record.js';
import type { ReadContext } from '../../tasks/run-context.js';
import type { Clients } from '../deploy/clients.js';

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

export async function readHistory(clients: Clients, context: ReadContext): Promise<History> {
  const { environment } = context.project;
  if (!(await deliveryOf(environment)).direct) return { entries: await fromGit(context) };
  const [cluster, release] = await Promise.all([context.cluster(), clients.release()]);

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
  return record.history.toReversed().map((revision) => {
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
  const { release, name: environment } = context.project.environment;
  const branch = await context.branch();
  const commits = branch ? await numberedHistory(branch, { release, environment }) : [];
  const current = commits.findLast(({ reverted }) => !reverted);
  return commits.toReversed().map((commit) => ({
    release: commit.number,
    status: commit.reverted ? 'undone' : 'committed',
    current: commit === current || undefined,
    source: commit.source,
    commit: commit.sha,
    restores: commit.restores || undefined,
    images: imagesOf(commit),
    by: commit.author,
    startedAt: commit.time,
  }));
}
