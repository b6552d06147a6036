import { isDirect } from '../../config/project.js';
import { releaseNameOf } from '../../release/order.js';
import { type Failure, Unseen } from '../../system/errors.js';
import { inOrder } from '../order.js';
import { conclude, type Performed } from '../perform.js';
import { OTHER_FAILED, stepOfRelease } from '../result.js';
import { type Settling, whyKept } from '../settle.js';
import type { Member } from './member.js';

const UNREACHABLE = ['UnknownContext', 'Unreachable', 'CertificateRejected', 'NotKubernetes'];

/** `stopped` is why the run did not get to its end. */
type Ending = { stopped: unknown; mayUndo: boolean; isUndo: boolean };

/** Does what follows each final release, and undoes the others in the reverse of their order. */
export async function concludeAll(all: readonly Member[], { stopped, mayUndo, isUndo }: Ending): Promise<void> {
  const open = all.filter(({ performed }) => !performed);
  for (const { run, error } of open) if (stopped && !error && !run.session.final) run.runner.stop('', stopped);

  const failed = open.filter(({ run, error }) => error && !run.session.final);
  const lasting = failed.filter(({ run, changes }) => changes && whyKept(run, true));
  const settlings = new Map(
    failed.map((member): [Member, Settling] => [
      member,
      // One that never started has only its part of the commit to take back.
      member.state === 'waiting' ? { mayUndo: true } : { mayUndo, kept: keptBy(lasting, member) },
    ]),
  );
  const undone = [...settlings].flatMap(([member, settling]) =>
    settling.kept || whyKept(member.run, settling.mayUndo) ? [] : member.project.environment,
  );
  // Under a controller a revert is itself a rollout, so it must not come sooner for sharing a commit with others.
  const [direct, pushed] = [true, false].map((kind) =>
    undone.filter((one) => isDirect(one) === kind).map(releaseNameOf),
  );

  async function end(member: Member): Promise<void> {
    member.run.joint.undoneWith = isDirect(member.project.environment) ? direct : pushed;
    const performed = await conclude(member.run, settlings.get(member) ?? { mayUndo });
    member.performed = await asPart(member, performed);
    member.row.end(stepOfRelease(member.performed.result));
  }
  for (const { row, performed } of all) if (performed) row.end(stepOfRelease(performed.result));
  await inOrder(open, end, { reverse: Boolean(stopped) !== isUndo });
}

/** Why `member` stays along with one of those that do. */
function keptBy(lasting: readonly Member[], member: Member): Failure | undefined {
  const unseen = lasting.find(({ error }) => error instanceof Unseen);
  const keeper = unseen ?? lasting.find(({ needs }) => needs.includes(member));
  const why = keeper && whyKept(keeper.run, true);
  const which = unseen ? 'ship could not look at' : 'needs it and has run an irreversible step';
  return why && { ...why, message: `it stays with ${keeper.label}, which ${which}` };
}

/** One that was stopped before it changed anything was never started, and gets no line in its history. */
async function asPart({ run, state, project, isCause }: Member, { result, error }: Performed): Promise<Performed> {
  const { failure, outcome } = result;
  const wasStopped = !isCause && (failure?.reason === OTHER_FAILED || failure?.reason === 'Interrupted');
  if (wasStopped && !run.session.final && (outcome === 'failed' || (outcome === 'undone' && state === 'waiting'))) {
    await run.session.forget().catch(() => {});
    return { result: { ...result, outcome: 'skipped', release: undefined, failure: undefined, undo: undefined } };
  }
  // It was proven anew, with all of its steps.
  if (outcome === 'unchanged' && run.session.revision) return { result: { ...result, outcome: 'deployed' }, error };
  if (!failure || failure.file || !UNREACHABLE.includes(failure.reason) || (await isUp(run))) return { result, error };
  const remedy = `${failure.remedy ?? ''}${project.environment.cluster ? ' To go on without it, name the others with --cluster.' : ''}`;
  return { result: { ...result, failure: { ...failure, remedy, ...project.entry?.contextAt } }, error };
}

// A registry's failure has the same reasons.
export const isUp = ({ clients }: Member['run']) =>
  clients.past().then(
    () => true,
    () => false,
  );
