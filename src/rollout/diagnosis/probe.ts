import type { Container } from '../../kubernetes/objects/pods.js';
import { type Event, lastSeen, type Termination, timeOf } from '../../kubernetes/objects/status.js';

export type ProbeName = 'startup' | 'readiness' | 'liveness';

// How late a busy kubelet may act.
export const LAG_SECONDS = 10;
const KILLING = ['liveness', 'startup'] as const;

/** As "readiness probe (GET /readyz on port 8080)". */
export function describeProbe(name: ProbeName, container: Container): string {
  const { httpGet, tcpSocket, grpc, exec } = container[`${name}Probe`] ?? {};
  const target =
    (httpGet?.port && `GET ${httpGet.path ?? '/'} on port ${httpGet.port}`) ??
    (tcpSocket?.port && `TCP port ${tcpSocket.port}`) ??
    (grpc?.port && `gRPC port ${grpc.port}`) ??
    // Its arguments may hold a password.
    (exec?.command && `command ${exec.command[0]}`);
  return target ? `${name} probe (${target})` : `${name} probe`;
}

/** The probe's last bad answer, not before `notBefore`. `events` are the container's, newest first. */
export function lastAnswer(name: ProbeName, events: Event[], notBefore = 0): string | undefined {
  const event = failuresOf(name, events).find((event) => lastSeen(event) >= notBefore);
  return event && (event.message?.replace(prefixOf(name), '').trim() || 'a failure without output');
}

/** The probe for which the kubelet killed a run. */
export function killingProbe(container: Container, run: Termination, events: Event[]): ProbeName | undefined {
  const ranAt = timeOf(run.startedAt);
  const killsBy = (name: ProbeName) =>
    events.filter(({ reason, message }) => reason === 'Killing' && message?.includes(`failed ${name} probe`));
  const told = KILLING.find((name) => killsBy(name).some((event) => lastSeen(event) > ranAt));
  if (told || !wasStopped(run)) return told;

  // The kubelet drops a pod's events beyond the first 25, so that of this kill may never come.
  const lasted = (timeOf(run.finishedAt) - ranAt) / 1000;
  return KILLING.find((name) => {
    const probe = container[`${name}Probe`];
    const { initialDelaySeconds = 0, periodSeconds = 10, failureThreshold = 3 } = probe ?? {};
    const failures = failuresOf(name, events).reduce((sum, { count = 1 }) => sum + count, 0);
    const suspect = probe && (failures >= failureThreshold || killsBy(name).length > 0);
    return suspect && lasted >= initialDelaySeconds + (failureThreshold - 1) * periodSeconds;
  });
}

/** The probe that gave up just as the run was stopped: a guess, for when no event has come. */
export function suspectedProbe(container: Container, run: Termination, graceSeconds: number): ProbeName | undefined {
  const lasted = (timeOf(run.finishedAt) - timeOf(run.startedAt)) / 1000 - (run.exitCode === 137 ? graceSeconds : 0);
  // Liveness begins only once the startup probe has passed.
  const name = container.startupProbe ? 'startup' : 'liveness';
  const probe = container[`${name}Probe`];
  if (!probe || !wasStopped(run)) return undefined;
  const { initialDelaySeconds = 0, periodSeconds = 10, failureThreshold = 3 } = probe;
  const over = lasted - initialDelaySeconds - (failureThreshold - 1) * periodSeconds;
  return over >= -1 && over <= periodSeconds + LAG_SECONDS ? name : undefined;
}

/** Whether the run ended as a process does on SIGTERM or SIGKILL. */
export function wasStopped({ exitCode = 0 }: Termination): boolean {
  return [0, 137, 143].includes(exitCode);
}

const prefixOf = (name: ProbeName) => new RegExp(`^${name} probe (failed|errored)[^:]*:\\s*`, 'i');

function failuresOf(name: ProbeName, events: Event[]): Event[] {
  return events.filter(({ reason, message = '' }) => reason === 'Unhealthy' && prefixOf(name).test(message));
}
