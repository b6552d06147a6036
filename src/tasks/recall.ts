import { isDirect } from '../config/project.js';
import { moveAliases } from '../image/access.js';
import { type KubeObject, nameOf } from '../kubernetes/objects/object.js';
import { otherEnvironment } from '../release/environment.js';
import {
  numberedHistory,
  objectsToRestore,
  type Rollback,
  rollbackTarget,
  rollbackTargetInGit,
} from '../release/history.js';
import { releaseNameOf } from '../release/order.js';
import type { Revision } from '../release/record.js';
import { undoMarker } from '../release/undo-marker.js';
import { type Failure, Halt, ShipError } from '../system/errors.js';
import { short, someOf } from '../system/quantities.js';
import type { ReadContext } from './context.js';
import { branchOf, deliveryOf, targetIn } from './delivery.js';
import type { BuiltInTask } from './roles.js';
import type { Values } from './values.js';

type Outputs = Pick<Values, 'source' | 'images' | 'restores'> & Partial<Pick<Values, 'recorded'>>;

/** Starts `ship undo`: an earlier release takes the place of the checkout, whose state must not hold up an undo. */
export const recall: BuiltInTask<Record<never, never>, { outputs: Outputs; refusal?: Failure }, Outputs> = {
  name: 'recall',
  needs: [],
  gives: ['source', 'images', 'restores', 'recorded'],
  roles: { lock: true, internal: true },

  async plan(_inputs, context) {
    const { intent, project } = context;
    const rollback = intent.action === 'rollback' ? intent : { allowIrreversible: false };
    const { where, refusal: denied } = await (await deliveryOf(context)).preflight({ writes: true, checks: [] });
    const refusal = (await otherEnvironment((await context.past()).record, context)) ?? denied;
    const {
      number,
      source: commit,
      dirty = false,
      images,
      objects,
    } = await (isDirect(project.environment) ? fromRecord : fromGit)(rollback, context);
    const outputs = {
      source: { head: commit, commit, dirty },
      images,
      restores: number,
      recorded: objects?.map((object) => ({ object })),
    };
    return {
      plan: { outputs, refusal },
      predicted: outputs,
      summary: [`release ${number} (${short(commit)})`, where].filter(Boolean).join(' to '),
      cautions: refusal && [`an undo would be refused: ${refusal.message}`],
    };
  },

  async run({ outputs, refusal }, { project }) {
    if (refusal) throw new ShipError(refusal);
    if (!isDirect(project.environment)) await undoMarker(project).write(outputs.restores);
    return outputs;
  },

  // An alias must not go on naming the release that was taken back.
  whenFinal: moveAliases,
};

type Recalled = Pick<Revision, 'number' | 'source' | 'dirty' | 'images'> & { objects?: KubeObject[] };

async function fromRecord(rollback: Rollback, context: ReadContext): Promise<Recalled> {
  const [past, { cluster, release }] = await Promise.all([context.past(), targetIn(context)]);
  const target = rollbackTarget(past, rollback);
  if (!target) {
    const objects = someOf(past.record.inventory.map(nameOf), 8);
    const what = past.rolledBack
      ? 'what was there before the first release is back'
      : `would take back the first release, of ${objects}`;
    throw Object.assign(new Halt(what), { acted: true });
  }
  return { ...target, objects: await objectsToRestore(cluster, release, past.record, target) };
}

/** Where the push is the deploy, only ship's own part goes back: the images. */
async function fromGit(rollback: Rollback, context: ReadContext): Promise<Recalled> {
  const history = await numberedHistory(await branchOf(context), releaseNameOf(context.project.environment));
  const good = history.filter(({ reverted }) => !reverted);
  const noted = await undoMarker(context.project).read();
  return rollbackTargetInGit(good, {
    ...rollback,
    to: rollback.to ?? (good.at(-1)?.restores === noted ? noted : undefined),
  });
}
