import type { UserStep } from '../../config/pipeline-file.js';
import { awaitLeftJob, findJobRun, readStepJob, runJob, withVariables } from '../../delivery/apply/job.js';
import { type KubeObject, keyOf, nameOf, refOf } from '../../kubernetes/objects/object.js';
import { hashOf } from '../../kubernetes/objects/ownership-labels.js';
import type { Context } from '../context.js';
import { targetIn } from '../delivery.js';
import type { BuiltInTask } from '../roles.js';
import { RELEASE_FACTS, type ReleaseFacts, stepEnvironment } from '../step-variables.js';
import type { Values } from '../values.js';
import { undoCommand } from './run.js';

type Outputs = Partial<Pick<Values, 'inventory'>>;
type Plan = { job: KubeObject; facts: ReleaseFacts; outputs: Outputs };

export function jobStep(step: UserStep, file: string): BuiltInTask<ReleaseFacts & Outputs, Plan, Outputs> {
  async function jobTarget(context: Context) {
    const target = await targetIn(context);
    return { ...target, deadlineMs: step.timeout ?? target.deadlineMs };
  }
  return {
    name: step.name,
    needs: ['images'],
    wants: [...RELEASE_FACTS, 'inventory'],
    gives: ['inventory'],
    roles: {
      withoutAccess: 'skip',
      async whenAbandoned(context) {
        const target = await jobTarget(context);
        await awaitLeftJob(await readStepJob(file, [], context.project, target), !step.irreversible, target);
      },
    },

    async plan({ inventory, ...facts }, context) {
      const [target, { record }] = await Promise.all([targetIn(context), context.past()]);
      const job = await readStepJob(file, facts.images ?? [], context.project, target);
      const item = { ...refOf(job), ran: hashOf(job), step: step.name };
      const outputs = inventory
        ? { inventory: [...inventory.filter((other) => keyOf(other) !== keyOf(job)), item] }
        : {};
      const skip = (await findJobRun(job, record.inventory, target))
        ? `${nameOf(job)} has already run with this spec`
        : undefined;
      return { plan: { job, facts, outputs }, predicted: outputs, skip, summary: `would run ${nameOf(job)}` };
    },

    async run({ job, facts, outputs }, context) {
      if (step.undo) await context.save(facts);
      await runJob(
        withVariables(job, await stepEnvironment(facts, context)),
        !step.irreversible,
        await jobTarget(context),
      );
      return outputs;
    },

    summarize: (_outputs, { job }) => `${nameOf(job)} completed`,
    undo: undoCommand(step),
  };
}
