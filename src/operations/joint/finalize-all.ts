import { type Failure, failureOf, ShipError } from '../../system/errors.js';
import { finalize, recordPassed } from '../finalize.js';
import { attempt, resultOf } from '../perform.js';
import { OTHER_FAILED } from '../result.js';
import type { Run } from '../run.js';
import type { Member } from './member.js';

const NOT_FINAL: Failure = {
  reason: 'NotFinal',
  message: 'the release has passed and is running, but could not be recorded as final',
  remedy: 'Run ship again: it finishes the change, or rolls all of it back.',
};

/**
 * Makes those final that have passed. The first write that does so decides for all: after a kill, the next run goes
 * by it. Resolves to a release that failed before that write, and for which all are to be undone.
 */
export async function finalizeAll(changing: readonly Member[]): Promise<Member | undefined> {
  const passed = changing.filter(({ run, passedAt, error }) => passedAt && !error && !run.session.final);
  const each = (some: Member[], work: (run: Run) => Promise<void>) =>
    Promise.all(some.map(({ run }) => attempt(run, () => work(run))));
  const failed = () => passed.find(({ error }) => error);

  const joined = passed.filter(({ run }) => run.joint.change);
  await each(joined, recordPassed);
  await each(joined, async ({ session }) => session.locked?.lock.guard());
  if (failed()) return failed();

  const decider =
    joined.find(({ run }) => run.session.revision?.passed) ?? passed.find(({ run }) => run.session.locked);
  await each(decider ? [decider] : [], finalize);
  if (decider?.error && joined.length === 0) return decider;
  if (!decider?.error)
    await each(
      passed.filter((one) => one !== decider),
      finalize,
    );

  // A write that failed may have landed, so these stay as they are for the next run to settle.
  for (const member of passed.filter(({ run }) => !run.session.final)) {
    const error = member.error ?? new ShipError({ reason: OTHER_FAILED, message: `${decider?.label} failed` });
    const settled = { outcome: 'stuck' as const, undo: { done: [], left: [NOT_FINAL] } };
    member.performed = { result: resultOf(member.run, failureOf(error), settled), error };
  }
  return undefined;
}
