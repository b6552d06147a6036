import type { UserStep } from '../config/pipeline-file.js';
import { findJobRun, readStepJob, runJob, withVariables } from '../delivery/apply/job.js';
import { type KubeObject, keyOf, nameOf, refOf } from '../kubernetes/objects/object.js';
import { hashOf } from '../kubernetes/objects/ownership-labels.js';
import type { Task } from './context.js';
import { undoCommand } from './run-step.js';
import { RELEASE_FACTS, type ReleaseFacts, stepEnvironment } from './step-environment.js';
import type { Values } from './values.js';

type Outputs = Partial<Pick<Values, 'inventory'>>;
type Plan = { job: KubeObject; facts: ReleaseFacts; outputs: Outputs };

export function jobStep(step: UserStep, file: string): Task<ReleaseFacts & Outputs, Plan, Outputs> {
  return {
    name: step.name,
    needs: ['images'],
    wants: [...RELEASE_FACTS, 'inventory'],
    gives: [],

    async plan({ inventory, ...facts }, context) {
      const job = await readStepJob(file, facts.images ?? [], context);
      const item = { ...refOf(job), ran: hashOf(job), step: step.name };
      const outputs = inventory
        ? { inventory: [...inventory.filter((other) => keyOf(other) !== keyOf(job)), item] }
        : {};
      const skip = (await findJobRun(job, context)) ? `${nameOf(job)} has already run with this spec` : undefined;
      return { plan: { job, facts, outputs }, predicted: outputs, skip, summary: `would run ${nameOf(job)}` };
    },

    async run({ job, facts, outputs }, context) {
      if (step.undo) await context.save(facts);
      const deadlineMs = step.timeout ?? context.project.environment.deadlineMs;
      await runJob(
        withVariables(job, await stepEnvironment(facts, context)),
        { deadlineMs, stoppable: !step.irreversible },
        context,
      );
      return outputs;
    },

    summarize: (_outputs, { job }) => `${nameOf(job)} completed`,
    undo: undoCommand(step),
  };
}
