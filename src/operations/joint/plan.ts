import pLimit from 'p-limit';
import { Superseded } from '../../release/order.js';
import { currentRevision, type Past } from '../../release/record.js';
import type { Logger } from '../../system/logger.js';
import { memoize, once } from '../../system/once.js';
import { lockAll, takeInOrder } from '../locks.js';
import { inOrder } from '../order.js';
import { refuseClashes } from './clashes.js';
import { dropSharedEdits } from './commit.js';
import type { Member } from './member.js';
import { allowMoves, findMoves } from './moves.js';

const PLANNED_AT_ONCE = 24;

/** `choose` is called with all locks held, and gives the members that take part. */
export type Planning = { logger: Logger; onStop(member: Member): void; choose?(members: Member[]): Promise<Member[]> };

const isBusy = ({ heldBy, abandoned, record }: Past) =>
  heldBy || abandoned || record.history.some(({ status }) => status === 'pending');

/** Whether it may be changed is then decided under its lock. */
const isOfAnother = ({ record }: Past, name?: string) => (currentRevision(record)?.environment ?? name) !== name;

const depthOf: (member: Member) => number = memoize(({ needs }: Member) => 1 + Math.max(0, ...needs.map(depthOf)));

/**
 * Builds and validates all, and ends with the locks of those that change. Most runs change few and meet no other, so
 * it plans without locks, and plans again with all of them only where another run has been at any of the releases.
 */
export async function planAll(all: Member[], { logger, onStop, choose }: Planning): Promise<Member[]> {
  let members = all;
  const runs = () => members.map(({ run }) => run);
  const isGoing = () => !members.some((one) => one.hasFailed || one.error instanceof Superseded);
  const open = () =>
    inOrder(members, ({ run }) => run.open({ ...run.logger('lock'), signal: logger.signal }), { reverse: true });
  let holdsAll = false;
  async function lockEach(): Promise<void> {
    holdsAll = true;
    await lockAll(runs(), logger);
    if (choose) members = await choose(all);
    await Promise.all(all.filter((one) => !members.includes(one)).map(({ run }) => run.session.unlock()));
    await open();
  }

  if (choose) await lockEach();
  await allowMoves(members);
  const gate = once(async () => {
    // A cluster that cannot be reached fails its own release.
    const pasts = await Promise.all(runs().map((run) => run.locks && run.clients.past().catch(() => undefined)));
    const name = all[0]?.project.environment.name;
    if (!holdsAll && pasts.some((past) => past && (isBusy(past) || isOfAnother(past, name)))) await lockEach();
  });
  for (const { run } of members) run.begin(gate);

  const limit = pLimit(PLANNED_AT_ONCE);
  async function planEach(work: (member: Member) => Promise<void>): Promise<void> {
    const builders = new Map<string, Member>();
    // One may wait for those that it needs, so they must not queue behind it.
    for (const member of members.toSorted((a, b) => depthOf(a) - depthOf(b))) {
      const earlier = member.project.images.flatMap(({ repository }) => builders.get(repository) ?? []);
      for (const { repository } of member.project.images)
        if (!builders.has(repository)) builders.set(repository, member);
      member.planned = limit(async () => {
        // An image that several releases share is built by the first.
        await Promise.all(earlier.map(({ planned }) => planned));
        await work(member);
        dropSharedEdits(member, members);
        member.changes = !member.error && (await member.hasWork());
        if (member.error) onStop(member);
        if (member.changes) member.row.open();
        member.row.wait('');
      });
    }
    await Promise.allSettled(members.map(({ planned }) => planned));
    await Promise.all(members.map(({ planned }) => planned));
    for (const member of findMoves(members)) {
      await member.replan();
      dropSharedEdits(member, members);
    }
    await refuseClashes(members);
    for (const member of members) if (member.error) onStop(member);
  }

  const { connections } = all[0]?.run.request ?? {};
  if (connections) connections.sharesTips = true;
  await planEach(({ run, planning }) => run.runner.run(planning)).finally(() => {
    if (connections) connections.sharesTips = false;
  });
  if (!isGoing()) return members;

  if (!holdsAll && !(await lockIfUntouched(members, logger))) {
    await Promise.all(runs().map(({ session }) => session.unlock()));
    await lockEach();
    await planEach((member) => member.replan());
  } else if (!holdsAll && runs().some(({ session }) => session.locked?.madeNamespace))
    // Only now can the server try the objects that go there.
    await planEach(async (member) => (member.changes ? member.replan() : undefined));

  if (members.some(({ changes }) => changes))
    await Promise.all(members.map(({ changes, run }) => changes || run.session.unlock()));
  return members;
}

/** Takes the locks of those that change. Resolves to whether all releases still are as they were planned. */
async function lockIfUntouched(members: Member[], logger: Logger): Promise<boolean> {
  const locking = members.filter(({ run }) => run.locks);
  const seen = await Promise.all(locking.map(({ run }) => run.clients.past()));
  const changing = locking.filter(({ changes }) => changes);
  // Even a run that changes nothing must outrank older commits, so it notes its own on one lease.
  const { source } = locking[0]?.run.request.values ?? {};
  const isNoted = source?.dirty || seen.some(({ newestSource }) => newestSource === source?.commit);
  const taken = changing.length > 0 || isNoted ? changing : locking.slice(0, 1);
  if (taken.length === 0) return true;

  await takeInOrder(
    taken.map(({ run }) => run),
    logger,
  );
  const isSame = locking.map(async ({ run: { session, clients } }, index) => {
    const { locked } = session;
    const before = seen[index] as Past;
    if (!locked) return (await clients.lease())?.metadata.resourceVersion === before.leaseVersion;
    return (
      locked.leaseVersion === before.leaseVersion &&
      locked.record.metadata?.resourceVersion === before.record.metadata?.resourceVersion
    );
  });
  return !(await Promise.all(isSame)).includes(false);
}
