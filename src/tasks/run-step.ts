import type { UserStep } from '../config/pipeline-file.js';
import type { Json } from '../system/json.js';
import type { Context, Task } from './context.js';
import { RELEASE_FACTS, type ReleaseFacts, stepEnvironment } from './step-environment.js';
import { runUserCommand } from './user-command.js';

export type FactsPlan = { facts: ReleaseFacts };

/** The undo of a `run` or `job` step. Its command comes from the pipeline; the record holds only the release's facts. */
export function undoCommand({ name, undo }: UserStep) {
  return (
    undo &&
    (async (saved: Json, context: Context) => {
      await runUserCommand(undo, await stepEnvironment(saved as ReleaseFacts, context), context);
      context.undid(`ran the undo of ${name}`);
    })
  );
}

export function runStep(step: UserStep, command: string[]): Task<ReleaseFacts, FactsPlan, Record<never, never>> {
  return {
    name: step.name,
    needs: [],
    wants: RELEASE_FACTS,
    gives: [],
    plan: async (facts) => ({ plan: { facts }, predicted: {}, summary: `would run ${command.join(' ')}` }),
    async run({ facts }, context) {
      if (step.undo) await context.save(facts);
      await runUserCommand(command, await stepEnvironment(facts, context), context);
      return {};
    },
    summarize: () => command.join(' '),
    undo: undoCommand(step),
  };
}
