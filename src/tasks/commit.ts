import { ShipError } from '../failure/error.js';
import type { FileEdit, ManifestBranch, ShipCommit } from '../git/repositories.js';
import { referenceOf } from '../image/image.js';
import { type Json, Stale } from '../pipeline/task.js';
import { count } from '../text/quantities.js';
import type { Context, Task } from './context.js';
import type { Values } from './values.js';

type Inputs = Pick<Values, 'source' | 'edits'> & Partial<Pick<Values, 'images' | 'changes' | 'sboms' | 'signed'>>;
type Plan = { branch: string; tip: string; files: FileEdit[]; trailers: ShipCommit } | null;

export const commit: Task<Inputs, Plan, Pick<Values, 'commit'>> = {
  name: 'commit',
  needs: ['source', 'edits'],
  // Nothing is committed before it is validated and signed.
  wants: ['images', 'changes', 'sboms', 'signed'],
  gives: ['commit'],

  async plan({ source, edits: { tip = source.head, files }, images = [] }, context) {
    const predicted = { commit: null };
    const skipped = (skip: string) => ({ plan: null, predicted, skip });
    const reader = await context.branch();
    if (!reader) return skipped('the environment has no `git`, so the bump stays in memory');
    if (files.length === 0) return skipped('the manifests are up to date');
    if (source.dirty) return skipped('a release with uncommitted changes is never committed');
    const { release, name: environment } = context.project.environment;
    const references = Object.fromEntries(images.map((image) => [image.name, referenceOf(image)]));
    const trailers = { release, environment, source: source.commit, images: references };
    const branch = await reader.describe();
    return {
      plan: { branch, tip, files, trailers },
      predicted,
      summary: `would commit ${count(files.length, 'file')} to ${branch}`,
      details: await reader.message(trailers),
    };
  },

  async run(plan, context) {
    if (!plan) return { commit: null };
    const branch = await branchOf(context);
    const sha = await branch.prepare(plan.tip, plan.files, plan.trailers);
    await context.save({ sha });
    if ((await branch.publish(sha, { signal: context.signal })) === 'tip-moved')
      throw new Stale(`${plan.branch} has moved`, ['bump', 'validate']);
    return { commit: sha };
  },

  summarize: ({ commit }, plan) => `committed ${commit?.slice(0, 12)} to ${plan?.branch}`,

  async undo(saved, context) {
    const sha = savedCommit(saved);
    const branch = await branchOf(context);
    const revert = await branch.revert(sha, context.undoCause ?? 'failed', { signal: context.signal });
    if (revert)
      context.undid(`reverted commit ${sha.slice(0, 12)} with ${revert.slice(0, 12)} on ${await branch.describe()}`);
  },
};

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
