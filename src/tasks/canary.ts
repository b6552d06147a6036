import { type Environment, isDirect } from '../config/project.js';
import { accessFailure, deniedOf } from '../delivery/access.js';
import { podsAt } from '../delivery/canary/objects.js';
import { accessToRun, type Canary, objectsOf, planCanaries, refusalOf } from '../delivery/canary/plan.js';
import { removeCanaries } from '../delivery/canary/remove.js';
import { httpChecksOf, runCanaries } from '../delivery/canary/stages.js';
import { keyOf, nameOf, type ObjectRef, refOf } from '../kubernetes/objects/object.js';
import { contentHash } from '../system/data.js';
import { type Failure, ShipError } from '../system/errors.js';
import { count, formatDuration, someOf } from '../system/quantities.js';
import type { Configured } from './apply.js';
import type { Intent } from './context.js';
import { targetIn } from './delivery.js';
import { type BuiltInTask, cautionsOf, type RunStep } from './roles.js';
import type { Values } from './values.js';

/** What runs, and a hash of the pods and configuration that passed. */
export type Canaries = { canaries: { objects: ObjectRef[]; passed?: string } };

type Inputs = Pick<Values, 'changes' | 'manifests'> & Partial<Configured & Canaries>;
type Plan = {
  canaries: Canary[];
  outputs: Canaries;
  earlier: ObjectRef[];
  lines: string[];
  warnings: string[];
  refusal?: Failure;
};

/** With `canary`: tries the release on a few pods. */
export const canary: BuiltInTask<Inputs, Plan, Canaries> = {
  name: 'canary',
  needs: ['changes', 'manifests'],
  // Its own output too: it is repeated where the branch has moved before the commit.
  wants: ['configured', 'canaries'],
  gives: ['canaries'],
  roles: {
    ...{ access: ['cluster-read', 'cluster-write', 'pods', 'checks'], lock: true, withoutAccess: 'skip' },
    ...{ changes: 'other', temporary: true, internal: true, addedAt },
  },

  async plan({ changes: all, manifests, configured = [], canaries: earlier = { objects: [] } }, context) {
    const { canary: stages = [], verify, unchecked } = context.project.environment;
    const target = await targetIn(context);
    const applied = new Set(configured.map(keyOf));
    const changes = all.filter((change) => !applied.has(keyOf(change)));
    const objects = manifests.map(({ object }) => object);
    const release = { changes, objects, stages, earlier: earlier.objects };
    const { canaries, needless, blocked, capped } = await planCanaries(release, target);
    const skipped = [...blocked, ...needless];
    const warnings = [
      ...blocked.map((line) => `no canary for ${line}`),
      ...capped.map((line) => `the canary of ${line}`),
    ];

    const made = objectsOf(canaries);
    const outputs = { canaries: { objects: made.map(refOf), passed: contentHash(made) } };
    const denied = await deniedOf(target.cluster, accessToRun(canaries), context);
    const refusal = denied.length > 0 ? accessFailure(denied, target.cluster.identity.context) : undefined;
    const lines = canaries.map((one) => {
      const sizes = stages.map(
        (stage) => `${count(podsAt(stage, one.replicas, one.mostPods), 'pod')} for ${formatDuration(stage.forMs)}`,
      );
      const copies = one.copies.length > 0 ? [`with ${someOf(one.copies.map(nameOf))}`] : [];
      const isEarly = !one.withheld && httpChecksOf(one, verify, target.release.namespace).length > 0;
      const early = isEarly ? ["it gets requests before the http checks, as it needs its Service's labels"] : [];
      return [`${nameOf(one.deployment)}: ${sizes.join(', then ')}`, ...copies, ...early, ...one.notes].join('; ');
    });
    const plan = { canaries, outputs, earlier: earlier.objects, lines, warnings, refusal };
    const failure = unchecked === 'fail' ? refusalOf(blocked) : undefined;
    if (failure) return { plan, predicted: { canaries: earlier }, failure };
    const skip = (why: string) => ({ plan, predicted: { canaries: earlier }, skip: why, cautions: warnings });
    if (canaries.length === 0) return skip(skipped.length > 0 ? someOf(skipped, 3) : 'no change to the pods');
    if (earlier.passed === outputs.canaries.passed) return skip('it has passed');
    return {
      plan,
      predicted: outputs,
      summary: `would try ${someOf(canaries.map(({ of }) => of))} first`,
      details: [...lines, ...needless.map((line) => `no canary for ${line}`)].join('\n'),
      cautions: [...warnings, ...cautionsOf([refusal], context)],
    };
  },

  async run({ canaries, outputs, earlier, warnings, refusal }, context) {
    if (refusal) throw new ShipError(refusal);
    const { canary: stages = [], verify } = context.project.environment;
    const target = await targetIn(context);
    for (const warning of warnings) context.warn(warning);
    await removeCanaries(earlier, target);
    await context.save(outputs.canaries.objects);
    await runCanaries(canaries, stages, verify, target);
    return outputs;
  },

  summarize: (_outputs, { lines }) =>
    (lines.length === 1 ? lines : [`${lines.length} canaries passed`, ...lines]).join('\n'),

  async undo(saved, context) {
    const removed = await removeCanaries(saved as ObjectRef[], await targetIn(context));
    if (removed.length > 0) context.undid(`removed the canary: ${someOf(removed)}`);
  },
};

/** Just before the commit, unless a step that may be a migration comes after that, or the run may end there. */
function addedAt(steps: readonly RunStep[], environment: Environment, { action }: Intent): number {
  const giving = (value: string) => steps.findIndex(({ task }) => task.gives.includes(value));
  const [validated, committed, applied] = [giving('changes'), giving('commit'), giving('applied')];
  if (!environment.canary || !isDirect(environment) || action === 'rollback' || validated < 0 || applied < validated)
    return -1;
  const isNext = committed > validated && committed === applied - 1;
  return isNext && !environment.git?.pullRequest ? committed : applied;
}
