import type { Call } from '../system/logger.js';
import type { History, View } from './history.js';
import { type Commit, isCut, isRangeExact, readLog } from './log.js';
import { mentionsOf, revertedBy } from './message.js';
import type { PastCommit, ReleaseName } from './repositories.js';

const GROWTH = 8;

/** The release's newest deploys in `tip`: `most` of those that `counts` takes. Undefined where a fetch failed. */
export async function readReleases(
  history: History,
  tip: string,
  name: ReleaseName,
  { most, counts = () => true, signal }: Call & { most: number; counts?: (commit: PastCommit) => boolean },
): Promise<PastCommit[] | undefined> {
  const selection = ['--date-order', '--fixed-strings', ...mentionsOf(name).map((text) => `--grep=${text}`), tip, '--'];
  const read = async (view: View) => {
    for (let count = most * GROWTH; ; count *= GROWTH) {
      const commits = await readLog(view, [`--max-count=${count}`, ...selection]);
      const found = releasesIn(commits, name).filter(counts).slice(0, most);
      if (found.length === most || commits.length < count) return found;
    }
  };
  const whole = await history.search(
    async (view) => {
      const found = await read(view);
      return view.boundary.size > 0 && (found.length < most || isCut(view, found)) ? undefined : found;
    },
    { signal },
  );
  return whole ?? (history.seenAll ? read(await history.view()) : undefined);
}

/** The commits of `tip` that `base` lacks, newest first. Undefined where history could not be fetched. */
export async function readBetween(
  history: History,
  base: string,
  tip: string,
  { pathspecs = [], signal }: Call & { pathspecs?: string[] } = {},
): Promise<Commit[] | undefined> {
  if (tip === base) return [];
  if (!(await history.obtain(tip, { signal })) || !(await history.obtain(base, { signal }))) return undefined;
  const range = ['--topo-order', tip, `^${base}`, '--'];
  return history.search(
    async (view) => {
      const found = await readLog(view, range);
      if (!(await isRangeExact(view, base, found))) return undefined;
      return pathspecs.length > 0 ? readLog(view, [...range, ...pathspecs]) : found;
    },
    { signal },
  );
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
  for (const [at, { sha, message, ship }] of commits.entries()) {
    const isTakenBack = ({ ship: other }: Commit) =>
      other &&
      !other.reverts &&
      other.release === ship?.release &&
      other.environment === ship.environment &&
      other.source.startsWith(ship.source);
    // A squash may have kept only the title, which names the release and its source.
    const reverted = revertedBy(message) ?? (ship?.reverts && commits.slice(at).find(isTakenBack)?.sha);
    if (reverted && !reverts.has(sha)) reverts.set(reverted, sha);
  }
  return reverts;
}
