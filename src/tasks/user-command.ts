import { withStepVariables } from '../config/variables.js';
import { runProgram } from '../system/process.js';
import type { ReadContext } from './context.js';

/** Runs one of the user's commands in the folder of `ship.yaml`, with the step's variables. */
export async function runUserCommand(
  command: readonly string[],
  env: Record<string, string>,
  { project, signal, log }: ReadContext,
): Promise<void> {
  await runProgram(withStepVariables(command, env), { cwd: project.dir, env, signal, onLine: log });
}
