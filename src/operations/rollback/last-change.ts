import { isDirect } from '../../config/project.js';
import { numberedHistory, originOf, previousOf, type Rollback, rollbackTarget } from '../../release/history.js';
import { releaseNameOf } from '../../release/order.js';
import { currentRevision, type Revision, wentThrough } from '../../release/record.js';
import { undoMarker } from '../../release/undo-marker.js';
import { failureOf, ShipError } from '../../system/errors.js';
import { someOf } from '../../system/quantities.js';
import type { Member } from '../joint/member.js';

type Good = Pick<Revision, 'number' | 'restores' | 'images' | 'source' | 'startedAt' | 'change'>;

/** `running`: the one of `good` whose content runs now. `unsettled`: going back there is the whole undo. `isMarked`: an undo was on its way from there. */
type Standing = {
  member: Member;
  good: Good[];
  running?: Good;
  hasEarlier: boolean;
  unsettled: boolean;
  isMarked?: boolean;
};

/** The releases that `ship undo` takes back: those of a change that never went through, or else of the last that did. */
export async function lastChange(members: Member[], asked: Rollback): Promise<Member[]> {
  const waited = members.some(({ run }) => run.session.locked?.waited);
  const all = await Promise.all(members.map((member) => standingOf(member, waited)));
  // An undo may have been killed before it had marked all the releases of its change.
  const begun = new Set(all.flatMap(({ running, isMarked }) => (isMarked && running?.change?.id) || []));
  const unsettled = all.filter((one) => one.unsettled || (one.hasEarlier && begun.has(one.running?.change?.id ?? '')));
  const chosen = unsettled.length > 0 ? unsettled : lastOf(all);
  // Each is refused, or knows where it goes, before the first is touched.
  for (const { member } of chosen) {
    const { clients, session } = member.run;
    if (!isDirect(member.project.environment)) continue;
    try {
      const to = rollbackTarget(await clients.past(), asked)?.number ?? 0;
      await session.locked?.lock.noteUndo(to);
    } catch (error) {
      throw error instanceof ShipError ? new ShipError({ release: member.label, ...failureOf(error) }) : error;
    }
  }
  return chosen.map(({ member }) => member);
}

function lastOf(all: Standing[]): Standing[] {
  const timeOf = ({ running }: Standing) => Date.parse(running?.startedAt ?? '');
  // A release that stayed when the change that brought it was undone.
  const takenBack = new Set(
    all.flatMap(({ good, running }) =>
      good.flatMap(({ number, source }) =>
        number > (running?.number ?? 0) && source !== running?.source ? source : [],
      ),
    ),
  );
  const [last] = all
    .filter(({ running, hasEarlier }) => hasEarlier || (running && !takenBack.has(running.source)))
    .sort((a, b) => timeOf(b) - timeOf(a));
  if (!last || !all.some(({ hasEarlier }) => hasEarlier)) {
    const remedy = 'See ship history. To remove the releases altogether, run ship destroy.';
    throw new ShipError({ reason: 'NothingToUndo', message: 'no release has an earlier one to go back to', remedy });
  }
  // Git's trailers name no change, but do name its commit.
  const isRecorded = ({ member }: Standing) => isDirect(member.project.environment);
  const sameSource = all.filter(({ running }) => running && running.source === last.running?.source);
  const [lead] = sameSource.filter(isRecorded).sort((a, b) => timeOf(b) - timeOf(a));
  const id = lead?.running?.change?.id;
  const change = sameSource.filter((one) => !isRecorded(one) || one === lead || (id && one.running?.change?.id === id));
  if (!change.some(({ hasEarlier }) => hasEarlier)) {
    const { entry, environment } = last.member.project;
    throw new ShipError({
      reason: 'NothingToUndo',
      message: `the last change only added ${someOf(change.map(({ member }) => member.label))}, and an undo removes no release`,
      remedy: `To remove it: ship destroy ${environment.name} --only ${entry?.name}. To take others back, name them with --only.`,
    });
  }
  for (const { member } of change.filter(({ hasEarlier }) => !hasEarlier))
    member.run
      .logger('recall')
      .warn(
        `it came with that change, and stays. To remove it: ship destroy ${member.project.environment.name} --only ${member.project.entry?.name}`,
      );
  return change.filter(({ hasEarlier }) => hasEarlier);
}

async function standingOf(member: Member, waited: boolean): Promise<Standing> {
  const { project, run } = member;
  const of = (good: Good[], unsettled: boolean): Standing => {
    const running = good.find(({ number }) => number === originOf(good, good.at(-1))) ?? good.at(-1);
    return { member, good, running, hasEarlier: previousOf(good) !== undefined, unsettled };
  };
  if (!isDirect(project.environment)) {
    const branch = await run.clients.read(run.logger('recall')).branch();
    const commits = branch ? await numberedHistory(branch, releaseNameOf(project.environment)) : [];
    const good = commits.flatMap(({ reverted, time, restores, ...one }) =>
      reverted ? [] : { ...one, restores, startedAt: time },
    );
    return of(good, (await undoMarker(project).read()) !== undefined);
  }
  const { record, undoingTo } = await run.clients.past();
  const { locked } = run.session;
  const [current, last] = [currentRevision(record), record.history.at(-1)];
  const isLeft = ({ number, journal, restart }: Revision) =>
    journal.length > 0 && !restart && number > (current?.number ?? 0);
  // Whoever asks for an undo during a change means that change, not the good one before it.
  if (
    locked &&
    waited &&
    last?.status === 'undone' &&
    Date.parse(last.startedAt) > Date.parse(current?.startedAt ?? '0')
  )
    locked.undoingTo ??= current?.number ?? 0;
  const to = locked?.undoingTo ?? undoingTo;
  const standing = of(record.history.filter(wentThrough), record.history.some(isLeft) || to !== undefined);
  return { ...standing, isMarked: to !== undefined && to < (standing.running?.number ?? 0) };
}
