import type { Call } from '../process/call.js';
import type { History, View } from './history.js';
import { type Commit, isCut, readLog } from './log.js';
import { mentionsOf, revertedBy } from './message.js';
import type { PastCommit, ReleaseName } from './repositories.js';

const GROWTH = 8;

/** The release's newest `most` deploys in `tip`. Fewer where a shallow clone cannot be deepened. */
export async function readReleases(
  history: History,
  tip: string,
  name: ReleaseName,
  most: number,
  call?: Call,
): Promise<PastCommit[]> {
  const selection = ['--date-order', '--fixed-strings', ...mentionsOf(name).map((text) => `--grep=${text}`), tip, '--'];
  const read = async (view: View) => {
    for (let count = most * GROWTH; ; count *= GROWTH) {
      const commits = await readLog(view, [`--max-count=${count}`, ...selection]);
      const found = releasesIn(commits, name).slice(0, most);
      if (found.length === most || commits.length < count) return found;
    }
  };
  const whole = await history.search(async (view) => {
    const found = await read(view);
    return view.boundary.size > 0 && (found.length < most || isCut(view, found)) ? undefined : found;
  }, call);
  return whole ?? read(await history.view());
}

/** The release's deploys and rollbacks among `commits`, which are newest first. */
export function releasesIn(commits: Commit[], { release, environment }: ReleaseName): PastCommit[] {
  const reverts = revertsIn(commits);
  return commits.flatMap(({ sha, time, author, ship }) =>
    ship?.release === release && ship.environment === environment && !ship.reverts
      ? [{ ...ship, sha, time, author, reverted: reverts.has(sha) }]
      : [],
  );
}

/** The revert of each commit that has one. `commits` are newest first; a revert that was itself reverted is none. */
export function revertsIn(commits: Commit[]): Map<string, string> {
  const reverts = new Map<string, string>();
  for (const { sha, message } of commits) {
    const reverted = revertedBy(message);
    if (reverted && !reverts.has(sha)) reverts.set(reverted, sha);
  }
  return reverts;
}
