import { type Deploy, deploy } from '../operations/deploy/deploy.js';
import { failedResult, type Result } from '../operations/result.js';
import type { RunEvent } from '../pipeline/events.js';
import { confirm } from './confirm.js';
import type { Flags } from './flags.js';
import { reportResult } from './output.js';
import { publish, publishing } from './publish.js';
import { openScreen } from './screen.js';

export type Performed = { result: Result; error?: unknown };

type Run = Omit<Deploy, 'signal' | 'emit' | 'dryRun' | 'undo'>;

/** Runs a pipeline, and tells the CI job and the pull request how it ended. `complete` adds to the result first. */
export async function perform(run: Run, flags: Flags, complete = (result: Result) => result): Promise<Performed> {
  const performed = await publishing(withProgress(run, flags), run.project, flags);
  const result = complete(performed.result);
  await publish(result, run.project, flags);
  return { ...performed, result };
}

export const deploys = (steps: Run['steps']) =>
  steps.some(({ task }) => task.name === 'commit' || task.name === 'apply');

async function withProgress(run: Run, flags: Flags): Promise<Performed> {
  const { name, release } = run.project.environment;
  if (deploys(run.steps)) await confirm(`Change ${release} in ${name}?`, run.project, flags);
  const screen = await openScreen(flags);
  const { warnings } = screen;
  const emit = (event: RunEvent) => {
    // A repeated step says the same again.
    if (event.type !== 'warning' || !warnings.includes(event.text)) screen.emit(event);
  };
  const signal = screen.interruption((error) => {
    // After the echoed ^C.
    if (process.stderr.isTTY) process.stderr.write('\n');
    reportResult({ ...failedResult(error.failure, name), outcome: 'stuck' }, error, flags);
  });
  try {
    const { result, error } = await deploy({ ...run, dryRun: flags.dryRun ?? false, undo: flags.undo, signal, emit });
    return { result: { ...result, warnings }, error };
  } finally {
    await screen.close();
  }
}
