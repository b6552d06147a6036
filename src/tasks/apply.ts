import { deliveryOf } from '../delivery/choose.js';
import type { Release } from '../delivery/delivery.js';
import { describeChanges, summarizeChanges } from '../delivery/describe.js';
import { comesBeforeWorkloads } from '../delivery/phases.js';
import { keyOf, nameOf } from '../kubernetes/objects/object.js';
import type { Subject } from '../rollout/verdict.js';
import { someOf } from '../system/quantities.js';
import type { Context, ReadContext, Task } from './context.js';
import type { Values } from './values.js';

type Inputs = Pick<Values, 'changes' | 'standing' | 'manifests' | 'images' | 'edits'> &
  Partial<Pick<Values, 'source' | 'commit' | 'sboms' | 'signed'> & Configured>;
type Configured = { configured: Subject[] };

export const handoverOf = async ({ project }: ReadContext) => (await deliveryOf(project.environment)).handover;
export const COMMIT_ONLY = 'this environment only commits';

/** `through` names the controller that applies it. */
type Plan = Release & { through?: string };

async function plan(release: Release, context: ReadContext) {
  const writes = release.changes.filter(({ action }) => action !== 'delete');
  const handover = await handoverOf(context);
  const through = handover?.controller?.name;
  // A controller may have applied the user's own commit already, which then has yet to be proven.
  const idle = !handover ? COMMIT_ONLY : release.changes.length === 0 && !through ? 'nothing to change' : undefined;
  const subjects = writes.map(({ apiVersion, kind, namespace, name }) => ({ apiVersion, kind, namespace, name }));
  return {
    plan: { ...release, through },
    subjects: [...release.standing, ...subjects],
    skip: idle,
    summary: `${summarizeChanges(release.changes)}${through ? `, by ${through}` : ''}`,
    details: () => describeChanges(release.changes),
  };
}

const run = async (release: Release, context: Context) =>
  (await (await handoverOf(context))?.apply(release, context)) ?? [];

const shared = {
  summarize(_outputs: unknown, { changes, through }: Plan) {
    if (through) return `${through} has the commit`;
    const written = changes.filter(({ object }) => object);
    return written.length > 0 ? someOf(written.map(nameOf), 3) : 'nothing to write';
  },
  undo: async (saved: Parameters<Context['save']>[0], context: Context) =>
    (await handoverOf(context))?.undo(saved, context),
};

export const apply: Task<Inputs, Plan, Pick<Values, 'applied'>> = {
  name: 'apply',
  needs: ['changes', 'standing', 'manifests', 'images', 'edits'],
  wants: ['source', 'commit', 'sboms', 'signed', 'configured'],
  gives: ['applied'],
  async plan({ changes, standing, configured = [], ...release }, context) {
    const done = new Set(configured.map(keyOf));
    const rest = {
      changes: changes.filter((change) => !done.has(keyOf(change))),
      standing: [...standing, ...configured],
    };
    const { subjects, ...planned } = await plan({ ...release, ...rest }, context);
    return { ...planned, predicted: { applied: subjects } };
  },
  run: async (release, context) => ({ applied: await run(release, context) }),
  ...shared,
};

/** The part of `apply` that goes ahead of a Job: namespaces, accounts and configuration. */
export const configure: Task<Inputs, Plan, Configured> = {
  name: 'configure',
  needs: ['changes', 'manifests', 'images', 'edits'],
  wants: ['commit', 'sboms', 'signed'],
  gives: ['configured'],
  async plan({ changes, ...release }, context) {
    const early = changes.filter((change) => change.object && comesBeforeWorkloads(change));
    const { subjects, ...planned } = await plan({ ...release, changes: early, standing: [] }, context);
    return { ...planned, predicted: { configured: subjects } };
  },
  run: async (release, context) => ({ configured: await run(release, context) }),
  ...shared,
};
