import { refOfChange } from '../delivery/change.js';
import type { Release } from '../delivery/delivery.js';
import { describeChanges, summarizeChanges } from '../delivery/describe.js';
import { isEphemeral } from '../kubernetes/objects/hooks.js';
import { keyOf, nameOf } from '../kubernetes/objects/object.js';
import type { Subject } from '../rollout/verdict.js';
import { someOf } from '../system/quantities.js';
import type { ReadContext } from './context.js';
import { COMMIT_ONLY, commitsOnly, deliveryOf } from './delivery.js';
import type { BuiltInTask } from './roles.js';
import type { Values } from './values.js';

export type ApplyInputs = Pick<Values, 'changes' | 'standing' | 'manifests' | 'images' | 'edits'> &
  Partial<Pick<Values, 'source' | 'commit'> & Configured>;
export type Configured = { configured: Subject[] };

/** `through` names the controller that applies it. */
export type ApplyPlan = Release & { through?: string };

export async function planApply(release: Release, context: ReadContext) {
  const writes = release.changes.filter(
    ({ action, hook, object }) => action !== 'delete' && !(hook && (isEphemeral(hook) || !object)),
  );
  const through = (await deliveryOf(context)).controller;
  // A controller may have applied the user's own commit already, which then has yet to be proven.
  const isIdle = release.changes.length === 0 && !through;
  return {
    plan: { ...release, through },
    subjects: [...release.standing, ...writes.map(refOfChange)],
    skip: commitsOnly(context) ? COMMIT_ONLY : isIdle ? 'nothing to change' : undefined,
    summary: `${summarizeChanges(release.changes)}${through ? `, by ${through}` : ''}`,
    // A preview has its own diffs.
    details: () => (context.intent.action === 'preview' ? '' : describeChanges(release.changes)),
  };
}

export function summarizeApply(_outputs: unknown, { changes, through }: ApplyPlan): string {
  if (through) return `${through} has the commit`;
  const written = changes.filter(({ object }) => object);
  return written.length > 0 ? someOf(written.map(nameOf), 3) : 'nothing to write';
}

/** Applies server-side, or hands over to Helm, Argo CD or Flux. */
export const apply: BuiltInTask<ApplyInputs, ApplyPlan, Pick<Values, 'applied'>> = {
  name: 'apply',
  needs: ['changes', 'standing', 'manifests', 'images', 'edits'],
  wants: ['source', 'commit', 'configured'],
  gives: ['applied'],
  roles: { access: ['cluster-read', 'cluster-write'], lock: true, changes: 'cluster', withoutAccess: 'skip' },
  async plan({ changes, standing, configured = [], ...release }, context) {
    const done = new Set(configured.map(keyOf));
    const rest = {
      changes: changes.filter((change) => !done.has(keyOf(change))),
      standing: [...standing, ...configured],
    };
    const { subjects, ...planned } = await planApply({ ...release, ...rest }, context);
    return { ...planned, predicted: { applied: subjects } };
  },
  run: async (release, context) => ({ applied: await (await deliveryOf(context)).apply(release, context.save) }),
  summarize: summarizeApply,
};
