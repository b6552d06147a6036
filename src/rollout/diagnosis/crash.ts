import { nameOf } from '../../kubernetes/objects/object.js';
import type { Container } from '../../kubernetes/objects/pods.js';
import {
  type ContainerStatus,
  type Event,
  lastSeen,
  type Pod,
  type Termination,
  timeOf,
} from '../../kubernetes/objects/status.js';
import type { Problem, RolloutView } from '../assessment.js';
import {
  describeProbe,
  killingProbe,
  LAG_SECONDS,
  lastAnswer,
  type ProbeName,
  suspectedProbe,
  wasStopped,
} from './probe.js';

/** One container of a pod, with the events about it, newest first. */
export type CrashedContainer = {
  pod: Pod;
  container: Container;
  status: ContainerStatus;
  init: boolean;
  events: Event[];
};

// The kubelet forgets a container's crashes once it has run this long.
const LOOP_MS = 600_000;
const SHORT_RUN_MS = 60_000;
const OUTLIVE_MS = 3000;
// Following begins only once the whole release is applied.
const APPLY_MS = 60_000;
const RESTART_FAILED = ['CrashLoopBackOff', 'RunContainerError', 'PostStartHookError'];

const EXIT_HINTS: Record<number, string> = {
  0: ', though it is meant to keep running',
  126: ' (its command is not executable)',
  127: ' (its command was not found)',
  137: ' (SIGKILL)',
  139: ' (a segmentation fault)',
  143: ' (SIGTERM)',
};

export function labelOf({ init, container }: CrashedContainer): string {
  return `${init ? 'init container' : 'container'} ${container.name ?? ''}`;
}

/** Whether exit code 0 is the container's goal. A sidecar is an init container that keeps running. */
function runsToEnd({ pod, container, init }: CrashedContainer): boolean {
  return init ? container.restartPolicy !== 'Always' : (pod.spec?.restartPolicy ?? 'Always') !== 'Always';
}

export function hasCompleted(crashed: CrashedContainer): boolean {
  return runsToEnd(crashed) && crashed.status.state?.terminated?.exitCode === 0;
}

/** A run that could not even start has the epoch for its start. */
function startOf(run: Termination): number {
  return timeOf(run.startedAt) || timeOf(run.finishedAt);
}

/** The container's crashes, where they count against this release or keep it down now. */
export function crashProblem(crashed: CrashedContainer, view: RolloutView): Problem | undefined {
  const { state, lastState, restartCount = 0 } = crashed.status;
  const run = state?.terminated ?? lastState?.terminated;
  if (!run || hasCompleted(crashed)) return undefined;
  const down = !state?.running;
  const before = state?.terminated && lastState?.terminated;
  const looping =
    RESTART_FAILED.includes(state?.waiting?.reason ?? '') ||
    (before && startOf(run) - timeOf(before.finishedAt) < LOOP_MS);
  const inherited = timeOf(crashed.pod.metadata.creationTimestamp) < view.since - APPLY_MS;
  // An older pod's count may be months of history: it matters only while the pod is in a loop.
  const crashes = inherited && !looping ? Number(down) : restartCount + Number(down);
  const fatal = crashes >= view.restarts;
  const recovered = crashed.status.ready && view.now >= doubtedUntil(crashed.status);
  if (!down && (!fatal || recovered)) return undefined;
  return { ...explainExit(crashed, run), gracePeriod: fatal ? 'crash' : 'deadline' };
}

/** Until when a restarted container is in doubt: between crashes it looks well, so it must outlive its last run. */
export function doubtedUntil({ state, lastState }: ContainerStatus): number {
  const run = lastState?.terminated;
  if (!run || !state?.running) return 0;
  const lasted = timeOf(run.finishedAt) - startOf(run);
  return lasted > SHORT_RUN_MS ? 0 : timeOf(state.running.startedAt) + lasted + OUTLIVE_MS;
}

/** Why one run of a container ended. */
export function explainExit(crashed: CrashedContainer, run: Termination): Omit<Problem, 'gracePeriod'> {
  const { pod, status } = crashed;
  // The kubelet serves the last ended run as "previous" only once that has moved to `lastState`.
  const log = { pod, container: status.name ?? '', previous: !status.state?.terminated };
  return { stage: 'started', object: nameOf(pod), ranAt: startOf(run), log, ...causeOf(crashed, run) };
}

function causeOf(
  crashed: CrashedContainer,
  run: Termination,
): Pick<Problem, 'reason' | 'message' | 'remedy'> & Partial<Problem> {
  const { pod, container, status, events } = crashed;
  const label = labelOf(crashed);
  const { exitCode = 0 } = run;
  if (run.reason === 'OOMKilled') return outOfMemory(crashed, run);
  if (run.reason === 'StartError' || run.reason === 'ContainerCannotRun')
    return {
      reason: run.reason,
      message: `${label} could not be started: ${run.message ?? `exit code ${exitCode}`}`,
      remedy: "Check the container's command and mounts against what the image holds.",
    };
  // The event keeps the hook's output to itself. The status has it for a moment.
  const said = status.state?.waiting?.reason === 'PostStartHookError' && status.state.waiting.message;
  const hook = events.find(({ reason }) => reason === 'FailedPostStartHook');
  const probe = killingProbe(container, run, events);
  if (said || (hook && (lastSeen(hook) >= startOf(run) || (wasStopped(run) && !probe)))) return hookFailed(label, said);
  if (probe) return probeKilled(label, probe, crashed);

  // A busy node sends events late or drops them, and its runtime can miss an OOM kill. The exit itself still tells much.
  const suspect = runsToEnd(crashed)
    ? undefined
    : suspectedProbe(container, run, pod.spec?.terminationGracePeriodSeconds ?? 30);
  if (suspect) return probeKilled(`${label} probably`, suspect, crashed);
  if (exitCode === 137 && container.resources?.limits?.memory) return outOfMemory(crashed, run);
  const endedAtOnce = timeOf(run.finishedAt) - startOf(run) <= LAG_SECONDS * 1000;
  if (container.lifecycle?.postStart && wasStopped(run) && endedAtOnce) return hookFailed(`${label} probably`);
  return {
    reason: pod.spec?.restartPolicy === 'Never' ? 'Error' : 'CrashLoopBackOff',
    message: `${label} exited with code ${exitCode}${EXIT_HINTS[exitCode] ?? ''}`,
    remedy: 'Find the cause in its log, and fix the program or its configuration.',
  };
}

function outOfMemory(crashed: CrashedContainer, { reason, exitCode }: Termination) {
  const limit = crashed.container.resources?.limits?.memory;
  const label = `${labelOf(crashed)}${reason === 'OOMKilled' ? '' : ' probably'}`;
  return {
    reason: 'OOMKilled',
    message: `${label} ran out of memory (exit code ${exitCode}) ${limit ? `at its limit of ${limit}` : 'with no limit of its own'}`,
    remedy: limit
      ? 'Raise resources.limits.memory, or find what uses the memory.'
      : "Set resources.requests.memory to what it needs, and check the pod's and the node's memory.",
  };
}

function hookFailed(label: string, said?: string | false) {
  return {
    reason: 'FailedPostStartHook',
    message: `${label} was killed because its postStart hook failed${said ? `: ${said}` : ''}`,
    remedy: 'Fix lifecycle.postStart, or remove it.',
  };
}

function probeKilled(label: string, probe: ProbeName, { container, events }: CrashedContainer) {
  const answer = lastAnswer(probe, events);
  return {
    stage: 'ready' as const,
    reason: 'Unhealthy',
    message: `${label} was killed for failing its ${describeProbe(probe, container)}${answer ? `: ${answer}` : ''}`,
    remedy: "Check the probe's path and port. If the program only starts slowly, allow for that in a startupProbe.",
  };
}
