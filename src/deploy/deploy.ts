import { setMaxListeners } from 'node:events';
import type { Project } from '../config/project.js';
import { deliveryOf } from '../delivery/choose.js';
import { type Failure, failureOf } from '../failure/error.js';
import type { Emit } from '../pipeline/events.js';
import { dependencies, type ValueMap } from '../pipeline/order.js';
import { runPipeline } from '../pipeline/runner.js';
import { Halt, type Voice } from '../pipeline/task.js';
import { voiceOf } from '../pipeline/voice.js';
import type { RunOptions } from '../release/context.js';
import { currentRevision } from '../release/record.js';
import type { Outcome, Result } from '../report/result.js';
import type { Values } from '../tasks/values.js';
import { Clients } from './clients.js';
import { hasChanged, prune, recordSuccess } from './finish.js';
import { Journal } from './journal.js';
import { recover } from './recovery.js';
import { settleFailure } from './settle.js';
import { type DeployStep, withConfigure, withSignatureCheck } from './steps.js';

export type Deploy = {
  project: Project;
  options: RunOptions;
  kubeconfig?: string;
  /** The environment's whole pipeline, and those of its steps that run. */
  pipeline: DeployStep[];
  steps: DeployStep[];
  /** What is given from the start. The steps' outputs are added to it. */
  values: Partial<Values> & ValueMap;
  dryRun: boolean;
  undo: boolean;
  /** Aborted with the failure that stands for the interruption. */
  signal: AbortSignal;
  emit: Emit;
};

/** One release from start to end: lock, recovery, pipeline, undo, pruning. `error` is what the failure came from. */
export async function deploy(run: Deploy): Promise<{ result: Result; error?: unknown }> {
  const { project, values, dryRun, emit, pipeline } = run;
  const { environment } = project;
  const delivery = await deliveryOf(environment);
  const checked = environment.requireSignature ? await withSignatureCheck(run.steps) : run.steps;
  const steps = delivery.direct ? await withConfigure(checked) : checked;
  const names = steps.map(({ task }) => task.name);
  dependencies(steps, Object.keys(values));

  const clients = new Clients({ ...run, steps: names, warn: (text) => emit({ type: 'warning', step: '', text }) });
  const journal = new Journal(values, () => clients.custody);
  const lockLost = new AbortController();
  setMaxListeners(0, lockLost.signal);
  // Building is done without the lock. From `bump` on, what is read must still be so when it is written.
  const locksAt =
    !dryRun && delivery.direct && names.includes('apply')
      ? names.find((name) => name === 'bump' || name === 'validate')
      : undefined;
  let final = false;

  async function lock(voice: Voice): Promise<void> {
    const custody = await clients.takeCustody(voice);
    custody.lock.lost.addEventListener('abort', () => lockLost.abort(custody.lock.lost.reason));
    await recover(custody, { pipeline, clients, voice });
  }

  async function finish(voice: Voice): Promise<void> {
    const { custody } = clients;
    if (custody) await recordSuccess(custody, journal, values);
    final = true;
    if (!values.verdicts) return;
    if (custody && delivery.prunes) await prune(custody, values, voice);
    for (const { task } of steps) await task.whenFinal?.(values, clients.write(voice));
  }

  const finalStep = names.includes('verify') ? 'verify' : undefined;
  emit({ type: 'steps', title: `${environment.release} to ${environment.name}${dryRun ? ' (dry run)' : ''}`, names });
  try {
    const signal = AbortSignal.any([run.signal, lockLost.signal]);
    const ending = await runPipeline({
      ...{ steps, values, dryRun, signal, emit },
      readContext: (_step, voice) => clients.read(voice),
      writeContext: ({ task }, voice) =>
        // What runs after the release is final is never undone.
        clients.write(voice, { save: async (saved) => (final ? undefined : journal.add({ step: task.name, saved })) }),
      async beforePlan({ task }, voice) {
        if (values.pullRequest && !dryRun) throw new Halt('the pull request is not merged yet');
        if (task.name === locksAt) await lock(voice);
      },
      beforeRun: async ({ task, user }) =>
        user?.irreversible && !final ? journal.add({ step: task.name, irreversible: true }) : undefined,
      afterStep: async ({ task }, voice) => (task.name === finalStep && !dryRun ? finish(voice) : undefined),
    });
    let { stopped } = ending;
    if (!stopped && !final && !dryRun) {
      const step = names.at(-1) ?? '';
      stopped = await finish(voiceOf(step, emit, signal)).then(
        () => undefined,
        (error: unknown) => ({ step, error }),
      );
    }

    const halted = stopped?.error instanceof Halt;
    const failure: Failure | undefined =
      stopped && !halted ? { step: stopped.step, ...failureOf(stopped.error) } : undefined;
    const settled =
      failure && !final && !dryRun
        ? await settleFailure(failure, {
            ...{ journal, clients, pipeline, emit },
            undo: run.undo,
            signal: lockLost.signal,
          })
        : undefined;
    if (halted) await journal.drop();
    const outcome = failure
      ? (settled?.outcome ?? 'failed')
      : halted
        ? values.pullRequest
          ? 'committed'
          : 'superseded'
        : outcomeOf(run, names, delivery.handover !== undefined);
    const undone = new Set(settled?.undoneSteps);
    const record = clients.custody?.record;
    const result: Result = {
      outcome,
      environment: environment.name,
      release: journal.revision?.number ?? (record && final ? currentRevision(record)?.number : undefined),
      source: values.source?.commit,
      commit: values.commit ?? undefined,
      pullRequest: values.pullRequest ?? undefined,
      images: values.images ?? [],
      steps: ending.reports.map((report) =>
        report.status === 'done' && undone.has(report.name) ? { ...report, status: 'undone' } : report,
      ),
      urls: values.urls ?? [],
      changes: (values.changes ?? []).map(({ action, kind, namespace, name }) => ({ action, kind, namespace, name })),
      findings: values.findings ?? [],
      failure,
      undo: settled?.undo,
    };
    return { result, error: failure && stopped?.error };
  } finally {
    await clients.custody?.lock.free(final && !values.source?.dirty ? values.source?.commit : undefined);
    clients.close();
  }
}

/** `deployed` and `unchanged` are only ever said of a rollout that was followed. */
function outcomeOf({ values, dryRun }: Deploy, names: string[], handsOver: boolean): Outcome {
  if (dryRun) return 'planned';
  if (handsOver && values.verdicts) return hasChanged(values) ? 'deployed' : 'unchanged';
  if (handsOver && names.includes('apply')) return 'done';
  return values.commit ? 'committed' : names.includes('commit') && !handsOver ? 'unchanged' : 'done';
}
