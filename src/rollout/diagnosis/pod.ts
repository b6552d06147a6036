import { nameOf, refOf } from '../../kubernetes/objects/object.js';
import { conditionOf, type Event, holds, type Pod, statusesOf, timeOf } from '../../kubernetes/objects/status.js';
import { type Problem, type RolloutView, worstProblem } from '../assessment.js';
import type { Stage } from '../verdict.js';
import { type CrashedContainer, crashProblem, doubtedUntil, explainExit, hasCompleted, labelOf } from './crash.js';
import { describeProbe, lastAnswer } from './probe.js';
import { isNotSupplied, SUPPLY_REMEDY, waitingProblem } from './waiting.js';

export type PodDiagnosis = { reached: Stage; problem?: Problem; recheckAt?: number };

// Nearly every container fails its first probes.
const WARM_UP_MS = 10_000;
// Wide, as the node's clock may differ.
const YOUNG_MS = 4000;
const SETUP_EVENTS = ['FailedMount', 'FailedAttachVolume', 'FailedCreatePodSandBox', 'Pulling', 'Pulled'];

/** How far a running pod has come, up to `ready`, and what holds it there. */
export function diagnosePod(pod: Pod, view: RolloutView): PodDiagnosis {
  if (!pod.spec?.nodeName) return { reached: 'created', problem: schedulingTrouble(pod) };
  const events = view.live.events(refOf(pod), pod.metadata.uid);
  const patients = patientsOf(pod, events);
  const doubted = Math.max(...statusesOf(pod).map(doubtedUntil));
  const recheckAt = doubted > view.now ? doubted : undefined;
  const at = (reached: Stage, problem?: Problem): PodDiagnosis => {
    return { reached, problem: problem && { object: nameOf(pod), ...problem }, recheckAt };
  };

  const problem = worstProblem(patients.flatMap((crashed) => [crashProblem(crashed, view), waitingProblem(crashed)]));
  if (problem) return at(problem.stage === 'ready' ? 'started' : 'scheduled', problem);
  const started = patients.every((crashed) => crashed.status.state?.running || hasCompleted(crashed));
  if (!started || !pod.status?.containerStatuses?.length) return at('scheduled', setupTrouble(patients, events));
  if (!holds(pod, 'Ready')) {
    const warmAt = Math.max(...patients.map(warmedUpAt));
    const unready = readinessTrouble(pod, patients);
    if (!unready || view.now >= warmAt) return at('started', unready);
    return { ...at('started', { ...unready, routine: true }), recheckAt: Math.min(warmAt, recheckAt ?? Infinity) };
  }
  return at(recheckAt ? 'started' : 'ready');
}

/** Why a container of the pod last ended badly, whether or not that counts as a crash. */
export function lastExit(pod: Pod, { live }: RolloutView): Omit<Problem, 'gracePeriod'> | undefined {
  for (const crashed of patientsOf(pod, live.events(refOf(pod), pod.metadata.uid))) {
    const run = crashed.status.state?.terminated ?? crashed.status.lastState?.terminated;
    if (run && !hasCompleted(crashed)) return explainExit(crashed, run);
  }
  return undefined;
}

/** Whether nothing but running makes one of its containers ready, and it has not run for long. */
export function isUnprobed(pod: Pod, { now }: RolloutView): boolean {
  return patientsOf(pod, []).some(
    ({ container, status, init }) =>
      !init &&
      !container.readinessProbe &&
      !container.startupProbe &&
      now < timeOf(status.state?.running?.startedAt) + YOUNG_MS,
  );
}

function patientsOf(pod: Pod, podEvents: Event[]): CrashedContainer[] {
  return statusesOf(pod).map((status) => {
    const { name } = status;
    const init = pod.spec?.initContainers?.find((container) => container.name === name);
    const container = init ?? pod.spec?.containers?.find((container) => container.name === name) ?? { name };
    const events = podEvents.filter((event) => (event.involvedObject?.fieldPath ?? `{${name}}`).endsWith(`{${name}}`));
    return { pod, container, status, init: Boolean(init), events };
  });
}

function schedulingTrouble(pod: Pod): Problem | undefined {
  const { status, reason = 'Unschedulable', message = 'no node fits' } = conditionOf(pod, 'PodScheduled') ?? {};
  if (status !== 'False') return undefined;
  const remedy =
    reason === 'SchedulingGated'
      ? 'Check the controller that removes its scheduling gates.'
      : /persistentvolumeclaim/i.test(message)
        ? "Check that the pod's claims exist and that their storage class can provide a volume."
        : "Compare the pod's requests, node selector, affinity and tolerations with the nodes, or add a node.";
  return { stage: 'scheduled', reason, object: nameOf(pod), message, remedy, gracePeriod: 'deadline' };
}

function setupTrouble(patients: CrashedContainer[], events: Event[]): Problem | undefined {
  const problem = (reason: string, message: string, remedy: string): Problem => {
    return { stage: 'started', reason, message, remedy, gracePeriod: 'deadline' };
  };
  const busy = patients.find(({ init, status }) => init && status.state?.running);
  if (busy) {
    const log = { pod: busy.pod, container: busy.status.name ?? '', previous: false };
    return { ...problem('PodInitializing', `${labelOf(busy)} is still running`, 'Find what it waits for.'), log };
  }
  // Events outlive what they report: a pull, or a container that ran, shows that the volumes did mount.
  const setup = events.filter((event) => SETUP_EVENTS.includes(event.reason ?? ''));
  const pull = setup.find((event) => event.reason?.startsWith('Pull'));
  if (pull?.reason === 'Pulling')
    return problem('Pulling', pull.message ?? '', 'Raise the deadline, or make the image smaller.');
  const [last] = setup;
  if (!last || pull || patients.some(({ status }) => status.containerID)) return undefined;
  const missing = setup.find((event) => isNotSupplied(event.message ?? ''));
  if (missing && last.reason === 'FailedMount')
    return { ...problem('FailedMount', missing.message ?? '', SUPPLY_REMEDY), gracePeriod: 'grace' };
  return problem(last.reason ?? '', last.message ?? '', "Check the pod's volumes, and the node's storage and network.");
}

function warmedUpAt({ container, status }: CrashedContainer): number {
  const { initialDelaySeconds = 0 } = container.startupProbe ?? container.readinessProbe ?? {};
  return status.ready ? 0 : timeOf(status.state?.running?.startedAt) + initialDelaySeconds * 1000 + WARM_UP_MS;
}

function readinessTrouble(pod: Pod, patients: CrashedContainer[]): Problem | undefined {
  const common = { stage: 'ready', gracePeriod: 'deadline' } as const;
  const crashed = patients.find(({ status }) => status.state?.running && !status.ready);
  if (!crashed) {
    const { reason, message = 'a readiness gate is not met' } = conditionOf(pod, 'Ready') ?? {};
    if (reason !== 'ReadinessGatesNotReady') return undefined;
    return { ...common, reason, message, remedy: 'Check the controller that sets this readiness gate.' };
  }
  const { container, status, events } = crashed;
  const probe = container.startupProbe && status.started === false ? 'startup' : 'readiness';
  const answer = lastAnswer(probe, events, timeOf(status.state?.running?.startedAt));
  if (!answer && !container[`${probe}Probe`]) return undefined;
  return {
    ...common,
    reason: 'Unhealthy',
    message: `${labelOf(crashed)} has not passed its ${describeProbe(probe, container)}${answer ? `: ${answer}` : ''}`,
    remedy: "Check the probe's path and port, and what the program waits for. If it is only slow, raise the deadline.",
    log: { pod, container: status.name ?? '', previous: false },
  };
}
