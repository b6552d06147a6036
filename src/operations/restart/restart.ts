import { deliveryOf } from '../../delivery/choose.js';
import { type Restart, writeMark } from '../../delivery/restart.js';
import { freeStatefulSet } from '../../delivery/stateful-set.js';
import { nameOf } from '../../kubernetes/objects/object.js';
import type { Emit, StepReport } from '../../pipeline/events.js';
import { loggerOf } from '../../pipeline/events.js';
import { runPipeline } from '../../pipeline/runner.js';
import { describeVerdicts } from '../../rollout/describe.js';
import { subjectOf } from '../../rollout/subject.js';
import { type Failure, failureOf } from '../../system/errors.js';
import type { Logger } from '../../system/logger.js';
import { someOf } from '../../system/quantities.js';
import { Clients, type Setting } from '../deploy/clients.js';
import { recover } from '../deploy/recovery.js';
import { builtInStep, type DeployStep, loadSteps } from '../deploy/steps.js';
import { READING_STEPS } from '../inspect/session.js';
import type { Target } from '../inspect/targets.js';
import type { UndoReport } from '../result.js';
import { followRestart, restartSteps } from './steps.js';

export type Restarting = Omit<Setting, 'steps' | 'warn'> & {
  /** None: all of the release's workloads. */
  targets: Target[];
  dryRun: boolean;
  undo: boolean;
  signal: AbortSignal;
  emit: Emit;
};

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

/** Replaces the pods under the release's lock, and proves the new ones. It is no release, and enters no history. */
export async function restart(run: Restarting): Promise<{ result: Restarted; error?: unknown }> {
  const { project, dryRun, emit } = run;
  const { name: environment, release } = project.environment;
  const names = ['restart', 'rollout', 'verify'];
  const clients = new Clients({
    ...run,
    steps: READING_STEPS,
    warn: (text) => emit({ type: 'warning', step: '', text }),
  });
  const steps: DeployStep[] = [...restartSteps(run.targets, clients), await builtInStep('verify')];
  const values: { workloads?: Restart[] } = {};
  const lockLost = new AbortController();
  const marked: Restart[] = [];

  async function lock(logger: Logger): Promise<void> {
    if (dryRun || !(await deliveryOf(project.environment)).direct) return;
    // Taking the lock would make the namespace of a release that was never deployed.
    if ((await clients.read(logger).past()).record.history.length === 0) return;
    const locked = await clients.lock(logger);
    locked.lock.lost.addEventListener('abort', () => lockLost.abort(locked.lock.lost.reason));
    await recover(locked, { pipeline: await loadSteps(project), clients, logger, requested: false });
  }

  emit({ type: 'steps', title: `restart ${release} in ${environment}${dryRun ? ' (dry run)' : ''}`, names });
  try {
    const { reports, stopped } = await runPipeline({
      ...{ steps, values, dryRun, emit },
      signal: AbortSignal.any([run.signal, lockLost.signal]),
      readContext: (_step, logger) => clients.read(logger),
      writeContext: (_step, logger) =>
        clients.write(logger, { save: async (saved) => void marked.push(...(saved as Restart[])) }),
      beforePlan: async (step, logger) => (step === steps[0] ? lock(logger) : undefined),
    });
    const result = { environment, workloads: (values.workloads ?? marked).map(nameOf), steps: reports };
    if (!stopped) return { result: { outcome: dryRun ? 'planned' : 'restarted', ...result } };
    const failure = { step: stopped.step, ...failureOf(stopped.error) };
    if (marked.length === 0) return { result: { outcome: 'failed', ...result, failure }, error: stopped.error };
    const undo = run.undo ? await takeBack(marked, clients, emit, lockLost.signal) : { done: [], left: [LEFT] };
    return {
      result: { outcome: undo.left.length > 0 ? 'stuck' : 'undone', ...result, failure, undo },
      error: stopped.error,
    };
  } finally {
    await clients.locked?.lock.free();
    clients.close();
  }
}

const LEFT: Failure = { reason: 'NoUndo', message: 'the restart was left as it is, as --no-undo asks' };

/** With its earlier mark a Deployment returns to the pods that still run. */
async function takeBack(marked: Restart[], clients: Clients, emit: Emit, signal: AbortSignal): Promise<UndoReport> {
  emit({ type: 'steps', title: '', names: ['undo'] });
  emit({ type: 'started', step: 'undo' });
  const start = performance.now();
  const context = clients.write(loggerOf('undo', emit, signal));
  const report: UndoReport = { done: [], left: [] };
  try {
    const cluster = await context.cluster();
    const stored = await Promise.all(marked.map((one) => writeMark(cluster, one, context)));
    report.done.push(`took back the restart of ${someOf(marked.map(nameOf))}`);
    await Promise.all(stored.map((set) => set.kind === 'StatefulSet' && freeStatefulSet(cluster, set, context)));
    report.done.push(
      describeVerdicts(
        await followRestart(
          stored.map((one) => subjectOf(one, true)),
          context,
          true,
        ),
      ).summary,
    );
  } catch (error) {
    report.left.push({ ...failureOf(error), step: 'undo' });
  }
  const ms = Math.round(performance.now() - start);
  emit({ type: 'ended', report: { name: 'undo', status: report.left.length > 0 ? 'failed' : 'done', ms } });
  return report;
}
