import { writeTimeoutOf } from '../config/project.js';
import { foreignCommits } from '../git/errors.js';
import type { FileEdit, Proposal, ShipCommit } from '../git/repositories.js';
import { referenceOf } from '../image/image.js';
import { diffFiles } from '../manifests/diff.js';
import { Stale } from '../pipeline/task.js';
import { releaseNameOf, Superseded } from '../release/order.js';
import { withTimeout } from '../system/abort.js';
import type { Json } from '../system/data.js';
import { ShipError } from '../system/errors.js';
import type { PushCall } from '../system/logger.js';
import { count, short } from '../system/quantities.js';
import type { Context, ReadContext } from './context.js';
import { branchOf, isFollowed } from './delivery.js';
import type { BuiltInTask } from './roles.js';
import type { Values } from './values.js';

type Inputs = Pick<Values, 'source' | 'edits'> & Partial<Pick<Values, 'images' | 'changes'>>;
type Outputs = Pick<Values, 'commit' | 'pullRequest'>;
/** With a `proposal` and no `files`, its pull request is closed. */
type Plan = {
  branch: string;
  tip: string;
  files: FileEdit[];
  trailers: ShipCommit;
  changes: string[];
  proposal?: Proposal;
} | null;

const NOTHING = { commit: null, pullRequest: null };

/** Commits the edits, and pushes or opens a pull request. */
export const commit: BuiltInTask<Inputs, Plan, Outputs> = {
  name: 'commit',
  needs: ['source', 'edits'],
  wants: ['images', 'changes'],
  gives: ['commit', 'pullRequest'],
  roles: { access: ['git-push'], lock: true, changes: 'git', carries: ['commit'] },

  async plan({ source, edits: { tip = source.head, files }, images = [], changes = [] }, context) {
    const skipped = (skip: string) => ({ plan: null, predicted: NOTHING, skip });
    const reader = await context.branch();
    if (!reader) return skipped('the environment has no `git`, so the bump stays in memory');
    if (source.dirty) return skipped('a release with uncommitted changes is never committed');
    const { git } = context.project.environment;
    const trailers = await trailersOf({ source, images }, context);
    const proposal = git?.pullRequest ? await reader.proposal(trailers, context) : undefined;
    const branch = await reader.describe();
    const lines = changes.map(({ action, kind, name }) => `${action} ${kind}/${name}`);
    const plan = { branch, tip, files, trailers, changes: lines, proposal };
    if (context.jointCommit?.sha()) return { plan, predicted: NOTHING };
    if (files.length === 0) {
      if (!proposal || !(await isOutdated(proposal, trailers, context))) return skipped('the manifests are up to date');
      return { plan, predicted: NOTHING, summary: `would close any pull request from ${proposal.branch}` };
    }
    if (proposal?.own) await checkProposed(proposal.own, trailers, context);
    const what = count(files.length, 'file');
    return {
      plan,
      predicted: NOTHING,
      summary: proposal
        ? `would propose ${what} to ${branch} from ${proposal.branch}`
        : `would commit ${what} to ${branch}`,
      details: await reader.message(trailers, files),
      cautions: proposal?.foreign.length ? [foreignCommits(proposal).message] : [],
    };
  },

  async run(plan, context) {
    if (!plan) return NOTHING;
    if (context.jointCommit) return { commit: await context.jointCommit.make(context), pullRequest: null };
    const { files, changes, proposal } = plan;
    const branch = await branchOf(context);
    if (proposal && files.length === 0) {
      const closed = await withinDeadline(context, (call) => branch.withdraw(proposal, call));
      if (closed) context.warn(`closed ${closed}: the manifests already hold a newer release`);
      return NOTHING;
    }
    const sha = await branch.prepare(plan.tip, files, plan.trailers);
    if (proposal) {
      const proposed = await withinDeadline(context, (call) =>
        branch.propose(sha, proposal, { changes, diff: diffFiles(files) }, call),
      );
      if (proposed !== 'tip-moved') return { commit: proposed.sha, pullRequest: proposed.url };
    } else {
      await context.save({ sha });
      if ((await withinDeadline(context, (call) => branch.publish(sha, call))) === 'published')
        return { commit: sha, pullRequest: null };
    }
    throw new Stale(`${plan.branch} has moved`, 'edits');
  },

  summarize({ commit, pullRequest }, plan) {
    if (!commit) return 'the manifests are up to date';
    return pullRequest ? `${short(commit)} waits in ${pullRequest}` : `committed ${short(commit)} to ${plan?.branch}`;
  },

  undo: revertSaved,
};

export async function trailersOf(
  { source, images = [] }: Pick<Inputs, 'source' | 'images'>,
  context: ReadContext,
): Promise<ShipCommit> {
  const references = Object.fromEntries(images.map((image) => [image.name, referenceOf(image)]));
  const trailers: ShipCommit = {
    ...releaseNameOf(context.project.environment),
    source: source.commit,
    images: references,
  };
  if (context.intent.action === 'rollback') trailers.rollback = true;
  if (isFollowed(context) && (await context.application()).needsCi) trailers.needsCi = true;
  if (context.irreversible().length > 0) trailers.irreversible = context.irreversible();
  return trailers;
}

export async function revertSaved(saved: Json, context: Context): Promise<void> {
  const sha = savedCommit(saved);
  const branch = await branchOf(context);
  const only = [releaseNameOf(context.project.environment), ...(context.undoneWith ?? [])];
  const revert = await withinDeadline(context, (call) =>
    branch.revert(sha, context.undoCause ?? 'failed', { ...call, only }),
  );
  if (revert) context.undid(`reverted commit ${short(sha)} with ${short(revert)} on ${await branch.describe()}`);
}

async function checkProposed(proposed: ShipCommit, wanted: ShipCommit, context: ReadContext): Promise<void> {
  if (context.options.retry || wanted.rollback) return;
  const [theirs, ours] = [proposed, wanted].map(({ source }) => source.slice(0, 12));
  const newer = await (await context.source()).descends(proposed.source, wanted.source);
  if (newer)
    throw new Superseded(`${theirs} is already proposed, and is newer than ${ours}; --retry proposes this one anyway`);
  if (newer === undefined) context.warn(`cannot tell whether ${theirs}, which is proposed, is newer than ${ours}`);
}

/** Whether merging it would replace this release with an older one. A rollback was asked for, and is meant to. */
async function isOutdated({ own, foreign }: Proposal, wanted: ShipCommit, context: ReadContext): Promise<boolean> {
  if (!own || own.rollback || foreign.length > 0) return false;
  return (await (await context.source()).descends(wanted.source, own.source)) === true;
}

function savedCommit(saved: Json): string {
  const sha = typeof saved === 'object' && saved !== null && 'sha' in saved ? saved.sha : undefined;
  if (typeof sha === 'string' && /^[0-9a-f]{40,64}$/.test(sha)) return sha;
  throw new ShipError({
    reason: 'RecordDamaged',
    message: "The release's record does not name the commit to revert",
    remedy: "Find ship's commit with `git log --grep Ship-Release`, and revert it.",
  });
}

export function withinDeadline<Value>(context: Context, work: (call: PushCall) => Promise<Value>): Promise<Value> {
  const deadlineMs = writeTimeoutOf(context.project.environment);
  // Twice, since a push that got no answer is followed by a look at the branch.
  return withTimeout(2 * deadlineMs, context, ({ signal }) => work({ signal, deadlineMs }));
}
