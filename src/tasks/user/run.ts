import type { UserStep } from '../../config/pipeline-file.js';
import { withStepVariables } from '../../config/variables.js';
import type { Json } from '../../system/data.js';
import { runProgram } from '../../system/process.js';
import type { Context, ReadContext, Task } from '../context.js';
import { RELEASE_FACTS, type ReleaseFacts, stepEnvironment } from '../step-variables.js';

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
  const shown = step.written ?? command.join(' ');
  return {
    name: step.name,
    needs: [],
    wants: RELEASE_FACTS,
    gives: [],
    plan: async (facts) => ({ plan: { facts }, predicted: {}, summary: `would run ${shown}` }),
    async run({ facts }, context) {
      if (step.undo) await context.save(facts);
      await runUserCommand(command, await stepEnvironment(facts, context), context);
      return {};
    },
    summarize: () => shown,
    undo: undoCommand(step),
  };
}

/** Runs one of the user's commands in the folder of `ship.yaml`, with the step's variables. */
async function runUserCommand(
  command: readonly string[],
  env: Record<string, string>,
  { project, signal, log }: ReadContext,
): Promise<void> {
  await runProgram(withStepVariables(command, env), { cwd: project.dir, env, signal, onLine: log });
}
