import type { Restart } from '../../delivery/restart.js';
import { nameOf, type ObjectRef } from '../../kubernetes/objects/object.js';
import type { StepReport } from '../../pipeline/events.js';
import type { Failure } from '../../system/errors.js';
import { restart as restartTask, rollout, verify } from '../../tasks/list.js';
import { stepOf } from '../../tasks/roles.js';
import type { Setting } from '../clients.js';
import { type Control, perform } from '../perform.js';
import type { UndoReport } from '../result.js';
import { Run, type RunRequest } from '../run.js';

/** The document of `ship restart --output json`. */
export type Restarted = {
  outcome: 'restarted' | 'planned' | 'failed' | 'undone' | 'stuck';
  environment: string;
  workloads: string[];
  steps: StepReport[];
  failure?: Failure;
  undo?: UndoReport;
  warnings?: string[];
};

/** Replaces the pods under the release's lock, and proves the new ones. It is no release, and stays in no history. */
export async function restart(
  request: Setting & Control,
  targets: Omit<ObjectRef, 'namespace'>[],
): Promise<{ result: Restarted; error?: unknown }> {
  const { name: environment, release } = request.project.environment;
  const values: RunRequest['values'] = { manifests: [] };
  const run = new Run({
    ...{ ...request, values, title: `restart ${release} in ${environment}` },
    intent: { action: 'restart', targets },
    steps: [restartTask, rollout, verify].map(stepOf),
    needsLock: async ({ past }) => (await past()).record.history.length > 0,
  });
  const { result, error } = await perform(run, { undo: request.undo });
  const { outcome, steps, failure, undo } = result;
  const workloads = (values.applied ?? ((run.session.entries[0]?.saved ?? []) as Restart[])).map(nameOf);
  const ended = outcome === 'planned' || outcome === 'failed' || outcome === 'undone' || outcome === 'stuck';
  return { result: { outcome: ended ? outcome : 'restarted', environment, workloads, steps, failure, undo }, error };
}
