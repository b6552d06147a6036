import { ShipError } from '../system/errors.js';
import type { Call } from '../system/logger.js';
import { proposalBranch } from './branch-name.js';
import type { Git } from './git.js';
import type { History } from './history.js';
import { readLog } from './log.js';
import { listRemote, pushCommit, unreachable } from './remote.js';
import type { ReleaseName } from './repositories.js';

// Where Git is the record, a hold is a ref of its own: no branch, so it starts no CI job and meets no branch protection.

const HOLDS = 'refs/ship/holds/';
const IDENTITY = ['-c', 'user.name=ship', '-c', 'user.email=ship@ship.invalid'];

/** `remote` is absent where nothing is pushed, and the clone keeps the ref. */
export type HoldPlace = { git: Git; history: History; remote?: { name: string; url: string } };

const refOf = (name: ReleaseName) => proposalBranch(name).replace('ship/', HOLDS);

// The releases of one run ask at the same moment.
const listings = new Map<string, Promise<string>>();

async function tipOf({ git, remote }: HoldPlace, ref: string, call?: Call): Promise<string | undefined> {
  const { name = '.', url = '.' } = remote ?? {};
  const listing =
    listings.get(url) ?? listRemote(git, [name, `${HOLDS}*`], url, call).finally(() => listings.delete(url));
  listings.set(url, listing);
  const lines = (await listing).split('\n').map((line) => line.split('\t'));
  return lines.find(([, found]) => found === ref)?.[0];
}

/** The text of the release's hold, as of now. */
export async function readHoldRef(place: HoldPlace, name: ReleaseName, call?: Call): Promise<string | undefined> {
  const tip = await tipOf(place, refOf(name), call);
  if (!tip) return undefined;
  if (!(await place.history.obtain(tip, call))) throw unreachable(place.remote?.url ?? '.');
  return (await readLog(await place.history.view(), ['--max-count=1', tip, '--']))[0]?.message ?? '';
}

/** Without `text`, removes it. */
export async function writeHoldRef(place: HoldPlace, name: ReleaseName, text: string | undefined, call?: Call) {
  const { git, remote } = place;
  const ref = refOf(name);
  const from = await tipOf(place, ref, call);
  if (!from && text === undefined) return;
  const commit = async () =>
    git.text([...IDENTITY, 'commit-tree', await git.text(['mktree'], { input: '' })], { input: text });
  const remedy = `Let this account push to ${HOLDS}, then run again.`;
  const to = { remote: remote?.name ?? '.', name: remote?.url ?? 'the repository', ref, remedy };
  const error = await pushCommit(git, to, { from, sha: text === undefined ? '' : await commit() }, call);
  if (error) throw new ShipError({ ...error.failure, message: `${ref} could not be pushed to ${to.name}`, remedy });
}
