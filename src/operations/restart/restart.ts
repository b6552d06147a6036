import pLimit from 'p-limit';
import type { Project } from '../../config/project.js';
import type { Restart } from '../../delivery/restart.js';
import { isRestartable } from '../../delivery/restart.js';
import { nameOf, type ObjectRef } from '../../kubernetes/objects/object.js';
import type { StepReport } from '../../pipeline/events.js';
import type { Failure } from '../../system/errors.js';
import { ShipError } from '../../system/errors.js';
import { restart as restartTask, rollout, verify } from '../../tasks/list.js';
import { releaseObjectsOf } from '../../tasks/release-objects.js';
import { chooseWorkloads, NOTHING_TO_RESTART } from '../../tasks/restart.js';
import { stepOf } from '../../tasks/roles.js';
import type { Setting } from '../clients.js';
import type { Part } from '../combine.js';
import { worstOf } from '../combine.js';
import { inspecting } from '../inspect/inspection.js';
import { inTurn } from '../joint/in-turn.js';
import { type Control, perform } from '../perform.js';
import type { Names, UndoReport } from '../result.js';
import { Run, type RunRequest } from '../run.js';

/** The document of `ship restart --output json`. */
export type Restarted = {
  outcome: 'restarted' | 'planned' | 'skipped' | 'failed' | 'undone' | 'stuck';
  environment: string;
  workloads: string[];
  steps: StepReport[];
  failure?: Failure;
  undo?: UndoReport;
  warnings?: string[];
  releases?: (Restarted & Names)[];
};

type Targets = Omit<ObjectRef, 'namespace'>[];

/** Restarts `targets`, or all workloads, in each release that has some. */
export async function restartAll(settings: Setting[], control: Control, targets: Targets) {
  const chosen =
    settings.length > 1
      ? await withWorkloads(settings, targets)
      : new Map(settings.map(({ project }) => [project, targets]));
  const [{ project }] = settings as [Setting];
  const environment = project.environment.name;
  const skipped: Restarted = { outcome: 'skipped', environment, workloads: [], steps: [] };
  const parts = await inTurn(
    settings.filter((one) => chosen.has(one.project)),
    control,
    { title: `restart ${project.entry?.project.name} in ${environment}`, skipped },
    (request) => restart(request, chosen.get(request.project) ?? []),
  );
  const { cause, ...worst } = worstOf(parts);
  const { result, error } = cause ?? (parts[0] as Part<Restarted>);
  const workloads = [...new Set(parts.flatMap((part) => part.result.workloads))];
  return { result: project.entry ? { ...result, ...worst, workloads } : result, error };
}

/** By release: which of `targets` it has. */
async function withWorkloads(settings: Setting[], targets: Targets): Promise<Map<Project, Targets>> {
  const owned = await pLimit(16).map(settings, async (setting) => {
    const { subjects } = await inspecting(setting, ({ context }) => releaseObjectsOf(context));
    return { project: setting.project, workloads: subjects.filter(isRestartable) };
  });
  const all = owned.flatMap(({ workloads }) => workloads);
  const named = new Set(chooseWorkloads(all, targets));
  if (named.size === 0) throw new ShipError(NOTHING_TO_RESTART);
  const pairs = owned.map(({ project, workloads }) => [project, workloads.filter((one) => named.has(one))] as const);
  return new Map(pairs.filter(([, workloads]) => workloads.length > 0));
}

/** Replaces the pods under the release's lock, and proves the new ones. It is no release, and stays in no history. */
async function restart(request: Setting & Control, targets: Targets): Promise<{ result: Restarted; error?: unknown }> {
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
