import { nameOf, refOf } from '../../objects/object.js';
import { gravest, type Scene, type Trouble } from '../assessment.js';
import { conditionOf, type Event, holds, type Pod, statusesOf, timeOf } from '../shapes.js';
import type { Stage } from '../verdict.js';
import { crashTrouble, doubtedUntil, explainExit, hasCompleted, labelOf, type Patient } from './crash.js';
import { describeProbe, lastAnswer } from './probe.js';
import { isNotSupplied, SUPPLY_REMEDY, waitingTrouble } from './waiting.js';

export type PodDiagnosis = { reached: Stage; trouble?: Trouble; recheckAt?: number };

// Nearly every container fails its first probes.
const WARM_UP_MS = 10_000;
// Wide, as the node's clock may differ.
const YOUNG_MS = 4000;
const SETUP_EVENTS = ['FailedMount', 'FailedAttachVolume', 'FailedCreatePodSandBox', 'Pulling', 'Pulled'];

/** How far a running pod has come, up to `ready`, and what holds it there. */
export function diagnosePod(pod: Pod, scene: Scene): PodDiagnosis {
  if (!pod.spec?.nodeName) return { reached: 'created', trouble: schedulingTrouble(pod) };
  const events = scene.live.events(refOf(pod), pod.metadata.uid);
  const patients = patientsOf(pod, events);
  const doubted = Math.max(...statusesOf(pod).map(doubtedUntil));
  const recheckAt = doubted > scene.now ? doubted : undefined;
  const at = (reached: Stage, trouble?: Trouble): PodDiagnosis => {
    return { reached, trouble: trouble && { object: nameOf(pod), ...trouble }, recheckAt };
  };

  const trouble = gravest(patients.flatMap((patient) => [crashTrouble(patient, scene), waitingTrouble(patient)]));
  if (trouble) return at(trouble.stage === 'ready' ? 'started' : 'scheduled', trouble);
  const started = patients.every((patient) => patient.status.state?.running || hasCompleted(patient));
  if (!started || !pod.status?.containerStatuses?.length) return at('scheduled', setupTrouble(patients, events));
  if (!holds(pod, 'Ready')) {
    const warmAt = Math.max(...patients.map(warmedUpAt));
    const unready = readinessTrouble(pod, patients);
    if (!unready || scene.now >= warmAt) return at('started', unready);
    return { ...at('started', { ...unready, routine: true }), recheckAt: Math.min(warmAt, recheckAt ?? Infinity) };
  }
  return at(recheckAt ? 'started' : 'ready');
}

/** Why a container of the pod last ended badly, whether or not that counts as a crash. */
export function lastExit(pod: Pod, { live }: Scene): Omit<Trouble, 'patience'> | undefined {
  for (const patient of patientsOf(pod, live.events(refOf(pod), pod.metadata.uid))) {
    const run = patient.status.state?.terminated ?? patient.status.lastState?.terminated;
    if (run && !hasCompleted(patient)) return explainExit(patient, run);
  }
  return undefined;
}

/** Whether nothing but running makes one of its containers ready, and it has not run for long. */
export function isUnprobed(pod: Pod, { now }: Scene): boolean {
  return patientsOf(pod, []).some(
    ({ container, status, init }) =>
      !init &&
      !container.readinessProbe &&
      !container.startupProbe &&
      now < timeOf(status.state?.running?.startedAt) + YOUNG_MS,
  );
}

function patientsOf(pod: Pod, podEvents: Event[]): Patient[] {
  return statusesOf(pod).map((status) => {
    const { name } = status;
    const init = pod.spec?.initContainers?.find((container) => container.name === name);
    const container = init ?? pod.spec?.containers?.find((container) => container.name === name) ?? { name };
    const events = podEvents.filter((event) => (event.involvedObject?.fieldPath ?? `{${name}}`).endsWith(`{${name}}`));
    return { pod, container, status, init: Boolean(init), events };
  });
}

function schedulingTrouble(pod: Pod): Trouble | undefined {
  const { status, reason = 'Unschedulable', message = 'no node fits' } = conditionOf(pod, 'PodScheduled') ?? {};
  if (status !== 'False') return undefined;
  const remedy =
    reason === 'SchedulingGated'
      ? 'Check the controller that removes its scheduling gates.'
      : /persistentvolumeclaim/i.test(message)
        ? "Check that the pod's claims exist and that their storage class can provide a volume."
        : "Compare the pod's requests, node selector, affinity and tolerations with the nodes, or add a node.";
  return { stage: 'scheduled', reason, object: nameOf(pod), message, remedy, patience: 'deadline' };
}

function setupTrouble(patients: Patient[], events: Event[]): Trouble | undefined {
  const trouble = (reason: string, message: string, remedy: string): Trouble => {
    return { stage: 'started', reason, message, remedy, patience: 'deadline' };
  };
  const busy = patients.find(({ init, status }) => init && status.state?.running);
  if (busy) {
    const log = { pod: busy.pod, container: busy.status.name ?? '', previous: false };
    return { ...trouble('PodInitializing', `${labelOf(busy)} is still running`, 'Find what it waits for.'), log };
  }
  // Events outlive what they report: a pull, or a container that ran, shows that the volumes did mount.
  const setup = events.filter((event) => SETUP_EVENTS.includes(event.reason ?? ''));
  const pull = setup.find((event) => event.reason?.startsWith('Pull'));
  if (pull?.reason === 'Pulling')
    return trouble('Pulling', pull.message ?? '', 'Raise the deadline, or make the image smaller.');
  const [last] = setup;
  if (!last || pull || patients.some(({ status }) => status.containerID)) return undefined;
  const missing = setup.find((event) => isNotSupplied(event.message ?? ''));
  if (missing && last.reason === 'FailedMount')
    return { ...trouble('FailedMount', missing.message ?? '', SUPPLY_REMEDY), patience: 'grace' };
  return trouble(last.reason ?? '', last.message ?? '', "Check the pod's volumes, and the node's storage and network.");
}

function warmedUpAt({ container, status }: Patient): number {
  const { initialDelaySeconds = 0 } = container.startupProbe ?? container.readinessProbe ?? {};
  return status.ready ? 0 : timeOf(status.state?.running?.startedAt) + initialDelaySeconds * 1000 + WARM_UP_MS;
}

function readinessTrouble(pod: Pod, patients: Patient[]): Trouble | undefined {
  const common = { stage: 'ready', patience: 'deadline' } as const;
  const patient = patients.find(({ status }) => status.state?.running && !status.ready);
  if (!patient) {
    const { reason, message = 'a readiness gate is not met' } = conditionOf(pod, 'Ready') ?? {};
    if (reason !== 'ReadinessGatesNotReady') return undefined;
    return { ...common, reason, message, remedy: 'Check the controller that sets this readiness gate.' };
  }
  const { container, status, events } = patient;
  const probe = container.startupProbe && status.started === false ? 'startup' : 'readiness';
  const answer = lastAnswer(probe, events, timeOf(status.state?.running?.startedAt));
  if (!answer && !container[`${probe}Probe`]) return undefined;
  return {
    ...common,
    reason: 'Unhealthy',
    message: `${labelOf(patient)} has not passed its ${describeProbe(probe, container)}${answer ? `: ${answer}` : ''}`,
    remedy: "Check the probe's path and port, and what the program waits for. If it is only slow, raise the deadline.",
    log: { pod, container: status.name ?? '', previous: false },
  };
}
