import { foreignCommits } from '../git/errors.js';
import type { FileEdit, ManifestBranch, Proposal, ShipCommit } from '../git/repositories.js';
import { referenceOf } from '../image/image.js';
import { diffFiles } from '../manifests/diff.js';
import { Stale } from '../pipeline/task.js';
import { Superseded } from '../release/order.js';
import { ShipError } from '../system/errors.js';
import type { Json } from '../system/json.js';
import { count } from '../system/quantities.js';
import { short } from '../system/sha.js';
import type { Context, ReadContext, Task } from './context.js';
import type { Values } from './values.js';

type Inputs = Pick<Values, 'source' | 'edits'> &
  Partial<Pick<Values, 'images' | 'changes' | 'sboms' | 'signed' | 'restores'>>;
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

export const commit: Task<Inputs, Plan, Outputs> = {
  name: 'commit',
  needs: ['source', 'edits'],
  // Nothing is committed before it is validated and signed.
  wants: ['images', 'changes', 'sboms', 'signed', 'restores'],
  gives: ['commit', 'pullRequest'],

  async plan({ source, edits: { tip = source.head, files }, images = [], changes = [], restores }, context) {
    const skipped = (skip: string) => ({ plan: null, predicted: NOTHING, skip });
    const reader = await context.branch();
    if (!reader) return skipped('the environment has no `git`, so the bump stays in memory');
    if (source.dirty) return skipped('a release with uncommitted changes is never committed');
    const { release, name: environment, git } = context.project.environment;
    const references = Object.fromEntries(images.map((image) => [image.name, referenceOf(image)]));
    const trailers: ShipCommit = { release, environment, source: source.commit, images: references };
    if (restores !== undefined) trailers.rollback = true;

    const proposal = git?.pullRequest ? await reader.proposal(trailers, context) : undefined;
    const branch = await reader.describe();
    const lines = changes.map(({ action, kind, name }) => `${action} ${kind}/${name}`);
    const plan = { branch, tip, files, trailers, changes: lines, proposal };
    if (files.length === 0) {
      if (!proposal || !(await isOutdated(proposal, trailers, context))) return skipped('the manifests are up to date');
      return { plan, predicted: NOTHING, summary: `would close any pull request from ${proposal.branch}` };
    }
    if (proposal?.own) await checkOrder(proposal.own, trailers, context);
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
    const { files, changes, proposal } = plan;
    const [branch, call] = [await branchOf(context), { signal: context.signal }];
    if (proposal && files.length === 0) {
      const closed = await branch.withdraw(proposal, call);
      if (closed) context.warn(`closed ${closed}: the manifests already hold a newer release`);
      return NOTHING;
    }
    const sha = await branch.prepare(plan.tip, files, plan.trailers);
    if (proposal) {
      const proposed = await branch.propose(sha, proposal, { changes, diff: diffFiles(files) }, call);
      if (proposed !== 'tip-moved') return { commit: proposed.sha, pullRequest: proposed.url };
    } else {
      await context.save({ sha });
      if ((await branch.publish(sha, call)) === 'published') return { commit: sha, pullRequest: null };
    }
    throw new Stale(`${plan.branch} has moved`, ['bump', 'validate']);
  },

  summarize({ commit, pullRequest }, plan) {
    if (!commit) return 'the manifests are up to date';
    return pullRequest ? `${short(commit)} waits in ${pullRequest}` : `committed ${short(commit)} to ${plan?.branch}`;
  },

  undo: revertSaved,
};

export async function revertSaved(saved: Json, context: Context): Promise<void> {
  const sha = savedCommit(saved);
  const branch = await branchOf(context);
  const revert = await branch.revert(sha, context.undoCause ?? 'failed', { signal: context.signal });
  if (revert) context.undid(`reverted commit ${short(sha)} with ${short(revert)} on ${await branch.describe()}`);
}

async function checkOrder(proposed: ShipCommit, wanted: ShipCommit, context: ReadContext): Promise<void> {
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

async function branchOf(context: Context): Promise<ManifestBranch> {
  const branch = await context.branch();
  if (branch) return branch;
  throw new ShipError({
    reason: 'NoBranch',
    message: 'An earlier run made a commit, but the environment no longer has `git`',
    remedy: 'Put `git` back in ship.yaml, then run again.',
  });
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
